//! This module holds the plan of a run, which is its list of cases, and the conclusion that a
//! benchmark draws from their results.

use crate::axes::THREADS;
use crate::{Case, Error, Request};
use results::Warning;
use std::sync::Arc;

/// The cases of one run, in the order in which they run.
pub struct Plan {
    pub request: Arc<Request>,
    pub cases: Vec<Case>,
    /// The number of samples for each case, if the user or the benchmark has fixed it.
    pub samples: Option<u64>,
    /// Warnings about the whole run.
    pub warnings: Vec<Warning>,
}

impl Plan {
    /// Returns the cases that have no known reason to be skipped.
    pub fn runnable(&self) -> impl DoubleEndedIterator<Item = &Case> + Clone {
        self.cases.iter().filter(|case| case.skip.is_none())
    }

    /// Makes each case's baseline the same case with one thread, which must run before it.
    pub fn use_one_thread_as_baseline(&mut self) {
        for case in &mut self.cases {
            let baseline_name = case.params.with(&THREADS, Some(1)).name(case.benchmark);
            let ideal_speed_up = case.threads as f64;
            case.baseline = Some((baseline_name, ideal_speed_up));
        }
    }
}

/// What a benchmark concludes from all its cases together.
#[derive(Debug, Default)]
pub struct Conclusion {
    /// This is printed below the default table.
    pub text: String,
    /// These are added to the run's warnings.
    pub warnings: Vec<Warning>,
    /// If a verdict failed, this error decides the exit status.
    pub failure: Option<Error>,
}
