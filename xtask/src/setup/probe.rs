//! Whether a library is really usable, as opposed to merely named on `PATH`.

use crate::shell;
use itertools::Itertools;
use launch::CommandLine;
use launch::machine::{folders_in, glob, which};
use std::path::{Path, PathBuf};

/// `line`, made able to run conda-forge's wrappers: they name a compiler that they do not bring.
pub fn with_system_compilers(line: CommandLine) -> CommandLine {
    line.set("OMPI_CC", "cc").set("OSHMEM_CC", "cc").set("MPICH_CC", "cc")
}

/// The first of `candidates` that is a compiler wrapper and finds `header`. With a `mark`, its
/// library's account of itself must begin so.
///
/// Debian installs the wrappers with the launcher, and the headers in another package.
pub fn wrapper(candidates: &[PathBuf], header: &str, mark: Option<&str>) -> Option<PathBuf> {
    candidates.iter().filter_map(which).find(|wrapper| {
        let options = ["-E", "-include", header, "-x", "c", "/dev/null"];
        shell::output(&with_system_compilers(CommandLine::new([wrapper]).with(options))).is_some()
            && mark
                .is_none_or(|mark| library_version(wrapper).is_some_and(|it| it.starts_with(mark)))
    })
}

/// Headers do not tell MVAPICH from MPICH, so a program asks the library.
fn library_version(wrapper: &Path) -> Option<String> {
    const SOURCE: &str = "#include <mpi.h>\n#include <stdio.h>\nint main(void) { int length; \
        static char text[MPI_MAX_LIBRARY_VERSION_STRING]; \
        MPI_Get_library_version(text, &length); return puts(text) < 0; }\n";
    let folder = tempfile::tempdir().ok()?;
    let (source, program) = (folder.path().join("version.c"), folder.path().join("version"));
    std::fs::write(&source, SOURCE).ok()?;
    let own = format!("-Wl,-rpath,{}", wrapper.with_file_name("../lib").display());
    let compile = CommandLine::new([wrapper, &source]).arg(own).arg("-o").arg(&program);
    shell::output(&with_system_compilers(compile))?;
    Some(shell::output(&CommandLine::new([program]))?.split_whitespace().join(" "))
}

pub fn has_libclang(folder: &Path) -> bool {
    ["libclang.so*", "libclang-[0-9]*.so*"].iter().any(|name| !glob(folder, name).is_empty())
}

/// Whether bindgen will find a libclang unaided. These are the places where it looks.
pub fn system_libclang() -> bool {
    let mut folders = folders_in("LD_LIBRARY_PATH");
    folders.extend(shell::output(&CommandLine::new(["llvm-config", "--libdir"])).map(Into::into));
    for root in ["/usr/lib", "/usr/lib64", "/usr/local/lib", "/usr/local/lib64"] {
        folders.extend([vec![root.into()], glob(root, "*/"), glob(root, "*/lib")].concat());
    }
    std::env::var_os("LIBCLANG_PATH").is_some() || folders.iter().any(|it| has_libclang(it))
}
