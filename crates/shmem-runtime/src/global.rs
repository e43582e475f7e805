//! This module holds the symmetric static data. A library registers all of it with the network card
//! when it starts.
//!
//! *Symmetric* data exists on every PE, and other PEs can access it. To *hide* a range is to remove
//! all access to its pages with `mprotect`.

use rustix::mm::{MprotectFlags, mprotect};

/// Under Open MPI this has room for OSU's largest burst, 50 messages of 4 MiB, and is hidden from
/// the library unless a run needs it. It cannot be hidden from other libraries, so the build script
/// gives them less.
pub(crate) const GLOBAL_BYTES: usize = match usize::from_str_radix(env!("FARSIDE_GLOBAL_MIB"), 10) {
    Ok(mebibytes @ 1..) => mebibytes << 20,
    _ => panic!("FARSIDE_GLOBAL_MIB must be a whole number, and at least 1"),
};

/// This much is never hidden, because the collectives keep their `pSync` arrays in it.
const ALWAYS_VISIBLE_BYTES: usize = 1 << 16;

/// The alignment is that of the largest base page.
#[repr(align(65536))]
struct Global(#[allow(dead_code)] [u8; GLOBAL_BYTES]);

/// Only writable statics are symmetric.
static mut GLOBAL: Global = Global([0; GLOBAL_BYTES]);

pub(crate) fn start() -> *mut u8 {
    (&raw mut GLOBAL).cast()
}

/// Makes most of the data inaccessible, so that a library that starts later does not register it.
/// Returns the number of bytes that remain accessible.
///
/// # Safety
/// Only that many bytes from `start` may be accessed afterwards.
pub(crate) unsafe fn hide_most() -> usize {
    let hidden_bytes = GLOBAL_BYTES - ALWAYS_VISIBLE_BYTES;
    // SAFETY: the range consists of whole pages of `GLOBAL`, which the caller will not access.
    let outcome = unsafe {
        mprotect(start().add(ALWAYS_VISIBLE_BYTES).cast(), hidden_bytes, MprotectFlags::empty())
    };
    if outcome.is_ok() { ALWAYS_VISIBLE_BYTES } else { GLOBAL_BYTES }
}
