//! Computes the time of a step on the slowest rank, and how much of the exchange interior work hides.
//!
//! With interior work, each batch has three *series*: whole steps, steps without the work, and the
//! work alone.

use bench_core::Measure;
use bench_core::measure::{SampleTime, slowest_rank_seconds, slowest_rank_time};
use results::{Better, CaseRecord, Metric, MetricName, Sample, Unit, stats};

/// The names of the series, in the order of their samples.
pub const SERIES_WITH_WORK: [&str; 3] = ["step", "exchange", "work"];

/// An operation of this measure's samples is one step of one rank.
pub struct StepTime {
    pub has_work: bool,
}

impl StepTime {
    fn time(&self, samples: &[Sample], series: usize) -> Metric {
        slowest_rank_time(samples, series, self.series())
    }
}

impl Measure for StepTime {
    fn headline(&self) -> MetricName {
        MetricName::StepTime
    }

    fn main_metric(&self, samples: &[Sample]) -> Metric {
        self.time(samples, 0)
    }

    fn add_metrics(&self, record: &mut CaseRecord) {
        if !self.has_work {
            return;
        }
        let samples = &record.samples;
        let overlaps = samples.chunks(self.series()).map(overlap);
        record.metrics.extend([
            (MetricName::ExchangeTime, self.time(samples, 1)),
            (MetricName::WorkTime, self.time(samples, 2)),
            (MetricName::Overlap, stats::summarise(overlaps, Unit::Fraction, Better::Higher)),
        ]);
    }

    fn columns(&self) -> Vec<(&'static str, MetricName)> {
        if !self.has_work {
            return Vec::new();
        }
        vec![
            ("without work", MetricName::ExchangeTime),
            ("work alone", MetricName::WorkTime),
            ("overlap", MetricName::Overlap),
        ]
    }

    fn series(&self) -> usize {
        if self.has_work { SERIES_WITH_WORK.len() } else { 1 }
    }

    fn sample_time(&self) -> SampleTime {
        SampleTime::SlowestRank
    }
}

/// The time that is saved, as a share of the most that could be saved.
fn overlap(batch: &[Sample]) -> f64 {
    let [step, exchange, work] = [0, 1, 2].map(|series| slowest_rank_seconds(&batch[series]));
    let possible = exchange.min(work);
    if possible > 0.0 { (exchange + work - step) / possible } else { 0.0 }
}

#[cfg(test)]
mod tests {
    use super::*;
    use results::RankSpread;

    #[test]
    fn the_overlap_is_the_share_of_the_shorter_part_that_is_hidden() {
        let sample = |slowest| {
            let all_ranks = Some(RankSpread { threads: 2, fastest: 1.0, mean: 2.0, slowest });
            Sample { all_ranks, ..Sample::default() }
        };
        let mut record =
            CaseRecord { samples: [13.0, 4.0, 10.0].map(sample).into(), ..CaseRecord::default() };
        let measure = StepTime { has_work: true };
        measure.add_metrics(&mut record);
        assert_eq!(measure.main_metric(&record.samples).value, 13.0);
        assert_eq!(record.value(MetricName::ExchangeTime), Some(4.0));
        assert_eq!(record.value(MetricName::Overlap), Some(0.25));
    }
}
