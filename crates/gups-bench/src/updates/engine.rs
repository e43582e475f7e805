//! Defines the interface that the CPU and the GPU each implement for the GUPS workload.
//!
//! A *pass* applies one operation at each index of a reproducible random list. The *ceiling* is a
//! pass with the cheapest operation, whose rate is an upper bound for that of updates.

use crate::index_sequence::Pass;
use bench_core::{Observations, Result, Timing, Work, Workers};

/// Warm-up and samples number their passes from 0. Passes that change no word, such as those of a
/// calibration, are numbered from here, so that no two passes have the same indices.
pub const FIRST_EXTRA_PASS: u64 = 1 << 63;

/// The operation that a pass applies at each index.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, clap::ValueEnum)]
pub enum Update {
    /// A load, an XOR and a store.
    Xor,
    /// One atomic XOR.
    Atomic,
    /// A load alone, which is the ceiling on a CPU.
    #[value(skip)]
    Read,
    /// Like `Xor`, but each thread computes its indices and loads none. This is the ceiling on a GPU.
    #[value(skip)]
    Bare,
    /// Like `Xor`, but it adds one. The check uses it to count the updates that races lose.
    #[value(skip)]
    Increment,
}

/// Examines a chunk of the table, given the index of its first word, and returns a count.
pub type Inspect<'a> = &'a (dyn Fn(u64, &[u64]) -> Result<u64> + Sync);

/// Returns a pass with new indices, given how many indices it must have.
pub type NewPass<'a> = &'a mut dyn FnMut(u64) -> Pass;

pub struct PassResult {
    pub timing: Timing,
    /// For [`Update::Read`], the wrapping sum of the words that were read. Otherwise 0.
    pub sum: u64,
}

/// Which of a case's two kernels is being tuned.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum TuningGoal {
    /// The case's own operation. The choice also applies to the passes of the check.
    Updates,
    /// The ceiling that alternates with it, which is tuned second.
    Ceiling,
}

/// A table, and the processors that update it. Each method's work is complete when it returns.
pub trait Engine {
    fn fill(&mut self, workers: &mut Workers, value: u64) -> Result<()>;

    /// Generates a pass's indices, and then times `op` at each of them. An XOR uses `operand`.
    fn run(
        &mut self,
        workers: &mut Workers,
        pass: Pass,
        op: Update,
        operand: u64,
    ) -> Result<PassResult>;

    /// Chooses the fastest variant of the kernel for `op`. It changes no word of the table.
    fn tune(
        &mut self,
        workers: &mut Workers,
        op: Update,
        goal: TuningGoal,
        new_pass: NewPass,
    ) -> Result<Work>;

    /// Runs `op` untimed until the caches hold only the lines that it leaves there. It changes no
    /// word. Without this, reads that follow updates would pay for the updates' write-backs.
    fn warm_caches(&mut self, _: &mut Workers, _: Update, _: NewPass) -> Result<()> {
        Ok(())
    }

    /// Passes every word to `inspect` once. Returns the sum of its counts, or its first error.
    fn scan(&mut self, workers: &mut Workers, inspect: Inspect) -> Result<u64>;

    /// Whether two updates can run at the same time, and so can race.
    fn is_concurrent(&self) -> bool;

    /// The details and warnings for the case's record.
    fn observations(&self, workers: &Workers) -> Observations;
}
