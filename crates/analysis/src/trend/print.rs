//! A trend as text, and as a page of charts.

use super::shifts::{CaseTrend, Trend};
use crate::grouping::grouped;
use crate::output::text::{self, Style, day};
use crate::report::axis::ChartAxis;
use crate::report::html::{self as page, Section};
use crate::report::plot::{self, Figure, Point, Series};
use crate::statistics::change_points::SHORTEST;
use itertools::{Itertools, chain};
use maud::html;
use results::units::{figure, plural};
use std::collections::BTreeSet;

const SHIFTS: [&str; 5] = ["Case", ">Before", ">After", ">Change", "Now"];
const CHANGES: [&str; 4] = ["Set-up changed in", "On", "From", "To"];
/// Few enough for a browser.
const MOST_CHARTS: usize = 400;

/// The shifts of one day: a sentence, the cases, and what changed in their set-up.
struct Day {
    title: String,
    shifts: Vec<[String; 5]>,
    changes: Vec<[String; 4]>,
}

fn days(trend: &Trend) -> impl Iterator<Item = Day> {
    grouped(trend.shifts(), |it| day(it.1.run.started)).map(|shifts| {
        let values = |it: &BTreeSet<String>| {
            if it.is_empty() { "(none)".to_owned() } else { text::abridged(it, 3) }
        };
        let changes = shifts.iter().flat_map(|it| &it.1.changes);
        let changes = changes
            .map(|it| [it.setting.clone(), day(it.run.started), values(&it.old), values(&it.new)])
            .unique()
            .collect_vec();
        let files = text::abridged(shifts.iter().map(|it| &it.1.run.file).unique(), 2);
        let cause =
            if changes.is_empty() { " Nothing that is recorded changed there." } else { "" };
        let title = format!(
            "{}: {} shifted, first in {files}.{cause}",
            day(shifts[0].1.run.started),
            plural(shifts.len(), "case")
        );
        let rows = shifts.iter().map(|(case, it)| {
            let [before, after] = [it.before, it.after].map(|it| figure(it, &case.unit));
            [
                case.name.to_owned(),
                before,
                after,
                text::change(it.change, &case.unit),
                it.direction.to_owned(),
            ]
        });
        Day { title, shifts: rows.collect(), changes }
    })
}

fn span(trend: &Trend) -> String {
    let days =
        [&trend.first, &trend.last].into_iter().map(|it| day(it.started)).dedup().join(" to ");
    format!("{}, {days}", plural(trend.launches, "result file"))
}

/// The counts, and then whatever limits them.
fn conclusion(trend: &Trend) -> Vec<String> {
    let count = |wanted: fn(&&CaseTrend) -> bool| trend.cases.iter().filter(wanted).count();
    let (shifted, short) = (count(|it| !it.shifts.is_empty()), count(|it| it.runs < 2 * SHORTEST));
    let left_out: usize = trend.cases.iter().map(|it| it.left_out).sum();
    let failing = trend.cases.iter().filter_map(|it| {
        Some(format!(
            "{} since {} ({})",
            it.name,
            day(it.failing_since.as_ref()?.started),
            it.failure.as_ref()?
        ))
    });
    let failing = Some(text::abridged(failing, 3)).filter(|it| !it.is_empty());
    let lines = chain!(
        [format!(
            "{shifted} of {} shifted by more than {}%.",
            plural(trend.cases.len(), "case"),
            (trend.threshold * 100.0) as f32
        )],
        failing.map(|cases| format!("Still failing: {cases}.")),
        (short > 0).then(|| format!(
            "{} had under {} runs, too few to show a shift.",
            plural(short, "case"),
            2 * SHORTEST
        )),
        (left_out > 0).then(|| format!(
            "Left out as untrusted, skipped, missing or failed: {}.",
            plural(left_out, "value")
        )),
        (!trend.never_measured.is_empty()).then(|| format!(
            "These cases have never had a value, and still fail: {}.",
            text::abridged(&trend.never_measured, 3)
        )),
        (!trend.missing.is_empty()).then(|| format!(
            "Planned launches are missing: {}.",
            text::abridged(&trend.missing, 3)
        )),
        [trend.basis.statement.clone()],
    );
    lines.collect()
}

pub fn text(trend: &Trend, style: Style) -> String {
    let day = |Day { title, shifts, changes }| {
        let changes =
            if changes.is_empty() { String::new() } else { style.table(CHANGES, changes) };
        style.paragraph(&title) + &style.table(SHIFTS, shifts) + &changes
    };
    days(trend).map(day).join("")
        + &style.paragraph(&format!("{}: {}", span(trend), conclusion(trend).join(" ")))
}

fn chart(case: &CaseTrend) -> Figure {
    let point = |x: f64, y: f64| Point { x, y, low: y, high: y };
    let runs =
        case.values.iter().map(|&(started, value)| point(started as f64, value)).collect_vec();
    let steps = case
        .shifts
        .iter()
        .flat_map(|it| [point(runs[it.index - 1].x, it.before), point(runs[it.index].x, it.after)]);
    let start = case.shifts.first().map(|it| point(runs[0].x, it.before));
    let end = case.shifts.last().map(|it| point(runs[runs.len() - 1].x, it.after));
    let level = chain!(start, steps, end).collect_vec();
    let x = ChartAxis::dates(runs.iter().map(|it| it.x));
    let y = ChartAxis::linear(runs.iter().map(|it| it.y), &case.unit);
    let lines = [("runs", runs), ("level", level)].into_iter().filter(|it| !it.1.is_empty());
    let lines = lines
        .map(|(label, points)| Series { label: label.to_owned(), points, ideal: None })
        .collect_vec();
    let shifts = case
        .shifts
        .iter()
        .map(|it| format!("{} on {}", text::change(it.change, &case.unit), day(it.run.started)));
    let subtitle = chain([plural(case.runs, "run")], shifts).join(", ");
    plot::lines(&lines, [&x, &y], ["Date", case.metric.as_str()], &[])
        .titled(case.name.to_owned(), subtitle)
}

pub fn page(trend: &Trend) -> String {
    let is_bad = |it: &CaseTrend| {
        it.failure.is_some() || it.shifts.last().is_some_and(|it| it.direction == "worse")
    };
    let conclusion = conclusion(trend);
    let summary = html! {
        .health.(if trend.cases.iter().any(is_bad) || !trend.never_measured.is_empty() { "bad" } else { "good" }) {
            b { (conclusion[0]) }
            ul { @for line in &conclusion[1..] { li { (line) } } }
        }
        @for Day { title, shifts, changes } in days(trend) {
            p { (title) }
            (page::table("cases", SHIFTS, shifts))
            @if !changes.is_empty() { (page::table("changes", CHANGES, changes)) }
        }
    };
    let (shifted, steady): (Vec<_>, Vec<_>) =
        trend.cases.iter().partition(|it| !it.shifts.is_empty());
    let charts = |cases: Vec<&CaseTrend>| plot::grid(cases.into_iter().map(chart), MOST_CHARTS);
    let sections: Vec<Section> =
        vec![("Summary", summary), ("Shifted", charts(shifted)), ("Steady", charts(steady))];
    page::page("Farside trend", &span(trend), sections)
}
