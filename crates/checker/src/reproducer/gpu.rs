//! This module lets a reproducer fill and check arrays in GPU memory, by staging them through the host.
//!
//! A reproducer is a test case printed as a standalone C program.

use crate::script::{Action, Script, WINDOW};

/// The parts of a reproducer that depend on the GPU's driver.
pub struct GpuDialect {
    /// The file name of the driver library, which the reproducer is linked with.
    pub driver_library: &'static str,
    /// C code that defines `open_gpu`, `UPLOAD`, `DOWNLOAD` and the allocators.
    pub declarations: String,
    /// The macro that allocates the window, or `None` if the window is in host memory.
    pub window_allocator: Option<&'static str>,
    /// The macro that allocates the other arrays, or `None` if they are in host memory.
    pub local_allocator: Option<&'static str>,
    /// The function that frees GPU memory.
    pub free: &'static str,
}

pub(super) const STAGING_FUNCTIONS: &str =
    "/* Points *array at a host copy of itself, and returns its address on the GPU. */
static T *to_host(T **array, long length) {
    T *on_gpu = *array;
    *array = ARRAY(length);
    DOWNLOAD(*array, on_gpu, length);
    return on_gpu;
}

/* Frees the host copy, and points *array at the GPU again. */
static void to_gpu(T **array, T *on_gpu, long length, int has_changed) {
    if (has_changed) UPLOAD(on_gpu, *array, length);
    free(*array);
    *array = on_gpu;
}";

/// An array that a statement reads or writes with the CPU.
struct HostAccess {
    array: usize,
    is_write: bool,
}

impl GpuDialect {
    pub(super) fn allocator(&self, array: usize) -> Option<&'static str> {
        if array == WINDOW { self.window_allocator } else { self.local_allocator }
    }

    /// Wraps an action's statement, so that it works on host copies of any GPU arrays.
    pub(super) fn stage_through_host<C>(
        &self,
        script: &Script<C>,
        action: &Action<C>,
        mut statement: String,
    ) -> String {
        for access in host_accesses(action) {
            if self.allocator(access.array).is_none() {
                continue;
            }
            let name = &script.arrays[access.array].name;
            let length = script.arrays[access.array].length;
            let has_changed = u8::from(access.is_write);
            let download = format!("T *on_gpu = to_host(&{name}, {length});");
            let upload = format!("to_gpu(&{name}, on_gpu, {length}, {has_changed});");
            statement = format!("{{ {download} {statement} {upload} }}");
        }
        statement
    }
}

fn host_accesses<C>(action: &Action<C>) -> Vec<HostAccess> {
    let read = |array| HostAccess { array, is_write: false };
    let write = |array| HostAccess { array, is_write: true };
    match action {
        Action::Fill { array, .. } => vec![write(*array)],
        Action::Verify { array, .. } => vec![read(*array)],
        Action::Increment { destination, source } => vec![write(*destination), read(*source)],
        Action::CheckAtomicity(check) => {
            let mut accesses = vec![read(check.fetched), read(WINDOW)];
            accesses.extend(check.compare.map(read));
            accesses
        }
        _ => Vec::new(),
    }
}
