//! The top of the page, for a reader who does not know the benchmarks: is all well, and how fast?

use super::html::{Html, html};
use super::links;
use crate::analysis::runs::{self, Run};
use crate::analysis::setup::IMPRECISE;
use crate::analysis::text::abridged;
use bench_core::results::{Better, CaseRecord, CaseStatus, Metric, Verified};
use bench_core::units::{self, figure, plural};
use indexmap::IndexMap;
use itertools::Itertools;

/// The `key:value` parts of a case's name.
pub fn parts(case: &CaseRecord) -> impl Iterator<Item = &str> {
    case.name[case.benchmark().len()..].split('/').filter(|part| !part.is_empty())
}

/// Parts of a name as people say them, such as `put, fence, 2 threads, 4 KiB`.
pub fn describe<'a>(parts: impl Iterator<Item = &'a str>) -> String {
    let words = |part: &str| {
        let (key, value) = part.split_once(':').unwrap_or(("", part));
        match (key, value.parse::<u64>()) {
            ("size", Ok(bytes)) => units::size(bytes),
            ("data", Ok(words)) => format!("{} table", units::size(words.saturating_mul(8))),
            ("threads", Ok(count)) => plural(count as usize, "thread"),
            ("" | "op" | "sync" | "backend" | "pattern" | "mode" | "memory", _) => value.to_owned(),
            _ => format!("{} {value}", key.replace('_', " ")),
        }
    };
    parts.map(words).join(", ")
}

/// A metric's name as words.
pub fn metric_title(name: &str) -> String {
    name.replace('_', " ")
}

/// The runs, hosts and dates.
pub fn subtitle(runs: &[Run]) -> String {
    let hosts = runs.iter().flat_map(|run| &run.hosts).filter(|host| !host.is_empty()).unique();
    let days = runs.iter().filter_map(|run| run.started).minmax().into_option();
    let days =
        days.map(|(first, last)| [first, last].iter().map(|&time| day(time)).dedup().join(" to "));
    let names = abridged(runs.iter().map(|run| &run.name).unique(), 6);
    [names, abridged(hosts, 4), days.unwrap_or_default()]
        .iter()
        .filter(|text| !text.is_empty())
        .join(" · ")
}

/// The date in UTC, as `2026-03-31`.
fn day(seconds: u64) -> String {
    let leap = |year: u64| {
        year.is_multiple_of(4) && (!year.is_multiple_of(100) || year.is_multiple_of(400))
    };
    let mut left = seconds / 86_400;
    for year in 1970..10_000 {
        let lengths = [31, 28 + u64::from(leap(year)), 31, 30, 31, 30, 31, 31, 30, 31, 30, 31];
        for (month, length) in (1..).zip(lengths) {
            if left < length {
                return format!("{year}-{month:02}-{:02}", left + 1);
            }
            left -= length;
        }
    }
    "an unknown date".to_owned()
}

/// The state of the runs in a few sentences, then a card for each benchmark.
pub fn section(runs: &[Run]) -> Html {
    let mut benchmarks = IndexMap::<_, Vec<Entry>>::new();
    for run in runs {
        for case in run.cases.iter().filter(|case| links::ends(case).is_none()) {
            if let Some(metric) = case.headline_metric() {
                let key = (case.benchmark(), &case.headline, &metric.unit);
                benchmarks.entry(key).or_default().push(Entry { run, case, metric });
            }
        }
    }
    let cards = benchmarks.values().map(|entries| card(entries));
    let cards: Html = cards.chain(links::matrices(runs).iter().map(link_card)).collect();
    let meanings = runs
        .iter()
        .map(|run| run.launches)
        .sorted()
        .dedup()
        .map(runs::interval_meaning)
        .join(", or ");
    let overlaid = runs.iter().tuple_combinations().any(|(a, b)| a.shares_a_case(b));
    let caution = if overlaid {
        " Launches of the same program often differ by 30%, so ask \"farside compare\" whether a difference is real."
    } else {
        ""
    };
    html!(
        "{}<div class=\"cards\">\n{}</div>\n<p class=\"small\">Each figure, and each point and band below, is {}.{}</p>\n",
        health(runs),
        cards,
        meanings,
        caution
    )
}

