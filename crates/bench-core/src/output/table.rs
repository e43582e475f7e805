//! The default table. Its columns follow from the plan, so rows can appear as they are measured.

use crate::axes::{PLACEMENT, Param, Shown, TAILS};
use crate::terminal::{self, BAD, DOUBTFUL, GOOD, HEADING, WIDTH, paint, wrap};
use crate::{Case, Column, measure::tails::PERCENTILES};
use itertools::Itertools;
use results::units::{self, Scale, plural};
use results::{Better, CaseRecord, CaseStatus, Environment, Metric, MetricName};
use results::{Unit, Value, Verified};
use std::collections::{BTreeMap, BTreeSet};

/// The most threads or ranks whose own rates are printed; the result file has them all.
const LISTED: usize = 8;

/// What the last column takes, with one mark.
const OUTCOME_WIDTH: usize = "  checked *1".len();

/// Launches usually differ from one another by more than one launch's interval.
const INTERVAL_NOTE: &str =
    "Intervals are within this launch; for several, use farside run --launches N.\n";

const SAMPLES: &str = "samples";
const INDENT: &str = "      ";

pub struct Table {
    /// Each run of cases with the same benchmark and headline, by its first case.
    upcoming: BTreeMap<usize, Section>,
    current: Section,
}

#[derive(Default)]
struct Section {
    title: String,
    parameters: Vec<Cell>,
    /// None for cases that are recorded in parts.
    figures: Vec<Cell>,
    /// Those that do not fit in a row, and follow it.
    further: Vec<Cell>,
}

/// One column's part of a row.
struct Cell {
    heading: String,
    width: usize,
    text: Box<Text>,
}

type Text = dyn Fn(&CaseRecord) -> Option<String>;

impl Table {
    pub fn new(cases: &[Case], environment: &Environment) -> Self {
        let Environment { library, ranks, .. } = environment;
        let hosts = plural(ranks.iter().unique_by(|rank| &rank.host).count(), "host");
        let job = match library {
            Some(library) => format!("{library}, {} on {hosts}", plural(ranks.len(), "rank")),
            None => ranks[0].cpu_model.clone().unwrap_or(plural(ranks.len(), "rank")),
        };
        let mut set_up = [&job].into_iter().chain(&ranks[0].gpu).join(", ");
        set_up.extend(distance(environment, cases[0].params.find(&PLACEMENT).is_some()));
        if let Some(cost) = environment.clock_cost.filter(|_| cases[0].has_tails) {
            let cost = units::figure(cost, &Unit::Seconds);
            set_up += &format!(
                "\nPercentiles are of single operations, and include a clock read of {cost}."
            );
        }
        let (mut upcoming, mut first) = (BTreeMap::new(), 0);
        let kind = |case: &Case| (case.benchmark, case.measure.headline());
        for group in cases.chunk_by(|a, b| kind(a) == kind(b)) {
            upcoming.insert(first, Section::new(group, &set_up));
            first += group.len();
        }
        Self { upcoming, current: Section::default() }
    }

    /// The title and headings if this case starts a section, and otherwise nothing.
    pub fn heading(&mut self, index: usize) -> String {
        let Some(section) = self.upcoming.remove(&index) else { return String::new() };
        let mut text = format!("{}{}", if index == 0 { "" } else { "\n" }, section.title);
        if !section.figures.is_empty() {
            let cells = section.parameters.iter().chain(&section.figures);
            let headings = cells.map(|cell| cell.pad(&cell.heading)).join("") + "  data";
            text += &format!("\n{}\n", paint(HEADING, &wrap(&headings, INDENT)));
        }
        self.current = section;
        text
    }

    pub fn has_rows(&self) -> bool {
        !self.current.figures.is_empty()
    }

