//! Builds a whole ranking: the contenders, the curves, and whatever could not be ranked.
//!
//! A *contender* is one of the set-ups or parameter values that are ranked.
//! A *curve* ranks them over the message sizes of otherwise equal cases.

use super::axis_values::AxisValues;
use super::baseline::TWO_SIDED_BASELINES;
use super::contenders::{Contender, RankingInput};
use super::curve::Curve;
use super::leaders::{self, CLEAR_LEAD, CaseRanking, Rule};
use super::pairing::LEAST_PAIRED_LEAD;
use crate::Dataset;
use crate::dataset::{Basis, Outcome, Row, align, case_id};
use crate::grouping::grouped;
use crate::output::text;
use crate::statistics::permutation;
use bench_core::{Error, Result};
use itertools::Itertools;
use results::units::plural;
use serde::Serialize;

/// The whole answer. Its JSON form is a published format: fields may be added, and none may change.
#[derive(Serialize)]
pub struct Ranking {
    schema: &'static str,
    /// The axes whose values are ranked, with commas between them.
    pub by: Option<String>,
    /// The contender that the others are also compared with.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub baseline: Option<String>,
    pub contenders: Vec<ContenderSummary>,
    pub curves: Vec<Curve>,
    /// Which contender has no place in which case, and why.
    pub left_out: Vec<String>,
    /// The contenders that are ranked apart from the others, because they wait only for local
    /// completion.
    pub local_completion_only: Vec<String>,
    /// The launches that did not complete or left no file, each with the cause.
    pub incomplete: Vec<String>,
    pub basis: Basis,
    pub method: String,
}

#[derive(Serialize)]
pub struct ContenderSummary {
    pub name: String,
    pub launches: usize,
    pub command: Option<String>,
    pub status: ContenderStatus,
    /// The first cause, unless its status is `ok`.
    pub reason: Option<String>,
}

#[derive(Clone, Copy, PartialEq, Eq, Serialize)]
#[serde(rename_all = "lowercase")]
pub enum ContenderStatus {
    Ok,
    /// Some of its cases or launches failed, and it is ranked in the other cases.
    Incomplete,
    /// It has no value at all, because its launches failed.
    Failed,
    /// It has no value at all, because its cases were skipped or cannot be trusted.
    Unmeasured,
}

impl std::fmt::Display for ContenderStatus {
    fn fmt(&self, out: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        self.serialize(out)
    }
}

#[derive(Default)]
pub struct RankingOptions<'a> {
    pub threshold: Option<f64>,
    /// The name of the baseline. Without one, it is a two-sided contender if there is one.
    pub baseline: Option<&'a str>,
    /// The launch line of each set-up, if Farside launched them.
    pub commands: &'a [String],
}

impl Ranking {
    /// An error says why there is nothing to rank.
    pub fn new(input: &RankingInput, options: &RankingOptions) -> Result<Self> {
        if input.axes.is_empty() {
            return Self::of_contenders(&input.dataset, &input.setups(), None, &[], options);
        }
        Self::of_axes(&input.dataset, &input.axes, options)
    }

    /// Ranks the values of `axes`.
    pub fn of_axes(dataset: &Dataset, axes: &[String], options: &RankingOptions) -> Result<Self> {
        let AxisValues { contenders, ignored_axes } = AxisValues::new(dataset, axes)?;
        let options = RankingOptions { commands: &[], ..*options };
        Self::of_contenders(dataset, &contenders, Some(axes.join(",")), &ignored_axes, &options)
    }

    fn of_contenders(
        dataset: &Dataset,
        contenders: &[Contender],
        by: Option<String>,
        ignored_axes: &[&str],
        options: &RankingOptions,
    ) -> Result<Self> {
        let RankingOptions { threshold, commands, .. } = *options;
        let names = contenders.iter().map(|contender| contender.name.as_str()).collect_vec();
        let baseline = find_baseline(&names, options.baseline)?;
        let cases = contenders.iter().map(|contender| contender.cases.clone()).collect_vec();
        let rows = align(&cases, ignored_axes, false);
        let is_of_one_program =
            |row: &Row| row.cells.iter().flatten().map(|cell| &cell.setup.id.program).all_equal();
        let share_launches = by.is_some() && rows.iter().all(is_of_one_program);
        let rule = Rule { threshold, share_launches, may_pair: by.is_some() };
        let rankings = leaders::rank_cases(&rows, contenders.len(), rule);

        let weaker = rankings.iter().filter(|ranking| ranking.has_weaker_guarantee);
        let weaker =
            weaker.flat_map(|ranking| &ranking.entries).map(|entry| names[entry.contender]);
        let lacking_launches = rankings.iter().filter(|ranking| ranking.lacks_launches).count();
        let has_pairs = rankings.iter().any(|ranking| ranking.has_pairs);
        let summary = |(index, contender)| summarise(contender, commands.get(index).cloned());
        let incomplete = dataset.problems().filter(|problem| problem.affects_results());
        let ranking = Self {
            schema: "farside-ranking/1",
            by,
            baseline: baseline.map(|index| names[index].to_owned()),
            contenders: contenders.iter().enumerate().map(summary).collect(),
            curves: curves(&rankings, &names, baseline),
            left_out: left_out(&rows, &names),
            local_completion_only: weaker.unique().map(str::to_owned).collect(),
            incomplete: incomplete.map(|problem| problem.message.clone()).collect(),
            basis: Basis::of(cases.iter().flatten().copied()),
            method: method(lacking_launches, has_pairs, rule),
        };
        let has_failure =
            ranking.contenders.iter().any(|contender| contender.status == ContenderStatus::Failed);
        let explains_itself =
            has_failure && names.len() > 1 || !ranking.local_completion_only.is_empty();
        if ranking.curves.is_empty() && !explains_itself {
            return Err(nothing_to_rank(&ranking, &rankings));
        }
        Ok(ranking)
    }
}

