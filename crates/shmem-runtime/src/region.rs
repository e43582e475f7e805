//! This module wraps a block of memory that the library can move.
//!
//! *Symmetric* memory is allocated by all PEs together, and other PEs can access it. *Private*
//! memory can only be the local buffer of an operation.

use crate::implementation::{CopyDirection, Implementation, Segment, Storage};
use bench_core::{Result, Team};
use std::ffi::c_void;

/// A block of symmetric or private memory. It may be on a GPU, and other PEs may write to it at any
/// time, so the CPU accesses it only through copies.
///
/// Freeing symmetric memory is collective, so that is the method `free` and not `Drop`.
pub struct Region<'a> {
    library: &'a dyn Implementation,
    storage: Storage,
    start: *mut u8,
    bytes: usize,
    /// Set for a heap region that `Shmem::allocate` returned.
    identity: Option<HeapIdentity<'a>>,
}

/// Identifies one allocation on the symmetric heap across all PEs.
#[derive(Clone, Copy)]
pub(crate) struct HeapIdentity<'a> {
    pub team: &'a dyn Team,
    /// The number of symmetric allocations that came before this one.
    pub number: u64,
}

impl HeapIdentity<'_> {
    /// Collective. Returns whether PE 0 names the same allocation as this PE.
    fn matches_first_pe(self) -> bool {
        self.team.broadcast_value(Some(self.number)) == self.number
    }
}

impl<'a> Region<'a> {
    /// Returns `None` if there is no room.
    ///
    /// # Safety
    /// Every PE must make the same call.
    pub(crate) unsafe fn symmetric(
        library: &'a dyn Implementation,
        segment: Segment,
        bytes: usize,
        identity: Option<HeapIdentity<'a>>,
    ) -> Option<Self> {
        let storage = Storage::Symmetric(segment);
        // SAFETY: the caller guarantees that every PE makes this call.
        let start = unsafe { library.allocate(storage, bytes) };
        if start.is_null() {
            return None;
        }
        Some(Self { library, storage, start, bytes, identity })
    }

    /// Returns `None` if there is no room.
    pub(crate) fn private(library: &'a dyn Implementation, bytes: usize) -> Option<Self> {
        // SAFETY: private memory involves no other PE.
        let start = unsafe { library.allocate(Storage::Private, bytes) };
        if start.is_null() {
            return None;
        }
        Some(Self { library, storage: Storage::Private, start, bytes, identity: None })
    }

    pub(crate) fn is_symmetric(&self) -> bool {
        self.storage != Storage::Private
    }

    #[inline]
    pub(crate) fn bytes(&self) -> usize {
        self.bytes
    }

    /// Returns the address at `offset`. Panics unless `bytes` bytes from there lie in the region.
    #[inline]
    pub(crate) fn address(&self, offset: usize, bytes: usize) -> *mut c_void {
        assert!(offset.saturating_add(bytes) <= self.bytes, "the range is outside the region");
        self.start.wrapping_add(offset).cast()
    }

    /// Borrows the region for copies, which any thread may make.
    pub fn memory(&mut self) -> RegionMemory<'_> {
        RegionMemory { region: self }
    }

    /// Frees the region. For symmetric memory this is collective, and it panics if the PEs free
    /// different regions of the heap.
    pub fn free(self) {
        if let Some(identity) = self.identity {
            assert!(identity.matches_first_pe(), "the PEs are freeing different regions");
        }
        // SAFETY: no burst borrows the region, so none of this PE's operations still uses it. For
        // the heap, all PEs free the same region and the library waits for them. Global memory is
        // never unmapped.
        unsafe { self.library.free(self.storage, self.start, self.bytes) }
    }
}

/// Copies to and from a region. Both are complete when they return, and panic if the range is
/// outside the region.
pub struct RegionMemory<'a> {
    region: &'a Region<'a>,
}

// SAFETY: this comes from an exclusive borrow of the region, and it uses the library only through
// `Implementation::copy`, which any thread may call.
unsafe impl Send for RegionMemory<'_> {}

impl RegionMemory<'_> {
    pub fn write(&mut self, offset: usize, bytes: &[u8]) -> Result<()> {
        let to = self.region.address(offset, bytes.len()).cast();
        let library = self.region.library;
        // SAFETY: `address` checked the bounds.
        unsafe { library.copy(to, bytes.as_ptr(), bytes.len(), CopyDirection::IntoRegion) }
    }

    pub fn read(&mut self, offset: usize, bytes: &mut [u8]) -> Result<()> {
        let from = self.region.address(offset, bytes.len()).cast();
        let library = self.region.library;
        // SAFETY: `address` checked the bounds.
        unsafe { library.copy(bytes.as_mut_ptr(), from, bytes.len(), CopyDirection::OutOfRegion) }
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use bench_core::ThreadTeam;

    #[test]
    fn a_pe_that_frees_another_region_than_the_first_pe_is_detected() {
        let numbers = [7, 7, 8];
        let matches = ThreadTeam::run(3, |team| {
            HeapIdentity { team: &team, number: numbers[team.rank()] }.matches_first_pe()
        });
        assert_eq!(matches, [true, true, false]);
    }
}
