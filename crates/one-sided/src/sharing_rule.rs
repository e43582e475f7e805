//! Says when the peers of a rank share their *areas* (buffers). The module `sharing` applies the rule.

use crate::axes::SMALLEST_TOP_SIZE;
use crate::pattern_axes::PEER_BUFFERS;
use bench_core::Params;

/// When the peers of a rank share areas.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum SharingRule {
    Never,
    /// If a rank has more peers than this, and their areas would take over 64 MiB.
    IfLarge {
        private_peers: usize,
    },
    /// If a rank has more peers than this number of areas.
    AtMost {
        areas: usize,
    },
}

impl SharingRule {
    /// The rule of a program whose default message sizes in pairs end at `largest_default_size`.
    /// Peers keep private areas for as long as the default sizes shrink to make room for them.
    pub fn of(params: &Params, largest_default_size: u64) -> Self {
        match params.find(&PEER_BUFFERS) {
            Some(areas) => Self::AtMost { areas: areas as usize },
            None => {
                Self::IfLarge { private_peers: (largest_default_size / SMALLEST_TOP_SIZE) as usize }
            }
        }
    }
}
