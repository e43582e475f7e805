//! This module starts the ranks, opens the back end among them, and shuts both down.
//!
//! The ranks are MPI processes, or threads under `--in-process`. The *back end* (`nccl`, `peer` or
//! `host`) owns the buffers and runs the kernels.

use crate::axes::{THREAD_RANKS, is_in_process};
use crate::backend::{self, BackendKind, Connection, Connector};
use crate::kernel_spec::KernelSpec;
use crate::team::AnyTeam;
use crate::{buffers, experts};
use bench_core::{
    Backend, Case, Collective, Description, Plan, Rank, Request, Result, Runtime, StartThread,
    Team, Topology,
};
use gpu_kernels::gin::{ConnectionConfig, Loop};

/// Returns the back end to plan for. For `auto` this is a guess, and the ranks make the final
/// choice together in `attach`.
pub fn expected_backend(request: &Request) -> Result<Backend> {
    let in_process = is_in_process(request);
    let kind = BackendKind::requested(request)?.unwrap_or_else(|| BackendKind::guess(in_process));
    Ok(kind.describe(in_process))
}

pub struct GinRuntime {
    team: AnyTeam,
    /// `attach` sets this.
    connector: Option<Box<dyn Connector>>,
}

impl GinRuntime {
    fn connector(&self) -> &dyn Connector {
        self.connector.as_deref().expect("cases run only after attach")
    }

    pub fn connect(
        &self,
        config: &ConnectionConfig,
        rank: &Rank,
    ) -> Collective<Box<dyn Connection + '_>> {
        self.connector().connect(&self.team, config, rank)
    }
}

impl Runtime for GinRuntime {
    fn start(plan: Option<&Plan>) -> Result<Self> {
        #[cfg(feature = "mpi")]
        let team = AnyTeam::Processes(mpi_runtime::Mpi::start(None)?);
        #[cfg(not(feature = "mpi"))]
        let team = AnyTeam::Alone;
        let runtime = Self { team, connector: None };

        // A user who tries a back end without a launcher should learn first that it cannot run.
        if runtime.team().size() == 1
            && let Some(plan) = plan
            && let Some(kind) = BackendKind::requested(&plan.request)?
            && let Err(error) = kind.check_available()
        {
            runtime.finish();
            return Err(error);
        }
        Ok(runtime)
    }

    fn in_process(request: &Request) -> Option<(usize, StartThread<Self>)> {
        if !is_in_process(request) {
            return None;
        }
        let ranks = request.given(&THREAD_RANKS).map_or(2, |given| given[0]);
        Some((ranks, |threads| Self { team: AnyTeam::Threads(threads), connector: None }))
    }

    fn team(&self) -> &dyn Team {
        self.team.as_team()
    }

    fn attach(&mut self, request: &Request, topology: &Topology) -> Collective<Option<Backend>> {
        if let Some(kind) = BackendKind::requested(request)? {
            self.connector = Some(kind.open(&self.team, topology)?);
            return Ok(None);
        }
        let (connector, chosen) = backend::open_best(&self.team, topology)?;
        self.connector = Some(connector);
        Ok(Some(chosen))
    }

    fn require_room(&self, case: &Case) -> Result<()> {
        let spec = KernelSpec::new(&case.params);
        let config = match spec.loop_type {
            Loop::Dispatch => experts::connection_config(&case.params)?,
            _ => buffers::connection_config(&spec, &case.params),
        };
        self.connector().check_memory(&config)
    }

    fn describe(&self) -> Description {
        let mut description = match &self.team {
            #[cfg(feature = "mpi")]
            AnyTeam::Processes(mpi) => mpi.describe(),
            AnyTeam::Threads(_) | AnyTeam::Alone => Description::default(),
        };
        if let Some(connector) = &self.connector {
            connector.describe(&mut description);
        }
        description
    }

    fn finish(self) {
        if let Some(connector) = self.connector {
            connector.close(self.team.as_team());
        }
        #[cfg(feature = "mpi")]
        if let AnyTeam::Processes(mpi) = self.team {
            mpi.finish();
        }
    }
}