fn health(runs: &[Run]) -> Html {
    let count = |wanted: fn(&CaseRecord) -> bool| {
        runs.iter().flat_map(|run| &run.cases).filter(|case| wanted(case)).count()
    };
    let measured = count(|case| case.status == CaseStatus::Ok);
    let unchecked =
        count(|case| case.status == CaseStatus::Ok && case.verified != Verified::Passed);
    let wrong = count(|case| case.verified == Verified::Failed);
    let failed = count(|case| case.status == CaseStatus::Failed);
    let skipped = count(|case| case.status == CaseStatus::Skipped);
    let imprecise = count(|case| case.warnings.iter().any(|warning| warning.code == IMPRECISE));
    let doubts = runs.iter().flat_map(|run| &run.cases).flat_map(|case| &case.warnings);
    let doubts =
        doubts.filter(|warning| warning.code != IMPRECISE).unique_by(|warning| &warning.code);
    let (outliers, remarks): (Vec<_>, Vec<_>) = runs
        .iter()
        .flat_map(|run| &run.warnings)
        .unique_by(|warning| &warning.message)
        .partition(|warning| ["slow-rank", "slow-link"].contains(&warning.code.as_str()));
    let ended_badly = runs.iter().any(|run| !run.errors.is_empty());

    let (class, headline) = match () {
        _ if wrong > 0 => ("bad", format!("Data arrived wrong in {}.", plural(wrong, "case"))),
        _ if failed > 0 => ("bad", format!("{} failed.", plural(failed, "case"))),
        _ if ended_badly => ("bad", "A run did not end well.".to_owned()),
        _ if measured == 0 => ("bad", "Nothing was measured.".to_owned()),
        _ if !outliers.is_empty() => {
            ("doubtful", "Part of the system is slower than the rest.".to_owned())
        }
        _ if unchecked > 0 => {
            ("doubtful", "Everything ran, but not all data was checked.".to_owned())
        }
        _ => ("good", "Everything ran, and all data arrived intact.".to_owned()),
    };
    let counts = [
        (failed, "failed"),
        (skipped, "skipped as unsupported"),
        (unchecked, "not checked"),
        (imprecise, "less precise than asked for"),
    ];
    let counts = counts
        .iter()
        .filter(|(count, _)| *count > 0)
        .map(|(count, words)| format!(", {count} {words}"));
    let mut findings = vec![format!("{} measured{}.", plural(measured, "case"), counts.format(""))];
    for run in runs {
        findings.extend(
            run.errors.iter().map(|error| format!("{} ({}): {error}", run.program, run.name)),
        );
    }
    findings.extend(outliers.iter().chain(&remarks).map(|warning| warning.message.clone()));
    // A warning is a cause, a semicolon and a remedy. The remedy can wait for its own section.
    let causes = doubts.filter_map(|warning| warning.message.split(';').next());
    findings.extend(causes.map(|cause| format!("For some cases, {cause}.")));
    if findings.len() > 6 {
        let more = findings.drain(5..).count();
        findings.push(format!("{more} more findings are under Warnings."));
    }
    let talkers = || runs.iter().filter(|run| run.ranks > 1);
    if talkers().count() > 0 && talkers().all(|run| run.hosts.len() == 1) {
        findings.push(
            "All ranks shared one host, so these figures say nothing about a network.".to_owned(),
        );
    }
    let findings: Html = findings.iter().map(|finding| html!("<li>{}</li>", finding)).collect();
    html!("<div class=\"health {}\"><b>{}</b><ul>{}</ul></div>\n", class, headline, findings)
}

/// One run's figure for one case.
struct Entry<'a> {
    run: &'a Run,
    case: &'a CaseRecord,
    metric: &'a Metric,
}

