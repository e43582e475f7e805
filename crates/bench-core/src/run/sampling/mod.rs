//! This module warms a case up, chooses the size of its batches, and takes samples until the stopping
//! rule is met. Rank 0 makes every decision, and broadcasts it as a command to the other ranks.
//!
//! A *batch* is a number of iterations of the case's loop that are timed together for one sample.

mod commands;
mod disturbance;
mod precision;
mod sampler;
mod stopping_rule;
mod warm_up;

pub use sampler::sample;
pub use stopping_rule::{MIN_SAMPLES, StoppingRule};
