//! This module sends bursts of puts or gets. It checks a burst's bounds and thread once, so that
//! each message costs only the library's call.
//!
//! A *burst* is a number of equally spaced messages to each of a list of PEs (ranks). A *region* is
//! one allocation that the library can move. A *quiet* completes all operations on a context.

use crate::calls::{ContextCalls, ContextHandle, CreatedContext, DefaultContext, ShimContext};
use crate::context::Context;
use crate::region::Region;
use bench_core::measure::overlap::without_unwinding;
use std::ffi::{c_int, c_void};
use std::marker::PhantomData;
use std::{ptr, slice};

/// A long burst reports its progress after this many messages, which is too seldom to affect its time.
const MESSAGES_PER_PROGRESS_REPORT: usize = 256;

/// A call that moves contiguous bytes.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, clap::ValueEnum)]
#[value(rename_all = "snake_case")]
pub enum TransferOp {
    Put,
    #[value(alias = "put_nb")]
    PutNbi,
    Get,
    #[value(alias = "get_nb")]
    GetNbi,
}

impl TransferOp {
    pub fn is_put(self) -> bool {
        matches!(self, Self::Put | Self::PutNbi)
    }
}

/// The messages that a burst sends to each destination.
#[derive(Clone, Copy, Debug)]
pub struct BurstShape {
    /// The bytes in one message.
    pub size: usize,
    /// The bytes from one message to the next. With 0, all messages use the same bytes.
    pub stride: usize,
    pub messages: usize,
}

impl BurstShape {
    pub fn one_message(size: usize) -> Self {
        Self { size, stride: 0, messages: 1 }
    }

    /// The bytes from the start of the first message to the end of the last.
    #[inline]
    pub(crate) fn span(self) -> usize {
        self.messages.saturating_sub(1).saturating_mul(self.stride).saturating_add(self.size)
    }
}

/// A PE, and the offsets of the first message to it in the local and the remote region.
#[derive(Clone, Copy, Debug)]
pub struct BurstTarget {
    pub pe: usize,
    pub local: usize,
    pub remote: usize,
}

/// A destination whose bounds have been checked.
#[derive(Clone, Copy)]
pub(crate) struct Addresses {
    pub pe: c_int,
    pub local: *mut c_void,
    pub remote: *mut c_void,
}

/// A context with messages that lie inside their regions. The main thread builds it, and may pass it
/// to the thread that sends.
pub struct PreparedBurst<'a> {
    handle: ContextHandle,
    shape: BurstShape,
    destinations: Vec<Addresses>,
    /// Identifies the main thread, if no other thread may use the context.
    only_thread: Option<*const u8>,
    _borrows: PhantomData<&'a mut Context<'a>>,
}

// SAFETY: the addresses are only passed to the library, and `sender` checks the calling thread.
unsafe impl Send for PreparedBurst<'_> {}

/// Returns an address that differs between any two live threads. It is cheaper than a `ThreadId`.
fn thread_marker() -> *const u8 {
    thread_local!(static MARKER: u8 = const { 0 });
    MARKER.with(ptr::from_ref)
}

impl<'a> PreparedBurst<'a> {
    /// Panics if `remote` is not symmetric, a PE does not exist, or a message is outside its region.
    pub fn new(
        context: &'a mut Context,
        local: &'a Region,
        remote: &'a Region,
        shape: BurstShape,
        destinations: impl Iterator<Item = BurstTarget>,
    ) -> Self {
        assert!(remote.is_symmetric(), "other PEs cannot access private memory");
        let resolve = |destination: BurstTarget| {
            assert!(destination.pe < context.library.n_pes(), "there is no PE {}", destination.pe);
            Addresses {
                pe: destination.pe as c_int,
                local: local.address(destination.local, shape.span()),
                remote: remote.address(destination.remote, shape.span()),
            }
        };
        let destinations = destinations.map(resolve).collect();
        let only_thread = if context.allows_any_thread() { None } else { Some(thread_marker()) };
        Self { handle: context.handle, shape, destinations, only_thread, _borrows: PhantomData }
    }

    /// Returns the sender for the calling thread. Panics if that thread may not use the context.
    pub fn sender(&mut self) -> AnySender<'_> {
        let is_allowed = self.only_thread.is_none_or(|main| main == thread_marker());
        assert!(is_allowed, "only the main thread may use this context");
        match self.handle {
            ContextHandle::Default(context) => AnySender::Default(self.sender_on(context)),
            ContextHandle::Created(context) => AnySender::Created(self.sender_on(context)),
            ContextHandle::Shim(context) => AnySender::Shim(self.sender_on(context)),
        }
    }

    fn sender_on<C>(&self, context: C) -> Sender<'_, C> {
        Sender { context, shape: self.shape, destinations: &self.destinations, on_progress: &|| () }
    }
}

