//! A prepared case: its check, and one batch of its work.

use crate::{Collective, Timing, Work, Workers};
use results::{Metrics, Values, Warning};
use serde::{Deserialize, Serialize};

/// Every rank calls the same methods in the same order.
pub trait Workload {
    /// Moves known data through the calls that `batch` makes, and looks at what arrived. It must
    /// leave `batch` doing what it would have done without a check.
    /// Wrong data is reported in the value, after all collective calls have been made.
    fn check(&mut self, _workers: &mut Workers) -> Collective<Checked> {
        Ok(Checked::default())
    }

    /// Untimed preparation after the check, such as a calibration. Returns the work it did.
    fn tune(&mut self, _workers: &mut Workers) -> Collective<Work> {
        Ok(Work::default())
    }

    /// Runs `iterations` of the timed loop through [`Workers::time`] or [`Workers::time_device`].
    /// There is one timing, unless the measure has several series.
    fn batch(&mut self, workers: &mut Workers, iterations: u64) -> Collective<Vec<Timing>>;

    /// The same for a case with tails, where each iteration is timed by itself.
    fn singles(&mut self, workers: &mut Workers, iterations: u64) -> Collective<Vec<Timing>> {
        self.batch(workers, iterations)
    }

    /// Repeats the check after the samples, and reports any batch that left wrong data. A library
    /// may start to fail only after many operations. A workload that wraps another must call the
    /// inner one's.
    fn check_again(&mut self, _workers: &mut Workers) -> Collective<Checked> {
        Ok(Checked::default())
    }

    /// Makes any check of what all the batches left together, and frees what needs a collective call.
    /// It is also called when `check` found wrong data, but not after an error.
    fn finish(self: Box<Self>, workers: &mut Workers) -> Collective<Observations>;
}

/// One rank's share of a data check.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Checked {
    /// The operations that the check issued.
    pub work: Work,
    /// The first wrong byte or word. The harness adds the case and the rank.
    pub fault: Option<String>,
}

impl Checked {
    /// Keeps the first fault.
    pub fn note(&mut self, fault: Option<String>) {
        self.fault = self.fault.take().or(fault);
    }
}

/// What one rank learnt besides its timings. For each key or code, the lowest rank's counts.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Observations {
    /// The outcome of a check that followed the samples.
    pub checked: Checked,
    /// Figures that do not come from timings.
    pub metrics: Metrics,
    /// Facts about how the case ran.
    pub details: Values,
    pub warnings: Vec<Warning>,
}
