//! Writes the verdicts of `farside accept` as text, as JUnit XML, and as an HTML page to sign.

use super::acceptance::Acceptance;
use super::answer::{JudgedCase, JudgedLimit, SlowHost};
use super::judgement::Verdict;
use crate::Dataset;
use crate::output::html::{Mark, verdict_table};
use crate::output::junit::{self, Defect, DefectKind, Suite, Test};
use crate::output::text::{self, Style};
use crate::report;
use itertools::{Itertools, chain};
use maud::{Markup, html};
use results::hosts::fold_hosts;
use results::units::{Scale, format_value, plural};

const HEADINGS: [&str; 5] = ["Case", "Limit", ">Value", ">Margin", "Verdict"];

/// For each limit, text and the page name this many of the cases that did not pass.
const CASES_NAMED: usize = 10;

/// What a limit demands, such as `bandwidth >= 20 GB/s`.
fn demand(limit: &JudgedLimit) -> String {
    let min = limit.min.as_ref().map(|min| format!(">= {min}"));
    let max = limit.max.as_ref().map(|max| format!("<= {max}"));
    let metric = limit.metric.as_ref().map_or("", |metric| metric.as_str());
    let network = if limit.network { "over a network" } else { "" };
    let pairs = if limit.every_pair { "for every pair" } else { "" };
    text::joined([metric, &chain(min, max).join(", "), network, pairs], " ")
}

fn title(limit: &JudgedLimit) -> String {
    format!("{}: {}", limit.case, demand(limit))
}

fn margin(limit: &JudgedLimit) -> String {
    let value = limit.cases.first().and_then(|case| case.value.as_ref());
    value
        .zip(limit.margin)
        .map_or("-".to_owned(), |(value, margin)| text::change(margin, &value.unit))
}

/// A limit, with the value of its worst case.
fn row(limit: &JudgedLimit) -> [String; 5] {
    let worst = limit.cases.first().and_then(|case| case.value.as_ref());
    let value = worst.map_or("-".to_owned(), |value| format_value(value.value, &value.unit));
    [limit.case.clone(), demand(limit), value, margin(limit), limit.verdict.to_string()]
}

fn describe(case: &JudgedCase) -> String {
    let value = case.value.as_ref().map(|value| {
        let scale = Scale::of(value.value, &value.unit);
        let median = format_value(value.value, &value.unit);
        match text::interval([value.low, value.high], |end| scale.number(end)) {
            None => median,
            Some(interval) if case.launches == 1 => {
                format!("{median} ({interval} within one launch)")
            }
            Some(interval) => format!("{median} ({interval} over {} launches)", case.launches),
        }
    });
    let hosts = match text::hosts(&case.hosts, 4) {
        hosts if hosts.is_empty() || case.slow_host.is_some() => String::new(),
        hosts => format!(" on {hosts}"),
    };
    format!("{}{hosts} in {}: {}", case.name, case.setup, chain(&value, &case.reason).join("; "))
}

/// Why a limit did not pass, with one line for each slow host and for each other case.
fn causes(limit: &JudgedLimit, most: usize) -> Vec<String> {
    let mut lines = Vec::new();
    let mut remaining = limit.cases_not_passed;
    for SlowHost { host, cases_not_passed } in limit.slow_hosts.iter().take(most) {
        let mut line = format!("{host} is slow in {}", plural(*cases_not_passed, "result"));
        if let Some(worst) = limit.cases.iter().find(|case| case.slow_host.as_ref() == Some(host)) {
            line += &format!(". The worst is {}", describe(worst));
        }
        lines.push(line);
        remaining -= cases_not_passed;
    }
    let not_passed = limit.cases.iter().filter(|case| case.verdict != Verdict::Passed);
    for case in not_passed.filter(|case| case.slow_host.is_none()).take(most) {
        lines.push(describe(case));
        remaining -= 1;
    }
    if remaining > 0 {
        lines.push(format!("and {remaining} more"));
    }
    lines.extend(limit.lacking.iter().cloned());
    lines
}

fn limits_not_passed(acceptance: &Acceptance) -> impl Iterator<Item = &JudgedLimit> {
    let not_passed = acceptance.limits.iter().filter(|limit| limit.verdict != Verdict::Passed);
    not_passed.sorted_by_key(|limit| limit.verdict)
}

fn conclusion(acceptance: &Acceptance) -> String {
    let counts = acceptance.summary.iter().filter(|(_, count)| **count > 0);
    let counts = counts.map(|(verdict, count)| format!("{count} {verdict}")).join(", ");
    let counts = format!("of {}, {counts}", plural(acceptance.limits.len(), "limit"));
    let counts = chain([counts], acceptance.faulty_hosts()).join("; ");
    match acceptance.verdict {
        Verdict::Passed => format!("Accepted: {counts}."),
        _ if acceptance.wrong_data.is_empty() => format!("Not accepted: {counts}."),
        _ => format!("Not accepted: data was wrong; {counts}."),
    }
}

/// The lists of runs that went wrong, each with its title.
fn run_lists(acceptance: &Acceptance) -> impl Iterator<Item = (&'static str, &Vec<String>)> {
    let lists = [
        ("Wrong data blocks acceptance, whatever the limits say:", &acceptance.wrong_data),
        ("These runs had problems:", &acceptance.incomplete),
    ];
    lists.into_iter().filter(|(_, runs)| !runs.is_empty())
}

