//! The OpenSHMEM back end: start-up, memory and contexts.

mod calls;

use super::{Memory, Region, Shmem, Start};
use bench_core::build_info::Library;
use bench_core::{Description, Error, Result, memory, parse};
use calls::{DefaultContext, OwnContext};
use std::env;
use std::ffi::{CStr, OsStr, c_char, c_int, c_long, c_void};

pub const NAME: &str = "openshmem";

// SAFETY: these match OpenSHMEM 1.4 and `library.c`. Those marked safe take no pointers.
unsafe extern "C" {
    safe fn shmem_init();
    fn shmem_init_thread(requested: c_int, provided: *mut c_int) -> c_int;
    safe fn shmem_finalize();
    safe fn shmem_global_exit(status: c_int);
    safe fn shmem_my_pe() -> c_int;
    safe fn shmem_n_pes() -> c_int;
    safe fn shmem_barrier_all();
    safe fn shmem_align(alignment: usize, bytes: usize) -> *mut c_void;
    fn shmem_free(block: *mut c_void);
    fn shmem_ctx_create(options: c_long, context: *mut *mut c_void) -> c_int;
    fn shmem_ctx_destroy(context: *mut c_void);
    safe static farside_shmem_thread_multiple: c_int;
    fn farside_shmem_name(out: *mut c_char, room: usize);
}

/// Room for OSU's largest burst, 50 messages of 4 MiB. Pages that are never used cost nothing.
const GLOBAL_BYTES: usize = 201 << 20;

