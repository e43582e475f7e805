//! This module stores a whole round as one record, so that the result file grows linearly with the
//! number of ranks, and not quadratically.
//!
//! The first rounds store every link. That is enough to set the baseline, and to find slow hosts and
//! ranks. Later rounds can only reveal single slow links, so they store only their slowest links.
//!
//! A *round* is a set of disjoint pairs of ranks that are measured at the same time, and a *link*
//! is one such pair. Its *cost* is its latency, or the inverse of its bandwidth. Its *locality*
//! says whether it lies within a host or between hosts. The *baseline* is the cost of a typical
//! link.

use super::hosts::{Hosts, Locality};
use super::link::{Link, median_cost};
use super::outliers::SLOW_LINK_RATIO;
use super::{sample, schedule};
use results::{Better, CaseRecord};
use std::collections::HashMap;

/// The key of the detail that says how many pairs a round measured.
pub const PAIRS_DETAIL: &str = "pairs";

/// The key of the detail that says how many links looked slow, but did not fit in the record.
pub const DROPPED_DETAIL: &str = "left_out";

/// This many rounds store every link.
const COMPLETE_ROUNDS: usize = sample::MAX_ROUNDS;

/// The fewest and the most links of each locality that a later round stores.
const MIN_STORED_LINKS: usize = 2;
const MAX_STORED_LINKS: usize = 32;

/// All links of a slow host are slow. This limit keeps them from displacing a slow link elsewhere.
const MAX_LINKS_PER_HOST: usize = 2;

/// An estimate of the space that one link takes in the result file.
const BYTES_PER_LINK: usize = 48;

pub struct CompactRound {
    stores_all_links: bool,
}

impl CompactRound {
    pub fn for_round(ranks: usize, round: usize) -> Self {
        let mut complete_rounds = schedule::scattered_rounds(ranks).take(COMPLETE_ROUNDS);
        let stores_all_links = complete_rounds.any(|complete| complete == round);
        Self { stores_all_links }
    }

    pub fn with_all_links() -> Self {
        Self { stores_all_links: true }
    }

    pub fn max_stored_bytes(&self, pairs: usize) -> u64 {
        let limit = Locality::ALL.len() * MAX_STORED_LINKS;
        let links = if self.stores_all_links { pairs } else { pairs.min(limit) };
        (BYTES_PER_LINK * links) as u64
    }

    /// Writes the round's links into its record. `better` is that of the record's main metric.
    pub fn store_links(
        &self,
        mut links: Vec<Link>,
        hosts: &Hosts,
        better: Better,
        record: &mut CaseRecord,
    ) {
        let pair_count = links.len();
        let mut dropped = 0;
        if !self.stores_all_links {
            let all_links = std::mem::take(&mut links);
            for locality in Locality::ALL {
                let slowest = slowest_links(hosts.select(&all_links, locality), hosts);
                dropped += slowest.len().saturating_sub(MAX_STORED_LINKS);
                links.extend(slowest.into_iter().take(MAX_STORED_LINKS));
            }
        }
        record.links = links.iter().map(|link| link.to_stored(better)).collect();
        record.details.insert(PAIRS_DETAIL.to_owned(), pair_count.into());
        if dropped > 0 {
            record.details.insert(DROPPED_DETAIL.to_owned(), dropped.into());
        }
    }
}

/// Returns the links of one locality that may turn out to be slow, the slowest first.
fn slowest_links(mut links: Vec<Link>, hosts: &Hosts) -> Vec<Link> {
    let Some(median) = median_cost(&links) else {
        return Vec::new();
    };
    // This round's median may be a little above that of all rounds, so the threshold is lower than
    // the one for a slow link.
    let threshold = median * SLOW_LINK_RATIO.sqrt();
    links.sort_unstable_by(|left, right| right.cost.total_cmp(&left.cost));
    let mut slowest = Vec::new();
    let mut links_per_host = HashMap::<usize, usize>::new();
    for link in links {
        if slowest.len() >= MIN_STORED_LINKS && link.cost < threshold {
            break;
        }
        let route = hosts.route(&link);
        let has_room = |host| links_per_host.get(host).copied().unwrap_or(0) < MAX_LINKS_PER_HOST;
        if route.iter().all(has_room) {
            for host in route {
                *links_per_host.entry(host).or_default() += 1;
            }
            slowest.push(link);
        }
    }
    slowest
}

#[cfg(test)]
mod tests {
    use super::*;
    use itertools::Itertools;

    /// Returns the record of a later round of 500 pairs. `seconds` gives a pair's latency from its
    /// lower rank.
    fn record(ranks_per_host: usize, seconds: impl Fn(usize) -> f64) -> CaseRecord {
        let names = (0..1000).map(|rank| format!("n{}", rank / ranks_per_host)).collect_vec();
        let link = |rank| Link {
            ends: [rank, rank + 500],
            cost: seconds(rank),
            cost_lower_bound: seconds(rank),
        };
        let round = CompactRound { stores_all_links: false };
        let hosts = Hosts::new(names.iter().map(String::as_str));
        let mut record = CaseRecord::default();
        round.store_links((0..500).map(link).collect(), &hosts, Better::Lower, &mut record);
        record
    }

    #[test]
    fn the_links_of_a_slower_host_do_not_displace_a_slow_link() {
        let record = record(100, |rank| match rank {
            0..100 => 9.0,
            321 => 2.0,
            _ => 1.0,
        });
        let latencies = record.links.iter().map(|link| link.value()).collect_vec();
        assert_eq!(latencies, [9.0, 9.0, 2.0]);
        assert_eq!(record.links[2].ranks(), [321, 821]);
    }

    #[test]
    fn slow_links_that_do_not_fit_are_counted() {
        let record = record(1, |rank| if rank < 50 { 3.0 } else { 1.0 });
        assert_eq!(record.links.len(), 32);
        assert_eq!(record.details[DROPPED_DETAIL], 18_usize.into());
    }
}
