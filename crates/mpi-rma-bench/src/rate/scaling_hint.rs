//! This module explains poor thread scaling on MPICH, whose threads all share one virtual
//! communication interface (VCI) unless it is told to create more.
//!
//! Scaling is measured by *efficiency*, which is 1 if each thread is as fast as a single thread.

use super::verdict::is_slow;
use libraries::{Profile, Quirk};
use results::MetricName::Efficiency;
use results::{CaseRecord, Results, Warning, WarningCode};

const VCI_VARIABLE: &str = "MPIR_CVAR_CH4_NUM_VCIS";

/// Scaling counts as poor below this efficiency.
const POOR_EFFICIENCY: f64 = 0.8;

pub fn scaling_hint(results: &Results) -> Option<Warning> {
    let environment = &results.environment;
    let profile = Profile::of(environment.library.as_ref()?);
    let has_one_vci = profile.has(Quirk::ThreadsShareChannel)
        && !environment.variables.contains_key(VCI_VARIABLE);
    if !has_one_vci || !results.cases.iter().any(scales_poorly) {
        return None;
    }
    let message = format!(
        "threads scale poorly and {VCI_VARIABLE} is not set, so they share one communication \
         channel; set it to the number of threads"
    );
    Some(Warning::new(WarningCode::OneChannel, message))
}

/// Threads that share CPUs scale poorly whatever the library does, so they do not count.
fn scales_poorly(case: &CaseRecord) -> bool {
    let efficiency = case.metrics.get(&Efficiency);
    efficiency.is_some_and(|efficiency| is_slow(efficiency, POOR_EFFICIENCY))
        && !case.has_warning(&WarningCode::Oversubscribed)
}

#[cfg(test)]
mod tests {
    use super::*;
    use results::{Better, Unit, stats::summarise};

    #[test]
    fn poor_scaling_on_mpich_names_its_variable_unless_that_is_set() {
        let hint = |library: &str, efficiency: f64, variable: &str| {
            let mut results = Results { cases: vec![CaseRecord::default()], ..Results::default() };
            let metric = summarise([efficiency; 6], Unit::Fraction, Better::Higher);
            results.cases[0].metrics.insert(Efficiency, metric);
            results.environment.library = Some(library.to_owned());
            results.environment.variables.insert(variable.to_owned(), "4".to_owned());
            scaling_hint(&results).map(|warning| warning.message)
        };
        let message = hint("MPICH 4.0.2", 0.5, "UCX_TLS").unwrap();
        assert!(message.contains("MPIR_CVAR_CH4_NUM_VCIS is not set"), "{message}");
        assert_eq!(hint("MPICH 4.0.2", 0.5, "MPIR_CVAR_CH4_NUM_VCIS"), None);
        assert_eq!(hint("MPICH 4.0.2", 0.9, "UCX_TLS"), None);
        assert_eq!(hint("Open MPI v4.1.4", 0.5, "UCX_TLS"), None);
    }
}
