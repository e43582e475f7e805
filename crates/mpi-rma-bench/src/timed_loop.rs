//! This module defines `MpiLoop`, which describes a timed loop as far as its parameters do not.
//!
//! Each command and each drop-in builds one. The code that runs the loop sees only this description,
//! and does not know which program asked for it.
//!
//! A *drop-in* imitates another suite's program, such as `osu_put_bw`. An *iteration* is a number
//! of messages and their synchronisation. As in OSU's programs, those messages are called a
//! "window". A *batch* is a number of iterations that are timed together.

use crate::axes::{OP, SYNC};
use crate::gpu::{MemoryKind, ORIGIN_MEMORY, TARGET_MEMORY};
use crate::sync_mode::SyncMode;
use bench_core::Params;
use mpi_runtime::{Datatype, Lock, Op};
use one_sided::axes::TOUCH;
use one_sided::{Addressing, LoopSpec, Pattern, pattern_axes};

#[derive(Clone)]
pub struct MpiLoop {
    /// Which ranks send to which.
    pub pattern: Pattern,
    pub spec: LoopSpec,
    pub direction: Direction,
    /// The lock type of `MPI_Win_lock`.
    pub lock: Lock,
    pub style: LoopStyle,
    pub memory: MemoryPlacement,
    pub integer_types: IntegerTypes,
}

/// Says when the ranks of a pair send, if the pattern makes both of them origins.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Direction {
    /// Every origin sends in every iteration. The pattern is not made symmetric.
    OneWay,
    /// Both ranks send at the same time.
    BothWays,
    /// In each iteration the lower rank sends, and then the higher rank replies.
    PingPong,
    /// The lower rank sends for a whole batch, and then the higher rank does.
    Turns,
}

/// A variation of the calls in `SyncMode::calls`.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum LoopStyle {
    Standard,
    /// The lowest rank calls `MPI_Wtime` twice in every iteration. With `keeps_times`, it also stores
    /// the duration of each.
    TimesEachIteration {
        keeps_times: bool,
    },
    /// The origin holds `MPI_Win_lock_all`, and one flush completes the operations to all targets.
    FlushesAllTargets,
    /// The fence that closes an epoch also opens the next, so an iteration has only one.
    OneFence,
    /// The opening fence asserts `MPI_MODE_NOPRECEDE`, and the closing one `MPI_MODE_NOSUCCEED`.
    AssertingFences,
}

/// Says where each rank allocates its local buffers and its window.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum MemoryPlacement {
    /// Every rank has its buffers in the origin memory and its window in the target memory.
    ByRole,
    /// Rank 0 has both in the origin memory, and the other ranks have both in the target memory.
    ByRank,
    /// Everything comes from `MPI_Alloc_mem`.
    AllocMem,
}

/// The memory of one rank.
#[derive(Clone, Copy, Debug)]
pub struct RankMemory {
    pub buffers: MemoryKind,
    pub window: MemoryKind,
}

/// The MPI datatypes that the loop passes for elements of one and four bytes.
#[derive(Clone, Copy, Debug)]
pub struct IntegerTypes {
    /// For single bytes that are only moved.
    pub moved_byte: Datatype,
    /// For single bytes that are added or compared.
    pub arithmetic_byte: Datatype,
    pub four_bytes: Datatype,
}

impl IntegerTypes {
    /// The standard does not allow `MPI_CHAR` in a sum or a compare-and-swap.
    const STANDARD: Self = Self {
        moved_byte: Datatype::Char,
        arithmetic_byte: Datatype::SignedChar,
        four_bytes: Datatype::Int32,
    };
}

impl MpiLoop {
    /// The simplest loop: it sends one way, and every message uses the same bytes.
    pub fn new(pattern: Pattern) -> Self {
        Self {
            pattern,
            spec: LoopSpec::IN_PLACE,
            direction: Direction::OneWay,
            lock: Lock::Shared,
            style: LoopStyle::Standard,
            memory: MemoryPlacement::ByRole,
            integer_types: IntegerTypes::STANDARD,
        }
    }

    /// A loop in which each message of a window starts where the previous one ends.
    pub fn streaming(pattern: Pattern) -> Self {
        let spec = LoopSpec { addressing: Addressing::Walking, ..LoopSpec::IN_PLACE };
        Self { spec, ..Self::new(pattern) }
    }

    /// The simplest loop over the case's `--pattern`.
    pub fn one_way(params: &Params) -> Self {
        Self::new(pattern_axes::one_way(params))
    }

    pub fn bandwidth(params: &Params) -> Self {
        Self::streaming(pattern_axes::one_way(params))
    }

    pub fn bidirectional_bandwidth(params: &Params) -> Self {
        Self { direction: Direction::BothWays, ..Self::streaming(pattern_axes::both_ways(params)) }
    }

    /// As in OSU's programs, the latency of a pair under active synchronisation is half a ping-pong.
    /// Under passive synchronisation, an origin completes its message to each target separately.
    pub fn latency(params: &Params) -> Self {
        let is_active = params.get(&SYNC).is_active();
        let mut timed_loop = if is_active && is_ping_pong_possible(params) {
            Self { direction: Direction::PingPong, ..Self::new(pattern_axes::both_ways(params)) }
        } else {
            Self::one_way(params)
        };
        timed_loop.spec.completes_each_target = !is_active;
        timed_loop.lock = latency_lock(params);
        timed_loop
    }

    pub fn memory_of(&self, params: &Params, rank: usize) -> RankMemory {
        let origin = params.get(&ORIGIN_MEMORY);
        let target = params.get(&TARGET_MEMORY);
        let all_in = |kind| RankMemory { buffers: kind, window: kind };
        match self.memory {
            MemoryPlacement::ByRole => RankMemory { buffers: origin, window: target },
            MemoryPlacement::ByRank => all_in(if rank == 0 { origin } else { target }),
            MemoryPlacement::AllocMem => all_in(MemoryKind::Library),
        }
    }
}

/// Under `--touch` an iteration always goes one way, from the writer of the data to its reader.
pub fn is_ping_pong_possible(params: &Params) -> bool {
    pattern_axes::is_pairs(params) && !params.get(&TOUCH)
}

/// OSU's programs for the fetching atomics take exclusive locks, and `latency` does the same. An
/// exclusive lock that is held for a whole batch would block a target's other origins for ever, so
/// that is taken only in pairs.
fn latency_lock(params: &Params) -> Lock {
    match (params.get(&OP), params.get(&SYNC)) {
        (Op::Gacc | Op::Fop | Op::Cas, SyncMode::Lock) => Lock::Exclusive,
        (Op::Gacc, _) if pattern_axes::is_pairs(params) => Lock::Exclusive,
        _ => Lock::Shared,
    }
}
