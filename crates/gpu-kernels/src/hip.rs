//! The part of the HIP runtime that the benchmarks use.
//!
//! Only calls that take scalars and pointers appear here: HIP's structures changed between
//! releases 5 and 6, and these did not. All work goes to the null stream of the first GPU, which
//! is every thread's GPU unless it selects another.

use crate::Result;
use hip_runtime_sys::{self as sys, hipDeviceAttribute_t, hipError_t, hipMemcpyKind};
use std::{
    ffi::{CStr, CString, c_int, c_void},
    ptr::null_mut,
};

/// `doing` completes "HIP failed to ...".
fn explain(status: hipError_t, doing: &str) -> Result<()> {
    if status == hipError_t::hipSuccess {
        return Ok(());
    }
    // SAFETY: for any status the runtime returns a static string.
    let words = unsafe { CStr::from_ptr(sys::hipGetErrorString(status)) }.to_string_lossy();
    Err(format!("HIP failed to {doing}: {words} (error {})", status as u32))
}

/// The first visible GPU, with a pair of events for timing.
pub struct Device {
    events: [sys::hipEvent_t; 2],
}

// SAFETY: HIP's calls and handles may be used from any thread.
unsafe impl Send for Device {}

impl Device {
    /// Opens the GPU, or says why there is none.
    pub fn open() -> Result<Self> {
        let mut count = 0;
        // SAFETY: `count` outlives the call. It comes first because, with no GPU, it is the only
        // call that gives the same status in every release.
        let status = unsafe { sys::hipGetDeviceCount(&mut count) };
        if status == hipError_t::hipErrorNoDevice || status == hipError_t::hipSuccess && count < 1 {
            return Err("no AMD GPU is visible (see rocm-smi and ROCR_VISIBLE_DEVICES)".into());
        }
        explain(status, "start")?;
        let mut device = Self { events: [null_mut(); 2] };
        for event in &mut device.events {
            // SAFETY: `event` outlives the call.
            explain(unsafe { sys::hipEventCreate(event) }, "create an event")?;
        }
        Ok(device)
    }

    /// The model.
    pub fn name(&self) -> Result<String> {
        let mut name = [0u8; 256];
        // SAFETY: at most 255 bytes are written, so a NUL stays at the end.
        let status = unsafe { sys::hipDeviceGetName(name.as_mut_ptr().cast(), 255, 0) };
        explain(status, "name the GPU")?;
        Ok(CStr::from_bytes_until_nul(&name).unwrap_or_default().to_string_lossy().into())
    }

    /// The runtime's version, such as `6.3`.
    pub fn version(&self) -> Result<String> {
        let mut code = 0;
        // SAFETY: `code` outlives the call.
        explain(unsafe { sys::hipRuntimeGetVersion(&mut code) }, "report its version")?;
        Ok(format!("{}.{}", code / 10_000_000, code / 100_000 % 100))
    }

    /// Bytes of GPU memory not yet in use.
    pub fn free_memory(&self) -> Result<u64> {
        let (mut free, mut total) = (0, 0);
        // SAFETY: both outlive the call.
        explain(unsafe { sys::hipMemGetInfo(&mut free, &mut total) }, "report free memory")?;
        Ok(free as u64)
    }

    /// One of the GPU's properties.
    pub fn attribute(&self, which: hipDeviceAttribute_t) -> Result<u32> {
        let mut value = 0;
        // SAFETY: `value` outlives the call.
        explain(unsafe { sys::hipDeviceGetAttribute(&mut value, which, 0) }, "describe the GPU")?;
        u32::try_from(value).map_err(|_| format!("the GPU does not report {which:?}"))
    }

    /// Loads the `extern "C"` kernels `names`. They stay loaded until the process ends.
    ///
    /// # Safety
    /// `image` must be a bundle made by `hipcc --genco`: the runtime is not told its length.
    pub unsafe fn kernels(&self, image: &'static [u8], names: &[&str]) -> Result<Vec<Kernel>> {
        let mut module = null_mut();
        // SAFETY: the caller vouches for the image, which is never freed.
        let status = unsafe { sys::hipModuleLoadData(&mut module, image.as_ptr().cast()) };
        explain(status, "load the kernels").map_err(|cause| {
            let held = architectures(image).join(", ");
            format!("{cause}; this build holds {held}: rebuild with your GPU's target (see rocminfo) in FARSIDE_HIP_ARCHS")
        })?;
        let kernel = |name: &&str| {
            let (mut kernel, text) = (null_mut(), CString::new(*name).expect("names hold no NUL"));
            // SAFETY: the module is loaded, and the other two outlive the call.
            let status = unsafe { sys::hipModuleGetFunction(&mut kernel, module, text.as_ptr()) };
            explain(status, &format!("load {name}")).map(|()| Kernel(kernel))
        };
        names.iter().map(kernel).collect()
    }

