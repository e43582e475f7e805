//! Finding the launcher that belongs to a library.
//!
//! Another library's launcher starts N worlds of one rank and reports no error, and a name such as
//! `mpirun` says nothing about whose it is. So each candidate is asked for its version.

use crate::machine::{ask, folders_in, which};
use bench_core::{Error, Result};
use itertools::{Itertools, chain, iproduct};
use libraries::{Api, Family, Library, Profile};
use std::path::{Path, PathBuf};

/// A launcher, and the family whose options it takes.
#[derive(Debug)]
pub struct Found {
    pub path: PathBuf,
    pub family: Family,
}

/// The launcher of `library`: beside its compiler wrapper, beside the library, or on `PATH`.
pub fn find_launcher(library: &Library) -> Result<Found> {
    find_among(library, &folders_in("PATH"))
}

fn find_among(library: &Library, path: &[PathBuf]) -> Result<Found> {
    let profile = library.profile();
    let own = own_folders(library);
    let mut names = chain((library.api == Api::OpenShmem).then_some(&"oshrun"), profile.launchers);
    let fitting = |(folder, name): (&PathBuf, &&str)| {
        let path = which(folder.join(name))?;
        let version = ask(&path, "--version").unwrap_or_default();
        let launcher = Profile::of(&version);
        // Only its place vouches for the launcher of a library that we do not know, or being Cray's.
        let is_known = profile.family != Family::Other || launcher.family == Family::Pals;
        let fits = profile.is_started_by(&launcher) && (is_known || own.contains(folder));
        fits.then_some(Found { path, family: launcher.family })
    };
    iproduct!(chain(&own, path), names.clone()).find_map(fitting).ok_or_else(|| {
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

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_missing_launcher_names_the_library_and_the_way_out() {
        let library = Library { name: "MPICH 4.0.2".into(), ..Library::default() };
        let message = find_among(&library, &[]).unwrap_err().message;
        assert!(message.contains("MPICH 4.0.2") && message.contains("--launcher"), "{message}");
    }
}
