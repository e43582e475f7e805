//! This module tests `links` on jobs that are too large to launch. It simulates only the timings, and
//! uses the real plan, storage, analysis and result file.

mod fail_on_slow;
mod large_jobs;

use super::hosts::Hosts;
use super::link::Link;
use super::measure::median_link;
use super::retest::Retest;
use super::schedule::Pair;
use super::{axes, benchmark, summary};
use bench_core::measure::{BANDWIDTH, LATENCY};
use bench_core::{Case, Conclusion, Measure, Plan};
use itertools::Itertools;
use results::{CaseRecord, Environment, MetricName, RankRecord, Results, SCHEMA, Sample};
use std::collections::HashMap;

const RANKS_PER_HOST: usize = 8;

/// Says how many times slower than normal a link is.
type Slowdown<'a> = &'a dyn Fn(Pair) -> f64;

const HEALTHY: Slowdown = &|_| 1.0;

struct SimulatedRun {
    results: Results,
    conclusion: Conclusion,
    file_bytes: u64,
}

fn host_of(rank: usize) -> usize {
    rank / RANKS_PER_HOST
}

/// Whether a pair has exactly one rank on a host.
fn leaves_host([lower, higher]: Pair, host: usize) -> bool {
    (host_of(lower) == host) != (host_of(higher) == host)
}

fn three_times_slower_if(is_slow: impl Fn(Pair) -> bool) -> impl Fn(Pair) -> f64 {
    move |pair| if is_slow(pair) { 3.0 } else { 1.0 }
}

fn plan(options: &str, ranks: usize) -> bench_core::Result<Plan> {
    let words = ["mpi-rma-bench", "links"].into_iter().chain(options.split_whitespace());
    let (_, plan) = crate::program().plan(&words.collect_vec(), ranks, 1)?;
    Ok(plan)
}

/// A link between hosts takes ten times as long as one within a host. All have 12% of noise.
fn sample(pair: Pair, slowdown: Slowdown) -> Sample {
    let [lower, higher] = pair;
    let normal_seconds = if host_of(lower) == host_of(higher) { 1e-6 } else { 1e-5 };
    let noise = 1.0 + ((lower * 131 + higher * 71) % 13) as f64 / 100.0;
    let seconds = normal_seconds * slowdown(pair) * noise;
    Sample { seconds, operations: 1, bytes: 1 << 18, ..Sample::default() }
}

fn simulate_case(case: &Case, host_names: &[String], slowdown: Slowdown) -> Vec<CaseRecord> {
    let rate = if case.measure.headline() == MetricName::Latency { LATENCY } else { BANDWIDTH };
    let pairs = axes::pairing(&case.params).pairs(host_names.len());
    let compact = benchmark::compact_storage(&case.params);
    let mut records = case.blank_records();
    let mut recorded_pairs = pairs.clone();
    if let Some(compact) = &compact {
        let metric = |pair| rate.main_metric(&[sample(pair, slowdown)]);
        let links = pairs.iter().map(|&pair| Link::new(pair, &metric(pair))).collect_vec();
        recorded_pairs = vec![median_link(&links).unwrap().ends];
        let hosts = Hosts::new(host_names.iter().map(String::as_str));
        compact.store_links(links, &hosts, metric(pairs[0]).better, &mut records[0]);
    }
    for (record, pair) in records.iter_mut().zip_eq(recorded_pairs) {
        record.samples = vec![sample(pair, slowdown)];
        rate.add_metrics(record);
    }
    records
}

fn simulate_retest(results: &mut Results, is_serial: bool, slowdown: Slowdown) {
    let retest = Retest::plan(results, is_serial);
    let mut measured = HashMap::new();
    for trial in retest.trials() {
        let rate = if trial.is_latency { LATENCY } else { BANDWIDTH };
        let pairs = trial.pairing.pairs(results.environment.ranks.len());
        let measure = |pair| Link::new(pair, &rate.main_metric(&[sample(pair, slowdown)]));
        measured.insert(trial, pairs.into_iter().map(measure).collect());
    }
    results.suspects = retest.judge(&measured);
}

/// Simulates a run, and checks that its results survive being written to a file and read again.
fn simulate(options: &str, ranks: usize, at_first: Slowdown, in_retest: Slowdown) -> SimulatedRun {
    let plan = plan(options, ranks).unwrap();
    let host_names = (0..ranks).map(|rank| format!("n{}", host_of(rank))).collect_vec();
    let mut cases = Vec::new();
    for case in &plan.cases {
        cases.extend(simulate_case(case, &host_names, at_first));
    }
    assert!(cases.iter().map(|case| &case.name).all_unique());
    let rank_records = host_names.into_iter().map(|host| RankRecord { host, ..Default::default() });
    let environment = Environment { ranks: rank_records.collect(), ..Environment::default() };
    let mut results = Results { schema: SCHEMA.into(), environment, cases, ..Results::default() };
    simulate_retest(&mut results, options.contains("--serial"), in_retest);

    let folder = tempfile::tempdir().unwrap();
    let path = folder.path().join("links.json");
    results::replace_file(&path, |out| results::write_json(&results, out)).unwrap();
    assert!(results::read(&path).unwrap() == results);
    let conclusion = summary::conclude(&plan.request, &results);
    SimulatedRun { results, conclusion, file_bytes: path.metadata().unwrap().len() }
}
