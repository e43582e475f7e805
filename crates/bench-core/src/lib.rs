//! Farside's harness. It is plumbing between Farside's own crates and promises no stable API.
//!
//! A program's `main` hands a [`Program`] its [`Benchmark`]s. Each declares its [`Axis`]es, whose
//! product gives the [`Case`]s of a [`Plan`]. Each case prepares a [`Workload`], which the harness
//! checks, warms up, samples and records.
#![doc(hidden)]

mod admission;
pub mod axes;
mod benchmark;
mod case;
pub mod case_log;
mod cli;
pub mod clock;
mod controls;
mod crash;
mod earlier_results;
mod error;
pub mod failures;
mod follow_up;
mod heartbeat;
mod host;
mod hydra;
mod launch;
mod lifecycle;
pub mod limits;
mod local_team;
mod manual;
pub mod measure;
mod neighbours;
mod options;
mod output;
mod output_file;
mod output_lock;
pub mod parse;
mod plan;
mod process;
mod ranks;
mod resume;
pub mod run;
mod runtime;
pub mod search;
mod silence;
pub mod team;
pub mod terminal;
mod watchdog;
mod workers;
mod workload;

pub use axes::{AnyAxis, Axis, Backend, Job, Params, Request, Setting};
pub use benchmark::{Benchmark, Classic};
pub use case::{Case, Column};
pub use cli::{Program, usage_error};
pub use error::{Collective, Error, ErrorKind, JobError, Result, SharedError};
pub use follow_up::FollowUp;
pub use heartbeat::{Compiling, each_index, try_each_index};
pub use host::{
    Distance, Hardware, Launcher, Topology, address_space_left, half_of_memory, last_level_cache,
    linked_library,
};
pub use local_team::{Solo, ThreadTeam};
pub use manual::write_manual;
pub use measure::Measure;
pub use options::{Format, Options};
pub use output_file::OutputFile;
pub use output_lock::OutputLocks;
pub use plan::{Conclusion, Plan};
pub use process::{Interrupts, exit_now, say, signal_name, survive_size_limit};
pub use ranks::Ranks;
pub use runtime::{Description, Runtime, StartThread};
pub use team::Team;
pub use watchdog::give_up;
pub use workers::{Rank, Timing, Work, Worker, Workers};
pub use workload::{Checked, Observations, Workload};
