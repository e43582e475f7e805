//! This module states how many ranks a benchmark needs.

use crate::Request;
use results::units::plural;

/// The numbers of ranks that a benchmark can run on.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Ranks {
    Exactly(usize),
    AtLeast(usize),
    /// Any even number.
    Pairs,
    /// Any even number. If the command line sets an axis that has one of these keys, such as a
    /// traffic pattern, any number from two is allowed.
    PairsUnless(&'static [&'static str]),
}

impl Ranks {
    /// Returns the smallest number that is allowed.
    pub(crate) fn least(self) -> usize {
        match self {
            Self::Exactly(count) | Self::AtLeast(count) => count,
            Self::Pairs | Self::PairsUnless(_) => 2,
        }
    }

    /// Returns the rule that applies to one command line.
    pub(crate) fn under(self, request: &Request) -> Self {
        match self {
            Self::PairsUnless(keys) if keys.iter().any(|key| request.given.contains_key(key)) => {
                Self::AtLeast(2)
            }
            rule => rule,
        }
    }

    pub(super) fn allows(self, ranks: usize) -> bool {
        match self {
            Self::Exactly(count) => ranks == count,
            Self::AtLeast(count) => ranks >= count,
            Self::Pairs | Self::PairsUnless(_) => ranks.is_multiple_of(2),
        }
    }

    pub(super) fn description(self) -> String {
        match self {
            Self::Exactly(count) => format!("exactly {}", plural(count, "rank")),
            Self::AtLeast(count) => format!("at least {}", plural(count, "rank")),
            Self::Pairs | Self::PairsUnless(_) => "2 ranks, or any even number".to_owned(),
        }
    }
}
