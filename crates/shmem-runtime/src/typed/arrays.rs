//! This module addresses the elements of a session's arrays, and loads and stores single elements.

use std::ffi::c_void;
use std::sync::atomic::Ordering::Relaxed;
use std::sync::atomic::{AtomicU8, AtomicU16, AtomicU32, AtomicU64};

/// The index of a session's symmetric array. Its private arrays follow.
pub const SYMMETRIC_ARRAY: usize = 0;

/// Equally spaced elements of one array. `start` and `stride` count elements.
#[derive(Clone, Copy, Debug)]
pub struct Elements {
    pub array: usize,
    pub start: usize,
    pub stride: usize,
}

/// Returns the bits of an element.
///
/// # Safety
/// `address` must point to `size` bytes of host memory that are aligned to `size`. Other threads of
/// this process may access them meanwhile only through `load` and `store` with the same size.
pub(super) unsafe fn load(address: *mut c_void, size: usize) -> u64 {
    // SAFETY: the caller guarantees the size and the alignment, and that other accesses are atomic.
    unsafe {
        match size {
            1 => AtomicU8::from_ptr(address.cast()).load(Relaxed).into(),
            2 => AtomicU16::from_ptr(address.cast()).load(Relaxed).into(),
            4 => AtomicU32::from_ptr(address.cast()).load(Relaxed).into(),
            8 => AtomicU64::from_ptr(address.cast()).load(Relaxed),
            _ => panic!("an element of {size} bytes cannot be passed by value"),
        }
    }
}

/// Sets an element to the low bytes of `bits`.
///
/// # Safety
/// As for `load`.
pub(super) unsafe fn store(address: *mut c_void, size: usize, bits: u64) {
    // SAFETY: the caller guarantees the size and the alignment, and that other accesses are atomic.
    unsafe {
        match size {
            1 => AtomicU8::from_ptr(address.cast()).store(bits as u8, Relaxed),
            2 => AtomicU16::from_ptr(address.cast()).store(bits as u16, Relaxed),
            4 => AtomicU32::from_ptr(address.cast()).store(bits as u32, Relaxed),
            8 => AtomicU64::from_ptr(address.cast()).store(bits, Relaxed),
            _ => panic!("an element of {size} bytes cannot be passed by value"),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn threads_may_store_to_the_same_element_and_leave_its_neighbours_alone() {
        let word = AtomicU64::new(0);
        let values = [0x1111, 0x2222];
        std::thread::scope(|scope| {
            for value in values {
                let word = &word;
                scope.spawn(move || {
                    let element = word.as_ptr().cast();
                    for _ in 0..1000 {
                        // SAFETY: the word is aligned, and both threads access its first 2 bytes.
                        let found = unsafe {
                            store(element, 2, 0xffff_0000 | value);
                            load(element, 2)
                        };
                        assert!(values.contains(&found), "{found:#x}");
                    }
                });
            }
        });
        assert_eq!(word.into_inner().to_ne_bytes()[2..], [0; 6]);
    }
}
