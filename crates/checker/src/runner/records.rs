//! This module answers the search's requests on rank 0, and keeps the record of every trial.
//!
//! A `Point` is a test case, and a *trial* is one run of it. A trial that has a record from an earlier
//! launch is not run again, so the search can continue after a crash. Without a job, the search stops
//! at the first trial that has no record.

use super::job::{Job, Round, trial_params, with_seed};
use crate::c_tests::OwnLaunches;
use crate::checks::Checks;
use crate::options::DEADLINE;
use crate::script::Script;
use crate::search::{CaseRunner, MAX_RETRIES, Outcome, Timeout, Trial};
use crate::space::{Point, Space, TEST};
use bench_core::{Collective, Error, ErrorKind, failures, limits};
use results::{CaseRecord, CaseStatus, findings::Symptom};
use std::collections::HashMap;
use std::time::{Duration, Instant, SystemTime};

/// After its first retries, a case is repeated for at most this long in one launch.
const MAX_REPETITION_TIME: Duration = Duration::from_secs(2);

pub struct Runner<'a, 'rank, 'emit, R, C> {
    pub checks: &'a Checks<R, C>,
    pub space: &'a Space,
    pub job: Option<Job<'a, 'rank, 'emit, R, C>>,
    pub own_launches: OwnLaunches,
    /// While this is present, it replaces the seed of every random program.
    pub drawn_seed: Option<u64>,
    records: HashMap<String, CaseRecord>,
    /// The case that ran last, and when this launch began to repeat it.
    repeated_case: Option<(Point, Instant)>,
}

impl<'a, 'rank, 'emit, R, C> Runner<'a, 'rank, 'emit, R, C> {
    /// Returns a runner that has no job.
    pub fn new(checks: &'a Checks<R, C>, space: &'a Space, earlier: Vec<CaseRecord>) -> Self {
        Self {
            checks,
            space,
            job: None,
            own_launches: OwnLaunches::default(),
            drawn_seed: None,
            records: earlier.into_iter().map(|record| (record.name.clone(), record)).collect(),
            repeated_case: None,
        }
    }

    /// Returns the record of a trial that has run.
    pub fn record(&self, trial: Trial) -> &CaseRecord {
        &self.records[&self.case_name(trial)]
    }

    pub fn case_name(&self, trial: Trial) -> String {
        trial_params(self.space, trial).name(self.checks.benchmark)
    }

    /// Whether the search may run no more cases.
    fn must_stop(&self) -> bool {
        let deadline = self.space.base.find(&DEADLINE).map(Duration::from_millis);
        let is_late =
            deadline.is_some_and(|time| SystemTime::UNIX_EPOCH + time <= SystemTime::now());
        self.job.is_none() || is_late || self.records.len() >= limits::CASES
    }

    /// Returns `None` if the search must stop.
    pub fn run_round(&mut self, trial: Trial, round: Round) -> Collective<Option<Outcome>> {
        let name = self.case_name(trial);
        if !self.records.contains_key(&name) {
            if self.must_stop() {
                return Ok(None);
            }
            let record = self.job().run_round(round)?;
            self.records.insert(name.clone(), record);
        }
        Ok(Some(outcome_of(&self.records[&name])))
    }

    /// Whether this launch, or an earlier one, may have run a round with this trial's name.
    pub fn may_have_round(&self, trial: Trial) -> bool {
        let has_budget = self.space.base.find(&DEADLINE).is_some();
        self.records.contains_key(&self.case_name(trial)) || (has_budget && !self.must_stop())
    }

