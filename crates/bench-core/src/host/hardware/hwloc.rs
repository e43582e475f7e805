//! This module calls hwloc 2 to export the host's topology as XML.
//!
//! The library is loaded at run time. So the build does not need it, and Farside uses the same copy
//! as the MPI library does.

use libloading::Library;
use std::ffi::{CStr, c_char, c_int, c_ulong, c_void};
use std::ptr::null_mut;

/// These components would start GPU drivers, connect to a display, or move the calling thread to
/// every CPU in turn.
const DISABLED_COMPONENTS: [&CStr; 7] =
    [c"gl", c"opencl", c"cuda", c"nvml", c"rsmi", c"levelzero", c"x86"];

const HWLOC_TOPOLOGY_COMPONENTS_FLAG_BLACKLIST: c_ulong = 1;
const HWLOC_TYPE_FILTER_KEEP_IMPORTANT: c_int = 3;

/// A `hwloc_topology_t`.
type Handle = *mut c_void;

/// The functions of `libhwloc.so.15` that Farside calls. Each `c_int` result is 0 on success.
struct Functions {
    init: unsafe extern "C" fn(*mut Handle) -> c_int,
    /// hwloc 2.0 lacks this function.
    set_components: Option<unsafe extern "C" fn(Handle, c_ulong, *const c_char) -> c_int>,
    set_synthetic: unsafe extern "C" fn(Handle, *const c_char) -> c_int,
    set_io_types_filter: unsafe extern "C" fn(Handle, c_int) -> c_int,
    load: unsafe extern "C" fn(Handle) -> c_int,
    export_xmlbuffer: unsafe extern "C" fn(Handle, *mut *mut c_char, *mut c_int, c_ulong) -> c_int,
    free_xmlbuffer: unsafe extern "C" fn(Handle, *mut c_char),
    destroy: unsafe extern "C" fn(Handle),
}

impl Functions {
    fn open() -> Option<Self> {
        // SAFETY: the soname fixes the signatures of these functions. The pointers stay valid because
        // the library is never unloaded, which is also necessary because it may have loaded plugins.
        unsafe {
            let library: &Library = Box::leak(Box::new(Library::new("libhwloc.so.15").ok()?));
            let set_components = library.get(b"hwloc_topology_set_components").ok();
            Some(Self {
                init: *library.get(b"hwloc_topology_init").ok()?,
                set_components: set_components.map(|symbol| *symbol),
                set_synthetic: *library.get(b"hwloc_topology_set_synthetic").ok()?,
                set_io_types_filter: *library.get(b"hwloc_topology_set_io_types_filter").ok()?,
                load: *library.get(b"hwloc_topology_load").ok()?,
                export_xmlbuffer: *library.get(b"hwloc_topology_export_xmlbuffer").ok()?,
                free_xmlbuffer: *library.get(b"hwloc_free_xmlbuffer").ok()?,
                destroy: *library.get(b"hwloc_topology_destroy").ok()?,
            })
        }
    }
}

/// An initialised hwloc topology, which is destroyed when it is dropped.
struct HwlocTopology {
    functions: Functions,
    handle: Handle,
}

impl HwlocTopology {
    fn new() -> Option<Self> {
        let functions = Functions::open()?;
        let mut handle = null_mut();
        // SAFETY: the call only writes to `handle`.
        check(unsafe { (functions.init)(&mut handle) })?;
        Some(Self { functions, handle })
    }

    fn load_and_export(self, synthetic: Option<&CStr>) -> Option<String> {
        let functions = &self.functions;
        let handle = self.handle;
        // SAFETY: `handle` is initialised and not yet loaded, and all strings are C strings. The XML
        // is copied before it is freed.
        unsafe {
            if let Some(set_components) = functions.set_components {
                for name in DISABLED_COMPONENTS {
                    // This fails harmlessly for a component that this build of hwloc lacks.
                    set_components(handle, HWLOC_TOPOLOGY_COMPONENTS_FLAG_BLACKLIST, name.as_ptr());
                }
            }
            if let Some(description) = synthetic {
                check((functions.set_synthetic)(handle, description.as_ptr()))?;
            }
            check((functions.set_io_types_filter)(handle, HWLOC_TYPE_FILTER_KEEP_IMPORTANT))?;
            check((functions.load)(handle))?;

            let mut buffer = null_mut();
            let mut length = 0;
            check((functions.export_xmlbuffer)(handle, &mut buffer, &mut length, 0))?;
            let xml = CStr::from_ptr(buffer).to_string_lossy().into_owned();
            (functions.free_xmlbuffer)(handle, buffer);
            Some(xml)
        }
    }
}

impl Drop for HwlocTopology {
    fn drop(&mut self) {
        // SAFETY: `handle` is initialised, and is not used again.
        unsafe { (self.functions.destroy)(self.handle) };
    }
}

fn check(status: c_int) -> Option<()> {
    if status == 0 { Some(()) } else { None }
}

/// The topology of this host, or of a `synthetic` one. It is `None` if hwloc 2 is missing or fails.
pub fn export_xml(synthetic: Option<&CStr>) -> Option<String> {
    HwlocTopology::new()?.load_and_export(synthetic)
}
