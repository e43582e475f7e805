//! Runs the passes of one GUPS case, on any engine.
//!
//! A *pass* updates the table at each index of a reproducible random list, and the *engine* runs it
//! on the CPU or a GPU. With `--ceiling`, each sample is followed by a pass with the cheapest
//! operation, which gives an upper bound for the rate. That pass reads or XORs with 0, so it
//! changes no word.
//!
//! Nothing reads the table between samples. The check replays the timed passes afterwards.

use super::check::Checker;
use super::engine::FIRST_EXTRA_PASS;
use super::engine::{Engine, TuningGoal};
use super::expected::{ExpectedTable, INITIAL_WORD, XOR_OPERAND};
use super::spec::UpdateSpec;
use crate::index_sequence::Pass;
use bench_core::{Checked, Collective, Error, ErrorKind, Observations, Result};
use bench_core::{Timing, Work, Workers, Workload};

pub struct UpdateWorkload {
    engine: Box<dyn Engine>,
    spec: UpdateSpec,
    /// How many passes of warm-up and sampling have run.
    timed_passes: u64,
    extra_passes: ExtraPasses,
    /// This is present once the first check has passed.
    expected: Option<ExpectedTable>,
}

/// Numbers the passes that change no word, and that the check therefore does not replay.
struct ExtraPasses {
    last: Pass,
}

impl ExtraPasses {
    fn next(&mut self, count: u64) -> Pass {
        self.last = Pass { number: self.last.number + 1, count, ..self.last };
        self.last
    }
}

impl UpdateWorkload {
    pub fn new(
        mut engine: Box<dyn Engine>,
        spec: UpdateSpec,
        workers: &mut Workers,
    ) -> Result<Self> {
        engine.fill(workers, INITIAL_WORD)?;
        let extra_passes = ExtraPasses { last: spec.pass(FIRST_EXTRA_PASS) };
        Ok(Self { engine, spec, timed_passes: 0, extra_passes, expected: None })
    }

    fn checker(&mut self) -> Checker<'_> {
        Checker { engine: &mut *self.engine, spec: self.spec }
    }
}

/// Records wrong data in `checked`, where the harness expects it, and returns any other error.
fn record_wrong_data(error: Error, checked: &mut Checked) -> Result<()> {
    if error.kind != ErrorKind::WrongData {
        return Err(error);
    }
    checked.fault = Some(error.message);
    Ok(())
}

impl Workload for UpdateWorkload {
    fn check(&mut self, workers: &mut Workers) -> Collective<Checked> {
        let mut checked = Checked::default();
        match self.checker().before_sampling(workers, &mut checked.work) {
            Ok(expected) => self.expected = Some(expected),
            Err(error) => record_wrong_data(error, &mut checked)?,
        }
        Ok(checked)
    }

    fn tune(&mut self, workers: &mut Workers) -> Collective<Work> {
        let new_pass = &mut |count| self.extra_passes.next(count);
        let Some(ceiling_op) = self.spec.ceiling_op else {
            return Ok(self.engine.tune(workers, self.spec.op, TuningGoal::Updates, new_pass)?);
        };
        let mut work = Work::default();
        for (op, goal) in [(self.spec.op, TuningGoal::Updates), (ceiling_op, TuningGoal::Ceiling)] {
            self.engine.warm_caches(workers, op, new_pass)?;
            work += self.engine.tune(workers, op, goal, new_pass)?;
        }
        Ok(work)
    }

    fn batch(&mut self, workers: &mut Workers, iterations: u64) -> Collective<Vec<Timing>> {
        assert_eq!(iterations, 1, "a batch is one pass");
        let pass = self.spec.pass(self.timed_passes);
        self.timed_passes += 1;
        let Some(ceiling_op) = self.spec.ceiling_op else {
            let updates = self.engine.run(workers, pass, self.spec.op, XOR_OPERAND)?;
            return Ok(vec![updates.timing]);
        };
        let new_pass = &mut |count| self.extra_passes.next(count);
        self.engine.warm_caches(workers, self.spec.op, new_pass)?;
        let updates = self.engine.run(workers, pass, self.spec.op, XOR_OPERAND)?;
        self.engine.warm_caches(workers, ceiling_op, new_pass)?;
        let ceiling = self.engine.run(workers, new_pass(pass.count), ceiling_op, 0)?;
        Ok(vec![updates.timing.named("updates"), ceiling.timing.named("ceiling")])
    }

    fn finish(mut self: Box<Self>, workers: &mut Workers) -> Collective<Observations> {
        let mut observed = self.engine.observations(workers);
        let passes = self.timed_passes;
        if passes > 0
            && let Some(expected) = self.expected.take()
            && let Err(error) =
                self.checker().after_sampling(workers, expected, passes, &mut observed)
        {
            record_wrong_data(error, &mut observed.checked)?;
        }
        Ok(observed)
    }
}
