//! This module measures each suspect again, so that a brief disturbance is not reported as a slow
//! component.
//!
//! A host or a rank repeats some of its rounds, because a weak network adapter may be slow only under
//! load. A link is measured alone, which rules out contention. A few typical links are then measured
//! alone too, as controls.
//!
//! A *suspect* is a host, rank or link that looked slow. A *link* is the connection between two
//! ranks, and a *round* measures many disjoint pairs at once. A *matrix* holds all links for one
//! metric and message size. A link's *locality* says whether it lies within a host or between
//! hosts.

use super::hosts::{Hosts, Locality};
use super::link::{Link, median_cost};
use super::matrix::LinkMatrix;
use super::outliers::{self, Component, Outlier, SuspectedComponents};
use super::schedule::{self, Pairing};
use itertools::Itertools;
use results::{MetricName, Part, RankRecord, Results, Suspect};
use serde::{Deserialize, Serialize};
use std::collections::HashMap;

/// At most this many hosts, and as many ranks and links, are retested for each matrix and locality.
const MAX_RETESTED: usize = 64;

/// How many rounds a host or a rank repeats.
const REPEATED_ROUNDS: usize = 3;

/// How many typical links a suspected link is compared with.
const CONTROL_LINKS: usize = 3;

/// One additional measurement.
#[derive(Clone, Copy, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct Trial {
    pub is_latency: bool,
    pub size: u64,
    pub pairing: Pairing,
}

pub struct Retest {
    hosts: Hosts,
    groups: Vec<SuspectGroup>,
}

/// The suspects among the links of one matrix and one locality.
struct SuspectGroup {
    locality: Locality,
    components: SuspectedComponents,
    suspects: Vec<PendingSuspect>,
}

struct PendingSuspect {
    outlier: Outlier,
    /// The entry for the result file, still without the outcome of the retest.
    record: Suspect,
    trials: Vec<Trial>,
}

impl Retest {
    /// Finds the suspects in a finished run, and chooses the trials for each.
    pub fn plan(results: &Results, is_serial: bool) -> Self {
        let hosts = Hosts::of_run(results);
        let ranks = &results.environment.ranks;
        let mut groups = Vec::new();
        for matrix in LinkMatrix::all_in(results) {
            let planner = Planner { matrix: &matrix, hosts: &hosts, ranks, is_serial };
            let between = planner.plan_group(Locality::BetweenHosts, &SuspectedComponents::of(&[]));
            // A run that keeps only some rounds has too few links within a host to reveal a slow
            // host or rank. So those are found between hosts first, and their links within the host
            // are then not reported as separate problems.
            let within = planner.plan_group(Locality::WithinHost, &between.components);
            groups.extend([within, between]);
        }
        Self { hosts, groups }
    }

    pub fn trials(&self) -> Vec<Trial> {
        let suspects = self.groups.iter().flat_map(|group| &group.suspects);
        suspects.flat_map(|suspect| &suspect.trials).copied().unique().collect()
    }

    /// Confirms each suspect if most of its links are again slower than the links that no suspect
    /// affects. `measured` has the links of each trial.
    pub fn judge(self, measured: &HashMap<Trial, Vec<Link>>) -> Vec<Suspect> {
        let hosts = &self.hosts;
        let mut judged = Vec::new();
        for group in self.groups {
            for PendingSuspect { outlier, mut record, trials } in group.suspects {
                let mut own_links = Vec::new();
                let mut controls = Vec::new();
                for link in trials.iter().flat_map(|trial| &measured[trial]) {
                    if hosts.locality(link) != group.locality {
                        continue;
                    }
                    if outlier.component.is_used_by(link, hosts) {
                        own_links.push(*link);
                    } else if !group.components.affect(link.ends, hosts) {
                        controls.push(*link);
                    }
                }
                let baseline = median_cost(&controls).unwrap_or(outlier.baseline_cost);
                let ratio = outlier.component.slow_ratio();
                let slow_count =
                    own_links.iter().filter(|link| link.exceeds(baseline, ratio)).count();
                record.confirmed = 2 * slow_count > own_links.len();
                record.retest_ratio = median_cost(&own_links).map(|cost| cost / baseline);
                judged.push(record);
            }
        }
        judged
    }
}

