//! This module computes quantiles, and the median with its distribution-free confidence interval.

use crate::records::Metric;
use crate::vocabulary::{Better, Unit};
use std::collections::BTreeMap;

/// The number of values from which a metric also has its 90th and 99th percentiles.
const MIN_VALUES_FOR_TAIL: usize = 100;

/// The value below which `fraction` of the sorted values lie, with linear interpolation.
pub fn quantile(sorted: &[f64], fraction: f64) -> f64 {
    let position = fraction * (sorted.len() - 1) as f64;
    let below = sorted[position.floor() as usize];
    let above = sorted[position.ceil() as usize];
    below + (above - below) * position.fract()
}

/// The number of different pairs among `count` items, such as the links between ranks.
pub fn pair_count(count: usize) -> usize {
    count * count.saturating_sub(1) / 2
}

/// The median of `values`, which must not be empty.
pub fn median(values: impl IntoIterator<Item = f64>) -> f64 {
    quantile(&sorted(values), 0.5)
}

fn sorted(values: impl IntoIterator<Item = f64>) -> Vec<f64> {
    let mut values: Vec<_> = values.into_iter().collect();
    values.sort_by(f64::total_cmp);
    values
}

/// Chooses the order statistics that bound the 95% confidence interval of a median (the interval of
/// the sign test).
///
/// Returns the largest `k` for which the `k`th smallest and the `k`th largest of `count` independent
/// values enclose the true median at least 95% of the time. There is none for fewer than six values.
fn interval_rank(count: usize) -> Option<usize> {
    // The number of values below the median is binomial. Logarithms keep 2^-count from underflowing.
    let mut log_probability = -(count as f64) * std::f64::consts::LN_2;
    let mut cumulative_probability = log_probability.exp();
    let mut rank = 0;
    while cumulative_probability <= 0.025 {
        rank += 1;
        log_probability += ((count - rank + 1) as f64 / rank as f64).ln();
        cumulative_probability += log_probability.exp();
    }
    if rank == 0 { None } else { Some(rank) }
}

/// Computes the median of `values`, which must not be empty, and its 95% confidence interval. With
/// enough values, it also computes the 90th and 99th percentiles on the worse side.
pub fn summarise(values: impl IntoIterator<Item = f64>, unit: Unit, better: Better) -> Metric {
    let values = sorted(values);
    let mut tail = BTreeMap::new();
    if values.len() >= MIN_VALUES_FOR_TAIL {
        for (name, fraction) in [("p90", 0.90), ("p99", 0.99)] {
            let fraction_below = match better {
                Better::Lower => fraction,
                Better::Higher => 1.0 - fraction,
            };
            tail.insert(name.to_owned(), quantile(&values, fraction_below));
        }
    }
    let rank = interval_rank(values.len());
    Metric {
        value: quantile(&values, 0.5),
        low: rank.map(|rank| values[rank - 1]),
        high: rank.map(|rank| values[values.len() - rank]),
        unit,
        better,
        tail,
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn interval_ranks_match_the_binomial_tables() {
        assert_eq!([1, 5].map(interval_rank), [None, None]);
        let ranks = [6, 8, 9, 10, 20, 100, 1000].map(interval_rank);
        assert_eq!(ranks, [1, 1, 2, 2, 6, 40, 469].map(Some));
    }

    #[test]
    fn the_tail_needs_100_samples_and_shows_the_slow_ones() {
        let times = |count| (0..count).map(|index| if index % 50 == 0 { 100.0 } else { 1.0 });
        assert!(summarise(times(99), Unit::Seconds, Better::Lower).tail.is_empty());
        let time = summarise(times(1000), Unit::Seconds, Better::Lower);
        assert_eq!((time.value, time.tail["p90"], time.tail["p99"]), (1.0, 1.0, 100.0));
        let rate = summarise(times(1000).map(f64::recip), Unit::PerSecond, Better::Higher);
        assert_eq!(rate.tail["p99"], 0.01);
    }
}
