//! This module parses the sizes, counts, lists, words and times on a command line. Its functions
//! are used as clap value parsers.
//!
//! An error does not repeat the whole argument, because clap quotes it.

mod lists;
mod scalars;

pub use lists::{List, Step, cpus, list, numbers, range, threads, wholes, words};
pub use scalars::{
    Parsed, is_digits, one_of, percent, positive, samples, time, whole, word, word_of,
};
