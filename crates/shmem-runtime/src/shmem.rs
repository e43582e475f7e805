//! This module starts and stops a SHMEM library, and hands out its memory and contexts.
//!
//! A *PE* (processing element) is a rank. *Symmetric* memory is allocated by all PEs together, and
//! other PEs can access it. The `Mailbox` carries the messages with which the ranks coordinate a
//! run.

use crate::backend::BackendKind;
use crate::context::Context;
use crate::heap_limits::{self, heap_bytes_for};
use crate::implementation::{Implementation, Requirements, Segment};
use crate::mailbox::Mailbox;
use crate::region::{HeapIdentity, Region};
use bench_core::{
    Case, Collective, Description, Difference, Error, Plan, Reduction, Result, Runtime,
};
use bench_core::{SharedError, Team};
use std::cell::Cell;
use std::ops::Deref;
use std::sync::atomic::{AtomicBool, Ordering};

/// A started library. It stays on the thread that started it.
pub struct Shmem {
    kind: BackendKind,
    library: &'static dyn Implementation,
    mailbox: Mailbox,
    /// The number of symmetric allocations so far.
    allocations: Cell<u64>,
    /// The largest allocation that the heap is known to have room for. `measure_heap` sets it.
    heap_room: Cell<usize>,
}

/// Proof that the started library is OpenSHMEM. Whatever calls OpenSHMEM's functions directly takes
/// this, and allocates its own memory through it. A `Shmem` is not enough:
///
/// ```compile_fail,E0308
/// use shmem_runtime::{Shmem, SignalMethod, Signaller};
/// fn signal_on_any_library(shmem: &Shmem) {
///     Signaller::new(shmem, 4096, 0, SignalMethod::PutFenceFlag);
/// }
/// ```
///
/// Only [`Shmem::openshmem`] makes one:
///
/// ```compile_fail,E0451
/// fn forge(shmem: &shmem_runtime::Shmem) {
///     shmem_runtime::OpenShmem { shmem };
/// }
/// ```
#[derive(Clone, Copy)]
pub struct OpenShmem<'a> {
    shmem: &'a Shmem,
}

impl<'a> OpenShmem<'a> {
    pub fn shmem(self) -> &'a Shmem {
        self.shmem
    }

    /// A region's bytes, for loads and stores. Only OpenSHMEM is known to use host memory.
    pub fn cells<'region>(self, region: &'region Region) -> &'region [Cell<u8>] {
        let start = region.address(0, region.bytes()).cast();
        // SAFETY: OpenSHMEM's memory is on the host, and is mapped until `free`. A region is not
        // `Sync`, so only this thread can get the cells.
        unsafe { std::slice::from_raw_parts(start, region.bytes()) }
    }
}

impl Deref for OpenShmem<'_> {
    type Target = Shmem;

    fn deref(&self) -> &Shmem {
        self.shmem
    }
}

/// Succeeds only the first time. A library cannot be started again, even after it was finalized.
fn claim_first_start(has_started: &AtomicBool) -> Result<()> {
    if has_started.swap(true, Ordering::SeqCst) {
        return Err(Error::system("a SHMEM library can be started only once in a process"));
    }
    Ok(())
}

/// Collective. Returns an error unless every PE passes the same description of its call.
pub(crate) fn require_same_call(team: &dyn Team, call: String) -> Result<(), SharedError> {
    let Some(Difference { on_rank_0, rank, on_rank }) = team.first_difference(call) else {
        return Ok(());
    };
    team.agree(Err(Error::system(format!(
        "all PEs must make the same collective call, but PE 0 asked for {on_rank_0} and PE {rank} \
         for {on_rank}"
    ))))
}

fn cannot_allocate(bytes: usize) -> Error {
    Error::system(format!("cannot allocate {bytes} bytes of symmetric memory"))
}

