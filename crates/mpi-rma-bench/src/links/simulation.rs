//! `links` at scale: the real plan, storage, analysis and result file, over simulated timings.

use super::link::{Hosts, Link};
use super::retest::{Retest, Trial};
use super::schedule::{self, Meeting};
use super::{axes, benchmark};
use bench_core::measure::{BANDWIDTH, LATENCY};
use bench_core::{Case, Conclusion, Measure, Plan};
use itertools::Itertools;
use results::{CaseRecord, Environment, MetricName, Part, RankRecord, Results, SCHEMA, Sample};
use results::{CaseStatus, Warning, WarningCode};

const RANKS_A_HOST: usize = 8;

/// How many times slower than its kind a link is.
type Slowdown<'a> = &'a dyn Fn([usize; 2]) -> f64;

fn plan(options: &str, ranks: usize) -> bench_core::Result<Plan> {
    let words = ["mpi-rma-bench", "links"].into_iter().chain(options.split_whitespace());
    Ok(crate::program().plan(&words.collect_vec(), ranks, 1)?.1)
}

/// Links between hosts cost ten times those within one, and all have 12% of noise.
fn sample(ends @ [a, b]: [usize; 2], slowdown: Slowdown) -> Sample {
    let base = if a / RANKS_A_HOST == b / RANKS_A_HOST { 1e-6 } else { 1e-5 };
    let seconds = base * slowdown(ends) * (1.0 + ((a * 131 + b * 71) % 13) as f64 / 100.0);
    Sample { seconds, operations: 1, bytes: 1 << 18, ..Sample::default() }
}

fn records(case: &Case, names: &[String], slowdown: Slowdown) -> Vec<CaseRecord> {
    let rate = if case.measure.headline() == MetricName::Latency { LATENCY } else { BANDWIDTH };
    let (pairs, compact) =
        (axes::meeting(&case.params).pairs(names.len()), benchmark::compact(&case.params));
    let mut samples = pairs.iter().map(|&ends| sample(ends, slowdown)).collect_vec();
    if let Some(compact) = &compact {
        samples = vec![compact.take(samples, || Hosts::new(names.iter().map(String::as_str)))];
    }
    let fill = |(mut record, sample): (CaseRecord, _)| {
        record.samples = vec![sample];
        rate.add_figures(&mut record);
        compact.iter().for_each(|compact| compact.store(&rate, &pairs, &mut record));
        record
    };
    case.blank_records().into_iter().zip_eq(samples).map(fill).collect()
}

/// A run whose results pass through a file, of the size returned. `later` holds in the retest.
fn run(options: &str, ranks: usize, [first, later]: [Slowdown; 2]) -> (Results, Conclusion, u64) {
    let plan = plan(options, ranks).unwrap();
    let names = (0..ranks).map(|rank| format!("n{}", rank / RANKS_A_HOST)).collect_vec();
    let cases = plan.cases.iter().flat_map(|case| records(case, &names, first)).collect_vec();
    assert!(cases.iter().map(|case| &case.name).all_unique());
    let place = |host| RankRecord { host, ..RankRecord::default() };
    let environment =
        Environment { ranks: names.into_iter().map(place).collect(), ..Environment::default() };
    let mut results = Results { schema: SCHEMA.into(), environment, cases, ..Results::default() };

    let retest = Retest::plan(&results, options.contains("--serial"));
    let measure = |trial: Trial| {
        let rate = if trial.is_latency { LATENCY } else { BANDWIDTH };
        let link = |ends| Link::new(ends, &rate.figure(&[sample(ends, later)]));
        (trial, trial.meeting.pairs(ranks).into_iter().map(link).collect())
    };
    let measured = retest.trials().into_iter().map(measure).collect();
    results.suspects = retest.judge(&measured);

    let folder = tempfile::tempdir().unwrap();
    let path = folder.path().join("links.json");
    results::replace_file(&path, |out| results::write_json(&results, out)).unwrap();
    assert!(results::read(&path).unwrap() == results);
    let conclusion = benchmark::LINKS.conclude.unwrap()(&plan.request, &results);
    (results, conclusion, path.metadata().unwrap().len())
}

fn named(conclusion: &Conclusion) -> Vec<&str> {
    let messages = conclusion.warnings.iter().map(|warning| &warning.message);
    messages.filter_map(|message| message.split(" stands").next()).unique().collect()
}

fn slow_if(is_slow: impl Fn(usize, usize) -> bool) -> impl Fn([usize; 2]) -> f64 {
    move |[a, b]| if is_slow(a, b) { 3.0 } else { 1.0 }
}

