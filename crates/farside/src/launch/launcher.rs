//! Finding the launcher that belongs to a library.
//!
//! Another library's launcher starts N worlds of one rank and reports no error, and a name such as
//! `mpirun` says nothing about whose it is. So each candidate is asked for its version.

use crate::machine::{ask, is_program, path_folders};
use bench_core::build_info::Library;
use bench_core::{Error, Result};
use std::path::{Path, PathBuf};

/// Libraries that share a launcher's options and protocol.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Family {
    /// Open MPI and its OpenSHMEM, with the major version where it is known.
    OpenMpi(Option<u32>),
    /// MPICH and what derives from it (MVAPICH, Intel MPI), started by Hydra.
    Mpich,
    /// Anything else.
    Other,
}

impl Family {
    /// The family that a library's name or a launcher's `--version` text shows.
    pub fn of(text: &str) -> Self {
        let text = text.to_lowercase();
        let mentions = |names: &[&str]| names.iter().filter_map(|name| text.find(name)).min();
        if let Some(start) = mentions(&["open mpi", "open-mpi", "openrte"]) {
            let mut numbers = text[start..].split(|c: char| !c.is_ascii_digit());
            Self::OpenMpi(numbers.find_map(|number| number.parse().ok()))
        } else if mentions(&["mpich", "hydra", "mvapich", "intel(r) mpi"]).is_some() {
            Self::Mpich
        } else {
            Self::Other
        }
    }

    /// Whether a launcher of family `launcher` starts this family's programs.
    fn is_started_by(self, launcher: Self) -> bool {
        match (self, launcher) {
            (Self::OpenMpi(None), Self::OpenMpi(_)) | (Self::Other, _) => true,
            _ => self == launcher,
        }
    }
}

/// The launcher of `library`: beside its compiler wrapper, beside the library, or on `PATH`.
pub fn find_launcher(library: &Library) -> Result<PathBuf> {
    find_among(library, &path_folders())
}

fn find_among(library: &Library, path: &[PathBuf]) -> Result<PathBuf> {
    let family = Family::of(&library.name);
    let mut folders = own_folders(library);
    // Only its place vouches for the launcher of a library that we do not know.
    if family != Family::Other {
        folders.extend_from_slice(path);
    }
    let names = names(library, family);
    let candidates = folders.iter().flat_map(|folder| names.iter().map(|name| folder.join(name)));
    let matches = |launcher: &PathBuf| {
        family.is_started_by(Family::of(&ask(launcher, "--version").unwrap_or_default()))
    };
    candidates.filter(|launcher| is_program(launcher)).find(matches).ok_or_else(|| {
        Error::system(format!(
            "found no launcher for {}: no {} beside the library or on PATH belongs to it; \
             load that library's module, or name a launcher with --launcher",
            library.name,
            names.join(" or ")
        ))
    })
}

fn own_folders(library: &Library) -> Vec<PathBuf> {
    let beside_compiler = library.compiler.as_deref().and_then(|path| Path::new(path).parent());
    let prefix = library.path.as_deref().and_then(|path| Path::new(path).parent()?.parent());
    let folders = [beside_compiler.map(Path::to_owned), prefix.map(|prefix| prefix.join("bin"))];
    folders.into_iter().flatten().filter(|folder| folder.is_absolute()).collect()
}

/// Debian keeps several libraries in one folder, and tells them apart by a suffix.
fn names(library: &Library, family: Family) -> Vec<&'static str> {
    let shmem = (library.api == "openshmem").then_some("oshrun");
    let mpi: &[&str] = match family {
        Family::OpenMpi(_) => &["mpirun.openmpi", "mpirun"],
        Family::Mpich => &["mpiexec.mpich", "mpiexec", "mpiexec.hydra"],
        Family::Other => &["mpiexec", "mpirun"],
    };
    shmem.into_iter().chain(mpi.iter().copied()).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn libraries_and_launchers_are_told_apart_by_what_they_print() {
        for (text, family) in [
            ("Open MPI v4.1.4", Family::OpenMpi(Some(4))),
            ("OpenSHMEM 1.4 of Open MPI 5.0.11", Family::OpenMpi(Some(5))),
            (
                "mpirun.openmpi (OpenRTE) 4.1.4\n\nReport bugs to www.open-mpi.org",
                Family::OpenMpi(Some(4)),
            ),
            ("http://www.open-mpi.org/", Family::OpenMpi(None)),
            ("MPICH 4.0.2", Family::Mpich),
            ("HYDRA build details:\n Version: 4.0.2", Family::Mpich),
            ("Intel(R) MPI Library 2021.11 for Linux* OS", Family::Mpich),
            ("Sandia OpenSHMEM", Family::Other),
        ] {
            assert_eq!(Family::of(text), family, "{text}");
        }
    }

    #[test]
    fn another_major_version_of_open_mpi_is_the_wrong_launcher() {
        let [four, five] = [4, 5].map(|major| Family::OpenMpi(Some(major)));
        assert!(four.is_started_by(four));
        assert!(!five.is_started_by(four));
        assert!(!Family::Mpich.is_started_by(four));
    }

    #[test]
    fn a_missing_launcher_names_the_library_and_the_way_out() {
        let library = Library { name: "MPICH 4.0.2".into(), ..Library::default() };
        let message = find_among(&library, &[]).unwrap_err().message;
        assert!(message.contains("MPICH 4.0.2") && message.contains("--launcher"), "{message}");
    }
}
