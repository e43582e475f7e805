//! This module allocates the buffers that MPI operations read and write, on the host or on a GPU.

use crate::Mpi;
use crate::call::{call, check_thread, to_c};
use bench_core::{Error, Result, exit_with_error};
use gpu_runtime::{Buffer, Gpu};
use memmap2::{Advice, MmapMut, MmapRaw};
use std::cell::Cell;
use std::marker::PhantomData;

/// Allocations of at least this size ask for huge pages in `prefer_huge_pages`.
const HUGE_PAGE_THRESHOLD: usize = 1 << 30;

/// The allocator that a buffer comes from.
#[derive(Clone, Copy)]
pub enum MemorySource<'mpi> {
    /// Whole pages of host memory, from `mmap`.
    Host,
    /// Host memory from `MPI_Alloc_mem`, which some libraries share or register with the network.
    AllocMem(&'mpi Mpi),
    /// Device memory. The library must be GPU-aware; see [`Mpi::supports_memory_of`].
    Device(&'static Gpu),
    /// Managed memory, which both the CPU and the GPU can access.
    Managed(&'static Gpu),
}

/// A buffer for MPI operations. Its bytes are read and written by copying.
///
/// Memory from `MPI_Alloc_mem` must be freed before MPI is finalized:
///
/// ```no_run
/// # use bench_core::Runtime;
/// # use mpi_runtime::{Allocation, MemorySource, Mpi, ThreadLevel};
/// let mpi = Mpi::init(ThreadLevel::Single).unwrap();
/// let buffer = Allocation::new(MemorySource::AllocMem(&mpi), 8).unwrap();
/// drop(buffer);
/// mpi.finish();
/// ```
///
/// The compiler rejects the same code without the `drop`:
///
/// ```compile_fail,E0505
/// # use bench_core::Runtime;
/// # use mpi_runtime::{Allocation, MemorySource, Mpi, ThreadLevel};
/// let mpi = Mpi::init(ThreadLevel::Single).unwrap();
/// let buffer = Allocation::new(MemorySource::AllocMem(&mpi), 8).unwrap();
/// mpi.finish();
/// ```
pub struct Allocation<'mpi> {
    storage: Storage<'mpi>,
    bytes: usize,
}

enum Storage<'mpi> {
    Mapped(MmapRaw),
    AllocMem(AllocMem<'mpi>),
    Gpu(Buffer),
}

/// Memory from `MPI_Alloc_mem`. The lifetime must be on this type, which implements `Drop`.
/// Otherwise the compiler would let it be dropped after the `Mpi`.
struct AllocMem<'mpi> {
    start: *mut u8,
    _mpi: PhantomData<&'mpi ()>,
}

// SAFETY: memory is not tied to a thread, and freeing it checks the thread.
unsafe impl Send for AllocMem<'_> {}
// SAFETY: a shared reference gives only the address.
unsafe impl Sync for AllocMem<'_> {}

impl<'mpi> AllocMem<'mpi> {
    fn zeroed(_: &'mpi Mpi, bytes: usize) -> Result<Self> {
        let mut start = std::ptr::null_mut::<u8>();
        // SAFETY: the call writes one pointer, which then points to `bytes` bytes.
        unsafe {
            call!(MPI_Alloc_mem(to_c(bytes)?, mpi::ffi::RSMPI_INFO_NULL, (&raw mut start).cast()))?;
            start.write_bytes(0, bytes);
        }
        Ok(Self { start, _mpi: PhantomData })
    }
}

impl Drop for AllocMem<'_> {
    fn drop(&mut self) {
        check_thread();
        // SAFETY: MPI is still running. Memory that MPI may still access is leaked, not dropped.
        let _ = unsafe { call!(MPI_Free_mem(self.start.cast())) };
    }
}

