//! The cases of one run, and what follows from them.

use crate::axes::THREADS;
use crate::{Case, Error, Request};
use results::Warning;
use std::sync::Arc;

pub struct Plan {
    pub request: Arc<Request>,
    pub cases: Vec<Case>,
    /// The number of samples, where the user or the benchmark has fixed it.
    pub samples: Option<u64>,
    /// Warnings about the whole run.
    pub warnings: Vec<Warning>,
}

impl Plan {
    /// The cases that are not known to be impossible.
    pub fn runnable(&self) -> impl DoubleEndedIterator<Item = &Case> + Clone {
        self.cases.iter().filter(|case| case.skip.is_none())
    }

    /// Sets each case against its one-thread form, which must run first.
    pub fn relate_to_one_thread(&mut self) {
        for case in &mut self.cases {
            let alone = case.params.with(&THREADS, Some(1)).name(case.benchmark);
            case.baseline = Some((alone, case.threads as f64));
        }
    }
}

/// What follows from all the cases together.
#[derive(Debug, Default)]
pub struct Conclusion {
    /// Printed below the default table.
    pub text: String,
    /// Added to the run's warnings.
    pub warnings: Vec<Warning>,
    /// A verdict that failed.
    pub failure: Option<Error>,
}
