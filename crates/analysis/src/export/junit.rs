//! Exports results as JUnit XML, with a suite for each launch.
//!
//! A *finding* is one library bug that `farside check` found. It becomes one test in place of all
//! its failed cases, so that a CI server shows causes. A finding that `--known` accepts counts as
//! skipped.

use crate::Dataset;
use crate::dataset::{Basis, CaseResults, Inputs, Outcome, ProblemKind, Setup};
use crate::output::junit::{self, Defect, DefectKind, Suite, Test};
use itertools::{Itertools, chain};
use results::WarningCode;
use results::findings::{Finding, Symptom};

pub fn junit(mut inputs: Inputs) -> String {
    inputs.drop_copies();
    let suites = Dataset::of_single_launches(inputs).into_iter().flat_map(|dataset| dataset.setups);
    junit::document(&suites.map(|setup| suite(&setup)).collect_vec())
}

fn suite(setup: &Setup) -> Suite {
    let mut tests = setup.findings().map(of_finding).collect_vec();
    // The user chose to end such a check early, so the cases that it left out are no errors.
    let is_out_of_time = setup.warnings().any(|warning| warning.code == WarningCode::OutOfTime);
    let if_missing = if is_out_of_time { DefectKind::Skipped } else { DefectKind::Error };
    tests.extend(setup.cases.iter().filter_map(|case| of_case(case, if_missing)));
    let has_failed_case = setup.cases.iter().any(|case| case.failure().is_some());
    for problem in &setup.problems {
        let is_explained =
            (has_failed_case || is_out_of_time) && problem.kind != ProblemKind::NoFile;
        if !is_explained && problem.kind != ProblemKind::HasFindings {
            tests.push(Test {
                class: setup.id.program.clone(),
                name: "the run as a whole".to_owned(),
                defect: Some(Defect::new(DefectKind::Error, &problem.message)),
            });
        }
    }
    let id = &setup.id;
    let name = chain!([id.program.as_str()], id.library.as_deref(), id.given_name()).join(", ");
    Suite { name, basis: Basis::of(setup.located()), tests }
}

fn of_finding(finding: &Finding) -> Test {
    let kind = match finding.symptom {
        _ if finding.known => DefectKind::Skipped,
        Symptom::WrongData => DefectKind::Failure,
        Symptom::Crash | Symptom::Hang => DefectKind::Error,
    };
    let details =
        finding.details().iter().map(|(label, text)| format!("{label}: {text}")).join("\n");
    Test {
        class: finding.id.split('/').take(2).join("/"),
        name: finding.title.clone(),
        defect: Some(Defect { kind, message: finding.headline(), details }),
    }
}

/// The test for a case, unless a finding stands for it. A test says whether the case ran correctly,
/// so a disturbed timing does not fail it.
fn of_case(case: &CaseResults, if_missing: DefectKind) -> Option<Test> {
    let kind = match &case.outcome {
        Outcome::Measured(_) | Outcome::Untrusted(_) | Outcome::Correct => None,
        Outcome::Failed(failure) if failure.has_finding => return None,
        Outcome::Failed(failure) if failure.is_wrong_data => Some(DefectKind::Failure),
        Outcome::Failed(_) => Some(DefectKind::Error),
        Outcome::Missing(_) => Some(if_missing),
        Outcome::Skipped(_) => Some(DefectKind::Skipped),
    };
    Some(Test {
        class: case.benchmark().to_owned(),
        name: case.name.clone(),
        defect: kind.map(|kind| Defect::new(kind, case.outcome.reason().unwrap_or_default())),
    })
}
