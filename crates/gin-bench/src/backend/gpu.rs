//! This module is the `nccl` and `peer` back ends, which run the loops on an NVIDIA GPU.
//!
//! `nccl` sends through NCCL's GPU-initiated networking (GIN). `peer` uses ordinary loads and
//! stores to the other ranks' GPU memory. `Team::agree` is a collective call that gives every rank
//! an error if any rank has one.

use super::connection::{Connection, Connector, MessagesOfBlock, observed_transport, wait_error};
use super::kind::BackendKind;
use crate::team::AnyTeam;
use bench_core::{
    Collective, Compiling, Description, Error, Observations, Rank, Result, SharedError, Team,
    Timing, Topology, Work, Workers,
};
use gpu_kernels::gin::gpu::{Endpoint, GinType, NCCL_KERNELS, NcclLibrary, PeerMapping, RankInJob};
use gpu_kernels::gin::{BufferRole, ConnectionConfig, KernelLaunch, MemoryType};
use gpu_runtime::cuda::{self, CudaGpu};
use results::{Warning, WarningCode};
use std::cell::{Cell, OnceCell, Ref, RefCell};

pub fn check_available(kind: BackendKind) -> Result<(), String> {
    cuda::require_driver_for_kernels()?;
    cuda::device_count()?;
    if kind == BackendKind::Nccl {
        NcclLibrary::open()?;
    }
    Ok(())
}

pub fn open(
    kind: BackendKind,
    ranks: &AnyTeam,
    topology: &Topology,
) -> Result<Box<dyn Connector>, SharedError> {
    let team = ranks.as_team();
    let cannot_run = |cause: String| Error::system(format!("{} cannot run: {cause}", kind.name()));

    let uses_one_gpu = ranks.is_in_process() && kind.capabilities().threads_can_share_device;
    let gpu_index = if uses_one_gpu { 0 } else { topology.local_index() };
    let gpu = team.agree(CudaGpu::open(gpu_index).map_err(cannot_run))?;
    let uuid = team.agree(gpu.uuid().map_err(cannot_run))?;
    let local_uuids = team.all_gather_values_within(topology.ranks_on_machine(), &uuid);
    let ranks_per_gpu = team.max(local_uuids.iter().filter(|&other| *other == uuid).count());
    if !uses_one_gpu {
        team.agree(check_gpu_sharing(kind, ranks_per_gpu).map_err(cannot_run))?;
    }

    // Both back ends' kernels are compiled for the same architectures.
    let any_rank_needs_jit = team.any(gpu.needs_jit(NCCL_KERNELS));
    let _compiling = if any_rank_needs_jit { Some(Compiling::begin()) } else { None };

    let job = RankInJob { rank: team.rank() as u32, size: team.size() as u32 };
    let mut nccl_version = None;
    let endpoint = if kind == BackendKind::Nccl {
        let library = team.agree(NcclLibrary::open().map_err(cannot_run))?;
        nccl_version = Some(library.version());
        let own_id = if team.rank() == 0 { library.unique_id().map(Some) } else { Ok(None) };
        let unique_id: Vec<u8> = team.broadcast_value(team.agree(own_id.map_err(cannot_run))?);
        Endpoint::nccl(gpu, job, library, &unique_id)
    } else if ranks.is_in_process() {
        Endpoint::peer(gpu, job, PeerMapping::SameProcess)
    } else {
        Endpoint::peer(gpu, job, PeerMapping::Ipc)
    };
    let endpoint = team.agree_after_collective(endpoint.map_err(cannot_run))?;
    Ok(Box::new(GpuConnector {
        endpoint: RefCell::new(endpoint),
        nccl_version,
        ranks_per_gpu,
        has_unfinished_case: Cell::new(false),
    }))
}

/// Two processes on one GPU would take turns, and a ping-pong would measure the GPU's scheduler.
fn check_gpu_sharing(kind: BackendKind, ranks_per_gpu: usize) -> Result<(), String> {
    let nccl_allows_it = kind == BackendKind::Nccl
        && std::env::var("NCCL_MULTI_RANK_GPU_ENABLE").is_ok_and(|value| value == "1");
    if ranks_per_gpu > 1 && !nccl_allows_it {
        return Err("two ranks have the same GPU; give each its own, or run one process with \
                    --backend peer --in-process"
            .into());
    }
    Ok(())
}

struct GpuConnector {
    endpoint: RefCell<Endpoint>,
    nccl_version: Option<String>,
    /// The largest number of ranks that use one GPU.
    ranks_per_gpu: usize,
    /// This stays set if a case ends in an error.
    has_unfinished_case: Cell<bool>,
}

impl Connector for GpuConnector {
    fn check_memory(&self, config: &ConnectionConfig) -> Result<()> {
        if !config.uses(MemoryType::Device) {
            return Ok(());
        }
        let needed = config.bytes.saturating_mul(self.ranks_per_gpu as u64);
        let outcome = self.endpoint.borrow().gpu().require_free_memory(needed);
        outcome.map_err(|cause| Error::usage(format!("{cause}; lower -e or --sizes")))
    }

