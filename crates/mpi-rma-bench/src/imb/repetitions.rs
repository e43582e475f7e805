//! How often a length is repeated, and its warm-up.

use super::benchmarks::Kind;
use super::options::{ITER, LOGS, MODE, Mode, PAUSE, POLICY, Policy, RANKS, TEST, TIME, WARM_UP};
use bench_core::axes::SIZE;
use bench_core::{Checked, Collective, Observations, Params, Timing, Work, Workers, Workload};
use std::time::Duration;

/// Before `-time` has its say.
pub fn most(params: &Params) -> u64 {
    let ([usual, mebibytes, singly], size) = (params.get(&ITER), params.get(&SIZE));
    let is_singly =
        params.find(&MODE) == Some(Mode::NonAggregate) || params.get(&TEST).kind == Kind::Window;
    match params.get(&POLICY) {
        Policy::Off => usual,
        Policy::MultipleNp => {
            let (ranks, largest) = (params.get(&RANKS), (1 << params.get(&LOGS)[1]) as f64);
            let share = largest / (ranks as f64 * size.max(4) as f64 + largest);
            ((usual as f64 * share).round() as u64 / ranks).max(1) * ranks
        }
        Policy::Dynamic => {
            let fitting = mebibytes.saturating_mul(1 << 20).checked_div(size).unwrap_or(u64::MAX);
            fitting.clamp(1, if is_singly { singly } else { usual })
        }
    }
}

/// Makes a batch of the repetitions of another workload.
pub struct Repeated<'a> {
    pub once: Box<dyn Workload + 'a>,
    pub params: &'a Params,
    pub count: u64,
}

impl Repeated<'_> {
    /// Adds to `work`, and gives the seconds that the slowest rank took for a repetition.
    fn try_out(&mut self, workers: &mut Workers, count: u64, work: &mut Work) -> Collective<f64> {
        let timings = self.once.batch(workers, count)?;
        *work += timings.iter().map(Timing::work).sum();
        let own = timings.iter().map(Timing::seconds).fold(0.0, f64::max);
        Ok(workers.rank.team.exchange(&own).into_iter().fold(0.0, f64::max) / count as f64)
    }
}

impl Workload for Repeated<'_> {
    fn check(&mut self, workers: &mut Workers) -> Collective<Checked> {
        self.once.check(workers)
    }

    fn check_again(&mut self, workers: &mut Workers) -> Collective<Checked> {
        self.once.check_again(workers)
    }

    /// The original's estimate takes up to a second, and warms up more than its warm-up does.
    fn tune(&mut self, workers: &mut Workers) -> Collective<Work> {
        let mut work = Work::default();
        if self.params.get(&POLICY) == Policy::Dynamic {
            let (limit, guess) =
                (self.params.get(&TIME).as_secs_f64(), self.try_out(workers, 1, &mut work)?);
            let trial = ((limit.min(1.0) / guess) as u64).clamp(1, self.count);
            self.count =
                ((limit / self.try_out(workers, trial, &mut work)?) as u64).clamp(1, self.count);
        }
        if self.params.get(&WARM_UP) {
            self.try_out(workers, (self.count / 10).max(self.count.min(10)), &mut work)?;
        }
        Ok(work)
    }

    fn batch(&mut self, workers: &mut Workers, _: u64) -> Collective<Vec<Timing>> {
        self.once.batch(workers, self.count)
    }

    fn finish(self: Box<Self>, workers: &mut Workers) -> Collective<Observations> {
        let mut observed = self.once.finish(workers)?;
        observed.details.insert("repetitions".to_owned(), self.count.into());
        if self.params.get(&PAUSE) {
            std::thread::sleep(Duration::from_millis(100));
        }
        Ok(observed)
    }
}
