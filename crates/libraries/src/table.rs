//! This module is the table of libraries. Support for Cray's libraries follows their manuals and is
//! untested.

use crate::Quirk::*;
use crate::{Family, Profile};

/// The row for a library that no other row matches.
pub const UNKNOWN: Profile = Profile {
    keywords: &[],
    matches_version: |_| true,
    family: Family::Other,
    major_version: None,
    launchers: &["mpiexec", "mpirun"],
    slurm_plugins: &["pmix", "pmi2"],
    launch_advice: "that library's own launcher",
    progress_advice: "look for asynchronous progress in the library's manual",
    gpu_advice: "use a build with GPU support",
    window_advice: None,
    unbind: &[],
    bindings: &[],
    summary_variable: None,
    quirks: &[],
};

const OPEN_MPI: Profile = Profile {
    keywords: &["open mpi", "open-mpi", "openrte"],
    family: Family::OpenMpi,
    launchers: &["mpirun.openmpi", "mpirun"],
    slurm_plugins: &["pmix"],
    launch_advice: "Open MPI's mpirun (mpirun.openmpi on Debian) or srun --mpi=pmix",
    progress_advice: "Open MPI has no general switch for that, so choose a component that needs \
                      none: OMPI_MCA_osc=rdma or ucx on an RDMA network, or sm within a host",
    gpu_advice: "use one that was configured --with-cuda or --with-rocm, and for CUDA set \
                 OMPI_MCA_opal_cuda_support=1",
    window_advice: Some(
        "none of the one-sided components that Open MPI may use can make this window; launch with \
         --mca osc ucx (Open MPI 4 also has pt2pt, for one thread), or within one host with \
         --mca osc sm and --window-kind allocate",
    ),
    bindings: &[
        "OMPI_MCA_hwloc_base_binding_policy",
        "OMPI_MCA_rmaps_rank_file_path",
        "PRTE_MCA_hwloc_default_binding_policy",
    ],
    quirks: &[FunneledIsSlower, IgnoresSymmetricSize, MemoryHooksCrash, PackageExcludesTcpWindows],
    ..UNKNOWN
};

const MPICH: Profile = Profile {
    keywords: &["mpich"],
    family: Family::Mpich,
    launchers: &["mpiexec.mpich", "mpiexec", "mpiexec.hydra"],
    slurm_plugins: &["pmi2"],
    launch_advice: "MPICH's mpiexec (mpirun.mpich on Debian) or srun --mpi=pmi2 (pmix for a build with PMIx)",
    progress_advice: "set MPIR_CVAR_ASYNC_PROGRESS=1, and leave a CPU free for each rank's thread",
    gpu_advice: "use one that was configured --with-cuda or --with-hip, and set MPIR_CVAR_ENABLE_GPU=1",
    summary_variable: Some("MPIR_CVAR_DEBUG_SUMMARY"),
    quirks: &[ThreadsShareChannel],
    ..UNKNOWN
};

const MPICH_DERIVATIVE: Profile =
    Profile { keywords: &["hydra"], launch_advice: UNKNOWN.launch_advice, quirks: &[], ..MPICH };

const CRAY_PLUGINS: &[&str] = &["cray_shasta", "pmi2"];

/// A library gets the first row that matches it.
pub const LIBRARIES: [Profile; 13] = [
    Profile {
        matches_version: |major| major >= Some(5),
        quirks: &[
            FunneledIsSlower,
            IgnoresSymmetricSize,
            NamesWindows,
            SmFailsUncheckedPosts,
            ReadsMappings,
            UcxWarnsOnStdout,
            SignalsAreStubs,
            PartlyGpuAware,
        ],
        ..OPEN_MPI
    },
    Profile {
        matches_version: |major| major == Some(4),
        quirks: &[
            FunneledIsSlower,
            IgnoresSymmetricSize,
            MemoryHooksCrash,
            PackageExcludesTcpWindows,
            CasCrashes,
            NamesWindows,
            SmFailsUncheckedPosts,
            ReadsMappings,
            PartlyGpuAware,
            Pt2ptRefusesThreads,
            NarrowCompareSwapCrashes,
            EarlyQuietOnGlobalMemory,
        ],
        ..OPEN_MPI
    },
    OPEN_MPI,
    Profile {
        keywords: &["cray mpich"],
        slurm_plugins: CRAY_PLUGINS,
        summary_variable: None,
        progress_advice: "set MPICH_ASYNC_PROGRESS=1, and leave a CPU free for each rank's thread",
        gpu_advice: "set MPICH_GPU_SUPPORT_ENABLED=1, and link or preload its GTL library \
                     (libmpi_gtl_cuda.so or libmpi_gtl_hsa.so; see the craype-accel modules)",
        quirks: &[ThreadsShareChannel, GpuNeedsGtl],
        ..MPICH
    },
    MPICH,
    Profile {
        keywords: &["intel(r) mpi"],
        progress_advice: "set I_MPI_ASYNC_PROGRESS=1, and leave a CPU free for each rank's thread",
        gpu_advice: "set I_MPI_OFFLOAD=1",
        unbind: &[("I_MPI_PIN", "0")],
        bindings: &["I_MPI_PIN"],
        quirks: &[HostsTakeNoCounts],
        summary_variable: Some("I_MPI_DEBUG"),
        ..MPICH_DERIVATIVE
    },
    Profile {
        keywords: &["mvapich"],
        unbind: &[("MV2_ENABLE_AFFINITY", "0"), ("MVP_ENABLE_AFFINITY", "0")],
        bindings: &["MV2_CPU_", "MVP_CPU_", "MV2_ENABLE_AFFINITY", "MVP_ENABLE_AFFINITY"],
        ..MPICH_DERIVATIVE
    },
    MPICH_DERIVATIVE,
    Profile { keywords: &["mpiexec version"], family: Family::Pals, ..UNKNOWN },
    Profile {
        keywords: &["sandia"],
        slurm_plugins: &["pmi2", "pmix"],
        launch_advice: "its oshrun, with OSHRUN_LAUNCHER set to a launcher of its own PMI, such as mpiexec.hydra",
        quirks: &[FunneledIsSlower],
        ..UNKNOWN
    },
    Profile { keywords: &["osss"], slurm_plugins: &["pmix"], ..UNKNOWN },
    Profile { keywords: &["oshmpi"], slurm_plugins: &["pmi2"], ..MPICH_DERIVATIVE },
    // This row is last, because another library's version text may contain `cray` in a path.
    Profile { keywords: &["cray"], slurm_plugins: CRAY_PLUGINS, ..UNKNOWN },
];
