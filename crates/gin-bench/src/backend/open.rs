//! This module opens a named back end, or chooses one for `--backend auto`.

use super::connection::Connector;
#[cfg(feature = "cuda")]
use super::gpu;
use super::host::SharedMemory;
use super::kind::BackendKind;
use crate::team::AnyTeam;
use bench_core::{Backend, Collective, Error, Result, SharedError, Topology};
use gpu_toolkit::Vendor;
use results::{Warning, WarningCode};

impl BackendKind {
    /// Fails unless this build and this machine have what the back end needs. It is not collective.
    pub fn check_available(self) -> Result<()> {
        if !self.capabilities().runs_on_gpu {
            return Ok(());
        }
        #[cfg(feature = "cuda")]
        let available = gpu::check_available(self);
        #[cfg(not(feature = "cuda"))]
        let available = Err(
            "this build has no GPU code (build with --features cuda); --backend host needs none",
        );
        available.map_err(|cause| Error::system(format!("{} cannot run: {cause}", self.name())))
    }

    pub fn open(
        self,
        ranks: &AnyTeam,
        topology: &Topology,
    ) -> Result<Box<dyn Connector>, SharedError> {
        let team = ranks.as_team();
        team.agree(self.check_available())?;
        team.agree(self.check_job(ranks, topology))?;
        #[cfg(feature = "cuda")]
        if self.capabilities().runs_on_gpu {
            return gpu::open(self, ranks, topology);
        }
        Ok(Box::new(SharedMemory))
    }

    /// Fails if the job has more hosts or more ranks than the back end supports.
    fn check_job(self, ranks: &AnyTeam, topology: &Topology) -> Result<()> {
        let name = self.name();
        let capabilities = self.capabilities();
        if !capabilities.spans_hosts && !is_on_one_host(ranks, topology) {
            return Err(Error::usage(format!(
                "the {name} back end needs all ranks on one host; only nccl can use a network"
            )));
        }
        let size = ranks.as_team().size();
        if let Some(limit) = capabilities.max_ranks
            && size > limit
        {
            return Err(Error::usage(format!(
                "the job has {size} ranks, and the {name} back end supports at most {limit}"
            )));
        }
        Ok(())
    }
}

fn is_on_one_host(ranks: &AnyTeam, topology: &Topology) -> bool {
    topology.local_ranks().count() == ranks.as_team().size()
}

/// Opens the first back end that works. The `Backend` has a warning if a better one failed.
pub fn open_best(
    ranks: &AnyTeam,
    topology: &Topology,
) -> Collective<(Box<dyn Connector>, Backend)> {
    let mut failures = Vec::new();
    // A build without CUDA has only the host back end. Say so if the job could have used another.
    let could_use_gpu = Vendor::Nvidia.is_detected() || !is_on_one_host(ranks, topology);
    if cfg!(not(feature = "cuda"))
        && could_use_gpu
        && let Err(error) = BackendKind::Nccl.check_available()
    {
        failures.push(error.message);
    }

    for kind in BackendKind::auto_candidates(ranks.is_in_process()) {
        match kind.open(ranks, topology) {
            Ok(connector) => {
                let mut backend = kind.describe(ranks.is_in_process());
                if !failures.is_empty() {
                    let causes = failures.join("; and ");
                    let message = format!("auto chose {}, because {causes}", kind.name());
                    backend.warnings.push(Warning::new(WarningCode::PassedOver, message));
                }
                return Ok((connector, backend));
            }
            Err(error) => failures.push(error.to_string()),
        }
    }
    // The last resort's failure is reported first.
    failures.rotate_right(1);
    Ok(ranks.as_team().agree(Err(Error::usage(failures.join("; and "))))?)
}
