//! From every rank's timings to samples: all the work over one common span, never a sum of rates.

use crate::clock::seconds;
use crate::run::workers::{Span, TimeSource};
use crate::{Timing, Topology, Work};
use results::{Sample, WorkerSample};

/// The method of a span that one device timed.
pub const DEVICE_EVENTS: &str = "device events";

/// The method of a sample that is [`added_up`].
pub const OWN_CLOCKS: &str = "own clocks";

pub fn added_up<'a>(timings: impl Iterator<Item = &'a Timing> + Clone) -> Sample {
    let Work { operations, bytes } = timings.clone().map(Timing::work).sum();
    Sample { seconds: timings.map(Timing::seconds).sum(), operations, bytes, ..Sample::default() }
}

/// One batch, as rank 0 sees it.
#[derive(Default)]
pub struct Batch {
    /// For each of the case's records, one sample a series.
    pub samples: Vec<Vec<Sample>>,
    /// How the span was taken.
    pub method: &'static str,
    /// The time of barriers that lies inside the span.
    pub barriers: f64,
}

impl Batch {
    /// One record's samples, from `timings[rank][series]`.
    pub fn over_common_span(timings: &[Vec<Timing>], topology: &Topology) -> Self {
        let mut batch = Self::default();
        let series = (0..timings[0].len()).map(|series| {
            batch.sample(&Vec::from_iter(timings.iter().map(|own| &own[series])), topology)
        });
        Self { samples: vec![series.collect()], ..batch }
    }

    /// For ranks that need not work at the same time. A sample adds up their times, so it gives the
    /// figure of a typical one.
    pub fn on_own_clocks(timings: &[Vec<Timing>]) -> Self {
        let sample = |series: usize| Sample {
            series: timings[0][series].series.clone(),
            ..added_up(timings.iter().map(|own| &own[series]))
        };
        let samples = vec![(0..timings[0].len()).map(sample).collect()];
        Self { samples, method: OWN_CLOCKS, barriers: 0.0 }
    }

    fn sample(&mut self, ranks: &[&Timing], topology: &Topology) -> Sample {
        let working = || (0..ranks.len()).filter(|&rank| !ranks[rank].spans.is_empty());
        let first = working().next().expect("some rank works in every batch");
        let source = ranks[first].source;
        let one_clock = working().all(|rank| {
            rank == first || source == TimeSource::Host && topology.same_host(rank, first)
        });
        let common_start = ranks.iter().filter_map(|own| own.start()).min().filter(|_| one_clock);
        let workers_of = |rank: usize| {
            let zero = common_start.or(ranks[rank].start()).unwrap_or(0);
            ranks[rank].spans.iter().map(move |&Span { thread, start, end, work }| {
                let (start, end) = (seconds(start - zero), seconds(end - zero));
                WorkerSample { rank, thread, start, end, operations: work.operations }
            })
        };
        let mut workers: Vec<_> = working().flat_map(workers_of).collect();
        let mut span = workers.iter().map(|worker| worker.end).fold(0.0, f64::max);
        match source {
            TimeSource::Sum => {}
            TimeSource::Host if one_clock => self.method = "host clock",
            TimeSource::Device if one_clock => self.method = DEVICE_EVENTS,
            _ => {
                let enclosed = seconds(ranks[0].between_barriers);
                self.method = "between barriers";
                self.barriers += (enclosed - span).max(0.0);
                span = enclosed;
            }
        }
        if workers.len() == 1 {
            workers = Vec::new();
        }
        let Work { operations, bytes } = ranks.iter().map(|own| own.work()).sum();
        Sample { seconds: span, operations, bytes, series: ranks[0].series.clone(), workers }
    }
}
