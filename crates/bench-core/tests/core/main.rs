//! These tests check the harness against known answers, and the parsers against their properties.

mod axes;
mod input;
mod known_answers;
mod many_ranks;
mod simulation;

/// The configuration for property tests. It has a fixed seed, so that a failure can be reproduced.
fn seeded() -> proptest::test_runner::Config {
    let rng_seed = proptest::test_runner::RngSeed::Fixed(2025);
    proptest::test_runner::Config { rng_seed, failure_persistence: None, ..Default::default() }
}
