//! Finds the *gaps* in the lines of charts: the cases that ran, and failed or gave no trusted value.

use super::chart_kinds::Sweep;
use super::labels::Label;
use crate::Dataset;
use crate::caveat::caveat;
use crate::dataset::Located;
use indexmap::IndexMap;
use std::collections::HashSet;

/// What the cases on one line have in common.
#[derive(PartialEq, Eq, Hash)]
pub struct LineId<'a> {
    pub setup: &'a str,
    pub benchmark: &'a str,
    pub labels: Vec<Label<'a>>,
}

pub struct Gap {
    pub x: f64,
    pub reason: String,
}

pub struct Gaps<'a>(IndexMap<LineId<'a>, Vec<Gap>>);

impl<'a> Gaps<'a> {
    pub fn new(dataset: &'a Dataset, sweep: Sweep, ranks_vary: bool) -> Self {
        let mut gaps = IndexMap::<LineId, Vec<Gap>>::new();
        for Located { setup, case } in dataset.cases() {
            if case.estimate().is_none()
                && let Some(x) = sweep.position_of(case)
                && let Some(reason) = caveat(case)
            {
                let labels = sweep.other_labels(case, ranks_vary);
                let line = LineId { setup: &setup.name, benchmark: case.benchmark(), labels };
                gaps.entry(line).or_default().push(Gap { x, reason });
            }
        }
        Self(gaps)
    }

    pub fn on(&self, line: &LineId<'a>) -> &[Gap] {
        self.0.get(line).map_or(&[], Vec::as_slice)
    }

    /// The lines that consist only of gaps, of those benchmarks that have a line in `drawn`.
    pub fn lines_without_values(&self, drawn: &HashSet<LineId<'a>>) -> Vec<&LineId<'a>> {
        let benchmarks: HashSet<&str> = drawn.iter().map(|line| line.benchmark).collect();
        let mut lines = Vec::new();
        for (line, gaps) in &self.0 {
            if gaps.len() > 1 && benchmarks.contains(line.benchmark) && !drawn.contains(line) {
                lines.push(line);
            }
        }
        lines
    }
}