impl Shmem {
    /// Starts a library. This is collective, and returns an error the second time.
    pub fn init(kind: BackendKind, requirements: Requirements) -> Result<Self> {
        static HAS_STARTED: AtomicBool = AtomicBool::new(false);
        claim_first_start(&HAS_STARTED)?;
        // SAFETY: this is the first start in this process.
        let library = &*Box::leak(unsafe { kind.start(requirements) }?);
        // SAFETY: every PE gets here before it allocates anything else.
        let mailbox = unsafe { Mailbox::allocate(library) }?;
        Ok(Self { kind, library, mailbox, allocations: Cell::new(0), heap_room: Cell::new(0) })
    }

    /// Returns an `Unsupported` error if another library was started.
    pub fn openshmem(&self) -> Result<OpenShmem<'_>> {
        if self.kind != BackendKind::OpenShmem {
            let name = self.kind.name();
            return Err(Error::unsupported(format!(
                "this benchmark needs OpenSHMEM calls that {name} lacks; use --backend openshmem"
            )));
        }
        Ok(OpenShmem { shmem: self })
    }

    /// Whether the library granted `SHMEM_THREAD_MULTIPLE`.
    pub fn is_threaded(&self) -> bool {
        self.library.is_threaded()
    }

    /// Allocates symmetric memory. This is collective, and returns `None` if no PE has room.
    ///
    /// It is an error if the PEs pass different arguments. It is also an error if only some PEs have
    /// room. Those cannot free their block, since that is collective too, so the job must end.
    pub fn try_allocate(
        &self,
        segment: Segment,
        bytes: usize,
    ) -> Result<Option<Region<'_>>, SharedError> {
        let team = self.team();
        require_same_call(team, format!("{bytes} bytes of {segment:?} memory"))?;
        let number = self.allocations.replace(self.allocations.get() + 1);
        let identity = match segment {
            Segment::Heap => Some(HeapIdentity { team, number }),
            Segment::Global => None,
        };
        // SAFETY: all PEs have just agreed on these arguments.
        let region = unsafe { Region::symmetric(self.library, segment, bytes, identity) };
        let pes_with_room = team.sum(region.is_some().into()) as usize;
        if 0 < pes_with_room && pes_with_room < team.size() {
            return team.agree(region.map(Some).ok_or_else(|| cannot_allocate(bytes)));
        }
        Ok(region)
    }

    /// Like [`Self::try_allocate`], but a lack of room is always an error.
    pub fn allocate(&self, segment: Segment, bytes: usize) -> Result<Region<'_>, SharedError> {
        match self.try_allocate(segment, bytes)? {
            Some(region) => Ok(region),
            None => self.team().agree(Err(cannot_allocate(bytes))),
        }
    }

    /// Allocates memory that the library can send from, but that other PEs cannot access.
    pub fn allocate_private(&self, bytes: usize) -> Result<Region<'_>> {
        let no_room = || Error::system(format!("cannot allocate {bytes} bytes"));
        Region::private(self.library, bytes).ok_or_else(no_room)
    }

    pub fn default_context(&self) -> Context<'_> {
        Context::default_of(self.library)
    }

    pub fn create_context(&self) -> Result<Context<'_>> {
        Context::create(self.library)
    }

    /// Collective. Finds out how much of `bytes` every PE's heap has room for.
    pub fn measure_heap(&self, bytes: usize) -> Collective<()> {
        if bytes == 0 || self.heap_has_room(bytes)? {
            self.heap_room.set(bytes);
            return Ok(());
        }
        // No call returns the heap's size, so a binary search finds it.
        let mut available = 0;
        let mut too_large = bytes;
        while too_large - available > 1 {
            let middle = available.midpoint(too_large);
            if self.heap_has_room(middle)? {
                available = middle;
            } else {
                too_large = middle;
            }
        }
        self.heap_room.set(available);
        Ok(())
    }

    /// Returns an error that names the fix, unless `measure_heap` has found room for `bytes`.
    pub fn require_heap(&self, bytes: usize) -> Result<()> {
        let available = self.heap_room.get();
        if bytes <= available {
            return Ok(());
        }
        let variable = self.library.heap_variable();
        let suggestion = self.library.heap_setting_for(bytes);
        Err(Error::usage(format!(
            "needs {bytes} bytes of symmetric heap, and {available} are available; ask for less, or \
             set {variable}={suggestion}"
        )))
    }

    /// Returns an error that names the fix, unless the address space has room for these contexts.
    pub fn require_room_for_contexts(&self, contexts: usize) -> Result<()> {
        // Room for the first context was required before the library started.
        if self.kind != BackendKind::OpenShmem || contexts <= 1 {
            return Ok(());
        }
        heap_limits::require_room_for_contexts(contexts)
    }

    fn heap_has_room(&self, bytes: usize) -> Result<bool, SharedError> {
        let Some(region) = self.try_allocate(Segment::Heap, bytes)? else {
            return Ok(false);
        };
        region.free();
        Ok(true)
    }
}

