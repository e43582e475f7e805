//! This module finds the reasons why a run of `links` may have missed a slow component.
//!
//! A *component* is a host, a rank, or a *link* between two ranks, and a *suspect* is one that
//! looked slow. Links are compared with a *baseline*, which is the median of the links of the same
//! *locality*: within a host, or between hosts. A *matrix* holds all links for one metric and size.

use crate::links::hosts::{Hosts, Locality};
use crate::links::link::{Link, median_cost};
use crate::links::matrix::LinkMatrix;
use crate::links::outliers::{MIN_BASELINE_LINKS, SLOW_ENDPOINT_RATIO};
use crate::links::schedule::Pair;
use results::units::plural;
use results::{CaseStatus, Part, Results, Suspect, WarningCode};
use std::collections::HashSet;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum DistrustReason {
    SharedCpus,
    TooFewLinks,
    NotRetested {
        suspects: usize,
    },
    /// Other work disturbed the measurement of some links, which therefore may or may not be slow.
    Disturbed {
        links: usize,
    },
    Skipped {
        cases: usize,
    },
}

impl DistrustReason {
    pub fn code(self) -> WarningCode {
        match self {
            Self::SharedCpus => WarningCode::Oversubscribed,
            Self::TooFewLinks => WarningCode::NoEffect,
            Self::NotRetested { .. } | Self::Skipped { .. } => WarningCode::Skipped,
            Self::Disturbed { .. } => WarningCode::Disturbed,
        }
    }

    pub fn cause(self) -> String {
        match self {
            Self::SharedCpus => "ranks share CPUs".to_owned(),
            Self::TooFewLinks => "there are too few links to compare".to_owned(),
            Self::NotRetested { suspects } => {
                format!("the limit on retests left {} untested", plural(suspects, "suspect"))
            }
            Self::Disturbed { links } => {
                format!("other work disturbed the measurement of {}", plural(links, "link"))
            }
            Self::Skipped { cases } => format!("the run skipped {}", plural(cases, "case")),
        }
    }

    pub fn remedy(self) -> &'static str {
        match self {
            Self::SharedCpus => "give each rank a CPU of its own",
            Self::TooFewLinks => {
                "links within hosts and links between hosts are compared separately, so use more \
                 ranks or rounds"
            }
            Self::NotRetested { .. } => "run again without the slow hosts",
            Self::Disturbed { .. } => "run again on idle CPUs",
            Self::Skipped { .. } => "choose options that the library can run",
        }
    }
}

pub fn distrust_reasons(
    results: &Results,
    matrices: &[LinkMatrix],
    hosts: &Hosts,
) -> Vec<DistrustReason> {
    let mut reasons = Vec::new();
    if results.cases.iter().any(|case| case.has_warning(&WarningCode::Oversubscribed)) {
        reasons.push(DistrustReason::SharedCpus);
    }

    let total_links = total_link_count(results);
    let lacks_links = |matrix| has_too_few_links(matrix, hosts, total_links);
    if matrices.is_empty() || matrices.iter().any(lacks_links) {
        reasons.push(DistrustReason::TooFewLinks);
    }

    let untested = results.suspects.iter().filter(|suspect| suspect.retest_ratio.is_none()).count();
    let dropped: usize = matrices.iter().map(|matrix| matrix.dropped_count).sum();
    if untested + dropped > 0 {
        reasons.push(DistrustReason::NotRetested { suspects: untested + dropped });
    }

    let mut undecided = HashSet::new();
    for matrix in matrices {
        undecided.extend(undecided_links(matrix, &results.suspects, hosts));
    }
    if !undecided.is_empty() {
        reasons.push(DistrustReason::Disturbed { links: undecided.len() });
    }

    let skipped = count_cases(results, CaseStatus::Skipped);
    if skipped > 0 {
        reasons.push(DistrustReason::Skipped { cases: skipped });
    }
    reasons
}

pub fn count_cases(results: &Results, status: CaseStatus) -> usize {
    results.cases.iter().filter(|case| case.status == status).count()
}

/// Returns the number of pairs of ranks in the job.
pub fn total_link_count(results: &Results) -> usize {
    let ranks = results.environment.ranks.len();
    ranks * ranks.saturating_sub(1) / 2
}

/// A full run must have a baseline for every link. A run that measures or stores only a sample of
/// the links leaves some out anyway, so it needs a baseline for only one locality.
fn has_too_few_links(matrix: &LinkMatrix, hosts: &Hosts, total_links: usize) -> bool {
    let counts = Locality::ALL.map(|locality| hosts.select(&matrix.unbiased, locality).len());
    let is_sample = matrix.measured_count < total_links || !matrix.slowest.is_empty();
    if is_sample {
        counts.iter().all(|&count| count < MIN_BASELINE_LINKS)
    } else {
        counts.iter().any(|&count| count > 0 && count < MIN_BASELINE_LINKS)
    }
}

/// Returns the disturbed links that may be slow. A disturbance can only make a link slower, so a
/// disturbed link that is still about as fast as the median is healthy.
fn undecided_links(matrix: &LinkMatrix, suspects: &[Suspect], hosts: &Hosts) -> Vec<Pair> {
    let disturbed_cases =
        matrix.cases.iter().filter(|case| case.has_warning(&WarningCode::Disturbed));
    let disturbed: Vec<Link> = disturbed_cases.flat_map(Link::all_in).collect();
    let disturbed_pairs: HashSet<Pair> = disturbed.iter().map(|link| link.ends).collect();
    let mut undecided = Vec::new();
    for locality in Locality::ALL {
        let mut undisturbed = hosts.select(&matrix.unbiased, locality);
        let link_count = undisturbed.len();
        undisturbed.retain(|link| !disturbed_pairs.contains(&link.ends));
        // The median is a valid baseline only if most links were undisturbed.
        let baseline =
            if 2 * undisturbed.len() > link_count { median_cost(&undisturbed) } else { None };
        for link in hosts.select(&disturbed, locality) {
            let is_decided = baseline.is_some_and(|baseline| {
                link.cost <= SLOW_ENDPOINT_RATIO * baseline || was_retested(&link, matrix, suspects)
            });
            if !is_decided {
                undecided.push(link.ends);
            }
        }
    }
    undecided
}

fn was_retested(link: &Link, matrix: &LinkMatrix, suspects: &[Suspect]) -> bool {
    suspects.iter().any(|suspect| {
        let includes_link = match suspect.part {
            Part::Link => suspect.ranks == link.ends,
            Part::Host | Part::Rank => link.ends.iter().any(|end| suspect.ranks.contains(end)),
        };
        includes_link
            && suspect.retest_ratio.is_some()
            && suspect.metric == *matrix.metric_name()
            && suspect.size == matrix.message_size()
    })
}
