//! Where records go: the terminal, stdout and the result files. Only rank 0 has these.

mod console;
pub(crate) mod journal;
mod progress;
mod table;

pub(crate) use console::{Console, keep_stdout};

use std::io::Write;

/// One line to stderr, in one write so that ranks do not mix their lines. It never panics.
pub(crate) fn say(line: std::fmt::Arguments) {
    let _ = std::io::stderr().write_all(format!("{line}\n").as_bytes());
}
