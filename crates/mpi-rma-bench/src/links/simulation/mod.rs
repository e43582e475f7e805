//! This module tests `links` on jobs that are too large to launch. It simulates only the timings, and
//! uses the real plan, pairs, storage, analysis and result file.

mod fail_on_slow;
mod large_jobs;
mod whole_cluster;

use super::compact::CompactRound;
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

/// The size of a host, unless a test places the ranks itself.
const RANKS_PER_HOST: usize = 8;

const MESSAGE_BYTES: u64 = 256 << 10;

/// Says how many times slower than normal a link is.
type Slowdown<'a> = &'a dyn Fn(Pair) -> f64;

const HEALTHY: Slowdown = &|_| 1.0;

struct Simulation {
    plan: Plan,
    hosts: Hosts,
}

struct SimulatedRun {
    results: Results,
    conclusion: Conclusion,
    /// The number of cases that the retest measured.
    retested_cases: usize,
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

fn reported_components(conclusion: &Conclusion) -> Vec<&str> {
    let messages = conclusion.warnings.iter().map(|warning| &warning.message);
    messages.filter_map(|message| message.split(" is slow").next()).unique().collect()
}

fn simulate(options: &str, ranks: usize, at_first: Slowdown, in_retest: Slowdown) -> SimulatedRun {
    let simulation = Simulation::new(options, ranks, host_of);
    simulation.finish(simulation.measure_rounds(at_first), in_retest)
}

/// Returns the size of the result file, and checks that the results survive being read from it.
fn checked_file_bytes(results: &Results) -> u64 {
    let folder = tempfile::tempdir().unwrap();
    let path = folder.path().join("links.json");
    results::replace_file(&path, |out| results::write_json(results, out)).unwrap();
    assert!(results::read(&path).unwrap() == *results);
    path.metadata().unwrap().len()
}

impl Simulation {
    /// `host_of` gives the number of a rank's host.
    fn new(options: &str, ranks: usize, host_of: impl Fn(usize) -> usize) -> Self {
        let names = (0..ranks).map(|rank| format!("n{}", host_of(rank))).collect_vec();
        let hosts = Hosts::new(names.iter().map(String::as_str));
        Self { plan: plan(options, ranks).unwrap(), hosts }
    }

    /// Returns the results as they are before the retest.
    fn measure_rounds(&self, slowdown: Slowdown) -> Results {
        let records = self.plan.cases.iter().flat_map(|case| self.measure(case, slowdown));
        let cases = records.collect_vec();
        assert!(cases.iter().map(|case| &case.name).all_unique());
        let rank_record =
            |rank| RankRecord { host: self.hosts.name_of(rank).into(), ..RankRecord::default() };
        let ranks = (0..self.hosts.rank_count()).map(rank_record).collect();
        let environment = Environment { ranks, ..Environment::default() };
        Results { schema: SCHEMA.into(), environment, cases, ..Results::default() }
    }

    /// Retests the suspects and gives the verdict.
    fn finish(&self, mut results: Results, slowdown: Slowdown) -> SimulatedRun {
        let request = &self.plan.request;
        let retest = Retest::plan(&results, request.given(&axes::SERIAL).is_some());
        let mut measured = HashMap::new();
        for trial in retest.trials() {
            let case = benchmark::describe_trial(&self.plan, &trial).unwrap();
            let record = self.measure_compact(&case, &CompactRound::with_all_links(), slowdown);
            measured.insert(trial, Link::all_in(&record));
        }
        results.suspects = retest.judge(&measured);
        let conclusion = summary::conclude(request, &results);
        SimulatedRun { results, conclusion, retested_cases: measured.len() }
    }

    fn measure(&self, case: &Case, slowdown: Slowdown) -> Vec<CaseRecord> {
        if let Some(compact) = benchmark::compact_storage(&case.params) {
            return vec![self.measure_compact(case, &compact, slowdown)];
        }
        let records = case.blank_records().into_iter();
        let pairs = axes::pairs(&case.params, &self.hosts);
        records.zip_eq(pairs).map(|(record, pair)| self.fill(record, pair, slowdown)).collect()
    }

    fn measure_compact(
        &self,
        case: &Case,
        compact: &CompactRound,
        slowdown: Slowdown,
    ) -> CaseRecord {
        let mut links = Vec::new();
        for ends in axes::pairs(&case.params, &self.hosts) {
            let mut cost = self.seconds(ends, slowdown);
            if case.measure.headline() == MetricName::Bandwidth {
                cost /= MESSAGE_BYTES as f64;
            }
            links.push(Link { ends, cost, cost_lower_bound: 0.98 * cost });
        }
        let blank = case.blank_records().remove(0);
        let mut record = self.fill(blank, median_link(&links).ends, slowdown);
        let better = record.headline_metric().unwrap().better;
        compact.store_links(links, &self.hosts, better, &mut record);
        record
    }

    /// Gives a record one sample of a pair, and its metrics.
    fn fill(&self, mut record: CaseRecord, pair: Pair, slowdown: Slowdown) -> CaseRecord {
        let seconds = self.seconds(pair, slowdown);
        record.samples =
            vec![Sample { seconds, operations: 1, bytes: MESSAGE_BYTES, ..Sample::default() }];
        let rate = if record.headline == MetricName::Latency { LATENCY } else { BANDWIDTH };
        rate.add_metrics(&mut record);
        record
    }

    /// A link between hosts takes ten times as long as one within a host. All differ by up to 12%.
    fn seconds(&self, ends: Pair, slowdown: Slowdown) -> f64 {
        let [lower, higher] = ends;
        let is_within_host = self.hosts.host_of(lower) == self.hosts.host_of(higher);
        let normal_seconds = if is_within_host { 1e-6 } else { 1e-5 };
        let variation = 1.0 + ((lower * 131 + higher * 71) % 13) as f64 / 100.0;
        normal_seconds * slowdown(ends) * variation
    }
}