/// The case that stands for a benchmark: the best of those that the most runs measured. A table
/// that fits in cache or a tiny message's overlap would flatter, so there the largest is taken.
/// The bare accesses that GUPS measures as its ceiling are no updates.
fn representative<'a>(entries: &'a [Entry]) -> &'a Entry<'a> {
    let measured_by = entries.iter().map(|entry| &entry.case.name).counts();
    let rank = |Entry { case, metric, .. }: &Entry| {
        let size = if metric.unit == "1" { case.count("size") } else { case.count("data") };
        let merit = if metric.better == Better::Higher { metric.value } else { -metric.value };
        let ceiling = parts(case).any(|part| ["op:read", "op:bare"].contains(&part));
        ((!ceiling, measured_by[&case.name], size), merit)
    };
    let order =
        |a: &&Entry, b: &&Entry| rank(a).partial_cmp(&rank(b)).unwrap_or(std::cmp::Ordering::Equal);
    entries.iter().max_by(order).expect("a benchmark has a case")
}

fn card(entries: &[Entry]) -> Html {
    let Entry { case, metric, .. } = representative(entries);
    let title = match case.headline.as_str() {
        "message_rate" => "Most messages a second".to_owned(),
        "update_rate" => "Updates a second".to_owned(),
        "bandwidth" => "Most data a second".to_owned(),
        "latency" => "Shortest delay".to_owned(),
        "round_trip" => "Shortest round trip".to_owned(),
        "overlap" => "Transfer time hidden".to_owned(),
        other => metric_title(other),
    };
    let shown: Vec<_> = entries.iter().filter(|entry| entry.case.name == case.name).collect();
    let largest = shown.iter().map(|entry| entry.metric.value).fold(f64::MIN_POSITIVE, f64::max);
    let bar = |Entry { run, metric, .. }: &&Entry| {
        let width = format!("{:.0}", (metric.value / largest).max(0.0) * 100.0);
        let figure = figure(metric.value, &metric.unit);
        html!(
            "<p class=\"bar\"><b>{}</b> {}<i style=\"width:{}%\"></i></p>",
            figure,
            run.name,
            width
        )
    };
    let figures = match shown[..] {
        [_] => html!("<p class=\"big\">{}</p>", figure(metric.value, &metric.unit)),
        _ => shown.iter().map(bar).collect(),
    };
    let library = shown
        .iter()
        .map(|entry| &entry.run.library)
        .all_equal_value()
        .ok()
        .and_then(Option::as_ref);
    let setting = describe(parts(case));
    let details = [&setting].into_iter().chain(library).chain(&case.note);
    framed(&title, &figures, case.benchmark(), &details.filter(|text| !text.is_empty()).join("; "))
}

fn link_card(matrix: &links::Matrix) -> Html {
    let (case, metric) = matrix.example;
    let [_, typical, worst] = matrix.spread().map(|value| figure(value, &metric.unit));
    let (links, setting) =
        (plural(matrix.values.len(), "link"), describe(matrix.parts.iter().copied()));
    framed(
        &format!("Typical link {}", metric_title(&case.headline)),
        &html!("<p class=\"big\">{}</p>", typical),
        case.benchmark(),
        &format!("{setting}; the worst of {links} has {worst} ({})", matrix.run.name),
    )
}

fn framed(title: &str, figures: &Html, benchmark: &str, details: &str) -> Html {
    html!(
        "<div class=\"card\"><h3>{}</h3>{}<p class=\"small\"><b>{}</b> {}</p></div>\n",
        title,
        figures,
        benchmark,
        details
    )
}

#[cfg(test)]
mod tests {
    #[test]
    fn dates_follow_the_leap_years() {
        let days = [0, 951_868_799, 951_868_800, 4_107_542_400].map(super::day);
        assert_eq!(days, ["1970-01-01", "2000-02-29", "2000-03-01", "2100-03-01"]);
    }
}
