//! Choosing the MPI, OpenSHMEM and libclang of a build: the user's first, then our own.

use super::installer::{Installer, LIBCLANG, MPICH, OPEN_MPI, Package, refusal};
use super::probe;
use crate::build::LibraryOptions;
use crate::shell;
use bench_core::{Error, Result};
use farside::launch::Line;
use farside::machine::{path_folders, which};
use std::env;
use std::path::{Path, PathBuf};

/// Variables by which the `mpi` crate finds a library without a wrapper, and before any.
const PKG_CONFIG_ROUTES: [&str; 2] = ["MPI_PKG_CONFIG", "CRAY_MPICH_DIR"];

/// Which libraries some crates need.
#[derive(Clone, Copy)]
pub struct Needs {
    mpi: bool,
    shmem: bool,
    /// For bindings other than MPI's.
    libclang: bool,
}

impl Needs {
    /// What NCCL's bindings need in a build with no MPI.
    pub const LIBCLANG: Self = Self { mpi: false, shmem: false, libclang: true };

    /// What building or testing `crates` with `features` needs.
    pub fn of(crates: &[&str], features: &[String]) -> Self {
        let any = |names: &[&str]| crates.iter().any(|name| names.contains(name));
        let mpi_feature = features.iter().any(|feature| feature.rsplit('/').next() == Some("mpi"));
        let without_mpi = ["bench-core", "farside", "gups-bench", "shmem-bench"];
        Self {
            mpi: mpi_feature || crates.iter().any(|name| !without_mpi.contains(name)),
            shmem: any(&["shmem-bench", "xtask"]),
            libclang: false,
        }
    }
}

/// The libraries of a build.
#[derive(Default)]
pub struct Libraries {
    mpicc: Option<PathBuf>,
    oshcc: Option<PathBuf>,
    /// Our own libclang's folder, if the system has none.
    libclang: Option<PathBuf>,
}

impl Libraries {
    /// Finds what is needed, installing it first if need be.
    pub fn provide(options: &LibraryOptions, needs: Needs) -> Result<Self> {
        let (libraries, missing) = Self::find(options.mpi.as_deref(), needs)?;
        if missing.is_empty() {
            return Ok(libraries);
        }
        Installer::new(options.no_install).install(&missing)?;
        match Self::find(options.mpi.as_deref(), needs)? {
            (libraries, missing) if missing.is_empty() => Ok(libraries),
            (_, missing) => {
                Err(refusal(&missing, "installing did not help (is there a C compiler?)"))
            }
        }
    }

    fn find(mpi: Option<&str>, needs: Needs) -> Result<(Self, Vec<&'static Package>)> {
        let (mut found, mut missing) = (Self::default(), Vec::new());
        let route = PKG_CONFIG_ROUTES.into_iter().find(|name| env::var_os(name).is_some());
        if let (Some(route), Some(_)) = (route, mpi) {
            return Err(Error::usage(format!("{route} is set and would override --mpi; unset it")));
        }
        if needs.mpi && route.is_none() {
            let package = if mpi == Some("mpich") { &MPICH } else { &OPEN_MPI };
            found.mpicc = find_mpicc(mpi, package)?;
            missing.extend(found.mpicc.is_none().then_some(package));
        }
        if needs.shmem {
            found.oshcc = find_oshcc(found.mpicc.as_deref())?;
            missing.extend(found.oshcc.is_none().then_some(&OPEN_MPI));
        }
        if (needs.mpi || needs.libclang) && !probe::system_libclang() {
            found.libclang =
                Some(LIBCLANG.prefix().join("lib")).filter(|it| probe::has_libclang(it));
            missing.extend(found.libclang.is_none().then_some(&LIBCLANG));
        }
        missing.dedup();
        Ok((found, missing))
    }

