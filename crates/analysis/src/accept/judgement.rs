//! Judges one measured result against one limit of a contract. The result, called evidence, is that of
//! one case in one set-up, or that of one link.

use super::evidence::{Evidence, Scope};
use super::limit::{Bound, Limit};
use crate::dataset::{DataCheck, Outcome};
use results::{Better, Metric, MetricName, Unit};
use serde::Serialize;

/// With at least this many launches, the confidence interval is used as it is. With fewer it is widened.
const ENOUGH_LAUNCHES: usize = 5;

/// The relative difference that is common between two launches. The interval of a single
/// launch is far narrower than that, because it covers only the variation within the launch.
const LAUNCH_VARIATION: f64 = 0.2;

/// The worst comes first.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Serialize)]
#[serde(rename_all = "lowercase")]
pub enum Verdict {
    Failed,
    #[default]
    Undecided,
    Passed,
}

impl std::fmt::Display for Verdict {
    fn fmt(&self, out: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        self.serialize(out)
    }
}

/// Why evidence did not pass, where its value alone does not show that.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Cause {
    /// The case has no value, and its outcome says why.
    NoValue,
    /// The run did not verify its data.
    Unchecked,
    /// The case has the limit's metric in another set-up, but not in this one.
    LacksMetric,
    /// `links --compact` stores only the main metric of each link, and the limit names another.
    NotKeptForLinks,
    /// The file has a rate only for all pairs of hosts together.
    OnlyTotal,
    /// The file lists only slower pairs of hosts, and their values do not decide the limit.
    NotListed,
    /// The bound lies inside the confidence interval of the value.
    LimitInsideInterval,
    /// The value is too close to the bound for so few launches.
    TooFewLaunches,
    /// A GIN case ran on the `host` or `peer` back end, and the limit does not name that back end.
    UnnamedCpuOrPeerBackend,
    /// The limit requires a network, and the traffic stayed within one host.
    NoNetwork,
}

#[derive(Clone, Copy)]
pub struct Judgement {
    pub verdict: Verdict,
    /// How far the value is inside the nearer bound, as a share of that bound. For a metric that is
    /// itself a fraction, such as overlap, it is the absolute difference.
    pub margin: Option<f64>,
    pub cause: Option<Cause>,
}

impl Judgement {
    pub fn undecided(cause: Cause) -> Self {
        Self { verdict: Verdict::Undecided, margin: None, cause: Some(cause) }
    }

    /// Orders judgements from the worst to the best.
    pub fn severity(&self, other: &Self) -> std::cmp::Ordering {
        let margin = |judgement: &Self| judgement.margin.unwrap_or(f64::MIN);
        self.verdict.cmp(&other.verdict).then(margin(self).total_cmp(&margin(other)))
    }
}

/// What one piece of evidence shows about one metric, whatever the bounds are.
///
/// Hundreds of limits may each match every case, so this is worked out once and kept in one place.
pub enum Reading<'a> {
    /// The case ran and measures something else.
    OtherMetric,
    /// Another item of the same case has this metric.
    Elsewhere,
    /// No bound can change this judgement.
    Settled(Judgement),
    Value {
        name: &'a MetricName,
        metric: Metric,
        launches: usize,
        is_checked: bool,
        /// Whether the true value may be better than `metric`.
        is_bound: bool,
    },
}

impl<'a> Reading<'a> {
    /// Without a `metric`, it reads the case's headline metric.
    pub fn of(evidence: &Evidence<'a>, metric: Option<&'a MetricName>) -> Self {
        let without_value = Judgement::undecided(Cause::NoValue);
        let estimate = match &evidence.located.case.outcome {
            Outcome::Measured(estimate) => estimate,
            Outcome::Correct => return Self::OtherMetric,
            Outcome::Failed(_) => {
                return Self::Settled(Judgement { verdict: Verdict::Failed, ..without_value });
            }
            Outcome::Untrusted(_) | Outcome::Skipped(_) | Outcome::Missing(_) => {
                return Self::Settled(without_value);
            }
        };
        let name = metric.unwrap_or(&estimate.headline.metric);
        match evidence.metric(name) {
            Some(metric) => Self::Value {
                name,
                metric: metric.clone(),
                launches: estimate.launches_of(name),
                is_checked: estimate.data_check != DataCheck::Unchecked,
                is_bound: matches!(evidence.scope, Scope::HostPair(pair) if pair.is_bound),
            },
            None => match evidence.scope {
                Scope::HostPair(_) => Self::Elsewhere,
                _ if estimate.metric(name).is_none() => Self::OtherMetric,
                Scope::AllHostPairs if evidence.is_split_by_host_pair(name) => Self::Elsewhere,
                Scope::AllHostPairs => Self::Settled(Judgement::undecided(Cause::OnlyTotal)),
                Scope::Link(_) | Scope::WholeCase => {
                    Self::Settled(Judgement::undecided(Cause::NotKeptForLinks))
                }
            },
        }
    }
}

