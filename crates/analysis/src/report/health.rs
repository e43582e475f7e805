//! Writes the top of the page, which tells a reader whether all is well.

use crate::Dataset;
use crate::dataset::{Basis, DataCheck, Outcome, Problem, ProblemKind, Setup};
use crate::output::html::{Mark, banner};
use itertools::Itertools;
use maud::Markup;
use results::hosts::fold_hosts;
use results::units::plural;
use results::{Warning, WarningCode};

/// The panel lists this many problems, and this many warnings. The rest are in their sections.
const MAX_POINTS: usize = 5;

/// These warnings do not change what a value means, so only the section Warnings lists them.
const MINOR_WARNINGS: [WarningCode; 6] = [
    WarningCode::Imprecise,
    WarningCode::NoEffect,
    WarningCode::PassedOver,
    WarningCode::Rounded,
    WarningCode::ShortBatch,
    WarningCode::Skipped,
];

/// The number of cases with each kind of outcome.
#[derive(Default)]
struct Counts {
    measured: usize,
    correct: usize,
    not_fully_checked: usize,
    imprecise: usize,
    untrusted: usize,
    skipped: usize,
    missing: usize,
    failed: usize,
    /// The failed cases that a check has not explained with a finding or a warning.
    unexplained_failures: usize,
    /// Those of them that had wrong data.
    wrong_data: usize,
    new_findings: usize,
    known_findings: usize,
}

impl Counts {
    fn of(dataset: &Dataset) -> Self {
        let mut counts = Self::default();
        for case in dataset.cases().map(|located| located.case) {
            match &case.outcome {
                Outcome::Measured(estimate) => {
                    counts.measured += 1;
                    counts.not_fully_checked +=
                        usize::from(estimate.data_check != DataCheck::Complete);
                    let is_imprecise = case.has_warning(&WarningCode::Imprecise);
                    counts.imprecise += usize::from(is_imprecise);
                }
                Outcome::Correct => counts.correct += 1,
                Outcome::Untrusted(_) => counts.untrusted += 1,
                Outcome::Skipped(_) => counts.skipped += 1,
                Outcome::Missing(_) => counts.missing += 1,
                Outcome::Failed(failure) => {
                    counts.failed += 1;
                    if !failure.has_finding {
                        counts.unexplained_failures += 1;
                        counts.wrong_data += usize::from(failure.is_wrong_data);
                    }
                }
            }
        }
        for finding in dataset.setups.iter().flat_map(Setup::findings) {
            if finding.known {
                counts.known_findings += 1;
            } else {
                counts.new_findings += 1;
            }
        }
        counts
    }

    fn sentence(&self) -> String {
        let mut parts = vec![if self.measured == 0 && self.correct > 0 {
            format!("{} passed", plural(self.correct, "case"))
        } else {
            format!("{} measured", plural(self.measured, "case"))
        }];
        for (count, words) in [
            (self.failed, "failed"),
            (self.missing, "missing"),
            (self.untrusted, "without a trusted value"),
            (self.skipped, "skipped as unsupported"),
            (self.not_fully_checked, "not checked in full"),
            (self.imprecise, "imprecise"),
        ] {
            if count > 0 {
                parts.push(format!("{count} {words}"));
            }
        }
        parts.join(", ") + "."
    }
}

pub fn panel(dataset: &Dataset) -> Markup {
    let counts = Counts::of(dataset);
    let problems = dataset.setups.iter().flat_map(problems_beyond_findings).collect_vec();
    // A disturbed launch is left out, so it matters here only if that left a case without a value.
    let is_major = |warning: &&Warning| match warning.code {
        WarningCode::Disturbed => counts.untrusted > 0,
        _ => !MINOR_WARNINGS.contains(&warning.code),
    };
    let warnings = dataset.setups.iter().flat_map(|setup| setup.warnings()).filter(is_major);
    let (outliers, other_warnings): (Vec<&Warning>, Vec<&Warning>) = warnings
        .unique_by(|warning| &warning.message)
        .partition(|warning| matches!(warning.code, WarningCode::SlowRank | WarningCode::SlowLink));
    let dead_hosts = dataset.dead_hosts();
    let (mark, headline) = headline(dataset, &counts, &problems, &dead_hosts, !outliers.is_empty());

    let mut points = vec![counts.sentence()];
    if !dead_hosts.is_empty() {
        points.push(format!("No rank could run on {}.", fold_hosts(&dead_hosts)));
    }
    let slow_hosts = dataset.slow_hosts();
    if !slow_hosts.is_empty() {
        points.push(format!("Slower than the other hosts: {}.", fold_hosts(&slow_hosts)));
    }
    points.extend(at_most(
        problems.iter().map(|problem| problem.message.clone()),
        "problem",
        "Failures",
    ));
    let run_warnings =
        outliers.iter().chain(&other_warnings).map(|warning| warning.message.clone());
    let case_warnings = dataset.cases().flat_map(|located| located.case.unexpected_warnings());
    let case_warnings = describe_kinds(case_warnings.filter(is_major));
    points.extend(at_most(run_warnings.chain(case_warnings), "warning", "Warnings"));
    points.push(Basis::of(dataset.cases()).statement);
    banner(mark, &headline, &points)
}

