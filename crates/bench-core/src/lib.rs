//! This crate is the harness that every Farside benchmark runs in. It is internal to Farside, and
//! has no stable API.
//!
//! A program's `main` lists its [`Benchmark`]s in a [`Program`]. A run then goes through these
//! modules:
//!
//! 1. `cli` parses the command line into a benchmark and a [`Request`].
//! 2. `plan` forms the product of the benchmark's [`Axis`]es, which gives the [`Case`]s to run.
//! 3. `team` connects the ranks, and `host` finds their CPUs and memory.
//! 4. `run` prepares a [`Workload`] for each case, checks its data, warms it up and times it.
//! 5. `measure` turns the timings into metrics.
//! 6. `output` prints the table and saves the result files.
//!
//! Throughout, `recovery` watches for hangs, crashes and signals, and logs each finished case so
//! that an interrupted run can be resumed.
//!
//! The crate uses these terms:
//!
//! - An *axis* is a parameter that has a list of values. A *case* has one value of each axis.
//! - A *batch* is a number of iterations of a case's loop that are timed together.
//! - A *sample* is the time and the work of one batch, over all ranks.
//! - A *metric* is a result such as latency, usually the median over the samples.
#![doc(hidden)]

mod cli;
mod error;
pub mod host;
pub mod measure;
mod output;
mod plan;
mod recovery;
pub mod run;
pub mod strided;
pub mod team;

pub use cli::{Format, Options, Program, parse, usage_error, write_manual};
pub use error::{Collective, Error, ErrorKind, JobError, Result, SharedError};
pub use output::{OutputFile, OutputLocks, terminal, text_table};
pub use plan::axes::{AnyAxis, Axis, Backend, Job, Params, Request, Setting};
pub use plan::{
    Benchmark, Case, Classic, Column, Conclusion, HostMemory, Plan, Ranks, axes, limits,
    partial_thread_list_comment,
};
pub use recovery::{
    Compiling, Interrupts, case_log, each_index, failures, log_scan, try_each_index,
};
pub use recovery::{
    catch_file_size_signal, exit_now, exit_with_error, print_to_stderr, signal_name,
};

pub use host::*;
pub use measure::{Measure, clock};
pub use run::*;
pub use team::*;