/// Returns `None` for a case that ran and measures something else. An error is a bound whose unit
/// does not suit the metric.
pub fn judge(limit: &Limit, reading: &Reading) -> Result<Option<Judgement>, String> {
    let (name, metric, launches, is_checked, is_bound) = match reading {
        Reading::OtherMetric | Reading::Elsewhere => return Ok(None),
        Reading::Settled(judgement) => return Ok(Some(*judgement)),
        Reading::Value { name, metric, launches, is_checked, is_bound } => {
            (*name, metric, *launches, *is_checked, *is_bound)
        }
    };
    let floor = bound_value(limit.min.as_ref(), name, &metric.unit)?;
    let ceiling = bound_value(limit.max.as_ref(), name, &metric.unit)?;
    if !is_checked {
        return Ok(Some(Judgement::undecided(Cause::Unchecked)));
    }

    let verdict_for = |(low, high): (f64, f64)| {
        if floor.is_some_and(|floor| high < floor) || ceiling.is_some_and(|ceiling| low > ceiling) {
            Verdict::Failed
        } else if floor.is_some_and(|floor| low < floor)
            || ceiling.is_some_and(|ceiling| high > ceiling)
        {
            Verdict::Undecided
        } else {
            Verdict::Passed
        }
    };
    let verdict = verdict_for(deciding_interval(metric, launches));
    let caps_better_values = match metric.better {
        Better::Higher => ceiling.is_some(),
        Better::Lower => floor.is_some(),
    };
    if is_bound && (verdict != Verdict::Passed || caps_better_values) {
        return Ok(Some(Judgement::undecided(Cause::NotListed)));
    }
    let cause = match verdict {
        Verdict::Failed | Verdict::Passed => None,
        Verdict::Undecided if verdict_for(interval(metric)) == verdict => {
            Some(Cause::LimitInsideInterval)
        }
        Verdict::Undecided => Some(Cause::TooFewLaunches),
    };
    Ok(Some(Judgement { verdict, margin: margin(metric, floor, ceiling), cause }))
}

fn bound_value(
    bound: Option<&Bound>,
    name: &MetricName,
    unit: &Unit,
) -> Result<Option<f64>, String> {
    let Some(bound) = bound else { return Ok(None) };
    match bound.quantity.in_unit(unit) {
        Ok(value) => Ok(Some(value)),
        Err(cause) => Err(format!("'{}' does not suit {name}, which {cause}", bound.text)),
    }
}

fn interval(metric: &Metric) -> (f64, f64) {
    (metric.low.unwrap_or(metric.value), metric.high.unwrap_or(metric.value))
}

/// The range that must lie wholly on one side of a limit before the limit is decided.
///
/// A few launches can agree by chance, so their interval is widened to the usual variation between
/// launches. That allowance shrinks with the square root of their number.
pub fn deciding_interval(metric: &Metric, launches: usize) -> (f64, f64) {
    let (low, high) = interval(metric);
    if launches >= ENOUGH_LAUNCHES {
        return (low, high);
    }
    let allowance = LAUNCH_VARIATION / (launches as f64).sqrt();
    let value = metric.value;
    if metric.unit == Unit::Fraction {
        // A fraction may be zero or negative, so the allowance is a share of its size.
        let allowance = allowance * value.abs().min(1.0);
        return (low.min(value - allowance), high.max(value + allowance));
    }
    (low.min(value / (1.0 + allowance)), high.max(value * (1.0 + allowance)))
}

fn margin(metric: &Metric, floor: Option<f64>, ceiling: Option<f64>) -> Option<f64> {
    let base = |bound: f64| if metric.unit == Unit::Fraction { 1.0 } else { bound.abs() };
    let above_floor = floor.map(|floor| (metric.value - floor) / base(floor));
    let below_ceiling = ceiling.map(|ceiling| (ceiling - metric.value) / base(ceiling));
    above_floor
        .into_iter()
        .chain(below_ceiling)
        .filter(|margin| margin.is_finite())
        .reduce(f64::min)
}
