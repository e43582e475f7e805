//! Whether a library is really usable, as opposed to merely named on `PATH`.

use crate::{shell, workspace};
use farside::launch::Line;
use farside::machine::which;
use std::path::{Path, PathBuf};

/// `line`, made able to run conda-forge's wrappers: they name a compiler that they do not bring.
pub fn with_system_compilers(line: Line) -> Line {
    let compilers = [("OMPI_CC", "cc"), ("OSHMEM_CC", "cc"), ("MPICH_CC", "cc")];
    compilers.into_iter().fold(line, |line, (name, compiler)| line.set(name, compiler))
}

/// Whether `path` was installed by us, into the checkout.
pub fn is_local(path: &Path) -> bool {
    path.starts_with(workspace::local(""))
}

/// The first of `candidates` that is a compiler wrapper and finds `header`.
///
/// Debian installs the wrappers with the launcher, and the headers in another package.
pub fn wrapper(candidates: impl IntoIterator<Item = PathBuf>, header: &str) -> Option<PathBuf> {
    candidates.into_iter().filter_map(which).find(|wrapper| {
        let line = Line::new([wrapper]).with(["-E", "-include", header, "-x", "c", "/dev/null"]);
        shell::output(&with_system_compilers(line)).is_some()
    })
}

/// Whether the MPI of `wrapper` defines the macro `name`, which tells whose it is.
pub fn defines(wrapper: &Path, name: &str) -> bool {
    let line =
        Line::new([wrapper]).with(["-E", "-dM", "-include", "mpi.h", "-x", "c", "/dev/null"]);
    let macros = shell::output(&with_system_compilers(line)).unwrap_or_default();
    macros.contains(&format!("#define {name} "))
}

fn entries(folder: &Path) -> impl Iterator<Item = PathBuf> + use<> {
    std::fs::read_dir(folder).into_iter().flatten().flatten().map(|entry| entry.path())
}

/// Whether `folder` holds libclang.
pub fn has_libclang(folder: &Path) -> bool {
    entries(folder).any(|path| {
        let name = path.file_name().unwrap_or_default().to_string_lossy();
        let versioned = name.strip_prefix("libclang-").is_some_and(|rest| {
            rest.starts_with(|c: char| c.is_ascii_digit()) && rest.contains(".so")
        });
        (versioned || name.starts_with("libclang.so")) && path.exists()
    })
}

/// Whether bindgen will find a libclang unaided. These are the places where it looks.
pub fn system_libclang() -> bool {
    if std::env::var_os("LIBCLANG_PATH").is_some() {
        return true;
    }
    let loader = std::env::var_os("LD_LIBRARY_PATH").unwrap_or_default();
    let mut folders: Vec<PathBuf> = std::env::split_paths(&loader).collect();
    folders.extend(shell::output(&Line::new(["llvm-config", "--libdir"])).map(PathBuf::from));
    for root in ["/usr/lib", "/usr/lib64", "/usr/local/lib", "/usr/local/lib64"].map(Path::new) {
        folders.push(root.to_owned());
        folders.extend(entries(root).flat_map(|child| [child.join("lib"), child]));
    }
    folders.iter().any(|folder| has_libclang(folder))
}
