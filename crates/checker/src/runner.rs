//! This module runs test cases on all ranks of the job. Rank 0 does the search and broadcasts each
//! case, and the other ranks run whatever it announces.
//!
//! A `Point` is a test case, a *trial* is one run of it, and its *script* is its test program. A
//! trial that has a record from an earlier launch is not run again, so the search can continue
//! after a crash.

use crate::checks::Checks;
use crate::options::ATTEMPT;
use crate::script::{Script, WINDOW};
use crate::search::{CaseRunner, Outcome, Trial};
use crate::space::{Point, Space, TEST};
use bench_core::search::NoMetric;
use bench_core::{Case, Collective, ErrorKind, Params, failures, run::SearchRunner};
use results::{CaseRecord, CaseStatus, findings::Symptom};
use serde::{Deserialize, Serialize};
use std::collections::HashMap;

/// A correct library may be as slow as this, so the watchdog must allow for it.
const SLOWEST_BYTES_PER_SECOND: f64 = 1e8;
const SLOWEST_SECONDS_PER_BLOCK: f64 = 1e-5;
const MAX_SECONDS_FOR_BLOCKS: f64 = 0.5;

/// A correct library may take this long for one call on a shared counter, and longer for each rank
/// that contends for it.
const SLOWEST_SECONDS_PER_CALL: f64 = 2e-4;
const SLOWEST_SECONDS_PER_CONTENDER: f64 = 2e-5;

/// If ranks share CPUs, each call may also have to wait for the scheduler.
const SECONDS_PER_TIME_SLICE: f64 = 0.02;

/// What rank 0 tells the other ranks to do next.
#[derive(Serialize, Deserialize)]
enum Instruction {
    Run(Trial),
    Stop,
}

pub struct JobRunner<'a, 'rank, 'emit, R, C> {
    pub checks: &'a Checks<R, C>,
    runtime: &'a R,
    space: &'a Space,
    harness: &'a mut SearchRunner<'rank, 'emit>,
    /// On rank 0, the record of every case of this launch and of earlier launches, by name.
    records: HashMap<String, CaseRecord>,
}

impl<'a, 'rank, 'emit, R, C> JobRunner<'a, 'rank, 'emit, R, C> {
    pub fn new(
        checks: &'a Checks<R, C>,
        runtime: &'a R,
        space: &'a Space,
        harness: &'a mut SearchRunner<'rank, 'emit>,
    ) -> Self {
        let earlier = std::mem::take(&mut harness.earlier);
        let records = earlier.into_iter().map(|record| (record.name.clone(), record)).collect();
        Self { checks, runtime, space, harness, records }
    }

    /// Runs the cases that rank 0 announces, until it calls `release_followers`.
    pub fn follow_leader(&mut self) -> Collective<()> {
        while let Instruction::Run(trial) = self.harness.rank.team.broadcast_value(None) {
            self.run_on_this_rank(trial)?;
        }
        Ok(())
    }

    pub fn release_followers(&self) {
        self.harness.rank.team.broadcast_value(Some(Instruction::Stop));
    }

    /// Returns the record of a trial that has run. Only rank 0 has records.
    pub fn record(&self, trial: Trial) -> &CaseRecord {
        &self.records[&self.case_name(trial)]
    }

    fn params(&self, trial: Trial) -> Params {
        let attempt = if trial.attempt > 1 { Some(trial.attempt) } else { None };
        self.space.to_params(trial.point).with(&ATTEMPT, attempt)
    }

    fn case_name(&self, trial: Trial) -> String {
        self.params(trial).name(self.checks.benchmark)
    }

    fn script(&self, point: Point) -> Option<Script<C>> {
        (self.checks.script)(&self.space.to_params(point)).ok()
    }

    fn run_on_this_rank(&mut self, trial: Trial) -> Collective<()> {
        let mut case = Case::new(self.checks.benchmark, self.params(trial), NoMetric);
        let script = (self.checks.script)(&case.params);
        match &script {
            Ok(script) => {
                declare_resources(&mut case, script);
                // The watchdog sees the progress of the other ranks only if they are on its host.
                if !self.harness.rank.topology.is_single_host() {
                    let is_crowded = case.params.request.job.is_crowded;
                    case.slowest_iteration += contention_seconds(script, is_crowded);
                }
            }
            Err(skip_reason) => case.skip = Some(skip_reason.message.clone()),
        }
        let record = self.harness.run(&case, |workers| {
            (self.checks.run)(self.runtime, &case.params, &script?, workers)
        })?;
        if let Some(record) = record {
            self.records.insert(record.name.clone(), record);
        }
        Ok(())
    }
}