#[repr(align(4096))]
struct Global(#[allow(dead_code)] [u8; GLOBAL_BYTES]);

/// Only writable statics are symmetric.
static mut GLOBAL: Global = Global([0; GLOBAL_BYTES]);

fn name() -> String {
    let mut text = [0u8; 256];
    // SAFETY: the function writes a C string of at most this length.
    unsafe { farside_shmem_name(text.as_mut_ptr().cast(), text.len()) };
    CStr::from_bytes_until_nul(&text).unwrap_or_default().to_string_lossy().into_owned()
}

pub fn library() -> Option<Library> {
    Some(Library::loaded(NAME, name(), shmem_init as *const (), env!("FARSIDE_OSHCC")))
}

/// Works around two faults of Open MPI's. The result file records the variables.
fn adjust_open_mpi() {
    // SAFETY: the only other thread so far is the watchdog, which reads no variables.
    let set = |name: &str, value: &OsStr| unsafe { env::set_var(name, value) };
    // Its memory hooks crash its OpenSHMEM at exit.
    if is_open_mpi_4() && env::var_os("OMPI_MCA_memory").is_none() {
        set("OMPI_MCA_memory", "^patcher".as_ref());
    }
    // It ignores the standard's name for the heap's size, and reads two others, which must agree.
    if let Some(size) =
        env::var_os(OpenShmem::HEAP_VARIABLE).filter(|_| name().starts_with("Open MPI"))
    {
        set("SHMEM_SYMMETRIC_HEAP_SIZE", &size);
        set("SMA_SYMMETRIC_SIZE", &size);
    }
}

/// Besides its own heap, Open MPI maps that of every PE of the host once for each context, the
/// default one included. It crashes if they do not fit.
fn admit_heaps(contexts: usize) -> Result<()> {
    const DEFAULT_HEAP: u64 = 256 << 20;
    /// Its components, transports and threads.
    const LIBRARY: u64 = 512 << 20;
    let number = |name| parse::whole(&env::var(name).ok()?).ok();
    let (Some(pes), Some(available)) =
        (number("OMPI_COMM_WORLD_LOCAL_SIZE"), memory::address_space())
    else {
        return Ok(());
    };
    let heap = number("SHMEM_SYMMETRIC_HEAP_SIZE")
        .or(number("SMA_SYMMETRIC_SIZE"))
        .unwrap_or(DEFAULT_HEAP);
    let mappings = 1 + pes * (contexts as u64 + 1);
    match heap.saturating_mul(mappings).saturating_add(LIBRARY) {
        needed if needed > available => Err(Error::usage(format!(
            "OpenSHMEM maps its heap {mappings} times and needs {needed} bytes of address space, and \
             {available} are available; raise ulimit -v, or lower {}",
            OpenShmem::HEAP_VARIABLE
        ))),
        _ => Ok(()),
    }
}

pub fn is_open_mpi_4() -> bool {
    name().starts_with("Open MPI v4.")
}

pub struct OpenShmem {
    pe: usize,
    pes: usize,
}

impl OpenShmem {
    pub fn start(start: &Start) -> Result<Self> {
        adjust_open_mpi();
        admit_heaps(start.contexts)?;
        if start.threaded {
            let mut provided = 0;
            // SAFETY: the call writes one int.
            let failed = unsafe { shmem_init_thread(farside_shmem_thread_multiple, &mut provided) };
            if failed != 0 || provided < farside_shmem_thread_multiple {
                return Err(Error::system(
                    "this OpenSHMEM does not grant SHMEM_THREAD_MULTIPLE; use a build with thread support",
                ));
            }
        } else {
            shmem_init();
        }
        Ok(Self { pe: shmem_my_pe() as usize, pes: shmem_n_pes() as usize })
    }
}

impl Shmem for OpenShmem {
    type Default = DefaultContext;
    type Own = OwnContext;

    const HEAP_VARIABLE: &str = "SHMEM_SYMMETRIC_SIZE";
    const GLOBAL_BYTES: usize = GLOBAL_BYTES;

    fn pe(&self) -> usize {
        self.pe
    }

    fn pes(&self) -> usize {
        self.pes
    }

    fn barrier_all(&self) {
        shmem_barrier_all();
    }

    fn allocate(&self, memory: Memory, bytes: usize) -> Result<Option<Region>> {
        let start = match memory {
            Memory::Heap => shmem_align(64, bytes).cast(),
            Memory::Global if bytes > GLOBAL_BYTES => return Ok(None),
            Memory::Global => (&raw mut GLOBAL).cast(),
            // SAFETY: the layout's size is not zero.
            Memory::Private => unsafe { std::alloc::alloc_zeroed(private_layout(bytes)?) },
        };
        // SAFETY: each of these is `bytes` long and lasts until `free`.
        Ok((!start.is_null()).then(|| unsafe { Region::new(start, bytes, memory) }))
    }

    fn free(&self, region: Region) -> Result<()> {
        // SAFETY: the region came from `allocate`, and goes back where it came from.
        unsafe {
            match region.memory() {
                Memory::Heap => shmem_free(region.start().cast()),
                Memory::Private => {
                    std::alloc::dealloc(region.start(), private_layout(region.len())?)
                }
                Memory::Global => {}
            }
        }
        Ok(())
    }

    fn write(&self, region: &Region, offset: usize, bytes: &[u8]) -> Result<()> {
        // SAFETY: `at` checks the bounds, and no reference into a region is ever made.
        unsafe { region.at(offset, bytes.len()).copy_from(bytes.as_ptr(), bytes.len()) };
        Ok(())
    }

    fn read(&self, region: &Region, offset: usize, bytes: &mut [u8]) -> Result<()> {
        // SAFETY: as in `write`.
        unsafe { region.at(offset, bytes.len()).copy_to(bytes.as_mut_ptr(), bytes.len()) };
        Ok(())
    }

    fn default_context(&self) -> DefaultContext {
        DefaultContext
    }

    fn create_context(&self) -> Result<OwnContext> {
        let mut context = std::ptr::null_mut();
        // SAFETY: the call writes one handle.
        match unsafe { shmem_ctx_create(0, &mut context) } {
            0 => Ok(OwnContext(context)),
            code => Err(Error::unsupported(format!(
                "shmem_ctx_create failed with {code}: the library has no context for another thread"
            ))),
        }
    }

    fn destroy_context(&self, context: OwnContext) {
        // SAFETY: the context came from `create_context`, and its session is over.
        unsafe { shmem_ctx_destroy(context.0) };
    }

    fn describe(&self) -> Description {
        Description { library: Some(name()), ..Description::default() }
    }

    fn global_exit(&self, status: u8) -> ! {
        shmem_global_exit(status.into());
        bench_core::exit_now(status)
    }

    fn finalize(self) {
        shmem_finalize();
    }
}

fn private_layout(bytes: usize) -> Result<std::alloc::Layout> {
    std::alloc::Layout::from_size_align(bytes.max(1), 4096)
        .map_err(|error| Error::system(error.to_string()))
}
