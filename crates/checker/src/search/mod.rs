//! This module runs test cases and traces each failure to a bug.
//!
//! `sweep` runs a selection of cases. For a failure that no known bug explains, `diagnosis` calls
//! `retry` to see how often it recurs, `minimise` reduces it to a minimal failing case, and `boundary` finds
//! out which other cases fail with it.
//!
//! The search is deterministic. After a crash it starts again from the beginning, gets the logged
//! outcomes in place of new runs, and so arrives at the first case that has not run yet.

mod boundary;
mod diagnosis;
mod history;
mod merge;
mod minimise;
mod retry;
mod sweep;
#[cfg(test)]
mod tests;

pub use history::{Bug, CaseRunner, Certainty, History, MAX_RETRIES, Outcome, Timeout, Trial};
pub use sweep::{attribute_round, sweep};