/// Tells the harness how much time and memory a script may need.
fn declare_resources<C>(case: &mut Case, script: &Script<C>) {
    let target = script.target;
    let origin_bytes = script.total_bytes(0) as u64;
    let target_bytes = script.total_bytes(target) as u64;
    // The datatype may have a block for each element, so this estimates the most blocks. In a huge
    // array, a block is a run of equal elements.
    let blocks = script.arrays[WINDOW].length / script.run_length;
    let block_seconds = (SLOWEST_SECONDS_PER_BLOCK * blocks as f64).min(MAX_SECONDS_FOR_BLOCKS);
    case.slowest_iteration = target_bytes as f64 / SLOWEST_BYTES_PER_SECOND + block_seconds;
    if script.is_large() {
        case.allocates_by_rank(true, move |rank| match rank {
            _ if rank == target => target_bytes,
            0 => origin_bytes,
            _ => 0,
        });
    }
}

/// How long the loops of all contenders may take together. A lock need not be fair, so one rank may
/// have to wait for that long.
fn contention_seconds<C>(script: &Script<C>, is_crowded: bool) -> f64 {
    let queueing = SLOWEST_SECONDS_PER_CONTENDER * script.contender_count() as f64;
    let mut seconds_per_call = SLOWEST_SECONDS_PER_CALL + queueing;
    if is_crowded {
        seconds_per_call += SECONDS_PER_TIME_SLICE;
    }
    script.contended_steps() as f64 * seconds_per_call
}

impl<R, C> CaseRunner for JobRunner<'_, '_, '_, R, C> {
    fn run(&mut self, trial: Trial) -> Collective<Outcome> {
        let name = self.case_name(trial);
        if !self.records.contains_key(&name) {
            self.harness.rank.team.broadcast_value(Some(Instruction::Run(trial)));
            self.run_on_this_rank(trial)?;
        }
        let record = &self.records[&name];
        Ok(match (record.status, failures::kind(record)) {
            (CaseStatus::Ok, _) => Outcome::Passed,
            (CaseStatus::Skipped, _) => Outcome::Skipped,
            (_, ErrorKind::WrongData) => Outcome::Failed(Symptom::WrongData),
            (_, ErrorKind::TimedOut) => Outcome::Failed(Symptom::Hang),
            _ => Outcome::Failed(Symptom::Crash),
        })
    }

    fn component_cases(&self, point: Point) -> Vec<Point> {
        let is_single_operation = point[TEST] == 0;
        if is_single_operation {
            return Vec::new();
        }
        let Some(script) = self.script(point) else {
            return Vec::new();
        };
        script.component_cases.iter().map(|params| self.space.to_point(params)).collect()
    }

    fn is_racy(&self, point: Point) -> bool {
        self.script(point).is_some_and(|script| script.is_racy())
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::script::{Action, Class, Element};

    /// Each contender makes six calls in each of ten rounds, as in the test of locks.
    fn lock_test(rank_count: usize) -> Script<()> {
        let mut script = Script {
            element: Element::new("int", Class::Signed, 4),
            value_bits: 1,
            salt: 0,
            run_length: 1,
            window_offset: 0,
            only_target_has_window: false,
            rank_count,
            target: 0,
            arrays: Vec::new(),
            steps: Vec::new(),
            component_cases: Vec::new(),
        };
        script.contend(1, 10, (0..6).map(|_| Action::Call(())).collect());
        script
    }

    #[test]
    fn a_rank_may_wait_for_all_contenders_and_their_number_is_bounded() {
        for (ranks, contenders) in [(2, 2), (256, 256), (257, 129), (65_536, 256), (196_608, 256)] {
            let script = lock_test(ranks);
            let taking_part = (0..ranks).filter(|&rank| script.steps[0].ranks.includes(rank));
            assert_eq!(taking_part.count(), contenders);
            let calls = 60.0 * contenders as f64;
            let seconds = contention_seconds(&script, false);
            assert!((calls * SLOWEST_SECONDS_PER_CALL..100.0).contains(&seconds), "{seconds}");
            assert!(contention_seconds(&script, true) > calls * SECONDS_PER_TIME_SLICE);
        }
    }
}