/// Host n77 has a weak adapter, and one link of the last round is slow.
fn ten_thousand_ranks(rounds: usize) {
    let last = schedule::scattered(10_000).nth(rounds - 1).unwrap();
    let [x, y] = Meeting::Round(last).pairs(10_000)[1234];
    let slow = slow_if(|a, b| (a / 8 == 77) != (b / 8 == 77) || [a, b] == [x, y]);
    let options = format!("--fail-on-slow --rounds {rounds}");
    let (results, conclusion, bytes) = run(&options, 10_000, [&slow, &slow]);
    let link = format!("the link from rank {x} on n{} to rank {y} on n{}", x / 8, y / 8);
    assert_eq!(named(&conclusion), ["host n77 (8 ranks)", &link]);
    assert_eq!(results.suspects[0].ranks, Vec::from_iter(616..624));
    assert!(conclusion.text.lines().count() < 40, "{}", conclusion.text);
    assert_eq!(conclusion.failure.unwrap().status(), 5);
    assert!(results.cases.last().unwrap().links.len() < 10 && bytes < 40_000_000, "{bytes}");
}

#[test]
fn a_slow_host_and_a_slow_link_are_named_among_10_000_ranks() {
    ten_thousand_ranks(34);
}

#[test]
#[ignore = "simulates 100 million figures; run it with --release"]
fn so_they_are_in_all_rounds() {
    ten_thousand_ranks(9_999);
}

#[test]
fn the_plan_for_10_000_ranks_has_a_record_for_each_round() {
    let plan = plan("", 10_000).unwrap();
    assert_eq!(plan.cases.len(), 2 * 9_999);
    let [record] = &plan.cases[0].blank_records()[..] else { panic!("several records") };
    assert_eq!(record.name, "mpi-rma/links/measure:latency/round:0/size:8");
}

#[test]
fn up_to_316_ranks_each_pair_has_a_record() {
    let records = |ranks| plan("--rounds 1", ranks).unwrap().cases[0].blank_records().len();
    assert_eq!([316, 317].map(records), [158, 1]);
}

#[test]
fn a_slow_rank_and_a_slow_link_are_named_in_every_form() {
    let slow = slow_if(|a, b| a == 17 || b == 17 || (a, b) == (3, 30));
    for options in ["", "--serial", "--compact"] {
        let (_, conclusion, _) = run(options, 41, [&slow, &slow]);
        let link = "the link from rank 3 on n0 to rank 30 on n3";
        assert_eq!(named(&conclusion), ["rank 17 on n2", link], "{options}");
        assert!(conclusion.failure.is_none() && !conclusion.text.contains("Measured"));
    }
}

#[test]
fn a_suspect_is_cleared_if_it_recovers_or_all_are_as_slow_in_the_retest() {
    let slow = slow_if(|a, b| (a / 8 == 2) != (b / 8 == 2) || (a, b) == (3, 30));
    for later in [1.0, 3.0] {
        let (results, conclusion, _) = run("--fail-on-slow", 40, [&slow, &|_| later]);
        let parts = results.suspects.iter().map(|it| (it.part, it.confirmed)).collect_vec();
        assert_eq!(parts, [(Part::Host, false), (Part::Link, false)].repeat(2));
        assert!(conclusion.warnings.is_empty() && conclusion.failure.is_none());
        assert!(conclusion.text.contains("The retest cleared 4 suspects"));
    }
}

#[test]
fn a_sample_finds_a_slow_host_and_says_what_it_left_out() {
    let slow = slow_if(|a, b| (a / 8 == 20) != (b / 8 == 20));
    let (_, conclusion, _) = run("--rounds 4", 400, [&slow, &slow]);
    assert_eq!(named(&conclusion), ["host n20 (8 ranks)"]);
    assert!(conclusion.text.contains("Measured 800 of 79800 links"), "{}", conclusion.text);
}

#[test]
fn the_links_within_a_slow_host_or_rank_are_not_named_by_themselves() {
    let slow = slow_if(|a, b| a / 8 == 20 || b / 8 == 20 || a == 300 || b == 300);
    let (_, conclusion, _) = run("", 320, [&slow, &slow]);
    let named = named(&conclusion).into_iter().sorted().collect_vec();
    assert_eq!(named, ["host n20 (8 ranks)", "rank 300 on n37"]);
}

/// The gate's conclusion on a healthy job, once `change` has altered its results.
fn gate(options: &str, ranks: usize, change: impl FnOnce(&mut Results)) -> Conclusion {
    let options = format!("--fail-on-slow {options}");
    let (mut results, ..) = run(&options, ranks, [&|_| 1.0, &|_| 1.0]);
    change(&mut results);
    benchmark::LINKS.conclude.unwrap()(&plan(&options, ranks).unwrap().request, &results)
}

