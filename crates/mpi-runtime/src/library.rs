//! Which MPI this binary runs on. None of this needs MPI to be started.

use bench_core::linked_library;
use libraries::{Api, Library};
use mpi::ffi;

/// The linked library, for `--build-info`.
pub fn library() -> Option<Library> {
    let function = ffi::MPI_Get_library_version as *const ();
    let library = linked_library(Api::Mpi, name(&version_text()), function, env!("FARSIDE_MPICC"));
    let built_for = Some(name(env!("FARSIDE_MPI_VERSION"))).filter(|name| !name.is_empty());
    Some(Library { built_for, ..library })
}

/// An MPICH without PMIx aborts in its own words when it sees a PMIx launcher. If it sees none, it
/// starts as a world of one rank, which is refused with the remedy.
pub(crate) fn hide_foreign_launcher() {
    let text = version_text();
    if text.contains("MPICH configure:")
        && !text.to_lowercase().contains("pmix")
        && std::env::var_os("PMI_RANK").is_none()
    {
        // SAFETY: no library has started. The only other thread is the watchdog, which reads no variables.
        unsafe {
            ["PMIX_NAMESPACE", "PMIX_RANK", "PMIX_VERSION"]
                .into_iter()
                .for_each(|it| std::env::remove_var(it))
        };
    }
}

pub(crate) fn version_text() -> String {
    mpi::environment::library_version().unwrap_or_default()
}

/// The implementation and its version, from the first line of its account of itself.
pub(crate) fn name(text: &str) -> String {
    let line = text.lines().next().unwrap_or_default();
    let line = line.split([',', '\0']).next().unwrap_or_default().replace("Version:", "");
    line.split_whitespace().collect::<Vec<_>>().join(" ")
}

/// MPICH's device, such as `ch4:ucx`.
pub(crate) fn device(text: &str) -> Option<&str> {
    text.lines().find_map(|line| Some(line.split_once("ICH Device:")?.1.trim()))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn names_are_short() {
        assert_eq!(
            name("Open MPI v4.1.4, package: Debian OpenMPI, ident: 4.1.4"),
            "Open MPI v4.1.4"
        );
        let mpich = "MPICH Version:\t4.0.2\nMPICH Release date:\tApr 7\nMPICH Device:\tch4:ucx\n";
        assert_eq!((name(mpich).as_str(), device(mpich)), ("MPICH 4.0.2", Some("ch4:ucx")));
    }

    #[test]
    fn the_linked_library_is_found_without_starting_it() {
        let library = library().unwrap();
        assert!(library.name.contains("MPI"), "{library:?}");
        assert!(std::path::Path::new(&library.path.unwrap()).is_file());
    }
}
