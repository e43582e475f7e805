//! This module prints a case of a C test as a standalone program. The program is the text that was
//! compiled into Farside, with the case's parameters and a `main` function.

use super::CTest;
use super::description::labelled_text;
use bench_core::Params;
use itertools::Itertools;

const MAIN_FUNCTION: &str = include_str!("standalone.h");

/// After this many seconds, `alarm` ends a run of the test that hangs.
const TIMEOUT_SECONDS: usize = 20;

/// Start-up takes longer in a larger job, so this many ranks add a second to the time-out.
const RANKS_PER_SECOND: usize = 100;

/// Returns everything after the program's opening comment.
pub fn print_c_test(test: &CTest, params: &Params, repetitions: usize) -> String {
    let parameters = test.parameter_text(params);
    let timeout = TIMEOUT_SECONDS
        + test.description().seconds as usize
        + params.request.job.ranks / RANKS_PER_SECOND;
    let source = test.source.lines().filter(|line| labelled_text(line).is_none()).join("\n");
    let source = source.replace("\n *\n */", " */");
    format!(
        "#define PARAMETERS {parameters:?}
#define REPETITIONS {repetitions}
#define TIMEOUT_SECONDS {timeout}

{source}

{MAIN_FUNCTION}"
    )
}
