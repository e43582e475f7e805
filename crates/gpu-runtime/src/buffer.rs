//! This module wraps memory that a GPU can address, and checks the bounds of every copy.

use crate::Result;

/// The owner of some memory, which it frees when it is dropped. Copies are complete on return.
pub trait Allocation: Send + Sync {
    /// Copies from the host into the allocation.
    ///
    /// # Safety
    /// The `data.len()` bytes at `address` must lie within the allocation.
    unsafe fn upload(&self, address: u64, data: &[u8]) -> Result<()>;

    /// Copies from the allocation to the host.
    ///
    /// # Safety
    /// The `data.len()` bytes at `address` must lie within the allocation.
    unsafe fn download(&self, address: u64, data: &mut [u8]) -> Result<()>;
}

/// An allocation with its address and size. A copy that is out of bounds panics.
pub struct Buffer {
    allocation: Box<dyn Allocation>,
    address: u64,
    bytes: u64,
}

impl Buffer {
    /// # Safety
    /// `allocation` must own `bytes` bytes at `address`.
    pub unsafe fn new(allocation: impl Allocation + 'static, address: u64, bytes: u64) -> Self {
        Self { allocation: Box::new(allocation), address, bytes }
    }

    /// Returns the address to pass to a kernel or to a GPU-aware library.
    pub fn address(&self) -> u64 {
        self.address
    }

    pub fn bytes(&self) -> u64 {
        self.bytes
    }

    pub fn write(&self, offset: u64, data: &[u8]) -> Result<()> {
        let address = self.checked_address(offset, data.len());
        // SAFETY: `checked_address` has checked the bounds.
        unsafe { self.allocation.upload(address, data) }
    }

    pub fn read(&self, offset: u64, data: &mut [u8]) -> Result<()> {
        let address = self.checked_address(offset, data.len());
        // SAFETY: `checked_address` has checked the bounds.
        unsafe { self.allocation.download(address, data) }
    }

    fn checked_address(&self, offset: u64, length: usize) -> u64 {
        let end = offset.checked_add(length as u64);
        assert!(end.is_some_and(|end| end <= self.bytes), "the copy is out of bounds");
        self.address + offset
    }
}
