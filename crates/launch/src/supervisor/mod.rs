//! The supervisor runs one benchmark command until every case has been tried.
//!
//! A benchmark appends a line to its *case log* when a case begins and when it ends. If a launch
//! crashes or times out, the log shows which case was running. The supervisor then launches the
//! command again, and the benchmark reads the log, records that case as failed, and continues.

mod command;
mod errors;
mod hang;
mod process_tree;
mod relaunch;
mod single_launch;
mod transcript;

pub use command::{OUTPUT_PLACEHOLDER, SupervisedCommand};
pub(crate) use errors::SIGNAL_STATUS_BASE;
pub use process_tree::{ProcessTree, status_number};
pub use relaunch::{SupervisedRun, Supervisor};
pub use single_launch::{SingleLaunch, launch_once};
pub use transcript::Transcript;
