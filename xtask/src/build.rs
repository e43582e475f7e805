//! Building the programs for one MPI library and for this machine's GPU.

use crate::setup::{self, Libraries, LibraryOptions, Needs};
use crate::{shell, workspace};
use anyhow::Result;
use fs_err as fs;
use gpu_toolkit::Vendor;
use itertools::Itertools;
use launch::CommandLine;
use std::path::PathBuf;

#[derive(Clone, Default, clap::Args)]
pub struct BuildOptions {
    #[command(flatten)]
    pub libraries: LibraryOptions,
    /// Cargo features, such as cuda, hip or rocshmem
    #[arg(long, short = 'F', value_name = "LIST", value_delimiter = ',')]
    pub features: Vec<String>,
}

/// A target folder, and the libraries that everything in it is built with.
pub struct Builder {
    libraries: Libraries,
    target: PathBuf,
    own_target: bool,
}

impl Builder {
    /// Finds or installs what `crates` need.
    pub fn new(options: &LibraryOptions, crates: &[&str], features: &[String]) -> Result<Self> {
        let libraries = Libraries::provide(options, Needs::of(crates, features))?;
        let mut target = workspace::metadata()?.target_directory;
        target.extend(options.mpi.as_deref().map(folder_name));
        let builder = Self { libraries, target, own_target: options.mpi.is_some() };
        if let Some(identity) = builder.libraries.mpi_identity() {
            builder.forget_if_changed("MPI", &identity, &["mpi-sys", "mpi-runtime"])?;
        }
        if let Some(identity) = builder.libraries.shmem_identity() {
            builder.forget_if_changed("OpenSHMEM", &identity, &["shmem-runtime"])?;
        }
        Ok(builder)
    }

    /// What gups-bench needs to run across ranks, on all of these libraries that it can.
    pub fn gups_feature(&self) -> String {
        format!("gups-bench/{}", if self.libraries.go_together() { "shmem" } else { "mpi" })
    }

    /// A Cargo command that finds the libraries.
    pub fn cargo(&self, subcommand: &str) -> CommandLine {
        let line = self.libraries.apply(workspace::cargo(subcommand));
        if self.own_target { line.set("CARGO_TARGET_DIR", &self.target) } else { line }
    }

    /// Builds `crates` optimised, and returns the folder that holds their programs.
    pub fn release(&self, crates: &[&str], features: &[String]) -> Result<PathBuf> {
        let build = self.cargo("build").arg("--release").with(each("-p", crates));
        shell::run_quietly(&build.with(each("--features", features)))?;
        Ok(self.target.join("release"))
    }

    /// Cargo cannot see that another library is now behind `mpicc`, as after a swap of modules.
    fn forget_if_changed(&self, api: &str, identity: &str, crates: &[&str]) -> Result<()> {
        let stamp = self.target.join(format!("{}-library", api.to_lowercase()));
        if fs::read_to_string(&stamp).is_ok_and(|earlier| earlier != identity) {
            eprintln!("The {api} library has changed since the last build.");
            let clean = self.cargo("clean").with(each("-p", crates));
            for profile in ["dev", "release"] {
                shell::run(&clean.clone().with(["--profile", profile]))?;
            }
        }
        fs::create_dir_all(&self.target)?;
        Ok(fs::write(&stamp, identity)?)
    }
}

/// `flag` before each of `values`.
pub fn each<'a>(flag: &'a str, values: &'a [impl AsRef<str>]) -> impl Iterator<Item = &'a str> {
    values.iter().flat_map(move |value| [flag, value.as_ref()])
}

/// `mpich` for `mpich`, and `opt-mpi-bin-mpicc` for `/opt/mpi/bin/mpicc`.
fn folder_name(mpi: &str) -> String {
    mpi.split(|c: char| !c.is_ascii_alphanumeric()).filter(|word| !word.is_empty()).join("-")
}

/// Every crate that has a program for users.
pub fn programs() -> Vec<&'static str> {
    ["farside"].into_iter().chain(launch::BENCHMARKS).collect()
}

/// Builds every program, and returns the folder that holds them.
pub fn all(options: &BuildOptions) -> Result<PathBuf> {
    let builder = Builder::new(&options.libraries, &programs(), &options.features)?;
    builder.release(&programs(), &[&options.features[..], &[builder.gups_feature()]].concat())
}

pub fn build(options: &BuildOptions) -> Result<()> {
    eprintln!("The programs are in {}.", all(options)?.display());
    Ok(())
}

/// `options`, with the features of `crates` that this machine's GPUs call for.
///
/// A GPU whose toolkit cannot be had costs a warning, not the run: the CPU back ends still work.
pub fn for_this_machine(options: &BuildOptions, crates: &[&str]) -> BuildOptions {
    let mut options = options.clone();
    for gpu in Vendor::detected() {
        let features = gpu_features(gpu, crates);
        if features.is_empty() {
            continue;
        }
        match setup::gpu_toolkit(gpu, options.libraries.no_install) {
            Ok(()) => options.features.extend(features),
            Err(error) => eprintln!("Warning: building without this machine's GPU: {error}"),
        }
    }
    options
}

/// rocSHMEM is never among them: it links only with the MPI and the targets that it was built for.
fn gpu_features(gpu: Vendor, crates: &[&str]) -> Vec<String> {
    let usable = launch::GPU_BACKENDS.iter().filter(|backend| {
        backend.gpu == gpu && backend.feature != "rocshmem" && crates.contains(&backend.program)
    });
    usable.map(|it| format!("{}/{}", it.program, it.feature)).dedup().collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_gpu_turns_on_the_features_of_the_crates_being_built() {
        let all = programs();
        assert_eq!(gpu_features(Vendor::Nvidia, &all), ["gin-bench/cuda", "gups-bench/cuda"]);
        assert_eq!(gpu_features(Vendor::Amd, &all), ["gups-bench/hip"]);
        assert!(gpu_features(Vendor::Nvidia, &["mpi-rma-bench"]).is_empty());
    }
}
