//! This module runs a case's work on pinned threads. It is the only place where samples are timed.

mod lap_timer;
mod pool;
mod rank;
mod threads;
mod timing;
mod worker;

pub(crate) use lap_timer::buckets_up_to;
pub use rank::Rank;
pub use threads::Workers;
pub use timing::{Span, TimeSource, Timing, Work};
pub use worker::Worker;
