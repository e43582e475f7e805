//! This module classifies how far apart two CPUs of one host are.

use crate::host::hardware::CpuLocation;

// The variants have no doc comments, because clap would print those in `--help`.
/// How far apart two CPUs of one host are.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, clap::ValueEnum)]
pub enum Distance {
    SameCache,
    SameNuma,
    CrossNuma,
    CrossSocket,
}

impl Distance {
    pub(crate) fn between(first: CpuLocation, second: CpuLocation) -> Self {
        if first.socket != second.socket {
            Self::CrossSocket
        } else if first.numa != second.numa {
            Self::CrossNuma
        } else if first.cache != second.cache {
            Self::SameNuma
        } else {
            Self::SameCache
        }
    }

    /// The distances that satisfy a request for this one, in order of preference. For example, a host
    /// with one NUMA node in each socket can satisfy `cross-numa` only across sockets.
    pub(super) fn satisfied_by(self) -> &'static [Self] {
        match self {
            Self::SameCache => &[Self::SameCache],
            Self::SameNuma => &[Self::SameNuma, Self::SameCache],
            Self::CrossNuma => &[Self::CrossNuma, Self::CrossSocket],
            Self::CrossSocket => &[Self::CrossSocket],
        }
    }
}
