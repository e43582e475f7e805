//! This module describes the library that a benchmark is linked to, and checks that it is the one
//! that the benchmark was built for.

use crate::Profile;
use serde::{Deserialize, Serialize};
use std::fmt;
use std::path::PathBuf;

/// What `--build-info` prints. The front end uses it to choose the right launcher for a program.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default)]
pub struct BuildInfo {
    pub program: String,
    pub version: String,
    pub library: Option<LinkedLibrary>,
    /// The back ends that are compiled in, as `--backend` names them.
    pub backends: Vec<String>,
    /// The drop-in names, such as `osu_put_bw`, under which the program can run through a link.
    pub drop_ins: Vec<String>,
}

/// The MPI or OpenSHMEM library that the dynamic loader gave to a program.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default)]
pub struct LinkedLibrary {
    pub api: Api,
    /// The implementation and its version, such as `Open MPI v4.1.4` or `MPICH 4.0.2`.
    pub name: String,
    /// The path of the shared object.
    pub path: Option<String>,
    /// The compiler wrapper that built the program. The launcher is usually in the same folder.
    pub compiler: Option<String>,
    /// The name of the library that the program was built with.
    pub built_for: Option<String>,
    /// For an OpenSHMEM that is part of an MPI library: the path of that library's shared object.
    pub mpi_path: Option<String>,
    /// Whether this build of the library uses PMIx, if that is known.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub uses_pmix: Option<bool>,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Api {
    #[default]
    Mpi,
    OpenShmem,
}

impl fmt::Display for Api {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.serialize(out)
    }
}

impl LinkedLibrary {
    pub fn profile(&self) -> Profile {
        Profile::of(&self.name)
    }

    /// Returns an error message if the program must not run on this library. That is so if it was
    /// built for another implementation or major version, or if the loader mixed two installations.
    pub fn mismatch(&self) -> Option<String> {
        if std::env::var_os("FARSIDE_ANY_LIBRARY").is_some() {
            return None;
        }
        let cause = self.mismatch_cause()?;
        Some(format!(
            "{cause}; take the other library out of LD_LIBRARY_PATH (or unload its module), or \
             rebuild for it. If the two are compatible, set FARSIDE_ANY_LIBRARY=1"
        ))
    }

    fn mismatch_cause(&self) -> Option<String> {
        let name = &self.name;
        let path = self.path.as_ref()?;
        if let Some(built_for) = &self.built_for
            && !are_compatible(built_for, name)
        {
            let path = self.mpi_path.as_ref().unwrap_or(path);
            return Some(format!(
                "this binary was built for {built_for}, but the loader chose {name} ({path})"
            ));
        }
        if let Some(mpi_path) = &self.mpi_path
            && real_folder(mpi_path) != real_folder(path)
        {
            return Some(format!(
                "the loader mixed the OpenSHMEM {path} with another installation's {mpi_path}"
            ));
        }
        None
    }
}

/// Whether two library names have the same implementation and the same major version.
fn are_compatible(first_name: &str, second_name: &str) -> bool {
    let first = Profile::of(first_name);
    let second = Profile::of(second_name);
    first.keywords == second.keywords && first.major_version == second.major_version
}

/// The folder that holds `file`, after following symbolic links.
fn real_folder(file: &str) -> Option<PathBuf> {
    Some(std::fs::canonicalize(file).ok()?.parent()?.to_owned())
}

#[cfg(test)]
mod tests {
    use super::*;

    fn is_refused(built_for: &str, loaded: &str) -> bool {
        let library = LinkedLibrary {
            name: loaded.to_owned(),
            built_for: Some(built_for.to_owned()),
            path: Some("/lib/libmpi.so".to_owned()),
            ..LinkedLibrary::default()
        };
        library.mismatch().is_some()
    }

    #[test]
    fn another_implementation_or_major_version_is_a_mismatch_and_an_update_is_not() {
        assert!(is_refused("Open MPI v4.1.4", "Open MPI v5.0.1"));
        assert!(is_refused("MPICH 4.0.2", "MVAPICH 4.1"));
        assert!(is_refused("MPICH 5.0.2", "Intel(R) MPI Library 2021.11"));
        assert!(!is_refused("Open MPI v4.1.4", "Open MPI v4.1.8"));
    }
}
