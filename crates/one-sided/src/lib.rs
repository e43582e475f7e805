//! What every one-sided benchmark shares. It is plumbing between Farside's own crates and
//! promises no stable API.
//!
//! A benchmark is a product of parts: a [`Transport`] issues the operations, [`Memory`] holds the
//! bytes, and a [`Pattern`] says who sends to whom. The data check follows from those alone.
#![doc(hidden)]
#![forbid(unsafe_code)]

pub mod axes;
mod check;
mod footprint;
mod manual_pack;
mod offsets;
mod operation;
pub mod osu;
pub mod pattern;
pub mod pattern_axes;
mod routes;
mod sentinels;
pub mod shapes;
pub mod side_channel;
pub mod signal;
mod spacing;
pub mod traffic;
mod transport;
mod workload;

pub use check::TargetCheck;
pub use check::TargetCheck as Watch; // TEMPORARY ALIAS
pub use footprint::{Destination, Footprint};
pub use manual_pack::CallOffsets;
pub use manual_pack::CallOffsets as Walk; // TEMPORARY ALIAS
pub use offsets::{GUARD_BYTES, PAGE_GUARD_BYTES};
pub use operation::{Buffer, Burst, Memory, Operation, Promise, Stream, TargetUpdated, Update};
pub use pattern::{Pattern, Targets};
pub use routes::{Peers, Routes};
pub use spacing::Spacing;
pub use traffic::{ADDRESSING, Addressing, Traffic};
pub use transport::Transport;
pub use workload::Bursts;
