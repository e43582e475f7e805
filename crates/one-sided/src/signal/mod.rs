//! Implements the `signal` benchmark: puts that notify their target when the data has arrived,
//! between the two ranks of each pair.

mod axes;
mod check;
mod endpoint;
mod guards;
mod stamps;
mod workload;

pub use axes::{AXES, SignalLayout, case};
pub use endpoint::{Counter, SignalTransport};
pub use workload::SignalWorkload;
