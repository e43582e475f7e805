//! The OpenSHMEM back end: start-up, memory and contexts.

use super::calls::{DefaultContext, Handle};
use super::library::{Library, Needs, Segment};
use super::{ffi, global};
use bench_core::{Description, Error, Result, address_space_left, linked_library, parse};
use libraries::{Api, Profile, Quirk};
use std::ffi::{CStr, OsStr};
use std::{alloc::Layout, cell::Cell, env, ptr};

pub const NAME: &str = "openshmem";

const HEAP_VARIABLE: &str = "SHMEM_SYMMETRIC_SIZE";

fn name() -> String {
    let mut text = [0u8; 256];
    // SAFETY: the function writes a C string of at most this length.
    unsafe { ffi::farside_shmem_name(text.as_mut_ptr().cast(), text.len()) };
    CStr::from_bytes_until_nul(&text).unwrap_or_default().to_string_lossy().into_owned()
}

pub fn library() -> Option<libraries::Library> {
    let of = |function| linked_library(Api::OpenShmem, name(), function, env!("FARSIDE_OSHCC"));
    let open_mpi = Some(ffi::farside_shmem_open_mpi).filter(|&major| major > 0);
    // SAFETY: it only returns an address.
    let mpi = unsafe { ffi::farside_shmem_mpi_function() };
    Some(libraries::Library {
        built_for: open_mpi.map(|major| format!("Open MPI {major}")),
        mpi_path: open_mpi.and_then(|_| of(mpi.cast()).path),
        ..of(ffi::shmem_info_get_version as *const ())
    })
}

/// The result file records the variables that this sets.
fn set(name: &str, value: &OsStr) {
    // SAFETY: this comes before any library starts, or finds nothing left to set. The only other
    // thread by then is the watchdog, which reads no variables.
    unsafe { env::set_var(name, value) }
}

/// For a program that starts MPI first. It sizes the heap, unless the user has.
pub fn prepare_for(heap_bytes: u64) {
    let sizes = [HEAP_VARIABLE, "SHMEM_SYMMETRIC_HEAP_SIZE", "SMA_SYMMETRIC_SIZE"];
    if sizes.iter().all(|name| env::var_os(name).is_none()) {
        set(HEAP_VARIABLE, format!("{}M", (heap_bytes >> 20) + 64).as_ref());
    }
    work_around_quirks(Profile::of(&name()));
}

fn work_around_quirks(library: Profile) {
    if library.has(Quirk::MemoryHooksCrash) && env::var_os("OMPI_MCA_memory").is_none() {
        set("OMPI_MCA_memory", "^patcher".as_ref());
    }
    if let Some(size) =
        env::var_os(HEAP_VARIABLE).filter(|_| library.has(Quirk::IgnoresSymmetricSize))
    {
        let names = ["SHMEM_SYMMETRIC_HEAP_SIZE", "SMA_SYMMETRIC_SIZE"].into_iter();
        let unlike = names.filter(|name| env::var_os(name).as_ref() != Some(&size));
        unlike.for_each(|name| set(name, &size));
    }
}

/// Besides its own heap, Open MPI maps that of every PE of the host once for each context, the
/// default one included. It crashes if they do not fit.
fn admit_heaps(contexts: usize) -> Result<()> {
    const DEFAULT_HEAP: u64 = 256 << 20;
    /// Its components, transports and threads.
    const LIBRARY: u64 = 512 << 20;
    let number = |name| parse::whole(&env::var(name).ok()?).ok();
    let (Some(pes), Some(available)) = (number("OMPI_COMM_WORLD_LOCAL_SIZE"), address_space_left())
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
             {available} are available; raise ulimit -v, or lower {HEAP_VARIABLE}"
        ))),
        _ => Ok(()),
    }
}

pub struct OpenShmem {
    pe: usize,
    pes: usize,
    is_threaded: bool,
    global_bytes: usize,
    global_is_taken: Cell<bool>,
}

