//! This crate holds what every one-sided benchmark shares. It is internal to Farside and has no
//! stable API.
//!
//! A benchmark combines three parts. A [`Transport`] issues the operations, [`Memory`] holds the
//! bytes, and a [`Pattern`] says which ranks send to which. The data check needs only those three.
//! The module [`benchmarks`] declares `latency`, `bw` and `rate` for any transport.
#![doc(hidden)]
#![forbid(unsafe_code)]

pub mod axes;
pub mod benchmarks;
mod check;
mod footprint;
pub mod halo;
mod manual_pack;
mod offsets;
mod operation;
pub mod osu;
pub mod pattern;
pub mod pattern_axes;
pub mod rank_counts;
mod recent;
mod routes;
mod sentinels;
pub mod shapes;
mod sharing;
mod sharing_rule;
pub mod side_channel;
pub mod signal;
mod spacing;
pub mod sync_cost;
mod timed_loop;
pub mod touch;
pub mod traffic;
mod transport;
mod workload;

pub use check::TargetCheck;
pub use footprint::{Destination, Footprint};
pub use manual_pack::CallOffsets;
pub use offsets::{GUARD_BYTES, PAGE_GUARD_BYTES};
pub use operation::{Buffer, Burst, CompletionGuarantee, Memory, Operation};
pub use operation::{Stream, TargetUpdated, Update};
pub use pattern::{Pattern, Targets};
pub use recent::Recent;
pub use routes::{Peers, Routes};
pub use sharing::AreaLayout;
pub use sharing_rule::SharingRule;
pub use spacing::Spacing;
pub use timed_loop::{Addressing, LoopSpec};
pub use traffic::Traffic;
pub use transport::Transport;
pub use workload::BurstWorkload;
