//! Reads one file into launches. A result file holds one, and a job log holds one for each table.

use super::case_id;
use super::files::{HOW_TO_GET_RESULTS, NO_TABLE};
use super::host_pairs::{LaunchPairs, PairLayout};
use crate::import;
use crate::output::text;
use bench_core::{Error, Result};
use indexmap::IndexSet;
use itertools::Itertools;
use results::{Results, WarningCode};
use serde::{Deserialize, Serialize};
use sha2::{Digest, Sha256};
use std::collections::{BTreeSet, HashMap};
use std::path::{Path, PathBuf};

/// Where a launch came from.
#[derive(Clone, Debug, Default)]
pub struct Origin {
    /// The command-line argument that named its file.
    pub argument: PathBuf,
    pub file: PathBuf,
    /// Launches with different sources are never pooled. A command sets this to keep apart what the
    /// user gave as separate, such as the folders `before` and `after`.
    pub source: String,
    /// The set-up of a plan that the launch belongs to, if a manifest says so.
    pub plan_setup: Option<String>,
    /// The manifest and the step in it that planned the launch, as one path.
    pub planned_step: Option<PathBuf>,
    /// The warnings that this step causes on purpose.
    pub expected_warnings: Vec<WarningCode>,
}

/// One start of one benchmark program.
#[derive(Clone, Debug, Default)]
pub struct Launch {
    /// How messages refer to it: its file, with the line for an imported table.
    pub name: String,
    pub origin: Origin,
    pub results: Results,
    /// How it failed according to its manifest, such as by a crash after it had saved its results.
    pub supervisor_error: Option<String>,
    /// For its cases of pairs on more than two hosts: the values of each pair of hosts.
    pub host_pairs: HashMap<String, LaunchPairs>,
    /// The summary of a `check`. It is kept here because pooling takes the cases out of `results`.
    pub check: Option<CheckSummary>,
}

#[derive(Clone, Debug)]
pub struct CheckSummary {
    /// A sentence with the numbers of findings and of cases that passed.
    pub totals: String,
    /// The limits of the library that the standard permits.
    pub limits: BTreeSet<String>,
}

impl CheckSummary {
    /// Returns `None` unless `results` are those of a `check`.
    pub(super) fn of(results: &Results) -> Option<Self> {
        let is_check = results.cases.iter().all(|case| case_id::is_check(case.benchmark()));
        if !is_check {
            return None;
        }
        Some(Self {
            totals: results::check_totals(results),
            limits: results::check_limits(results),
        })
    }
}

/// The SHA-256 checksum of a file, as `sha256sum` prints it.
#[derive(Clone, Debug, Serialize)]
pub struct FileChecksum {
    pub file: String,
    pub sha256: String,
}

impl FileChecksum {
    pub fn new(file: &Path, bytes: &[u8]) -> Self {
        Self { file: file.display().to_string(), sha256: format!("{:x}", Sha256::digest(bytes)) }
    }
}

impl Launch {
    /// Reads a result file that a benchmark has just written.
    pub fn read(file: &Path) -> Result<Self> {
        let results = results::read_with(file, parse_results)?;
        let mut launch = Self::new(file.display().to_string(), file, results);
        launch.drop_samples();
        Ok(launch)
    }

    fn new(name: String, file: &Path, results: Results) -> Self {
        let origin = Origin { file: file.to_owned(), ..Origin::default() };
        let host_pairs = split_by_host_pair(&results);
        Self { name, origin, results, supervisor_error: None, host_pairs, check: None }
    }

    /// Frees the samples and the values of single threads and ranks, which fill most of a file.
    pub(super) fn drop_samples(&mut self) {
        for case in &mut self.results.cases {
            case.samples = Vec::new();
            case.workers = Vec::new();
            case.ranks = Vec::new();
            case.untimed.clear();
        }
    }

    /// Why the launch did not complete.
    pub fn cause(&self) -> &str {
        let cause = self.results.error.as_ref().or(self.supervisor_error.as_ref());
        cause.map_or("it was cut short", String::as_str)
    }
}

fn split_by_host_pair(results: &Results) -> HashMap<String, LaunchPairs> {
    // Launches are pooled only if each rank is on the same host in all, so these numbers agree.
    let mut hosts = IndexSet::new();
    let ranks = results.environment.ranks.iter();
    let placement = ranks.map(|rank| hosts.insert_full(rank.host.clone()).0).collect_vec();
    let Some(layout) = PairLayout::new(&placement) else { return HashMap::new() };
    results.cases.iter().filter_map(|case| Some((case.name.clone(), layout.split(case)?))).collect()
}

/// The launches in `text`, which is the content of `file`.
pub fn parse_launches(file: &Path, text: &str) -> Result<Vec<Launch>> {
    let refuse = |cause: String| Error::usage(text::one_line(&cause)).at(file.display());
    let not_results = match parse_results(text) {
        Ok(results) => return Ok(vec![Launch::new(file.display().to_string(), file, results)]),
        Err(cause) => cause,
    };
    let imported = import::read(text, file).map_err(refuse)?;
    let left_out = text::abridged(&imported.left_out, 3);
    if imported.launches.is_empty() {
        let looks_like_json = results::is_json(file) || text.trim_start().starts_with('{');
        return Err(refuse(if !left_out.is_empty() {
            format!("holds {NO_TABLE}, only {left_out}")
        } else if looks_like_json || text.trim().is_empty() {
            not_results
        } else {
            format!("is not valid JSON, and holds {NO_TABLE}; {HOW_TO_GET_RESULTS}")
        }));
    }
    let name = file.display();
    if !left_out.is_empty() {
        text::warn(&format!("{name}: left out, because Farside has no such case: {left_out}"));
    }
    if !imported.assumed.is_empty() {
        text::warn(&format!(
            "{name}: assumed {}, which OSU does not print; to say otherwise, put the command line \
             above the table",
            imported.assumed.iter().join(", ")
        ));
    }
    let launch = |(line, results)| Launch::new(format!("{name}:{line}"), file, results);
    Ok(imported.launches.into_iter().map(launch).collect())
}

/// Whether `text` is well-formed JSON that was never a result file, such as a saved verdict.
pub fn is_other_json(text: &str) -> bool {
    #[derive(Deserialize)]
    struct Head {
        schema: Option<String>,
        environment: Option<serde::de::IgnoredAny>,
    }
    if !text.trim_start().starts_with('{') {
        return serde_json::from_str::<Vec<serde::de::IgnoredAny>>(text).is_ok();
    }
    let Ok(head) = serde_json::from_str::<Head>(text) else { return false };
    let has_results_schema =
        head.schema.is_some_and(|schema| schema.starts_with("farside-results/"));
    !has_results_schema && head.environment.is_none()
}

fn parse_results(text: &str) -> Result<Results, String> {
    let results = results::parse(text)?;
    if let Some(name) = results.cases.iter().map(|case| &case.name).duplicates().next() {
        return Err(format!("has the case {name} twice; keep each launch in a file of its own"));
    }
    Ok(results)
}
