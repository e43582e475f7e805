//! This module defines a row of the table of libraries.

/// A group of libraries whose launchers take the same options and speak the same protocol.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Family {
    OpenMpi,
    /// MPICH and its derivatives, whose launcher is Hydra.
    Mpich,
    /// Cray's `mpiexec`, which starts Cray's libraries and MPICH.
    Pals,
    Other,
}

/// A known bug or special requirement of a library.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Quirk {
    /// `MPI_Compare_and_swap` can crash on an allocated window within one host.
    CasCrashes,
    /// The one-sided component `pt2pt` cannot create a window under `MPI_THREAD_MULTIPLE`.
    Pt2ptRefusesThreads,
    /// Its calls are slower at the thread level `FUNNELED` than at `SINGLE`, for example because it
    /// takes locks. At `SINGLE`, it does not depend on being the only thread of the process.
    ///
    /// According to their source code, Open MPI 4 then takes all the locks of `MULTIPLE`, Open MPI 5
    /// makes the UCX workers of `osc/ucx` thread-safe, and Sandia OpenSHMEM adds memory barriers.
    /// MPICH takes locks only at `MULTIPLE`.
    FunneledIsSlower,
    /// All threads share one channel (VCI) unless `MPIR_CVAR_CH4_NUM_VCIS` opens more.
    ThreadsShareChannel,
    /// Debian's configuration disables the only components that can create a window over TCP.
    PackageExcludesTcpWindows,
    /// The launcher's `-hosts` option takes only names, and no rank counts.
    HostsTakeNoCounts,
    /// The name of a window shows which one-sided component created it. `sm` sets no name.
    NamesWindows,
    /// On the one-sided component `sm`, `MPI_Win_wait` returns early or hangs after a second post with
    /// `MPI_MODE_NOCHECK`.
    SmFailsUncheckedPosts,
    /// The library finds symmetric static data in `/proc/self/maps`, so it does not register data
    /// that has been unmapped.
    ReadsMappings,
    /// The library's memory hooks make its OpenSHMEM crash at exit.
    MemoryHooksCrash,
    /// Its OpenSHMEM ignores `SHMEM_SYMMETRIC_SIZE`. It reads two other variables, which must agree.
    IgnoresSymmetricSize,
    /// A 4-byte `shmem_atomic_compare_swap` can crash.
    NarrowCompareSwapCrashes,
    /// With several threads, puts to global memory can be reported as complete too early.
    EarlyQuietOnGlobalMemory,
    /// UCX prints warnings about its memory pools on stdout once SHMEM contexts have been used.
    UcxWarnsOnStdout,
    /// The library exports OpenSHMEM's put-with-signal routines, but some only print an error.
    SignalsAreStubs,
    /// The library accepts GPU memory only if its GTL library is loaded and a variable enables it.
    GpuNeedsGtl,
    /// The library reports GPU support, but only some of its one-sided components have it.
    PartlyGpuAware,
}

/// What Farside knows about one library, or about one launcher.
#[derive(Clone, Copy, Debug)]
pub struct Profile {
    /// The row matches a lower-case text that contains one of these, if the version matches too.
    pub(crate) keywords: &'static [&'static str],
    pub(crate) matches_version: fn(Option<u32>) -> bool,
    pub family: Family,
    /// The first number after the keyword.
    pub major_version: Option<u32>,
    /// The names of its launcher. Debian installs several in one folder, each with its own suffix.
    pub launchers: &'static [&'static str],
    /// The Slurm PMI plugins that its usual builds support, with the best one first.
    pub(crate) slurm_plugins: &'static [&'static str],
    /// Advice for messages: how to launch its programs.
    pub launch_advice: &'static str,
    /// Advice for messages: how to enable asynchronous progress.
    pub progress_advice: &'static str,
    /// Advice for messages: how to enable GPU support.
    pub gpu_advice: &'static str,
    /// Advice for messages: what to do if it cannot create a window.
    pub window_advice: Option<&'static str>,
    /// The variables and values that turn off its own CPU binding.
    pub unbind: &'static [(&'static str, &'static str)],
    /// The prefixes of the variables with which a user binds its ranks to CPUs.
    pub bindings: &'static [&'static str],
    /// The variable that makes it print its libfabric provider during initialisation.
    pub summary_variable: Option<&'static str>,
    pub(crate) quirks: &'static [Quirk],
}

impl Profile {
    pub fn has(&self, quirk: Quirk) -> bool {
        self.quirks.contains(&quirk)
    }

    /// Whether `launcher` can start this library's programs.
    pub fn is_started_by(&self, launcher: &Self) -> bool {
        match self.family {
            Family::Other => true,
            Family::Mpich => matches!(launcher.family, Family::Mpich | Family::Pals),
            Family::Pals => launcher.family == Family::Pals,
            Family::OpenMpi => {
                // The major versions of Open MPI cannot start each other's programs.
                let is_same_version =
                    self.major_version.is_none() || self.major_version == launcher.major_version;
                launcher.family == Family::OpenMpi && is_same_version
            }
        }
    }
}
