//! The timed loops and their checks, over any back end.

mod atomics;
mod overlapped;
mod session;
mod transfers;

pub use atomics::Atomics;
pub use overlapped::Overlapped;
pub use session::Session;
pub use transfers::Transfers;
