//! This module chooses the columns of one section of the default table, and fills their cells.
//!
//! A *section* is a group of consecutive cases that have the same benchmark and main metric. A
//! *detail* is a value that describes how a case ran, such as the page size that it was given.

use crate::axes::{AxisValues, PLACEMENT, TAILS};
use crate::measure::tails::PERCENTILES;
use crate::output::text_table::{FixedCell, render_row, width_with_gap};
use crate::{Case, Column};
use results::units::{self, Scale};
use results::{CaseRecord, CaseStatus, MetricName, Value};
use std::collections::HashSet;

/// The heading of the last column, which gives the outcome of the data check.
const STATUS_HEADING: &str = "data";

const STATUS_WIDTH: usize = "checked *1".len();
const METRIC_WIDTH: usize = "67.4 MB/s".len();
const INTERVAL_WIDTH: usize = "0.123 to 0.456".len();
const DETAIL_WIDTH: usize = "512 KiB".len();

pub struct Columns {
    /// The parameters whose values differ between the cases.
    parameters: Vec<TableColumn>,
    results: Vec<TableColumn>,
    /// The results that do not fit the terminal. `--verbose` prints them below each row.
    overflow: Vec<TableColumn>,
}

struct TableColumn {
    heading: String,
    min_width: usize,
    source: Source,
}