    /// `marks` are the numbers of its warnings.
    pub fn row(&self, case: &CaseRecord, marks: &[usize]) -> String {
        let Section { parameters, figures, further, .. } = &self.current;
        if !self.has_rows() {
            return String::new();
        }
        let cells =
            parameters.iter().chain(figures.iter().filter(|_| case.status == CaseStatus::Ok));
        let cells =
            cells.map(|cell| cell.pad((cell.text)(case).as_deref().unwrap_or("-"))).join("");
        let is_completion_untested =
            case.warnings.iter().any(|it| it.code == results::WarningCode::CompletionUntested);
        let outcome = match (case.status, case.verified) {
            (CaseStatus::Skipped, _) => format!("skipped: {}", case.reason.iter().join("")),
            (CaseStatus::Failed, _) => paint(BAD, "FAILED"),
            (_, Verified::Passed) if is_completion_untested => paint(DOUBTFUL, "data only"),
            (_, Verified::Passed) => paint(GOOD, "checked"),
            _ => paint(DOUBTFUL, "unchecked"),
        };
        let marks = marks.iter().map(|it| format!(" {}", paint(DOUBTFUL, &format!("*{it}"))));
        let row = format!("{cells}  {outcome}{}", marks.format(""));
        let ranks = each_rank(case) + &each_thread(case);
        let ranks = ranks.split('\n').map(|line| wrap(line, INDENT)).join("\n");
        format!("{}\n{}{ranks}", wrap(&row, INDENT), below(case, further))
    }
}

/// Where the first pair runs. Under `--placement` each row says more.
fn distance(Environment { distance, ranks, .. }: &Environment, varies: bool) -> Option<String> {
    let words = match distance.as_deref()? {
        "cross-host" => "different hosts".to_owned(),
        word if varies || word == "same-host" => "same host, so no network between them".to_owned(),
        word => format!("same host, so no network between them ({word})"),
    };
    Some(format!("\nranks 0 and {}: {words}", ranks.len() / 2))
}

/// Figures with their headings, as many to a line as fit.
fn below(case: &CaseRecord, cells: &[Cell]) -> String {
    let shown = cells.iter().filter(|_| case.status == CaseStatus::Ok);
    let items = shown.filter_map(|cell| Some(format!("{} {}", cell.heading, (cell.text)(case)?)));
    let lines = items.coalesce(|line, next| match INDENT.len() + line.len() + next.len() + 2 {
        ..=WIDTH => Ok(format!("{line}, {next}")),
        _ => Err((line, next)),
    });
    lines.map(|line| format!("{INDENT}{line}\n")).collect()
}

/// Many ranks are summed up in one line.
fn each_rank(case: &CaseRecord) -> String {
    let ranks = case.ranks.iter().filter_map(|it| Some((it.rank, it.metrics.get(&case.headline)?)));
    let mut ranks = ranks.collect_vec();
    let show = |(rank, own): (usize, &Metric)| format!("rank {rank}: {}", figure(own));
    if ranks.len() <= LISTED {
        return ranks.into_iter().map(|own| format!("      {}\n", show(own))).collect();
    }
    ranks.sort_by(|a, b| a.1.value.total_cmp(&b.1.value));
    if ranks[0].1.better == Better::Lower {
        ranks.reverse();
    }
    let [slowest, middle, fastest] =
        [0, ranks.len() / 2, ranks.len() - 1].map(|at| show(ranks[at]));
    format!(
        "      of {} ranks, slowest {slowest}, median {middle}, fastest {fastest}\n",
        ranks.len()
    )
}

fn each_thread(case: &CaseRecord) -> String {
    let mut text = String::new();
    // A rank's only thread would repeat the rank's line.
    let are_listed = (case.ranks.len() + 1..=LISTED).contains(&case.workers.len());
    for worker in case.workers.iter().filter(|_| are_listed) {
        let Some(own) = worker.metrics.get(&case.headline) else { continue };
        text += &format!("      rank {} thread {}: {}", worker.rank, worker.thread, figure(own));
        if let Some(efficiency) = worker.metrics.get(&MetricName::Efficiency) {
            text += &format!(", efficiency {}", figure(efficiency));
        }
        text.push('\n');
    }
    text
}

