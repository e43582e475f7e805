//! From every rank's timings to samples: all the work over one common span, never a sum of rates.

use crate::clock::seconds;
use crate::crew::Span;
use crate::results::{Sample, WorkerSample};
use crate::{Site, Spec, Timing, Work};

/// One batch, as rank 0 sees it.
pub(super) struct Batch {
    /// For each of the case's records, one sample a series.
    pub samples: Vec<Vec<Sample>>,
    /// How the span was taken.
    pub method: &'static str,
    /// The longest that any rank worked.
    pub seconds: f64,
    /// The time of barriers that lies inside the span.
    pub barriers: f64,
    pub work: Work,
    pub took_no_time: bool,
}

/// `timings[rank][series]`.
pub(super) fn combine(timings: &[Vec<Timing>], spec: &Spec, site: &Site) -> Batch {
    let totals: Vec<_> = timings.iter().map(|own| total(own)).collect();
    let mut work = Work::default();
    totals.iter().for_each(|own| work += own.1);
    let mut batch = Batch {
        samples: Vec::new(),
        method: "own clocks",
        seconds: totals.iter().map(|own| own.0).fold(0.0, f64::max),
        barriers: 0.0,
        work,
        took_no_time: timings
            .iter()
            .flatten()
            .any(|timing| !timing.is_step && !timing.spans.is_empty() && timing.seconds() == 0.0),
    };
    if spec.pairs.is_empty() {
        let series = (0..timings[0].len()).map(|series| {
            let ranks: Vec<_> = timings.iter().map(|own| &own[series]).collect();
            common_span(&ranks, site, &mut batch)
        });
        batch.samples = vec![series.collect()];
    }
    for &[a, b] in &spec.pairs {
        let (seconds, mut work) = totals[a];
        work += totals[b].1;
        batch.samples.push(vec![sample(seconds + totals[b].0, work)]);
    }
    batch
}

fn total(timings: &[Timing]) -> (f64, Work) {
    let mut work = Work::default();
    // A series that moves no bytes only computes, and its operations reach no library.
    let moving = timings.iter().filter(|timing| timing.series.is_none() || timing.work().bytes > 0);
    moving.for_each(|timing| work += timing.work());
    (timings.iter().map(Timing::seconds).sum(), work)
}

fn sample(seconds: f64, Work { operations, bytes }: Work) -> Sample {
    Sample { seconds, operations, bytes, ..Sample::default() }
}

fn common_span(ranks: &[&Timing], site: &Site, batch: &mut Batch) -> Sample {
    let spans: Vec<(usize, &Span)> = (0..ranks.len())
        .flat_map(|rank| ranks[rank].spans.iter().map(move |span| (rank, span)))
        .collect();
    let first = spans.first().expect("some rank works in every batch").0;
    let one_clock = spans
        .iter()
        .all(|&(rank, _)| rank == first || !ranks[rank].on_device && site.same_host(rank, first));
    let first_start =
        |spans: &mut dyn Iterator<Item = &Span>| spans.map(|s| s.start).min().unwrap_or(0);
    let common_start = first_start(&mut spans.iter().map(|(_, span)| *span));
    let origins: Vec<_> = ranks
        .iter()
        .map(|own| if one_clock { common_start } else { first_start(&mut own.spans.iter()) })
        .collect();
    let mut work = Work::default();
    let mut worker = |&(rank, span): &(usize, &Span)| {
        work += span.work;
        WorkerSample {
            rank,
            thread: span.thread,
            start: seconds(span.start - origins[rank]),
            end: seconds(span.end - origins[rank]),
            operations: span.work.operations,
        }
    };
    let mut workers: Vec<_> = spans.iter().map(&mut worker).collect();
    let mut span = workers.iter().map(|worker| worker.end).fold(0.0, f64::max);
    if ranks[0].is_step {
        span = ranks.iter().map(|own| own.seconds()).fold(0.0, f64::max);
    } else if one_clock {
        batch.method = if ranks[first].on_device { "device events" } else { "host clock" };
    } else {
        let enclosed = seconds(ranks[0].enclosed);
        batch.method = "between barriers";
        batch.barriers += (enclosed - span).max(0.0);
        span = enclosed;
    }
    if workers.len() == 1 {
        workers = Vec::new();
    }
    Sample { series: ranks[0].series.clone(), workers, ..sample(span, work) }
}
