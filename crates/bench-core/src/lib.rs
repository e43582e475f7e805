//! Farside's harness. It is plumbing between Farside's own crates and promises no stable API.
//!
//! A program's `main` hands a [`Program`] its [`Benchmark`]s. Each declares its [`Axis`]es, whose
//! product gives the [`Case`]s of a [`Plan`]. Each case prepares a [`Workload`], which the harness
//! checks, warms up, samples and records.
#![doc(hidden)]

mod cli;
mod error;
pub mod host;
pub mod measure;
mod output;
mod plan;
mod recovery;
pub mod run;
pub mod team;

pub use cli::{Format, Options, Program, parse, usage_error, write_manual};
pub use error::{Collective, Error, ErrorKind, JobError, Result, SharedError};
pub use output::{OutputFile, OutputLocks, terminal};
pub use plan::axes::{AnyAxis, Axis, Backend, Job, Params, Request, Setting};
pub use plan::{Benchmark, Case, Classic, Column, Conclusion, Plan, Ranks, axes, limits};
pub use recovery::{Compiling, Interrupts, case_log, each_index, failures, try_each_index};
pub use recovery::{exit_now, give_up, say, signal_name, survive_size_limit};

pub use host::*;
pub use measure::{Measure, clock};
pub use run::*;
pub use team::*;
