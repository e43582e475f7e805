//! These tests check which components `links` reports as slow, in simulated jobs of up to 10,000 ranks.

use super::{HEALTHY, SimulatedRun, Simulation, checked_file_bytes, host_of, leaves_host, plan};
use super::{reported_components, simulate, three_times_slower_if};
use crate::links::schedule::{self, Pairing};
use itertools::Itertools;
use results::{MetricName, Part};

/// Host n77 has a weak adapter, and one link of the last round is slow.
fn find_host_and_link_among_10_000_ranks(rounds: usize) {
    let last_round = schedule::scattered_rounds(10_000).nth(rounds - 1).unwrap();
    let slow_pair = Pairing::Round(last_round).pairs(10_000)[1234];
    let slowdown = three_times_slower_if(|pair| leaves_host(pair, 77) || pair == slow_pair);
    let options = format!("--fail-on-slow --rounds {rounds}");
    let SimulatedRun { results, conclusion, .. } = simulate(&options, 10_000, &slowdown, &slowdown);

    let [from, to] = slow_pair.map(|rank| format!("rank {rank} on n{}", host_of(rank)));
    let link = format!("the link from {from} to {to}");
    assert_eq!(reported_components(&conclusion), ["host n77 (8 ranks)", &link]);
    assert_eq!(results.suspects[0].ranks, Vec::from_iter(616..624));
    assert!(conclusion.text.lines().count() < 40, "{}", conclusion.text);
    assert_eq!(conclusion.failure.unwrap().status(), 5);
    assert!(results.cases.last().unwrap().links.len() < 10);
    let file_bytes = checked_file_bytes(&results);
    assert!(file_bytes < 40_000_000, "{file_bytes}");
}

#[test]
fn a_slow_host_and_a_slow_link_are_found_among_10_000_ranks() {
    find_host_and_link_among_10_000_ranks(34);
}

#[test]
#[ignore = "simulates 100 million measurements; run it with --release"]
fn a_slow_host_and_a_slow_link_are_found_in_all_rounds_of_10_000_ranks() {
    find_host_and_link_among_10_000_ranks(9_999);
}

#[test]
fn the_default_is_all_rounds_in_a_small_job_and_a_sample_in_a_large_one() {
    for (ranks, rounds) in
        [(2, 1), (1024, 1023), (1025, 32), (10_000, 32), (65_536, 8), (196_608, 6), (1_920_000, 6)]
    {
        assert_eq!(plan("", ranks).unwrap().cases.len(), 2 * rounds, "{ranks} ranks");
    }
}

#[test]
fn the_plan_for_all_rounds_of_10_000_ranks_has_one_record_for_each_round() {
    let plan = plan("--rounds all", 10_000).unwrap();
    assert_eq!(plan.cases.len(), 2 * 9_999);
    let records = plan.cases[0].blank_records();
    assert_eq!(records.len(), 1);
    assert_eq!(records[0].name, "mpi-rma/links/measure:latency/round:0/size:8");
}

#[test]
fn up_to_316_ranks_each_pair_has_a_record() {
    let records_per_round =
        |ranks| plan("--rounds 1", ranks).unwrap().cases[0].blank_records().len();
    assert_eq!(records_per_round(316), 158);
    assert_eq!(records_per_round(317), 1);
}

#[test]
fn a_slow_rank_and_a_slow_link_are_found_in_every_mode() {
    let slowdown = three_times_slower_if(|pair| pair.contains(&17) || pair == [3, 30]);
    for options in ["", "--serial", "--compact"] {
        let SimulatedRun { results, conclusion, .. } = simulate(options, 41, &slowdown, &slowdown);
        checked_file_bytes(&results);
        let link = "the link from rank 3 on n0 to rank 30 on n3";
        assert_eq!(reported_components(&conclusion), ["rank 17 on n2", link], "{options}");
        assert!(conclusion.failure.is_none());
        assert!(conclusion.text.contains("Measured 820 of 820 links.\n"), "{}", conclusion.text);
    }
}

