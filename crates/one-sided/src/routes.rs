//! Works out one rank's origins and targets in a pattern, in time and memory that are linear in the
//! number of ranks. Cases with the same pattern share the result.

use crate::recent::Recent;
use crate::{Pattern, Targets};
use itertools::Itertools;
use std::ops::Range;
use std::sync::Arc;

/// A pattern as one rank sees it. Each origin has an area of its own in each of its targets'
/// buffers, and the areas are in the order of the origins' ranks.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Routes {
    pub rank: usize,
    /// The ranks that this rank sends to, each with the index of this rank's area there.
    pub targets: Vec<(usize, usize)>,
    /// The ranks that send to this rank, in ascending order.
    pub origins: Vec<usize>,
    /// The index of each origin's area.
    pub(crate) origin_areas: Vec<usize>,
    /// This rank's connected component, in ascending order: the rank itself, and all that it is
    /// connected to, directly or through other ranks.
    pub group: Arc<[usize]>,
    /// The number of ranks from the lowest to the highest that has a peer.
    pub(crate) extent: usize,
    /// The largest number of origins, and of targets, that any rank has.
    pub most: Peers,
    /// How many ranks send.
    pub senders: usize,
    /// How many ranks receive.
    pub receivers: usize,
    /// Whether any rank both sends and receives.
    pub has_two_way_ranks: bool,
    pub peers: PeersByRank,
}

/// How many ranks send to a rank, and how many ranks it sends to.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Peers {
    pub origins: usize,
    pub targets: usize,
}

/// The `Peers` of every rank. They are run-length encoded, because each case of a plan keeps them.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct PeersByRank(Arc<[PeersFromRank]>);

/// The `Peers` of `first_rank` and of the ranks that follow it, up to the next entry.
#[derive(Clone, Debug, PartialEq, Eq)]
struct PeersFromRank {
    first_rank: usize,
    peers: Peers,
}

impl PeersByRank {
    fn new(peers_of_ranks: &[Peers]) -> Self {
        let mut entries: Vec<PeersFromRank> = Vec::new();
        for (rank, &peers) in peers_of_ranks.iter().enumerate() {
            if entries.last().is_none_or(|last| last.peers != peers) {
                entries.push(PeersFromRank { first_rank: rank, peers });
            }
        }
        Self(entries.into())
    }

    pub fn of(&self, rank: usize) -> Peers {
        let next_entry = self.0.partition_point(|entry| entry.first_rank <= rank);
        self.0[next_entry - 1].peers
    }
}

/// Identifies the arguments of `Routes::new`. It owns the pattern, so no other gets its address.
struct RoutesKey {
    pattern: Pattern,
    rank: usize,
    size: usize,
}

impl PartialEq for RoutesKey {
    fn eq(&self, other: &Self) -> bool {
        Arc::ptr_eq(&self.pattern, &other.pattern)
            && self.rank == other.rank
            && self.size == other.size
    }
}

impl Routes {
    /// Like [`Self::new`], but takes constant time if this pattern was used recently.
    pub fn shared(pattern: &Pattern, rank: usize, size: usize) -> Arc<Self> {
        thread_local!(static RECENT: Recent<RoutesKey, Arc<Routes>> = Recent::default());
        let key = RoutesKey { pattern: pattern.clone(), rank, size };
        RECENT.with(|recent| recent.get_or(key, || Arc::new(Self::new(pattern, rank, size))))
    }

    pub fn new(pattern: &Pattern, rank: usize, size: usize) -> Self {
        let all_targets = Vec::from_iter((0..size).map(|origin| pattern(origin, size)));
        let origin_counts = coverage(all_ranges(&all_targets), size);
        let peers = Vec::from_iter((0..size).map(|rank| Peers {
            origins: origin_counts[rank],
            targets: all_targets[rank].count(),
        }));
        // At each target, this rank's area follows those of the origins with lower ranks.
        let area_at = coverage(all_ranges(&all_targets[..rank]), size);
        let own_targets = all_targets[rank].clone().ranks();
        let origins = all_targets.iter().positions(|targets| targets.contains(rank)).collect_vec();
        let with_peers = peers.iter().positions(|&peers| peers != Peers::default());
        let lowest_and_highest = with_peers.minmax().into_option();
        Self {
            rank,
            targets: own_targets.map(|target| (target, area_at[target])).collect(),
            origin_areas: (0..origins.len()).collect(),
            origins,
            group: connected_component(&all_targets, rank).into(),
            extent: lowest_and_highest.map_or(1, |(lowest, highest)| highest - lowest + 1),
            most: Peers {
                origins: peers.iter().map(|peers| peers.origins).max().unwrap_or(0),
                targets: peers.iter().map(|peers| peers.targets).max().unwrap_or(0),
            },
            senders: peers.iter().filter(|peers| peers.targets > 0).count(),
            receivers: peers.iter().filter(|peers| peers.origins > 0).count(),
            has_two_way_ranks: peers.iter().any(|peers| peers.origins > 0 && peers.targets > 0),
            peers: PeersByRank::new(&peers),
        }
    }

