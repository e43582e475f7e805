//! Bursts of operations whose bounds are checked once, instead of once a message.

use super::{Atomic, AtomicContext, Context, Memory, Region};
use std::{ffi::c_int, marker::PhantomData};

/// A call that moves bytes.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, clap::ValueEnum)]
#[value(rename_all = "snake_case")]
pub enum Transfer {
    Put,
    #[value(alias = "put_nb")]
    PutNbi,
    Get,
    #[value(alias = "get_nb")]
    GetNbi,
}

impl Transfer {
    pub fn is_put(self) -> bool {
        matches!(self, Self::Put | Self::PutNbi)
    }
}

/// Where a burst's messages lie, in both the local and the remote region.
#[derive(Clone, Copy, Debug)]
pub struct Layout {
    pub offset: usize,
    pub size: usize,
    /// Bytes from one message to the next; 0 uses the same bytes again.
    pub stride: usize,
    pub messages: usize,
}

/// Messages from one thread to one PE.
pub struct Burst<'region, C> {
    context: C,
    local: *mut u8,
    remote: *mut u8,
    layout: Layout,
    pe: c_int,
    _regions: PhantomData<&'region Region>,
}

// SAFETY: the addresses are only ever passed to the context.
unsafe impl<C: Send> Send for Burst<'_, C> {}

impl<'region, C: Context> Burst<'region, C> {
    pub fn new(
        context: C,
        local: &'region Region,
        remote: &'region Region,
        layout: Layout,
        pe: usize,
    ) -> Self {
        assert_ne!(remote.memory(), Memory::Private, "other PEs cannot reach private memory");
        let reach = layout
            .messages
            .saturating_sub(1)
            .saturating_mul(layout.stride)
            .saturating_add(layout.size);
        let [local, remote] = [local, remote].map(|region| region.at(layout.offset, reach));
        let pe = c_int::try_from(pe).expect("the library numbered this PE with an int");
        Self { context, local, remote, layout, pe, _regions: PhantomData }
    }

    /// Issues every message. The choice of call, and of whether addresses move, is made once.
    #[inline(always)]
    pub fn issue(&self, transfer: Transfer) {
        let &Self {
            context, local, remote, layout: Layout { size, stride, messages, .. }, pe, ..
        } = self;
        macro_rules! each_message {
            ($call:ident, $to:ident, $from:ident) => {{
                // SAFETY: `new` checked that every message lies inside both regions, which are
                // freed only after the session's last quiet and barrier.
                let message = |at: usize| unsafe {
                    context.$call($to.wrapping_add(at), $from.wrapping_add(at), size, pe)
                };
                match stride {
                    0 => (0..messages).for_each(|_| message(0)),
                    _ => (0..messages).for_each(|index| message(index * stride)),
                }
            }};
        }
        match transfer {
            Transfer::Put => each_message!(put, remote, local),
            Transfer::PutNbi => each_message!(put_nbi, remote, local),
            Transfer::Get => each_message!(get, local, remote),
            Transfer::GetNbi => each_message!(get_nbi, local, remote),
        }
    }

    #[inline(always)]
    pub fn quiet(&self) {
        self.context.quiet();
    }
}

impl<C: AtomicContext> Burst<'_, C> {
    /// Applies `op` to each message's integer, and completes them all. `operands` gives message
    /// `i`'s value and expected value; `fetched` receives what each brought back.
    #[inline(always)]
    pub fn atomics(
        &self,
        op: Atomic,
        operands: impl Fn(usize) -> [u64; 2],
        mut fetched: impl FnMut(u64),
    ) {
        let &Self { context, remote, layout: Layout { size, stride, messages, .. }, pe, .. } = self;
        assert!(
            matches!(size, 4 | 8) && (remote.addr() | stride).is_multiple_of(size),
            "misaligned"
        );
        macro_rules! each_message {
            ($($op:ident),*) => {
                match (op, size) {$(
                    (Atomic::$op, 8) => each_message!(@ $op true),
                    (Atomic::$op, _) => each_message!(@ $op false),
                )*}
            };
            (@ $op:ident $wide:literal) => {
                for index in 0..messages {
                    let at = remote.wrapping_add(index * stride);
                    // SAFETY: `new` checked the bounds, and the assertion above the alignment.
                    fetched(unsafe { context.atomic(Atomic::$op, $wide, at, operands(index), pe) });
                }
            };
        }
        each_message!(FetchAdd, FetchInc, Add, Inc, CompareSwap, Swap, Set, Fetch);
        if !op.fetches() {
            context.quiet();
        }
    }
}
