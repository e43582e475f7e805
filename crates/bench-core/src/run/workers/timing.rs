//! This module defines the record of what one rank did in a batch, and when it did so.
//!
//! A *batch* is a number of iterations that are timed together. If it times several kinds of loop,
//! such as a transfer and its baseline, each kind is a *series* and has its own `Timing`.

use results::Untimed;
use serde::{Deserialize, Serialize};

/// An amount of work.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Work {
    /// The number of messages, updates or signals.
    pub operations: u64,
    /// The total payload of those operations.
    pub bytes: u64,
}

impl Work {
    /// The work of `operations` operations that move `size` bytes each.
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
        for part in parts {
            total += part;
        }
        total
    }
}

impl From<Work> for Untimed {
    fn from(work: Work) -> Self {
        Self { operations: work.operations, bytes: work.bytes }
    }
}

/// One rank's part of a timed batch.
#[derive(Clone, Debug, Default)]
pub struct Timing {
    /// The name of the series, if the measure has several.
    pub series: Option<String>,
    /// One span for each thread that did any operations.
    pub spans: Vec<Span>,
    /// The nanoseconds from this rank's start until it left the barrier that closes the batch.
    pub until_all_finished: u64,
    pub source: TimeSource,
    /// In the pass for `--tails`, a histogram of the times of single iterations, as pairs of
    /// nanoseconds and a count. The same time may occur once for each thread.
    pub laps: Vec<(u64, u64)>,
}

/// One thread's work in a batch, with its start and end times in nanoseconds.
#[derive(Clone, Copy, Debug)]
pub struct Span {
    pub thread: usize,
    pub start: u64,
    pub end: u64,
    pub work: Work,
}

/// The clock from which the times of a [`Timing`] were read.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum TimeSource {
    /// The clock that a host's ranks share.
    #[default]
    Host,
    /// The clock of one GPU, which no other rank shares.
    Device,
    /// The time of one step, summed over a loop. It has a length, which may be 0, but no real start.
    Sum,
}

impl Timing {
    /// Sets the name of the series.
    #[must_use]
    pub fn named(self, series: &str) -> Self {
        Self { series: Some(series.to_owned()), ..self }
    }

    /// The time at which this rank's first thread started.
    pub fn start(&self) -> Option<u64> {
        self.spans.iter().map(|span| span.start).min()
    }

    /// The time at which this rank's last thread finished.
    pub fn end(&self) -> Option<u64> {
        self.spans.iter().map(|span| span.end).max()
    }

    /// The time from this rank's first start to its last finish, or 0 if it did no work.
    pub fn nanoseconds(&self) -> u64 {
        self.end().unwrap_or(0).saturating_sub(self.start().unwrap_or(0))
    }

    pub fn seconds(&self) -> f64 {
        crate::clock::seconds(self.nanoseconds())
    }

    pub fn work(&self) -> Work {
        self.spans.iter().map(|span| span.work).sum()
    }
}
