//! This module defines how `farside check` runs the tests of a library's start-up and exit.
//!
//! Such a test is a whole program, so it needs a launch of its own. `farside check` asks a benchmark
//! program for these tests, launches each, and hands the outcomes to the program's search in a file.

use crate::Error;
use serde::{Deserialize, Serialize};

/// A program that is started with this option and a case's name runs only that test.
pub const RUN_OPTION: &str = "--own-launch";

/// With `--list`, this option makes `check` print a `Test` as a line of JSON for each such case.
pub const LIST_OPTION: &str = "list-own-launches";

/// This option gives `check` a file that holds a list of `Launch`es as JSON.
pub const OUTCOMES_OPTION: &str = "own-launches";

/// A test starts each line of its report with this, which sets it apart from the library's output.
pub const REPORT_PREFIX: &str = "Report of the test: ";

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Test {
    pub case_name: String,
    /// Whether the launch gets the variables with which Farside avoids the library's known bugs.
    pub uses_workarounds: bool,
}

/// One launch of a test.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Launch {
    pub case_name: String,
    /// How the launch ended, unless its status was 0.
    pub error: Option<Error>,
    /// The lines of the test's report, without their prefix.
    pub report: Vec<String>,
}
