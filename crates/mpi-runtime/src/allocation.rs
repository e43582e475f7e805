//! Memory for MPI to move, on the host or on a GPU. No reference to its bytes is ever lent.

use crate::MemoryKind;
use crate::call::{call, check_thread, fit};
use bench_core::{Error, Result, give_up};
use gpu_runtime::Buffer;
use memmap2::{Advice, MmapMut, MmapRaw};

pub struct Allocation {
    owner: Owner,
    bytes: usize,
}

enum Owner {
    Host(MmapRaw),
    Library(LibraryMemory),
    Gpu(Buffer),
}

/// From `MPI_Alloc_mem`, which some libraries share or register.
struct LibraryMemory(*mut u8);

// SAFETY: memory is not tied to a thread, and freeing it checks the thread.
unsafe impl Send for LibraryMemory {}
// SAFETY: a shared reference gives only the address.
unsafe impl Sync for LibraryMemory {}

impl LibraryMemory {
    fn zeroed(bytes: usize) -> Result<Self> {
        check_thread();
        let mut start = std::ptr::null_mut::<u8>();
        // SAFETY: the call writes one pointer, to that many bytes.
        unsafe {
            call!(MPI_Alloc_mem(fit(bytes)?, mpi::ffi::RSMPI_INFO_NULL, (&raw mut start).cast()))?;
            start.write_bytes(0, bytes);
        }
        Ok(Self(start))
    }
}

impl Drop for LibraryMemory {
    fn drop(&mut self) {
        check_thread();
        // SAFETY: the memory is ours, and whatever MPI may still reach is leaked instead.
        let _ = unsafe { call!(MPI_Free_mem(self.0.cast())) };
    }
}

impl Allocation {
    /// On the host it is whole pages. If such memory cannot be used, the error is `Unsupported`.
    pub fn new(kind: MemoryKind, bytes: usize) -> Result<Self> {
        let failed = |error| Error::system(format!("cannot allocate {bytes} bytes: {error}"));
        let owner = match kind.gpu()?.filter(|_| bytes > 0) {
            Some(gpu) if kind == MemoryKind::Managed => {
                Owner::Gpu(gpu.allocate_managed(bytes as u64).map_err(Error::system)?)
            }
            Some(gpu) => Owner::Gpu(gpu.allocate(bytes as u64).map_err(Error::system)?),
            None if kind == MemoryKind::Library && bytes > 0 => {
                Owner::Library(LibraryMemory::zeroed(bytes)?)
            }
            None => Owner::Host(MmapMut::map_anon(bytes).map_err(failed)?.into()),
        };
        Ok(Self { owner, bytes })
    }

    pub fn bytes(&self) -> usize {
        self.bytes
    }

    pub(crate) fn is_on_host(&self) -> bool {
        !matches!(self.owner, Owner::Gpu(_))
    }

    pub(crate) fn start(&self) -> *mut u8 {
        match &self.owner {
            Owner::Host(pages) => pages.as_mut_ptr(),
            Owner::Library(memory) => memory.0,
            Owner::Gpu(buffer) => buffer.address() as *mut u8,
        }
    }

    /// The address of `bytes` bytes at `offset`, which must lie inside.
    pub(crate) fn at(&self, offset: usize, bytes: usize) -> *mut u8 {
        assert!(offset.saturating_add(bytes) <= self.bytes, "outside the buffer");
        self.start().wrapping_add(offset)
    }

    /// Large pages spare a check of gigabytes most of its time. They are only asked for.
    pub(crate) fn prefer_large_pages(&self) {
        if let (Owner::Host(pages), 0x4000_0000..) = (&self.owner, self.bytes) {
            let _ = pages.advise(Advice::HugePage);
        }
    }

    /// Places host memory near the calling thread. `tick` is called for each page.
    pub fn touch(&mut self, tick: impl Fn()) {
        for page in
            (0..self.bytes).step_by(4096).take(if self.is_on_host() { usize::MAX } else { 0 })
        {
            self.write(page, &[0]);
            tick();
        }
    }

    pub(crate) fn write(&mut self, offset: usize, bytes: &[u8]) {
        let to = self.at(offset, bytes.len());
        // SAFETY: `at` checks the bounds.
        unsafe {
            match &self.owner {
                Owner::Host(_) | Owner::Library(_) => to.copy_from(bytes.as_ptr(), bytes.len()),
                Owner::Gpu(buffer) => or_give_up(buffer.write(offset as u64, bytes)),
            }
        }
    }

    pub(crate) fn read(&mut self, offset: usize, bytes: &mut [u8]) {
        let from = self.at(offset, bytes.len());
        // SAFETY: `at` checks the bounds.
        unsafe {
            match &self.owner {
                Owner::Host(_) | Owner::Library(_) => from.copy_to(bytes.as_mut_ptr(), bytes.len()),
                Owner::Gpu(buffer) => or_give_up(buffer.read(offset as u64, bytes)),
            }
        }
    }
}

/// A copy within bounds fails only if the GPU is lost.
fn or_give_up(copied: Result<(), String>) {
    copied.unwrap_or_else(|cause| give_up(Error::system(cause)));
}

impl one_sided::Memory for &mut Allocation {
    fn write(&mut self, offset: usize, bytes: &[u8]) -> Result<()> {
        Allocation::write(self, offset, bytes);
        Ok(())
    }

    fn read(&mut self, offset: usize, bytes: &mut [u8]) -> Result<()> {
        Allocation::read(self, offset, bytes);
        Ok(())
    }
}
