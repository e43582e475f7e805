//! From `--sizes`, or the original's `-b`, `-e`, `-f` and `-i`, to a list of sizes.

use crate::args::{Sizes, Typed};
use bench_core::parse::{self, Step};
use bench_core::{Error, Result};

/// The original's `-e`.
pub const DEFAULT_BUFFER: u64 = 4 << 20;

const LARGEST: u64 = 40 << 30;

/// The sizes of a run.
#[derive(Debug, PartialEq, Eq)]
pub struct Sweep {
    pub sizes: Vec<u64>,
    /// The bytes that a block's threads spread their messages over.
    pub buffer: u64,
}

impl Sizes {
    /// Whether any of the original's four flags was given.
    pub fn has_original_flags(&self) -> bool {
        self.minbytes.is_some()
            || self.maxbytes.is_some()
            || self.factor.or(self.increment).is_some()
    }

    pub fn sweep(&self) -> Result<Sweep> {
        if let Some(sizes) = &self.sizes {
            sizes.iter().try_for_each(|&size| admit("--sizes", size))?;
            let buffer = sizes.iter().copied().fold(DEFAULT_BUFFER, u64::max);
            return Ok(Sweep { sizes: sizes.to_vec(), buffer });
        }
        let or = |given: &Option<Typed>, bytes, text: &str| {
            given.clone().unwrap_or_else(|| Typed { bytes, text: text.to_owned() })
        };
        let (first, last) = (or(&self.minbytes, 4, "4"), or(&self.maxbytes, DEFAULT_BUFFER, "4M"));
        admit("-b", first.bytes)?;
        admit("-e", last.bytes)?;
        if first.bytes > last.bytes {
            let (first, last) = (first.text, last.text);
            return Err(Error::usage(format!("-b '{first}' is above -e '{last}'; raise -e")));
        }
        let step = match (self.increment, self.factor.unwrap_or(2)) {
            (Some(amount @ 1..), _) => admit("-i", amount).map(|()| Step::Plus(amount))?,
            (_, factor @ 2..) => Step::Times(factor),
            (_, factor) => {
                return Err(Error::usage(format!(
                    "-f {factor} never advances; give 2 or more, or -i"
                )));
            }
        };
        let sizes = parse::range(first.bytes, last.bytes, step).map_err(Error::usage)?;
        Ok(Sweep { sizes, buffer: last.bytes })
    }
}

/// The original rounds a size down to whole words but counts it in full; we move what we count.
fn admit(option: &str, size: u64) -> Result<()> {
    if !size.is_multiple_of(4) {
        Err(Error::usage(format!(
            "{option} {size} is not a multiple of 4: messages are 4-byte words"
        )))
    } else if size > LARGEST {
        Err(Error::usage(format!("{option} {size} is over the limit of {LARGEST} bytes (40 GiB)")))
    } else {
        Ok(())
    }
}
