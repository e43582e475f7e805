//! This module finds the reasons why a run of `links` may have missed a slow component.
//!
//! A *component* is a host, a rank, or a *link* between two ranks, and a *suspect* is one that
//! looked slow. Links are compared with a *baseline*, which is the median of the links of the same
//! *locality*: within a host, or between hosts. A *matrix* holds all links for one metric and size.
//!
//! A disturbed link makes the verdict untrusted if at least half of the compared links were
//! disturbed. It also does so if it is 25% worse than the median of the undisturbed links, and was
//! not retested. A round counts as undisturbed if at most 1% of its ranks were disturbed, because
//! so few cannot move the baseline.

use crate::links::hosts::{Hosts, Locality};
use crate::links::link::{Link, median_cost};
use crate::links::matrix::LinkMatrix;
use crate::links::outliers::{MIN_BASELINE_LINKS, SLOW_ENDPOINT_RATIO, SLOW_LINK_RATIO};
use crate::links::schedule::Pair;
use results::stats::pair_count;
use results::units::plural;
use results::{CaseStatus, Part, Results, Suspect, WarningCode};
use std::collections::HashSet;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum DistrustReason {
    SharedCpus,
    TooFewLinks,
    /// These hosts had no partner on another host in any of the measured rounds.
    UntestedHosts {
        hosts: usize,
    },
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
            Self::TooFewLinks | Self::UntestedHosts { .. } => WarningCode::Inconclusive,
            Self::NotRetested { .. } | Self::Skipped { .. } => WarningCode::Skipped,
            Self::Disturbed { .. } => WarningCode::Disturbed,
        }
    }

    pub fn cause(self) -> String {
        match self {
            Self::SharedCpus => "ranks share CPUs".to_owned(),
            Self::TooFewLinks => "there are too few links to compare".to_owned(),
            Self::UntestedHosts { hosts } => {
                format!("no link to another host was measured for {}", plural(hosts, "host"))
            }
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
            Self::UntestedHosts { .. } => "use more rounds",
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

    if matrices.is_empty() || matrices.iter().any(|matrix| has_too_few_links(matrix, hosts)) {
        reasons.push(DistrustReason::TooFewLinks);
    }
    let untested_hosts = matrices.iter().map(|matrix| count_untested_hosts(matrix, hosts)).max();
    if let Some(hosts @ 1..) = untested_hosts {
        reasons.push(DistrustReason::UntestedHosts { hosts });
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
pub fn total_link_count(hosts: &Hosts) -> usize {
    pair_count(hosts.rank_count())
}

/// A full run must be able to judge every link. A run that measures or stores only a sample of the
/// links leaves some out anyway, so it needs a baseline for only one locality.
fn has_too_few_links(matrix: &LinkMatrix, hosts: &Hosts) -> bool {
    let within = hosts.select(&matrix.unbiased, Locality::WithinHost);
    let between = hosts.select(&matrix.unbiased, Locality::BetweenHosts);
    if within.len() < MIN_BASELINE_LINKS && between.len() < MIN_BASELINE_LINKS {
        return true;
    }
    let is_sample = matrix.measured_count < total_link_count(hosts) || !matrix.slowest.is_empty();
    if is_sample {
        return false;
    }
    // One or two links have no median by which to name one of them as slow. They are still known to
    // be healthy if they are about as fast as what they can be compared with.
    match within[..] {
        [only] => median_cost(&between).is_none_or(|cost| only.cost > SLOW_LINK_RATIO * cost),
        [first, second] => {
            first.cost.max(second.cost) > SLOW_LINK_RATIO * first.cost.min(second.cost)
        }
        _ => false,
    }
}

/// Returns the number of hosts that have no link to another host, in a job on several hosts.
fn count_untested_hosts(matrix: &LinkMatrix, hosts: &Hosts) -> usize {
    if hosts.is_single_host() {
        return 0;
    }
    let routes = matrix.unbiased.iter().map(|link| hosts.route(link));
    let tested: HashSet<usize> =
        routes.filter(|[first, second]| first != second).flatten().collect();
    hosts.count() - tested.len()
}

/// Returns the disturbed links that may be slow. A disturbance can only make a link slower, so a
/// disturbed link that is still about as fast as the median is healthy.
fn undecided_links(matrix: &LinkMatrix, suspects: &[Suspect], hosts: &Hosts) -> Vec<Pair> {
    let disturbed_cases =
        matrix.cases.iter().filter(|case| case.is_widely_disturbed(hosts.rank_count()));
    let disturbed: Vec<Link> = disturbed_cases.flat_map(Link::all_in).collect();
    let disturbed_pairs: HashSet<Pair> = disturbed.iter().map(|link| link.ends).collect();
    let retested = Retested::new(matrix, suspects);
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
                link.cost <= SLOW_ENDPOINT_RATIO * baseline || retested.includes(&link)
            });
            if !is_decided {
                undecided.push(link.ends);
            }
        }
    }
    undecided
}

/// The ranks and links of one matrix about which the retest has decided.
#[derive(Default)]
struct Retested {
    ranks: HashSet<usize>,
    links: HashSet<Pair>,
}

impl Retested {
    fn new(matrix: &LinkMatrix, suspects: &[Suspect]) -> Self {
        let mut retested = Self::default();
        for suspect in suspects.iter().filter(|suspect| suspect.retest_ratio.is_some()) {
            let is_in_matrix =
                suspect.metric == *matrix.metric_name() && suspect.size == matrix.message_size();
            if !is_in_matrix && !suspect.confirmed {
                continue;
            }
            if suspect.part == Part::Link
                && let [lower, higher] = suspect.ranks[..]
            {
                retested.links.insert([lower, higher]);
            } else {
                retested.ranks.extend(&suspect.ranks);
            }
        }
        retested
    }

    fn includes(&self, link: &Link) -> bool {
        self.links.contains(&link.ends) || link.ends.iter().any(|end| self.ranks.contains(end))
    }
}
