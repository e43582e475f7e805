//! This module owns the arrays and contexts that typed calls use, and makes those calls.
//!
//! Non-blocking operations stay in flight between calls here. That is safe because no reference to
//! their memory ever exists, and because the memory is freed only after a quiet on every context.

use super::arrays::{self, Elements, SYMMETRIC_ARRAY};
use super::functions::{Comparison, ContextKind, Function, FunctionTable, UntypedFunction};
use super::routine::Routine;
use super::scalar::{ScalarCall, call_as, call_scalar};
use crate::calls::AtomicOperands;
use crate::ffi;
use crate::implementation::Segment;
use crate::region::{Region, RegionMemory};
use crate::shmem::OpenShmem;
use crate::strided::{checked_stride, strided_span};
use bench_core::{Collective, Error, Result, Team};
use std::ffi::{c_int, c_void};
use std::sync::{PoisonError, RwLock, RwLockReadGuard, RwLockWriteGuard};
use std::thread::{self, ThreadId};

/// One symmetric array, any number of private arrays, and a context for each thread.
///
/// Several threads may make calls at once. The methods panic if an element is outside its array, if
/// a function is not in the table, or if the library does not allow the calling thread.
///
/// Copying an array's contents needs exclusive access, so it cannot race with a call:
///
/// ```compile_fail,E0596
/// fn write_while_shared(session: &shmem_runtime::typed::Session) {
///     session.memory(0).write(0, &[1]);
/// }
/// ```
pub struct Session<'a> {
    functions: FunctionTable,
    arrays: Vec<Region<'a>>,
    /// Each thread's context, until they are destroyed.
    ///
    /// The lock also guards the arrays. Calls on one element hold it shared, and access the element
    /// atomically. Calls that copy a range, or that destroy contexts, hold it exclusively.
    contexts: RwLock<Vec<ffi::shmem_ctx_t>>,
    /// The main thread, if no other thread may call the library.
    only_thread: Option<ThreadId>,
    n_pes: usize,
}

// SAFETY: methods that take `&self` check the calling thread before they call the library. They use
// the regions only for their addresses, and access the memory under the lock, as described above.
unsafe impl Sync for Session<'_> {}

impl<'a> Session<'a> {
    /// Allocates the symmetric array, and returns `None` if there is no room. This is collective.
    pub fn open(
        openshmem: OpenShmem<'a>,
        functions: FunctionTable,
        segment: Segment,
        symmetric_bytes: usize,
        private_bytes: impl Iterator<Item = usize>,
    ) -> Collective<Option<Self>> {
        let shmem = openshmem.shmem();
        let Some(symmetric) = shmem.try_allocate(segment, symmetric_bytes)? else {
            return Ok(None);
        };
        let mut arrays = vec![symmetric];
        for bytes in private_bytes {
            arrays.push(shmem.allocate_private(bytes)?);
        }
        let is_restricted =
            matches!(functions.context, ContextKind::Serialized | ContextKind::Private);
        let allows_any_thread = shmem.is_threaded() && !is_restricted;
        let only_thread = if allows_any_thread { None } else { Some(thread::current().id()) };
        let n_pes = shmem.size();
        Ok(Some(Self { functions, arrays, contexts: RwLock::default(), only_thread, n_pes }))
    }

    /// Gives one more thread a context. Threads are numbered in the order of these calls.
    pub fn add_thread(&mut self) -> Result<()> {
        // SAFETY: OpenSHMEM is started, and a session cannot leave the thread that started it.
        let mut context = unsafe { ffi::farside_shmem_default_context() };
        if let Some(options) = self.functions.context.creation_options() {
            // SAFETY: as above; and the call writes one handle.
            let status = unsafe { ffi::shmem_ctx_create(options, &mut context) };
            if status != 0 {
                return Err(Error::unsupported("shmem_ctx_create cannot create this context"));
            }
        }
        self.lock_exclusive().push(context);
        Ok(())
    }

