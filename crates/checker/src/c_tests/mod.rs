//! This module runs the tests that are written in C, and prints them as reproducers.
//!
//! A *C test* is one file in a program's folder `c-tests`. It checks something that a script cannot
//! express, such as an algorithm or the life of several windows. The crate `checker-build` compiles
//! the file into the program, and keeps its text. The file's comments say which cases it has, in the
//! form that `description` defines. Adding a file is all that a new test needs.

mod description;
mod own_launch;
mod reproducer;
#[allow(unsafe_code)]
mod run;
mod variant;

pub(crate) use own_launch::OwnLaunches;
pub use own_launch::run_own_launch;
pub(crate) use reproducer::print_c_test;
pub use run::{CTest, Host};
pub use variant::{Variant, variant_dimension, variants_of};
