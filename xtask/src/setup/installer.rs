//! Installing packages: Debian's as root, and otherwise conda-forge's into the checkout.

use crate::{shell, workspace};
use bench_core::{Error, Result};
use farside::launch::Line;
use farside::machine::{is_root, which};
use std::path::PathBuf;

/// Something that can be missing, and the packages that hold it.
#[derive(Debug, PartialEq, Eq)]
pub struct Package {
    /// What users call it.
    pub title: &'static str,
    /// Its folder under `.farside`, when it comes from conda-forge.
    pub folder: &'static str,
    /// Debian's packages.
    pub debian: &'static [&'static str],
    /// conda-forge's packages; none if it has no usable ones.
    pub conda: &'static [&'static str],
}

/// Open MPI, which has the only packaged OpenSHMEM.
pub const OPEN_MPI: Package = Package {
    title: "Open MPI with OpenSHMEM",
    folder: "openmpi",
    debian: &["openmpi-bin", "libopenmpi-dev"],
    conda: &["openmpi=5", "ucx"],
};

/// MPICH.
pub const MPICH: Package = Package {
    title: "MPICH",
    folder: "mpich",
    debian: &["mpich", "libmpich-dev"],
    conda: &["mpich"],
};

/// What bindgen reads C headers with.
pub const LIBCLANG: Package = Package {
    title: "libclang",
    folder: "libclang",
    debian: &["libclang-dev"],
    conda: &["libclang"],
};

/// AMD's compiler and runtime.
pub const HIPCC: Package =
    Package { title: "hipcc", folder: "hip", debian: &["hipcc", "libamdhip64-dev"], conda: &[] };

impl Package {
    /// Where conda-forge's packages go.
    pub fn prefix(&self) -> PathBuf {
        workspace::local(self.folder)
    }
}

/// The right to install, or the lack of it.
pub struct Installer {
    forbidden: bool,
}

impl Installer {
    /// An installer that only names packages if `no_install` is set.
    pub fn new(no_install: bool) -> Self {
        Self { forbidden: no_install }
    }

    /// Whether the user has forbidden installing.
    pub fn is_forbidden(&self) -> bool {
        self.forbidden
    }

    /// Announces `missing` and installs it by the first route that works.
    pub fn install(&self, missing: &[&Package]) -> Result<()> {
        if missing.is_empty() {
            return Ok(());
        }
        if self.forbidden {
            return Err(refusal(missing, "--no-install is given"));
        }
        if is_root() && which("apt-get").is_some() {
            eprintln!("Missing: {}. Installing Debian's packages.", titles(missing));
            match from_debian(missing) {
                Ok(()) => return Ok(()),
                Err(error) => eprintln!("Warning: {error}"),
            }
        }
        if missing.iter().any(|package| package.conda.is_empty()) {
            return Err(refusal(missing, "installing it takes a working apt-get, and root"));
        }
        let place = workspace::local("");
        eprintln!(
            "Missing: {}. Installing from conda-forge in {}.",
            titles(missing),
            place.display()
        );
        missing.iter().try_for_each(|package| from_conda(package)).map_err(|error| {
            eprintln!("Warning: {error}");
            refusal(missing, "installing from conda-forge failed")
        })
    }
}

fn titles(packages: &[&Package]) -> String {
    packages.iter().map(|package| package.title).collect::<Vec<_>>().join(" and ")
}

/// An error that names the packages, for the user to install.
pub fn refusal(missing: &[&Package], cause: &str) -> Error {
    let names = |list: fn(&Package) -> &[&str]| {
        missing.iter().flat_map(|package| list(package)).copied().collect::<Vec<_>>().join(" ")
    };
    let conda = match names(|package| package.conda) {
        none if none.is_empty() => none,
        names => format!(", or conda-forge's {names}"),
    };
    Error::system(format!(
        "{} not found, and {cause}; load your site's module, or install Debian's {}{conda}",
        titles(missing),
        names(|package| package.debian)
    ))
}

/// An installer's chatter goes to stderr, since stdout may be a benchmark's JSON.
pub fn run_installer(line: &Line) -> Result<()> {
    shell::run_with(line, std::io::stderr().into())
}

fn from_debian(missing: &[&Package]) -> Result<()> {
    let apt = Line::new(["apt-get", "-q", "-o", "DPkg::Lock::Timeout=600"]);
    // One unreachable source fails the update, and need not be the one that has our packages.
    if let Err(error) = run_installer(&apt.clone().with(["update"])) {
        eprintln!("Warning: {error}");
    }
    let install = apt.with(["install", "--yes", "--no-install-recommends"]);
    let packages = missing.iter().flat_map(|package| package.debian);
    run_installer(&install.with(packages).set("DEBIAN_FRONTEND", "noninteractive"))
}

/// An activated shell has these as functions, and names the program in a variable.
fn conda() -> Option<PathBuf> {
    let named = ["MAMBA_EXE", "CONDA_EXE"].into_iter().filter_map(std::env::var_os);
    ["micromamba", "mamba", "conda"].map(Into::into).into_iter().chain(named).find_map(which)
}

fn from_conda(package: &Package) -> Result<()> {
    // What is there does not work, so it is the remains of an interrupted install.
    let (prefix, downloads) = (package.prefix(), workspace::local("downloads"));
    shell::remove_folder(&prefix)?;
    let line = match conda() {
        Some(conda) => Line::new([conda])
            .with(["create", "--yes", "--quiet", "--override-channels", "--channel", "conda-forge"])
            .with(["--prefix"])
            .set("CONDA_PKGS_DIRS", downloads),
        None => own_installer().with([downloads]),
    };
    run_installer(&line.with([prefix]).with(package.conda))
}

/// Builds and runs `xtask/conda-install`, which needs nothing but Rust and a C compiler.
fn own_installer() -> Line {
    let target = workspace::local("conda-install");
    if !target.exists() {
        eprintln!(
            "No micromamba, mamba or conda is on PATH, so an installer is built first. \
             That takes a few minutes, once."
        );
    }
    Line::new([workspace::cargo_program(), "run".into(), "--locked".into()])
        .with(["--manifest-path".into(), workspace::root().join("xtask/conda-install/Cargo.toml")])
        .with(["--target-dir".into(), target, "--".into()])
}
