//! This crate implements the `check` command, which searches a one-sided communication library for
//! bugs by model-based, combinatorial testing. It is internal to Farside and has no stable API.
//!
//! A program declares its [`Checks`]: the [`Dimension`]s of a test case, the [`Rules`] that say which
//! cases are legal, a function that turns a case into a [`Script`], and its tests that are written in C.
//! The crate does the rest:
//!
//! 1. `space` selects test cases by pairwise covering.
//! 2. `script` runs a case on the library, and compares the memory with a reference model. `c_tests`
//!    runs the cases of the tests in C.
//! 3. `search` minimises each failing case, and finds out which other cases have the same bug.
//! 4. `findings` describes each bug, and `reproducer` prints its minimal case as a C program.
//!
//! A *dimension* is one parameter of a test case, such as the operation or the datatype. A *script*
//! is the case's small test program, stored as data. A *finding* is a bug as it is reported.
#![doc(hidden)]
#![deny(unsafe_code)]

pub mod c_tests;
mod checks;
pub mod dimensions;
mod drawing;
mod driver;
mod findings;
mod options;
pub mod random;
pub mod reproducer;
mod runner;
pub mod script;
mod search;
mod space;

pub use checks::{Checks, placeholder_case};
pub use script::Script;
pub use space::{AnyDimension, Coverage, Dimension, Rules};
