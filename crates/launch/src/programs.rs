//! This module finds the benchmark programs, and tells a user how to install a missing one.

use bench_core::{Error, Result};
use gpu_toolkit::Vendor::{self, Amd, Nvidia};
use std::path::{Path, PathBuf};

/// The benchmark programs. Each has the same name as its crate.
pub const BENCHMARKS: [&str; 5] =
    ["shmem-bench", "mpi-rma-bench", "gin-bench", "gups-bench", "fabric-bench"];

/// The programs that the default suite runs. They are also the ones that have drop-in names.
pub const SUITE_PROGRAMS: [&str; 4] = ["shmem-bench", "mpi-rma-bench", "gin-bench", "gups-bench"];

/// The folder of the running program, which is also where the benchmarks are installed.
pub fn program_folder() -> Result<PathBuf> {
    let mut path = std::env::current_exe()
        .map_err(|error| Error::system(format!("cannot find the folder of farside: {error}")))?;
    path.pop();
    Ok(path)
}

/// A back end of a benchmark that needs a GPU.
pub struct GpuBackend {
    pub program: &'static str,
    /// Its name, for `--backend`.
    pub name: &'static str,
    /// The Cargo feature that builds it.
    pub feature: &'static str,
    pub gpu: Vendor,
}

pub const GPU_BACKENDS: [GpuBackend; 7] = [
    GpuBackend { program: "shmem-bench", name: "rocshmem", feature: "rocshmem", gpu: Amd },
    GpuBackend { program: "shmem-bench", name: "nvshmem", feature: "nvshmem", gpu: Nvidia },
    GpuBackend { program: "gin-bench", name: "nccl", feature: "cuda", gpu: Nvidia },
    GpuBackend { program: "gin-bench", name: "peer", feature: "cuda", gpu: Nvidia },
    GpuBackend { program: "gin-bench", name: "nvshmem", feature: "nvshmem", gpu: Nvidia },
    GpuBackend { program: "gups-bench", name: "cuda", feature: "cuda", gpu: Nvidia },
    GpuBackend { program: "gups-bench", name: "hip", feature: "hip", gpu: Amd },
];

/// How the running program was installed. This decides how a user can add a missing program.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Installation {
    /// It was built in a source checkout.
    Checkout,
    /// It was installed with `cargo xtask install`.
    Prefix,
    /// It was unpacked from an archive that `cargo xtask dist` made.
    Archive,
    /// It was installed with `cargo install`.
    Cargo,
}

impl Installation {
    pub fn current() -> Self {
        let program = std::env::current_exe().unwrap_or_default();
        if is_near(&program, 3, "share/modulefiles/farside") {
            Self::Prefix
        } else if is_near(&program, 3, "share/farside/results.schema.json") {
            Self::Archive
        } else if is_near(&program, 5, "xtask/start/Cargo.toml") {
            Self::Checkout
        } else {
            Self::Cargo
        }
    }

    /// Tells the user how to get `programs` with an optional Cargo feature. The text completes a
    /// sentence.
    pub fn remedy(self, programs: &[&str], feature: Option<&str>) -> String {
        let feature_option = match feature {
            Some(feature) => format!(" --features {feature}"),
            None => String::new(),
        };
        match (self, feature) {
            (Self::Checkout, _) => {
                format!("run `cargo xtask build{feature_option}` in the checkout")
            }
            (Self::Prefix, _) => format!(
                "run `cargo xtask install --prefix DIR{feature_option}` again in Farside's source \
                 folder"
            ),
            (Self::Cargo, _) => format!(
                "run `cargo install --git URL {}{feature_option}` with the URL of Farside's \
                 repository",
                programs.join(" ")
            ),
            (Self::Archive, None) => format!(
                "unpack {} again from an archive that was made for this machine's libraries",
                programs.join(", ")
            ),
            (Self::Archive, Some(feature)) => {
                format!("get an archive that was made with the {feature} feature")
            }
        }
    }
}

/// Whether `file` exists below one of the first `levels` ancestors of `program`.
fn is_near(program: &Path, levels: usize, file: &str) -> bool {
    program.ancestors().take(levels).any(|folder| folder.join(file).exists())
}

/// Tells the user how to install `programs`. The text completes a sentence.
pub fn install_hint(programs: &[&str]) -> String {
    Installation::current().remedy(programs, None)
}
