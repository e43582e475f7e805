//! This module turns the bugs that the search found into findings, which are what the user reads.
//!
//! A finding describes one bug, or a few closely related bugs. It has a title in words, and an id
//! that a `--known` file can list.

mod command;
mod entry;
mod group;
mod id;
mod known;
mod report;
mod title;

#[cfg(test)]
pub use group::BugGroup;
pub use known::{KnownBug, read_known_bugs};
pub use report::Report;