    /// How many ranks lie between an origin and its target, counting upwards and wrapping round.
    /// No two origins of a target have the same value, and neither do two targets of an origin.
    pub(crate) fn ranks_between(&self, origin: usize, target: usize) -> usize {
        (target + self.extent - origin - 1) % self.extent
    }

    /// Divides the routes among `turns` turns, which use the same few areas one after another. Both
    /// ends of a route put it in the same turn and the same area, without communicating.
    pub(crate) fn in_turns(&self, turns: usize) -> Vec<Self> {
        let without_routes = Self {
            targets: Vec::new(),
            origins: Vec::new(),
            origin_areas: Vec::new(),
            group: self.group.clone(),
            peers: self.peers.clone(),
            ..*self
        };
        let turn_and_area = |origin, target| {
            let distance = self.ranks_between(origin, target);
            let area = if self.most.origins == 1 { 0 } else { distance / turns };
            (distance % turns, area)
        };
        let mut by_turn = vec![without_routes; turns];
        for &(target, _) in &self.targets {
            let (turn, area) = turn_and_area(self.rank, target);
            by_turn[turn].targets.push((target, area));
        }
        for &origin in &self.origins {
            let (turn, area) = turn_and_area(origin, self.rank);
            by_turn[turn].origins.push(origin);
            by_turn[turn].origin_areas.push(area);
        }
        by_turn
    }

    /// This rank's numbers of peers in the whole pattern, even if these routes are only one turn.
    pub fn own_peers(&self) -> Peers {
        self.peers.of(self.rank)
    }

    pub fn target_ranks(&self) -> Vec<usize> {
        self.targets.iter().map(|&(rank, _)| rank).collect()
    }

    /// The most origins, or the most targets, that any one rank has.
    pub fn max_peers_per_rank(&self) -> usize {
        self.most.origins.max(self.most.targets)
    }
}

fn all_ranges(all_targets: &[Targets]) -> impl Iterator<Item = Range<usize>> {
    all_targets.iter().flat_map(Targets::ranges).cloned()
}

/// Counts, for each of `size` ranks, the ranges that contain it. It sweeps over the ranks once.
fn coverage(ranges: impl Iterator<Item = Range<usize>>, size: usize) -> Vec<usize> {
    let mut starting_at = vec![0; size + 1];
    let mut ending_at = vec![0; size + 1];
    for range in ranges {
        starting_at[range.start] += 1;
        ending_at[range.end] += 1;
    }
    let mut counts = Vec::with_capacity(size);
    let mut open_ranges = 0;
    for rank in 0..size {
        open_ranges = open_ranges + starting_at[rank] - ending_at[rank];
        counts.push(open_ranges);
    }
    counts
}

/// Finds the ranks that are connected to `rank`, given the targets of every rank.
fn connected_component(all_targets: &[Targets], rank: usize) -> Vec<usize> {
    let size = all_targets.len();
    let mut sets = UnionFind::new(size);
    // Joining every origin to every target would take quadratic time. It is enough to join an
    // origin to the first rank of each range, and each later rank of a range to its predecessor.
    for (origin, targets) in all_targets.iter().enumerate() {
        for range in targets.ranges() {
            sets.union(origin, range.start);
        }
    }
    let without_first = all_ranges(all_targets).map(|range| range.start + 1..range.end);
    for later_rank in coverage(without_first, size).into_iter().positions(|ranges| ranges > 0) {
        sets.union(later_rank - 1, later_rank);
    }
    let own_root = sets.find(rank);
    (0..size).filter(|&other| sets.find(other) == own_root).collect()
}

/// Disjoint sets of ranks, with path halving.
struct UnionFind {
    parents: Vec<usize>,
}

impl UnionFind {
    fn new(size: usize) -> Self {
        Self { parents: (0..size).collect() }
    }

    fn find(&mut self, mut rank: usize) -> usize {
        while self.parents[rank] != rank {
            self.parents[rank] = self.parents[self.parents[rank]];
            rank = self.parents[rank];
        }
        rank
    }

    fn union(&mut self, first: usize, second: usize) {
        let first_root = self.find(first);
        let second_root = self.find(second);
        self.parents[second_root] = first_root;
    }
}
