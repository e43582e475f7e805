//! This module names the file of a test case's reproducer, and writes it.
//!
//! A reproducer is a standalone C program that does the same as the case's script, which is its
//! test program stored as data.

use super::program::{ProgramOptions, print_program};
use crate::checks::Checks;
use bench_core::{Params, Result};
use std::path::{Path, PathBuf};

/// How often a reproducer repeats a script that fails only in some runs.
const REPETITIONS_IF_INTERMITTENT: usize = 200;

/// How many of the case's values appear in the file's name.
const VALUES_IN_FILE_NAME: usize = 4;

type Print = dyn Fn(&ProgramOptions) -> String;

/// A reproducer that is ready to be written. The closure hides the type of the library's calls.
pub struct Reproducer {
    case_name: String,
    /// Whether the script may pass by luck, so that the program should repeat it.
    pub is_intermittent: bool,
    is_large: bool,
    print: Box<Print>,
}

impl Reproducer {
    /// Returns `None` for a case that is skipped.
    pub fn new<R, C: 'static>(checks: &Checks<R, C>, params: &Params) -> Option<Self> {
        let script = (checks.script)(params).ok()?;
        let dialect = (checks.dialect)(params, &script);
        Some(Self {
            case_name: params.name(checks.benchmark),
            is_intermittent: script.is_racy(),
            is_large: script.is_large(),
            print: Box::new(move |options| print_program(&script, &dialect, options)),
        })
    }

    /// Writes the program into a folder, with the lines of `comment` at its top.
    pub fn save(&self, folder: &Path, number: usize, comment: &[String]) -> Result<PathBuf> {
        let file_name = self.file_name(number);
        let should_repeat = self.is_intermittent && !self.is_large;
        let repetitions = if should_repeat { REPETITIONS_IF_INTERMITTENT } else { 1 };
        let text = (self.print)(&ProgramOptions { file_name: &file_name, comment, repetitions });
        let path = folder.join(file_name);
        results::replace_file(&path, |out| out.write_all(text.as_bytes()))?;
        Ok(path)
    }

    /// Returns a name such as `mpi-3-rget-vector.c`.
    fn file_name(&self, number: usize) -> String {
        let api = self.case_name.split(['/', '-']).next().unwrap_or_default();
        let mut words = Vec::new();
        for (key, value) in self.case_name.split('/').filter_map(|part| part.split_once(':')) {
            if key == "count" || value == "single" {
                continue;
            }
            words.push(if value == "yes" { key } else { value });
        }
        words.truncate(VALUES_IN_FILE_NAME);
        format!("{api}-{number}-{}.c", words.join("-"))
    }
}
