//! Defines one limit, and builds it from the cells of a TOML table or a CSV row.
//!
//! A *limit* is a minimum, a maximum or both, for one metric of the cases whose names match a
//! pattern.

use super::pattern::CasePattern;
use super::quantity::Quantity;
use crate::output::text;
use results::MetricName;
use results::hosts::parse_hosts;
use std::collections::HashMap;

/// The fields that say what a limit demands.
pub const FIELDS: [&str; 8] =
    ["case", "metric", "min", "max", "unit", "network", "hosts", "every_pair"];

/// The fields that are only for people.
pub const COMMENT_FIELDS: [&str; 4] = ["note", "notes", "comment", ""];

/// The cells of a limit, by their field.
pub type Cells = HashMap<String, String>;

pub struct Limit {
    /// Where the file has it, such as `line 3`.
    pub place: String,
    pub case: String,
    pub pattern: CasePattern,
    /// `None` stands for the headline metric of each case, which is its main one.
    pub metric: Option<MetricName>,
    pub min: Option<Bound>,
    pub max: Option<Bound>,
    /// Whether only traffic that crossed a network counts.
    pub network: bool,
    /// The hosts that must each have a result for this limit.
    pub hosts: Vec<String>,
    /// Whether every two hosts must have a result with each other.
    pub every_pair: bool,
}

pub struct Bound {
    /// The bound as the user wrote it.
    pub text: String,
    pub quantity: Quantity,
}

/// The field that a heading or a key stands for.
pub fn field(heading: &str) -> String {
    match heading.trim().trim_end_matches(['.', ':']).to_lowercase().as_str() {
        "minimum" | "floor" | "at least" => "min".to_owned(),
        "maximum" | "ceiling" | "at most" => "max".to_owned(),
        "host" | "nodes" => "hosts".to_owned(),
        "every pair" | "every-pair" | "all pairs" | "all_pairs" | "all-pairs" => {
            "every_pair".to_owned()
        }
        other => other.to_owned(),
    }
}

impl Limit {
    /// If `may_group_by_points` is true, a point may separate thousands, as in a CSV file with
    /// semicolons. An ambiguous number such as 1.500 is then refused.
    pub fn new(place: String, cells: &Cells, may_group_by_points: bool) -> Result<Self, String> {
        let cell = |field: &str| {
            // A spreadsheet may keep the apostrophe that marks a cell as text.
            let text = cells.get(field)?.trim().trim_start_matches('\'');
            if text.is_empty() || text == "-" { None } else { Some(text) }
        };
        let bound = |field: &str| {
            let Some(number) = cell(field) else { return Ok(None) };
            let text = text::joined([number, cell("unit").unwrap_or_default()], " ");
            match Quantity::parse(&text, may_group_by_points) {
                Ok(quantity) => Ok(Some(Bound { text, quantity })),
                Err(cause) => Err(format!("{place}: {field} {cause}")),
            }
        };
        let min = bound("min")?;
        let max = bound("max")?;
        let case = cell("case").ok_or(format!("{place} names no case"))?.to_owned();
        let pattern = CasePattern::new(&case)
            .map_err(|cause| format!("{place}: '{case}' is no pattern: {cause}"))?;
        check_bounds(min.as_ref(), max.as_ref(), &place)?;
        let switch = |field: &str| {
            let is_on = cell(field).map_or(Ok(false), parse_switch);
            is_on.map_err(|cause| format!("{place}: {field} {cause}"))
        };
        let network = switch("network")?;
        let every_pair = switch("every_pair")?;
        let hosts = cell("hosts").map_or(Ok(Vec::new()), parse_hosts);
        let hosts = hosts.map_err(|cause| format!("{place}: hosts: {cause}"))?;
        let metric = cell("metric").map(parse_metric);
        Ok(Self { place, case, pattern, metric, min, max, network, hosts, every_pair })
    }
}

fn check_bounds(min: Option<&Bound>, max: Option<&Bound>, place: &str) -> Result<(), String> {
    match (min, max) {
        (None, None) => Err(format!("{place} has neither min nor max")),
        (Some(min), Some(max))
            if min.quantity.unit == max.quantity.unit
                && min.quantity.value > max.quantity.value =>
        {
            Err(format!("{place}: min {} is above max {}", min.text, max.text))
        }
        _ => Ok(()),
    }
}

pub fn parse_switch(text: &str) -> Result<bool, String> {
    match text.to_lowercase().as_str() {
        "true" | "yes" | "y" | "x" | "1" => Ok(true),
        "false" | "no" | "n" | "0" => Ok(false),
        _ => Err(format!("is '{text}'; write true or false")),
    }
}

/// `p99` means the percentile of single operations. That of batches would hide the stalls that
/// such a limit is about.
fn parse_metric(text: &str) -> MetricName {
    let name = text.to_lowercase().replace([' ', '-'], "_").replace('.', "");
    if ["p50", "p90", "p99", "p999"].contains(&name.as_str()) {
        format!("latency_{name}").into()
    } else {
        name.into()
    }
}
