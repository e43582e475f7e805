//! What one rank did in a batch, and when.

use serde::{Deserialize, Serialize};

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Work {
    /// Messages, updates or signals.
    pub operations: u64,
    /// Their payload.
    pub bytes: u64,
}

impl Work {
    /// `operations` operations of `size` bytes each.
    #[inline]
    pub fn new(operations: u64, size: u64) -> Self {
        Self { operations, bytes: operations * size }
    }
}

impl std::ops::AddAssign for Work {
    fn add_assign(&mut self, other: Self) {
        self.operations += other.operations;
        self.bytes += other.bytes;
    }
}

impl std::iter::Sum for Work {
    fn sum<I: Iterator<Item = Self>>(parts: I) -> Self {
        let mut total = Self::default();
        parts.for_each(|part| total += part);
        total
    }
}

/// One rank's part of a timed batch.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Timing {
    /// Which kind of batch this is, where a measure has several.
    pub series: Option<String>,
    /// The threads that did work.
    pub spans: Vec<Span>,
    /// Nanoseconds from before the start barrier to after the end barrier.
    pub between_barriers: u64,
    pub source: TimeSource,
    /// If iterations were timed singly: nanoseconds, each with a count. A time may occur twice.
    pub laps: Vec<(u64, u64)>,
}

/// One thread's work, from its start to its end in nanoseconds.
#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
pub struct Span {
    pub thread: usize,
    pub start: u64,
    pub end: u64,
    pub work: Work,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub enum TimeSource {
    /// The clock that a host's ranks share.
    #[default]
    Host,
    /// A device's clock, which nothing else shares.
    Device,
    /// The sum of one step's time over a loop. It has a length, perhaps 0, but no start.
    Sum,
}

impl Timing {
    #[must_use]
    pub fn named(self, series: &str) -> Self {
        Self { series: Some(series.to_owned()), ..self }
    }

    /// This rank's first start.
    pub fn start(&self) -> Option<u64> {
        self.spans.iter().map(|span| span.start).min()
    }

    /// Seconds from this rank's first start to its last finish; 0 if it did no work.
    pub fn seconds(&self) -> f64 {
        let end = self.spans.iter().map(|span| span.end).max().unwrap_or(0);
        crate::clock::seconds(end.saturating_sub(self.start().unwrap_or(0)))
    }

    pub fn work(&self) -> Work {
        self.spans.iter().map(|span| span.work).sum()
    }
}
