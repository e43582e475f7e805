//! This module defines the interface of `--format classic`, which prints results in the table of
//! another tool, such as the OSU benchmarks.

use crate::{Error, Params};
use results::CaseRecord;

/// A printer for another tool's table. Each method returns whole lines, and only rank 0 calls them.
pub trait Classic {
    /// Returns the name of the file that the tool appends to, if it does not print to stdout.
    fn file(&self) -> Option<&'static str> {
        None
    }

    /// Returns the text before the first case.
    fn header(&mut self) -> String {
        String::new()
    }

    /// Returns the text for a case that was measured.
    fn row(&mut self, params: &Params, record: &CaseRecord) -> String;

    /// Returns the text for a case that failed its data check. It must not show a result.
    fn failed_row(&mut self, _params: &Params, _record: &CaseRecord) -> String {
        String::new()
    }

    /// Returns the text after the last case, or after an error that all ranks know of.
    fn footer(&mut self, _error: Option<&Error>) -> String {
        String::new()
    }
}

/// A line for a table that has a row for each thread. It is empty unless the record lists only some.
pub fn partial_thread_list_comment(record: &CaseRecord) -> &'static str {
    if record.rank_rates.is_some() {
        "# Only the threads of the slowest ranks are listed.\n"
    } else {
        ""
    }
}
