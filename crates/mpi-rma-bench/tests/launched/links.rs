//! The verdict of `links`, on hosts and links that are planted on the fake clock.

use crate::BINARY;
use results::{Part, WarningCode};
use std::time::Duration;
use test_support::{Job, planted};

fn links(ranks: u32, fault: &str, arguments: &str) -> Job {
    planted(BINARY, &format!("pace micros=100 slow=3 {fault}"))
        .ranks(ranks)
        .args(&format!("links --sizes 1k --samples 1 --budget 1ms {arguments}"))
        // Open MPI's shared-memory windows collide when pairs that seem far apart make them at once.
        .env("OMPI_MCA_osc", "pt2pt")
        // The check leaves that component waiting for a time that the fake clock never reaches.
        .args("--no-verify")
        .env("OMPI_MCA_odls_base_sigkill_timeout", "0")
        .deadline(Duration::from_secs(300))
}

#[test]
fn a_slow_host_and_a_slow_link_are_named_and_fail_the_run() {
    let job = links(8, "packed=2 node=1 a=0 b=7", "--compact --fail-on-slow");
    let outcome = job.run().expect_status(5);
    let link = "the link from rank 0 on node0 to rank 7 on node3";
    let [error] = outcome.errors()[..] else { panic!("{outcome}") };
    assert!(error.contains(&format!("found slow: host node1 (2 ranks), {link}")), "{error}");

    let results = outcome.results();
    assert!(results.complete && results.cases.len() == 2 * 7, "{outcome}");
    assert!(results.cases.iter().all(|case| case.links.len() == 4));
    let found = Vec::from_iter(results.suspects.iter().map(|it| (it.part, &it.ranks[..])));
    assert_eq!(found, [(Part::Host, &[2, 3][..]), (Part::Link, &[0, 7])].repeat(2));
    for suspect in &results.suspects {
        let ratios = [suspect.ratio, suspect.retest_ratio.unwrap()];
        assert!(suspect.confirmed && ratios.iter().all(|it| (it - 3.0).abs() < 0.01), "{ratios:?}");
    }
    let is_shared = |it: &results::Warning| it.code == WarningCode::Oversubscribed;
    let shares_cpus = results.cases[0].warnings.iter().any(is_shared);
    assert_eq!(results.warnings.iter().any(is_shared), shares_cpus);
    assert_eq!(outcome.stdout.contains("this verdict cannot be trusted"), shares_cpus);
}

#[test]
fn a_link_that_recovers_is_not_named() {
    // Two rounds of latency and two of bandwidth come before the retest.
    let outcome = links(4, "a=0 b=3 until=4", "--rounds 2").run().success();
    let outcome = outcome.expect_stdout("No rank or link stands out.\nMeasured 4 of 6 links");
    let results = outcome.expect_stdout("The retest cleared 2 suspects").results();
    assert_eq!(results.cases.len(), 2 * 4);
    assert!(results.suspects.iter().all(|it| it.ranks == [0, 3] && !it.confirmed));
}

#[test]
fn a_gate_on_ranks_that_share_a_cpu_fails_although_nothing_stands_out() {
    let cpu = links(2, "", "").run().success().results().environment.ranks[0].cpus[0];
    let outcome = links(3, "", &format!("--cpus {cpu} --fail-on-slow")).run().expect_status(5);
    let outcome = outcome.expect_stderr("--fail-on-slow could not judge: ranks share CPUs");
    let outcome = outcome.expect_stdout("No rank or link stands out.");
    assert!(outcome.expect_stdout("This verdict rests on one host").results().complete);
}