    pub fn memory(&mut self, array: usize) -> RegionMemory<'_> {
        self.arrays[array].memory()
    }

    /// Completes all operations, and frees the contexts and arrays. This is collective.
    pub fn free(self) {
        self.quiet();
        self.destroy_contexts();
        self.arrays.into_iter().for_each(Region::free);
    }

    /// Returns the bits of the first of these local elements.
    pub fn load(&self, element: Elements) -> u64 {
        let _shared = self.lock_shared();
        // SAFETY: the element is in host memory and aligned, and the lock excludes plain copies.
        unsafe { arrays::load(self.address(element, 1), self.element_size()) }
    }

    /// Sets the first of these local elements to the low bytes of `bits`.
    pub fn store(&self, element: Elements, bits: u64) {
        let _shared = self.lock_shared();
        // SAFETY: the element is in host memory and aligned, and the lock excludes plain copies.
        unsafe { arrays::store(self.address(element, 1), self.element_size(), bits) }
    }

    /// Calls a routine that takes a count, on the context of `thread`.
    pub fn transfer(
        &self,
        routine: Routine,
        thread: usize,
        count: usize,
        local: Elements,
        remote: Elements,
        pe: usize,
    ) {
        assert!(routine.has_count(), "{routine:?} takes one value, and not a count");
        assert_eq!(remote.array, SYMMETRIC_ARRAY, "other PEs cannot access a private array");
        let pe = self.checked_pe(pe);
        let contexts = self.lock_exclusive();
        let function = self.function(Function::Routine(routine));
        let context = self.context_argument(&contexts, thread);
        let (to, from) = if routine.fetches() { (local, remote) } else { (remote, local) };
        let to_stride = checked_stride(to.stride.max(1));
        let from_stride = checked_stride(from.stride.max(1));
        let to = self.address(to, count);
        let from = self.address(from, count);
        // SAFETY: the table found the function under the name to which the standard gives this
        // signature. The bounds and the thread have been checked, and the lock keeps the context live.
        unsafe {
            if routine.is_strided() {
                call_as!(function, context, (
                    to: *mut c_void, from: *mut c_void, to_stride: isize, from_stride: isize,
                    count: usize, pe: c_int
                ) -> ());
            } else {
                call_as!(function, context, (
                    to: *mut c_void, from: *mut c_void, count: usize, pe: c_int
                ) -> ());
            }
        }
    }

    /// Calls a routine that takes one value, on the context of `thread`. Returns the bits that it
    /// fetched, or 0.
    pub fn update(
        &self,
        routine: Routine,
        thread: usize,
        remote: Elements,
        operands: AtomicOperands,
        pe: usize,
    ) -> u64 {
        let call = ScalarCall::Remote { routine, operands, pe: self.checked_pe(pe) };
        let contexts = self.lock_shared();
        let context = self.context_argument(&contexts, thread);
        // SAFETY: the function is this call's, and the lock keeps the context live.
        unsafe { self.call_on_element(Function::Routine(routine), context, remote, call) }
    }

    /// Calls `wait_until` on an element of this PE's symmetric array.
    pub fn wait_until(&self, variable: Elements, comparison: Comparison, value: u64) {
        let call = ScalarCall::WaitUntil { comparison: comparison.constant(), value };
        let _shared = self.lock_shared();
        // SAFETY: the function is this call's, and takes no context.
        unsafe { self.call_on_element(Function::WaitUntil, None, variable, call) };
    }

    /// Calls `test` on an element of this PE's symmetric array.
    pub fn test(&self, variable: Elements, comparison: Comparison, value: u64) -> bool {
        let call = ScalarCall::Test { comparison: comparison.constant(), value };
        let _shared = self.lock_shared();
        // SAFETY: the function is this call's, and takes no context.
        unsafe { self.call_on_element(Function::Test, None, variable, call) != 0 }
    }

    /// Makes a fence on every thread's context.
    pub fn fence(&self) {
        self.on_each_context(ffi::shmem_fence, ffi::shmem_ctx_fence);
    }

    /// Makes a quiet on every thread's context.
    pub fn quiet(&self) {
        self.on_each_context(ffi::shmem_quiet, ffi::shmem_ctx_quiet);
    }

    /// Destroys the contexts, if they were created. The standard says that this completes their
    /// operations.
    pub fn destroy_contexts(&self) {
        self.check_thread();
        if !self.functions.context.is_created() {
            return;
        }
        for context in self.lock_exclusive().drain(..) {
            // SAFETY: the context is live, no call is using it, and it is removed from the list.
            unsafe { ffi::shmem_ctx_destroy(context) }
        }
    }

    /// Whether `shmem_ptr` lets this PE load from the symmetric array on `pe`.
    pub fn can_load_from(&self, pe: usize) -> bool {
        !self.pointer_to(pe).is_null()
    }

    /// Copies the symmetric array on `pe` into a local array, with loads through `shmem_ptr`.
    pub fn copy_through_pointer(&self, pe: usize, array: usize) {
        let remote = self.pointer_to(pe);
        assert!(!remote.is_null(), "shmem_ptr gives no access to PE {pe}");
        let bytes = self.arrays[SYMMETRIC_ARRAY].bytes();
        let local = self.arrays[array].address(0, bytes).cast::<u8>();
        let _exclusive = self.lock_exclusive();
        // SAFETY: the array has the same size on every PE, and `address` checked the local bounds.
        unsafe { local.copy_from(remote, bytes) }
    }

    fn pointer_to(&self, pe: usize) -> *const u8 {
        self.check_thread();
        let start = self.arrays[SYMMETRIC_ARRAY].address(0, 0);
        // SAFETY: the address is symmetric, and the PE exists.
        unsafe { ffi::shmem_ptr(start, self.checked_pe(pe)).cast() }
    }

    /// # Safety
    /// `function` must be the one that `call` describes. `context` must be live, and must be given
    /// exactly if that function takes one.
    unsafe fn call_on_element(
        &self,
        function: Function,
        context: Option<ffi::shmem_ctx_t>,
        element: Elements,
        call: ScalarCall,
    ) -> u64 {
        assert_eq!(element.array, SYMMETRIC_ARRAY, "the element must be symmetric");
        let function = self.function(function);
        let address = self.address(element, 1);
        // SAFETY: the table found the function for this element type, and the address and the thread
        // have been checked. The caller guarantees the rest.
        unsafe { call_scalar(self.functions.element_type, function, context, address, call) }
    }

    fn on_each_context(
        &self,
        without_context: unsafe extern "C" fn(),
        with_context: unsafe extern "C" fn(ffi::shmem_ctx_t),
    ) {
        self.check_thread();
        for &context in self.lock_exclusive().iter() {
            // SAFETY: both are a fence or a quiet. The context is live, and the thread is checked.
            unsafe {
                if self.functions.context == ContextKind::None {
                    without_context();
                } else {
                    with_context(context);
                }
            }
        }
    }

    /// Checks that this thread may call the library, and returns the function's address.
    fn function(&self, function: Function) -> UntypedFunction {
        self.check_thread();
        self.functions.address(function)
    }

    /// Panics if `thread` has no context. `free` therefore makes a quiet whenever a call was made.
    fn context_argument(
        &self,
        contexts: &[ffi::shmem_ctx_t],
        thread: usize,
    ) -> Option<ffi::shmem_ctx_t> {
        let context = contexts[thread];
        if self.functions.context == ContextKind::None { None } else { Some(context) }
    }

    /// Returns the address of the first element. Panics unless `count` elements lie in the array.
    /// Regions are aligned for every element type.
    fn address(&self, elements: Elements, count: usize) -> *mut c_void {
        let size = self.element_size();
        let span = strided_span(size, count, elements.stride.max(1));
        self.arrays[elements.array].address(elements.start.saturating_mul(size), span)
    }

    fn element_size(&self) -> usize {
        self.functions.element_type.size()
    }

    fn checked_pe(&self, pe: usize) -> c_int {
        assert!(pe < self.n_pes, "there is no PE {pe}");
        pe as c_int
    }

    fn check_thread(&self) {
        let is_allowed = self.only_thread.is_none_or(|main| main == thread::current().id());
        assert!(is_allowed, "only the main thread may call the library");
    }

    fn lock_shared(&self) -> RwLockReadGuard<'_, Vec<ffi::shmem_ctx_t>> {
        self.contexts.read().unwrap_or_else(PoisonError::into_inner)
    }

    fn lock_exclusive(&self) -> RwLockWriteGuard<'_, Vec<ffi::shmem_ctx_t>> {
        self.contexts.write().unwrap_or_else(PoisonError::into_inner)
    }
}
