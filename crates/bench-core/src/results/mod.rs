//! The result file. Its types are a published format, so the driver's own types stay out of them.

mod csv;
mod file;
mod format;
mod json;

pub use self::csv::write_csv;
pub use file::{MAX_FILE_BYTES, read, replace_file};
pub use format::*;
pub use json::write_json;

pub(crate) use file::destination_and_draft;
