//! What `--build-info` prints, so that a front end can choose the launcher that fits a binary.

use serde::{Deserialize, Serialize};

/// A binary's library, back ends and drop-in names.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default)]
pub struct BuildInfo {
    /// The program, such as `mpi-rma-bench`.
    pub program: String,
    /// Its version.
    pub version: String,
    /// The communication library that it is linked to, if any.
    pub library: Option<Library>,
    /// The back ends compiled in, as `--backend` names them.
    pub backends: Vec<String>,
    /// The names of original programs that it answers to through a link.
    pub drop_ins: Vec<String>,
}

/// An MPI or OpenSHMEM library.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default)]
pub struct Library {
    /// `mpi` or `openshmem`.
    pub api: String,
    /// The implementation and its version, such as `Open MPI v4.1.4` or `MPICH 4.0.2`.
    pub name: String,
    /// The shared object that the loader chose.
    pub path: Option<String>,
    /// The compiler wrapper that the binary was built with. Its launcher usually lies beside it.
    pub compiler: Option<String>,
}

impl Library {
    /// The library that `function` was loaded from. `compiler` may be empty.
    pub fn loaded(api: &str, name: String, function: *const (), compiler: &str) -> Self {
        // SAFETY: `dladdr` only looks the address up. On success it gives a C string that lives as
        // long as the library.
        let path = unsafe {
            let mut found: libc::Dl_info = std::mem::zeroed();
            (libc::dladdr(function.cast(), &mut found) != 0 && !found.dli_fname.is_null())
                .then(|| std::ffi::CStr::from_ptr(found.dli_fname).to_string_lossy().into_owned())
        };
        let compiler = (!compiler.is_empty()).then(|| compiler.to_owned());
        Self { api: api.to_owned(), name, path, compiler }
    }
}
