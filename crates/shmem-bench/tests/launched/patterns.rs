//! These tests cover `--pattern`, `--active-ranks` and `--location`.

use crate::BINARY;
use test_support::patterns::{self, ONCE, passing_cases};
use test_support::{Job, planted};

fn counted(arguments: &str) -> Job {
    planted(BINARY, "count").ranks(3).args(arguments)
}

#[test]
fn a_fixed_cost_gives_each_patterns_rate() {
    patterns::assert_rates_follow_a_fixed_cost(BINARY, "bw --sizes 8");
}

#[test]
fn a_dropped_message_is_named_in_every_pattern() {
    patterns::assert_a_dropped_message_is_named(BINARY, "bw --sizes 8");
}

#[test]
fn peers_can_share_buffers() {
    let run = |arguments| patterns::passing_cases_with_shared_buffers(counted(arguments)).len();
    let bandwidth = "bw --op put,get_nbi --sizes 24 --window-size 2 --threads 1,2 \
                     --pattern many-to-one,one-to-many,all-to-all";
    assert_eq!(run(bandwidth), 12);
    assert_eq!(run("atomics --pattern all-to-all --location private,same --window-size 8"), 16);
}

#[test]
fn a_dropped_message_is_named_if_peers_share_buffers() {
    patterns::assert_a_dropped_message_is_named_with_shared_buffers(BINARY, "bw --sizes 8");
}

#[test]
fn latency_passes_with_several_targets_and_threads() {
    let job = counted("latency --op put,get_nbi --sizes 24 --threads 1,2");
    assert_eq!(passing_cases(job.args("--pattern one-to-many,all-to-all")).len(), 8);
}

#[test]
fn all_origins_lose_no_update_at_one_location() {
    let job = counted("atomics --pattern many-to-one --location same --window-size 8");
    assert_eq!(passing_cases(job).len(), 8);
}

/// The two rounds of slots take 128 operations; and the counter's operations follow them.
#[test]
fn a_wrong_value_that_one_origin_fetched_from_the_shared_word_is_detected() {
    let job = planted(BINARY, "flip rank=2 nth=150 each-case=1").ranks(3);
    let job = job.args("atomics --op fetch_add,swap --window-size 64 --keep-going").args(ONCE);
    let job = job.env("OMPI_MCA_odls_base_sigkill_timeout", "0");
    let outcome = job.args("--pattern many-to-one --location same").run().expect_status(3);
    let reasons = outcome.results().cases.into_iter().filter_map(|case| case.reason);
    assert_eq!(reasons.filter(|reason| reason.contains("was not atomic")).count(), 2, "{outcome}");
}

#[test]
fn put_rate_divides_its_messages_among_the_targets() {
    let job = counted("put-rate --pattern one-to-many --location private,same -M 300 --samples 1");
    let outcome = job.run().success().expect_stderr("rounded down to 256");
    assert!(outcome.results().cases.iter().all(|case| case.samples[0].operations == 256));
}