#[test]
fn a_suspect_is_cleared_if_it_recovers_or_if_all_links_are_as_slow_in_the_retest() {
    let slowdown = three_times_slower_if(|pair| leaves_host(pair, 2) || pair == [3, 30]);
    for slowdown_in_retest in [1.0, 3.0] {
        let SimulatedRun { results, conclusion, .. } =
            simulate("--fail-on-slow", 40, &slowdown, &|_| slowdown_in_retest);
        let parts = results.suspects.iter().map(|suspect| suspect.part).collect_vec();
        assert_eq!(parts, [Part::Host, Part::Link].repeat(2));
        assert!(results.suspects.iter().all(|suspect| !suspect.confirmed));
        assert!(conclusion.warnings.is_empty());
        assert!(conclusion.failure.is_none());
        assert!(conclusion.text.contains("The retest cleared 4 suspects"));
    }
}

#[test]
fn a_sample_finds_a_slow_host_and_says_how_many_links_it_measured() {
    let slowdown = three_times_slower_if(|pair| leaves_host(pair, 20));
    let conclusion = simulate("--rounds 4", 400, &slowdown, &slowdown).conclusion;
    assert_eq!(reported_components(&conclusion), ["host n20 (8 ranks)"]);
    assert!(conclusion.text.contains("Measured 800 of 79800 links"), "{}", conclusion.text);
}

#[test]
fn a_sample_finds_a_slow_rank_and_a_host_that_is_slow_within() {
    let is_within_n9 = |pair: [usize; 2]| pair.map(host_of) == [9, 9];
    let slowdown = three_times_slower_if(|pair| pair.contains(&300) || is_within_n9(pair));
    let conclusion = simulate("--rounds 6", 400, &slowdown, &slowdown).conclusion;
    assert_eq!(reported_components(&conclusion), ["host n9 (8 ranks)", "rank 300 on n37"]);
}

#[test]
fn a_link_that_a_sample_measures_twice_is_counted_once() {
    // Two hosts of 8 ranks have 64 links between them, and the sixth round measures 8 within them.
    let text = simulate("--compact --rounds 12", 16, HEALTHY, HEALTHY).conclusion.text;
    assert!(text.contains("Measured 72 of 120 links"), "{text}");
}

#[test]
fn a_host_that_is_slow_in_one_metric_explains_its_slow_links_in_the_other() {
    let simulation = Simulation::new("", 16, |rank| rank);
    let slow_host = three_times_slower_if(|pair| pair.contains(&5));
    let mut results = simulation.measure_rounds(&slow_host);
    let one_slow_link = simulation.measure_rounds(&three_times_slower_if(|pair| pair == [5, 9]));
    for (case, other) in results.cases.iter_mut().zip(one_slow_link.cases) {
        if case.headline == MetricName::Bandwidth {
            *case = other;
        }
    }
    let conclusion = simulation.finish(results, &slow_host).conclusion;
    assert_eq!(reported_components(&conclusion), ["host n5 (rank 5)"]);
}

#[test]
fn the_links_within_a_slow_host_or_rank_are_not_reported_separately() {
    let is_slow_rank = |&rank: &usize| host_of(rank) == 20 || rank == 300;
    let slowdown = three_times_slower_if(|pair| pair.iter().any(is_slow_rank));
    let conclusion = simulate("", 320, &slowdown, &slowdown).conclusion;
    let reported = reported_components(&conclusion).into_iter().sorted().collect_vec();
    assert_eq!(reported, ["host n20 (8 ranks)", "rank 300 on n37"]);
}

#[test]
fn too_many_cases_or_bytes_are_refused_with_both_numbers() {
    let error = plan("--serial", 10_000).err().unwrap().message;
    assert!(error.contains("99990000 cases") && error.contains("100000; sample"), "{error}");
    let error = plan("--rounds all", 65_536).err().unwrap().message;
    assert!(error.contains("131070 cases") && error.contains("one rank on each host"), "{error}");
    let error = plan("--rounds 32 --sizes 1:200:+1", 10_000).err().unwrap().message;
    assert!(error.contains("the limit is 1073741824"), "{error}");
}