    /// Runs a kernel to its end, and returns the seconds between events on either side of it.
    ///
    /// # Safety
    /// The kernel must take one `T`, and be sound with this argument and grid.
    pub unsafe fn time<T>(
        &mut self,
        kernel: &Kernel,
        blocks: u32,
        threads: u32,
        mut argument: T,
    ) -> Result<f64> {
        // Every release takes arguments as a tagged list: 1 the buffer, 2 its size, 3 the end.
        let (tag, mut size) = (std::ptr::without_provenance_mut::<c_void>, size_of::<T>());
        let mut list = [tag(1), (&raw mut argument).cast(), tag(2), (&raw mut size).cast(), tag(3)];
        let ([start, stop], stream, mut milliseconds) = (self.events, null_mut(), 0.0);
        // SAFETY: the events are live, the list and what it points to outlive the kernel, and the
        // caller vouches for the rest.
        unsafe {
            explain(sys::hipEventRecord(start, stream), "record an event")?;
            let (kernel, list) = (kernel.0, list.as_mut_ptr());
            let status = sys::hipModuleLaunchKernel(
                kernel,
                blocks,
                1,
                1,
                threads,
                1,
                1,
                0,
                stream,
                null_mut(),
                list,
            );
            explain(status, "launch a kernel")?;
            explain(sys::hipEventRecord(stop, stream), "record an event")?;
            explain(sys::hipEventSynchronize(stop), "run a kernel")?;
            explain(sys::hipEventElapsedTime(&mut milliseconds, start, stop), "time a kernel")?;
        }
        Ok(f64::from(milliseconds) / 1e3)
    }
}

impl Drop for Device {
    fn drop(&mut self) {
        for event in self.events.into_iter().filter(|event| !event.is_null()) {
            // SAFETY: the event is ours, and is not used again.
            unsafe { sys::hipEventDestroy(event) };
        }
    }
}

/// A loaded kernel.
pub struct Kernel(sys::hipFunction_t);

// SAFETY: the handle is never freed, and HIP's calls may be made from any thread.
unsafe impl Send for Kernel {}
// SAFETY: as for `Send`.
unsafe impl Sync for Kernel {}

impl Kernel {
    /// How many blocks of `threads` one compute unit holds at once.
    pub fn occupancy(&self, threads: u32) -> Result<u32> {
        let (mut blocks, threads) = (0, c_int::try_from(threads).expect("a block is small"));
        // SAFETY: the kernel is loaded, and `blocks` outlives the call.
        let status = unsafe {
            sys::hipModuleOccupancyMaxActiveBlocksPerMultiprocessor(&mut blocks, self.0, threads, 0)
        };
        explain(status, "size the grid").map(|()| blocks.max(1).unsigned_abs())
    }
}

/// A plain device allocation of 64-bit words. Copies are complete on return.
pub struct Buffer {
    start: *mut u64,
    words: usize,
}

// SAFETY: the memory is the buffer's alone, and HIP's calls may be made from any thread.
unsafe impl Send for Buffer {}

impl Buffer {
    /// Allocates `words` words, not initialised.
    pub fn new(_device: &Device, words: usize) -> Result<Self> {
        let (mut start, bytes) = (null_mut(), words.checked_mul(8).expect("a size in range"));
        // SAFETY: `start` outlives the call.
        explain(unsafe { sys::hipMalloc(&mut start, bytes) }, &format!("allocate {bytes} bytes"))?;
        Ok(Self { start: start.cast(), words })
    }

    /// The address to hand to a kernel.
    pub fn address(&self) -> u64 {
        self.start.expose_provenance() as u64
    }

    /// Copies `words` to word `offset`.
    pub fn write(&mut self, offset: usize, words: &[u64]) -> Result<()> {
        let (target, kind) = (self.range(offset, words), hipMemcpyKind::hipMemcpyHostToDevice);
        // SAFETY: the range is in bounds, and the copy is complete on return.
        let status =
            unsafe { sys::hipMemcpy(target, words.as_ptr().cast(), size_of_val(words), kind) };
        explain(status, "copy data")
    }

    /// Fills `words` from word `offset`.
    pub fn read(&self, offset: usize, words: &mut [u64]) -> Result<()> {
        let (source, kind) = (self.range(offset, words), hipMemcpyKind::hipMemcpyDeviceToHost);
        // SAFETY: the range is in bounds, and the copy is complete on return.
        let status =
            unsafe { sys::hipMemcpy(words.as_mut_ptr().cast(), source, size_of_val(words), kind) };
        explain(status, "copy data")
    }

    fn range(&self, offset: usize, words: &[u64]) -> *mut c_void {
        let end = offset.checked_add(words.len());
        assert!(end.is_some_and(|end| end <= self.words), "out of bounds");
        self.start.wrapping_add(offset).cast()
    }
}

impl Drop for Buffer {
    fn drop(&mut self) {
        // SAFETY: the allocation is ours, and is not used again.
        unsafe { sys::hipFree(self.start.cast()) };
    }
}

/// The targets in a bundle of code objects, such as `gfx90a`, read from its own headers.
pub fn architectures(image: &[u8]) -> Vec<String> {
    let number = |at: usize| Some(u64::from_le_bytes(*image.get(at..)?.first_chunk()?) as usize);
    // After 24 bytes of magic comes a count, then for each entry an offset, a size, the length
    // of its name, and the name.
    let entries = std::iter::successors(Some(32), |&at| number(at + 16)?.checked_add(at + 24));
    entries
        .take(number(24).unwrap_or(0))
        .map_while(|at| image.get(at + 24..)?.get(..number(at + 16)?))
        .filter_map(|name| Some(str::from_utf8(name).ok()?.split_once("amdhsa--")?.1.into()))
        .collect()
}
