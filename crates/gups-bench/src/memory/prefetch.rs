//! Issues prefetch instructions on x86-64 and AArch64. On other processors a prefetch does nothing.

use clap::ValueEnum;
use std::{fmt, str::FromStr, sync::atomic::AtomicU64};

/// Which prefetch instruction to issue.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, ValueEnum)]
pub enum Hint {
    None,
    /// Prefetches into the first-level cache.
    L1,
    /// Prefetches into the second-level cache, which can have more misses outstanding.
    L2,
    /// Prefetches the line in the exclusive state, ready to be written.
    Write,
    /// A non-temporal prefetch. It evicts little, so the page tables stay in the outer caches.
    Stream,
}

/// A hint, and how many updates ahead it is issued.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Prefetch {
    pub hint: Hint,
    /// The prefetch distance in updates. It is 0 with `Hint::None`.
    pub depth: usize,
}

impl Prefetch {
    pub const NONE: Self = Self { hint: Hint::None, depth: 0 };
    /// The greatest depth, which is the look-ahead that HPC Challenge allows.
    pub const MAX_DEPTH: usize = 1024;
}

impl fmt::Display for Prefetch {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        let hint = format!("{:?}", self.hint).to_lowercase();
        match self.hint {
            Hint::None => out.write_str(&hint),
            _ => write!(out, "{hint}:{}", self.depth),
        }
    }
}

impl FromStr for Prefetch {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        let (hint, depth) = text.split_once(':').unwrap_or((text, "0"));
        match (Hint::from_str(hint.trim(), true), depth.trim().parse()) {
            (Ok(Hint::None), Ok(0)) => Ok(Self::NONE),
            (Ok(hint), Ok(depth @ 1..=Self::MAX_DEPTH)) if hint != Hint::None => {
                Ok(Self { hint, depth })
            }
            _ => Err(format!(
                "'{text}' is not auto, none, or HINT:DEPTH with a hint of l1, l2, write or \
                 stream and a depth from 1 to {}",
                Self::MAX_DEPTH
            )),
        }
    }
}

/// Prefetches `table[index]`. `HINT` is a [`Hint`] as a number. The index may be out of bounds.
#[inline(always)]
#[allow(unused_variables, reason = "other processors have no instruction")]
pub fn prefetch_word<const HINT: u8>(table: &[AtomicU64], index: usize) {
    macro_rules! issue {
        ($x86:literal, $arm:literal) => {{
            #[cfg(target_arch = "x86_64")]
            // SAFETY: a prefetch changes no state that a program can see and never faults.
            // Processors that lack `prefetchw` run it as a no-op.
            unsafe {
                std::arch::asm!(
                    concat!($x86, " [{table} + {index} * 8]"),
                    table = in(reg) table.as_ptr(),
                    index = in(reg) index,
                    options(nostack, preserves_flags, readonly),
                );
            }
            #[cfg(target_arch = "aarch64")]
            // SAFETY: a prefetch changes no state that a program can see and never faults.
            unsafe {
                std::arch::asm!(
                    concat!("prfm ", $arm, ", [{table}, {index}, lsl #3]"),
                    table = in(reg) table.as_ptr(),
                    index = in(reg) index,
                    options(nostack, preserves_flags, readonly),
                );
            }
        }};
    }
    if HINT == Hint::L1 as u8 {
        issue!("prefetcht0", "pldl1keep");
    } else if HINT == Hint::L2 as u8 {
        issue!("prefetcht1", "pldl2keep");
    } else if HINT == Hint::Write as u8 {
        issue!("prefetchw", "pstl1keep");
    } else if HINT == Hint::Stream as u8 {
        issue!("prefetchnta", "pldl1strm");
    }
}

/// Calls a function that is generic over `const HINT: u8`, with a hint that is known only at run
/// time. The loop inside the function then needs no branch on the hint.
macro_rules! with_hint {
    ($hint:expr, $function:ident($($argument:expr),*)) => {{
        use $crate::memory::Hint;
        match $hint {
            Hint::None => $function::<{ Hint::None as u8 }>($($argument),*),
            Hint::L1 => $function::<{ Hint::L1 as u8 }>($($argument),*),
            Hint::L2 => $function::<{ Hint::L2 as u8 }>($($argument),*),
            Hint::Write => $function::<{ Hint::Write as u8 }>($($argument),*),
            Hint::Stream => $function::<{ Hint::Stream as u8 }>($($argument),*),
        }
    }};
}
pub(crate) use with_hint;

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_printed_prefetch_parses_to_the_same_value() {
        for text in ["none", "l1:1", "l2:64", "write:1024", "stream:24"] {
            assert_eq!(text.parse::<Prefetch>().unwrap().to_string(), text);
        }
        for text in ["", "l1", "l1:0", "l1:1025", "none:4", "l3:8", "l1:-1"] {
            assert!(text.parse::<Prefetch>().unwrap_err().contains(&format!("'{text}'")));
        }
    }
}