impl Section {
    fn new(cases: &[Case], set_up: &str) -> Self {
        let (first, mut section, mut fixed) = (&cases[0], Self::default(), Vec::new());
        let has_rows = first.measure.parts(&first.params).is_none();
        for params in Param::by_axis(cases.iter().map(|case| &case.params)) {
            let &Param { key, column, .. } = params[0];
            let values: BTreeSet<_> =
                params.iter().map(|it| text(&it.value, column.is_bytes)).collect();
            let varies = values.len() > 1 || params.len() < cases.len();
            match column.shown {
                Shown::Never => {}
                _ if has_rows && varies => {
                    let width = values.iter().map(String::len).max().unwrap_or(0);
                    section.parameters.push(Cell::new(column.heading, width, move |case| {
                        Some(text(case.params.get(key)?, column.is_bytes))
                    }));
                }
                // A switch that is off would only lengthen the title.
                _ => fixed.extend(
                    values
                        .iter()
                        .filter(|it| *it != "false")
                        .map(|it| format!("{key}={}", it.replace(' ', ""))),
                ),
            }
        }
        if has_rows {
            let widest = cases.iter().rev().max_by_key(|case| case.measure.columns().len());
            section.figures = figure_cells(
                widest.unwrap_or(first),
                cases.iter().any(|case| case.baseline.is_some() && case.threads > 1),
            );
            section.fit();
        }
        let title = format!("{}  {}", paint(HEADING, first.benchmark), fixed.join(" "));
        let notes: BTreeSet<_> = cases.iter().filter_map(|case| case.note).collect();
        let mut note: String = notes.iter().map(|note| format!("{note}\n")).collect();
        if has_rows {
            note += INTERVAL_NOTE;
        }
        let backend = first.params.request.job.backend.name;
        let title = format!("{}\nback end {backend}; {set_up}\n{note}", title.trim_end());
        Self { title: wrap(&title, "  "), ..section }
    }

    /// Moves figures below the row, the last first, until it fits. The count of samples is only
    /// in the file then.
    fn fit(&mut self) {
        let width = |section: &Self| {
            let cells = section.parameters.iter().chain(&section.figures);
            cells.map(|cell| terminal::width(&cell.pad(""))).sum::<usize>() + OUTCOME_WIDTH
        };
        if width(self) > WIDTH {
            self.figures.retain(|cell| cell.heading != SAMPLES);
        }
        while width(self) > WIDTH && self.figures.len() > 1 {
            self.further.splice(..0, self.figures.pop());
        }
    }
}

fn figure_cells(case: &Case, has_baseline: bool) -> Vec<Cell> {
    let spaced = |key: &str| key.replace('_', " ");
    let metric = |heading: &str, width, name: MetricName| {
        Cell::new(heading, width, move |case| case.metrics.get(&name).map(figure))
    };
    let detail = |key: &'static str, is_bytes| {
        Cell::new(&spaced(key), 7, move |case| Some(text(case.details.get(key)?, is_bytes)))
    };
    let headline = case.measure.headline();
    let mut cells = vec![
        metric(&spaced(headline.as_str()), 9, headline),
        Cell::new("95% interval", 14, interval),
    ];
    let efficiency = has_baseline.then_some(("efficiency", MetricName::Efficiency));
    let tails = PERCENTILES.into_iter().filter(|_| case.params.get(&TAILS));
    let others = case.measure.columns().into_iter().chain(efficiency);
    let others = others.chain(tails.map(|(heading, name, _)| (heading, name)));
    cells.extend(others.map(|(heading, name)| metric(heading, 9, name)));
    cells.push(Cell::new(SAMPLES, 0, |case| Some(case.batches().to_string())));
    cells.extend(case.params.find(&PLACEMENT).map(|_| detail("cpus", false)));
    cells.extend(case.columns.iter().map(|column| match column {
        Column::Metric(name) => metric(&spaced(name.as_str()), 9, name.clone()),
        Column::Detail(key) => detail(key, false),
        Column::Bytes(key) => detail(key, true),
    }));
    cells
}

impl Cell {
    fn new(
        heading: &str,
        width: usize,
        text: impl Fn(&CaseRecord) -> Option<String> + 'static,
    ) -> Self {
        Self { heading: heading.to_owned(), width: width.max(heading.len()), text: Box::new(text) }
    }

    fn pad(&self, text: &str) -> String {
        format!("  {text:>0$}", self.width)
    }
}

fn interval(case: &CaseRecord) -> Option<String> {
    let metric = case.headline_metric()?;
    let scale = Scale::of(metric.value, &metric.unit);
    Some(format!("{} to {}", scale.number(metric.low?), scale.number(metric.high?)))
}

fn figure(metric: &Metric) -> String {
    units::figure(metric.value, &metric.unit)
}

fn text(value: &Value, is_bytes: bool) -> String {
    match value {
        Value::Count(bytes) if is_bytes => units::size(*bytes),
        _ => value.to_string(),
    }
}
