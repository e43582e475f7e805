//! This module decides when a case has enough samples.
//!
//! Sampling stops when the confidence interval is narrow enough, or when the time budget is spent. The
//! width of an interval is measured by its relative error, which is the distance from the median to
//! the further end of the interval, as a fraction of the median.
//!
//! The *budget* is the time for which one case may be sampled. Unless the user gives `--budget` or
//! `--precision`, a case that would gain little from more samples *donates* the rest of its budget.
//! A later case that is too noisy can *borrow* that spare time.

use crate::{Plan, limits};

/// The stopping rule never takes fewer samples than this.
pub const MIN_SAMPLES: u64 = 10;

/// A case that borrows spare time may spend at most this many budgets.
const MAX_BUDGETS_PER_CASE: f64 = 4.0;

/// The settings of the stopping rule, and the spare time that it carries from case to case.
#[derive(Clone, Copy, Debug)]
pub struct StoppingRule {
    /// An exact number of samples, which overrides `budget` and `precision`.
    pub samples: Option<u64>,
    /// The seconds for which one case is sampled.
    pub budget: f64,
    /// Sampling stops once the relative error is this small.
    pub precision: f64,
    /// A result whose relative error is larger than this gets a warning. It equals `precision` if the
    /// user gave that.
    pub tolerance: f64,
    /// The seconds that earlier cases left unused, and that noisier cases may borrow. If it is `None`,
    /// cases do not share their budgets.
    pub spare_seconds: Option<f64>,
}

impl StoppingRule {
    pub const DEFAULT: Self = Self {
        samples: None,
        budget: 0.25,
        precision: 0.02,
        tolerance: 0.1,
        spare_seconds: Some(0.0),
    };

    pub fn of(plan: &Plan) -> Self {
        let options = &plan.request.options;
        let shares_budgets = options.budget.is_none() && options.precision.is_none();
        Self {
            samples: plan.samples,
            budget: options.budget.map_or(Self::DEFAULT.budget, |budget| budget.as_secs_f64()),
            precision: options.precision.unwrap_or(Self::DEFAULT.precision),
            tolerance: options.precision.unwrap_or(Self::DEFAULT.tolerance),
            spare_seconds: if shares_budgets { Some(0.0) } else { None },
        }
    }

    /// Moves the rest of a case's budget to the spare time, if the case's interval is acceptable and
    /// would not reach the precision even with the whole budget. Returns whether it did so.
    fn try_donate(&mut self, spent_seconds: f64, relative_error: f64) -> bool {
        let Some(spare_seconds) = &mut self.spare_seconds else { return false };
        // The error shrinks with the square root of the number of samples.
        let error_at_full_budget = relative_error * (spent_seconds / self.budget).sqrt();
        let should_donate = spent_seconds >= self.budget / 4.0
            && relative_error <= self.tolerance / 2.0
            && error_at_full_budget > self.precision;
        if should_donate {
            *spare_seconds += (self.budget - spent_seconds).max(0.0);
        }
        should_donate
    }

    /// Takes half a budget from the spare time, for a case that would otherwise get a warning. Returns
    /// the seconds that it took.
    fn try_borrow(&mut self, allowed_seconds: f64, relative_error: f64) -> Option<f64> {
        let spare_seconds = self.spare_seconds.as_mut()?;
        let extra_seconds = self.budget / 2.0;
        let should_borrow = relative_error > self.tolerance
            && allowed_seconds < MAX_BUDGETS_PER_CASE * self.budget
            && *spare_seconds >= extra_seconds;
        if !should_borrow {
            return None;
        }
        *spare_seconds -= extra_seconds;
        Some(extra_seconds)
    }
}

/// Why the sampling of a case stopped.
#[derive(Clone, Copy)]
pub enum StopReason {
    ExactCount,
    SampleLimit,
    BudgetSpent,
    PrecisionReached,
    BudgetDonated,
}

impl StopReason {
    /// The value of `details.stopped` in the result file.
    pub fn as_str(self) -> &'static str {
        match self {
            Self::ExactCount => "samples",
            Self::SampleLimit => "limit",
            Self::BudgetSpent => "budget",
            Self::PrecisionReached => "precision",
            Self::BudgetDonated => "yielded",
        }
    }
}

/// Applies the stopping rule to one case.
pub struct StopTest<'a> {
    rule: &'a mut StoppingRule,
    /// The case's budget, plus any time that it has borrowed.
    allowed_seconds: f64,
    /// The number of samples at which the precision is next tested.
    next_precision_test: u64,
}

impl<'a> StopTest<'a> {
    pub fn new(rule: &'a mut StoppingRule) -> Self {
        Self { allowed_seconds: rule.budget, next_precision_test: MIN_SAMPLES, rule }
    }

    /// Decides whether to stop after `samples` samples. `relative_error` has to sort the samples, so it
    /// is called only when its value is needed.
    pub fn after_sample(
        &mut self,
        samples: u64,
        spent_seconds: f64,
        relative_error: impl FnOnce() -> f64,
    ) -> Option<StopReason> {
        if let Some(exact_count) = self.rule.samples {
            return if samples >= exact_count { Some(StopReason::ExactCount) } else { None };
        }
        if samples >= limits::SAMPLES {
            return Some(StopReason::SampleLimit);
        }
        if samples >= MIN_SAMPLES && spent_seconds >= self.allowed_seconds {
            match self.rule.try_borrow(self.allowed_seconds, relative_error()) {
                Some(extra_seconds) => self.allowed_seconds += extra_seconds,
                None => return Some(StopReason::BudgetSpent),
            }
        } else if samples >= self.next_precision_test {
            let relative_error = relative_error();
            if relative_error <= self.rule.precision {
                return Some(StopReason::PrecisionReached);
            }
            if self.rule.try_donate(spent_seconds, relative_error) {
                return Some(StopReason::BudgetDonated);
            }
            // Every test is a chance to stop on an interval that is narrow by luck, so tests get rarer.
            self.next_precision_test += self.next_precision_test / 2;
        }
        None
    }
}
