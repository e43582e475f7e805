//! MPI and OpenSHMEM libraries: how a binary names its own, and what each needs or gets wrong.
#![doc(hidden)]
#![forbid(unsafe_code)]

use Quirk::*;
use serde::{Deserialize, Serialize};

/// What `--build-info` prints, so that a front end can choose the launcher that fits a binary.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default)]
pub struct BuildInfo {
    pub program: String,
    pub version: String,
    pub library: Option<Library>,
    /// The back ends compiled in, as `--backend` names them.
    pub backends: Vec<String>,
    /// The names of original programs that it answers to through a link.
    pub drop_ins: Vec<String>,
}

#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default)]
pub struct Library {
    pub api: Api,
    /// The implementation and its version, such as `Open MPI v4.1.4` or `MPICH 4.0.2`.
    pub name: String,
    /// The shared object that the loader chose.
    pub path: Option<String>,
    /// The compiler wrapper that the binary was built with. Its launcher usually lies beside it.
    pub compiler: Option<String>,
    /// `name` as it was when the binary was built.
    pub built_for: Option<String>,
    /// For an OpenSHMEM that is part of an MPI: the shared object that the loader chose for that.
    pub mpi_path: Option<String>,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Api {
    #[default]
    Mpi,
    OpenShmem,
}

impl std::fmt::Display for Api {
    fn fmt(&self, out: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        self.serialize(out)
    }
}

/// Libraries that share a launcher's options and protocol.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Family {
    OpenMpi,
    /// MPICH and what derives from it, started by Hydra.
    Mpich,
    /// Cray's `mpiexec`, which starts Cray's libraries and MPICH.
    Pals,
    Other,
}

/// Something that a library is known to need or get wrong.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Quirk {
    /// `MPI_Compare_and_swap` can crash on an allocated window within one host.
    CasCrashes,
    /// The one-sided component `pt2pt` makes no window under `MPI_THREAD_MULTIPLE`.
    Pt2ptRefusesThreads,
    /// Threads queue for one channel unless `MPIR_CVAR_CH4_NUM_VCIS` opens more.
    ThreadsShareChannel,
    /// Debian's settings exclude the only components that make a window over TCP.
    PackageExcludesTcpWindows,
    /// Its launcher takes only names after `-hosts`.
    HostsTakeNoCounts,
    /// Its windows are named after the one-sided component, except by `sm`.
    NamesWindows,
    /// It finds symmetric static data in `/proc/self/maps`, so what is unmapped is not registered.
    ReadsMappings,
    /// Its memory hooks crash its OpenSHMEM at exit.
    MemoryHooksCrash,
    /// Its OpenSHMEM ignores `SHMEM_SYMMETRIC_SIZE`, and reads two other names, which must agree.
    IgnoresSymmetricSize,
    /// A 4-byte `shmem_atomic_compare_swap` can crash.
    NarrowCompareSwapCrashes,
    /// Threads' puts to global memory can be reported complete too early.
    EarlyQuietOnGlobalMemory,
    /// UCX prints warnings about its pools on stdout once SHMEM contexts have been used.
    UcxWarnsOnStdout,
    /// It exports OpenSHMEM's puts with a signal, and some of them only print an error.
    SignalsAreStubs,
    /// It takes GPU memory only if its GTL library is loaded and a variable turns that on.
    GpuNeedsGtl,
    /// It says that it takes GPU memory, though only some of its one-sided paths do.
    PartlyGpuAware,
}

/// One row of the table of libraries.
#[derive(Clone, Copy, Debug)]
pub struct Profile {
    /// The row applies if the text has any of these, in lower case, and the major version fits.
    marks: &'static [&'static str],
    fits_version: fn(Option<u32>) -> bool,
    pub family: Family,
    /// The first number after the mark.
    pub major_version: Option<u32>,
    /// Its launcher's names. Debian keeps several libraries in one folder, told apart by a suffix.
    pub launchers: &'static [&'static str],
    /// The PMI plugins of Slurm that it speaks, the best first.
    pub slurm_plugins: &'static [&'static str],
    /// How to start it, for messages.
    pub launch_advice: &'static str,
    /// How to make it serve one-sided operations while the program computes.
    pub progress_advice: &'static str,
    /// How to make it take GPU memory.
    pub gpu_advice: &'static str,
    /// How to get a window where it refuses one.
    pub window_advice: Option<&'static str>,
    /// The settings that stop it from pinning ranks.
    pub unbind: &'static [(&'static str, &'static str)],
    /// The starts of the variables by which a user binds its ranks.
    pub bindings: &'static [&'static str],
    /// The variable that makes it name its libfabric provider while it starts.
    pub summary_variable: Option<&'static str>,
    quirks: &'static [Quirk],
}

