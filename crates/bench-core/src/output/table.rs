//! The default table. Its columns follow from the plan, so rows can appear as they are measured.

use crate::results::{CaseRecord, CaseStatus, Environment, Metric, Value, Verified};
use crate::units::{self, Scale, plural};
use crate::{Figure, Spec};
use std::collections::{BTreeMap, HashSet};

/// The most threads whose own rates are printed; the result file has them all.
const LISTED_WORKERS: usize = 8;

pub(super) struct Table {
    /// Each run of cases with the same benchmark and figure, by its first case.
    upcoming: BTreeMap<usize, Section>,
    current: Option<Section>,
}

struct Section {
    title: String,
    columns: Vec<Column>,
}

struct Column {
    heading: String,
    width: usize,
    content: Content,
}

enum Content {
    Parameter(&'static str),
    Metric(&'static str),
    /// A metric or a detail.
    Found(&'static str),
    Interval,
    Samples,
}

impl Table {
    pub fn new(specs: &[&Spec], environment: &Environment) -> Self {
        let hosts: HashSet<_> = environment.ranks.iter().map(|rank| &rank.host).collect();
        let ranks = plural(environment.ranks.len(), "rank");
        let set_up = match &environment.library {
            Some(library) => format!("{library}, {ranks} on {}", plural(hosts.len(), "host")),
            None => environment.ranks[0].cpu_model.clone().unwrap_or(ranks),
        };
        let set_up = match &environment.ranks[0].gpu {
            Some(gpu) => format!("{set_up}, {gpu}"),
            None => set_up,
        };
        let (mut upcoming, mut first) = (BTreeMap::new(), 0);
        for group in specs.chunk_by(|a, b| (a.benchmark, a.figure) == (b.benchmark, b.figure)) {
            upcoming.insert(first, Section::new(group, &set_up));
            first += group.len();
        }
        Self { upcoming, current: None }
    }

    /// The title and headings, if this case starts a section.
    pub fn begin(&mut self, index: usize) -> Option<String> {
        let section = self.upcoming.remove(&index)?;
        let mut text = format!("{}{}", if index == 0 { "" } else { "\n" }, section.title);
        if !section.columns.is_empty() {
            let headings = section.columns.iter().map(|column| column.cell(&column.heading));
            text += &format!("\n{}  data\n", headings.collect::<String>());
        }
        self.current = Some(section);
        Some(text)
    }

    pub fn row(&self, case: &CaseRecord) -> String {
        let Some(section) = self.current.as_ref().filter(|section| !section.columns.is_empty())
        else {
            return String::new();
        };
        let shown = section.columns.iter().filter(|column| {
            case.status == CaseStatus::Ok || matches!(column.content, Content::Parameter(_))
        });
        let cells: String = shown.map(|column| column.cell(&column.content.of(case))).collect();
        let outcome = match (case.status, case.verified) {
            (CaseStatus::Skipped, _) => {
                format!("skipped: {}", case.reason.as_deref().unwrap_or_default())
            }
            (CaseStatus::Failed, _) => "FAILED".to_owned(),
            (_, Verified::Passed) => "checked".to_owned(),
            _ => "unchecked".to_owned(),
        };
        let codes: Vec<_> = case.warnings.iter().map(|warning| warning.code.as_str()).collect();
        let flags =
            if codes.is_empty() { String::new() } else { format!("  [{}]", codes.join(", ")) };
        format!("{cells}  {outcome}{flags}\n{}", workers(case))
    }
}

/// A line for each thread's own figure.
fn workers(case: &CaseRecord) -> String {
    let mut text = String::new();
    for worker in case.workers.iter().filter(|_| case.workers.len() <= LISTED_WORKERS) {
        let Some(own) = worker.metrics.get(&case.headline) else { continue };
        text += &format!("      rank {} thread {}: {}", worker.rank, worker.thread, figure(own));
        if let Some(efficiency) = worker.metrics.get("efficiency") {
            text += &format!(", efficiency {}", figure(efficiency));
        }
        text.push('\n');
    }
    text
}

impl Section {
    fn new(specs: &[&Spec], set_up: &str) -> Self {
        let first = specs[0];
        let mut values: Vec<(&'static str, HashSet<String>)> = Vec::new();
        for spec in specs {
            // A parameter that earlier cases lack goes after the one that it follows here.
            let mut next = 0;
            for (key, value) in spec.parameters() {
                let index =
                    values.iter().position(|(known, _)| *known == key).unwrap_or_else(|| {
                        values.insert(next, (key, HashSet::new()));
                        next
                    });
                values[index].1.insert(parameter(key, value));
                next = index + 1;
            }
        }
        let (mut columns, mut fixed) = (Vec::new(), Vec::new());
        for (key, values) in
            values.into_iter().filter(|(key, _)| !["backend", "round"].contains(key))
        {
            let everywhere = specs.iter().all(|spec| spec.parameters().any(|(own, _)| own == key));
            let is_column = values.len() > 1 || !everywhere || ["size", "threads"].contains(&key);
            if is_column && first.pairs.is_empty() {
                let width = values.iter().map(String::len).max().unwrap_or(0);
                // The last column is headed "data" too.
                let heading = if key == "data" { "words" } else { key };
                columns.push(Column::new(heading, width, Content::Parameter(key)));
            } else {
                // A switch that is off would only lengthen the title.
                let shown = values.iter().filter(|value| *value != "false");
                fixed.extend(shown.map(|value| format!("{key}={value}")));
            }
        }
        // Pairs measured in rounds are too many for rows; their plan's conclusion shows them.
        if first.pairs.is_empty() {
            columns
                .extend(figure_columns(first.figure, specs.iter().any(|s| s.baseline.is_some())));
            let shown =
                |&key: &_| Column::new(&str::replace(key, '_', " "), 0, Content::Found(key));
            columns.extend(first.shown.iter().map(shown));
        }
        let title = format!("{}  {}", first.benchmark, fixed.join(" "));
        let note = first.note.map(|note| format!("{note}\n")).unwrap_or_default();
        let title = format!("{}\nback end {}; {set_up}\n{note}", title.trim_end(), first.backend);
        Self { title, columns }
    }
}

fn figure_columns(figure: Figure, has_baseline: bool) -> Vec<Column> {
    let others: &[(&str, &'static str)] = match figure {
        Figure::MessageRate => &[("bandwidth", "bandwidth")],
        Figure::Bandwidth | Figure::Latency => &[("message rate", "message_rate")],
        Figure::RoundTrip => &[("half of it", "latency")],
        Figure::UpdateRate => &[],
        Figure::Overlap => &[
            ("alone", "put_time"),
            ("issue", "issue_time"),
            ("compute", "compute_time"),
            ("wait", "wait_time"),
            ("together", "both_time"),
        ],
    };
    let metric = |&(heading, name): &(&str, _)| Column::new(heading, 9, Content::Metric(name));
    let headline = figure.headline();
    let mut columns = vec![
        metric(&(&headline.replace('_', " "), headline)),
        Column::new("95% interval", 15, Content::Interval),
    ];
    columns.extend(others.iter().map(metric));
    columns.extend(has_baseline.then(|| metric(&("efficiency", "efficiency"))));
    columns.push(Column::new("samples", 0, Content::Samples));
    columns
}

impl Column {
    fn new(heading: &str, width: usize, content: Content) -> Self {
        Self { heading: heading.to_owned(), width: width.max(heading.len()), content }
    }

    fn cell(&self, text: &str) -> String {
        format!("  {text:>0$}", self.width)
    }
}

impl Content {
    fn of(&self, case: &CaseRecord) -> String {
        let text = match self {
            Self::Parameter(key) => case.params.get(*key).map(|value| parameter(key, value)),
            Self::Metric(name) => case.metrics.get(*name).map(figure),
            Self::Found(key) => {
                let detail = || case.details.get(*key).map(|value| parameter(key, value));
                case.metrics.get(*key).map(figure).or_else(detail)
            }
            Self::Interval => case.headline_metric().and_then(|metric| {
                let scale = Scale::of(metric.value, &metric.unit);
                Some(format!("{} to {}", scale.number(metric.low?), scale.number(metric.high?)))
            }),
            Self::Samples => {
                let series = case.samples.first().map(|sample| &sample.series);
                Some(case.samples.iter().filter(|s| Some(&s.series) == series).count().to_string())
            }
        };
        text.unwrap_or_else(|| "-".to_owned())
    }
}

fn figure(metric: &Metric) -> String {
    units::figure(metric.value, &metric.unit)
}

fn parameter(key: &str, value: &Value) -> String {
    match value {
        Value::Count(bytes) if ["size", "page_size"].contains(&key) => units::size(*bytes),
        _ => value.to_string(),
    }
}
