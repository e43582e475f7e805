//! This module declares the benchmarks that every one-sided runtime offers: `latency`, `bw` and
//! `rate`.
//!
//! A runtime implements [`Transport`](crate::Transport), which makes the library calls, and
//! [`TransportSetup`], which lists its axes and opens the transport for a case. Its program then
//! lists [`latency`], [`bandwidth`] and [`rate`] among its commands. To change a command's
//! defaults, the program replaces fields of the returned `Benchmark`.
//!
//! A *runtime* is a communication library, such as MPI or OpenSHMEM. An *axis* is a parameter whose
//! option takes a list of values.

mod case;
mod commands;
mod setup;

pub use case::{build_traffic, describe_case, describe_rate_case, prepare_workload, review_plan};
pub use commands::{bandwidth, base_benchmark, latency, rate};
pub use setup::{CaseNames, Command, TransportSetup};
