//! OSU's `-z`: percentiles of the figure of each iteration.

use crate::axes::{DIRECTION, Direction, PERCENTILES};
use crate::transport::Windows;
use bench_core::{Case, Checked, Collective, Observations, Timing, Workers, Workload};
use one_sided::{Bursts, osu::percentile_name};
use results::{Better, MetricName, Unit, stats::summarise};

pub struct WithTails<'a> {
    pub bursts: Bursts<Windows<'a>>,
    pub case: &'a Case,
}

impl Workload for WithTails<'_> {
    fn check(&mut self, workers: &mut Workers) -> Collective<Checked> {
        self.bursts.check(workers)
    }

    fn check_again(&mut self, workers: &mut Workers) -> Collective<Checked> {
        // The check runs the same loop, which would replace the last batch's times with its own.
        let laps = std::mem::take(&mut self.bursts.transport.laps);
        let checked = self.bursts.check_again(workers)?;
        self.bursts.transport.laps = laps;
        Ok(checked)
    }

    fn batch(&mut self, workers: &mut Workers, iterations: u64) -> Collective<Vec<Timing>> {
        self.bursts.batch(workers, iterations)
    }

    /// As in OSU the figures are ranked upwards, so the 99th percentile of a bandwidth is a fast one.
    fn finish(mut self: Box<Self>, workers: &mut Workers) -> Collective<Observations> {
        let (params, headline, burst) =
            (&self.case.params, self.case.measure.headline(), &self.bursts.burst);
        let ways = if params.get(&DIRECTION) == Direction::OneWay { 1.0 } else { 2.0 };
        let (is_time, bytes) =
            (headline == MetricName::Latency, (burst.messages * burst.size) as f64);
        let mut figures = std::mem::take(&mut self.bursts.transport.laps);
        for lap in &mut figures {
            // A clock may be too coarse to see an iteration.
            *lap = if is_time { *lap / ways } else { ways * bytes / lap.max(1e-9) };
        }
        figures.sort_by(f64::total_cmp);

        let mut observed = Box::new(self.bursts).finish(workers)?;
        for &percent in params.get(&PERCENTILES).iter().filter(|_| !figures.is_empty()) {
            let figure = [figures[(figures.len() * percent as usize / 100).saturating_sub(1)]];
            let metric = match is_time {
                true => summarise(figure, Unit::Seconds, Better::Lower),
                false => summarise(figure, Unit::BytesPerSecond, Better::Higher),
            };
            observed.metrics.insert(percentile_name(&headline, percent), metric);
        }
        Ok(observed)
    }
}
