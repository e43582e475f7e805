//! This module identifies the MPI library that the binary is running on. It needs no `MPI_Init`.

use bench_core::linked_library;
use libraries::{Api, LinkedLibrary, is_configured_with_pmix};
use mpi::ffi;

/// Describes the linked library, for `--build-info`.
pub fn library() -> Option<LinkedLibrary> {
    let function = ffi::MPI_Get_library_version as *const ();
    let version_text = version_text();
    let name = short_name(&version_text);
    let mut library = linked_library(Api::Mpi, name, function, env!("FARSIDE_MPICC"));
    library.uses_pmix = library.uses_pmix.or_else(|| is_configured_with_pmix(&version_text));
    let built_for = short_name(env!("FARSIDE_MPI_VERSION"));
    library.built_for = if built_for.is_empty() { None } else { Some(built_for) };
    Some(library)
}

/// Returns the text of `MPI_Get_library_version`.
pub(crate) fn version_text() -> String {
    mpi::environment::library_version().unwrap_or_default()
}

/// Extracts the implementation and its version number from the first line of the version text.
pub(crate) fn short_name(version_text: &str) -> String {
    let first_line = version_text.lines().next().unwrap_or_default();
    let name = first_line.split([',', '\0']).next().unwrap_or_default().replace("Version:", "");
    name.split_whitespace().collect::<Vec<_>>().join(" ")
}

/// Extracts MPICH's device, such as `ch4:ucx`, from the version text.
pub(crate) fn mpich_device(version_text: &str) -> Option<&str> {
    // This matches both `MPICH Device:` and `MVAPICH Device:`.
    let (_, device) = version_text.lines().find_map(|line| line.split_once("ICH Device:"))?;
    Some(device.trim())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_name_and_device_are_read_from_the_version_text() {
        let open_mpi = "Open MPI v4.1.4, package: Debian OpenMPI, ident: 4.1.4";
        assert_eq!(short_name(open_mpi), "Open MPI v4.1.4");
        let mpich = "MPICH Version:\t4.0.2\nMPICH Release date:\tApr 7\nMPICH Device:\tch4:ucx\n";
        assert_eq!(short_name(mpich), "MPICH 4.0.2");
        assert_eq!(mpich_device(mpich), Some("ch4:ucx"));
    }

    #[test]
    fn the_linked_library_is_found_without_starting_it() {
        let library = library().unwrap();
        assert!(library.name.contains("MPI"), "{library:?}");
        assert!(std::path::Path::new(&library.path.unwrap()).is_file());
    }
}
