//! These tests check the verdict of `links` on slow hosts and links that are simulated with a fake clock.

use crate::BINARY;
use results::{Part, Warning, WarningCode};
use std::time::Duration;
use test_support::{Job, planted};

const NOTHING_SLOW: &str = "No slow host, rank or link was found.";

fn links(ranks: u32, slow_parts: &str, arguments: &str) -> Job {
    planted(BINARY, &format!("pace micros=100 slow=3 {slow_parts}"))
        .ranks(ranks)
        .args(&format!("links --sizes 1k --samples 1 --budget 1ms {arguments}"))
        // Open MPI's shared-memory windows collide if pairs on simulated hosts create them at once.
        .env("OMPI_MCA_osc", "pt2pt")
        // With the data check, that component waits for a time that the fake clock never reaches.
        .args("--no-verify")
        .env("OMPI_MCA_odls_base_sigkill_timeout", "0")
        .deadline(Duration::from_secs(300))
}

fn warns_of_shared_cpus(warnings: &[Warning]) -> bool {
    warnings.iter().any(|warning| warning.code == WarningCode::Oversubscribed)
}

#[test]
fn a_slow_host_and_a_slow_link_are_named_and_fail_the_run() {
    let job = links(8, "packed=2 node=1 a=0 b=7", "--compact --fail-on-slow");
    let outcome = job.run().expect_status(5);
    let link = "the link from rank 0 on node0 to rank 7 on node3";
    let [error] = outcome.errors()[..] else { panic!("{outcome}") };
    assert!(error.contains(&format!("found slow: host node1 (2 ranks), {link}")), "{error}");

    let results = outcome.results();
    assert!(results.complete, "{outcome}");
    assert_eq!(results.cases.len(), 2 * 7, "{outcome}");
    assert!(results.cases.iter().all(|case| case.links.len() == 4));
    let suspects = results.suspects.iter().map(|suspect| (suspect.part, &suspect.ranks[..]));
    let expected = [(Part::Host, &[2, 3][..]), (Part::Link, &[0, 7])];
    assert_eq!(Vec::from_iter(suspects), expected.repeat(2));
    for suspect in &results.suspects {
        assert!(suspect.confirmed);
        for ratio in [suspect.ratio, suspect.retest_ratio.unwrap()] {
            assert!((ratio - 3.0).abs() < 0.01, "{ratio}");
        }
    }
    let shares_cpus = warns_of_shared_cpus(&results.cases[0].warnings);
    assert_eq!(warns_of_shared_cpus(&results.warnings), shares_cpus);
    assert_eq!(outcome.stdout.contains("this verdict cannot be trusted"), shares_cpus);
}

#[test]
fn a_sample_pairs_every_rank_with_other_hosts_and_names_the_slow_host_alone() {
    let outcome = links(8, "packed=2 node=1", "--compact --rounds 3").run().success();
    let results = outcome.expect_stdout("Measured 12 of 28 links").results();
    for case in &results.cases {
        let crosses_hosts = |ranks: [usize; 2]| ranks[0] / 2 != ranks[1] / 2;
        assert_eq!(case.links.iter().filter(|link| crosses_hosts(link.ranks())).count(), 4);
    }
    let suspects = results.suspects.iter().map(|suspect| (&suspect.hosts[..], suspect.confirmed));
    assert_eq!(Vec::from_iter(suspects), [(&["node1".to_owned()][..], true); 2]);
}

#[test]
fn a_link_that_recovers_is_not_named() {
    // Two rounds of latency and two of bandwidth come before the retest.
    let outcome = links(4, "a=0 b=3 until=4", "--rounds 2").run().success();
    let outcome = outcome.expect_stdout(&format!("{NOTHING_SLOW}\nMeasured 4 of 6 links"));
    let results = outcome.expect_stdout("The retest cleared 2 suspects").results();
    assert_eq!(results.cases.len(), 2 * 4);
    for suspect in &results.suspects {
        assert_eq!(suspect.ranks, [0, 3]);
        assert!(!suspect.confirmed);
    }
}

#[test]
fn fail_on_slow_fails_if_ranks_share_a_cpu_although_nothing_is_slow() {
    let cpu = links(2, "", "").run().success().results().environment.ranks[0].cpus[0];
    let outcome = links(3, "", &format!("--cpus {cpu} --fail-on-slow")).run().expect_status(5);
    let outcome = outcome.expect_stderr("--fail-on-slow could not judge: ranks share CPUs");
    let outcome = outcome.expect_stdout(NOTHING_SLOW).expect_stdout("All ranks ran on one host");
    assert!(outcome.results().complete);
}
