//! This module defines what an endpoint needs to know about the other ranks.

#[derive(Clone, Copy, Debug)]
pub struct RankInJob {
    pub rank: u32,
    /// The number of ranks.
    pub size: u32,
}

/// A collective call that takes this rank's bytes, and returns every rank's bytes in rank order.
pub type AllGather<'a> = &'a dyn Fn(&[u8]) -> Vec<Vec<u8>>;

impl RankInJob {
    /// Returns whether all ranks passed the same bytes. This is collective.
    pub(super) fn all_agree(self, bytes: &[u8], all_gather: AllGather) -> bool {
        let gathered = all_gather(bytes);
        gathered.len() == self.size as usize && gathered.iter().all(|other| other == bytes)
    }
}
