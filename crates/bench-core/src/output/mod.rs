//! This module sends results to the terminal and to result files. Only rank 0 prints rows and
//! saves files.

mod console;
pub(crate) mod earlier_results;
pub(crate) mod file;
mod footnotes;
pub mod journal;
pub(crate) mod lock;
mod progress;
mod stdout;
mod table;
pub mod terminal;
pub mod text_table;

pub use console::{Console, Rows, skipped, warn};
pub use file::OutputFile;
pub use lock::OutputLocks;
pub use stdout::Stdout;
pub use table::Table;
