//! This module writes the lines above a table, which say what was measured and where.

use super::columns::{Columns, value_text};
use super::transport;
use crate::Case;
use crate::axes::{AxisValues, PLACEMENT, Shown};
use crate::output::terminal::{HEADING, paint, wrap_to};
use itertools::Itertools;
use results::units::{self, plural};
use results::{CaseRecord, Environment, Unit, Value};

/// Two launches usually differ by more than the confidence interval of either.
const INTERVAL_NOTE: &str =
    "Intervals are for this launch only. To combine launches, use farside run --launches N.";

pub struct Heading {
    /// The benchmark and its settings.
    title: String,
    /// The back end, the library and the size of the job.
    job: String,
    /// Where the first pair of ranks runs. This is `None` for a single rank.
    placement: Option<String>,
    transport: transport::Context,
    notes: Vec<String>,
    max_width: Option<usize>,
}

impl Heading {
    pub fn new(
        cases: &[Case],
        environment: &Environment,
        columns: Option<&Columns>,
        max_width: Option<usize>,
    ) -> Self {
        let first = &cases[0];
        let backend = first.params.request.job.backend.name;
        Self {
            title: title(cases, columns.is_some()),
            job: format!("back end {backend}; {}", describe_job(environment)),
            placement: describe_placement(first, environment),
            transport: transport::Context::of(environment),
            notes: notes(cases, environment, columns),
            max_width,
        }
    }

    /// Returns the heading's lines. The transport is the one that `first_record` used.
    pub fn text(self, first_record: &CaseRecord) -> String {
        let mut lines = vec![self.title, self.job];
        let mut path = Vec::from_iter(self.placement);
        let has_several_ranks = !path.is_empty();
        path.extend(self.transport.describe(first_record, has_several_ranks));
        if !path.is_empty() {
            lines.push(path.join("; "));
        }
        lines.extend(self.notes);
        wrap_to(self.max_width, &lines.join("\n"), "  ") + "\n"
    }
}

/// The title has the parameters that are in the case names or were given on the command line,
/// unless they have a column. With `--verbose` it also has those that are at their defaults.
fn title(cases: &[Case], has_columns: bool) -> String {
    let request = &cases[0].params.request;
    let mut settings = Vec::new();
    for axis in AxisValues::of(cases.iter().map(|case| &case.params)) {
        let has_column = has_columns && axis.needs_column();
        let is_switched_off = axis.values == [&Value::Flag(false)];
        if axis.column.shown == Shown::Never || has_column || is_switched_off {
            continue;
        }
        if axis.is_in_name || request.given.contains_key(axis.key) || request.options.verbose {
            // Without its space, a size such as 4KiB stays on one line and can be typed as it is.
            let text = |value: &&Value| value_text(value, axis.column.is_bytes).replace(' ', "");
            settings.push(format!("{}={}", axis.key, axis.values.iter().map(text).join(",")));
        }
    }
    let benchmark = paint(HEADING, cases[0].benchmark);
    if settings.is_empty() { benchmark } else { format!("{benchmark}  {}", settings.join(" ")) }
}

fn describe_job(environment: &Environment) -> String {
    let first_rank = &environment.ranks[0];
    let ranks = plural(environment.ranks.len(), "rank");
    let host_count = environment.ranks.iter().unique_by(|rank| &rank.host).count();
    let job = match &environment.library {
        Some(library) => format!("{library}, {ranks} on {}", plural(host_count, "host")),
        None => first_rank.cpu_model.clone().unwrap_or(ranks),
    };
    match &first_rank.gpu {
        Some(gpu) => format!("{job}, {gpu}"),
        None => job,
    }
}

/// Says where rank 0 and its partner run. This implies nothing about the path of their traffic,
/// since two ranks of one host may well communicate through TCP or a NIC.
fn describe_placement(case: &Case, environment: &Environment) -> Option<String> {
    // With `--placement`, each case sets its own distance within the host.
    let is_chosen_by_case = case.params.find(&PLACEMENT).is_some();
    let location = match environment.distance.as_deref()? {
        "cross-host" => "different hosts".to_owned(),
        "same-host" => "same host".to_owned(),
        _ if is_chosen_by_case => "same host".to_owned(),
        distance => format!("same host ({distance})"),
    };
    Some(format!("ranks 0 and {}: {location}", environment.ranks.len() / 2))
}

fn notes(cases: &[Case], environment: &Environment, columns: Option<&Columns>) -> Vec<String> {
    let is_verbose = cases[0].params.request.options.verbose;
    let mut notes = Vec::new();
    if is_verbose && !environment.variables.is_empty() {
        let variables = environment.variables.iter();
        let mut assignments = variables.map(|(name, value)| format!("{name}={value}"));
        notes.push(format!("tuning variables: {}", assignments.join(" ")));
    }
    if cases[0].has_tails
        && let Some(seconds) = environment.clock_cost
    {
        let overhead = units::format_value(seconds, &Unit::Seconds);
        notes.push(format!(
            "Percentiles are of single operations, and include a timer overhead of {overhead}."
        ));
    }
    notes.extend(cases.iter().filter_map(|case| case.note).unique().map(str::to_owned));
    let Some(columns) = columns else { return notes };
    notes.push(INTERVAL_NOTE.to_owned());
    let hidden = columns.overflow_headings();
    if !hidden.is_empty() && !is_verbose {
        notes.push(format!(
            "The terminal is too narrow for these columns, which --verbose shows: {}.",
            hidden.join(", ")
        ));
    }
    notes
}