/// A [`Sender`] for any kind of context. [`with_sender!`](crate::with_sender) unwraps it.
#[derive(Clone, Copy)]
pub enum AnySender<'a> {
    Default(Sender<'a, DefaultContext>),
    Created(Sender<'a, CreatedContext>),
    Shim(Sender<'a, ShimContext>),
}

/// Evaluates an expression with the [`Sender`] in an [`AnySender`]. The expression is compiled once
/// for each kind of context, so a loop inside it does not branch on the kind.
#[macro_export]
macro_rules! with_sender {
    ($any_sender:expr, |$sender:ident| $body:expr) => {
        match $any_sender {
            $crate::AnySender::Default($sender) => $body,
            $crate::AnySender::Created($sender) => $body,
            $crate::AnySender::Shim($sender) => $body,
        }
    };
}

/// Makes the calls of a prepared burst. Each method has finished with the local memory when it
/// returns. The methods are always inlined, so a constant `op` costs no branch.
///
/// A sender cannot leave the thread that was checked:
///
/// ```compile_fail,E0277
/// fn require_send(_: impl Send) {}
/// fn leave_thread(burst: &mut shmem_runtime::PreparedBurst) {
///     require_send(burst.sender());
/// }
/// ```
#[derive(Clone, Copy)]
pub struct Sender<'a, C> {
    pub(crate) context: C,
    pub(crate) shape: BurstShape,
    pub(crate) destinations: &'a [Addresses],
    on_progress: &'a dyn Fn(),
}

impl<'a, C: ContextCalls> Sender<'a, C> {
    /// Calls `on_progress` now and then during a long burst of puts or gets, for a watchdog.
    #[must_use]
    pub fn with_progress(self, on_progress: &'a dyn Fn()) -> Self {
        Self { on_progress, ..self }
    }

    /// Issues every message, and completes them all.
    #[inline(always)]
    pub fn transfer(self, op: TransferOp) {
        // SAFETY: `complete` follows at once.
        unsafe { self.issue(op) };
        self.complete(op);
    }

    /// Issues every message, calls `meanwhile`, and completes them. If `meanwhile` panics, the
    /// process ends, because unwinding could free memory that the library is still using.
    #[inline(always)]
    pub fn transfer_during(self, op: TransferOp, meanwhile: impl FnOnce()) {
        // SAFETY: `complete` follows, since nothing in between can unwind.
        unsafe { self.issue(op) };
        without_unwinding(meanwhile);
        self.complete(op);
    }

    /// Issues every message as a blocking put. The data has arrived only after the next quiet.
    #[inline(always)]
    pub fn put_without_quiet(self) {
        // SAFETY: a blocking put has finished with its source when it returns.
        unsafe { self.issue(TransferOp::Put) }
    }

    /// Completes all operations on the context.
    #[inline(always)]
    pub fn quiet(self) {
        // SAFETY: the context is borrowed, so it is live, and the thread has been checked.
        unsafe { self.context.quiet() }
    }

    /// Splits the sender into one for each destination.
    #[inline(always)]
    pub fn per_destination(self) -> impl Iterator<Item = Self> {
        let only = move |addresses| Self { destinations: slice::from_ref(addresses), ..self };
        self.destinations.iter().map(only)
    }

    #[inline(always)]
    fn complete(self, op: TransferOp) {
        if op != TransferOp::Get {
            self.quiet();
        }
    }

    /// # Safety
    /// After a non-blocking `op`, a quiet must come before the burst's borrows end.
    #[inline(always)]
    unsafe fn issue(self, op: TransferOp) {
        let context = self.context;
        // SAFETY: `PreparedBurst` checked the thread, and that every message lies inside both
        // regions. They stay borrowed until the library has finished with them.
        unsafe {
            match op {
                TransferOp::Put => self.for_each_message(move |local, remote, size, pe| {
                    context.put(remote, local, size, pe);
                }),
                TransferOp::PutNbi => self.for_each_message(move |local, remote, size, pe| {
                    context.put_nbi(remote, local, size, pe);
                }),
                TransferOp::Get => self.for_each_message(move |local, remote, size, pe| {
                    context.get(local, remote, size, pe);
                }),
                TransferOp::GetNbi => self.for_each_message(move |local, remote, size, pe| {
                    context.get_nbi(local, remote, size, pe);
                }),
            }
        }
    }

    #[inline(always)]
    fn for_each_message(self, send: impl SendMessage) {
        let BurstShape { size, stride, messages } = self.shape;
        for &Addresses { pe, mut local, mut remote } in self.destinations {
            if messages == 1 {
                send(local, remote, size, pe);
                continue;
            }
            let mut remaining = messages;
            loop {
                let count = remaining.min(MESSAGES_PER_PROGRESS_REPORT);
                if stride == 0 {
                    send_in_place(send, local, remote, size, pe, count);
                } else {
                    send_with_stride(send, local, remote, size, pe, count, stride);
                }
                remaining -= count;
                if remaining == 0 {
                    break;
                }
                local = local.wrapping_byte_add(count * stride);
                remote = remote.wrapping_byte_add(count * stride);
                report_progress(self.on_progress);
            }
        }
    }
}

/// Makes one library call, given the local address, the remote address, the size and the PE.
trait SendMessage: Fn(*mut c_void, *mut c_void, usize, c_int) + Copy {}

impl<F: Fn(*mut c_void, *mut c_void, usize, c_int) + Copy> SendMessage for F {}

// The two innermost loops are functions of their own, so that their values stay in registers across
// the library's call. When they are inlined, the compiler may spill them for every message.

#[inline(never)]
fn send_in_place(
    send: impl SendMessage,
    local: *mut c_void,
    remote: *mut c_void,
    size: usize,
    pe: c_int,
    count: usize,
) {
    for _ in 0..count {
        send(local, remote, size, pe);
    }
}

#[inline(never)]
fn send_with_stride(
    send: impl SendMessage,
    mut local: *mut c_void,
    mut remote: *mut c_void,
    size: usize,
    pe: c_int,
    count: usize,
    stride: usize,
) {
    for _ in 0..count {
        send(local, remote, size, pe);
        local = local.wrapping_byte_add(stride);
        remote = remote.wrapping_byte_add(stride);
    }
}

/// Operations may be in flight, so the callback must not unwind.
#[cold]
fn report_progress(on_progress: &dyn Fn()) {
    without_unwinding(on_progress);
}
