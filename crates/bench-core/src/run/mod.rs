//! This module runs a benchmark program, from its command line to its exit status.
//!
//! Control passes down through these modules:
//!
//! 1. `startup` parses the command line, makes the plan and starts the runtime.
//! 2. `lifecycle` takes one rank through `setup`, `session` and the shutdown.
//! 3. `session` opens the outputs, runs all cases and concludes the run.
//! 4. `cases` loops over the plan, and `one_case` prepares, checks and samples each case.
//! 5. `sampling` decides the size and number of the batches, and `workers` times them.

mod annotate;
mod cases;
mod environment;
mod event;
mod exit;
pub(crate) mod follow_up;
mod invocation;
mod lifecycle;
mod one_case;
pub mod own_launch;
mod planning;
mod plausibility;
mod reporter;
mod runtime;
mod sampling;
pub mod search;
mod search_runner;
mod session;
mod setup;
mod standalone;
mod startup;
pub(crate) mod workers;
mod workload;

pub(crate) use event::{Event, Listener};
pub use follow_up::FollowUp;
pub use one_case::PrepareCase;
pub use runtime::{Description, Runtime, StartThread};
pub use sampling::StoppingRule;
pub use search_runner::SearchRunner;
pub use standalone::{StandaloneRun, run_standalone};
pub use workers::{Rank, Timing, Work, Worker, Workers};
pub use workload::{Checked, Observations, Workload};

pub(crate) use sampling::MIN_SAMPLES;
