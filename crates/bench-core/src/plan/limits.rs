//! The limits of a run, checked before anything is allocated.

use crate::{Error, Result};
use itertools::Itertools;

/// Threads in one rank.
pub const THREADS: usize = 1024;
/// Cases in one run.
pub const CASES: usize = 100_000;
/// Samples in one case.
pub const SAMPLES: u64 = 1_000_000;

pub fn cases(cases: u128) -> Result<()> {
    if cases > CASES as u128 {
        return Err(Error::usage(format!(
            "these options make {cases} cases, and the limit is {CASES}; shorten the lists"
        )));
    }
    Ok(())
}

/// Multiplies counts or sizes; `what` names the result in the error if it passes 64 bits.
pub fn product(what: &str, factors: &[u64]) -> Result<u64> {
    factors.iter().try_fold(1u64, |product, &factor| product.checked_mul(factor)).ok_or_else(|| {
        let (factors, limit) = (factors.iter().join(" x "), u64::MAX);
        Error::usage(format!("{what} would be {factors}, and the limit is {limit}; ask for less"))
    })
}
