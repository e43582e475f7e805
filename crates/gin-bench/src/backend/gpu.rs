//! The `nccl` and `peer` back ends: choosing a GPU, and running cases on its link.

use super::link::{Connector, Link, Messages, wait_error};
use super::name::BackendName;
use crate::team::AnyTeam;
use bench_core::{
    Collective, Compiling, Description, Error, Observations, Rank, Result, SharedError,
};
use bench_core::{Team, Timing, Topology, Work, Workers};
use gpu_kernels::cuda::{self, Device};
use gpu_kernels::gin::gpu::{Endpoint, NCCL_KERNELS, NcclLibrary};
use gpu_kernels::gin::{BufferRole, Launch, LinkConfig, MemoryType};
use itertools::Itertools;
use results::{Warning, WarningCode};
use std::cell::{Cell, OnceCell, Ref, RefCell};

pub fn is_present(name: BackendName) -> Result<(), String> {
    cuda::device_count()?;
    if name == BackendName::Nccl { NcclLibrary::open().map(drop) } else { Ok(()) }
}

pub fn open(
    name: BackendName,
    ranks: &AnyTeam,
    topology: &Topology,
) -> Result<Box<dyn Connector>, SharedError> {
    let (team, in_process) = (ranks.as_team(), ranks.is_in_process());
    let failed = |cause: String| Error::system(format!("{} cannot run: {cause}", name.as_str()));
    let one_gpu = in_process && name == BackendName::Peer;
    let device = Device::open(if one_gpu { 0 } else { topology.local_index() });
    let device = team.agree(device.map_err(failed))?;
    let uuids = team.exchange(&team.agree(device.uuid().map_err(failed))?);
    let sharers = uuids.iter().counts().into_values().max().unwrap_or(1) as u64;
    let (shares_gpu, place) = (sharers > 1, (team.rank() as u32, team.size() as u32));

    // Two processes would take turns on the GPU, and a ping-pong would time its scheduler.
    let nccl_allows = std::env::var("NCCL_MULTI_RANK_GPU_ENABLE").is_ok_and(|value| value == "1");
    let crowded = shares_gpu && !one_gpu && !(name == BackendName::Nccl && nccl_allows);
    let remedy = "two ranks have the same GPU; give each its own, or run one process with \
                  --backend peer --in-process";
    team.agree(if crowded { Err(failed(remedy.into())) } else { Ok(()) })?;

    // Both images are built for the same cards.
    let _compiling =
        team.exchange(&device.must_compile(NCCL_KERNELS)).contains(&true).then(Compiling::begin);
    let (endpoint, nccl_version) = if name == BackendName::Peer {
        (Endpoint::peer(device, place, in_process), None)
    } else {
        let library = team.agree(NcclLibrary::open().map_err(failed))?;
        let id = (team.rank() == 0).then(|| library.unique_id()).transpose();
        let id: Vec<u8> = team.announce(team.agree(id.map_err(failed))?);
        (Endpoint::nccl(device, library, place, &id), Some(library.version()))
    };
    let endpoint = RefCell::new(team.agree_after_collective(endpoint.map_err(failed))?);
    Ok(Box::new(Gpu { endpoint, nccl_version, sharers, in_case: Cell::new(false) }))
}

struct Gpu {
    endpoint: RefCell<Endpoint>,
    nccl_version: Option<String>,
    /// The most ranks that have one GPU.
    sharers: u64,
    /// Stays set if a case ends in an error.
    in_case: Cell<bool>,
}

fn exchange(team: &dyn Team, bytes: &[u8]) -> Vec<Vec<u8>> {
    team.exchange(&bytes.to_vec())
}

impl Connector for Gpu {
    fn admit(&self, config: &LinkConfig) -> Result<()> {
        let on_gpu = [config.local, config.exposed].contains(&MemoryType::Device);
        let needed = config.bytes.saturating_mul(self.sharers) * u64::from(on_gpu);
        let refusal = |cause| Error::usage(format!("{cause}; lower -e or --sizes"));
        self.endpoint.borrow().device().require_free(needed).map_err(refusal)
    }

