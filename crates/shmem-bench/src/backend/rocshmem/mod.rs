//! The rocSHMEM back end: the host calls of AMD's library, on a heap in GPU memory.

mod shim;

use super::{Memory, Region, Shmem, Start};
use bench_core::{Description, Error, Result, Warning};
use shim::{Calls, Facts, Handle, RocContext};
use std::cell::Cell;
use std::ffi::CStr;

pub const NAME: &str = "rocshmem";

/// What every format says, since a case's name leaves the library out.
pub const NOTE: &str = "GPU memory, moved by rocSHMEM's host calls";

const CONTEXTS_VARIABLE: &str = "ROCSHMEM_MAX_NUM_HOST_CONTEXTS";

/// Room beside a case's region, for the team's mailbox.
const SPARE_BYTES: usize = 8 << 20;

/// rocSHMEM's own default.
const LEAST_HEAP: usize = 1 << 30;

const ALIGNMENT: usize = 256;

pub struct RocShmem {
    calls: &'static Calls,
    facts: Box<Facts>,
    /// rocSHMEM 2.0 never joins freed blocks, so a sweep would leave its heap in crumbs. We take
    /// one block, and use it as a stack.
    arena: Region,
    used: Cell<usize>,
    /// Going past the limit crashes rocSHMEM, so contexts are counted here.
    contexts_left: Cell<usize>,
}

fn cannot_run(cause: String) -> Error {
    Error::system(format!("rocshmem cannot run: {cause}"))
}

/// Refuses the back end in a build that has no shim, unless the user names one.
pub fn require_shim() -> Result<()> {
    shim::source().map(drop).map_err(cannot_run)
}

/// Why `auto` does not choose this back end, in a build that has it.
pub fn passed_over(suits_gpu: bool) -> Option<Warning> {
    let reason = match std::path::Path::new("/dev/kfd").exists() {
        false => "this machine has no AMD GPU",
        true if !suits_gpu => "rocshmem has no atomics and no global memory",
        true => return None,
    };
    Some(Warning::new("passed-over", format!("auto chose openshmem, because {reason}")))
}

/// The heap that an arena of `bytes` needs. Blocks are powers of two, and rocSHMEM's own first
/// allocation splits the heap in half.
fn heap_for(bytes: usize) -> usize {
    bytes.checked_next_power_of_two().map_or(usize::MAX, |block| block.saturating_mul(2))
}

/// The number in a variable. If there is none, sets it to `otherwise`.
fn configure(variable: &str, otherwise: usize) -> Result<usize> {
    let Some(text) = std::env::var_os(variable) else {
        // SAFETY: the only other thread so far is the watchdog, which reads no variables.
        unsafe { std::env::set_var(variable, otherwise.to_string()) };
        return Ok(otherwise);
    };
    // rocSHMEM would read `4G` as 4.
    text.to_str().and_then(|text| text.parse().ok()).filter(|&number| number > 0).ok_or_else(|| {
        Error::usage(format!(
            "{variable} is '{}'; give a plain number, or unset it",
            text.display()
        ))
    })
}

fn text(bytes: &[u8]) -> String {
    CStr::from_bytes_until_nul(bytes).unwrap_or_default().to_string_lossy().into_owned()
}

impl RocShmem {
    pub fn start(start: &Start) -> Result<Self> {
        let wanted = start.heap_bytes.saturating_add(SPARE_BYTES);
        // rocSHMEM 3 reads both variables as it is loaded. The default context counts as one.
        let heap = configure(Self::HEAP_VARIABLE, heap_for(wanted).max(LEAST_HEAP))?;
        let contexts = configure(CONTEXTS_VARIABLE, start.contexts + 1)?;
        if contexts <= start.contexts {
            return Err(Error::usage(format!(
                "this run needs {} host contexts, and {CONTEXTS_VARIABLE} is {contexts}; raise or unset it",
                start.contexts + 1
            )));
        }
        let too_small = || {
            let (needed, variable) = (heap_for(wanted), Self::HEAP_VARIABLE);
            Error::usage(format!(
                "this run needs {needed} bytes of symmetric heap, and {variable} is {heap}; raise or unset it"
            ))
        };
        if heap < wanted {
            return Err(too_small());
        }

        let calls = shim::load().map_err(cannot_run)?;
        let mut facts = Facts { pe: 0, pes: 0, free_bytes: 0, gpu: [0; 256], library: [0; 256] };
        // SAFETY: `shim.h` has it return null or a C string.
        unsafe { shim::outcome((calls.prepare)(&mut facts)) }.map_err(cannot_run)?;
        if heap > facts.free_bytes {
            return Err(Error::usage(format!(
                "the symmetric heap needs {heap} bytes of GPU memory, and {} are free; ask for less",
                facts.free_bytes
            )));
        }
        (calls.init)();
        let block = Some((calls.heap_allocate)(wanted)).filter(|block| !block.is_null());
        // SAFETY: the block is `wanted` bytes of the heap, and lasts until finalize.
        let arena = unsafe { Region::new(block.ok_or_else(too_small)?, wanted, Memory::Heap) };
        Ok(Self {
            calls,
            facts: facts.into(),
            arena,
            used: Cell::new(0),
            contexts_left: Cell::new(contexts - 1),
        })
    }

