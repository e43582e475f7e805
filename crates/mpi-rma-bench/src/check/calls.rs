//! This module describes MPI calls as data, so that a script can be both run and printed as C.
//!
//! A *script* is the test program of one case, stored as data. Its operations all go to one target.
//! In a loop, each iteration of each thread has its own *slot* in the local arrays. A *backlog* is
//! a large number of empty messages to a sleeping target, which makes the library queue the next
//! operation.

use crate::gpu::MemoryKind;
use bench_core::parse::word_of;
use checker::script::Reduction;
use mpi_runtime::{Assertion, Completion, Lock, Op, TypeLayout, WindowKind};
use std::ffi::c_int;

/// The tag of the messages that form a backlog.
pub const BACKLOG_TAG: c_int = 1;

/// A buffer argument of an operation.
#[derive(Clone, Debug)]
pub struct Operand {
    /// The index of the script's array.
    pub array: usize,
    /// The position of the buffer's address in the array, in elements.
    pub start: usize,
    /// Whether the slot number of the enclosing loop is added to `start`.
    pub per_slot: bool,
    pub count: usize,
    pub layout: TypeLayout,
}

/// A put, a get or an accumulate on the script's target.
#[derive(Clone, Debug)]
pub struct RmaCall {
    pub op: Op,
    /// The name of the `MPI_Op`.
    pub reduction: String,
    /// The buffer that the operation reads.
    pub origin: Option<Operand>,
    /// The buffer that the operation writes. For a get, MPI calls it the origin buffer.
    pub result: Option<Operand>,
    pub compare: Option<Operand>,
    pub target: Operand,
}

/// A call that takes a rank is made with the script's target.
#[derive(Clone, Debug)]
pub enum Call {
    Rma(Box<RmaCall>),
    Fence(Assertion),
    Post(Assertion),
    Start(Assertion),
    Lock(Lock, Assertion),
    LockAll(Assertion),
    /// A call that completes the origin's operations, such as a flush or an unlock.
    Complete(Completion),
    WinWait,
    /// Calls `MPI_Win_test` until it succeeds.
    WinTest,
    WinSync,
    /// Calls `MPI_Wait` for each of this thread's requests.
    WaitForRequests,
    /// Calls `MPI_Test` for each of this thread's requests, until it succeeds.
    TestRequests,
    /// Frees the derived types that have been created so far.
    FreeTypes,
    /// Calls `MPI_Iprobe`, which lets the library make progress.
    Probe,
    /// Rank 0 sends this many empty messages to the target, and does not wait for them.
    SendBacklog(usize),
    ReceiveBacklog(usize),
}

pub fn reduction_name(reduction: Reduction) -> String {
    format!("MPI_{}", word_of(&reduction).to_uppercase())
}

/// What stays the same for all calls of a script: the window, the memory and the ranks.
pub struct ScriptSetup {
    pub window_kind: WindowKind,
    pub window_memory: MemoryKind,
    pub local_memory: MemoryKind,
    /// The name of the predefined datatype, such as `MPI_INT`.
    pub datatype: String,
    pub element_bytes: usize,
    /// The window's displacement unit in bytes.
    pub displacement_unit: usize,
    /// By how many bytes the window starts after the start of its memory. If the library allocates the
    /// memory, each rank's part is that much longer instead, which may shift the next rank's part.
    pub window_shift: usize,
    pub target: usize,
    /// The ranks from 0 up to this number issue operations. They form the group for `MPI_Win_post`.
    pub origin_count: usize,
    pub threads: usize,
}
