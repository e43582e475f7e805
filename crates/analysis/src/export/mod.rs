//! Converts results to CSV, Markdown and JUnit XML, and to the JSON that Bencher and
//! github-action-benchmark read.

mod junit;
mod markdown;
mod spreadsheet;
mod trackers;

pub use junit::junit;
pub use markdown::markdown;
pub use spreadsheet::{Columns, launches_csv, summary_csv};
pub use trackers::{bencher, github_action_benchmark};
