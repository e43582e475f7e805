//! Choosing the MPI, OpenSHMEM and libclang of a build: the user's first, then our own.

use super::install::{install, refusal};
use super::packages::{LIBCLANG, MPIS, OPEN_MPI, Package};
use super::probe;
use crate::{shell, workspace};
use anyhow::{Result, ensure};
use launch::machine::{folders_in, which};
use launch::{CommandLine, bail_usage};
use std::env;
use std::path::{Path, PathBuf};

/// Variables by which the `mpi` crate finds a library without a wrapper, and before any.
const PKG_CONFIG_ROUTES: [&str; 2] = ["MPI_PKG_CONFIG", "CRAY_MPICH_DIR"];

#[derive(Clone, Default, clap::Args)]
pub struct LibraryOptions {
    /// The MPI library: openmpi, openmpi5, mpich, mpich5, mvapich, intel, or the path of a compiler wrapper. It gets a target
    /// folder of its own [default: $MPICC, or mpicc on PATH]
    #[arg(long, value_name = "NAME")]
    pub mpi: Option<String>,
    /// Install nothing; name what is missing instead
    #[arg(long)]
    pub no_install: bool,
}

/// Which libraries some crates need.
#[derive(Clone, Copy)]
pub struct Needs {
    mpi: bool,
    shmem: bool,
    libclang: bool,
}

impl Needs {
    /// What NCCL's bindings need in a build with no MPI.
    pub const LIBCLANG: Self = Self { mpi: false, shmem: false, libclang: true };