/// What the verdict rests on, and what it does not cover.
fn scope(acceptance: &Acceptance) -> Vec<String> {
    let mut paragraphs = vec![acceptance.basis.statement.clone()];
    if !acceptance.required_hosts.is_empty() {
        let hosts = text::hosts(&acceptance.required_hosts, 8);
        paragraphs.push(format!("Every limit needs a result on each of these hosts: {hosts}."));
    }
    if acceptance.uncovered > 0 {
        paragraphs.push(format!(
            "No limit covers {}: {}.",
            plural(acceptance.uncovered, "case"),
            text::abridged(&acceptance.uncovered_cases, 2)
        ));
    }
    paragraphs
}

pub fn text(acceptance: &Acceptance, style: Style) -> String {
    let mut text = style.table(HEADINGS, acceptance.limits.iter().map(row));
    for limit in limits_not_passed(acceptance) {
        let state = if limit.verdict == Verdict::Failed { "not met" } else { "undecided" };
        text += &style.list(&format!("{} is {state}:", title(limit)), causes(limit, CASES_NAMED));
    }
    for (title, runs) in run_lists(acceptance) {
        text += &style.list(title, runs.iter().cloned());
    }
    for paragraph in scope(acceptance) {
        text += &style.paragraph(&paragraph);
    }
    text + &style.paragraph(&conclusion(acceptance))
}

/// An undecided limit is an error, so that no CI server takes it for a pass.
pub fn junit(acceptance: &Acceptance) -> String {
    let of_limit = |limit: &JudgedLimit| {
        let kind = match limit.verdict {
            Verdict::Failed => Some(DefectKind::Failure),
            Verdict::Undecided => Some(DefectKind::Error),
            Verdict::Passed => None,
        };
        let defect = kind.map(|kind| Defect {
            kind,
            message: format!("{}, margin {}", limit.verdict, margin(limit)),
            details: causes(limit, usize::MAX).join("\n"),
        });
        Test { class: "accept".to_owned(), name: title(limit), defect }
    };
    let mut tests = acceptance.limits.iter().map(of_limit).collect_vec();
    if !acceptance.wrong_data.is_empty() {
        let defect = Defect {
            kind: DefectKind::Failure,
            message: "data was wrong".to_owned(),
            details: acceptance.wrong_data.join("\n"),
        };
        let name = "no data is wrong".to_owned();
        tests.push(Test { class: "accept".to_owned(), name, defect: Some(defect) });
    }
    if !acceptance.dead_hosts.is_empty() {
        let defect = Defect {
            kind: DefectKind::Failure,
            message: format!("no rank could run on {}", fold_hosts(&acceptance.dead_hosts)),
            details: acceptance.dead_hosts.join("\n"),
        };
        let name = "no host is dead".to_owned();
        tests.push(Test { class: "accept".to_owned(), name, defect: Some(defect) });
    }
    let mut basis = acceptance.basis.clone();
    basis.statement = scope(acceptance).join(" ");
    junit::document(&[Suite { name: "farside accept".to_owned(), basis, tests }])
}

/// The report on `dataset`, opening with the verdicts and a place to sign.
pub fn page(acceptance: &Acceptance, dataset: &Dataset) -> String {
    report::page(dataset, Some(report::Section::new("Acceptance", section(acceptance))))
}

fn mark(verdict: Verdict) -> Mark {
    match verdict {
        Verdict::Failed => Mark::Failed,
        Verdict::Undecided => Mark::Undecided,
        Verdict::Passed => Mark::Passed,
    }
}

fn section(acceptance: &Acceptance) -> Markup {
    let files = chain([&acceptance.limits_file], &acceptance.result_files);
    let checksums = files.map(|file| format!("{}  {}\n", file.sha256, file.file)).join("");
    let rows = acceptance.limits.iter().map(|limit| (mark(limit.verdict), row(limit)));
    html! {
        .health.(if acceptance.verdict == Verdict::Passed { "good" } else { "bad" }) {
            b { (conclusion(acceptance)) }
            ul {
                @for limit in limits_not_passed(acceptance) {
                    li { (title(limit)) ul { @for cause in causes(limit, CASES_NAMED) { li { (cause) } } } }
                }
                @for (title, runs) in run_lists(acceptance) {
                    li { (title) ul { @for run in runs { li { (run) } } } }
                }
            }
        }
        @for paragraph in scope(acceptance) { p { (paragraph) } }
        p.small {
            "A limit passes if the whole interval of each of its cases meets it, in every set-up, \
             with checked data. The value shown is that of its worst case."
        }
        (verdict_table("limits", HEADINGS, rows))
        p.small {
            "These are the SHA-256 checksums of the limits and of the results. To verify them, save \
             the lines in a file and run sha256sum --check on it."
        }
        pre.checksums { (checksums) }
        .signatures {
            @for party in ["For the supplier", "For the customer"] {
                div { b { (party) } p { "Name" } p { "Date" } p { "Signature" } }
            }
        }
    }
}
