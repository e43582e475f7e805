//! The `nccl` and `peer` back ends: choosing a GPU, and keeping a link from one case to the next.

use super::{Backend, Kind, Link, stalled};
use crate::runtime::Ranks;
use bench_core::results::Values;
use bench_core::{Crew, Description, Error, Result, Site, Team, Timing, Warning, Work};
use gpu_kernels::cuda::{self, Device};
use gpu_kernels::gin::gpu::{self, Communicator, Library, Peers};
use gpu_kernels::gin::{Memory, Plan, Shape, Side, Stall};
use std::cell::{Cell, Ref, RefCell};
use std::rc::Rc;

pub fn is_present(kind: Kind) -> Result<(), String> {
    cuda::device_count()?;
    if kind == Kind::Nccl { Library::open().map(drop) } else { Ok(()) }
}

/// Collective, and both ranks get the same outcome.
pub fn open(kind: Kind, ranks: &Ranks, site: &Site) -> Result<Box<dyn Backend>> {
    let (team, in_process) = (ranks.team(), matches!(ranks, Ranks::Threads(_)));
    let failed = |cause: String| Error::system(format!("{} cannot run: {cause}", kind.name()));
    let one_gpu = in_process && kind == Kind::Peer;
    let device = Device::open(if one_gpu { 0 } else { site.local_index() });
    let device = team.agree(device.map_err(failed))?;
    let uuids = team.exchange(&team.agree(device.uuid().map_err(failed))?);
    let shares_gpu = uuids[0] == uuids[1];

    // Two processes would take turns on the GPU, and a ping-pong would time its scheduler.
    let nccl_allows = std::env::var("NCCL_MULTI_RANK_GPU_ENABLE").is_ok_and(|value| value == "1");
    let crowded = shares_gpu && !one_gpu && !(kind == Kind::Nccl && nccl_allows);
    let remedy = "both ranks have the same GPU; give each its own, or run one process with \
                  --backend peer --in-process";
    team.agree(if crowded { Err(failed(remedy.into())) } else { Ok(()) })?;

    let transport = if kind == Kind::Peer {
        Peers::new(device, in_process).map(|peers| Transport::Peer(Rc::new(peers)))
    } else {
        let library = team.agree(Library::open().map_err(failed))?;
        let id = (team.rank() == 0).then(|| library.unique_id()).transpose();
        let id: Vec<u8> = team.announce(team.agree(id.map_err(failed))?);
        let communicator = Communicator::new(library, device, team.rank() as u32, &id);
        communicator.map(|communicator| Transport::Nccl(Rc::new(communicator), library.version()))
    };
    let transport = team.agree(transport.map_err(failed))?;
    let ranks_on_gpu = 1 + u64::from(shares_gpu);
    Ok(Box::new(Gpu {
        transport,
        ranks_on_gpu,
        current: RefCell::new(None),
        in_case: Cell::new(false),
    }))
}

enum Transport {
    Peer(Rc<Peers>),
    /// With NCCL's version.
    Nccl(Rc<Communicator>, String),
}

struct Gpu {
    transport: Transport,
    ranks_on_gpu: u64,
    /// Queues and registered memory are slow to make, so a link serves every case that it can.
    current: RefCell<Option<Open>>,
    /// Stays set if a case ends in an error.
    in_case: Cell<bool>,
}

struct Open {
    link: Box<dyn gpu::Link>,
    shape: Shape,
    /// The GIN back end that NCCL chose.
    gin: Option<String>,
}

fn swap(team: &dyn Team) -> impl Fn(&[u8]) -> Vec<u8> {
    |bytes| team.exchange(&bytes.to_vec()).swap_remove(1 - team.rank())
}

impl Gpu {
    fn device(&self) -> &Device {
        match &self.transport {
            Transport::Peer(peers) => peers.device(),
            Transport::Nccl(communicator, _) => communicator.device(),
        }
    }

    fn reopen(&self, team: &dyn Team, shape: &Shape) -> Result<(), String> {
        self.current.take().map_or(Ok(()), |old| old.link.close(&swap(team)))?;
        let (link, gin) = match &self.transport {
            Transport::Peer(peers) => (peers.link(shape, &swap(team))?, None),
            Transport::Nccl(communicator, _) => {
                communicator.link(shape).map(|(link, gin)| (link, Some(gin)))?
            }
        };
        self.current.replace(Some(Open { link, shape: *shape, gin }));
        Ok(())
    }
}

