//! This module defines the steps of a script. Arrays are named by their index in the script, and
//! positions in an array count elements.
//!
//! A *script* is a test program stored as data. Each array exists twice: in the real memory that
//! the library works on, and in the *model*, which holds the contents that the array should have.

use super::Reduction;
use std::time::Duration;

/// The ranks that take a step, or that have an array.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Ranks {
    All,
    Only(usize),
    /// Every rank whose number is a multiple of this.
    Every(usize),
}

impl Ranks {
    pub fn includes(self, rank: usize) -> bool {
        match self {
            Self::All => true,
            Self::Only(only) => rank == only,
            Self::Every(stride) => rank.is_multiple_of(stride),
        }
    }
}

/// The values that an array is filled with.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Contents {
    /// Pseudo-random values from this seed.
    Random(u64),
    /// Element `i` is `first + per_rank * r + i % period`, where `r` is the rank's index among the
    /// script's contenders.
    Sequence { first: usize, per_rank: usize, period: usize },
}

impl Contents {
    pub const fn constant(value: usize) -> Self {
        Self::Sequence { first: value, per_rank: 0, period: 1 }
    }

    /// Returns what a source buffer is overwritten with once its operation is locally complete.
    pub(super) fn after_reuse(array: usize) -> Self {
        Self::Random(100 + array as u64)
    }

    pub(super) fn is_random(self) -> bool {
        matches!(self, Self::Random(_))
    }
}

/// A strided sequence of elements in an array.
#[derive(Clone, Copy, Debug)]
pub struct Location {
    pub array: usize,
    pub start: usize,
    /// The number of adjacent elements in each block.
    pub block_length: usize,
    /// The distance from the start of one block to the start of the next.
    pub stride: isize,
}

impl Location {
    pub const fn contiguous(array: usize, start: usize) -> Self {
        Self { array, start, block_length: 1, stride: 1 }
    }

    /// Returns the position in the array of the sequence's `index`th element.
    pub fn position(self, index: usize) -> usize {
        let block = (index / self.block_length) as isize;
        self.start.wrapping_add_signed(block * self.stride) + index % self.block_length
    }
}

/// What a one-sided operation does to memory. For each element, it copies the target's old value to
/// `result`, and then combines the value from `origin` into the target.
#[derive(Clone, Copy, Debug)]
pub struct Effect {
    pub reduction: Reduction,
    pub count: usize,
    pub target: Location,
    pub origin: Option<Location>,
    pub result: Option<Location>,
    /// If this is present, the target changes only where it equals these elements.
    pub compare: Option<Location>,
}

/// A check that concurrent updates of one element were atomic. No two updates may have fetched the
/// same value, and none may have fetched the element's final value.
#[derive(Clone, Copy, Debug)]
pub struct AtomicityCheck {
    /// The array of the values that the updates fetched.
    pub fetched: usize,
    /// For compare-and-swap, the array of the compare values. Only successful swaps are counted.
    pub compare: Option<usize>,
    /// The position of the element in the window.
    pub position: usize,
    /// The largest value that the element may ever hold.
    pub max_value: usize,
}

pub struct Step<C> {
    pub ranks: Ranks,
    pub action: Action<C>,
}

/// `C` describes one call into the library.
pub enum Action<C> {
    Call(C),
    Barrier,
    /// Overwrites the real array, and leaves the model unchanged.
    Fill {
        array: usize,
        contents: Contents,
    },
    /// Applies an operation to the model.
    UpdateModel(Effect),
    /// Sets some elements of the model to one value.
    SetModel {
        location: Location,
        count: usize,
        value: usize,
    },
    /// Compares the real array with the model. `when` names the moment for the error message, as in
    /// "after MPI_Wait".
    Verify {
        array: usize,
        when: String,
    },
    /// Runs the body `rounds` times on each thread. Each round of each thread has its own slot, which
    /// is an index into the local arrays. With several threads, the body may contain only calls.
    Repeat {
        threads: usize,
        rounds: usize,
        body: Vec<Action<C>>,
    },
    /// Sets `destination[slot]` to `source[slot] + 1`.
    Increment {
        destination: usize,
        source: usize,
    },
    /// All ranks must take this step together.
    CheckAtomicity(AtomicityCheck),
    /// Lets the other ranks get ahead.
    Sleep(Duration),
    /// Rank 0 tells the target to read its memory, and waits for `Acknowledge`. It uses a side channel
    /// and makes no library call, so that the library cannot complete the operation late.
    NotifyTarget,
    /// The target repeats a call until rank 0 has notified it.
    PollUntilNotified(C),
    /// The target tells rank 0 that it has read its memory.
    Acknowledge,
}
