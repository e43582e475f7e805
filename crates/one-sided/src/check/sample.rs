//! Chooses the routes on which remote completion is tested, and reports how many were.
//!
//! A *route* leads from one origin to one target. Testing one needs a connection of the side
//! channel, so a rank with many peers tests only a sample of its routes.

use crate::Routes;
use crate::side_channel::MAX_PEERS;
use bench_core::{Observations, Team};
use itertools::Itertools;
use results::{Warning, WarningCode};

/// The most origins, and the most targets, in one rank's sample.
const MAX_SAMPLED: usize = MAX_PEERS / 2;

/// Some of a rank's peers.
#[derive(Default)]
pub struct PeerSample {
    pub origins: Vec<usize>,
    pub targets: Vec<usize>,
}

impl PeerSample {
    /// Takes the peers at a few distances that are spread evenly over the job. Both ends of a route
    /// agree on whether it is in the sample, and every case of a pattern has the same one.
    pub fn of(routes: &Routes) -> Self {
        let has_few_peers = routes.max_peers_per_rank() <= MAX_SAMPLED;
        // With a power of two, all the distances are in the first turn of the check.
        let step = routes.extent.div_ceil(MAX_SAMPLED).next_power_of_two();
        let is_sampled = |origin, target| {
            has_few_peers || routes.ranks_between(origin, target).is_multiple_of(step)
        };
        let mut origins = routes.origins.clone();
        origins.retain(|&origin| is_sampled(origin, routes.rank));
        let mut targets = routes.target_ranks();
        targets.retain(|&target| is_sampled(routes.rank, target));
        Self { origins, targets }
    }

    /// The origins and targets, each listed once.
    pub fn ranks(&self) -> Vec<usize> {
        self.origins.iter().chain(&self.targets).copied().unique().collect()
    }
}

/// How many of the routes to one rank were tested for remote completion.
#[derive(Clone, Copy)]
pub struct Coverage {
    pub tested: usize,
    /// The routes of the sample whose notice did not arrive in time.
    pub missed: usize,
}

impl Coverage {
    /// Combines the outcomes of the tests of one case. `None` means that no test was due.
    pub fn worst(first: Option<Self>, second: Option<Self>) -> Option<Self> {
        first.into_iter().chain(second).min_by_key(|coverage| coverage.tested)
    }

    /// Collective. Adds up all ranks' routes, and records how many were tested unless all were.
    pub fn report(own: Option<Self>, routes: &Routes, team: &dyn Team, to: &mut Observations) {
        let own_counts = own.map(|own| [routes.origins.len(), own.tested, own.missed]);
        let [total, tested, missed] =
            own_counts.unwrap_or_default().map(|own| team.sum(own as u64));
        // The sample can be empty, if a pattern has no route between neighbouring ranks.
        let missed = if tested == 0 { total } else { missed };
        if tested < total {
            to.details.insert("completion_routes".to_owned(), total.into());
            to.details.insert("completion_routes_tested".to_owned(), tested.into());
        }
        if missed > 0 {
            to.details.insert("target_looked".to_owned(), "after a barrier".into());
            let message = format!(
                "the data arrived, but on {missed} of {} routes the check could not test whether \
                 the synchronisation waits for it, because the notice that it sends over UDP was \
                 lost or late; allow UDP between the hosts, and give each rank a CPU of its own",
                tested + missed
            );
            to.warnings.push(Warning::new(WarningCode::CompletionUntested, message));
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::{Pattern, pattern};
    use std::sync::Arc;

    #[test]
    fn both_ends_agree_on_a_small_sample_that_lies_in_the_first_turn() {
        const RANKS: usize = 100;
        let patterns: [Pattern; 3] = [
            Arc::new(pattern::all_to_all),
            Arc::new(pattern::many_to_one),
            Arc::new(pattern::one_to_many),
        ];
        for pattern in patterns {
            let mut sent = Vec::new();
            let mut received = Vec::new();
            for rank in 0..RANKS {
                let routes = Routes::new(&pattern, rank, RANKS);
                let sample = PeerSample::of(&routes);
                assert!(sample.ranks().len() <= MAX_PEERS);
                assert_eq!(PeerSample::of(&routes.in_turns(4)[0]).ranks(), sample.ranks());
                sent.extend(sample.targets.iter().map(|&target| (rank, target)));
                received.extend(sample.origins.iter().map(|&origin| (origin, rank)));
            }
            assert!(sent.len() >= 7);
            assert!(sent.iter().sorted().eq(received.iter().sorted()));
        }
    }
}
