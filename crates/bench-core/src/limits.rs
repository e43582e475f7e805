//! The limits of a run, checked before anything is allocated.

use crate::{Error, Result};

/// Threads in one rank.
pub const THREADS: usize = 1024;
/// Cases in one run.
pub const CASES: usize = 100_000;
/// Samples in one case.
pub const SAMPLES: u64 = 1_000_000;

/// Refuses a product of lists with too many cases. Call it before forming the product.
pub fn cases(lengths: &[usize]) -> Result<()> {
    let cases = lengths.iter().fold(1u128, |product, &n| product.saturating_mul(n as u128));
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
        let factors: Vec<_> = factors.iter().map(u64::to_string).collect();
        Error::usage(format!(
            "{what} would be {}, and the limit is {}; ask for less",
            factors.join(" x "),
            u64::MAX
        ))
    })
}
