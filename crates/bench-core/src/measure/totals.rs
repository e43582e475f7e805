//! This module holds the formulas for latency, bandwidth and operation rates.

use results::{Better, Metric, MetricName, Sample, Unit, WorkerSample, stats};

/// The time and work of one sample, or of some threads' part of it.
#[derive(Clone, Copy)]
pub(super) struct Totals {
    pub seconds: f64,
    pub operations: f64,
    pub bytes: f64,
    /// The number of operations that are in flight at the same time.
    pub in_flight: f64,
}

impl Totals {
    pub fn of(sample: &Sample) -> Self {
        Self {
            seconds: sample.seconds,
            operations: sample.operations as f64,
            bytes: sample.bytes as f64,
            in_flight: sample.threads() as f64,
        }
    }

    /// The part of some threads, or `None` if they took no time. Their time counts from the common
    /// start, so a thread that had to wait for a CPU shows as slow.
    pub fn of_threads(sample: &Sample, threads: &[WorkerSample]) -> Option<Self> {
        let seconds = threads.iter().map(|thread| thread.end).fold(0.0, f64::max);
        if seconds <= 0.0 {
            return None;
        }
        let operations = threads.iter().map(|thread| thread.operations as f64).sum();
        let bytes_per_operation = sample.bytes as f64 / sample.operations as f64;
        let bytes = operations * bytes_per_operation;
        Some(Self { seconds, operations, bytes, in_flight: threads.len() as f64 })
    }

    /// The time of one operation, by Little's law.
    pub fn latency(self) -> f64 {
        self.seconds * self.in_flight / self.operations
    }

    pub fn operation_rate(self) -> f64 {
        self.operations / self.seconds
    }

    fn bandwidth(self) -> f64 {
        self.bytes / self.seconds
    }

    /// A ping-pong counts the messages in both directions as operations.
    fn round_trip(self) -> f64 {
        2.0 * self.latency()
    }
}

/// Computes the metric `name` for each of `totals`, and summarises the values.
pub(super) fn summarise(name: &MetricName, totals: impl Iterator<Item = Totals>) -> Metric {
    match name {
        MetricName::Bandwidth => {
            stats::summarise(totals.map(Totals::bandwidth), Unit::BytesPerSecond, Better::Higher)
        }
        MetricName::Latency => {
            stats::summarise(totals.map(Totals::latency), Unit::Seconds, Better::Lower)
        }
        MetricName::RoundTrip => {
            stats::summarise(totals.map(Totals::round_trip), Unit::Seconds, Better::Lower)
        }
        _ => stats::summarise(totals.map(Totals::operation_rate), Unit::PerSecond, Better::Higher),
    }
}
