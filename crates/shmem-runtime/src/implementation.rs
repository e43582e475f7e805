//! This module defines what a SHMEM library provides apart from its communication calls: start-up,
//! memory and contexts.

use crate::calls::ContextHandle;
use bench_core::{Description, Reduction, Result};

/// A kind of symmetric memory.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, clap::ValueEnum)]
pub enum Segment {
    /// The symmetric heap.
    Heap,
    /// Symmetric static data.
    Global,
}

/// Where a region is allocated.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Storage {
    Symmetric(Segment),
    /// Memory on the same device as the heap, which other PEs cannot access.
    Private,
}

/// What a program will need. The library must know this when it starts.
#[derive(Clone, Copy, Debug, Default)]
pub struct Requirements {
    /// The most contexts that exist at once, besides the default one. With 0, the library starts
    /// without thread support.
    pub contexts: usize,
    /// The most bytes of the symmetric heap that are in use at once.
    pub heap_bytes: usize,
    /// Whether the program moves data in symmetric static memory.
    pub uses_global_memory: bool,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum CopyDirection {
    IntoRegion,
    OutOfRegion,
}

/// A library that has been started. Only the thread that started it calls these methods, except
/// for `copy`.
pub(crate) trait Implementation {
    /// The environment variable that sets the size of the symmetric heap.
    fn heap_variable(&self) -> &'static str;

    /// A value of that variable that leaves room for an allocation of `bytes`.
    fn heap_setting_for(&self, bytes: usize) -> u128;

    fn my_pe(&self) -> usize;
    fn n_pes(&self) -> usize;

    /// Whether any thread may use a context that was created.
    fn is_threaded(&self) -> bool;

    /// Collective. Completes the operations of the default context, and of no other context.
    fn barrier_all(&self);

    /// Collective. Replaces each word with its reduction over all PEs.
    ///
    /// # Safety
    /// In every call `scratch` must be the same `reducer::SCRATCH_BYTES` of the symmetric heap,
    /// aligned to 8 bytes, which nothing else uses.
    unsafe fn all_reduce(&self, words: &mut [i64], reduction: Reduction, scratch: *mut u8);

    /// Returns unused memory that is aligned to 64 bytes, or null if there is no room.
    ///
    /// # Safety
    /// For symmetric memory, every PE must make the same call.
    unsafe fn allocate(&self, storage: Storage, bytes: usize) -> *mut u8;

    /// # Safety
    /// The arguments must describe an allocation that is no longer in use. For the heap, every PE
    /// must free the same allocation.
    unsafe fn free(&self, storage: Storage, start: *mut u8, bytes: usize);

    /// Copies between host memory and the library's memory, which may be on a GPU. Any thread may
    /// call this.
    ///
    /// # Safety
    /// Both ranges must be `bytes` long, and `direction` must say which of them is the library's.
    unsafe fn copy(
        &self,
        to: *mut u8,
        from: *const u8,
        bytes: usize,
        direction: CopyDirection,
    ) -> Result<()>;

    fn default_context(&self) -> ContextHandle;

    /// Every PE creates its contexts in the same order.
    fn create_context(&self) -> Result<ContextHandle>;

    /// # Safety
    /// The context must have no operation in flight, and must not be used again.
    unsafe fn destroy_context(&self, context: ContextHandle);

    fn describe(&self) -> Description;
    fn global_exit(&self, status: u8);

    /// # Safety
    /// The library, its memory and its contexts must not be used afterwards.
    unsafe fn finalize(&self);
}
