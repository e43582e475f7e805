//! Matches the cases of two sides, and explains why two sides have none in common.
//!
//! A *side* is the old or the new results. A *row* is one case, with a *cell* for each side's
//! results. The *headline* is the case's main metric, and a *scaled* value is its logarithm, or the
//! value itself for a fraction. An *axis* is a parameter in a case's name.

use super::side::Side;
use crate::dataset::case_id::{self, HPCC};
use crate::dataset::{Cell, Estimate, Row, align};
use crate::grouping::grouped;
use crate::statistics::change::Headline;
use bench_core::{Error, Result};
use itertools::Itertools;
use std::collections::BTreeSet;

/// A row whose two sides both have a value of the same metric.
pub struct MeasuredPair<'a> {
    pub old_cell: &'a Cell<'a>,
    pub new_cell: &'a Cell<'a>,
    pub old: &'a Estimate,
    pub new: &'a Estimate,
}

impl<'a> MeasuredPair<'a> {
    pub fn of(row: &'a Row) -> Option<Self> {
        let old_cell = row.cells[0].as_ref()?;
        let new_cell = row.cells[1].as_ref()?;
        let old = old_cell.case.estimate()?;
        let new = new_cell.case.estimate()?;
        (old.headline == new.headline).then_some(Self { old_cell, new_cell, old, new })
    }

    pub fn headline(&self) -> &'a Headline {
        &self.old.headline
    }

    /// Whether both sides wait for the same completion, so that they do the same work.
    pub fn has_same_guarantee(&self) -> bool {
        self.old_cell.case.has_local_completion_only()
            == self.new_cell.case.has_local_completion_only()
    }

    /// The scaled value of each launch of one of the two estimates.
    pub fn scaled_values(&self, estimate: &Estimate) -> Vec<f64> {
        estimate
            .values
            .iter()
            .map(|launch| self.headline().scaled(self.comparable(launch.value)))
            .collect()
    }

    /// OSU prints a negative overlap as 0, so a value that is set against it must not go lower.
    pub fn comparable(&self, value: f64) -> f64 {
        let has_import =
            [self.old_cell, self.new_cell].iter().any(|cell| cell.setup.imported_from().is_some());
        if has_import && self.headline().is_fraction() { value.max(0.0) } else { value }
    }
}

/// One row for each case and set-up, with the old side's cases first. Cases that differ only in
/// the axis `by` are matched.
pub fn match_cases<'a>([old, new]: [&'a Side; 2], by: Option<&str>) -> Result<Vec<Row<'a>>> {
    if let Some(axis) = by {
        check_has_one_value(old, axis)?;
        check_has_one_value(new, axis)?;
    }
    let cases = [old, new].map(|side| side.dataset.cases().collect_vec());
    Ok(align(&cases, by.as_slice(), true))
}

fn check_has_one_value(side: &Side, axis: &str) -> Result<()> {
    let cases = || side.dataset.cases().map(|located| located.case);
    if cases().next().is_some() && cases().all(|case| !case.params.contains_key(axis)) {
        let keys = cases().flat_map(|case| case.params.keys()).unique().join(", ");
        return Err(Error::usage(format!(
            "--by {axis}: {} has no such axis, only {keys}",
            side.title
        )));
    }
    let ran = cases().filter(|case| case.launches > 0);
    let mut alike = grouped(ran, |case| case.id.without_axis(axis));
    if alike.any(|cases| !cases.iter().map(|case| case.word(axis)).all_equal()) {
        return Err(Error::usage(format!(
            "--by {axis}: {} has several values of it; `farside rank --by {axis}` orders those",
            side.title
        )));
    }
    Ok(())
}

/// The likely reasons why cases that the user expects to be compared are not.
pub fn mismatch_hints(sides: [&Side; 2], rows: &[Row]) -> Vec<String> {
    let hints = [rank_mismatch(sides), differing_axis(sides, rows), setup_mismatch(rows)];
    hints.into_iter().flatten().collect()
}

fn is_matched(row: &Row) -> bool {
    row.cells.iter().all(Option::is_some)
}

/// Names the axis without which the sides would share a case, if they share none.
fn differing_axis(sides: [&Side; 2], rows: &[Row]) -> Option<String> {
    if rows.iter().any(is_matched) {
        return None;
    }
    let [old, new] =
        sides.map(|side| side.dataset.cases().map(|located| &located.case.id.name).collect_vec());
    let meet_without = |axis: &&str| {
        let shortened: BTreeSet<String> =
            old.iter().map(|name| case_id::without(name, axis)).collect();
        new.iter().any(|name| shortened.contains(&case_id::without(name, axis)))
    };
    // The empty axis removes nothing. If the names match already, no axis is the cause.
    if meet_without(&"") {
        return None;
    }
    let axis = case_id::axes(old.iter().chain(&new).copied()).find(meet_without)?;
    Some(format!("the cases differ in {axis}; to compare across it, give --by {axis}"))
}

/// Says so if the sides ran on different numbers of ranks, where that makes different cases.
fn rank_mismatch(sides: [&Side; 2]) -> Option<String> {
    let [old, new]: [BTreeSet<u64>; 2] = sides
        .map(|side| side.dataset.cases().filter_map(|located| located.case.id.ranks).collect());
    if old == new || old.is_empty() || new.is_empty() {
        return None;
    }
    Some(format!(
        "{HPCC} compares only on equal numbers of ranks, and has {} in {} but {} in {}",
        old.iter().join(" and "),
        sides[0].title,
        new.iter().join(" and "),
        sides[1].title
    ))
}

/// Says so if both sides have some case, but in set-ups that do not match.
fn setup_mismatch(rows: &[Row]) -> Option<String> {
    let unmatched = rows.iter().filter(|row| !row.setup.is_empty() && !is_matched(row));
    let has_side = |rows: &[&Row], side: usize| rows.iter().any(|row| row.cells[side].is_some());
    let rows =
        grouped(unmatched, |row| &row.name).find(|rows| has_side(rows, 0) && has_side(rows, 1))?;
    Some(format!(
        "each side has several set-ups, and some have no match on the other side, such as [{}]; \
         compare one set-up at a time, or give --pool-hosts if only their host names differ",
        rows[0].setup
    ))
}