/// Plans the retests for one matrix.
struct Planner<'a> {
    matrix: &'a LinkMatrix<'a>,
    hosts: &'a Hosts,
    ranks: &'a [RankRecord],
    is_serial: bool,
}

impl Planner<'_> {
    /// An outlier is left out if a component that is `already_suspected` explains it.
    fn plan_group(
        &self,
        locality: Locality,
        already_suspected: &SuspectedComponents,
    ) -> SuspectGroup {
        let unbiased = self.hosts.select(&self.matrix.unbiased, locality);
        let slowest = self.hosts.select(&self.matrix.slowest, locality);
        let mut outliers = outliers::find(unbiased.clone(), slowest, self.hosts);
        outliers.retain(|outlier| !already_suspected.explain(outlier.component, self.hosts));
        let controls = self.control_links(&unbiased, &outliers);

        let is_latency = *self.matrix.metric_name() == MetricName::Latency;
        let size = self.matrix.message_size();
        let mut count_by_kind = HashMap::new();
        let mut suspects = Vec::new();
        for &outlier in &outliers {
            let count =
                count_by_kind.entry(std::mem::discriminant(&outlier.component)).or_insert(0);
            *count += 1;
            let mut trials = Vec::new();
            if *count <= MAX_RETESTED {
                for pairing in self.pairings_to_repeat(outlier.component, &unbiased, &controls) {
                    trials.push(Trial { is_latency, size, pairing });
                }
            }
            suspects.push(PendingSuspect {
                outlier,
                record: self.record(&outlier, locality),
                trials,
            });
        }
        SuspectGroup { locality, components: SuspectedComponents::of(&outliers), suspects }
    }

    fn pairings_to_repeat(
        &self,
        component: Component,
        links: &[Link],
        controls: &[Pairing],
    ) -> Vec<Pairing> {
        if let Component::Link(ends) = component {
            return [&[Pairing::SinglePair(ends)], controls].concat();
        }
        let own_links = links.iter().filter(|link| component.is_used_by(link, self.hosts));
        let own_pairs = own_links.map(|link| link.ends);
        if self.is_serial {
            let alone = own_pairs.take(REPEATED_ROUNDS).map(Pairing::SinglePair);
            return alone.chain(controls.iter().copied()).collect();
        }
        let rounds = own_pairs.map(|pair| schedule::round_of_pair(self.ranks.len(), pair));
        rounds.unique().take(REPEATED_ROUNDS).map(Pairing::Round).collect()
    }

    /// Chooses the links whose costs are closest to the baseline, among those that no suspect affects.
    fn control_links(&self, links: &[Link], outliers: &[Outlier]) -> Vec<Pairing> {
        let Some(last_outlier) = outliers.last() else {
            return Vec::new();
        };
        let suspected = SuspectedComponents::of(outliers);
        let mut candidates = Vec::new();
        for link in links.iter().filter(|link| !suspected.affect(link.ends, self.hosts)) {
            let distance = (link.cost / last_outlier.baseline_cost).ln().abs();
            candidates.push((distance, link.ends));
        }
        candidates.sort_by(|(left, _), (right, _)| left.total_cmp(right));
        candidates.truncate(CONTROL_LINKS);
        candidates.into_iter().map(|(_, ends)| Pairing::SinglePair(ends)).collect()
    }

    fn record(&self, outlier: &Outlier, locality: Locality) -> Suspect {
        let (part, ranks) = match outlier.component {
            Component::Host(host) => (Part::Host, self.hosts.ranks_on(host)),
            Component::Rank(rank) => (Part::Rank, vec![rank]),
            Component::Link(ends) => (Part::Link, ends.to_vec()),
        };
        Suspect {
            part,
            hosts: ranks.iter().map(|&rank| &self.ranks[rank].host).dedup().cloned().collect(),
            ranks,
            metric: self.matrix.metric_name().clone(),
            size: self.matrix.message_size(),
            within_host: locality == Locality::WithinHost,
            more_links: outlier.more_links,
            ratio: outlier.cost / outlier.baseline_cost,
            retest_ratio: None,
            confirmed: false,
        }
    }
}
