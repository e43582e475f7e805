//! From a binary and the user's options to running ranks.

mod allocation;
mod arguments;
mod binary;
mod command_line;
mod context;
mod launcher;
mod options;
mod process_tree;
mod search;
mod slurm;
mod supervisor;

pub use allocation::{Allocation, Scheduler, Variables};
pub use arguments::{
    INFORMATION_OPTIONS, has_any, last_value, only_prints, outputs, prints_document, values_of,
    without_option,
};
pub use binary::Binary;
pub use command_line::CommandLine;
pub use context::LaunchContext;
pub use launcher::Launcher;
pub use options::{LaunchOptions, host};
pub use process_tree::{ProcessTree, status_number};
pub use search::{Found, find_launcher};
pub use supervisor::{RELAUNCH_NOTICE, Supervised, Supervisor};
