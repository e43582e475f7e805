//! These tests cover `--pattern`, `--active-ranks` and `--location same`.

use crate::{BINARY, job, with_working_cas};
use results::MetricName;
use test_support::patterns::{self, ONCE, passing_cases};
use test_support::{Job, assert_refused, planted};

const RATE: &str = "rate --threads 1 --sync flush";
const SYNCS: &str = "--sync fence,pscw,lock,lock_all,flush,flush_local";

fn counted(ranks: u32, arguments: &str) -> Job {
    with_working_cas(planted(BINARY, "count")).ranks(ranks).args(arguments)
}

#[test]
fn a_fixed_cost_gives_each_patterns_rate() {
    patterns::assert_rates_follow_a_fixed_cost(BINARY, RATE);
}

#[test]
fn a_dropped_message_is_named_in_every_pattern() {
    patterns::assert_a_dropped_message_is_named(BINARY, RATE);
}

#[test]
fn patterns_pass_under_every_synchronisation_and_kind_of_window() {
    let job = counted(3, "bw --pattern many-to-one,one-to-many,all-to-all --sizes 24");
    let job = job.args("--window-size 2 --window-kind allocate,create,dynamic").args(SYNCS);
    assert_eq!(passing_cases(job).len(), 54);
}

#[test]
fn peers_can_share_buffers_under_every_synchronisation() {
    let run = |arguments| patterns::passing_cases_with_shared_buffers(counted(4, arguments)).len();
    let patterns = "--pattern many-to-one,one-to-many,all-to-all";
    let bandwidth = format!("bw --op get,acc --sizes 24 --window-size 2 {patterns} {SYNCS}");
    assert_eq!(run(&bandwidth), 36);
    assert_eq!(run("latency --op gacc --sync lock,flush --sizes 8 --pattern all-to-all"), 2);
    assert_eq!(run("bibw --pattern many-to-one --window-kind dynamic --sizes 8"), 1);
    assert_eq!(run("rate --op fop --pattern many-to-one --location same --threads 2"), 2);
}

#[test]
fn a_dropped_message_is_named_if_peers_share_buffers() {
    patterns::assert_a_dropped_message_is_named_with_shared_buffers(BINARY, RATE);
}

/// `gacc` takes exclusive locks, on which ranks that reach each other could deadlock.
#[test]
fn latency_passes_when_several_origins_share_a_target() {
    let job = counted(3, "latency --op gacc --pattern many-to-one,all-to-all --sizes 8");
    assert_eq!(passing_cases(job.args(SYNCS)).len(), 12);
}

#[test]
fn latency_is_the_time_until_a_message_is_complete() {
    let job = planted(BINARY, "pace micros=20").ranks(3);
    let job = job.args("latency --pattern one-to-many --sync flush,fence --sizes 8");
    let outcome = job.args(ONCE).run().success();
    // A flush follows each message, but one fence completes those to both targets.
    for (case, expected) in outcome.results().cases.iter().zip([20e-6, 40e-6]) {
        let latency = case.value(MetricName::Latency).unwrap();
        assert!((latency / expected - 1.0).abs() < 0.01, "{outcome}");
    }
}

#[test]
fn bibw_sends_along_each_route_both_ways() {
    let cases = passing_cases(counted(3, "bibw --pattern pairs,many-to-one,ring --sizes 8"));
    let routes = cases.iter().map(|case| case.samples[0].operations / 64);
    assert_eq!(Vec::from_iter(routes), [2, 4, 6]);
}

#[test]
fn threads_of_all_origins_lose_no_update_at_one_location() {
    let job = counted(3, "rate --op put,acc,fop,cas --pattern many-to-one --location same");
    assert_eq!(passing_cases(job.args("--threads 2 --window-size 8")).len(), 8);
}

/// The two rounds of slots take 128 operations; the counter's follow.
#[test]
fn one_update_that_is_lost_among_all_origins_shows() {
    let job = planted(BINARY, "drop rank=2 nth=300 each-case=1").ranks(3).args(RATE).args(ONCE);
    let job = job.args("--op acc,fop --pattern many-to-one --location same --keep-going");
    let job = job.env("OMPI_MCA_odls_base_sigkill_timeout", "0");
    let outcome = job.run().expect_status(3);
    for case in &outcome.results().cases[..2] {
        assert!(case.reason.as_ref().unwrap().contains("atomic update was lost"), "{outcome}");
    }
}

#[test]
fn names_have_the_pattern_and_its_ranks_and_pairs_keep_theirs() {
    let job = Job::new(BINARY).ranks(4).args("latency --sizes 8 --list --active-ranks 2,4");
    let listed = job.args("--pattern pairs,random --seed 1,7").run().success().stdout;
    let names = listed.replace("mpi-rma/latency/op:put/sync:flush/threads:1/size:8", "");
    let expected = [
        "/active_ranks:2",
        "/pairs:2",
        "/active_ranks:2/pattern:random",
        "/active_ranks:4/pattern:random",
        "/active_ranks:2/pattern:random/seed:7",
        "/active_ranks:4/pattern:random/seed:7",
    ];
    assert_eq!(Vec::from_iter(names.lines()), expected);
}

#[test]
fn the_seed_is_stored_and_too_many_active_ranks_are_skipped() {
    let job = job("latency --sizes 8 --pattern random --active-ranks 2,3").args(ONCE);
    let cases = job.run().success().results().cases;
    assert_eq!(cases[0].param_u64("seed"), Some(1));
    assert!(cases[1].reason.as_ref().unwrap().contains("more than the job's 2 ranks"));
}

#[test]
fn a_seed_needs_the_random_pattern() {
    let outcome = Job::new(BINARY).args("latency --pattern ring --seed 3").run();
    assert_refused(outcome, "--seed applies only to --pattern random");
}
