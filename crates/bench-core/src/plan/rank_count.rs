//! How many ranks a benchmark needs.

use crate::Request;

/// The numbers of ranks that a benchmark can run on.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Ranks {
    Exactly(usize),
    AtLeast(usize),
    /// Any even number.
    Pairs,
    /// The same, or any number from two if the option of an axis with one of these keys is given.
    PairsUnless(&'static [&'static str]),
}

impl Ranks {
    pub(crate) fn least(self) -> usize {
        match self {
            Self::Exactly(ranks) | Self::AtLeast(ranks) => ranks,
            Self::Pairs | Self::PairsUnless(_) => 2,
        }
    }

    /// The rule for one command line.
    pub(crate) fn under(self, request: &Request) -> Self {
        match self {
            Self::PairsUnless(keys) if keys.iter().any(|key| request.given.contains_key(key)) => {
                Self::AtLeast(2)
            }
            rule => rule,
        }
    }
}
