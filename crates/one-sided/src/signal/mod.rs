//! Puts that tell their target when they have arrived, between the two ranks of a pair.

mod axes;
mod check;
mod end;
mod guards;
mod stamps;
mod workload;

pub use axes::{AXES, Layout, case};
pub use end::{Counter, Signals};
pub use workload::Signalled;
