//! Kokkos's GUPS: XOR into a table at indices that were drawn before the clock started.
//!
//! [`options`] turns arguments into [`case`]s. A case's [`workload`] owns the order of passes and
//! the check, and leaves memory and kernels to an [`Engine`]: [`cpu`] or `gpu`.

mod case;
mod classic;
mod cpu;
mod draw;
#[cfg(any(test, feature = "gpu"))]
mod gpu;
mod ledger;
mod options;
#[cfg(test)]
mod tests;
mod workload;

pub use options::Updates;

use bench_core::{Crew, Findings, Result, Timing, Work};
use draw::Pass;

/// What is done at each index of a pass.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, clap::ValueEnum)]
enum Op {
    /// Load, XOR, store
    Xor,
    /// Atomic XOR
    Atomic,
    /// The CPU's ceiling: a load.
    #[value(skip)]
    Read,
    /// The GPU's ceiling: as `Xor`, with each index computed by the thread that uses it.
    #[value(skip)]
    Bare,
    /// As `Xor`, but adding one, to count what races lose.
    #[value(skip)]
    Count,
}

/// How updates are issued.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, clap::ValueEnum)]
enum Kernel {
    /// As fast as this machine allows
    Tuned,
    /// The loop of the Kokkos program
    Plain,
}

/// Looks at words of the table, given the index of the first, and counts something in them.
type Inspect<'a> = &'a (dyn Fn(u64, &[u64]) -> Result<u64> + Sync);

/// A table, and the processors that update it. Every call's work is complete when it returns.
trait Engine {
    /// Sets every word.
    fn fill(&mut self, crew: &mut Crew, value: u64) -> Result<()>;

    /// Draws a pass's indices, and then times `op` at each, with `datum` to XOR in.
    /// Also returns the wrapping sum of the words, for [`Op::Read`].
    fn run(&mut self, crew: &mut Crew, pass: Pass, op: Op, datum: u64) -> Result<(Timing, u64)>;

    /// Chooses the fastest way to do `op`, and leaves every word as it was.
    /// `next_pass` deals fresh indices of a given count.
    fn tune(
        &mut self,
        crew: &mut Crew,
        op: Op,
        next_pass: &mut dyn FnMut(u64) -> Pass,
    ) -> Result<Work>;

    /// Shows each word to `inspect` once. Returns the sum of its counts, or its first error.
    fn scan(&mut self, crew: &mut Crew, inspect: Inspect) -> Result<u64>;

    /// Whether two updates can be under way at once.
    fn is_concurrent(&self) -> bool;

    /// Adds details and warnings.
    fn describe(&self, crew: &Crew, findings: &mut Findings);
}
