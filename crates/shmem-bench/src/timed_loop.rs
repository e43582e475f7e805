//! This module describes a case's timed loop. Each command and each drop-in builds this description
//! from its arguments, and the code that runs the loop does not know which of them built it.
//!
//! A *drop-in* is a benchmark that runs under another program's name, such as `osu_oshm_put`. A
//! *quiet* is `shmem_quiet`, which completes earlier operations at their targets.

use crate::axes::Op;
use one_sided::LoopSpec;

#[derive(Clone, Copy, Debug)]
pub struct TimedLoop {
    pub op: Op,
    pub spec: LoopSpec,
    /// Whether each iteration ends with a quiet. Without one, blocking puts and non-fetching atomics
    /// need not have arrived when the clock stops.
    pub ends_with_quiet: bool,
    pub local_memory: LocalMemory,
}

/// Where the local buffer of a put or get lies.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum LocalMemory {
    /// In the origin's copy of the symmetric region if that is free, as in OSU's programs.
    Symmetric,
    /// In private memory, with the threads' messages one cache line apart, as in `put_ctx_mbw_mr`.
    Private,
}

impl TimedLoop {
    /// The usual loop, which completes its operations and sends from symmetric memory.
    pub const fn new(op: Op, spec: LoopSpec) -> Self {
        Self { op, spec, ends_with_quiet: true, local_memory: LocalMemory::Symmetric }
    }
}