    /// What building or testing `crates` with `features` needs.
    pub fn of(crates: &[&str], features: &[String]) -> Self {
        let any = |names: &[&str]| crates.iter().any(|name| names.contains(name));
        let has = |name| features.iter().any(|feature| feature.rsplit('/').next() == Some(name));
        let shmem = has("shmem") || any(&["shmem-runtime", "shmem-bench", "xtask"]);
        let mpi = has("mpi")
            || has("shmem")
            || any(&["mpi-runtime", "mpi-rma-bench", "gin-bench", "xtask"]);
        let libclang = mpi || shmem || any(&["gpu-kernels", "nccl-sys"]);
        Self { mpi, shmem, libclang }
    }
}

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
        install(&missing, options.no_install)?;
        let (libraries, missing) = Self::find(options.mpi.as_deref(), needs)?;
        let cause = "installing did not help (is there a C compiler?)";
        ensure!(missing.is_empty(), refusal(&missing, cause));
        Ok(libraries)
    }

    fn find(mpi: Option<&str>, needs: Needs) -> Result<(Self, Vec<&'static Package>)> {
        let (mut found, mut missing) = (Self::default(), Vec::new());
        let route = PKG_CONFIG_ROUTES.into_iter().find(|name| env::var_os(name).is_some());
        if let (Some(route), Some(_)) = (route, mpi) {
            bail_usage!("{route} is set and would override --mpi; unset it");
        }
        if needs.mpi && route.is_none() {
            let known = MPIS.into_iter().find(|(package, _)| mpi == Some(package.name));
            let package = known.map_or(&OPEN_MPI, |(package, _)| package);
            found.mpicc = find_mpicc(mpi, package, known.map(|(_, mark)| mark))?;
            missing.extend(found.mpicc.is_none().then_some(package));
        }
        if needs.shmem {
            found.oshcc = find_oshcc(found.mpicc.as_deref())?;
            missing.extend(found.oshcc.is_none().then_some(&OPEN_MPI));
        }
        if needs.libclang && !probe::system_libclang() {
            let ours = LIBCLANG.prefix().join("lib");
            found.libclang = probe::has_libclang(&ours).then_some(ours);
            missing.extend(found.libclang.is_none().then_some(&LIBCLANG));
        }
        missing.dedup();
        Ok((found, missing))
    }

    /// `line`, with the variables that lead build scripts and tests to these libraries.
    ///
    /// None is set that changes nothing, for a changed variable would rebuild what plain Cargo built.
    pub fn apply(&self, mut line: CommandLine) -> CommandLine {
        let is_ours = |wrapper: &&PathBuf| wrapper.starts_with(workspace::local(""));
        for (variable, wrapper) in [("MPICC", &self.mpicc), ("OSHCC", &self.oshcc)] {
            let Some(wrapper) = wrapper else { continue };
            let default = which(env::var_os(variable).unwrap_or(variable.to_lowercase().into()));
            if default.as_ref() != Some(wrapper) {
                line = line.set(variable, wrapper);
            }
            if is_ours(&wrapper) {
                line = probe::with_system_compilers(line);
            }
        }
        // Last, so that our launchers are found and hide none of the user's.
        if let Some(folder) = self.mpicc.as_ref().filter(is_ours).and_then(|it| it.parent())
            && let Ok(path) = env::join_paths([folders_in("PATH"), vec![folder.into()]].concat())
        {
            line = line.set("PATH", path);
        }
        if let Some(folder) = &self.libclang {
            // The library comes without a compiler's own headers, such as stddef.h.
            let headers = shell::output(&CommandLine::new(["cc", "-print-file-name=include"]));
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

    /// Whether the OpenSHMEM is the MPI's own, so that one program can link both.
    pub fn go_together(&self) -> bool {
        let of = |wrapper: &Option<PathBuf>| {
            let flags = self.flags_of(wrapper.as_deref()?)?;
            let folder = flags.split_whitespace().find(|flag| flag.starts_with("-L"));
            Some((folder?.to_owned(), flags.split_whitespace().any(|flag| flag == "-lmpi")))
        };
        of(&self.mpicc).is_some_and(|mpi| mpi.1 && Some(mpi) == of(&self.oshcc))
    }

    fn flags_of(&self, wrapper: &Path) -> Option<String> {
        shell::output(&self.apply(CommandLine::new([wrapper]).arg("-show")))
    }
}

/// A wrapper that the user names must work: building with some other library would surprise.
fn named(source: &str, wrapper: PathBuf, header: &str, remedy: &str) -> Result<Option<PathBuf>> {
    let name = wrapper.display().to_string();
    let Some(found) = probe::wrapper(&[wrapper], header, None) else {
        bail_usage!(
            "{source} is '{name}', which is not a compiler wrapper that finds {header}; {remedy}"
        );
    };
    Ok(Some(std::path::absolute(found)?))
}

/// `mark` is given if `mpi` is the name of `package`.
fn find_mpicc(mpi: Option<&str>, package: &Package, mark: Option<&str>) -> Result<Option<PathBuf>> {
    let ours = package.prefix().join("bin/mpicc");
    match (mpi, env::var_os("MPICC")) {
        (Some(name), _) if mark.is_some() => {
            let candidates = ["mpicc".into(), format!("mpicc.{name}").into(), ours];
            Ok(probe::wrapper(&candidates, "mpi.h", mark))
        }
        (Some(path), _) => {
            let names = MPIS.map(|it| it.0.name).join(", ");
            named("--mpi", path.into(), "mpi.h", &format!("give {names} or such a path"))
        }
        (None, Some(path)) => named("MPICC", path.into(), "mpi.h", "correct or unset it"),
        (None, None) => Ok(probe::wrapper(&["mpicc".into(), ours], "mpi.h", None)),
    }
}

fn find_oshcc(mpicc: Option<&Path>) -> Result<Option<PathBuf>> {
    if let Some(path) = env::var_os("OSHCC") {
        return named("OSHCC", path.into(), "shmem.h", "correct or unset it");
    }
    let mut candidates = Vec::from_iter(mpicc.map(|mpicc| mpicc.with_file_name("oshcc")));
    candidates.extend(["oshcc".into(), OPEN_MPI.prefix().join("bin/oshcc")]);
    Ok(probe::wrapper(&candidates, "shmem.h", None))
}
