//! This module prints a script as a standalone C program, which a user can send to the maintainers of
//! the library. The program needs nothing but the library.
//!
//! A script is the test program of one case, stored as data. In its loops, each iteration of each
//! thread has its own *slot*, which is an index into the local arrays.

mod file;
mod gpu;
mod helpers;
mod program;
mod statements;

pub(crate) use file::Reproducer;
pub use gpu::GpuDialect;

use crate::Script;
use itertools::Itertools;

/// Prints one library call as C.
type PrintCall<C> = dyn Fn(&C, &Script<C>) -> String;

/// The usual names of the commands that build and start a reproducer.
#[derive(Clone, Copy)]
pub struct Toolchain {
    pub compiler: &'static str,
    pub launcher: &'static str,
}

/// The parts of a script's reproducer that depend on the library.
///
/// Statements may use the element type `T`, the variables `rank` and `size`, and the script's arrays.
/// Inside a loop they may also use `thread` and `slot`.
pub struct Dialect<C> {
    pub header: &'static str,
    /// Declarations at file scope.
    pub globals: String,
    pub gpu: Option<GpuDialect>,
    /// Initialises the library, and sets `rank` and `size`.
    pub initialize: String,
    /// Creates the window, and points `window` at the script's array inside it.
    pub create_window: String,
    pub free_window: String,
    pub finalize: &'static str,
    pub barrier: &'static str,
    /// Adds every rank's `static int times_seen[MAX_VALUE + 1]` to that of rank 0.
    pub sum_histogram: &'static str,
    pub print_call: Box<PrintCall<C>>,
}

/// Returns a C expression for an element of an array. With `per_slot`, the loop variable `slot` is
/// added to the position.
pub fn array_element<C>(
    script: &Script<C>,
    array: usize,
    position: usize,
    per_slot: bool,
) -> String {
    let name = &script.arrays[array].name;
    if !per_slot {
        format!("{name}[{position}]")
    } else if position == 0 {
        format!("{name}[slot]")
    } else {
        format!("{name}[{position} + slot]")
    }
}

/// Indents statements, and puts braces around them.
fn block(statements: &str) -> String {
    let indent = |line: &str| if line.is_empty() { String::new() } else { format!("    {line}") };
    format!("{{\n{}\n}}", statements.lines().map(indent).join("\n"))
}
