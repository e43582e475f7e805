//! The reasons why a run of `links` that names nothing may still have a slow link.

use crate::links::link::{Hosts, Link, Matrix};
use crate::links::outliers::LEAST_LINKS;
use itertools::Itertools;
use results::units::plural;
use results::{CaseRecord, CaseStatus, Part, Results, Suspect, WarningCode, stats::median};
use std::collections::HashSet;

/// A disturbance only slows a link down. So a disturbed link that is within this ratio of the usual
/// cost is not slow. It is the least ratio for which anything is suspected.
const CLEAR_RATIO: f64 = 1.25;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Doubt {
    SharedCpus,
    TooFewLinks,
    /// The number of suspects that had no room for a retest.
    NotRetested(usize),
    /// The number of links whose disturbed measurement leaves the verdict open.
    Disturbed(usize),
    /// The number of cases.
    Skipped(usize),
}

impl Doubt {
    pub fn code(self) -> WarningCode {
        match self {
            Self::SharedCpus => WarningCode::Oversubscribed,
            Self::TooFewLinks => WarningCode::NoEffect,
            Self::NotRetested(_) | Self::Skipped(_) => WarningCode::Skipped,
            Self::Disturbed(_) => WarningCode::Disturbed,
        }
    }

    pub fn cause(self) -> String {
        match self {
            Self::SharedCpus => "ranks share CPUs".to_owned(),
            Self::TooFewLinks => "there are too few links to compare".to_owned(),
            Self::NotRetested(suspects) => {
                format!("there was no room to retest {}", plural(suspects, "more suspect"))
            }
            Self::Disturbed(links) => {
                format!("something disturbed the measurement of {}", plural(links, "link"))
            }
            Self::Skipped(cases) => format!("the run skipped {}", plural(cases, "case")),
        }
    }

    pub fn remedy(self) -> &'static str {
        match self {
            Self::SharedCpus => "give each rank a CPU of its own",
            Self::TooFewLinks => {
                "links within hosts and links between hosts are compared apart, so use more ranks \
                 or rounds"
            }
            Self::NotRetested(_) => "run again without the slow hosts",
            Self::Disturbed(_) => "run again on idle CPUs",
            Self::Skipped(_) => "choose options that the library can run",
        }
    }
}

pub fn doubts(results: &Results, matrices: &[Matrix], hosts: &Hosts) -> Vec<Doubt> {
    let mut doubts = Vec::new();
    if results.cases.iter().any(|case| has_warning(case, WarningCode::Oversubscribed)) {
        doubts.push(Doubt::SharedCpus);
    }
    let all_links = link_count(results);
    if matrices.is_empty() || matrices.iter().any(|it| has_too_few_links(it, hosts, all_links)) {
        doubts.push(Doubt::TooFewLinks);
    }
    let untried = results.suspects.iter().filter(|suspect| suspect.retest_ratio.is_none());
    let not_retested = untried.count() + matrices.iter().map(|it| it.left_out).sum::<usize>();
    if not_retested > 0 {
        doubts.push(Doubt::NotRetested(not_retested));
    }
    let undecided = matrices.iter().flat_map(|it| undecided_links(it, &results.suspects, hosts));
    let disturbed = undecided.unique().count();
    if disturbed > 0 {
        doubts.push(Doubt::Disturbed(disturbed));
    }
    let skipped = results.cases.iter().filter(|case| case.status == CaseStatus::Skipped).count();
    if skipped > 0 {
        doubts.push(Doubt::Skipped(skipped));
    }
    doubts
}

/// The links between all the ranks of the job.
pub fn link_count(results: &Results) -> usize {
    let ranks = results.environment.ranks.len();
    ranks * ranks.saturating_sub(1) / 2
}

fn has_warning(case: &CaseRecord, code: WarningCode) -> bool {
    case.warnings.iter().any(|warning| warning.code == code)
}

/// A full run must be able to judge every link. A sample leaves links out anyway, so it needs only
/// one class of links that it can judge.
fn has_too_few_links(matrix: &Matrix, hosts: &Hosts, all_links: usize) -> bool {
    let within = matrix.fair.iter().filter(|link| hosts.is_within(link)).count();
    let between = matrix.fair.len() - within;
    if matrix.measured < all_links || !matrix.worst.is_empty() {
        return within.max(between) < LEAST_LINKS;
    }
    [within, between].iter().any(|count| (1..LEAST_LINKS).contains(count))
}

/// The ends of the disturbed links that are not shown to be as fast as usual.
fn undecided_links(matrix: &Matrix, suspects: &[Suspect], hosts: &Hosts) -> Vec<[usize; 2]> {
    let cases = matrix.cases.iter().filter(|case| has_warning(case, WarningCode::Disturbed));
    let disturbed = cases.flat_map(Link::all_in).collect_vec();
    let disturbed_ends: HashSet<_> = disturbed.iter().map(|link| link.ends).collect();
    let mut undecided = Vec::new();
    for is_within in [true, false] {
        let is_in_class = |link: &&Link| hosts.is_within(link) == is_within;
        let class = matrix.fair.iter().filter(is_in_class).collect_vec();
        let quiet = class.iter().filter(|link| !disturbed_ends.contains(&link.ends));
        let quiet_costs = quiet.map(|link| link.cost).collect_vec();
        let own = disturbed.iter().filter(is_in_class);
        // The usual cost is a median, so it is only right if most links were not disturbed.
        if 2 * quiet_costs.len() <= class.len() {
            undecided.extend(own.map(|link| link.ends));
            continue;
        }
        let limit = CLEAR_RATIO * median(quiet_costs);
        let is_open = |link: &&Link| link.cost > limit && !was_retested(link, matrix, suspects);
        undecided.extend(own.filter(is_open).map(|link| link.ends));
    }
    undecided
}

fn was_retested(link: &Link, matrix: &Matrix, suspects: &[Suspect]) -> bool {
    suspects.iter().any(|suspect| {
        let has_link = match suspect.part {
            Part::Link => suspect.ranks == link.ends,
            Part::Host | Part::Rank => link.ends.iter().any(|end| suspect.ranks.contains(end)),
        };
        has_link
            && suspect.retest_ratio.is_some()
            && suspect.metric == matrix.cases[0].headline
            && suspect.size == matrix.size()
    })
}
