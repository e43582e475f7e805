//! OpenSHMEM 1.4's communication calls, on the default context and on one's own.

use crate::backend::{Atomic, AtomicContext, Context};
use std::ffi::{c_int, c_longlong, c_void};

/// The default context, reached through the calls that name none.
#[derive(Clone, Copy)]
pub struct DefaultContext;

/// A context from `shmem_ctx_create`.
#[derive(Clone, Copy)]
pub struct OwnContext(pub(super) *mut c_void);

// SAFETY: a context made with no options may be used by any thread.
unsafe impl Send for OwnContext {}

/// Declares the C function `$prefix$name` and calls it, with the context first if there is one.
macro_rules! call {
    ([$prefix:expr $(, $context:expr)?] $name:expr, ($($argument:expr => $type:ty),*) $(-> $result:ty)?) => {{
        unsafe extern "C" {
            #[link_name = concat!($prefix, $name)]
            fn function($(_: call!(@handle $context),)? $(_: $type),*) $(-> $result)?;
        }
        function($($context,)? $($argument),*)
    }};
    (@handle $context:expr) => { *mut c_void };
}

macro_rules! atomic {
    ($on:tt $c:literal $int:ty, $op:ident, $at:ident, $value:ident, $expected:ident, $pe:ident) => {{
        let (at, value, expected) = ($at.cast::<$int>(), $value as $int, $expected as $int);
        let mut fetched: $int = 0;
        match $op {
            Atomic::FetchAdd => fetched = call!($on concat!($c, "_atomic_fetch_add"), (at => *mut $int, value => $int, $pe => c_int) -> $int),
            Atomic::FetchInc => fetched = call!($on concat!($c, "_atomic_fetch_inc"), (at => *mut $int, $pe => c_int) -> $int),
            Atomic::Add => call!($on concat!($c, "_atomic_add"), (at => *mut $int, value => $int, $pe => c_int)),
            Atomic::Inc => call!($on concat!($c, "_atomic_inc"), (at => *mut $int, $pe => c_int)),
            Atomic::CompareSwap => fetched = call!($on concat!($c, "_atomic_compare_swap"), (at => *mut $int, expected => $int, value => $int, $pe => c_int) -> $int),
            Atomic::Swap => fetched = call!($on concat!($c, "_atomic_swap"), (at => *mut $int, value => $int, $pe => c_int) -> $int),
            Atomic::Set => call!($on concat!($c, "_atomic_set"), (at => *mut $int, value => $int, $pe => c_int)),
            Atomic::Fetch => fetched = call!($on concat!($c, "_atomic_fetch"), (at => *mut $int, $pe => c_int) -> $int),
        }
        fetched as u64
    }};
}

macro_rules! transfer {
    ($self:ident $on:tt $method:ident $name:literal) => {
        #[inline(always)]
        unsafe fn $method($self, to: *mut u8, from: *const u8, bytes: usize, pe: c_int) {
            // SAFETY: the declaration is the specification's, and the caller vouches for the buffers.
            unsafe { call!($on $name, (to => *mut u8, from => *const u8, bytes => usize, pe => c_int)) }
        }
    };
}

macro_rules! context {
    ($type:ty, $self:ident $on:tt) => {
        impl Context for $type {
            transfer!($self $on put "putmem");
            transfer!($self $on put_nbi "putmem_nbi");
            transfer!($self $on get "getmem");
            transfer!($self $on get_nbi "getmem_nbi");

            #[inline(always)]
            fn quiet($self) {
                // SAFETY: the context is live while its session is, and the call takes no buffers.
                unsafe { call!($on "quiet", ()) }
            }
        }

        impl AtomicContext for $type {
            #[inline(always)]
            unsafe fn atomic($self, op: Atomic, wide: bool, at: *mut u8, [value, expected]: [u64; 2], pe: c_int) -> u64 {
                // SAFETY: the declarations are the specification's, and the caller vouches for `at`.
                unsafe {
                    if wide {
                        atomic!($on "longlong" c_longlong, op, at, value, expected, pe)
                    } else {
                        atomic!($on "int" c_int, op, at, value, expected, pe)
                    }
                }
            }
        }
    };
}

context!(DefaultContext, self["shmem_"]);
context!(OwnContext, self ["shmem_ctx_", self.0]);
