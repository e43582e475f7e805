//! This module collects the links of a finished run into one matrix for each metric and message size.
//!
//! A *link* is the measurement of one pair of ranks, and a *round* measures many pairs at once. A
//! large job stores *compact* rounds, most of which keep only their slowest links. Those would bias
//! the *baseline*, which is the result of a typical link, so they are kept apart.

use super::compact::{DROPPED_DETAIL, PAIRS_DETAIL};
use super::link::Link;
use itertools::Itertools;
use results::{CaseRecord, Metric, MetricName, Results, Value};

pub struct LinkMatrix<'a> {
    pub cases: &'a [CaseRecord],
    /// One of the cases' metrics. It supplies the unit, and says which direction is better.
    pub example_metric: &'a Metric,
    /// The links that were stored whatever their cost. Only these can set a baseline.
    pub unbiased: Vec<Link>,
    /// The links that were stored because they were the slowest of a compact round.
    pub slowest: Vec<Link>,
    /// How many links were measured, including those that were not stored.
    pub measured_count: usize,
    /// How many links looked slow, but did not fit in their round's record.
    pub dropped_count: usize,
}

impl<'a> LinkMatrix<'a> {
    pub fn all_in(results: &'a Results) -> impl Iterator<Item = Self> {
        let belong_together = |left: &CaseRecord, right: &CaseRecord| {
            left.headline == right.headline && left.param_u64("size") == right.param_u64("size")
        };
        results.cases.chunk_by(belong_together).filter_map(Self::new)
    }

    /// Returns `None` if no case has a result.
    fn new(cases: &'a [CaseRecord]) -> Option<Self> {
        let mut matrix = Self {
            cases,
            example_metric: cases.iter().find_map(CaseRecord::headline_metric)?,
            unbiased: Vec::new(),
            slowest: Vec::new(),
            measured_count: 0,
            dropped_count: 0,
        };
        for case in cases.iter().filter(|case| case.headline_metric().is_some()) {
            let links = Link::all_in(case);
            let measured = count_detail(case, PAIRS_DETAIL).unwrap_or(1);
            if links.len() == measured {
                matrix.unbiased.extend(links);
            } else {
                matrix.slowest.extend(links);
            }
            matrix.measured_count += measured;
            matrix.dropped_count += count_detail(case, DROPPED_DETAIL).unwrap_or(0);
        }
        Some(matrix)
    }

    /// How many different links were measured. A sample of a few hosts can measure one twice.
    pub fn distinct_count(&self) -> usize {
        let stored = self.unbiased.iter().map(|link| link.ends).sorted_unstable();
        self.measured_count - (self.unbiased.len() - stored.dedup().count())
    }

    pub fn metric_name(&self) -> &MetricName {
        &self.cases[0].headline
    }

    pub fn message_size(&self) -> u64 {
        self.cases[0].param_u64("size").unwrap_or(0)
    }
}

fn count_detail(case: &CaseRecord, key: &str) -> Option<usize> {
    match case.details.get(key) {
        Some(&Value::Count(count)) => Some(count as usize),
        _ => None,
    }
}
