//! Writes the top of the page, which tells a reader whether all is well.

use crate::Dataset;
use crate::dataset::{Basis, DataCheck, Outcome, Problem, ProblemKind};
use itertools::Itertools;
use maud::{Markup, html};
use results::hosts::fold_hosts;
use results::units::plural;
use results::{Warning, WarningCode};

/// The panel lists this many problems, and this many warnings. The rest are under Warnings.
const MAX_POINTS: usize = 5;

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
    wrong_data: usize,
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
                    counts.wrong_data += usize::from(failure.is_wrong_data);
                }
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
    let problems =
        dataset.problems().filter(|problem| problem.kind != ProblemKind::HasFindings).collect_vec();
    let warnings = dataset.setups.iter().flat_map(|setup| setup.warnings());
    let (outliers, other_warnings): (Vec<&Warning>, Vec<&Warning>) = warnings
        .unique_by(|warning| &warning.message)
        .partition(|warning| matches!(warning.code, WarningCode::SlowRank | WarningCode::SlowLink));
    let findings = dataset.setups.iter().map(|setup| setup.findings().count()).sum();
    let dead_hosts = dataset.dead_hosts();
    let (class, headline) =
        headline(&counts, findings, &problems, &dead_hosts, !outliers.is_empty());

    let mut points = vec![counts.sentence()];
    if !dead_hosts.is_empty() {
        points.push(format!("No rank could run on {}.", fold_hosts(&dead_hosts)));
    }
    let slow_hosts = dataset.slow_hosts();
    if !slow_hosts.is_empty() {
        points.push(format!("Slower than the other hosts: {}.", fold_hosts(&slow_hosts)));
    }
    points.extend(at_most(problems.iter().map(|problem| problem.message.clone()), "problem"));
    let run_warnings =
        outliers.iter().chain(&other_warnings).map(|warning| warning.message.clone());
    points.extend(at_most(run_warnings.chain(case_warnings(dataset)), "warning"));
    points.push(Basis::of(dataset.cases()).statement);
    html! {
        .health.(class) {
            b { (headline) }
            ul { @for point in points { li { (point) } } }
        }
    }
}

/// The style of the panel, and the worst news in one sentence.
fn headline(
    counts: &Counts,
    findings: usize,
    problems: &[&Problem],
    dead_hosts: &[String],
    has_outliers: bool,
) -> (&'static str, String) {
    let cases = |count: usize| plural(count, "case");
    if findings > 0 {
        ("bad", format!("The checks found {}.", plural(findings, "bug")))
    } else if counts.wrong_data > 0 {
        ("bad", format!("Data arrived wrong in {}.", cases(counts.wrong_data)))
    } else if problems.iter().any(|problem| problem.is_wrong_data) {
        ("bad", "Data arrived wrong.".to_owned())
    } else if !dead_hosts.is_empty() {
        ("bad", format!("{} could not be measured.", plural(dead_hosts.len(), "host")))
    } else if counts.failed > 0 {
        ("bad", format!("{} failed.", cases(counts.failed)))
    } else if problems.iter().any(|problem| problem.kind == ProblemKind::NoFile) {
        ("bad", "Not every planned step left results.".to_owned())
    } else if !problems.is_empty() || counts.missing > 0 {
        ("bad", "A run did not end well.".to_owned())
    } else if counts.measured + counts.correct + counts.untrusted == 0 {
        ("bad", "Nothing was measured.".to_owned())
    } else if has_outliers {
        ("doubtful", "Part of the system is slower than the rest.".to_owned())
    } else if counts.untrusted > 0 {
        ("doubtful", format!("{} gave no value that can be trusted.", cases(counts.untrusted)))
    } else if counts.skipped > 0 {
        ("doubtful", format!("{} could not run here.", cases(counts.skipped)))
    } else if counts.not_fully_checked > 0 {
        ("doubtful", "Everything ran, but not all data was checked.".to_owned())
    } else {
        ("good", "Everything ran, and all data arrived intact.".to_owned())
    }
}

/// One sentence for each kind of warning that cases have, unless their plan expected it.
fn case_warnings(dataset: &Dataset) -> impl Iterator<Item = String> {
    let warnings = dataset.cases().flat_map(|located| located.case.unexpected_warnings());
    let kinds = warnings.unique_by(|warning| &warning.code);
    kinds.filter(|warning| warning.code != WarningCode::Imprecise).map(|warning| {
        // A warning is a cause, a semicolon and a remedy. The remedy is shown under Warnings.
        let cause = warning.message.split(';').next().unwrap_or_default();
        format!("For some cases, {cause}.")
    })
}

fn at_most(mut points: impl Iterator<Item = String>, noun: &str) -> Vec<String> {
    let mut shown = points.by_ref().take(MAX_POINTS).collect_vec();
    let more = points.count();
    if more > 0 {
        shown.push(format!("Warnings has {}.", plural(more, &format!("more {noun}"))));
    }
    shown
}
