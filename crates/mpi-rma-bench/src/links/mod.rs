//! This module implements `links`, which measures put latency and bandwidth between every pair of
//! ranks, and reports slow hosts, ranks and links. A link is the connection between two ranks.
//!
//! `schedule` divides the pairs into rounds, and `sample` chooses the few rounds of a large job.
//! `benchmark` measures each round. `outliers` then finds suspects, `retest` measures them again, and
//! `summary` prints the verdict.

mod axes;
mod benchmark;
mod compact;
mod hosts;
mod link;
mod matrix;
mod measure;
mod outliers;
mod retest;
mod sample;
mod schedule;
#[cfg(test)]
mod simulation;
mod summary;

pub use benchmark::LINKS;
