//! This module reads the file of `--known`, which lists the bugs that must not fail the run. The file
//! is either an earlier result file, or text with the ids of findings.
//!
//! A finding is a bug as `check` reports it. Its id names a symptom, such as a crash, and a
//! `Region`, which is the set of failing cases. A `Point` is one case.

use super::id::{IdPattern, parse_id};
use crate::search::Bug;
use crate::space::{Point, Region, Space};
use bench_core::{Error, Result, parse::Parsed};
use itertools::Itertools;
use results::{CaseRecord, FileFormat, Results};
use std::path::Path;

pub struct KnownBug {
    pub id: String,
    pattern: IdPattern,
}

impl KnownBug {
    /// Whether this entry accepts a case that failed because of `bug`.
    pub fn covers(&self, bug: &Bug, point: Point) -> bool {
        if self.pattern.symptom != bug.symptom {
            return false;
        }
        match self.pattern.region {
            Some(region) => region.contains(point),
            None => bug.is_flaky(),
        }
    }
}

/// Returns the entries for one benchmark, and ignores those for others.
pub fn read_known_bugs(path: &Path, benchmark: &str, space: &Space) -> Result<Vec<KnownBug>> {
    let text = results::read_text(path)?;
    if !matches!(FileFormat::of(&text), Some(FileFormat::Json)) {
        let text = text.replace("\r\n", "\n");
        return parse_lines(text.split(['\n', '\r']), path, benchmark, space);
    }
    let results = results::read(path)?;
    let ids = results.findings.iter().flatten().map(|finding| finding.id.as_str());
    let mut known_bugs = parse_lines(ids, path, benchmark, space)?;
    let tried = tried_cases(&results, benchmark, space);
    for region in known_bugs.iter_mut().filter_map(|known| known.pattern.region.as_mut()) {
        for index in space.indices() {
            region[index] = region[index] & tried[index];
        }
    }
    Ok(known_bugs)
}

fn parse_lines<'a>(
    lines: impl Iterator<Item = &'a str>,
    path: &Path,
    benchmark: &str,
    space: &Space,
) -> Result<Vec<KnownBug>> {
    let mut known_bugs = Vec::new();
    for (index, line) in lines.enumerate() {
        let entries = parse_line(line, benchmark, space).map_err(|problem| {
            Error::usage(format!("{}, line {}: {problem}", path.display(), index + 1))
        })?;
        known_bugs.extend(entries);
    }
    Ok(known_bugs)
}

/// Returns the cases that a saved run could have tried. An id from the first release does not say that
/// its run was narrowed, but the command and the cases in the file do.
fn tried_cases(results: &Results, benchmark: &str, space: &Space) -> Region {
    let has_option =
        |option: &str| results.command.iter().any(|word| word.split('=').next() == Some(option));
    let mut region = Region::EVERYTHING;
    for (index, dimension) in space.dimensions.iter().enumerate() {
        if !has_option("--plain") && !has_option(&dimension.option()) {
            continue;
        }
        let cases = results.cases.iter().filter(|case| case.name.starts_with(benchmark));
        let value_in = |case: &CaseRecord| match case.params.get(dimension.key) {
            Some(value) => dimension.find_value(&value.to_string()),
            None => Some(dimension.default),
        };
        region[index] = cases.filter_map(value_in).collect();
    }
    region
}

/// A line may have other words around its ids, so that a user can paste an id with its label.
fn parse_line(line: &str, benchmark: &str, space: &Space) -> Parsed<Vec<KnownBug>> {
    let without_comment = line.split('#').next().unwrap_or_default();
    let line = without_comment.to_lowercase().replace(", ", ",");
    let is_separator = |character: char| character.is_whitespace() || "\"'`;".contains(character);
    let ids = line.split(is_separator).filter(|word| word.contains("/check/")).collect_vec();
    if ids.is_empty() && line.contains(char::is_alphanumeric) {
        let text = line.trim();
        return Err(format!("'{text}' is not the id of a finding; start a comment with #"));
    }
    let mut known_bugs = Vec::new();
    for id in ids {
        let id = id.trim_matches([',', '/']);
        if let Some(pattern) = parse_id(id, benchmark, space)? {
            known_bugs.push(KnownBug { id: id.to_owned(), pattern });
        }
    }
    Ok(known_bugs)
}