    /// # Safety
    /// Both ranges must be `bytes` long, and just the one that `to_gpu` says must be on the GPU.
    unsafe fn copy(&self, to: *mut u8, from: *const u8, bytes: usize, to_gpu: bool) -> Result<()> {
        // SAFETY: the caller vouches for the ranges, and the call returns null or a C string.
        let copied = unsafe { shim::outcome((self.calls.copy)(to, from, bytes, to_gpu.into())) };
        copied.map_err(|cause| Error::system(format!("HIP failed to copy data: {cause}")))
    }
}

impl Shmem for RocShmem {
    type Default = RocContext;
    type Own = RocContext;

    const HEAP_VARIABLE: &str = "ROCSHMEM_HEAP_SIZE";
    const GLOBAL_BYTES: usize = 0;

    fn pe(&self) -> usize {
        self.facts.pe.unsigned_abs() as usize
    }

    fn pes(&self) -> usize {
        self.facts.pes.unsigned_abs() as usize
    }

    fn barrier_all(&self) {
        (self.calls.barrier_all)();
    }

    fn allocate(&self, memory: Memory, bytes: usize) -> Result<Option<Region>> {
        let start = match memory {
            Memory::Heap if bytes <= self.arena.len().saturating_sub(self.used.get()) => {
                let offset =
                    self.used.replace((self.used.get() + bytes).next_multiple_of(ALIGNMENT));
                self.arena.at(offset, bytes)
            }
            Memory::Heap | Memory::Global => return Ok(None),
            Memory::Private => (self.calls.gpu_allocate)(bytes),
        };
        // SAFETY: each of these is `bytes` long and lasts until `free`.
        Ok((!start.is_null()).then(|| unsafe { Region::new(start, bytes, memory) }))
    }

    fn free(&self, region: Region) -> Result<()> {
        if region.memory() == Memory::Private {
            // SAFETY: the region came from `gpu_allocate`.
            unsafe { (self.calls.gpu_free)(region.start()) };
            return Ok(());
        }
        let offset = region.start().addr() - self.arena.start().addr();
        let end = (offset + region.len()).next_multiple_of(ALIGNMENT);
        assert_eq!(self.used.replace(offset), end, "heap regions are freed newest first");
        Ok(())
    }

    fn write(&self, region: &Region, offset: usize, bytes: &[u8]) -> Result<()> {
        // SAFETY: `at` checks the bounds, and every region is on the GPU.
        unsafe { self.copy(region.at(offset, bytes.len()), bytes.as_ptr(), bytes.len(), true) }
    }

    fn read(&self, region: &Region, offset: usize, bytes: &mut [u8]) -> Result<()> {
        // SAFETY: as in `write`.
        unsafe { self.copy(bytes.as_mut_ptr(), region.at(offset, bytes.len()), bytes.len(), false) }
    }

    fn default_context(&self) -> RocContext {
        RocContext { calls: self.calls, handle: Handle([std::ptr::null_mut(); 2]) }
    }

    fn create_context(&self) -> Result<RocContext> {
        let refusal = || Error::unsupported("rocSHMEM has no context for another thread");
        self.contexts_left.set(self.contexts_left.get().checked_sub(1).ok_or_else(refusal)?);
        let handle = Some((self.calls.create_context)()).filter(|handle| !handle.0[0].is_null());
        Ok(RocContext { calls: self.calls, handle: handle.ok_or_else(refusal)? })
    }

    fn destroy_context(&self, context: RocContext) {
        // SAFETY: the context came from `create_context`, and its session is over.
        unsafe { (self.calls.destroy_context)(context.handle) };
        self.contexts_left.set(self.contexts_left.get() + 1);
    }

    fn describe(&self) -> Description {
        let [library, gpu] = [&self.facts.library, &self.facts.gpu].map(|bytes| Some(text(bytes)));
        Description { library, gpu, ..Description::default() }
    }

    fn global_exit(&self, status: u8) -> ! {
        (self.calls.global_exit)(status.into());
        bench_core::exit_now(status)
    }

    fn finalize(self) {
        (self.calls.finalize)();
    }
}
