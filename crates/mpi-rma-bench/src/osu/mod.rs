//! This module holds the drop-ins for the one-sided programs of the OSU Micro-Benchmarks. Each takes
//! OSU's options, makes OSU's calls in their order, and prints OSU's table.

mod options;
mod parse;
mod percentiles;
mod programs;
mod refusals;

pub use programs::drop_ins;
