//! The one loop over cases: prepare, check, warm up, sample, record.

mod cases;
mod disturbance;
mod event;
pub(crate) mod follow_up;
pub(crate) mod lifecycle;
mod plausibility;
pub(crate) mod runtime;
mod sampling;
pub mod search;
mod startup;
mod trials;
pub(crate) mod workers;
pub(crate) mod workload;

pub(crate) use cases::run_cases;
pub use cases::{PrepareCase, run_bare};
pub(crate) use event::{Event, Listener};
pub use follow_up::FollowUp;
pub use runtime::{Description, Runtime, StartThread};
pub(crate) use sampling::LEAST_SAMPLES;
pub use sampling::StoppingRule;
pub use trials::Trials;
pub use workers::{Rank, Timing, Work, Worker, Workers};
pub use workload::{Checked, Observations, Workload};
