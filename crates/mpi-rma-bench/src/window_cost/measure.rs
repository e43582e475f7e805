//! This module lists the phases of a window's life, and computes the time of each on the slowest rank.
//!
//! Each phase is a *series*: every batch adds one sample for it.

use bench_core::Measure;
use bench_core::measure::{SampleTime, slowest_rank_time};
use mpi_runtime::WindowKind;
use results::{CaseRecord, Metric, MetricName, Sample};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Phase {
    Create,
    Attach,
    FirstAccess,
    SecondAccess,
    Detach,
    Free,
}

impl Phase {
    /// The name of its series and of its column.
    pub fn name(self) -> &'static str {
        match self {
            Self::Create => "create",
            Self::Attach => "attach",
            Self::FirstAccess => "first access",
            Self::SecondAccess => "second access",
            Self::Detach => "detach",
            Self::Free => "free",
        }
    }

    fn metric(self) -> MetricName {
        match self {
            Self::Create => MetricName::CreateTime,
            Self::Attach => MetricName::AttachTime,
            Self::FirstAccess => MetricName::FirstAccessTime,
            Self::SecondAccess => MetricName::SecondAccessTime,
            Self::Detach => MetricName::DetachTime,
            Self::Free => MetricName::FreeTime,
        }
    }
}

/// An operation of this measure's samples is one window on one rank.
pub struct WindowTimes {
    /// In the order in which they happen.
    phases: &'static [Phase],
}

impl WindowTimes {
    pub fn of(kind: WindowKind) -> Self {
        use Phase::{Attach, Create, Detach, FirstAccess, Free, SecondAccess};
        if kind == WindowKind::Dynamic {
            return Self { phases: &[Create, Attach, FirstAccess, SecondAccess, Detach, Free] };
        }
        Self { phases: &[Create, FirstAccess, SecondAccess, Free] }
    }
}

impl Measure for WindowTimes {
    fn headline(&self) -> MetricName {
        MetricName::CreateTime
    }

    fn main_metric(&self, samples: &[Sample]) -> Metric {
        slowest_rank_time(samples, 0, self.series())
    }

    fn add_metrics(&self, record: &mut CaseRecord) {
        for (index, phase) in self.phases.iter().enumerate() {
            record
                .metrics
                .insert(phase.metric(), slowest_rank_time(&record.samples, index, self.series()));
        }
    }

    fn columns(&self) -> Vec<(&'static str, MetricName)> {
        self.phases[1..].iter().map(|phase| (phase.name(), phase.metric())).collect()
    }

    fn series(&self) -> usize {
        self.phases.len()
    }

    fn sample_time(&self) -> SampleTime {
        SampleTime::SlowestRank
    }
}
