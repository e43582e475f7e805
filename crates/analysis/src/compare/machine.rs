//! Uses the control measurements to tell a change in the machine from a change in what is compared.
//!
//! Every launch times a few fixed tasks that do not use the library. If those moved in the same
//! direction as a case, and far enough to account for its change, then the comparison shows nothing
//! about the library.

use super::pairs::MeasuredPair;
use crate::dataset::{Cell, Estimate};
use itertools::Itertools;
use results::MetricName;
use results::stats::median;
use serde::Serialize;

/// The quartiles of a control must be this far apart, as a logarithm, before it explains anything.
const LEAST_SHIFT: f64 = 0.03;

/// A control explains a change if it accounts for this share of it, both as logarithms. The share
/// is well below 1 because a control samples only two moments of a launch, on only one rank.
const EXPLAINED_SHARE: f64 = 0.4;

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
    let mut sides = [(pair.old_cell, pair.old), (pair.new_cell, pair.new)];
    if slowdown < 0.0 {
        sides.reverse();
    }
    let [(fast_cell, fast_estimate), (slow_cell, slow_estimate)] = sides;

    let launches = fast_cell.setup.launches.iter();
    let controls = launches.flat_map(|launch| launch.results.environment.controls.keys()).unique();
    let mut best: Option<(f64, &String)> = None;
    for control in controls {
        let Some(fast) = ControlTimes::of(fast_cell, fast_estimate, control) else { continue };
        let Some(slow) = ControlTimes::of(slow_cell, slow_estimate, control) else { continue };
        if control == "core_to_core" && !may_wait_for_other_core(slow_cell, slow_estimate, &slow) {
            continue;
        }
        // If the sides overlap in the control but not in the case, the control is not the cause.
        let separates_sides = (slow.lower_quartile / fast.upper_quartile).ln() >= LEAST_SHIFT;
        let shift = (slow.median / fast.median).ln();
        let explains = separates_sides && shift >= EXPLAINED_SHARE * slowdown.abs();
        if explains && best.is_none_or(|(largest, _)| shift > largest) {
            best = Some((shift, control));
        }
    }
    let (shift, control) = best?;
    Some(ControlChange { control: control.clone(), ratio: (shift * slowdown.signum()).exp() })
}

/// Whether the time of a transfer between two cores of a host can affect the case.
fn may_wait_for_other_core(cell: &Cell, estimate: &Estimate, transfer: &ControlTimes) -> bool {
    // An operation that takes less time than one transfer cannot have waited for one.
    if estimate.headline.metric == MetricName::Latency && estimate.value() < transfer.median {
        return false;
    }
    let has_threads = cell.case.count("threads").is_some_and(|threads| threads > 1);
    has_threads || cell.setup.id.ranks() > 1 && !cell.case.reach.crosses_network
}

/// The seconds that one control took in the launches of one side.
struct ControlTimes {
    lower_quartile: f64,
    median: f64,
    upper_quartile: f64,
}

impl ControlTimes {
    /// Only the launches that `estimate` rests on count. Returns `None` if none has the control.
    fn of(cell: &Cell, estimate: &Estimate, control: &str) -> Option<Self> {
        let launches = estimate.values.iter().map(|value| &cell.setup.launches[value.launch]);
        let times = launches.filter_map(|launch| launch.results.environment.controls.get(control));
        let sorted = times.copied().filter(|&time| time > 0.0).sorted_by(f64::total_cmp);
        let sorted = sorted.collect_vec();
        let last = sorted.len().checked_sub(1)?;
        Some(Self {
            lower_quartile: sorted[last / 4],
            median: median(sorted.iter().copied()),
            upper_quartile: sorted[last - last / 4],
        })
    }
}