fn find_baseline(names: &[&str], asked_for: Option<&str>) -> Result<Option<usize>> {
    let find =
        |wanted: &str| names.iter().position(|name| name.eq_ignore_ascii_case(wanted.trim()));
    let Some(wanted) = asked_for else {
        return Ok(TWO_SIDED_BASELINES.into_iter().find_map(find));
    };
    let not_found = || format!("--baseline '{wanted}' is not one of {}", text::abridged(names, 20));
    find(wanted).map(Some).ok_or_else(|| Error::usage(text::one_line(&not_found())))
}

/// The curves that have something to show. Even a lone contender may have jumps.
fn curves(rankings: &[CaseRanking], names: &[&str], baseline: Option<usize>) -> Vec<Curve> {
    let mut curves = Vec::new();
    for mut sizes in grouped(rankings, |ranking| (&ranking.curve, &ranking.headline.metric)) {
        sizes.sort_by_key(|ranking| ranking.size);
        let curve = Curve::new(&sizes, names, baseline);
        if !curve.ranges.is_empty() || !curve.jumps.is_empty() {
            curves.push(curve);
        }
    }
    curves
}

fn summarise(contender: &Contender, command: Option<String>) -> ContenderSummary {
    let outcomes = || contender.cases.iter().map(|located| &located.case.outcome);
    let failed_case =
        outcomes().find(|outcome| matches!(outcome, Outcome::Failed(_) | Outcome::Missing(_)));
    let problem = contender.problems.iter().find(|problem| problem.affects_results());
    let failure =
        problem.map(|problem| problem.message.as_str()).or(failed_case.and_then(Outcome::reason));
    let has_value = outcomes().any(|outcome| matches!(outcome, Outcome::Measured(_)));
    let (status, reason) = match (has_value, failure) {
        (true, None) => (ContenderStatus::Ok, None),
        (true, Some(_)) => (ContenderStatus::Incomplete, failure),
        (false, Some(_)) => (ContenderStatus::Failed, failure),
        (false, None) => (ContenderStatus::Unmeasured, outcomes().find_map(Outcome::reason)),
    };
    ContenderSummary {
        name: contender.name.clone(),
        launches: contender.cases.iter().map(|located| located.case.launches).max().unwrap_or(0),
        command,
        status,
        reason: reason.map(str::to_owned),
    }
}

fn left_out(rows: &[Row], names: &[&str]) -> Vec<String> {
    let mut lines = Vec::new();
    for (index, name) in names.iter().enumerate() {
        for row in rows {
            if let Some(cell) =
                row.cells[index].as_ref().filter(|cell| cell.case.estimate().is_none())
            {
                lines.push(format!("{name} in {}, {}", row.title(), cell.case.outcome.describe()));
            }
        }
    }
    lines
}

fn method(lacking_launches: usize, has_pairs: bool, rule: Rule) -> String {
    let percent = |share: f64| (share * 100.0) as f32;
    if lacking_launches == 0 {
        let confidence = "A winner beats each of the others with 99% confidence";
        return match rule.threshold {
            None if has_pairs => format!(
                "{confidence}. Cases that ran side by side are compared launch by launch, and there a \
                 lead under {}% is a tie.",
                percent(LEAST_PAIRED_LEAD)
            ),
            None => format!("{confidence}. More launches may settle a tie."),
            Some(share) => format!("{confidence}, and by over {}%.", percent(share)),
        };
    }
    let few = format!(
        "{} had under {} undisturbed launches each",
        plural(lacking_launches, "case"),
        permutation::launches_needed()
    );
    match rule.threshold {
        Some(share) => format!("{few}, and there a lead of {}% alone wins.", percent(share)),
        None if rule.share_launches => format!(
            "{few}. There a lead of {}% wins if the intervals are apart and the next size agrees; \
             launch more often to be sure.",
            percent(CLEAR_LEAD)
        ),
        None => format!(
            "{few}, too few to tell a lead from chance; launch more often, or give --threshold PERCENT."
        ),
    }
}

fn nothing_to_rank(ranking: &Ranking, rankings: &[CaseRanking]) -> Error {
    let contenders = ranking.contenders.iter().map(|contender| &contender.name);
    let cause = match (&ranking.by, ranking.contenders.len()) {
        (None, ..=1) => "the results are of one set-up".to_owned(),
        (Some(axis), ..=1) => {
            format!("{axis} has only the value {}", text::abridged(contenders, 1))
        }
        _ => {
            let none =
                format!("no two of {} have a value for one case", text::abridged(contenders, 4));
            text::joined([&none, &text::abridged(&ranking.left_out, 2)], ": ")
        }
    };
    let names = rankings.iter().map(|ranking| &ranking.row.name).unique().collect_vec();
    let has_several_values =
        |axis: &&str| !names.iter().map(|name| case_id::without(name, axis)).all_unique();
    let axes = case_id::axes(names.iter().copied()).filter(|axis| *axis != "size");
    let hint = match axes.filter(has_several_values).join(" or ") {
        _ if names.len() < rankings.len() && ranking.contenders.len() > 1 => {
            "give --pool-hosts if the launches of each set-up differ only in their hosts".to_owned()
        }
        axes if axes.is_empty() => "name results that share cases".to_owned(),
        axes => format!("give --by {axes}"),
    };
    Error::usage(text::one_line(&format!("nothing to rank: {cause}; {hint}")))
}
