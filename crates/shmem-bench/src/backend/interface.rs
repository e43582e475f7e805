//! What a SHMEM library must provide, and when its work is complete.

use bench_core::{Description, Result};
use std::ffi::c_int;

/// Where a region lies.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, clap::ValueEnum)]
pub enum Memory {
    /// The symmetric heap.
    Heap,
    /// Symmetric static data.
    Global,
    /// Memory of the heap's sort that other PEs cannot reach.
    #[value(skip)]
    Private,
}

/// Memory that the library can move. It may be on a GPU, so the CPU reaches it only through
/// [`Shmem::write`] and [`Shmem::read`].
pub struct Region {
    start: *mut u8,
    len: usize,
    memory: Memory,
}

// SAFETY: a region only hands out addresses.
unsafe impl Sync for Region {}

impl Region {
    /// # Safety
    /// `start` must be `len` bytes of `memory`, aligned to 8, until the region is freed.
    pub unsafe fn new(start: *mut u8, len: usize, memory: Memory) -> Self {
        Self { start, len, memory }
    }

    pub fn start(&self) -> *mut u8 {
        self.start
    }

    pub fn len(&self) -> usize {
        self.len
    }

    pub fn memory(&self) -> Memory {
        self.memory
    }

    /// The address of `bytes` bytes at `offset`, which must lie inside the region.
    pub fn at(&self, offset: usize, bytes: usize) -> *mut u8 {
        assert!(offset.checked_add(bytes).is_some_and(|end| end <= self.len), "outside the region");
        self.start.wrapping_add(offset)
    }
}

/// A started library. Only the main thread calls it; other threads get contexts.
pub trait Shmem: Sized {
    /// The context of the calls that name none.
    type Default: Context;
    /// A context for one thread.
    type Own: Context;

    /// The variable that sizes the symmetric heap.
    const HEAP_VARIABLE: &str;
    /// The size of [`Memory::Global`]; 0 if the library has none.
    const GLOBAL_BYTES: usize;

    fn pe(&self) -> usize;
    fn pes(&self) -> usize;

    /// Collective. Completes the default context's operations, and no other context's.
    fn barrier_all(&self);

    /// `None` if there is no room. Collective for the heap, with the same size on every PE.
    fn allocate(&self, memory: Memory, bytes: usize) -> Result<Option<Region>>;

    /// Collective for the heap. No operation on the region may be in flight.
    fn free(&self, region: Region) -> Result<()>;

    /// Copies into this PE's region; complete on return.
    fn write(&self, region: &Region, offset: usize, bytes: &[u8]) -> Result<()>;

    /// Copies out of this PE's region; complete on return.
    fn read(&self, region: &Region, offset: usize, bytes: &mut [u8]) -> Result<()>;

    fn default_context(&self) -> Self::Default;

    /// Called on every PE, in the same order.
    fn create_context(&self) -> Result<Self::Own>;

    /// The context must be quiet.
    fn destroy_context(&self, context: Self::Own);

    fn describe(&self) -> Description;
    fn global_exit(&self, status: u8) -> !;
    fn finalize(self);
}

/// An ordering domain. A put has arrived, and a non-blocking get has filled its buffer, once
/// [`Self::quiet`] returns. A blocking get has on its own return.
///
/// The transfers are unsafe for one reason: the remote address must be `bytes` of a symmetric
/// region and the local one `bytes` of any region, and both must last until completion.
#[allow(clippy::missing_safety_doc)]
pub trait Context: Copy + Send {
    unsafe fn put(self, remote: *mut u8, local: *const u8, bytes: usize, pe: c_int);
    unsafe fn put_nbi(self, remote: *mut u8, local: *const u8, bytes: usize, pe: c_int);
    unsafe fn get(self, local: *mut u8, remote: *const u8, bytes: usize, pe: c_int);
    unsafe fn get_nbi(self, local: *mut u8, remote: *const u8, bytes: usize, pe: c_int);
    fn quiet(self);
}

/// The atomic operations, in OSU's order.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, clap::ValueEnum)]
#[value(rename_all = "snake_case")]
pub enum Atomic {
    #[value(alias = "fadd")]
    FetchAdd,
    #[value(alias = "finc")]
    FetchInc,
    Add,
    #[value(alias = "increment")]
    Inc,
    #[value(alias = "cswap")]
    CompareSwap,
    Swap,
    Set,
    Fetch,
}

impl Atomic {
    /// One that fetches is complete on return; the others are after [`Context::quiet`].
    pub fn fetches(self) -> bool {
        !matches!(self, Self::Add | Self::Inc | Self::Set)
    }
}

/// A context that also has atomics.
pub trait AtomicContext: Context {
    /// Applies `op` to a 64-bit (`wide`) or 32-bit integer, given the value and, for
    /// compare-and-swap, the value expected. Returns what was fetched.
    ///
    /// # Safety
    /// `remote` must be an aligned integer of that width in a symmetric region.
    unsafe fn atomic(
        self,
        op: Atomic,
        wide: bool,
        remote: *mut u8,
        operands: [u64; 2],
        pe: c_int,
    ) -> u64;
}
