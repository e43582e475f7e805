//! This module builds the arrays and the final check for a script in which every thread of many ranks,
//! the *contenders*, updates one shared counter.
//!
//! A script is a test program stored as data. Here a *round* is one iteration of its loop. Each
//! round of each thread has its own *slot* in the arrays of operands and results.

use super::{Action, AtomicityCheck, Contents, GUARD, Location, Ranks, Script, WINDOW};
use bench_core::{Error, Job, Result};

/// The counter is one element of the window, and starts at zero.
pub const COUNTER: Location = Location::contiguous(WINDOW, GUARD);

/// How many updates all contenders together should make.
const WANTED_UPDATES: usize = 2000;
const MIN_ROUNDS: usize = 10;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum CounterUpdate {
    /// Each update adds 1.
    Add,
    /// Each update stores a value that no other update stores.
    Swap,
    /// Each thread tries to change 0 to 1, then 1 to 2, and so on. One thread succeeds in each step.
    CompareSwap,
}

/// What each thread does in one round of the loop.
pub struct LoopBody {
    pub update: CounterUpdate,
    pub calls: usize,
    /// How many of the calls return the counter's old value.
    pub fetching_calls: usize,
}

pub struct CounterTest {
    update: CounterUpdate,
    pub rounds: usize,
    /// There is one slot for each round of each thread. Each fetching call has this many results.
    pub slots: usize,
    /// The array of the operands.
    pub operands: usize,
    pub atomicity: AtomicityCheck,
}

/// Adds the counter to the window, and returns how many rounds the loop should run. The result is
/// limited so that the counter cannot overflow.
pub fn prepare_counter<C>(
    script: &mut Script<C>,
    job: &Job,
    updates_per_rank_and_round: usize,
) -> Result<usize> {
    script.arrays[WINDOW].contents = Contents::constant(0);
    script.reserve(COUNTER, GUARD);
    let updates_per_round = script.contender_count() * updates_per_rank_and_round;
    let max_rounds = script.element.max_exact_count() / updates_per_round;
    if max_rounds == 0 {
        return Err(Error::unsupported(
            "the datatype is too small to count this many ranks' updates",
        ));
    }
    // If ranks share CPUs, each update may have to wait for the scheduler.
    let wanted_rounds = if job.is_crowded {
        MIN_ROUNDS
    } else {
        (WANTED_UPDATES / updates_per_round).max(MIN_ROUNDS)
    };
    Ok(wanted_rounds.min(max_rounds))
}

impl CounterTest {
    /// Adds the counter, and the arrays for the operands and the results, to a script.
    pub fn new<C>(
        script: &mut Script<C>,
        job: &Job,
        threads: usize,
        body: LoopBody,
    ) -> Result<Self> {
        let rounds = prepare_counter(script, job, threads * body.calls)?;
        let slots = threads * rounds;
        let round_numbers = |first| Contents::Sequence { first, per_rank: 0, period: rounds };
        let (operand_values, max_value) = match body.update {
            CounterUpdate::Add => {
                (Contents::constant(1), script.contender_count() * slots * body.calls)
            }
            CounterUpdate::Swap => {
                let unique_values = Contents::Sequence { first: 1, per_rank: slots, period: slots };
                (unique_values, script.contender_count() * slots)
            }
            CounterUpdate::CompareSwap => (round_numbers(1), rounds),
        };
        let operands = script.add_array_on_all_ranks("origin", slots + GUARD, operand_values);
        let result_count = body.fetching_calls * slots;
        // With `Add`, a result that is never written repeats the final value, and fails the check.
        let fetched =
            script.add_array_on_all_ranks("result", result_count, Contents::constant(max_value));
        let mut compare = None;
        if body.update == CounterUpdate::CompareSwap {
            compare = Some(script.add_array_on_all_ranks("compare", slots, round_numbers(0)));
        }
        let atomicity = AtomicityCheck { fetched, compare, position: COUNTER.start, max_value };
        Ok(Self { update: body.update, rounds, slots, operands, atomicity })
    }

    /// Adds the steps that check the counter's final value and the fetched values.
    pub fn verify<C>(&self, script: &mut Script<C>) {
        // After swaps, the final value depends on which rank came last.
        if self.update != CounterUpdate::Swap {
            let value = self.atomicity.max_value;
            script.step(Ranks::All, Action::SetModel { location: COUNTER, count: 1, value });
            script.verify(WINDOW, "at the end");
        }
        script.step(Ranks::All, Action::CheckAtomicity(self.atomicity));
    }
}
