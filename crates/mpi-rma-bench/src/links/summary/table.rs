//! This module prints a matrix of links as a table. The larger the job, the less detail it shows.
//!
//! A *matrix* holds the measurements of the pairs of ranks, called *links*, for one metric and
//! message size. A link's *cost* is its latency or the inverse of its bandwidth, so that higher is
//! always worse. Costs are converted back for printing.

use crate::links::hosts::Hosts;
use crate::links::link::{Link, cost_to_value, group_by_end, median_cost};
use crate::links::matrix::LinkMatrix;
use crate::links::schedule::{Pair, ordered_pair};
use bench_core::text_table::{self, TextColumn};
use itertools::Itertools;
use results::units::{self, Scale};
use results::{Verified, WarningCode};
use std::collections::{BTreeMap, HashMap};

/// Up to this many ranks, the table shows every link.
const MAX_RANKS_FOR_MATRIX: usize = 32;

/// Up to this many ranks, the table has a row for each rank. Above it, only the slowest hosts have one.
const MAX_RANKS_FOR_LIST: usize = 316;
const SLOWEST_HOSTS_SHOWN: usize = 10;

struct CostTable {
    headings: Vec<String>,
    rows: Vec<Row>,
}

struct Row {
    rank: usize,
    /// A cost is `None` if it was not measured.
    costs: Vec<Option<f64>>,
}

/// The range of the costs of one rank's or host's links.
#[derive(Clone, Copy)]
struct CostRange {
    best: f64,
    median: f64,
    worst: f64,
}

pub fn format_matrix(matrix: &LinkMatrix, hosts: &Hosts) -> String {
    let ranks = hosts.rank_count();
    let links = [matrix.unbiased.as_slice(), matrix.slowest.as_slice()].concat();
    let metric = matrix.example_metric;
    let typical =
        median_cost(&links).map_or(metric.value, |cost| cost_to_value(cost, metric.better));
    let scale = Scale::of(typical, &metric.unit);

    let size = units::size(matrix.message_size());
    let mut title = format!(
        "{} at {size}, {}, in {}",
        matrix.metric_name(),
        data_check_note(matrix),
        scale.unit
    );
    let table = if ranks <= MAX_RANKS_FOR_MATRIX {
        all_links_table(&links, ranks)
    } else if ranks <= MAX_RANKS_FOR_LIST {
        let ranges = cost_ranges(matrix, |link| link.ends);
        range_table(0..ranks, &ranges)
    } else {
        title += "; only the slowest hosts are shown, each with its first rank";
        let ranges = cost_ranges(matrix, |link| hosts.route(link));
        let mut slowest_first = ranges.keys().copied().collect_vec();
        slowest_first.sort_by(|left, right| ranges[right].median.total_cmp(&ranges[left].median));
        range_table(slowest_first.into_iter().take(SLOWEST_HOSTS_SHOWN), &ranges)
    };

    let mut columns = vec![TextColumn::right("rank"), TextColumn::left("host")];
    columns.extend(table.headings.iter().map(|heading| TextColumn::right(heading)));
    let mut rows = Vec::new();
    for row in table.rows {
        let mut cells = vec![row.rank.to_string(), hosts.name_of(row.rank).to_owned()];
        for cost in row.costs {
            cells.push(match cost {
                Some(cost) => scale.number(cost_to_value(cost, metric.better)),
                None => "-".to_owned(),
            });
        }
        rows.push(cells);
    }
    format!("\n{title}\n{}", text_table::render(&columns, rows, |_| None))
}

fn all_links_table(links: &[Link], rank_count: usize) -> CostTable {
    let cost_of: HashMap<Pair, f64> = links.iter().map(|link| (link.ends, link.cost)).collect();
    let mut rows = Vec::new();
    for rank in 0..rank_count {
        let costs = (0..rank_count).map(|peer| cost_of.get(&ordered_pair(rank, peer)).copied());
        rows.push(Row { rank, costs: costs.collect() });
    }
    CostTable { headings: (0..rank_count).map(|rank| rank.to_string()).collect(), rows }
}

fn range_table(
    ranks: impl Iterator<Item = usize>,
    ranges: &BTreeMap<usize, CostRange>,
) -> CostTable {
    let mut rows = Vec::new();
    for rank in ranks {
        let costs = match ranges.get(&rank) {
            Some(range) => vec![Some(range.best), Some(range.median), Some(range.worst)],
            None => vec![None; 3],
        };
        rows.push(Row { rank, costs });
    }
    CostTable { headings: ["best", "median", "worst"].map(String::from).to_vec(), rows }
}

/// Returns the range of costs at each rank or host. `endpoints` gives the ranks or hosts of a link.
/// Links that were stored only for being slow do not count towards the median.
fn cost_ranges(
    matrix: &LinkMatrix,
    endpoints: impl Fn(&Link) -> Pair,
) -> BTreeMap<usize, CostRange> {
    let relabel = |links: &[Link]| {
        links.iter().map(|link| Link { ends: endpoints(link), ..*link }).collect_vec()
    };
    let mut ranges = BTreeMap::new();
    let unbiased = relabel(&matrix.unbiased);
    for (endpoint, links) in group_by_end(&unbiased) {
        if let Some(median) = median_cost(links) {
            ranges.insert(endpoint, CostRange { best: median, median, worst: median });
        }
    }
    for link in unbiased.iter().chain(&relabel(&matrix.slowest)) {
        for endpoint in link.ends {
            if let Some(range) = ranges.get_mut(&endpoint) {
                range.best = range.best.min(link.cost);
                range.worst = range.worst.max(link.cost);
            }
        }
    }
    ranges
}

fn data_check_note(matrix: &LinkMatrix) -> &'static str {
    let mut warnings = matrix.cases.iter().flat_map(|case| &case.warnings);
    if !matrix.cases.iter().any(|case| case.verified == Verified::Passed) {
        "data unchecked"
    } else if warnings.any(|warning| warning.code == WarningCode::CompletionUntested) {
        "data only (completion untested)"
    } else {
        "data checked"
    }
}
