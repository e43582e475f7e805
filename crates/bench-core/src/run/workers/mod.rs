//! One rank's threads for one case, and the only place where work is timed.

mod laps;
mod pool;
mod threads;
mod timing;

pub use threads::{Rank, Worker, Workers};
pub use timing::{Span, TimeSource, Timing, Work};
