//! This module finds the launcher that belongs to a library.
//!
//! Another library's launcher starts N separate jobs of one rank and reports no error. A name such
//! as `mpirun` does not show which library it belongs to, so each candidate is asked for its version.

use crate::machine::{folders_in, output_of, which};
use bench_core::{Error, Result};
use libraries::{Api, Family, LinkedLibrary, Profile};
use std::path::{Path, PathBuf};

/// A launcher, and the family that decides which options it takes.
#[derive(Debug)]
pub struct FoundLauncher {
    pub path: PathBuf,
    pub family: Family,
}

/// Looks for the launcher of `library` beside its compiler wrapper, beside the library, and on `PATH`.
pub fn find_launcher(library: &LinkedLibrary) -> Result<FoundLauncher> {
    find_in(library, &folders_in("PATH"))
}

fn find_in(library: &LinkedLibrary, path_folders: &[PathBuf]) -> Result<FoundLauncher> {
    let profile = library.profile();
    let mut names = profile.launchers.to_vec();
    if library.api == Api::OpenShmem {
        names.insert(0, "oshrun");
    }
    let library_folders = installation_folders(library);
    for folder in library_folders.iter().chain(path_folders) {
        for name in &names {
            let Some(path) = which(folder.join(name)) else { continue };
            let launcher = Profile::of(&output_of(&path, &["--version"]).unwrap_or_default());
            // For a library of an unknown family, the version proves nothing. The launcher must
            // then be part of the library's installation, or be Cray's.
            let is_trusted = profile.family != Family::Other
                || launcher.family == Family::Pals
                || library_folders.contains(folder);
            if is_trusted && profile.is_started_by(&launcher) {
                return Ok(FoundLauncher { path, family: launcher.family });
            }
        }
    }
    Err(Error::system(format!(
        "found no launcher for {}: no {} beside the library or on PATH belongs to it; \
         load that library's module, or name a launcher with --launcher",
        library.name,
        names.join(" or ")
    )))
}

/// The folder of the library's compiler wrapper, and the `bin` folder beside its `lib` folder.
fn installation_folders(library: &LinkedLibrary) -> Vec<PathBuf> {
    let mut folders = Vec::new();
    if let Some(compiler) = &library.compiler
        && let Some(folder) = Path::new(compiler).parent()
    {
        folders.push(folder.to_owned());
    }
    if let Some(shared_object) = &library.path
        && let Some(prefix) = Path::new(shared_object).ancestors().nth(2)
    {
        folders.push(prefix.join("bin"));
    }
    folders.retain(|folder| folder.is_absolute());
    folders
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_error_for_a_missing_launcher_names_the_library_and_the_fix() {
        let library = LinkedLibrary { name: "MPICH 4.0.2".into(), ..LinkedLibrary::default() };
        let message = find_in(&library, &[]).unwrap_err().message;
        assert!(message.contains("MPICH 4.0.2") && message.contains("--launcher"), "{message}");
    }
}
