//! These tests check that `--fail-on-slow` fails whenever its verdict cannot be trusted.

use super::{HEALTHY, Simulation, plan, simulate, three_times_slower_if};
use crate::links::summary::conclude;
use bench_core::Conclusion;
use results::DISTURBED_RANKS;
use results::{CaseRecord, CaseStatus, MetricName, Results, Warning, WarningCode};

/// Simulates a healthy job, lets `change` alter its results, and returns the verdict.
fn verdict(options: &str, ranks: usize, change: impl FnOnce(&mut Results)) -> Conclusion {
    let options = format!("--fail-on-slow {options}");
    let mut results = simulate(&options, ranks, HEALTHY, HEALTHY).results;
    change(&mut results);
    conclude(&plan(&options, ranks).unwrap().request, &results)
}

#[track_caller]
fn assert_untrusted(conclusion: Conclusion, cause: &str) {
    assert!(conclusion.text.contains("cannot be trusted"), "{}", conclusion.text);
    assert!(conclusion.warnings.iter().any(|warning| warning.message.contains(cause)));
    let error = conclusion.failure.expect("--fail-on-slow fails");
    assert_eq!(error.status(), 5);
    assert!(error.message.contains(cause), "{error}");
}

fn add_warning(cases: &mut [CaseRecord], code: WarningCode) {
    for case in cases {
        case.warnings.push(Warning::new(code.clone(), ""));
    }
}

#[test]
fn a_healthy_job_or_sample_passes_and_says_how_many_hosts_it_used() {
    for (options, ranks, hosts) in [
        ("", 8, "ran on one host, n0, so no network was tested"),
        ("", 16, "ran on 2 hosts"),
        ("--compact", 40, "ran on 5 hosts."),
        ("--rounds 2", 40, "ran on 5 hosts."),
    ] {
        let conclusion = verdict(options, ranks, |_| {});
        assert_eq!(conclusion.failure, None);
        assert!(conclusion.text.contains(hosts), "{}", conclusion.text);
    }
}

#[test]
fn it_fails_if_there_are_too_few_links_to_compare() {
    let cause = "too few links to compare";
    assert_untrusted(verdict("", 2, |_| {}), cause);
    assert_untrusted(verdict("--rounds 1", 4, |_| {}), cause);
}

#[test]
fn it_fails_if_a_sample_leaves_out_a_host() {
    assert_untrusted(verdict("--rounds 1", 40, |_| {}), "to another host was measured for 1 host");
}

/// Returns the verdict on ranks with these hosts, if the link between ranks 0 and 1 is `slowdown`
/// times slower than normal.
fn verdict_on_hosts(host_by_rank: &[usize], slowdown: f64) -> Conclusion {
    let simulation =
        Simulation::new("--fail-on-slow", host_by_rank.len(), |rank| host_by_rank[rank]);
    let slowdown = |pair| if pair == [0, 1] { slowdown } else { 1.0 };
    simulation.finish(simulation.measure_rounds(&slowdown), &slowdown).conclusion
}

#[test]
fn two_links_within_hosts_pass_only_if_they_agree() {
    let two_hosts = &[0, 0, 1, 1];
    assert_eq!(verdict_on_hosts(two_hosts, 1.0).failure, None);
    assert_untrusted(verdict_on_hosts(two_hosts, 2.0), "too few links to compare");
    assert_untrusted(verdict_on_hosts(two_hosts, 0.5), "too few links to compare");
}

#[test]
fn a_single_link_within_a_host_passes_only_if_it_keeps_up_with_the_network() {
    let three_hosts = &[0, 0, 1, 2];
    assert_eq!(verdict_on_hosts(three_hosts, 1.0).failure, None);
    assert_untrusted(verdict_on_hosts(three_hosts, 20.0), "too few links to compare");
}

#[test]
fn it_fails_if_ranks_share_cpus_or_a_case_was_skipped() {
    let share_cpus =
        |results: &mut Results| add_warning(&mut results.cases, WarningCode::Oversubscribed);
    assert_untrusted(verdict("", 8, share_cpus), "ranks share CPUs");
    let skip_one_case = |results: &mut Results| {
        results.cases[0].status = CaseStatus::Skipped;
        results.cases[0].metrics.clear();
    };
    assert_untrusted(verdict("", 8, skip_one_case), "skipped 1 case");
}

#[test]
fn it_fails_if_there_are_too_many_suspects_to_retest() {
    // Each of 70 routes between 40 hosts has one slow link, which recovers in the retest.
    let slowdown = three_times_slower_if(|[lower, higher]| {
        lower % 8 == 0 && lower < 35 * 8 && (higher == lower + 9 || higher == lower + 17)
    });
    let conclusion = simulate("--fail-on-slow", 320, &slowdown, HEALTHY).conclusion;
    assert_untrusted(conclusion, "the limit on retests left");
}

#[test]
fn disturbed_rounds_make_it_fail_only_if_they_may_hide_a_slow_link() {
    let disturb_one_round =
        |results: &mut Results| add_warning(&mut results.cases[..4], WarningCode::Disturbed);
    assert_eq!(verdict("", 8, disturb_one_round).failure, None);

    let slow_down_one_link = |results: &mut Results| {
        disturb_one_round(results);
        results.cases[0].metrics.get_mut(&MetricName::Latency).unwrap().value *= 1.4;
    };
    assert_untrusted(verdict("", 8, slow_down_one_link), "disturbed the measurement of 1 link");

    let disturb_all =
        |results: &mut Results| add_warning(&mut results.cases, WarningCode::Disturbed);
    for options in ["", "--compact"] {
        assert_untrusted(verdict(options, 8, disturb_all), "disturbed the measurement of 28 links");
    }
}

#[test]
fn a_few_disturbed_ranks_in_every_round_of_a_large_job_do_not_make_it_fail() {
    let with_disturbed = |ranks: usize| {
        verdict("--rounds 4", 400, |results| {
            add_warning(&mut results.cases, WarningCode::Disturbed);
            for case in &mut results.cases {
                case.details.insert(DISTURBED_RANKS.to_owned(), ranks.into());
            }
        })
    };
    assert_eq!(with_disturbed(4).failure, None);
    assert_untrusted(with_disturbed(5), "disturbed the measurement of 800 links");
}

#[test]
fn a_disturbed_link_passes_if_its_retest_cleared_it() {
    let slowdown = three_times_slower_if(|pair| pair == [2, 5]);
    let mut results = simulate("--fail-on-slow", 8, &slowdown, HEALTHY).results;
    for case in results.cases.iter_mut().filter(|case| case.name.contains("/a:2/b:5/")) {
        add_warning(std::slice::from_mut(case), WarningCode::Disturbed);
    }
    let request = plan("--fail-on-slow", 8).unwrap().request;
    assert_eq!(conclude(&request, &results).failure, None);
}
