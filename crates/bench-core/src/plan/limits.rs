//! This module sets the limits of a run, which are checked before anything is allocated.

use crate::{Error, Result};
use itertools::Itertools;

/// The most threads that one rank may have.
pub const THREADS: usize = 1024;
/// The most cases that one run may have.
pub const CASES: usize = 100_000;
/// The most samples that one case may have.
pub const SAMPLES: u64 = 1_000_000;

/// Refuses a run that has too many cases.
pub fn cases(count: u128) -> Result<()> {
    if count > CASES as u128 {
        return Err(Error::usage(format!(
            "these options make {count} cases, and the limit is {CASES}; shorten the lists"
        )));
    }
    Ok(())
}

/// Multiplies counts or sizes. If the product overflows 64 bits, the error calls it `what`.
pub fn product(what: &str, factors: &[u64]) -> Result<u64> {
    let product = factors.iter().try_fold(1u64, |product, &factor| product.checked_mul(factor));
    product.ok_or_else(|| {
        Error::usage(format!(
            "{what} would be {}, and the limit is {}; use smaller values",
            factors.iter().join(" x "),
            u64::MAX
        ))
    })
}
