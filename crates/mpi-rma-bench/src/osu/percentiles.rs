//! This module implements OSU's `-z`, which reports percentiles of the result of each iteration.
//!
//! An iteration is one *burst*, which is a number of messages followed by one synchronisation. A
//! *batch* is all the iterations of one sample.

use crate::timed_loop::Direction;
use crate::transport::MpiTransport;
use bench_core::{Checked, Collective, Observations, Timing, Workers, Workload};
use one_sided::BurstWorkload;
use one_sided::osu::percentile_name;
use results::stats::summarise;
use results::{Better, MetricName, Unit};

/// A coarse clock may measure no time for an iteration. It then counts as this long.
const MIN_ITERATION_SECONDS: f64 = 1e-9;

/// Adds the percentiles of the last batch to the results of another workload.
pub struct WithPercentiles<'a> {
    pub bursts: BurstWorkload<MpiTransport<'a>>,
    pub percentiles: &'a [u64],
    /// This is the latency or the bandwidth.
    pub headline: MetricName,
    pub direction: Direction,
}

impl WithPercentiles<'_> {
    /// Returns the latency or bandwidth of each iteration in ascending order, as OSU sorts them. The
    /// 99th percentile of a bandwidth is therefore a fast iteration.
    fn sorted_results(&self) -> Vec<f64> {
        let directions = if self.direction == Direction::OneWay { 1.0 } else { 2.0 };
        let bytes = (self.bursts.burst.messages * self.bursts.burst.size) as f64;
        let result_of = |&seconds: &f64| {
            if self.headline == MetricName::Latency {
                seconds / directions
            } else {
                directions * bytes / seconds.max(MIN_ITERATION_SECONDS)
            }
        };
        let mut results =
            Vec::from_iter(self.bursts.transport.iteration_seconds.iter().map(result_of));
        results.sort_by(f64::total_cmp);
        results
    }
}

impl Workload for WithPercentiles<'_> {
    fn check(&mut self, workers: &mut Workers) -> Collective<Checked> {
        self.bursts.check(workers)
    }

    fn check_after_sampling(&mut self, workers: &mut Workers) -> Collective<Checked> {
        // The check runs the same loop, which would replace the last batch's times with its own.
        let iteration_seconds = std::mem::take(&mut self.bursts.transport.iteration_seconds);
        let checked = self.bursts.check_after_sampling(workers)?;
        self.bursts.transport.iteration_seconds = iteration_seconds;
        Ok(checked)
    }

    fn batch(&mut self, workers: &mut Workers, iterations: u64) -> Collective<Vec<Timing>> {
        self.bursts.batch(workers, iterations)
    }

    fn finish(self: Box<Self>, workers: &mut Workers) -> Collective<Observations> {
        let results = self.sorted_results();
        let mut observations = Box::new(self.bursts).finish(workers)?;
        // Only the lowest rank times its iterations.
        if results.is_empty() {
            return Ok(observations);
        }
        for &percent in self.percentiles {
            let index = (results.len() * percent as usize / 100).saturating_sub(1);
            let metric = if self.headline == MetricName::Latency {
                summarise([results[index]], Unit::Seconds, Better::Lower)
            } else {
                summarise([results[index]], Unit::BytesPerSecond, Better::Higher)
            };
            observations.metrics.insert(percentile_name(&self.headline, percent), metric);
        }
        Ok(observations)
    }
}
