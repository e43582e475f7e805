//! This module finds and loads NCCL, and turns its error codes into messages.

use crate::Result;
use nccl_sys::{LIBRARY_AT_BUILD, NCCL_VERSION_CODE, Nccl, ncclResult_t, ncclSuccess};
use std::ffi::{CStr, c_char};
use std::ptr;

/// A loaded NCCL that is no older than the headers against which the kernels were compiled.
#[derive(Clone, Copy)]
pub struct NcclLibrary {
    /// The library is never unloaded, because NCCL's threads may outlive its communicators.
    pub(super) api: &'static Nccl,
    version_code: u32,
}

/// A library that has been loaded, and is unloaded again unless it is chosen.
struct Candidate {
    api: Nccl,
    version_code: u32,
}

impl Candidate {
    fn load(name: &str) -> Option<Self> {
        // SAFETY: a library of this name is NCCL, whose initialisers have no preconditions.
        let api = unsafe { Nccl::new(name) }.ok()?;
        let get_version = *api.ncclGetVersion.as_ref().ok()?;
        let mut code = 0;
        // SAFETY: `code` outlives the call, which needs no GPU.
        unsafe { get_version(&mut code) };
        Some(Self { api, version_code: code.unsigned_abs() })
    }

    fn keep_loaded(self) -> NcclLibrary {
        NcclLibrary { api: Box::leak(Box::new(self.api)), version_code: self.version_code }
    }
}

fn format_version(code: u32) -> String {
    format!("{}.{}.{}", code / 10000, code / 100 % 100, code % 100)
}

fn version_advice() -> String {
    let version = format_version(NCCL_VERSION_CODE);
    format!("put NCCL {version} on LD_LIBRARY_PATH, or rebuild with NCCL_HOME set to your NCCL")
}

impl NcclLibrary {
    /// Loads the version for which the kernels were compiled, either from the loader's path or from
    /// where the build found it. A newer version is the last resort, because NCCL does not
    /// guarantee that GIN kernels work after an upgrade.
    pub fn open() -> Result<Self> {
        let mut other_versions = Vec::new();
        for name in ["libnccl.so.2"].into_iter().chain(LIBRARY_AT_BUILD) {
            let Some(candidate) = Candidate::load(name) else { continue };
            if candidate.version_code == NCCL_VERSION_CODE {
                return Ok(candidate.keep_loaded());
            }
            other_versions.push(candidate);
        }
        let cause = match other_versions.first() {
            Some(found) => format!("this machine's NCCL is {}", format_version(found.version_code)),
            None => "no NCCL on this machine (libnccl.so.2 cannot be loaded)".into(),
        };
        match other_versions.into_iter().find(|found| found.version_code > NCCL_VERSION_CODE) {
            Some(newer) => Ok(newer.keep_loaded()),
            None => Err(format!("{cause}: {}", version_advice())),
        }
    }

    /// Returns the version, such as `2.32.7`.
    pub fn version(&self) -> String {
        format_version(self.version_code)
    }

    /// Starts listening for the other ranks, and returns the id with which they connect.
    pub fn unique_id(&self) -> Result<Vec<u8>> {
        let mut id = nccl_sys::ncclUniqueId::default();
        // SAFETY: `id` outlives the call.
        let status = unsafe { self.api.ncclGetUniqueId(&mut id) };
        self.check(status, "create a unique id")?;
        Ok(bytemuck::bytes_of(&id.internal).into())
    }

    /// Converts an error into the message "NCCL failed to `action`", followed by the cause.
    pub(super) fn check(&self, status: ncclResult_t, action: &str) -> Result<()> {
        if status == ncclSuccess {
            return Ok(());
        }
        // SAFETY: NCCL returns a static string for every status.
        let cause = unsafe { as_one_line(self.api.ncclGetErrorString(status)) };
        // SAFETY: NCCL returns a string that it owns, and ignores the communicator.
        let detail = unsafe { as_one_line(self.api.ncclGetLastError(ptr::null_mut())) };

        let mut message = format!("NCCL {} failed to {action}: {cause}", self.version());
        if !detail.is_empty() {
            message += &format!(": {detail}");
        }
        if self.version_code != NCCL_VERSION_CODE {
            message += &format!("; it is newer than this build's kernels: {}", version_advice());
        }
        Err(message)
    }
}

/// # Safety
/// `text` must point to a NUL-terminated string.
unsafe fn as_one_line(text: *const c_char) -> String {
    // SAFETY: the caller guarantees that the string is valid.
    let text = unsafe { CStr::from_ptr(text) };
    text.to_string_lossy().trim().replace('\n', "; ")
}