    fn job(&mut self) -> &mut Job<'a, 'rank, 'emit, R, C> {
        self.job.as_mut().expect("a search without a job has stopped")
    }

    fn script(&self, point: Point) -> Option<Script<C>> {
        (self.checks.script)(&with_seed(self.space.to_params(point), self.drawn_seed)).ok()
    }

    /// Returns `None` for a retry of a test that `farside check` did not launch that often.
    fn run_new_trial(&mut self, trial: Trial, timeout: Timeout) -> Collective<Option<CaseRecord>> {
        let params = trial_params(self.space, trial);
        let test = self.checks.c_test(self.space, trial.point);
        if test.is_some_and(|test| test.description().needs_own_launch) {
            let first_name = self.case_name(Trial::first(trial.point));
            let outcome = match self.own_launches.outcome(&first_name, trial.attempt) {
                Some(outcome) => outcome,
                None if trial.attempt > 1 => return Ok(None),
                None => Err(Error::unsupported(
                    "only `farside check` can give this test its own launch",
                )),
            };
            return Ok(Some(self.job().record(params, outcome)?));
        }
        if let Some(reason) = self.excluding_setting(trial.point) {
            return Ok(Some(self.job().record(params, Err(Error::unsupported(reason)))?));
        }
        if self.has_repeated_for_too_long(trial) {
            // The record makes a later launch stop repeating at the same trial.
            let reason = Error::unsupported("the time for repeating a case was used up");
            return Ok(Some(self.job().record(params, Err(reason))?));
        }
        self.job().run_trial(trial, &params, timeout).map(Some)
    }

    fn excluding_setting(&self, point: Point) -> Option<&'static str> {
        let mut points = self.space.declared_components(point);
        points.retain(|&component| self.checks.c_test(self.space, component).is_some());
        points.push(point);
        points
            .into_iter()
            .find_map(|point| (self.checks.excluding_setting)(&self.space.to_params(point)))
    }

    fn has_repeated_for_too_long(&mut self, trial: Trial) -> bool {
        match self.repeated_case {
            Some((point, since)) if point == trial.point => {
                trial.attempt > 1 + MAX_RETRIES && since.elapsed() > MAX_REPETITION_TIME
            }
            _ => {
                self.repeated_case = Some((trial.point, Instant::now()));
                false
            }
        }
    }
}

fn outcome_of(record: &CaseRecord) -> Outcome {
    match (record.status, failures::kind(record)) {
        (CaseStatus::Ok, _) => Outcome::Passed,
        (CaseStatus::Skipped, _) => Outcome::Skipped,
        (_, ErrorKind::WrongData) => Outcome::Failed(Symptom::WrongData),
        (_, ErrorKind::TimedOut) => Outcome::Failed(Symptom::Hang),
        _ => Outcome::Failed(Symptom::Crash),
    }
}

impl<R, C> CaseRunner for Runner<'_, '_, '_, R, C> {
    fn run(&mut self, trial: Trial, timeout: Timeout) -> Collective<Option<Outcome>> {
        let name = self.case_name(trial);
        if let Some(record) = self.records.get(&name) {
            return Ok(Some(outcome_of(record)));
        }
        let test = self.checks.c_test(self.space, trial.point);
        let is_launch_retry =
            trial.attempt > 1 && test.is_some_and(|test| test.description().needs_own_launch);
        if self.must_stop() {
            // Such a retry has no record if it was not launched, so its absence does not end a replay.
            return Ok(if is_launch_retry { Some(Outcome::Skipped) } else { None });
        }
        let Some(record) = self.run_new_trial(trial, timeout)? else {
            return Ok(Some(Outcome::Skipped));
        };
        let outcome = outcome_of(&record);
        self.records.insert(name, record);
        Ok(Some(outcome))
    }

    fn component_cases(&self, point: Point) -> Vec<Point> {
        let is_single_operation = point[TEST] == 0;
        if is_single_operation {
            return Vec::new();
        }
        if self.checks.c_test(self.space, point).is_some() {
            return self.space.declared_components(point);
        }
        let Some(script) = self.script(point) else {
            return Vec::new();
        };
        script.component_cases.iter().map(|params| self.space.to_point(params)).collect()
    }

    fn is_racy(&self, point: Point) -> bool {
        match self.checks.c_test(self.space, point) {
            Some(test) => test.description().is_racy,
            None => self.script(point).is_some_and(|script| script.is_racy()),
        }
    }
}
