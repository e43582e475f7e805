//! This module keeps the files of a series of launches that write into one folder: their names,
//! their manifest, and the lock and archive that separate them from other runs. `farside suite`,
//! `farside run --launches` and `farside check` share it.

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
