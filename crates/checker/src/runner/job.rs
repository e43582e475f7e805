//! This module runs test cases on all ranks of the job. Rank 0 does the search and broadcasts each
//! case, and the other ranks run whatever it announces.
//!
//! A `Point` is a test case, and a *trial* is one run of it. A *round* is a number of random cases
//! that share one record, so that a long run does not fill its result file.

use super::resources::{declare_for_c_test, declare_for_script};
use crate::checks::Checks;
use crate::dimensions::SEED;
use crate::options::{ATTEMPT, ROUND};
use crate::search::{Timeout, Trial};
use crate::space::{Point, Space};
use bench_core::search::NoMetric;
use bench_core::{Case, Collective, ErrorKind, JobError, Observations, Params, Result};
use bench_core::{Workers, run::SearchRunner};
use results::findings::DRAWN_CASES;
use results::{CaseRecord, Values};
use serde::{Deserialize, Serialize};

/// The long time-out is this many times the usual one.
const LONG_TIMEOUT_FACTOR: u32 = 3;

/// What rank 0 tells the other ranks to do next.
#[derive(Clone, Serialize, Deserialize)]
enum Instruction {
    /// Only rank 0 knows the seeds that the run has drawn, so a random program's seed is sent too.
    Trial {
        trial: Trial,
        seed: Option<u64>,
        timeout: Timeout,
    },
    Round(Round),
    Stop,
}

#[derive(Clone, Serialize, Deserialize)]
pub struct Round {
    pub number: usize,
    pub points: Vec<Point>,
    /// If the cases are random programs, this replaces their seed.
    pub seed: Option<u64>,
}

/// Returns the parameters that name a trial's record.
pub(super) fn trial_params(space: &Space, trial: Trial) -> Params {
    if trial.round.is_some() {
        return space.base.with(&ROUND, trial.round);
    }
    let attempt = if trial.attempt > 1 { Some(trial.attempt) } else { None };
    space.to_params(trial.point).with(&ATTEMPT, attempt)
}

pub(super) fn with_seed(params: Params, seed: Option<u64>) -> Params {
    match seed {
        Some(seed) => SEED.with(&params, seed),
        None => params,
    }
}

/// A running library, with the harness that logs its cases.
pub struct Job<'a, 'rank, 'emit, R, C> {
    pub checks: &'a Checks<R, C>,
    pub runtime: &'a R,
    /// The cases that the command line describes. They are the same on all ranks.
    pub space: &'a Space,
    pub harness: &'a mut SearchRunner<'rank, 'emit>,
}

impl<R, C> Job<'_, '_, '_, R, C> {
    /// Runs the cases that rank 0 announces, until it calls `release_followers`.
    pub fn follow_leader(&mut self) -> Collective<()> {
        loop {
            match self.harness.rank.team.broadcast_value(None) {
                Instruction::Stop => return Ok(()),
                instruction => self.obey(instruction)?,
            };
        }
    }

    pub fn release_followers(&self) {
        self.harness.rank.team.broadcast_value(Some(Instruction::Stop));
    }

    /// Only rank 0 calls this. `params` are those of the trial.
    pub(super) fn run_trial(
        &mut self,
        mut trial: Trial,
        params: &Params,
        timeout: Timeout,
    ) -> Collective<CaseRecord> {
        trial.point[self.space.index_of(&SEED)] = 0;
        self.announce(Instruction::Trial { trial, seed: params.find(&SEED.axis), timeout })
    }

    /// Only rank 0 calls this.
    pub(super) fn run_round(&mut self, round: Round) -> Collective<CaseRecord> {
        self.announce(Instruction::Round(round))
    }

    /// Logs a case that this job does not run. Only rank 0 calls this.
    pub(super) fn record(&mut self, params: Params, outcome: Result<Values>) -> Result<CaseRecord> {
        self.harness.record(&Case::new(self.checks.benchmark, params, NoMetric), outcome)
    }

    fn announce(&mut self, instruction: Instruction) -> Collective<CaseRecord> {
        self.harness.rank.team.broadcast_value(Some(instruction.clone()));
        Ok(self.obey(instruction)?.expect("rank 0 gets a record"))
    }

    fn obey(&mut self, instruction: Instruction) -> Collective<Option<CaseRecord>> {
        match instruction {
            Instruction::Trial { trial, seed, timeout } => {
                self.take_part_in_trial(trial, seed, timeout)
            }
            Instruction::Round(round) => self.take_part_in_round(&round),
            Instruction::Stop => Ok(None),
        }
    }

    fn take_part_in_trial(
        &mut self,
        trial: Trial,
        seed: Option<u64>,
        timeout: Timeout,
    ) -> Collective<Option<CaseRecord>> {
        let checks = self.checks;
        let params = with_seed(trial_params(self.space, trial), seed);
        let mut case = Case::new(checks.benchmark, params, NoMetric);
        let factor = if timeout == Timeout::Long { LONG_TIMEOUT_FACTOR } else { 1 };
        if let Some(test) = checks.c_test(self.space, trial.point) {
            declare_for_c_test(&mut case, test);
            return self.harness.run(&case, factor, |workers| test.run(&case.params, workers));
        }
        let script = (checks.script)(&case.params);
        match &script {
            Ok(script) => {
                declare_for_script(&mut case, script, self.harness.rank.topology.is_single_host());
            }
            Err(skip_reason) => case.skip = Some(skip_reason.message.clone()),
        }
        self.harness.run(&case, factor, |workers| {
            (checks.run)(self.runtime, &case.params, &script?, workers)
        })
    }

    fn take_part_in_round(&mut self, round: &Round) -> Collective<Option<CaseRecord>> {
        let checks = self.checks;
        let is_single_host = self.harness.rank.topology.is_single_host();
        let round_params = self.space.base.with(&ROUND, Some(round.number));
        let mut round_case = Case::new(checks.benchmark, round_params, NoMetric);
        let mut cases = Vec::new();
        for &point in &round.points {
            let params = with_seed(self.space.to_params(point), round.seed);
            let mut case = Case::new(checks.benchmark, params, NoMetric);
            if case.skip.is_none()
                && let Ok(script) = (checks.script)(&case.params)
            {
                declare_for_script(&mut case, &script, is_single_host);
                round_case.slowest_iteration =
                    round_case.slowest_iteration.max(case.slowest_iteration);
                cases.push((case, script));
            }
        }
        self.harness.run(&round_case, LONG_TIMEOUT_FACTOR, |round_workers| {
            let rank = round_workers.rank;
            let mut outcome = Observations::default();
            let mut cases_run = 0;
            for (case, script) in &cases {
                let mut workers = rank.team.agree(Workers::new(rank, case.threads))?;
                match (checks.run)(self.runtime, &case.params, script, &mut workers) {
                    Ok(observations) if outcome.checked.fault.is_none() => outcome = observations,
                    Ok(_) => {}
                    Err(error) if is_skip(&error) => continue,
                    Err(error) => return Err(error),
                }
                cases_run += 1_usize;
            }
            outcome.details.insert(DRAWN_CASES.into(), cases_run.into());
            Ok(outcome)
        })
    }
}

fn is_skip(error: &JobError) -> bool {
    matches!(error, JobError::Shared(_)) && error.error().kind == ErrorKind::Unsupported
}