    fn connect<'a>(
        &'a self,
        _: &'a AnyTeam,
        config: &ConnectionConfig,
        rank: &Rank,
    ) -> Collective<Box<dyn Connection + 'a>> {
        let team = rank.team;
        self.has_unfinished_case.set(true);
        // A rank that fails skips the remaining all-gathers, and goes straight to the agreement
        // below. Each all-gather therefore starts with an agreement that can match that one. If it
        // reports a failure, the empty result makes this rank's `connect` fail too.
        let other_ranks_failure = OnceCell::new();
        let all_gather = |bytes: &[u8]| match team.agree(Ok(())) {
            Ok(()) => team.all_gather(&bytes.to_vec()),
            Err(error) => {
                _ = other_ranks_failure.set(error);
                Vec::new()
            }
        };
        let outcome = self.endpoint.borrow_mut().connect(config, &all_gather);
        if let Some(error) = other_ranks_failure.into_inner() {
            return Err(error.into());
        }
        let is_new = team.agree_after_collective(outcome.map_err(Error::system))?;
        Ok(Box::new(GpuConnection { connector: self, endpoint: self.endpoint.borrow(), is_new }))
    }

    fn describe(&self, description: &mut Description) {
        let endpoint = self.endpoint.borrow();
        description.gpu = Some(endpoint.gpu().name().to_owned());
        description.gpu_address = endpoint.gpu().pci_address();
        if let Ok(version) = cuda::driver_version() {
            description.runtime.insert("cuda_driver".to_owned(), version);
        }
        let Some(version) = &self.nccl_version else { return };
        description.runtime.insert("nccl".to_owned(), version.clone());
        if self.ranks_per_gpu > 1 {
            let message = "several NCCL ranks share one GPU, so these results do not describe a \
                           link between two GPUs; give each rank its own";
            description.warnings.push(Warning::new(WarningCode::SharedGpu, message));
        }
    }

    fn close(self: Box<Self>, team: &dyn Team) {
        // After a timeout, shutting down could hang on the same stalled queue.
        if team.any(self.has_unfinished_case.get()) {
            std::mem::forget(self);
            return;
        }
        // An error does not matter here. The results are saved, and the process is about to exit.
        _ = self.endpoint.into_inner().close(&|bytes| team.all_gather(&bytes.to_vec()));
    }
}

struct GpuConnection<'a> {
    connector: &'a GpuConnector,
    endpoint: Ref<'a, Endpoint>,
    is_new: bool,
}

impl GpuConnection<'_> {
    fn run(&self, launch: KernelLaunch, on_progress: &dyn Fn()) -> Result<f64> {
        let outcome = self.endpoint.run(launch, on_progress).map_err(Error::system)?;
        outcome.map_err(|report| wait_error(report, &launch.args, self))
    }
}

impl Connection for GpuConnection<'_> {
    fn write(&self, role: BufferRole, offset: u64, data: &[u8]) -> Result<()> {
        self.endpoint.buffer(role).write(offset, data).map_err(Error::system)
    }

    fn read(&self, role: BufferRole, offset: u64, data: &mut [u8]) -> Result<()> {
        self.endpoint.buffer(role).read(offset, data).map_err(Error::system)
    }

    fn run_timed(
        &self,
        launch: Option<KernelLaunch>,
        messages: MessagesOfBlock,
        workers: &mut Workers,
    ) -> Result<Timing> {
        let tick = || workers.rank.tick();
        workers.time_device(|| {
            let Some(launch) = launch else { return Ok((Work::default(), 0.0)) };
            let seconds = self.run(launch, &tick)?;
            tick();
            let operations = (0..launch.args.blocks).map(messages).sum();
            Ok((Work::new(operations, launch.args.size), seconds))
        })
    }

    fn run_untimed(&self, launch: KernelLaunch) -> Result<()> {
        self.run(launch, &|| ())?;
        Ok(())
    }

    fn needs_test(&self) -> bool {
        self.is_new
    }

    fn is_reused(&self) -> bool {
        true
    }

    fn timeout_advice(&self) -> String {
        match (&self.connector.nccl_version, self.endpoint.gin_type()) {
            (Some(version), Some(gin_type)) => format!(
                "NCCL {version}, GIN back end {gin_type}: try NCCL_DEBUG=INFO, or another \
                 NCCL_GIN_TYPE (2 is the proxy, and 3 is GDAKI)"
            ),
            _ => "on the peer back end, all ranks' kernels must be able to run at once".into(),
        }
    }

    fn close(self: Box<Self>) -> Result<Observations> {
        self.connector.has_unfinished_case.set(false);
        let Some(gin_type) = self.endpoint.gin_type() else {
            return Ok(observed_transport("GPU peer memory"));
        };
        // The proxy can also run over sockets, so its traffic may not pass through a NIC.
        let path = if gin_type == GinType::Proxy { "NCCL's network layer" } else { "a NIC" };
        let mut observations =
            observed_transport(&format!("NCCL GIN ({gin_type}), through {path}"));
        observations.details.insert("gin_backend".to_owned(), gin_type.to_string().as_str().into());
        if self.endpoint.proxy_shares_cpu() {
            let message = "NCCL's proxy thread shares this rank's only CPU; give each rank two or \
                           more (mpirun --bind-to none, srun -c 2)";
            observations.warnings.push(Warning::new(WarningCode::Oversubscribed, message));
        }
        Ok(observations)
    }
}