    /// `line`, with the variables that lead build scripts and tests to these libraries.
    ///
    /// None is set that changes nothing, for a changed variable would rebuild what plain Cargo built.
    pub fn apply(&self, mut line: Line) -> Line {
        for (variable, name, wrapper) in
            [("MPICC", "mpicc", &self.mpicc), ("OSHCC", "oshcc", &self.oshcc)]
        {
            let Some(wrapper) = wrapper else { continue };
            if which(env::var_os(variable).unwrap_or(name.into())).as_ref() != Some(wrapper) {
                line = line.set(variable, wrapper);
            }
            if probe::is_local(wrapper) {
                line = probe::with_system_compilers(line);
            }
        }
        // Last, so that our launchers are found and hide none of the user's.
        if let Some(folder) =
            self.mpicc.as_deref().filter(|it| probe::is_local(it)).and_then(Path::parent)
            && let Ok(path) = env::join_paths(path_folders().into_iter().chain([folder.to_owned()]))
        {
            line = line.set("PATH", path);
        }
        if let Some(folder) = &self.libclang {
            // The library comes without a compiler's own headers, such as stddef.h.
            let headers = shell::output(&Line::new(["cc", "-print-file-name=include"]));
            let flags = format!("-isystem '{}'", headers.unwrap_or_default());
            line = line.set("LIBCLANG_PATH", folder).set("BINDGEN_EXTRA_CLANG_ARGS", flags);
        }
        line
    }

    /// Text that differs between MPI libraries, if this build uses one.
    pub fn mpi_identity(&self) -> Option<String> {
        let route = || PKG_CONFIG_ROUTES.into_iter().find_map(|name| env::var(name).ok());
        self.mpicc.as_deref().and_then(|wrapper| self.flags_of(wrapper)).or_else(route)
    }

    /// Text that differs between OpenSHMEM libraries, if this build uses one.
    pub fn shmem_identity(&self) -> Option<String> {
        self.flags_of(self.oshcc.as_deref()?)
    }

    fn flags_of(&self, wrapper: &Path) -> Option<String> {
        shell::output(&self.apply(Line::new([wrapper]).with(["-show"])))
    }
}

/// A wrapper that the user names must work: building with some other library would surprise.
fn named(source: &str, wrapper: PathBuf, header: &str, remedy: &str) -> Result<Option<PathBuf>> {
    let found =
        probe::wrapper([wrapper.clone()], header).and_then(|it| std::path::absolute(it).ok());
    found.map(Some).ok_or_else(|| {
        Error::usage(format!(
            "{source} is '{}', which is not a compiler wrapper that finds {header}; {remedy}",
            wrapper.display()
        ))
    })
}

fn find_mpicc(mpi: Option<&str>, package: &Package) -> Result<Option<PathBuf>> {
    let ours = package.prefix().join("bin/mpicc");
    match (mpi, env::var_os("MPICC")) {
        (Some(name @ ("openmpi" | "mpich")), _) => {
            let mark = if name == "mpich" { "MPICH_VERSION" } else { "OPEN_MPI" };
            let candidates = ["mpicc".into(), format!("mpicc.{name}").into(), ours];
            Ok(candidates.into_iter().filter_map(which).find(|it| probe::defines(it, mark)))
        }
        (Some(path), _) => {
            named("--mpi", path.into(), "mpi.h", "give openmpi, mpich or such a path")
        }
        (None, Some(path)) => named("MPICC", path.into(), "mpi.h", "correct or unset it"),
        (None, None) => Ok(probe::wrapper(["mpicc".into(), ours], "mpi.h")),
    }
}

fn find_oshcc(mpicc: Option<&Path>) -> Result<Option<PathBuf>> {
    if let Some(path) = env::var_os("OSHCC") {
        return named("OSHCC", path.into(), "shmem.h", "correct or unset it");
    }
    let beside_mpi = mpicc.map(|mpicc| mpicc.with_file_name("oshcc"));
    let others = ["oshcc".into(), OPEN_MPI.prefix().join("bin/oshcc")];
    Ok(probe::wrapper(beside_mpi.into_iter().chain(others), "shmem.h"))
}