#[track_caller]
fn assert_undecided(conclusion: Conclusion, cause: &str) {
    assert!(conclusion.text.contains("cannot be trusted"), "{}", conclusion.text);
    assert!(conclusion.warnings.iter().any(|warning| warning.message.contains(cause)));
    let error = conclusion.failure.expect("the gate fails");
    assert!(error.status() == 5 && error.message.contains(cause), "{error}");
}

fn warn(cases: &mut [CaseRecord], code: WarningCode) {
    for case in cases {
        case.warnings.push(Warning::new(code.clone(), ""));
    }
}

#[test]
fn a_healthy_job_or_sample_passes_and_says_which_hosts_it_rests_on() {
    for (options, ranks, hosts) in [
        ("", 8, "rests on one host, n0, so it says nothing about a network"),
        ("", 16, "rests on 2 hosts"),
        ("--compact", 40, "rests on 5 hosts."),
        ("--rounds 1", 40, "rests on 5 hosts."),
    ] {
        let conclusion = gate(options, ranks, |_| {});
        assert_eq!(conclusion.failure, None);
        assert!(conclusion.text.contains(hosts), "{}", conclusion.text);
    }
}

#[test]
fn a_gate_with_too_few_links_to_compare_fails() {
    let cause = "too few links to compare";
    assert_undecided(gate("", 2, |_| {}), cause);
    assert_undecided(gate("--rounds 1", 4, |_| {}), cause);
    let on_two_hosts = |results: &mut Results| {
        results.environment.ranks[2..].iter_mut().for_each(|rank| rank.host = "other".into());
    };
    assert_undecided(gate("", 4, on_two_hosts), cause);
}

#[test]
fn a_gate_fails_if_ranks_share_cpus_or_a_case_was_skipped() {
    let shared = gate("", 8, |results| warn(&mut results.cases, WarningCode::Oversubscribed));
    assert_undecided(shared, "ranks share CPUs");
    let skip = |results: &mut Results| {
        results.cases[0].status = CaseStatus::Skipped;
        results.cases[0].metrics.clear();
    };
    assert_undecided(gate("", 8, skip), "skipped 1 case");
}

#[test]
fn a_gate_fails_if_suspects_had_no_room_for_a_retest() {
    // Each of 70 routes between 40 hosts has one slow link, which recovers.
    let slow = slow_if(|a, b| a % 8 == 0 && a < 35 * 8 && [a + 9, a + 17].contains(&b));
    let (_, conclusion, _) = run("--fail-on-slow", 320, [&slow, &|_| 1.0]);
    assert_undecided(conclusion, "no room to retest");
}

#[test]
fn disturbed_rounds_fail_a_gate_only_if_they_leave_it_undecided() {
    let one_round = |results: &mut Results| warn(&mut results.cases[..4], WarningCode::Disturbed);
    assert_eq!(gate("", 8, one_round).failure, None);

    let one_slowed = |results: &mut Results| {
        one_round(results);
        results.cases[0].metrics.get_mut(&MetricName::Latency).unwrap().value *= 1.4;
    };
    assert_undecided(gate("", 8, one_slowed), "disturbed the measurement of 1 link");
    for options in ["", "--compact"] {
        let all = gate(options, 8, |results| warn(&mut results.cases, WarningCode::Disturbed));
        assert_undecided(all, "disturbed the measurement of 28 links");
    }
}

#[test]
fn a_disturbed_link_that_its_retest_cleared_passes_a_gate() {
    let slow = slow_if(|a, b| [a, b] == [2, 5]);
    let (mut results, ..) = run("--fail-on-slow", 8, [&slow, &|_| 1.0]);
    for case in results.cases.iter_mut().filter(|case| case.name.contains("/a:2/b:5/")) {
        warn(std::slice::from_mut(case), WarningCode::Disturbed);
    }
    let request = plan("--fail-on-slow", 8).unwrap().request;
    assert_eq!(benchmark::LINKS.conclude.unwrap()(&request, &results).failure, None);
}

#[test]
fn too_many_cases_or_bytes_are_refused_with_both_numbers() {
    let error = plan("--serial", 10_000).err().unwrap().message;
    assert!(error.contains("99990000 cases") && error.contains("100000; sample"), "{error}");
    let error = plan("--rounds 32 --sizes 1:200:+1", 10_000).err().unwrap().message;
    assert!(error.contains("the limit is 1073741824"), "{error}");
}