/// The problems of a set-up's launches, apart from the mere fact that a check has findings.
pub fn problems_beyond_findings(setup: &Setup) -> Vec<Problem> {
    let mut problems = setup.problems.clone();
    problems.retain(|problem| problem.kind != ProblemKind::HasFindings);
    for launch in &setup.launches {
        let results = &launch.results;
        // Known findings do not make a check fail, so an error beside them has some other cause.
        if let Some(findings) = &results.findings
            && findings.iter().all(|finding| finding.known)
            && results.not_reached.is_none()
            && let Some(error) = results.error.as_ref().or(launch.supervisor_error.as_ref())
        {
            let message =
                format!("{} is from a check that ended with an error: {error}", launch.name);
            problems.push(Problem { kind: ProblemKind::EndedBadly, is_wrong_data: false, message });
        }
    }
    problems
}

/// The style of the panel, and the worst news in one sentence.
fn headline(
    dataset: &Dataset,
    counts: &Counts,
    problems: &[Problem],
    dead_hosts: &[String],
    has_outliers: bool,
) -> (Mark, String) {
    let cases = |count: usize| plural(count, "case");
    let without_findings = dataset.setups.iter().filter(|setup| setup.findings().next().is_none());
    let has_wrong_data =
        without_findings.flat_map(problems_beyond_findings).any(|problem| problem.is_wrong_data);
    let known_bugs = plural(counts.known_findings, "known bug");
    if counts.new_findings > 0 && counts.known_findings > 0 {
        let new_bugs = plural(counts.new_findings, "new bug");
        (Mark::Failed, format!("The checks found {new_bugs} and {known_bugs}."))
    } else if counts.new_findings > 0 {
        (Mark::Failed, format!("The checks found {}.", plural(counts.new_findings, "bug")))
    } else if counts.wrong_data > 0 {
        (Mark::Failed, format!("Data arrived wrong in {}.", cases(counts.wrong_data)))
    } else if has_wrong_data {
        (Mark::Failed, "Data arrived wrong.".to_owned())
    } else if !dead_hosts.is_empty() {
        (Mark::Failed, format!("{} could not be measured.", plural(dead_hosts.len(), "host")))
    } else if counts.unexplained_failures > 0 {
        (Mark::Failed, format!("{} failed.", cases(counts.unexplained_failures)))
    } else if problems.iter().any(|problem| problem.kind == ProblemKind::NoFile) {
        (Mark::Failed, "Not every planned step left results.".to_owned())
    } else if !problems.is_empty() || counts.missing > 0 {
        (Mark::Failed, "A run did not end well.".to_owned())
    } else if has_outliers {
        (Mark::Failed, "Part of the system is slower than the rest.".to_owned())
    } else if counts.known_findings > 0 {
        (Mark::Undecided, format!("The checks found {known_bugs}, and no new bug."))
    } else if counts.failed > 0 {
        (Mark::Undecided, format!("{} failed once and then passed.", cases(counts.failed)))
    } else if counts.measured + counts.correct + counts.untrusted == 0 {
        (Mark::Failed, "Nothing was measured.".to_owned())
    } else if counts.untrusted > 0 {
        (Mark::Undecided, format!("{} gave no value that can be trusted.", cases(counts.untrusted)))
    } else if counts.skipped > 0 {
        (Mark::Undecided, format!("{} could not run here.", cases(counts.skipped)))
    } else if counts.not_fully_checked > 0 {
        (Mark::Undecided, "Everything ran, but not all data was checked.".to_owned())
    } else {
        (Mark::Passed, "Everything ran, and all data arrived intact.".to_owned())
    }
}

/// One sentence for each kind of warning that cases have.
fn describe_kinds<'a>(warnings: impl Iterator<Item = &'a Warning>) -> impl Iterator<Item = String> {
    warnings.unique_by(|warning| &warning.code).map(|warning| {
        // A warning is a cause, a semicolon and a remedy. The remedy is shown under Warnings.
        let cause = warning.message.split(';').next().unwrap_or_default();
        format!("For some cases, {cause}.")
    })
}

fn at_most(mut points: impl Iterator<Item = String>, noun: &str, section: &str) -> Vec<String> {
    let mut shown = points.by_ref().take(MAX_POINTS).collect_vec();
    let more = points.count();
    if more > 0 {
        shown.push(format!("The section {section} has {}.", plural(more, &format!("more {noun}"))));
    }
    shown
}
