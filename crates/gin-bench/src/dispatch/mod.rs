//! This module is the `dispatch` command, which measures the traffic of a mixture of experts. As in
//! DeepEP, tokens are dispatched to their experts, and the returned rows are combined.

mod benchmark;
mod check;
mod measure;
mod routing;
mod sentinels;
mod workload;

pub use benchmark::DISPATCH;
