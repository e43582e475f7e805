//! This module defines [`Team`], which is the harness's only way to communicate with other ranks.
//!
//! A runtime implements the few collective operations below, on bytes and words. The modules `values`,
//! `reductions` and `agreement` build the operations that the harness uses on top of them.

/// How [`Team::all_reduce`] combines the words of all ranks.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Reduction {
    Max,
    /// A sum that wraps around.
    Sum,
    BitOr,
}

impl Reduction {
    pub fn apply(self, left: i64, right: i64) -> i64 {
        match self {
            Self::Max => left.max(right),
            Self::Sum => left.wrapping_add(right),
            Self::BitOr => left | right,
        }
    }
}

/// The collective operations of one job.
///
/// Only a rank's main thread calls these methods, and every rank makes the same collective calls in
/// the same order. A failure inside one of them ends the job.
///
/// The cost of `barrier`, `broadcast` and `all_reduce` grows with the logarithm of the number of
/// ranks. Nothing else may be called for each sample.
pub trait Team {
    fn rank(&self) -> usize;
    fn size(&self) -> usize;
    fn barrier(&self);

    /// Replaces `bytes` with those of the rank `root`. Every rank passes the same length.
    fn broadcast(&self, root: usize, bytes: &mut [u8]);

    /// Replaces each word with its reduction over all ranks. Every rank passes the same length. The
    /// words are signed, because some MPI libraries compare unsigned words as if they were signed.
    fn all_reduce(&self, words: &mut [i64], reduction: Reduction);

    /// On rank 0, returns the bytes of every rank in rank order. On other ranks the list is empty.
    /// Rank 0 receives a message from every rank.
    fn gather(&self, bytes: &[u8]) -> Vec<Vec<u8>>;

    /// Returns the bytes of each rank of `group`, which is sorted and includes this rank. All ranks
    /// make this call, and any two of them pass either the same group or disjoint groups.
    fn all_gather_within(&self, group: &[usize], bytes: &[u8]) -> Vec<Vec<u8>>;

    /// Returns the bytes of each of `peers`, one after another. All ranks make this call with the
    /// same length, and each of this rank's peers must have it among its own. The cost grows with the
    /// number of peers, which must be small.
    fn exchange(&self, peers: &[usize], bytes: &[u8]) -> Vec<u8>;

    /// Ends every rank with this exit status.
    fn abort(&self, status: u8) -> !;

    /// Tells the team that ranks share CPUs, so that a waiting rank should yield instead of spin.
    fn share_cpus(&self) {}
}
