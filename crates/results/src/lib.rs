//! The result file, and what both its writers and its readers need to make sense of it.
//! It is plumbing between Farside's own crates and promises no stable API; the format is stable.
#![doc(hidden)]
#![forbid(unsafe_code)]

mod check_summary;
mod csv;
mod distribution;
mod file;
pub mod findings;
mod json;
pub mod layout;
mod links;
pub mod manifest;
mod metric;
mod output;
mod records;
pub mod stats;
pub mod units;
pub mod variables;
mod vocabulary;

pub use self::csv::{text as spreadsheet_text, write_csv};
pub use check_summary::check_summary;
pub use distribution::Distribution;
pub use file::{FileError, FileFormat, decode, parse, read, read_bytes, read_text, read_with};
pub use json::{MAX_FILE_BYTES, write_json};
pub use libraries as library; // TEMPORARY ALIAS
pub use links::{LinkFigure, Part, Suspect};
pub use metric::Metric;
pub use output::{Destination, append_whole, copy_file, replace_file};
pub use records::*;
pub use vocabulary::{Better, CaseStatus, MetricName, Unit, Verified, WarningCode};
