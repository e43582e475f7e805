//! Tests `--tails` in any program that has it.

use crate::{assert_counts_match, planted};
use results::MetricName::{LatencyMax, LatencyP50, LatencyP90, LatencyP99, LatencyP999};

/// Operations take 20 us on the fake clock, and one in 200 a millisecond more.
pub fn assert_a_rare_stall_shows(binary: &str, ranks: u32, command: &str) {
    let job = planted(binary, "pace micros=20 period=200 stall=1000").ranks(ranks).args(command);
    let outcome = job.args("--tails --sizes 8 --samples 1 --budget 1ms").run().success();
    let outcome = outcome.expect_stdout("p99.9").expect_stdout("include a timer overhead of 1.00 ns");
    assert_counts_match(&outcome);
    for case in outcome.results().cases {
        let names = [LatencyP50, LatencyP90, LatencyP99, LatencyP999, LatencyMax];
        for (name, micros) in names.into_iter().zip([20.0, 20.0, 20.0, 1020.0, 1020.0]) {
            let ratio = case.value(name.clone()).unwrap() / (micros * 1e-6);
            assert!((1.0..1.01).contains(&ratio), "{name} of {}\n{outcome}", case.name);
        }
        let [distribution] = &case.distributions[..] else { panic!("{outcome}") };
        assert!(distribution.count() >= 2000 && !case.name.contains("tails"), "{outcome}");
    }
}
