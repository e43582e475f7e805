//! Says in words why a chart marks a case: it was disturbed, or it has no value to draw.

use crate::dataset::{CaseResults, Outcome};

/// Returns `None` if the case needs no mark. A case that never ran needs none.
pub fn caveat(case: &CaseResults) -> Option<String> {
    match &case.outcome {
        Outcome::Measured(_) if case.disturbed_launches == 0 => None,
        // A disturbed launch keeps its value only if at most 1% of its ranks were disturbed.
        Outcome::Measured(_) if case.launches == 1 => Some("disturbed on a few ranks".to_owned()),
        Outcome::Measured(_) => {
            Some(format!("disturbed in {} of {} launches", case.disturbed_launches, case.launches))
        }
        Outcome::Untrusted(reason) => Some(format!("no trusted value, because {reason}")),
        Outcome::Failed(_) => Some(case.outcome.describe()),
        Outcome::Skipped(_) | Outcome::Missing(_) | Outcome::Correct => None,
    }
}
