//! Loading the shim, and the layouts of `shim.h`.

use crate::backend::Context;
use std::ffi::{CStr, CString, c_char, c_int, c_void};
use std::fs::File;
use std::io::Write;
use std::os::fd::{FromRawFd, IntoRawFd};
use std::os::unix::ffi::OsStringExt;

/// Names a shim to load in place of the one that was built in, such as one for another rocSHMEM.
const VARIABLE: &str = "FARSIDE_ROCSHMEM_SHIM";

/// The shim travels inside the program, so that installing it means copying one file.
#[cfg(feature = "rocshmem")]
const BUILT_IN: Option<&[u8]> = Some(include_bytes!(concat!(env!("OUT_DIR"), "/rocshmem_shim.so")));
#[cfg(not(feature = "rocshmem"))]
const BUILT_IN: Option<&[u8]> = None;

/// `farside_context`.
#[derive(Clone, Copy)]
#[repr(C)]
pub struct Handle(pub [*mut c_void; 2]);

/// `farside_facts`.
#[repr(C)]
pub struct Facts {
    pub pe: c_int,
    pub pes: c_int,
    pub free_bytes: usize,
    pub gpu: [u8; 256],
    pub library: [u8; 256],
}

type Transfer = unsafe extern "C" fn(Handle, *mut u8, *const u8, usize, c_int);

/// `farside_rocshmem`. The calls that are not `unsafe` need only that rocSHMEM has been started.
#[repr(C)]
pub struct Calls {
    pub prepare: extern "C" fn(&mut Facts) -> *const c_char,
    pub init: extern "C" fn(),
    pub finalize: extern "C" fn(),
    pub global_exit: extern "C" fn(c_int),
    pub barrier_all: extern "C" fn(),
    pub heap_allocate: extern "C" fn(usize) -> *mut u8,
    pub gpu_allocate: extern "C" fn(usize) -> *mut u8,
    pub gpu_free: unsafe extern "C" fn(*mut u8),
    pub copy: unsafe extern "C" fn(*mut u8, *const u8, usize, c_int) -> *const c_char,
    pub create_context: extern "C" fn() -> Handle,
    pub destroy_context: unsafe extern "C" fn(Handle),
    put: Transfer,
    put_nbi: Transfer,
    get: Transfer,
    get_nbi: Transfer,
    quiet: unsafe extern "C" fn(Handle),
}

/// Where the shim comes from.
pub enum Source {
    File(std::ffi::OsString),
    BuiltIn(&'static [u8]),
}

pub fn source() -> Result<Source, String> {
    let source = std::env::var_os(VARIABLE).map(Source::File).or(BUILT_IN.map(Source::BuiltIn));
    source.ok_or("this build lacks it; install rocSHMEM and build with --features rocshmem".into())
}

/// Loads the shim, and rocSHMEM with it, for good.
pub fn load() -> Result<&'static Calls, String> {
    let path = match source()? {
        Source::File(path) => path.into_vec(),
        Source::BuiltIn(bytes) => {
            unpack(bytes).map_err(|error| format!("cannot unpack its shim: {error}"))?
        }
    };
    let path = CString::new(path).expect("a variable holds no NUL");
    // SAFETY: both strings are C strings, and a library with this symbol follows `shim.h`.
    unsafe {
        // MPI's plugins look for its symbols in the global scope.
        let library = libc::dlopen(path.as_ptr(), libc::RTLD_NOW | libc::RTLD_GLOBAL);
        let entry = if library.is_null() {
            library
        } else {
            libc::dlsym(library, c"farside_rocshmem_1".as_ptr())
        };
        if entry.is_null() {
            return Err(outcome(libc::dlerror()).err().unwrap_or_default());
        }
        Ok(std::mem::transmute::<*mut c_void, extern "C" fn() -> &'static Calls>(entry)())
    }
}

/// Puts `bytes` in a file that has no name and stays open, and returns a path to it.
fn unpack(bytes: &[u8]) -> std::io::Result<Vec<u8>> {
    // SAFETY: the name is a C string, and the descriptor, once known to be one, is ours alone.
    let mut file = unsafe {
        match libc::memfd_create(c"farside-rocshmem".as_ptr(), libc::MFD_CLOEXEC) {
            ..0 => return Err(std::io::Error::last_os_error()),
            descriptor => File::from_raw_fd(descriptor),
        }
    };
    file.write_all(bytes)?;
    Ok(format!("/proc/self/fd/{}", file.into_raw_fd()).into_bytes())
}

/// Reads what a call returned.
///
/// # Safety
/// `cause` must be null or a C string.
pub unsafe fn outcome(cause: *const c_char) -> Result<(), String> {
    if cause.is_null() {
        return Ok(());
    }
    // SAFETY: the caller vouches for it.
    Err(unsafe { CStr::from_ptr(cause) }.to_string_lossy().into_owned())
}

/// The default context, or one from `create_context`.
#[derive(Clone, Copy)]
pub struct RocContext {
    pub(super) calls: &'static Calls,
    pub(super) handle: Handle,
}

// SAFETY: a host context is an MPI window, under MPI_THREAD_MULTIPLE.
unsafe impl Send for RocContext {}

macro_rules! transfers {
    ($($name:ident),*) => {$(
        #[inline(always)]
        unsafe fn $name(self, to: *mut u8, from: *const u8, bytes: usize, pe: c_int) {
            // SAFETY: the caller vouches for the addresses, and the context is live.
            unsafe { (self.calls.$name)(self.handle, to, from, bytes, pe) }
        }
    )*};
}

impl Context for RocContext {
    transfers!(put, put_nbi, get, get_nbi);

    #[inline(always)]
    fn quiet(self) {
        // SAFETY: the context is live.
        unsafe { (self.calls.quiet)(self.handle) }
    }
}