const UNKNOWN: Profile = Profile {
    marks: &[],
    fits_version: |_| true,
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
    marks: &["open mpi", "open-mpi", "openrte"],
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
    quirks: &[IgnoresSymmetricSize, MemoryHooksCrash, PackageExcludesTcpWindows],
    ..UNKNOWN
};

const MPICH: Profile = Profile {
    marks: &["mpich"],
    family: Family::Mpich,
    launchers: &["mpiexec.mpich", "mpiexec", "mpiexec.hydra"],
    slurm_plugins: &["pmi2"],
    launch_advice: "MPICH's mpiexec (mpirun.mpich on Debian) or srun --mpi=pmi2",
    progress_advice: "set MPIR_CVAR_ASYNC_PROGRESS=1, and leave a CPU free for each rank's thread",
    gpu_advice: "use one that was configured --with-cuda or --with-hip, and set MPIR_CVAR_ENABLE_GPU=1",
    summary_variable: Some("MPIR_CVAR_DEBUG_SUMMARY"),
    quirks: &[ThreadsShareChannel],
    ..UNKNOWN
};

const FROM_MPICH: Profile =
    Profile { marks: &["hydra"], launch_advice: UNKNOWN.launch_advice, quirks: &[], ..MPICH };

const CRAY_PLUGINS: &[&str] = &["cray_shasta", "pmi2"];

