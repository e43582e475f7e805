//! This module names the file of a test case's reproducer, and writes it.
//!
//! A reproducer is a standalone C program that makes the same calls as the case.

use super::Toolchain;
use super::program::print_program;
use crate::c_tests::print_c_test;
use crate::checks::Checks;
use crate::dimensions::rank_count;
use crate::space::{Point, Space};
use bench_core::Result;
use itertools::Itertools;
use results::findings::Rate;
use std::path::{Path, PathBuf};

/// How often a reproducer repeats a case that may pass by luck, at least.
const REPETITIONS_IF_INTERMITTENT: usize = 200;

/// How often a reproducer repeats any other generated case. A bug that fails every time in a long run
/// of the check may depend on what the library's heap holds, and so pass once in a new process.
const REPETITIONS_OF_SCRIPT: usize = 20;

/// A reproducer repeats a rare failure's case until this many failures are to be expected.
const EXPECTED_FAILURES: usize = 20;

/// How many of the case's values appear in the file's name.
const VALUES_IN_FILE_NAME: usize = 4;

/// Prints a program that repeats its case the given number of times.
type Print = dyn Fn(usize) -> String;

/// A reproducer that is ready to be written. The closure hides the type of the library's calls.
pub struct Reproducer {
    case_name: String,
    toolchain: Toolchain,
    /// The file name of a library that the program must be linked with, besides the one under test.
    extra_library: Option<&'static str>,
    rank_count: usize,
    repetitions: usize,
    is_large: bool,
    print: Box<Print>,
}

impl Reproducer {
    /// Returns `None` for a case that is skipped.
    pub fn new<R, C: 'static>(checks: &Checks<R, C>, space: &Space, point: Point) -> Option<Self> {
        let params = space.to_params(point);
        let case_name = params.name(checks.benchmark);
        let rank_count = rank_count(&params);
        let is_racy;
        let is_large;
        let mut repetitions = 1;
        let mut extra_library = None;
        let print: Box<Print> = if let Some(test) = checks.c_test(space, point) {
            is_racy = test.description().is_racy;
            is_large = test.description().mebibytes > 0;
            Box::new(move |repetitions| print_c_test(test, &params, repetitions))
        } else {
            let script = (checks.script)(&params).ok()?;
            let dialect = (checks.dialect)(&params, &script);
            is_racy = script.is_racy();
            is_large = script.is_large();
            repetitions = REPETITIONS_OF_SCRIPT;
            extra_library = dialect.gpu.as_ref().map(|gpu| gpu.driver_library);
            Box::new(move |repetitions| print_program(&script, &dialect, repetitions))
        };
        if is_racy {
            repetitions = REPETITIONS_IF_INTERMITTENT;
        }
        let toolchain = checks.toolchain;
        Some(Self { case_name, toolchain, extra_library, rank_count, repetitions, is_large, print })
    }

    /// Makes the program repeat its case often enough to show a bug that has this rate.
    pub fn repeat_for(&mut self, rate: Rate) {
        let needed = EXPECTED_FAILURES * rate.runs / rate.failed_runs.max(1);
        self.repetitions = needed.max(REPETITIONS_IF_INTERMITTENT);
    }

    /// Writes the program into a folder, with the lines of `comment` at its top.
    pub fn save(&self, folder: &Path, number: usize, comment: &[String]) -> Result<PathBuf> {
        let file_name = self.file_name(number);
        let repetitions = if self.is_large { 1 } else { self.repetitions };
        let opening = self.opening_comment(&file_name, comment);
        let text = format!("{opening}\n\n{}", (self.print)(repetitions));
        let path = folder.join(file_name);
        results::replace_file(&path, |out| out.write_all(text.as_bytes()))?;
        Ok(path)
    }

    fn opening_comment(&self, file_name: &str, comment: &[String]) -> String {
        let escape = |line: &String| {
            line.replace("*/", "* /").replace("/*", "/ *").replace(char::is_control, " ")
        };
        let description = comment.iter().map(escape).join("\n * ");
        let Toolchain { compiler, launcher } = self.toolchain;
        let mut compile = format!("{compiler} -pthread {file_name}");
        if let Some(library) = self.extra_library {
            compile += &format!(" -l:{library}");
        }
        let ranks = self.rank_count;
        format!("/* {description}\n *\n *   {compile} && {launcher} -n {ranks} ./a.out\n */")
    }

    /// Returns a name such as `mpi-3-rget-vector.c`.
    fn file_name(&self, number: usize) -> String {
        let api = self.case_name.split(['/', '-']).next().unwrap_or_default();
        let mut words = Vec::new();
        for (key, value) in self.case_name.split('/').filter_map(|part| part.split_once(':')) {
            if key == "count" || key == "transport" || value == "single" {
                continue;
            }
            words.push(if value == "yes" { key } else { value });
        }
        words.truncate(VALUES_IN_FILE_NAME);
        format!("{api}-{number}-{}.c", words.join("-"))
    }
}
