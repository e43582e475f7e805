//! Tests whether a compiler wrapper or libclang really works. Being on `PATH` is not enough.

use crate::shell;
use itertools::Itertools;
use launch::CommandLine;
use launch::machine::{folders_in, glob, which};
use std::path::{Path, PathBuf};

/// Makes the wrappers in `line` use the system's compiler. conda-forge's wrappers otherwise call a
/// compiler that their packages do not install.
pub fn with_system_compilers(line: CommandLine) -> CommandLine {
    line.set("OMPI_CC", "cc").set("OSHMEM_CC", "cc").set("MPICH_CC", "cc")
}

/// The first of `candidates` that is a compiler wrapper and finds `header`. If `version_prefix` is
/// given, the version text of the wrapper's library must start with it.
pub fn first_working_wrapper(
    candidates: &[PathBuf],
    header: &str,
    version_prefix: Option<&str>,
) -> Option<PathBuf> {
    let has_wanted_version = |wrapper: &Path| match version_prefix {
        Some(prefix) => library_version(wrapper).is_some_and(|version| version.starts_with(prefix)),
        None => true,
    };
    let mut wrappers = candidates.iter().filter_map(which);
    wrappers.find(|wrapper| finds_header(wrapper, header) && has_wanted_version(wrapper))
}

/// Debian installs the wrappers with the launcher, and the headers in another package.
fn finds_header(wrapper: &Path, header: &str) -> bool {
    let options = ["-E", "-include", header, "-x", "c", "/dev/null"];
    shell::output(&with_system_compilers(CommandLine::new([wrapper]).with(options))).is_some()
}

/// Compiles and runs a program that asks the library for its version. The headers alone do not tell
/// MVAPICH from MPICH.
fn library_version(wrapper: &Path) -> Option<String> {
    const SOURCE: &str = "#include <mpi.h>\n#include <stdio.h>\nint main(void) { int length; \
        static char text[MPI_MAX_LIBRARY_VERSION_STRING]; \
        MPI_Get_library_version(text, &length); return puts(text) < 0; }\n";
    let folder = tempfile::tempdir().ok()?;
    let source = folder.path().join("version.c");
    let program = folder.path().join("version");
    std::fs::write(&source, SOURCE).ok()?;
    let rpath = format!("-Wl,-rpath,{}", wrapper.with_file_name("../lib").display());
    let compile = CommandLine::new([wrapper, &source]).arg(rpath).arg("-o").arg(&program);
    shell::output(&with_system_compilers(compile))?;
    Some(shell::output(&CommandLine::new([program]))?.split_whitespace().join(" "))
}

pub fn has_libclang(folder: &Path) -> bool {
    ["libclang.so*", "libclang-[0-9]*.so*"].iter().any(|name| !glob(folder, name).is_empty())
}

/// Whether bindgen will find a libclang by itself. This searches the same folders as bindgen does.
pub fn has_system_libclang() -> bool {
    let mut folders = folders_in("LD_LIBRARY_PATH");
    folders.extend(shell::output(&CommandLine::new(["llvm-config", "--libdir"])).map(Into::into));
    for root in ["/usr/lib", "/usr/lib64", "/usr/local/lib", "/usr/local/lib64"] {
        folders.extend([vec![root.into()], glob(root, "*/"), glob(root, "*/lib")].concat());
    }
    std::env::var_os("LIBCLANG_PATH").is_some() || folders.iter().any(|folder| has_libclang(folder))
}
