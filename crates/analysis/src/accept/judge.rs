//! From limits and evidence to verdicts. What was not shown does not pass.

use super::evidence::{Evidence, Place};
use super::limits::Limit;
use crate::analysis::text;
use Verdict::*;
use itertools::Itertools;
use results::{CaseStatus, Metric, MetricName, Unit};
use serde::Serialize;
use std::collections::{BTreeMap, HashMap};

/// The whole answer. Its JSON form is a published format: fields may be added, none may change.
#[derive(Serialize)]
pub struct Acceptance<'a> {
    schema: &'static str,
    pub verdict: Verdict,
    pub summary: BTreeMap<Verdict, usize>,
    pub limits: Vec<JudgedLimit<'a>>,
}

/// The worst comes first.
#[derive(Clone, Copy, Default, PartialEq, Eq, PartialOrd, Ord, Serialize)]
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

/// Its verdict, margin and reason are those of its worst case.
#[derive(Serialize)]
pub struct JudgedLimit<'a> {
    pub case: &'a str,
    pub metric: Option<&'a MetricName>,
    pub min: Option<&'a str>,
    pub max: Option<&'a str>,
    pub verdict: Verdict,
    margin: Option<f64>,
    pub reason: Option<String>,
    /// The worst first.
    pub cases: Vec<JudgedCase<'a>>,
}

#[derive(Serialize)]
pub struct JudgedCase<'a> {
    pub name: &'a str,
    #[serde(flatten)]
    pub place: &'a Place,
    pub verdict: Verdict,
    #[serde(flatten)]
    pub figure: Option<Metric>,
    launches: usize,
    /// How far the figure is inside the nearer bound, as a share of that; for fractions, a difference.
    pub margin: Option<f64>,
    pub reason: Option<String>,
}

impl<'a> Acceptance<'a> {
    /// An error is a limit that no figure could be held against.
    pub fn new(limits: &'a [Limit], evidence: &'a [Evidence]) -> Result<Self, String> {
        let mut by_name = HashMap::<_, Vec<_>>::new();
        let names = evidence.iter().map(|it| it.name.to_lowercase()).collect_vec();
        names
            .iter()
            .zip(evidence)
            .for_each(|(name, it)| by_name.entry(name.as_str()).or_default().push(it));
        let judge = |limit: &'a Limit| {
            // Derived limits are as many as the cases, and have no wildcards.
            let matched = if is_literal(limit) {
                by_name.get(limit.pattern.as_str()).cloned().unwrap_or_default()
            } else {
                names
                    .iter()
                    .zip(evidence)
                    .filter(|it| limit.pattern.matches(it.0))
                    .map(|it| it.1)
                    .collect()
            };
            JudgedLimit::new(limit, &matched).map_err(|cause| format!("{}: {cause}", limit.place))
        };
        let limits: Vec<_> = limits.iter().map(judge).try_collect()?;
        let count = |verdict| (verdict, limits.iter().filter(|it| it.verdict == verdict).count());
        Ok(Self {
            schema: "farside-acceptance/1",
            verdict: limits.iter().map(|it| it.verdict).min().unwrap_or_default(),
            summary: [Failed, Undecided, Passed].map(count).into(),
            limits,
        })
    }
}

fn is_literal(limit: &Limit) -> bool {
    !limit.case.contains(['*', '?', '['])
}

impl<'a> JudgedLimit<'a> {
    fn new(limit: &'a Limit, matched: &[&'a Evidence]) -> Result<Self, String> {
        let cases = matched.iter().filter_map(|it| JudgedCase::new(limit, it).transpose());
        let mut cases: Vec<_> = cases.try_collect()?;
        let margin = |case: &JudgedCase| case.margin.unwrap_or(f64::MIN);
        cases.sort_by(|a, b| a.verdict.cmp(&b.verdict).then(margin(a).total_cmp(&margin(b))));
        let others = || {
            text::abridged(matched.iter().flat_map(|it| it.metrics()).map(|it| it.0).unique(), 6)
        };
        let reason = match (cases.first(), &limit.metric) {
            (Some(worst), _) => worst.reason.clone(),
            _ if matched.is_empty() => {
                Some("no case matches; a benchmark's --list prints its cases".to_owned())
            }
            (_, Some(name)) if name.as_str().starts_with("latency_") => {
                Some(format!("no such case has {name}; run with --tails"))
            }
            (_, Some(MetricName::Other(name))) => {
                return Err(format!("there is no metric '{name}'; its cases have {}", others()));
            }
            (_, Some(name)) => Some(format!("no such case has {name}, only {}", others())),
            (_, None) => Some("no such case has a figure".to_owned()),
        };
        let [min, max] =
            limit.bounds.each_ref().map(|bound| bound.as_ref().map(|it| it.0.as_str()));
        let (verdict, margin) =
            cases.first().map(|worst| (worst.verdict, worst.margin)).unwrap_or_default();
        Ok(Self {
            case: &limit.case,
            metric: limit.metric.as_ref(),
            min,
            max,
            verdict,
            margin,
            reason,
            cases,
        })
    }
}

impl<'a> JudgedCase<'a> {
    /// None for a case that ran, and measures something else.
    fn new(limit: &Limit, evidence: &'a Evidence) -> Result<Option<Self>, String> {
        let name = limit.metric.clone().unwrap_or_else(|| evidence.headline());
        let unit = evidence.metrics().find(|it| *it.0 == name).map(|it| &it.1.unit);
        let bound = |end: usize| {
            let Some(((text, quantity), unit)) = limit.bounds[end].as_ref().zip(unit) else {
                return Ok(None);
            };
            quantity
                .in_unit(unit)
                .map(Some)
                .map_err(|cause| format!("'{text}' does not suit {name}, which {cause}"))
        };
        let (min, max) = (bound(0)?, bound(1)?);
        let unjudged = |verdict, reason| {
            let (name, place, reason) = (&evidence.name, &evidence.place, Some(reason));
            Self { name, place, verdict, figure: None, launches: 0, margin: None, reason }
        };
        if let Some(reason) = evidence.failure() {
            return Ok(Some(unjudged(Failed, reason)));
        } else if unit.is_none() && evidence.launches.iter().any(|it| it.status == CaseStatus::Ok) {
            return Ok(None);
        }
        let (figure, launches) = match evidence.figure(&name) {
            Ok(found) => found,
            Err(reason) => return Ok(Some(unjudged(Undecided, reason))),
        };
        let (low, high) = (figure.low.unwrap_or(figure.value), figure.high.unwrap_or(figure.value));
        let (floor, ceiling) = (min.unwrap_or(f64::MIN), max.unwrap_or(f64::MAX));
        let (verdict, reason) = match () {
            _ if high < floor || low > ceiling => (Failed, None),
            _ if low < floor || high > ceiling => {
                (Undecided, Some("the limit lies within its interval; launch more often"))
            }
            _ if evidence.is_cut_short && !is_literal(limit) => {
                (Undecided, Some("its run was cut short, and may lack other cases"))
            }
            _ => (Passed, None),
        };
        let base = |bound: f64| if figure.unit == Unit::Fraction { 1.0 } else { bound.abs() };
        let margins = [
            min.map(|it| (figure.value - it) / base(it)),
            max.map(|it| (it - figure.value) / base(it)),
        ];
        let margin = margins.into_iter().flatten().filter(|it| it.is_finite()).reduce(f64::min);
        let reason = reason.map(str::to_owned);
        Ok(Some(Self {
            figure: Some(figure),
            launches,
            margin,
            reason,
            ..unjudged(verdict, String::new())
        }))
    }
}
