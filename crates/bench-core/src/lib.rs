//! Farside's driver. It is plumbing between Farside's own crates and promises no stable API.
//!
//! A program's `main` hands a [`Program`] to [`Program::main`]. Each [`Benchmark`] turns its
//! arguments into a [`Plan`] of [`Case`]s, and each case prepares a [`Workload`], which the driver
//! checks, warms up, samples and records.
#![doc(hidden)]

mod benchmark;
pub mod build_info;
mod cli;
pub mod clock;
mod crew;
pub mod driver;
mod error;
mod host;
mod job;
pub mod limits;
pub mod osu;
mod output;
pub mod overlap;
pub mod pairs;
pub mod parse;
pub mod pattern;
pub mod results;
mod signals;
mod spec;
pub mod stats;
pub mod team;
pub mod units;
mod warning;
mod watchdog;

pub use benchmark::*;
pub use cli::{Entry, Format, Program, usage_error, write_manual};
pub use crew::{Crew, Timing, Work, Worker};
pub use error::{Error, ErrorKind, Result};
pub use host::{Site, environment::TUNING_VARIABLES, memory};
pub use signals::Interrupts;
pub use spec::{Figure, Spec};
pub use team::Team;
pub use warning::Warning;
pub use watchdog::{exit_now, give_up};