    fn link<'a>(
        &'a self,
        _: &'a AnyTeam,
        config: &LinkConfig,
        rank: &Rank,
    ) -> Collective<Box<dyn Link + 'a>> {
        self.in_case.set(true);
        // A rank that fails comes straight to the agreement below, so every exchange begins with
        // one for it to meet. An empty answer then ends the others' attempts.
        let failure = OnceCell::new();
        let exchange = |bytes: &[u8]| match rank.team.agree(Ok(())) {
            Ok(()) => exchange(rank.team, bytes),
            Err(error) => {
                _ = failure.set(error);
                Vec::new()
            }
        };
        let is_new = self.endpoint.borrow_mut().connect(config, &exchange).map_err(Error::system);
        let is_new =
            failure.into_inner().map_or_else(|| rank.team.agree_after_collective(is_new), Err)?;
        Ok(Box::new(GpuLink { gpu: self, endpoint: self.endpoint.borrow(), is_new }))
    }

    fn describe(&self, description: &mut Description) {
        description.gpu = Some(self.endpoint.borrow().device().name.clone());
        description.gpu_address = self.endpoint.borrow().device().address();
        let driver = cuda::driver_version().map(|version| ("cuda_driver".to_owned(), version));
        description.runtime.extend(driver);
        if let Some(version) = &self.nccl_version {
            description.runtime.insert("nccl".to_owned(), version.clone());
            let message = "NCCL ranks run on one GPU, so these figures describe no link \
                           between two; give each rank its own";
            description
                .warnings
                .extend((self.sharers > 1).then(|| Warning::new(WarningCode::SharedGpu, message)));
        }
    }

    fn close(self: Box<Self>, team: &dyn Team) {
        // After a time-out, shutting down could wait on the same dead queue.
        if team.exchange(&self.in_case.get()).contains(&true) {
            return std::mem::forget(self);
        }
        // The results are saved, and the process is about to give everything back anyway.
        _ = self.endpoint.into_inner().close(&|bytes| exchange(team, bytes));
    }
}

struct GpuLink<'a> {
    gpu: &'a Gpu,
    endpoint: Ref<'a, Endpoint>,
    is_new: bool,
}

impl GpuLink<'_> {
    fn run(&self, launch: Launch, on_progress: &dyn Fn()) -> Result<f64> {
        let ended = self.endpoint.run(launch, on_progress).map_err(Error::system)?;
        ended.map_err(|report| wait_error(report, &launch.args, self))
    }
}

impl Link for GpuLink<'_> {
    fn write(&self, role: BufferRole, offset: u64, data: &[u8]) -> Result<()> {
        self.endpoint.buffer(role).write(offset, data).map_err(Error::system)
    }

    fn read(&self, role: BufferRole, offset: u64, data: &mut [u8]) -> Result<()> {
        self.endpoint.buffer(role).read(offset, data).map_err(Error::system)
    }

    fn time(
        &self,
        launch: Option<Launch>,
        messages: Messages,
        workers: &mut Workers,
    ) -> Result<Timing> {
        let tick = || workers.rank.tick();
        workers.time_device(|| {
            let Some(launch) = launch else { return Ok((Work::default(), 0.0)) };
            let seconds = self.run(launch, &tick)?;
            tick();
            Ok((Work::new((0..launch.args.blocks).map(messages).sum(), launch.args.size), seconds))
        })
    }

    fn settle(&self, launch: Launch) -> Result<()> {
        self.run(launch, &|| ()).map(drop)
    }

    fn is_untried(&self) -> bool {
        self.is_new
    }

    fn outlasts_case(&self) -> bool {
        true
    }

    fn advice(&self) -> String {
        match (&self.gpu.nccl_version, self.endpoint.gin_backend()) {
            (Some(version), Some(gin)) => format!(
                "NCCL {version}, GIN back end {gin}: try NCCL_DEBUG=INFO, or another NCCL_GIN_TYPE \
                 (2 is the proxy, 3 GDAKI)"
            ),
            _ => "back end peer: all ranks' kernels must be able to run at once".into(),
        }
    }

    fn close(self: Box<Self>) -> Result<Observations> {
        self.gpu.in_case.set(false);
        let gin = self.endpoint.gin_backend();
        let details = gin.iter().map(|gin| ("gin_backend".to_owned(), gin.as_str().into()));
        let mut observed = Observations { details: details.collect(), ..Observations::default() };
        if self.endpoint.proxy_shares_cpu() {
            let message = "NCCL's proxy thread shares this rank's only CPU; give each rank two or \
                           more (mpirun --bind-to none, srun -c 2)";
            observed.warnings.push(Warning::new(WarningCode::Oversubscribed, message));
        }
        Ok(observed)
    }
}
