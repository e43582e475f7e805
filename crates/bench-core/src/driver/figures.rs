//! Every figure, derived from the samples that are stored with it.

use crate::Figure;
use crate::results::{Better, CaseRecord, Metric, Sample, WorkerFigures};
use crate::stats::summarise;
use std::collections::BTreeMap;

/// What a figure is taken from: a whole sample, or one worker's part of it.
#[derive(Clone, Copy)]
struct Tally {
    seconds: f64,
    operations: f64,
    bytes: f64,
    workers: f64,
}

impl Tally {
    fn of(sample: &Sample) -> Self {
        Self {
            seconds: sample.seconds,
            operations: sample.operations as f64,
            bytes: sample.bytes as f64,
            workers: sample.workers.len().max(1) as f64,
        }
    }

    /// The time that one worker takes for one operation.
    fn each(self) -> f64 {
        self.seconds * self.workers / self.operations
    }
}

fn metric(name: &str, tallies: impl Iterator<Item = Tally>) -> Metric {
    let (value, unit, better): (fn(Tally) -> f64, _, _) = match name {
        "bandwidth" => (|tally| tally.bytes / tally.seconds, "B/s", Better::Higher),
        "latency" => (Tally::each, "s", Better::Lower),
        "round_trip" => (|tally| 2.0 * tally.each(), "s", Better::Lower),
        _ => (|tally| tally.operations / tally.seconds, "1/s", Better::Higher),
    };
    summarise(tallies.map(value), unit, better)
}

/// The main figure.
pub(super) fn headline(figure: Figure, samples: &[Sample]) -> Metric {
    if figure != Figure::Overlap {
        return metric(figure.headline(), samples.iter().map(Tally::of));
    }
    let each = |name| series(samples, name).map(Tally::each);
    let rounds = each("put").zip(each("work")).zip(each("both"));
    summarise(rounds.map(|((put, work), both)| (put + work - both) / put), "1", Better::Higher)
}

fn series<'a>(samples: &'a [Sample], name: &'a str) -> impl Iterator<Item = Tally> + 'a {
    samples.iter().filter(move |sample| sample.series.as_deref() == Some(name)).map(Tally::of)
}

/// Fills in a record's metrics from its samples.
pub(super) fn derive(figure: Figure, record: &mut CaseRecord) {
    let samples = &record.samples;
    let other = match figure {
        Figure::MessageRate if samples[0].bytes > 0 => Some("bandwidth"),
        Figure::Bandwidth | Figure::Latency => Some("message_rate"),
        Figure::RoundTrip => Some("latency"),
        _ => None,
    };
    record.metrics.insert(figure.headline().to_owned(), headline(figure, samples));
    if let Some(name) = other {
        record.metrics.insert(name.to_owned(), metric(name, samples.iter().map(Tally::of)));
    }
    if figure == Figure::Overlap {
        record.metrics.extend(overlap_times(samples));
    } else {
        record.workers = worker_figures([figure.headline()].into_iter().chain(other), samples);
    }
}

fn worker_figures<'a>(
    names: impl Iterator<Item = &'a str> + Clone,
    samples: &[Sample],
) -> Vec<WorkerFigures> {
    let mut tallies: BTreeMap<_, Vec<Tally>> = BTreeMap::new();
    for sample in samples {
        let size = sample.bytes as f64 / sample.operations as f64;
        // Time counts from the common start: a thread that waited for a CPU was slow, not late.
        for worker in sample.workers.iter().filter(|worker| worker.end > 0.0) {
            let (seconds, operations) = (worker.end, worker.operations as f64);
            let tally = Tally { seconds, operations, bytes: operations * size, workers: 1.0 };
            tallies.entry((worker.rank, worker.thread)).or_default().push(tally);
        }
    }
    let figures = |((rank, thread), tallies): (_, Vec<Tally>)| {
        let named = |name: &str| (name.to_owned(), metric(name, tallies.iter().copied()));
        WorkerFigures { rank, thread, metrics: names.clone().map(named).collect() }
    };
    tallies.into_iter().map(figures).collect()
}

/// The three steps are timed in a pass of their own, since reading the clock between them disturbs
/// a short put. They divide the undisturbed time of `both` among them, so they add up to it.
fn overlap_times(samples: &[Sample]) -> Vec<(String, Metric)> {
    let time = |name: &str| (format!("{name}_time"), metric("latency", series(samples, name)));
    let mut times = Vec::from(["put", "work", "both"].map(time));
    let steps = ["issue", "compute", "wait"].map(time);
    let total: f64 = steps.iter().map(|(_, step)| step.value).sum();
    let factor = if total > 0.0 { times[2].1.value / total } else { 0.0 };
    times.extend(steps.map(|(name, step)| {
        let [low, high] = [step.low, step.high].map(|end| end.map(|end| end * factor));
        (name, Metric { value: step.value * factor, low, high, tail: BTreeMap::new(), ..step })
    }));
    times
}

/// Adds the headline's ratio to `factor` times the baseline, for the case and for each worker.
/// The interval runs between the extremes of both intervals, so it errs on the wide side.
pub(super) fn add_efficiency(
    record: &mut CaseRecord,
    baseline: &Metric,
    factor: f64,
    is_baseline: bool,
) {
    let (headline, workers) = (&record.headline, record.workers.len() as f64);
    let add = |metrics: &mut BTreeMap<String, Metric>, factor: f64| {
        let Some(own) = metrics.get(headline) else { return };
        let ratio = |own: Option<f64>, base: Option<f64>| Some(own? / (base? * factor));
        let efficiency = Metric {
            value: own.value / (baseline.value * factor),
            low: ratio(own.low, baseline.high).filter(|_| !is_baseline),
            high: ratio(own.high, baseline.low).filter(|_| !is_baseline),
            unit: "1".to_owned(),
            better: Better::Higher,
            tail: BTreeMap::new(),
        };
        metrics.insert("efficiency".to_owned(), efficiency);
    };
    add(&mut record.metrics, factor);
    record.workers.iter_mut().for_each(|worker| add(&mut worker.metrics, factor / workers));
}