/// The part of a case's record that a column shows.
enum Source {
    Parameter { key: &'static str, is_bytes: bool },
    Metric(MetricName),
    ConfidenceInterval,
    SampleCount,
    Detail { key: &'static str, is_bytes: bool },
}

impl Columns {
    /// Returns `None` for cases that are recorded in several parts, which have no rows.
    pub fn for_cases(cases: &[Case], is_verbose: bool, max_width: Option<usize>) -> Option<Self> {
        let first = &cases[0];
        if first.measure.parts(&first.params).is_some() {
            return None;
        }
        let mut columns = Self {
            parameters: parameter_columns(cases),
            results: result_columns(cases, is_verbose),
            overflow: Vec::new(),
        };
        columns.make_headings_unique();
        if let Some(max_width) = max_width {
            columns.fit(max_width);
        }
        Some(columns)
    }

    /// Benchmarks choose their headings independently, so two can be the same. This replaces a
    /// heading that is used twice by the key under which the result file has the column's value.
    fn make_headings_unique(&mut self) {
        let mut chosen = vec![STATUS_HEADING.to_owned()];
        chosen.extend(self.visible().map(|column| column.heading.clone()));
        let mut taken = HashSet::from([STATUS_HEADING.to_owned()]);
        for column in self.parameters.iter_mut().chain(&mut self.results) {
            if chosen.iter().filter(|heading| **heading == column.heading).count() > 1 {
                column.heading = column.source.unambiguous_name();
            }
            let name = column.heading.clone();
            let mut number = 1;
            while !taken.insert(column.heading.clone()) {
                number += 1;
                column.heading = format!("{name} ({number})");
            }
        }
    }

    /// Takes results out of the row, the last first, until it fits. The main metric always stays.
    fn fit(&mut self, max_width: usize) {
        while self.total_width() > max_width && self.results.len() > 1 {
            let last = self.results.remove(self.results.len() - 1);
            self.overflow.insert(0, last);
        }
    }

    fn total_width(&self) -> usize {
        let widths = self.visible().map(TableColumn::width).chain([STATUS_WIDTH]);
        widths.map(width_with_gap).sum()
    }

    fn visible(&self) -> impl Iterator<Item = &TableColumn> {
        self.parameters.iter().chain(&self.results)
    }

    /// Returns the headings of the results that do not fit the terminal.
    pub fn overflow_headings(&self) -> Vec<&str> {
        self.overflow.iter().map(|column| column.heading.as_str()).collect()
    }

    /// Returns the line of column names.
    pub fn headings(&self) -> String {
        let cell = |column: &TableColumn| FixedCell {
            text: column.heading.clone(),
            width: column.width(),
        };
        let cells: Vec<_> = self.visible().map(cell).collect();
        format!("{}  {STATUS_HEADING}", render_row(&cells))
    }

    /// Returns a case's row without its status. A case that has no result shows only its parameters.
    pub fn row(&self, record: &CaseRecord) -> String {
        let mut cells: Vec<_> = self.parameters.iter().map(|column| column.cell(record)).collect();
        if record.status == CaseStatus::Ok {
            cells.extend(self.results.iter().map(|column| column.cell(record)));
        }
        if cells.is_empty() { String::new() } else { render_row(&cells) }
    }

    /// Returns a line with the results that do not fit in the row, if there are any.
    pub fn overflow(&self, record: &CaseRecord) -> Option<String> {
        if record.status != CaseStatus::Ok {
            return None;
        }
        let mut items = Vec::new();
        for column in &self.overflow {
            if let Some(text) = column.source.text(record) {
                items.push(format!("{} {text}", column.heading));
            }
        }
        if items.is_empty() { None } else { Some(items.join(", ")) }
    }
}

fn parameter_columns(cases: &[Case]) -> Vec<TableColumn> {
    let mut columns = Vec::new();
    for axis in AxisValues::of(cases.iter().map(|case| &case.params)) {
        if !axis.needs_column() {
            continue;
        }
        let is_bytes = axis.column.is_bytes;
        let widths = axis.values.iter().map(|value| value_text(value, is_bytes).len());
        columns.push(TableColumn {
            heading: axis.column.heading.to_owned(),
            min_width: widths.max().unwrap_or(0),
            source: Source::Parameter { key: axis.key, is_bytes },
        });
    }
    columns
}

/// Lists the results in order of importance, since a narrow terminal loses the last ones.
fn result_columns(cases: &[Case], is_verbose: bool) -> Vec<TableColumn> {
    // The measures of a section can differ in their further metrics. Take the first with the most.
    let fullest_case = cases.iter().rev().max_by_key(|case| case.measure.columns().len());
    let case = fullest_case.expect("a section has at least one case");
    let main_metric = case.measure.headline();
    let mut columns = vec![
        TableColumn::metric(&with_spaces(main_metric.as_str()), main_metric),
        TableColumn::new("95% interval", INTERVAL_WIDTH, Source::ConfidenceInterval),
    ];
    if case.params.get(&TAILS) {
        for (heading, name, _) in PERCENTILES {
            columns.push(TableColumn::metric(heading, name));
        }
    }
    for (heading, name) in case.measure.columns() {
        columns.push(TableColumn::metric(heading, name));
    }
    let has_baseline = cases.iter().any(|case| case.baseline.is_some() && case.threads > 1);
    if has_baseline {
        columns.push(TableColumn::metric("efficiency", MetricName::Efficiency));
    }
    if case.params.find(&PLACEMENT).is_some() {
        columns.push(TableColumn::detail("cpus", false));
    }
    for column in case.columns {
        match column {
            Column::Metric(name) => {
                columns.push(TableColumn::metric(&with_spaces(name.as_str()), name.clone()));
            }
            Column::Detail(key) if is_verbose => columns.push(TableColumn::detail(key, false)),
            Column::Bytes(key) if is_verbose => columns.push(TableColumn::detail(key, true)),
            Column::Detail(_) | Column::Bytes(_) => {}
        }
    }
    if is_verbose {
        columns.push(TableColumn::new("samples", 0, Source::SampleCount));
    }
    columns
}

impl TableColumn {
    fn new(heading: &str, min_width: usize, source: Source) -> Self {
        Self { heading: heading.to_owned(), min_width, source }
    }

    fn metric(heading: &str, name: MetricName) -> Self {
        Self::new(heading, METRIC_WIDTH, Source::Metric(name))
    }

    fn detail(key: &'static str, is_bytes: bool) -> Self {
        Self::new(&with_spaces(key), DETAIL_WIDTH, Source::Detail { key, is_bytes })
    }

    fn width(&self) -> usize {
        self.min_width.max(self.heading.len())
    }

    fn cell(&self, record: &CaseRecord) -> FixedCell {
        let text = self.source.text(record).unwrap_or_else(|| "-".to_owned());
        FixedCell { text, width: self.width() }
    }
}

impl Source {
    /// Returns `None` if the record does not have the value.
    fn text(&self, record: &CaseRecord) -> Option<String> {
        match self {
            Self::Parameter { key, is_bytes } => {
                Some(value_text(record.params.get(*key)?, *is_bytes))
            }
            Self::Metric(name) => {
                let metric = record.metrics.get(name)?;
                Some(units::format_value(metric.value, &metric.unit))
            }
            Self::ConfidenceInterval => {
                let metric = record.headline_metric()?;
                let scale = Scale::of(metric.value, &metric.unit);
                Some(format!("{} to {}", scale.number(metric.low?), scale.number(metric.high?)))
            }
            Self::SampleCount => Some(record.batches().to_string()),
            Self::Detail { key, is_bytes } => {
                Some(value_text(record.details.get(*key)?, *is_bytes))
            }
        }
    }

    fn unambiguous_name(&self) -> String {
        match self {
            Self::Parameter { key, .. } => format!("{key} setting"),
            Self::Metric(name) => with_spaces(name.as_str()),
            Self::ConfidenceInterval => "95% interval".to_owned(),
            Self::SampleCount => "sample count".to_owned(),
            Self::Detail { key, .. } => format!("{} observed", with_spaces(key)),
        }
    }
}

fn with_spaces(key: &str) -> String {
    key.replace('_', " ")
}

/// Formats a parameter or a detail. A size gets its unit. A count that is a multiple of 2^20 is
/// written as on the command line, such as `32M`.
pub fn value_text(value: &Value, is_bytes: bool) -> String {
    const MEBI: u64 = 1 << 20;
    match *value {
        Value::Count(bytes) if is_bytes => units::size(bytes),
        Value::Count(count) if count > 0 && count.is_multiple_of(MEBI) => {
            format!("{}M", count / MEBI)
        }
        _ => value.to_string(),
    }
}
