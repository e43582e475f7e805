//! Uses the control measurements to tell a change in the machine from a change in what is compared.
//!
//! Every launch times a few fixed tasks that do not use the library. If those moved in the same
//! direction as a case, and far enough to account for its change, then the comparison shows nothing
//! about the library.

use super::pairs::MeasuredPair;
use crate::dataset::{Cell, Estimate};
use serde::Serialize;

/// A control must have moved by this much, as a logarithm, before it explains anything.
const LEAST_SHIFT: f64 = 0.03;

/// A control explains a change if it accounts for this share of it, both as logarithms.
const EXPLAINED_SHARE: f64 = 0.5;

/// How one control measurement changed between the two sides.
#[derive(Clone, Debug, Serialize)]
pub struct ControlChange {
    pub control: String,
    /// The new time divided by the old time.
    pub ratio: f64,
}

impl ControlChange {
    pub fn describe(&self) -> String {
        let task = match self.control.as_str() {
            "compute" => "a fixed computation",
            "copy" => "a fixed memory copy",
            "core_to_core" => "a message between two cores",
            other => other,
        };
        format!("the machine changed: {task} takes {:.2} times as long", self.ratio)
    }
}

/// The control whose change best explains the scaled `change` of a case, if one does.
pub fn explanation(pair: &MeasuredPair, change: f64) -> Option<ControlChange> {
    let slowdown = -pair.headline().score(change);
    let first_launch = &pair.old_cell.setup.launches[pair.old.values[0].launch];
    let mut best: Option<(f64, &String)> = None;
    for control in first_launch.results.environment.controls.keys() {
        if control == "core_to_core" && !involves_two_cores(pair.new_cell) {
            continue;
        }
        let old = mean_logarithm(pair.old_cell, pair.old, control);
        let new = mean_logarithm(pair.new_cell, pair.new, control);
        let Some(shift) = old.zip(new).map(|(old, new)| new - old) else { continue };
        let shift_with_change = shift * slowdown.signum();
        let explains = shift_with_change >= LEAST_SHIFT.max(EXPLAINED_SHARE * slowdown.abs());
        if explains && best.is_none_or(|(largest, _)| shift.abs() > largest.abs()) {
            best = Some((shift, control));
        }
    }
    best.map(|(shift, control)| ControlChange { control: control.clone(), ratio: shift.exp() })
}

/// Whether the distance between two cores of a host can affect the case.
fn involves_two_cores(cell: &Cell) -> bool {
    let has_threads = cell.case.count("threads").is_some_and(|threads| threads > 1);
    has_threads || cell.setup.id.ranks() > 1 && !cell.case.reach.crosses_network
}

/// The mean logarithm of a control, over the launches that the estimate rests on.
fn mean_logarithm(cell: &Cell, estimate: &Estimate, control: &str) -> Option<f64> {
    let launches = estimate.values.iter().map(|value| &cell.setup.launches[value.launch]);
    let times = launches.filter_map(|launch| launch.results.environment.controls.get(control));
    let logarithms: Vec<f64> = times.filter(|time| **time > 0.0).map(|time| time.ln()).collect();
    if logarithms.is_empty() {
        return None;
    }
    Some(logarithms.iter().sum::<f64>() / logarithms.len() as f64)
}
