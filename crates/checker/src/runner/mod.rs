//! This module gives the search the outcome of each test case that it asks for.
//!
//! `records` answers from the results of earlier launches where it can. `job` runs the other cases on
//! all ranks.

mod job;
mod records;
mod resources;

pub use job::{Job, Round};
pub use records::Runner;
