//! One printed table, becoming a launch.

use super::log::Line;
use indexmap::IndexSet;
use results::MetricName::{self, Bandwidth, MessageRate, Overlap};
use results::{Better, CaseRecord, CaseStatus, Metric, Results, Unit, Value, Verified};
use results::{Warning, WarningCode};
use std::collections::HashSet;

/// The key of the program and its version, in a launch's `environment.runtime`.
pub const SOURCE: &str = "imported from";
/// The detail that holds half a unit of the headline figure's last printed digit.
pub const ROUNDING: &str = "rounding";
const NOTE: &str = "Imported figures are unchecked, and have no interval of their own.";

/// What a file held.
#[derive(Default)]
pub struct Imported {
    /// Each with the line of its title.
    pub launches: Vec<(usize, Results)>,
    /// The titles of tables that have no counterpart here.
    pub left_out: IndexSet<String>,
    /// What some table does not say, and what was taken for it.
    pub assumed: IndexSet<String>,
}

/// A number as it was printed.
#[derive(Clone, Copy)]
pub struct Figure {
    pub value: f64,
    rounding: f64,
}

impl Figure {
    /// These programs print two decimals or more, so a number with fewer is noise or was cut off.
    pub fn parse(cell: &str) -> Option<Self> {
        let (whole, places) = cell.split_once('.')?;
        let is_figure = places.len() >= 2 && is_count(whole) && is_count(places);
        let value = cell.parse().ok().filter(|value: &f64| is_figure && value.is_finite())?;
        Some(Self { value, rounding: 0.5 * 0.1f64.powf(places.len() as f64) })
    }

    pub fn times(self, factor: f64) -> Self {
        Self { value: self.value * factor, rounding: self.rounding * factor }
    }
}

fn is_count(cell: &str) -> bool {
    !cell.is_empty() && cell.bytes().all(|byte| byte.is_ascii_digit())
}

/// A case that has no figure yet. Its name has `parts` in their order.
pub fn case<'a>(
    benchmark: &str,
    parts: impl IntoIterator<Item = (&'a str, &'a str)>,
    headline: MetricName,
) -> CaseRecord {
    let message = "the figures were imported from saved text, unchecked and without an interval; \
                   Farside's own result files have both";
    let mut case = CaseRecord {
        name: benchmark.to_owned(),
        note: Some(NOTE.to_owned()),
        headline,
        warnings: vec![Warning::new(WarningCode::Imported, message)],
        ..CaseRecord::default()
    };
    for (key, value) in parts {
        case.name += &format!("/{key}:{value}");
        case.params.insert(key.to_owned(), value.parse().map_or(value.into(), Value::Count));
    }
    case
}

/// Adds a figure in SI units. A time or rate that was printed as 0 is none.
pub fn add_figure(case: &mut CaseRecord, name: MetricName, Figure { value, rounding }: Figure) {
    let (unit, better) = match &name {
        Overlap => (Unit::Fraction, Better::Higher),
        MessageRate => (Unit::PerSecond, Better::Higher),
        _ if name.as_str().starts_with(Bandwidth.as_str()) => {
            (Unit::BytesPerSecond, Better::Higher)
        }
        _ => (Unit::Seconds, Better::Lower),
    };
    if name == case.headline {
        case.details.insert(ROUNDING.to_owned(), rounding.into());
    }
    if value > 0.0 || name == Overlap {
        let tail = Default::default();
        case.metrics.insert(name, Metric { value, low: None, high: None, unit, better, tail });
    }
}

pub fn without_figure(case: &mut CaseRecord, status: CaseStatus, reason: &str) {
    (case.status, case.reason) = (status, Some(reason.to_owned()));
    case.metrics.clear();
}

pub fn wrong_data(case: &mut CaseRecord) {
    without_figure(case, CaseStatus::Failed, "the program's own validation failed");
    case.verified = Verified::Failed;
}

pub struct Table {
    line: usize,
    pub launch: Results,
    /// What stood before its heading, as it will before its rows.
    pub prefix: String,
    /// Empty until the heading has been read.
    pub columns: Vec<String>,
    names: HashSet<String>,
    is_cut_short: bool,
}

impl Table {
    pub fn new(title: &Line, program: &str, version: &str) -> Self {
        let mut launch = Results { program: program.to_owned(), ..Results::default() };
        let source = format!("{program} {version}").trim_end().to_owned();
        launch.environment.runtime.insert(SOURCE.to_owned(), source);
        let (prefix, columns, names) = Default::default();
        Self { line: title.number, launch, prefix, columns, names, is_cut_short: false }
    }

    pub fn push(&mut self, mut case: CaseRecord) -> Result<(), String> {
        if !self.names.insert(case.name.clone()) {
            return Err(format!(
                "the table from line {} has {} twice; if runs printed at once, give each one's \
                 lines a file of their own",
                self.line, case.name
            ));
        }
        if case.status == CaseStatus::Ok && case.headline_metric().is_none() {
            without_figure(&mut case, CaseStatus::Skipped, "too small for the printed digits");
        }
        self.launch.cases.push(case);
        Ok(())
    }

    /// Takes note of a line that is no row, since it may be the start of one.
    pub fn pass_over(&mut self, line: &Line) {
        let begins_a_row = |cell: &&str| is_count(cell) || cell.starts_with("shmem_");
        self.is_cut_short |=
            line.is_unfinished && line.cells(&self.prefix).first().is_some_and(begins_a_row);
    }

    pub fn cut_short(&mut self) {
        self.is_cut_short = true;
    }

    pub fn close(mut self, imported: &mut Imported) {
        let failed = self.launch.cases.iter().any(|case| case.status == CaseStatus::Failed);
        let fault = match self.launch.error.take() {
            _ if self.is_cut_short || self.launch.cases.is_empty() => Some("is cut short".into()),
            None if failed => Some("has a row that failed".into()),
            fault => fault,
        };
        self.launch.complete = fault.is_none();
        self.launch.error = fault.map(|fault| format!("the table from line {} {fault}", self.line));
        imported.launches.push((self.line, self.launch));
    }
}
