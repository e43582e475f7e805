//! A series of launches that writes into one folder: their files, their manifest, and the lock and
//! archive that keep them apart from other runs. `farside suite`, `farside run --launches` and
//! `farside check` share this.

pub mod archive;
pub mod brief;
mod launch;
mod listing;
mod lock;
pub mod names;
mod outcome;
mod progress;
mod recorded_settings;
pub mod resume;
mod settings;
mod step_line;

pub use launch::{Launch, Show};
pub use listing::list_cases;
pub use lock::{Lock, unwritable};
pub use outcome::Outcome;
pub use progress::Progress;
pub use settings::{Checksums, planned_step};
pub use step_line::StepLine;
