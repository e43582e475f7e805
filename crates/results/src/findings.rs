//! This module defines the findings of a `check`. A finding is a group of cases that failed for the
//! same cause, which is usually one bug in the library.

use crate::units::plural;
use serde::{Deserialize, Serialize};

/// The key in a failed case's `details` that holds the `id` of its finding, or `none`.
pub const FINDING: &str = "finding";

/// The key in a passed case's `details` that describes a limit of the library which the case reached,
/// and which the standard permits.
pub const LIMIT: &str = "limit";

/// The key in `details` for the number of random cases that one record stands for.
pub const DRAWN_CASES: &str = "drawn_cases";

/// How a case failed. The most serious symptom comes first.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
#[serde(rename_all = "snake_case")]
pub enum Symptom {
    /// Data was wrong at a point where the standard guarantees its value.
    WrongData,
    /// A rank crashed, or the library returned an error.
    Crash,
    /// The case made no progress until it timed out.
    Hang,
}

/// How often an intermittent bug showed.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
pub struct Rate {
    /// The number of runs that failed.
    pub failed_runs: usize,
    /// The number of runs under the conditions in the finding's title. A case may run many times.
    pub runs: usize,
}

/// One bug in a library, with the cases that show it.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
pub struct Finding {
    /// The benchmark, the symptom, and the failing values of each parameter that matters. A line of
    /// a `--known` file has this form.
    pub id: String,
    /// The conditions under which cases fail, in words.
    pub title: String,
    /// The library and its version.
    pub library: String,
    /// How the cases failed.
    pub symptom: Symptom,
    /// The number of cases that failed.
    pub failed: usize,
    /// The number of cases that ran under the conditions in the title.
    pub tried: usize,
    /// For wrong data, how many of the failed cases crashed or hung instead.
    pub fatal: usize,
    /// Whether a failing case also passed on some runs.
    pub intermittent: bool,
    /// For an intermittent bug, how often it showed.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub rate: Option<Rate>,
    /// Whether the smallest case failed because the library returned an error for a legal call.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub refused: bool,
    /// Whether the finding is listed in the `--known` file.
    pub known: bool,
    /// The name of the smallest failing case.
    pub smallest: String,
    /// How the smallest case failed.
    pub reason: String,
    /// For wrong data, the value that the first wrong element should have had.
    pub expected: Option<String>,
    /// For wrong data, the value that the first wrong element had.
    pub got: Option<String>,
    /// A command that runs the smallest case again.
    pub command: String,
    /// The C file that `--reproducers` wrote for the smallest case.
    pub reproducer: Option<String>,
}

impl Finding {
    /// One line with the title, the symptom, and how many cases failed.
    pub fn headline(&self) -> String {
        let symptom = match self.symptom {
            Symptom::WrongData => "wrong data",
            Symptom::Crash if self.refused => "a legal call is refused",
            Symptom::Crash => "a crash or error",
            Symptom::Hang => "a hang",
        };
        let tried = plural(self.tried, "case");
        let mut line = format!("{}: {symptom} in {} of {tried}", self.title, self.failed);
        if self.fatal > 0 {
            line += &format!(", of which {} crashed or hung", self.fatal);
        }
        if self.intermittent {
            line += ", not every time";
        }
        if let Some(Rate { failed_runs, runs }) = self.rate {
            line += &format!(" ({failed_runs} of {})", plural(runs, "run"));
        }
        if self.known {
            line += " (known)";
        }
        line
    }

    /// The lines that follow the headline, as pairs of a label and a text.
    pub fn details(&self) -> Vec<(&'static str, &str)> {
        let mut details = vec![
            ("smallest case", self.smallest.as_str()),
            ("what happened", self.reason.as_str()),
            ("repeat it with", self.command.as_str()),
        ];
        if let Some(file) = &self.reproducer {
            details.push(("C reproducer", file));
        }
        details.push(("for --known", &self.id));
        details
    }
}
