//! The names of the files and folders that Farside puts beside result files.

use std::path::{Path, PathBuf};

/// The folder to which earlier results are moved. Only `farside trend` reads it unasked.
pub const ARCHIVE_FOLDER: &str = "earlier";

/// The report in the output folder of a suite or a check.
pub const REPORT_FILE: &str = "report.html";

/// Where a run is recorded if it fails before it has measured anything, and `output` holds earlier
/// results. For `bw.json` that is `bw.failed.json`.
pub fn failed_rerun_file(output: &Path) -> PathBuf {
    let mut name = output.file_stem().unwrap_or_default().to_owned();
    name.push(".failed.");
    name.push(output.extension().unwrap_or_default());
    output.with_file_name(name)
}