impl OpenShmem {
    pub fn start(needs: Needs) -> Result<Self> {
        work_around_quirks(Profile::of(&name()));
        admit_heaps(needs.contexts)?;
        let may_shrink = !needs.global && Profile::of(&name()).has(Quirk::ReadsMappings);
        let global_bytes = if may_shrink { global::shrink() } else { global::GLOBAL_BYTES };
        let (wanted, mut provided) = (ffi::farside_shmem_thread_multiple, -1);
        // SAFETY: the harness starts a runtime once, and the only pointer is to one int.
        let [pe, pes] = unsafe {
            if needs.contexts == 0 {
                ffi::shmem_init();
            } else if ffi::shmem_init_thread(wanted, &mut provided) != 0 {
                return Err(Error::system("shmem_init_thread failed"));
            }
            [ffi::shmem_my_pe(), ffi::shmem_n_pes()].map(|number| number as usize)
        };
        Ok(Self {
            pe,
            pes,
            is_threaded: provided >= wanted,
            global_bytes,
            global_is_taken: Cell::new(false),
        })
    }
}

impl Library for OpenShmem {
    fn heap_variable(&self) -> &'static str {
        HEAP_VARIABLE
    }

    fn pe(&self) -> usize {
        self.pe
    }

    fn pes(&self) -> usize {
        self.pes
    }

    fn is_threaded(&self) -> bool {
        self.is_threaded
    }

    fn barrier_all(&self) {
        // SAFETY: the library is started.
        unsafe { ffi::shmem_barrier_all() }
    }

    fn allocate(&self, segment: Segment, bytes: usize) -> *mut u8 {
        // SAFETY: the library is started, and the layout's size is not zero.
        unsafe {
            match segment {
                Segment::Heap => ffi::shmem_align(64, bytes).cast(),
                Segment::Global
                    if bytes > self.global_bytes || self.global_is_taken.replace(true) =>
                {
                    ptr::null_mut()
                }
                Segment::Global => global::start(),
                Segment::Private => {
                    pages(bytes).map_or(ptr::null_mut(), |it| std::alloc::alloc_zeroed(it))
                }
            }
        }
    }

    unsafe fn free(&self, segment: Segment, start: *mut u8, bytes: usize) {
        // SAFETY: the memory goes back where it came from.
        unsafe {
            match segment {
                Segment::Heap => ffi::shmem_free(start.cast()),
                Segment::Global => self.global_is_taken.set(false),
                Segment::Private => {
                    std::alloc::dealloc(start, pages(bytes).expect("it was allocated"))
                }
            }
        }
    }

    unsafe fn copy(&self, to: *mut u8, from: *const u8, bytes: usize, _: bool) -> Result<()> {
        // SAFETY: the caller vouches for the ranges.
        unsafe { to.copy_from(from, bytes) };
        Ok(())
    }

    fn default_context(&self) -> Handle {
        Handle::Default(DefaultContext)
    }

    fn create_context(&self) -> Result<Handle> {
        let mut context = ptr::null_mut();
        // SAFETY: the call writes one handle.
        match unsafe { ffi::shmem_ctx_create(0, &mut context) } {
            0 => Ok(Handle::Own(context)),
            code => Err(Error::unsupported(format!(
                "shmem_ctx_create failed with {code}: the library has no context for another thread"
            ))),
        }
    }

    unsafe fn destroy_context(&self, context: Handle) {
        let Handle::Own(context) = context else { return };
        // SAFETY: the caller vouches for it.
        unsafe { ffi::shmem_ctx_destroy(context) };
    }

    fn describe(&self) -> Description {
        Description { library: Some(name()), ..Description::default() }
    }

    fn global_exit(&self, status: u8) {
        // SAFETY: the library is started.
        unsafe { ffi::shmem_global_exit(status.into()) }
    }

    unsafe fn finalize(&self) {
        // SAFETY: the caller vouches for it.
        unsafe { ffi::shmem_finalize() }
    }
}

fn pages(bytes: usize) -> Option<Layout> {
    Layout::from_size_align(bytes.max(1), 4096).ok()
}
