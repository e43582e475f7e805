//! This module measures how well a transfer overlaps with computation.
//!
//! Each round times the transfer alone (`put`), a fixed computation alone (`work`), and the
//! computation placed between the issue and the wait (`both`). The overlap is
//! `(put + work - both) / put`. A fourth pass reads the clock between the steps, in order to divide
//! `both` into `issue`, `compute` and `wait`.

mod compute;
mod metrics;
mod rounds;

pub use compute::{arithmetic, compute_for, units_per_second, without_unwinding};
pub use metrics::Overlap;
pub use rounds::{OverlapRounds, OverlappedTransfer, nanoseconds_per_call};
