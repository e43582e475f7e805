//! A file of limits: TOML, or CSV as a spreadsheet saves it.

use super::quantity::Quantity;
use crate::analysis::text;
use itertools::Itertools;
use results::MetricName;
use std::collections::HashMap;
use std::path::Path;

const COLUMNS: [&str; 4] = ["case", "metric", "min", "max"];

pub struct Limit {
    /// Where the file has it, such as `line 3`.
    pub place: String,
    pub case: String,
    /// In lower case, as the names must be that it is held against.
    pub pattern: glob::Pattern,
    /// None stands for each case's headline.
    pub metric: Option<MetricName>,
    /// The floor and the ceiling, each as it was written too.
    pub bounds: [Option<(String, Quantity)>; 2],
}

/// A limit's cells, by their headings in lower case.
type Row = HashMap<String, String>;

pub fn read(path: &Path) -> bench_core::Result<Vec<Limit>> {
    Ok(results::read_with(path, |text| {
        let has_tables = text.lines().any(|line| line.trim_start().starts_with("[["));
        let limits = match has_tables || text::ending(path) == "toml" {
            _ if results::FileFormat::of(text).is_some() => {
                Err("holds results; name the limits first".into())
            }
            true => from_toml(text),
            false => from_csv(text),
        };
        let limits = limits.map_err(|cause| text::one_line(&cause))?;
        let none = "holds no limit; `farside accept --derive RESULTS` prints some";
        if limits.is_empty() { Err(none.to_owned()) } else { Ok(limits) }
    })?)
}

fn heading(text: &str) -> String {
    match text.trim().trim_end_matches(['.', ':']).to_lowercase().as_str() {
        "minimum" | "floor" | "at least" => "min".to_owned(),
        "maximum" | "ceiling" | "at most" => "max".to_owned(),
        other => other.to_owned(),
    }
}

fn from_toml(text: &str) -> Result<Vec<Limit>, String> {
    let file: toml::Table =
        text.parse().map_err(|error| farside::suite::plan::explain(text, &error))?;
    let mut limits = Vec::new();
    // A title or a date may stand at the top.
    for (key, value) in file.iter().filter(|(_, value)| value.is_array() || value.is_table()) {
        let tables = value.as_array().filter(|_| heading(key).trim_end_matches('s') == "limit");
        for table in tables.ok_or(format!("has '{key}', where each limit begins with [[limit]]"))? {
            let place = format!("limit {}", limits.len() + 1);
            let text =
                |value: &toml::Value| value.as_str().map_or(value.to_string(), str::to_owned);
            let cells = table.as_table().into_iter().flatten();
            let row: Row = cells.map(|(key, value)| (heading(key), text(value))).collect();
            if let Some(key) = row.keys().find(|key| !is_known(key)) {
                return Err(format!("{place}: '{key}' is not one of {}", COLUMNS.join(", ")));
            }
            limits.push(Limit::new(place, &row, false)?);
        }
    }
    Ok(limits)
}

fn is_known(heading: &str) -> bool {
    COLUMNS.contains(&heading) || ["unit", "note", "notes", "comment", ""].contains(&heading)
}

fn from_csv(text: &str) -> Result<Vec<Limit>, String> {
    let is_header = |cells: &csv::StringRecord| {
        let has = |wanted: &str| cells.iter().any(|cell| heading(cell) == wanted);
        has("case") && (has("min") || has("max"))
    };
    let from_header = |separator: u8| {
        let mut format = csv::ReaderBuilder::new();
        format.delimiter(separator).has_headers(false).flexible(true).trim(csv::Trim::All);
        let mut records = format.from_reader(text.as_bytes()).into_records().flatten();
        Some((separator, records.find(is_header)?, records))
    };
    let Some((separator, header, records)) = b",;\t|".iter().copied().find_map(from_header) else {
        return Err(format!(
            "is neither TOML with [[limit]] nor CSV with the heading {}",
            COLUMNS.join(",")
        ));
    };
    let headings = header.iter().map(heading).collect_vec();
    if let Some(twice) =
        headings.iter().filter(|it| COLUMNS.contains(&it.as_str())).duplicates().next()
    {
        return Err(format!("has two columns for {twice}"));
    }
    for other in headings.iter().filter(|it| !is_known(it)) {
        text::warn(&format!("the limits' column '{other}' is not read"));
    }
    let mut limits = Vec::new();
    for cells in records.filter(|cells| !is_header(cells)) {
        let place = format!("line {}", cells.position().map_or(0, csv::Position::line));
        let filled = cells.iter().filter(|cell| !cell.is_empty()).collect_vec();
        // Empty rows, comments, and titles between the limits.
        if filled
            .first()
            .is_none_or(|it| it.starts_with('#') || filled.len() == 1 && !it.contains(['/', '*']))
        {
            continue;
        } else if cells.iter().skip(headings.len()).any(|cell| !cell.is_empty()) {
            return Err(format!(
                "{place} has more cells than the heading; put a number with a comma in quotes"
            ));
        }
        let row = headings.iter().cloned().zip(cells.iter().map(str::to_owned)).collect();
        limits.push(Limit::new(place, &row, separator == b';')?);
    }
    Ok(limits)
}

impl Limit {
    fn new(place: String, row: &Row, may_group_by_points: bool) -> Result<Self, String> {
        // A spreadsheet may keep the mark that makes a cell text.
        let cell = |key: &str| {
            row.get(key)
                .map(|it| it.trim().trim_start_matches('\''))
                .filter(|it| !["", "-"].contains(it))
        };
        let bound = |key: &str| {
            let Some(text) = cell(key) else { return Ok(None) };
            let text = text::joined([text, cell("unit").unwrap_or_default()], " ");
            let quantity = Quantity::parse(&text, may_group_by_points);
            quantity.map(|it| Some((text, it))).map_err(|cause| format!("{place}: {key} {cause}"))
        };
        let bounds = [bound("min")?, bound("max")?];
        let case = cell("case").ok_or(format!("{place} names no case"))?.to_owned();
        let stars: String =
            case.to_lowercase().chars().dedup_by(|&a, &b| a == '*' && b == '*').collect();
        let pattern = glob::Pattern::new(&stars)
            .map_err(|it| format!("{place}: '{case}' is no pattern: {}", it.msg))?;
        match &bounds {
            [None, None] => Err(format!("{place} has neither min nor max")),
            [Some(min), Some(max)] if min.1.unit == max.1.unit && min.1.value > max.1.value => {
                Err(format!("{place}: min {} is above max {}", min.0, max.0))
            }
            _ => Ok(Self { metric: cell("metric").map(metric), place, case, pattern, bounds }),
        }
    }
}

/// `p99` is that of single operations: a batch's hides the stalls that such a limit is about.
fn metric(text: &str) -> MetricName {
    let name = text.to_lowercase().replace([' ', '-'], "_").replace('.', "");
    let is_percentile = ["p50", "p90", "p99", "p999"].contains(&name.as_str());
    if is_percentile { format!("latency_{name}") } else { name }.into()
}
