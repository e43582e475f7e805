//! This module lists OpenSHMEM's remote memory access and atomic routines, independently of the element type.

use bench_core::parse::word_of;

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, clap::ValueEnum)]
#[value(rename_all = "snake_case")]
pub enum Routine {
    Put,
    PutNbi,
    Get,
    GetNbi,
    Iput,
    Iget,
    P,
    G,
    Fetch,
    Set,
    Swap,
    CompareSwap,
    FetchInc,
    Inc,
    FetchAdd,
    Add,
    FetchAnd,
    And,
    FetchOr,
    Or,
    FetchXor,
    Xor,
}

use Routine::*;

impl Routine {
    /// Whether the routine moves several elements, and not one value.
    pub fn has_count(self) -> bool {
        matches!(self, Put | PutNbi | Get | GetNbi | Iput | Iget)
    }

    pub fn is_atomic(self) -> bool {
        !self.has_count() && !matches!(self, P | G)
    }

    pub fn is_strided(self) -> bool {
        matches!(self, Iput | Iget)
    }

    /// Whether the routine has finished with its local buffer when it returns.
    pub fn blocks(self) -> bool {
        !matches!(self, PutNbi | GetNbi)
    }

    pub fn fetches(self) -> bool {
        !matches!(self, Put | PutNbi | Iput | P | Set | Inc | Add | And | Or | Xor)
    }

    pub fn increments(self) -> bool {
        matches!(self, FetchInc | Inc)
    }

    /// The routine's type-generic C11 name, without `shmem_`.
    pub fn generic_name(self) -> String {
        let prefix = if self.is_atomic() { "atomic_" } else { "" };
        format!("{prefix}{}", word_of(&self))
    }
}