/// This suits a program that uses only OpenSHMEM's heap and default context. Any other program calls
/// [`Shmem::init`], [`Shmem::measure_heap`] and [`Shmem::require_heap`] itself.
impl Runtime for Shmem {
    fn start(plan: Option<&Plan>) -> Result<Self> {
        let heap_bytes = plan.map_or(0, heap_bytes_for) as usize;
        Self::init(BackendKind::OpenShmem, Requirements { heap_bytes, ..Requirements::default() })
    }

    fn team(&self) -> &dyn Team {
        self
    }

    fn admit(&self, plan: &Plan) -> Collective<()> {
        let heap_uses = plan.runnable().map(|case| case.library_bytes as usize);
        self.measure_heap(heap_uses.max().unwrap_or(0))
    }

    fn require_room(&self, case: &Case) -> Result<()> {
        self.require_heap(case.library_bytes as usize)
    }

    fn describe(&self) -> Description {
        self.library.describe()
    }

    fn finish(self) {
        // SAFETY: all regions and contexts borrow `self`, and the mailbox is dropped with it.
        unsafe { self.library.finalize() }
    }
}

impl Team for Shmem {
    fn rank(&self) -> usize {
        self.mailbox.rank()
    }

    fn size(&self) -> usize {
        self.mailbox.size()
    }

    fn barrier(&self) {
        self.mailbox.barrier();
    }

    fn broadcast(&self, root: usize, bytes: &mut [u8]) {
        self.mailbox.broadcast(root, bytes);
    }

    fn all_reduce(&self, words: &mut [i64], reduction: Reduction) {
        self.mailbox.all_reduce(words, reduction);
    }

    fn all_gather_within(&self, group: &[usize], bytes: &[u8]) -> Vec<Vec<u8>> {
        self.mailbox.all_gather_within(group, bytes)
    }

    fn gather(&self, bytes: &[u8]) -> Vec<Vec<u8>> {
        self.mailbox.gather(bytes)
    }

    fn exchange(&self, peers: &[usize], bytes: &[u8]) -> Vec<u8> {
        self.mailbox.exchange(peers, bytes)
    }

    fn abort(&self, status: u8) -> ! {
        self.mailbox.abort(status)
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use bench_core::ThreadTeam;

    #[test]
    fn every_pe_gets_an_error_if_one_asks_for_another_size() {
        let outcomes = |sizes: [usize; 3]| {
            ThreadTeam::run(3, |team| {
                require_same_call(&team, format!("{} bytes", sizes[team.rank()]))
            })
        };
        assert!(outcomes([64, 64, 64]).iter().all(Result::is_ok));
        for outcome in outcomes([64, 64, 8]) {
            let message = outcome.unwrap_err().to_string();
            assert!(message.contains("PE 0 asked for 64 bytes and PE 2 for 8 bytes"), "{message}");
        }
    }

    #[test]
    fn a_second_start_is_refused() {
        let has_started = AtomicBool::new(false);
        assert!(claim_first_start(&has_started).is_ok());
        assert!(claim_first_start(&has_started).is_err());
    }
}