impl<'mpi> Allocation<'mpi> {
    /// Allocates `bytes` bytes. An empty allocation is always on the host.
    pub fn new(source: MemorySource<'mpi>, bytes: usize) -> Result<Self> {
        let source = if bytes == 0 { MemorySource::Host } else { source };
        let storage = match source {
            MemorySource::Host => {
                let pages = MmapMut::map_anon(bytes).map_err(|error| {
                    Error::system(format!("cannot allocate {bytes} bytes: {error}"))
                })?;
                Storage::Mapped(pages.into())
            }
            MemorySource::AllocMem(mpi) => Storage::AllocMem(AllocMem::zeroed(mpi, bytes)?),
            MemorySource::Device(gpu) => Storage::Gpu(allocate_on_device(gpu, bytes as u64)?),
            MemorySource::Managed(gpu) => {
                Storage::Gpu(gpu.allocate_managed(bytes as u64).map_err(Error::system)?)
            }
        };
        Ok(Self { storage, bytes })
    }

    pub fn bytes(&self) -> usize {
        self.bytes
    }

    pub(crate) fn is_on_host(&self) -> bool {
        !matches!(self.storage, Storage::Gpu(_))
    }

    pub(crate) fn start(&self) -> *mut u8 {
        match &self.storage {
            Storage::Mapped(pages) => pages.as_mut_ptr(),
            Storage::AllocMem(memory) => memory.start,
            Storage::Gpu(buffer) => buffer.address() as *mut u8,
        }
    }

    /// Returns the address of `bytes` bytes at `offset`. Panics unless they are all in the buffer.
    pub(crate) fn address_of(&self, offset: usize, bytes: usize) -> *mut u8 {
        assert!(offset.saturating_add(bytes) <= self.bytes, "the range is outside the buffer");
        self.start().wrapping_add(offset)
    }

    /// Lends the buffer for loads and stores. Panics if it is on a GPU.
    pub fn as_cells(&mut self) -> &[Cell<u8>] {
        assert!(self.is_on_host(), "the CPU cannot access this buffer");
        // SAFETY: the buffer is mapped, and is borrowed exclusively.
        unsafe { std::slice::from_raw_parts(self.start().cast(), self.bytes) }
    }

    /// Asks the kernel for huge pages if the buffer is very large. They make filling gigabytes of
    /// memory much faster. The kernel may ignore the request.
    pub fn prefer_huge_pages(&self) {
        if let Storage::Mapped(pages) = &self.storage
            && self.bytes >= HUGE_PAGE_THRESHOLD
        {
            let _ = pages.advise(Advice::HugePage);
        }
    }

    /// Writes to each page of host memory, so that the first-touch policy places it on the calling
    /// thread's NUMA node. `report_progress` is called for each page.
    pub fn touch_pages(&mut self, report_progress: impl Fn()) {
        if !self.is_on_host() {
            return;
        }
        for offset in (0..self.bytes).step_by(rustix::param::page_size()) {
            self.write(offset, &[0]);
            report_progress();
        }
    }

    /// Copies `data` into the buffer.
    pub fn write(&mut self, offset: usize, data: &[u8]) {
        let address = self.address_of(offset, data.len());
        match &mut self.storage {
            Storage::Gpu(buffer) => abort_job_on_error(buffer.write(offset as u64, data)),
            // SAFETY: `address_of` has checked the bounds.
            _ => unsafe { address.copy_from(data.as_ptr(), data.len()) },
        }
    }

    /// Fills `data` from the buffer.
    pub fn read(&mut self, offset: usize, data: &mut [u8]) {
        let address = self.address_of(offset, data.len());
        match &mut self.storage {
            Storage::Gpu(buffer) => abort_job_on_error(buffer.read(offset as u64, data)),
            // SAFETY: `address_of` has checked the bounds.
            _ => unsafe { address.copy_to(data.as_mut_ptr(), data.len()) },
        }
    }
}

/// If the GPU has no room, the error is `Unsupported`, so that only this case is skipped. Several
/// ranks may share a GPU, so its free memory is read after the attempt and not before.
fn allocate_on_device(gpu: &Gpu, bytes: u64) -> Result<Buffer> {
    gpu.allocate(bytes).map_err(|cause| match gpu.free_memory() {
        Ok(free) if free < bytes => Error::unsupported(format!(
            "a buffer needs {bytes} bytes of GPU memory, and {free} are free; ask for less"
        )),
        _ => Error::system(cause),
    })
}

/// A copy within bounds fails only if the GPU is lost, and the job cannot recover from that.
fn abort_job_on_error(copy_result: Result<(), String>) {
    if let Err(cause) = copy_result {
        exit_with_error(Error::system(cause));
    }
}
