//! The result file. Its types are a published format, so the driver's own types stay out of them.

mod csv;
mod file;
mod format;

pub use self::csv::write_csv;
pub use file::{MAX_FILE_BYTES, read, replace_file};
pub use format::*;
