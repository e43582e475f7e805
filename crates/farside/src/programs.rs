//! The benchmark programs, and how to get them.

use crate::machine::Gpu;

/// The benchmark programs. Each has its crate's name.
pub const BENCHMARKS: [&str; 4] = ["shmem-bench", "mpi-rma-bench", "gin-bench", "gups-bench"];

/// A back end that needs a GPU.
pub struct GpuBackend {
    /// The program that has it.
    pub program: &'static str,
    /// Its name, for `--backend`.
    pub name: &'static str,
    /// The Cargo feature that builds it.
    pub feature: &'static str,
    /// The GPU that it runs on.
    pub gpu: Gpu,
}

/// Every such back end.
pub const GPU_BACKENDS: [GpuBackend; 5] = [
    GpuBackend { program: "shmem-bench", name: "rocshmem", feature: "rocshmem", gpu: Gpu::Amd },
    GpuBackend { program: "gin-bench", name: "nccl", feature: "cuda", gpu: Gpu::Nvidia },
    GpuBackend { program: "gin-bench", name: "peer", feature: "cuda", gpu: Gpu::Nvidia },
    GpuBackend { program: "gups-bench", name: "cuda", feature: "cuda", gpu: Gpu::Nvidia },
    GpuBackend { program: "gups-bench", name: "hip", feature: "hip", gpu: Gpu::Amd },
];

/// The way to get `programs`, as the end of a sentence.
pub fn install_hint(programs: &[&str]) -> String {
    format!(
        "run `cargo install --git URL {}` with the URL of Farside's repository, \
         or `cargo xtask build` in a checkout",
        programs.join(" ")
    )
}
