//! This module holds the team of ranks, which may be MPI processes or threads.

use bench_core::{SingleRank, Team, ThreadTeam};

pub enum AnyTeam {
    #[cfg(feature = "mpi")]
    Processes(mpi_runtime::Mpi),
    Threads(ThreadTeam),
    /// A process of a build without MPI that has only an error to report.
    #[cfg_attr(feature = "mpi", expect(dead_code))]
    Alone,
}

impl AnyTeam {
    pub fn as_team(&self) -> &dyn Team {
        match self {
            #[cfg(feature = "mpi")]
            Self::Processes(mpi) => mpi,
            Self::Threads(threads) => threads,
            Self::Alone => &SingleRank,
        }
    }

    pub fn is_in_process(&self) -> bool {
        matches!(self, Self::Threads(_))
    }
}
