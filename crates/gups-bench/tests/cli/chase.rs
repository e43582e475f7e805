//! Tests the pointer-chasing benchmark.

use crate::gups;
use results::MetricName::{Latency, UpdateRate};
use results::{CaseStatus, Verified};

#[test]
fn the_latency_is_that_of_one_chain_and_the_rate_is_that_of_all() {
    let job = gups("chase --sizes 4k --chains 1,3,64,65 --iterations 1000 --samples 1");
    let outcome = job.with_results().run().success().expect_stdout("In a table of 4 KiB, about ");
    let cases = outcome.results().cases;
    assert_eq!(cases[1].name, "gups/chase/backend:cpu/data:512/chains:3");
    for (case, chains) in cases.iter().zip([1, 3, 64]) {
        assert_eq!((case.verified, case.samples[0].operations), (Verified::Passed, 1000 * chains));
        let [latency, rate] = [Latency, UpdateRate].map(|name| case.value(name).unwrap());
        assert!((latency * 1000.0 / case.samples[0].seconds - 1.0).abs() < 1e-9);
        assert!((latency * rate / chains as f64 - 1.0).abs() < 1e-9);
    }
    assert_eq!(cases[3].status, CaseStatus::Skipped);
}