/// The first row that applies counts.
const LIBRARIES: [Profile; 13] = [
    Profile {
        fits_version: |major| major >= Some(5),
        quirks: &[
            IgnoresSymmetricSize,
            NamesWindows,
            ReadsMappings,
            UcxWarnsOnStdout,
            SignalsAreStubs,
            PartlyGpuAware,
        ],
        ..OPEN_MPI
    },
    Profile {
        fits_version: |major| major == Some(4),
        quirks: &[
            IgnoresSymmetricSize,
            MemoryHooksCrash,
            PackageExcludesTcpWindows,
            CasCrashes,
            NamesWindows,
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
        marks: &["cray mpich"],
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
        marks: &["intel(r) mpi"],
        progress_advice: "set I_MPI_ASYNC_PROGRESS=1, and leave a CPU free for each rank's thread",
        gpu_advice: "set I_MPI_OFFLOAD=1",
        unbind: &[("I_MPI_PIN", "0")],
        bindings: &["I_MPI_PIN"],
        quirks: &[HostsTakeNoCounts],
        summary_variable: Some("I_MPI_DEBUG"),
        ..FROM_MPICH
    },
    Profile {
        marks: &["mvapich"],
        unbind: &[("MV2_ENABLE_AFFINITY", "0"), ("MVP_ENABLE_AFFINITY", "0")],
        bindings: &["MV2_CPU_", "MVP_CPU_", "MV2_ENABLE_AFFINITY", "MVP_ENABLE_AFFINITY"],
        ..FROM_MPICH
    },
    FROM_MPICH,
    Profile { marks: &["mpiexec version"], family: Family::Pals, ..UNKNOWN },
    Profile {
        marks: &["sandia"],
        slurm_plugins: &["pmi2", "pmix"],
        launch_advice: "its oshrun, with OSHRUN_LAUNCHER set to a launcher of its own PMI, such as mpiexec.hydra",
        ..UNKNOWN
    },
    Profile { marks: &["osss"], slurm_plugins: &["pmix"], ..UNKNOWN },
    Profile { marks: &["oshmpi"], slurm_plugins: &["pmi2"], ..FROM_MPICH },
    // Last, for another library's text may name a folder or an option after Cray.
    Profile { marks: &["cray"], slurm_plugins: CRAY_PLUGINS, ..UNKNOWN },
];

impl Profile {
    /// The row for a library's name, or for a launcher's `--version` text.
    pub fn of(text: &str) -> Self {
        let text = text.to_lowercase();
        let applies = |row: &Self| {
            let start = row.marks.iter().filter_map(|mark| text.find(mark)).min()?;
            let mut numbers = text[start..].split(|c: char| !c.is_ascii_digit());
            let major_version = numbers.find_map(|number| number.parse().ok());
            (row.fits_version)(major_version).then_some(Self { major_version, ..*row })
        };
        LIBRARIES.iter().find_map(applies).unwrap_or(UNKNOWN)
    }

    pub fn has(&self, quirk: Quirk) -> bool {
        self.quirks.contains(&quirk)
    }

    /// Whether `launcher` starts this library's programs. Open MPI's major versions do not mix.
    pub fn is_started_by(&self, launcher: &Self) -> bool {
        match (self.family, self.major_version) {
            (Family::Other, _) => true,
            (Family::Mpich, _) if launcher.family == Family::Pals => true,
            (Family::OpenMpi, Some(major)) if launcher.major_version != Some(major) => false,
            (family, _) => family == launcher.family,
        }
    }
}

impl Library {
    pub fn profile(&self) -> Profile {
        Profile::of(&self.name)
    }

    /// Why the binary must not run on this library: it is another make or major version than the
    /// one built for, or half of one installation and half of another.
    pub fn mismatch(&self) -> Option<String> {
        let identity = |name: &str| (Profile::of(name).marks, Profile::of(name).major_version);
        let folder = |path: &String| Some(std::fs::canonicalize(path).ok()?.parent()?.to_owned());
        let (name, path) = (&self.name, self.path.as_ref()?);
        let cause = match (&self.built_for, &self.mpi_path) {
            _ if std::env::var_os("FARSIDE_ANY_LIBRARY").is_some() => return None,
            (Some(built), mpi) if identity(built) != identity(name) => {
                let path = mpi.as_ref().unwrap_or(path);
                format!("this binary was built for {built}, but the loader chose {name} ({path})")
            }
            (_, Some(mpi)) if folder(mpi) != folder(path) => {
                format!("the loader mixed the OpenSHMEM {path} with another installation's {mpi}")
            }
            _ => return None,
        };
        Some(format!(
            "{cause}; unload that module or take it out of LD_LIBRARY_PATH, or build for it (set \
             FARSIDE_ANY_LIBRARY=1 if the two are compatible)"
        ))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn libraries_and_launchers_are_told_apart_by_what_they_print() {
        for (text, family, major) in [
            ("Open MPI v4.1.4", Family::OpenMpi, Some(4)),
            ("OpenSHMEM 1.4 of Open MPI 5.0.11", Family::OpenMpi, Some(5)),
            ("mpirun (OpenRTE) 4.1.4\n\nReport bugs to www.open-mpi.org", Family::OpenMpi, Some(4)),
            ("http://www.open-mpi.org/", Family::OpenMpi, None),
            ("MPICH 4.0.2", Family::Mpich, Some(4)),
            ("HYDRA build details:\n Version: 4.0.2", Family::Mpich, Some(4)),
            ("Intel(R) MPI Library 2021.11 for Linux* OS", Family::Mpich, Some(2021)),
            ("HYDRA build details:\n Version: 4.2\n CC: /opt/cray/cc", Family::Mpich, Some(4)),
            ("mpiexec version 1.8.0 revision 3f0c", Family::Pals, Some(1)),
            ("Sandia OpenSHMEM", Family::Other, None),
        ] {
            let profile = Profile::of(text);
            assert_eq!((profile.family, profile.major_version), (family, major), "{text}");
        }
    }

    #[test]
    fn another_major_version_of_open_mpi_is_the_wrong_launcher() {
        let [four, five, any, mpich, hydra] =
            ["Open MPI 4.1", "Open MPI 5.0", "Open MPI", "MPICH 4.0", "HYDRA 3.4"].map(Profile::of);
        assert!(four.is_started_by(&four) && any.is_started_by(&five));
        assert!(!five.is_started_by(&four));
        assert!(!mpich.is_started_by(&four) && !four.is_started_by(&mpich));
        assert!(mpich.is_started_by(&hydra));
    }

    #[test]
    fn another_make_or_major_version_is_a_mismatch_and_an_update_is_not() {
        let is_refused = |built: &str, name: &str| {
            let (built_for, path) = (Some(built.into()), Some("/lib/libmpi.so".into()));
            Library { name: name.into(), built_for, path, ..Library::default() }
                .mismatch()
                .is_some()
        };
        assert!(is_refused("Open MPI v4.1.4", "Open MPI v5.0.1"));
        assert!(is_refused("MPICH 4.0.2", "MVAPICH 4.1"));
        assert!(is_refused("MPICH 5.0.2", "Intel(R) MPI Library 2021.11"));
        assert!(!is_refused("Open MPI v4.1.4", "Open MPI v4.1.8"));
    }

    #[test]
    fn a_fault_belongs_to_its_own_versions() {
        let crashes = |name| Profile::of(name).has(CasCrashes);
        let names = ["Open MPI v4.1.4", "Open MPI v5.0.11", "MPICH 4.0.2"];
        assert_eq!(names.map(crashes), [true, false, false]);
    }
}
