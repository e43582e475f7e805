//! These tests simulate default runs on 10,000 hosts with noise. They check that exactly the slow hosts
//! are named, and count the cases that this takes.

use super::{SimulatedRun, Simulation, checked_file_bytes, reported_components};
use crate::links::sample;
use crate::links::schedule::Pair;
use itertools::Itertools;
use std::collections::{BTreeSet, HashMap};
use std::hash::{DefaultHasher, Hash, Hasher};

const HOSTS: usize = 10_000;

/// This share of all measurements meets a brief disturbance, which makes it three times slower.
const DISTURBED_SHARE: f64 = 5e-4;

/// `tests/launched/links_at_scale.rs` estimates the time of a run with this many cases in its retest.
const MAX_RETESTED_CASES: usize = 56;

#[derive(Clone, Copy, Debug)]
enum Placement {
    Blocks,
    Cyclic,
}

/// Returns a factor of noise, which is the same for the same arguments.
fn noise(pair: Pair, is_retest: bool) -> f64 {
    let mut hasher = DefaultHasher::new();
    (pair, is_retest).hash(&mut hasher);
    let uniform = hasher.finish() as f64 / u64::MAX as f64;
    if uniform < DISTURBED_SHARE { 3.0 } else { 0.9 + 0.2 * uniform }
}

/// Simulates a run in which the hosts that are keys of `slowdowns` have slow network adapters, and
/// asserts that it names those and nothing else.
fn assert_names_exactly(
    ranks_per_host: usize,
    placement: Placement,
    slowdowns: &HashMap<usize, f64>,
) -> SimulatedRun {
    let host_of = |rank: usize| match placement {
        Placement::Blocks => rank / ranks_per_host,
        Placement::Cyclic => rank % HOSTS,
    };
    let slowdown = |pair: Pair| {
        let hosts = pair.map(host_of);
        if hosts[0] == hosts[1] {
            return 1.0;
        }
        hosts.iter().filter_map(|host| slowdowns.get(host)).copied().fold(1.0, f64::max)
    };
    let simulation = Simulation::new("--fail-on-slow", HOSTS * ranks_per_host, host_of);
    let results = simulation.measure_rounds(&|pair| slowdown(pair) * noise(pair, false));
    let run = simulation.finish(results, &|pair| slowdown(pair) * noise(pair, true));

    let text = &run.conclusion.text;
    let without_ranks = |component: &str| component.split(" (").next().unwrap().to_owned();
    let named: BTreeSet<_> =
        reported_components(&run.conclusion).into_iter().map(without_ranks).collect();
    assert_eq!(named, slowdowns.keys().map(|host| format!("host n{host}")).collect());
    assert_eq!(run.conclusion.failure.is_none(), slowdowns.is_empty());
    assert!(text.contains("The retest cleared"), "{text}");
    assert!(text.contains("The ranks ran on 10000 hosts."), "{text}");
    assert!(run.retested_cases <= MAX_RETESTED_CASES, "{}", run.retested_cases);
    run
}

/// One host in a hundred is slow by various factors, and so are all the hosts of one rack.
fn many_slow_hosts() -> HashMap<usize, f64> {
    let scattered = (0..100).map(|index| (index * index, 1.7 + (index % 7) as f64));
    scattered.chain((5000..5032).map(|host| (host, 2.0))).collect()
}

#[test]
fn a_healthy_cluster_passes() {
    assert_names_exactly(1, Placement::Blocks, &HashMap::new());
}

#[test]
fn one_slow_host_is_found_with_one_rank_on_each() {
    let run = assert_names_exactly(1, Placement::Blocks, &HashMap::from([(7777, 1.6)]));
    assert!(run.conclusion.text.contains("Measured 160000 of 49995000 links"));
    assert!(checked_file_bytes(&run.results) < 15_000_000);
}

#[test]
fn many_slow_hosts_are_found_with_several_ranks_on_each() {
    for placement in [Placement::Blocks, Placement::Cyclic] {
        assert_names_exactly(8, placement, &many_slow_hosts());
    }
}

#[test]
#[ignore = "simulates 640,000 ranks; run it with --release"]
fn many_slow_hosts_are_found_with_64_ranks_on_each() {
    for placement in [Placement::Blocks, Placement::Cyclic] {
        let run = assert_names_exactly(64, placement, &many_slow_hosts());
        assert!(checked_file_bytes(&run.results) < 200_000_000);
    }
}

#[test]
fn a_healthy_host_is_not_named_although_most_of_its_partners_are_slow() {
    let simulation = Simulation::new("--rounds 5", 400, |rank| rank);
    for healthy in [0, 200, 399] {
        let pairs = (0..4).flat_map(|position| sample::pairs(&simulation.hosts, position));
        let with_healthy = pairs.filter(|pair| pair.contains(&healthy));
        let slow = with_healthy.flatten().filter(|&rank| rank != healthy).sorted().collect_vec();
        let slowdown =
            |pair: Pair| if pair.iter().any(|rank| slow.contains(rank)) { 3.0 } else { 1.0 };
        let run = simulation.finish(simulation.measure_rounds(&slowdown), &slowdown);
        let suspects = run.results.suspects.iter().flat_map(|suspect| suspect.ranks.clone());
        assert_eq!(suspects.sorted().dedup().collect_vec(), slow);
    }
}