impl Backend for Gpu {
    fn admit(&self, shape: &Shape) -> Result<()> {
        let on_gpu = [shape.local, shape.remote].contains(&Memory::Device);
        let needed = shape.bytes * self.ranks_on_gpu * u64::from(on_gpu);
        let refusal = |cause| Error::usage(format!("{cause}; lower -e or --sizes"));
        self.device().require_free(needed).map_err(refusal)
    }

    fn link<'a>(&'a self, ranks: &'a Ranks, shape: &Shape) -> Result<Box<dyn Link + 'a>> {
        self.in_case.set(true);
        let serves = |open: &Open| {
            shape.bytes <= open.shape.bytes
                && open.shape == Shape { bytes: open.shape.bytes, ..*shape }
        };
        let is_new = !self.current.borrow().as_ref().is_some_and(serves);
        if is_new {
            self.reopen(ranks.team(), shape).map_err(Error::system)?;
        }
        let open = Ref::map(self.current.borrow(), |open| open.as_ref().expect("just opened"));
        Ok(Box::new(GpuLink { gpu: self, open, is_new }))
    }

    fn describe(&self, description: &mut Description) {
        description.gpu = Some(self.device().name().to_owned());
        let driver = cuda::driver_version().map(|version| ("cuda_driver".to_owned(), version));
        description.runtime.extend(driver);
        if let Transport::Nccl(_, version) = &self.transport {
            description.runtime.insert("nccl".to_owned(), version.clone());
            let message = "both NCCL ranks run on one GPU, so these figures describe no link between two; give each rank its own";
            description
                .warnings
                .extend((self.ranks_on_gpu > 1).then(|| Warning::new("shared-gpu", message)));
        }
    }

    fn close(self: Box<Self>, team: &dyn Team) {
        // After a time-out, shutting down could wait on the same dead queue.
        if team.exchange(&self.in_case.get()).contains(&true) {
            return std::mem::forget(self);
        }
        // The results are saved, and the process is about to give everything back anyway.
        let closed = self.current.take().map_or(Ok(()), |open| open.link.close(&swap(team)));
        if let (Ok(()), Transport::Nccl(communicator, _)) = (closed, self.transport) {
            _ = Rc::into_inner(communicator).map(Communicator::close);
        }
    }
}

struct GpuLink<'a> {
    gpu: &'a Gpu,
    open: Ref<'a, Open>,
    is_new: bool,
}

impl Link for GpuLink<'_> {
    fn write(&self, side: Side, offset: u64, data: &[u8]) -> Result<()> {
        self.open.link.buffer(side).write(offset, data).map_err(Error::system)
    }

    fn read(&self, side: Side, offset: u64, data: &mut [u8]) -> Result<()> {
        self.open.link.buffer(side).read(offset, data).map_err(Error::system)
    }

    fn time(&self, plan: Option<&Plan>, work: Work, crew: &mut Crew) -> Result<Timing> {
        let tick = crew.ticker();
        crew.time_device(|| {
            let Some(plan) = plan else { return Ok((Work::default(), 0.0)) };
            let ended = self.open.link.run(plan, &tick).map_err(Error::system)?;
            let seconds = ended.map_err(|stall| stalled(stall, plan, self))?;
            tick();
            Ok((Work::new(work.operations * u64::from(plan.blocks), plan.size), seconds))
        })
    }

    fn settle(&self, plan: &Plan) -> Result<Option<Stall>> {
        Ok(self.open.link.run(plan, &|| ()).map_err(Error::system)?.err())
    }

    fn is_untried(&self) -> bool {
        self.is_new
    }

    fn advice(&self) -> String {
        match (&self.gpu.transport, &self.open.gin) {
            (Transport::Nccl(_, version), Some(gin)) => format!(
                "NCCL {version}, GIN back end {gin}: try NCCL_DEBUG=INFO, or another NCCL_GIN_TYPE \
                 (2 is the proxy, 3 GDAKI)"
            ),
            _ => "back end peer: the two ranks' kernels must be able to run at once".into(),
        }
    }

    fn details(&self) -> Values {
        self.open.gin.iter().map(|gin| ("gin_backend".to_owned(), gin.as_str().into())).collect()
    }

    fn close(self: Box<Self>) -> Result<()> {
        self.gpu.in_case.set(false);
        Ok(())
    }
}
