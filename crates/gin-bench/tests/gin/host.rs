//! These tests run the benchmarks successfully on the host back end.

use crate::{BENCHMARKS, alone, pair};
use results::{MetricName, Verified};

const NOTE: &str = "CPU-initiated copies through shared memory: not GIN";

#[test]
fn all_thirteen_benchmarks_run_checked() {
    let mut names = Vec::new();
    for (command, ops) in BENCHMARKS {
        let arguments =
            format!("{command} --op {ops} --sizes 4,4100 -n 20 -w 2 --samples 2 --backend host");
        for case in pair(&arguments).with_results().run().success().results().cases {
            assert_eq!(case.verified, Verified::Passed, "{}", case.name);
            assert_eq!(case.details["transport"].to_string(), "shared memory");
            let sample = &case.samples[0];
            assert_eq!(sample.operations, if command == "ping-pong" { 40 } else { 20 });
            assert_eq!(sample.bytes, sample.operations * case.param_u64("size").unwrap_or(0));
            names.push(case.name.replace("/in_process:true", ""));
        }
    }
    // A signal has no size, and so runs once.
    assert_eq!(names.len(), 10 * 2 + 3);
    for name in [
        "gin/ping/backend:host/op:get/size:4",
        "gin/ping-pong/backend:host/op:signal",
        "gin/bw/backend:host/op:put_counter/ctas:1/threads:1/size:4100",
    ] {
        assert!(names.iter().any(|listed| listed == name), "{name} is not among {names:?}");
    }
}

#[test]
fn with_no_arguments_all_three_kinds_run() {
    let outcome = pair("--budget 5ms").with_results().run().success();
    let mut kinds: Vec<_> =
        outcome.results().cases.iter().map(|case| case.benchmark().to_owned()).collect();
    kinds.dedup();
    assert_eq!(kinds, ["gin/ping", "gin/ping-pong", "gin/bw"]);
}

#[test]
fn every_format_says_that_this_is_not_gin() {
    for format in ["table", "classic", "json", "csv"] {
        let arguments = format!(
            "ping --in-process --backend host --sizes 8 -n 5 --samples 1 --format {format}"
        );
        alone(&arguments).run().success().expect_stdout(NOTE);
    }
}

#[test]
fn a_round_trip_and_half_of_one_have_different_names_and_a_ping_is_not_halved() {
    let case = |command| {
        let job = pair(&format!("{command} --backend host --sizes 8 -n 1000 -w 0 --samples 1"));
        job.with_results().run().success().results().cases.remove(0)
    };
    let is_near =
        |value: Option<f64>, expected: f64| (value.unwrap() / expected - 1.0).abs() < 1e-9;
    let ping = case("ping");
    let ping_pong = case("ping-pong");
    assert!(is_near(ping.value(MetricName::Latency), ping.samples[0].seconds / 1000.0));
    assert!(is_near(ping_pong.value(MetricName::RoundTrip), ping_pong.samples[0].seconds / 1000.0));
    assert!(is_near(ping_pong.value(MetricName::Latency), ping_pong.samples[0].seconds / 2000.0));
}

#[test]
fn both_directions_of_every_block_count_over_one_span() {
    let options = "-c 2 -t 32 --gin_bd --gin_ag --gin_skip_credit_check --gin_rsm cta --gin_tx_depth 64 \
                   --gin_strong_signal --op put_signal --sizes 64 -n 10 -w 1 --samples 1 --backend host";
    let outcome = pair(&format!("bw {options}")).with_results().run().success().expect_stderr(
        "--gin_rsm, --gin_tx_depth, --gin_skip_credit_check, --gin_strong_signal, --gin_ag: no effect",
    );
    let case = outcome.results().cases.remove(0);
    let sample = &case.samples[0];
    assert_eq!((sample.operations, sample.workers.len()), (2 * 2 * 32 * 10, 4));
    assert_eq!(sample.seconds, sample.workers.iter().map(|worker| worker.end).fold(0.0, f64::max));
}

#[test]
fn slots_that_do_not_fit_are_checked_in_rounds() {
    // Three blocks of 24 MiB messages: two fit in a round, so the third context needs another.
    let job = alone("bw --in-process --backend host -c 3 --sizes 24M -n 1 -w 0 --samples 1");
    let case = job.with_results().run().success().results().cases.remove(0);
    // Two rounds and the completion test precede sampling, and one round and that test follow it.
    assert_eq!((case.verified, case.untimed["check"].operations), (Verified::Passed, 10));
}

#[test]
fn in_a_product_a_refused_combination_is_skipped() {
    let job = alone(
        "ping-pong --in-process --backend host --op put,put_counter --sizes 8 -n 5 --samples 1",
    );
    job.run()
        .success()
        .expect_stdout("skipped: ping-pong cannot use put_counter")
        .expect_stdout("checked");
}

#[test]
fn size_options_mean_what_they_say() {
    let sizes = |options: &str| {
        let listed = alone(&format!("ping --list {options}")).run().success().stdout;
        let size = |name: &str| name.split("size:").nth(1)?.split('/').next()?.parse::<u64>().ok();
        listed.lines().map(|name| size(name).unwrap()).collect::<Vec<_>>()
    };
    assert_eq!(sizes("-b 64M -e 70M -i 2M"), [64 << 20, 66 << 20, 68 << 20, 70 << 20]);
    assert_eq!(sizes("-b 4k -e 4K"), [4096]);
    assert_eq!(sizes("-b 4 -e 100 -f 3 -i 0"), [4, 12, 36]);
    assert_eq!(sizes("-b 4 -e 12 -f 1 -i 4"), [4, 8, 12]);
    assert_eq!(sizes("--sizes 8,24,1000"), [8, 24, 1000]);
    assert_eq!(sizes("").len(), 21);
}

#[test]
fn the_list_says_which_cases_can_never_run() {
    let outcome = alone("ping-pong --list --backend host --op put,get --sizes 8").run().success();
    assert_eq!((outcome.stdout.lines().count(), outcome.stderr.lines().count()), (2, 1));
    outcome.expect_stderr("op:get/size:8").expect_stderr("ping-pong cannot use get");
    if cfg!(feature = "mpi") {
        let job = alone("bw --list --backend peer --remote_mem_type device,host --sizes 8");
        job.run().success().expect_stderr("remote_mem:host: the peer back end cannot access");
    }
}
