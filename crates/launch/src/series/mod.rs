//! This module keeps the files of a series of launches that write into one folder: their names,
//! their manifest, and the lock and archive that separate them from other runs. `farside suite`,
//! `farside run --launches` and `farside check` share it.
//!
//! A *series* is all the launches of one such command. A *step* is one benchmark command in it,
//! which may be launched several times. The *manifest* lists each step's launches and their result
//! files. The *archive* is the folder `earlier`, to which the files of a previous series are moved.

pub mod archive;
mod finished;
mod launch_summary;
mod listing;
mod lock;
mod manifest_writer;
pub mod names;
mod recorded_settings;
pub(crate) mod resume;
mod settings;
mod step_line;

pub use finished::FinishedSeries;
pub use launch_summary::LaunchSummary;
pub(crate) use listing::list_cases;
pub use lock::{Lock, unwritable};
pub(crate) use manifest_writer::ManifestWriter;
pub(crate) use settings::{Checksums, planned_step};
pub use step_line::StepLine;
