//! This module defines what a case of a large job stores about the ranks that it does not list.
//!
//! A case *lists* a rank by storing that rank's part of each sample. If more than
//! [`MAX_RANKS_LISTED_IN_FULL`] ranks are timed, it lists only the slowest.

use crate::stats::quantile;
use serde::{Deserialize, Serialize};

/// If no more ranks than this are timed, a case lists all of them.
pub const MAX_RANKS_LISTED_IN_FULL: usize = 256;

/// One sample's totals and extremes over all timed ranks. A rank's time runs from the start of its
/// first thread until its last thread has finished.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
pub struct RankSpread {
    /// The number of timed threads on all ranks together.
    pub threads: usize,
    /// The seconds for one operation on the fastest rank.
    pub fastest: f64,
    /// The sum of the ranks' times, divided by all their operations.
    pub mean: f64,
    /// The seconds for one operation on the slowest rank.
    pub slowest: f64,
}

/// How the rates of all timed ranks are distributed, in operations per second. A rank's rate is its
/// median over the samples of the first series.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
pub struct RankRates {
    /// The number of timed ranks.
    pub ranks: usize,
    /// The rate of the lowest rank that was timed.
    pub first: f64,
    /// The mean of the rates.
    pub mean: f64,
    /// The rate of the slowest rank.
    pub min: f64,
    /// The 1st percentile.
    pub p1: f64,
    /// The 10th percentile.
    pub p10: f64,
    /// The 50th percentile.
    pub median: f64,
    /// The 90th percentile.
    pub p90: f64,
    /// The 99th percentile.
    pub p99: f64,
    /// The rate of the fastest rank.
    pub max: f64,
}

impl RankRates {
    /// `rates` is in rank order, and must not be empty.
    pub fn of(mut rates: Vec<f64>) -> Self {
        let first = rates[0];
        rates.sort_unstable_by(f64::total_cmp);
        Self {
            ranks: rates.len(),
            first,
            mean: rates.iter().sum::<f64>() / rates.len() as f64,
            min: rates[0],
            p1: quantile(&rates, 0.01),
            p10: quantile(&rates, 0.1),
            median: quantile(&rates, 0.5),
            p90: quantile(&rates, 0.9),
            p99: quantile(&rates, 0.99),
            max: rates[rates.len() - 1],
        }
    }
}
