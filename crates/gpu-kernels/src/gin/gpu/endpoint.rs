//! This module owns one rank's GPU and its connection to the other ranks.
//!
//! An `Endpoint` owns all the memory that a kernel or a NIC can access. It frees that memory only
//! when all ranks have agreed that nothing is in flight, and otherwise leaks it.
//!
//! The `nccl` back end sends through NCCL's GPU-initiated networking (GIN). The `peer` back end
//! loads from and stores to the other ranks' GPU memory. A *route* is one target, with the offsets
//! of the messages to it. A *report* is where a thread block records its progress and any failed
//! wait.

use super::kernels::{Kernels, TransportParameters, kernel_name};
use super::nccl::{Communicator, GinType, Registration};
use super::nccl_library::NcclLibrary;
use super::peer::PeerMapping;
use super::ranks::{AllGather, RankInJob};
use crate::Result;
use crate::gin::connection::{BufferRole, ConnectionConfig, MemoryType};
use crate::gin::launch::{KernelLaunch, LaunchLimits};
use crate::gin::sys::{Addresses, BlockReport, COUNTERS_BYTES, MAX_LOAD_STORE_RANKS, Route};
use gpu_runtime::Buffer;
use gpu_runtime::cuda::CudaGpu;
use std::cell::Cell;
use std::mem::ManuallyDrop;
use std::sync::Arc;

const EARLIER_FAILURE: &str = "a kernel failed, and its operations may still be in flight";

/// All ranks must make the same calls in the same order, except for `run`. Dropping an endpoint
/// leaks its connection, and `close` frees it.
pub struct Endpoint {
    job: RankInJob,
    kernels: Kernels,
    network: Network,
    connection: Option<ManuallyDrop<Connection>>,
}

enum Network {
    Peer(PeerMapping),
    Nccl(Communicator),
}

struct Connection {
    config: ConnectionConfig,
    local: Arc<Buffer>,
    exposed: Arc<Buffer>,
    reports: Arc<Buffer>,
    /// This has room for the routes of one launch.
    routes: Arc<Buffer>,
    remote: RemoteAccess,
    /// This is cleared only when a kernel succeeds. While it is set, nothing is launched or freed.
    is_busy: Cell<bool>,
}

/// The resources through which a kernel accesses the other ranks.
enum RemoteAccess {
    Peer(PeerBuffers),
    Nccl(Box<Registration>),
}

struct PeerBuffers {
    /// This keeps the rank's own counters allocated until the other ranks have unmapped them.
    _own_counters: Arc<Buffer>,
    exposed_by_rank: Vec<Arc<Buffer>>,
    counters_by_rank: Vec<Arc<Buffer>>,
}

impl Endpoint {
    /// Creates an endpoint for ranks on one host, which access each other's memory directly.
    pub fn peer(gpu: CudaGpu, job: RankInJob, mapping: PeerMapping) -> Result<Self> {
        assert!(job.size <= MAX_LOAD_STORE_RANKS);
        let kernels = Kernels::load_peer(gpu)?;
        Ok(Self { job, kernels, network: Network::Peer(mapping), connection: None })
    }

    /// Creates an endpoint that uses GIN. All ranks must pass rank 0's `unique_id`.
    pub fn nccl(
        gpu: CudaGpu,
        job: RankInJob,
        library: NcclLibrary,
        unique_id: &[u8],
    ) -> Result<Self> {
        gpu.select()?;
        let network = Network::Nccl(Communicator::new(library, job, unique_id)?);
        Ok(Self { job, kernels: Kernels::load_nccl(gpu)?, network, connection: None })
    }

    pub fn gpu(&self) -> &CudaGpu {
        self.kernels.gpu()
    }

    /// Returns the GIN implementation that NCCL chose for the connection, or `None` for `peer`.
    pub fn gin_type(&self) -> Option<GinType> {
        match &self.connection().remote {
            RemoteAccess::Nccl(registration) => Some(registration.gin_type()),
            RemoteAccess::Peer(_) => None,
        }
    }

    /// Returns whether the connection uses NCCL's proxy thread, and the rank has only one CPU.
    pub fn proxy_shares_cpu(&self) -> bool {
        let Network::Nccl(communicator) = &self.network else { return false };
        communicator.cpu_count() == 1 && self.gin_type() == Some(GinType::Proxy)
    }

    pub fn buffer(&self, role: BufferRole) -> &Buffer {
        match role {
            BufferRole::Local => &self.connection().local,
            BufferRole::Exposed => &self.connection().exposed,
        }
    }

    /// Connects the ranks, and returns whether the connection is new. Creating queues and
    /// registering memory is slow, so the previous connection is reused if it satisfies `config`.
    pub fn connect(&mut self, config: &ConnectionConfig, all_gather: AllGather) -> Result<bool> {
        if let Some(connection) = &self.connection {
            let bytes = config.bytes.max(connection.config.bytes);
            if connection.config == (ConnectionConfig { bytes, ..*config }) {
                return Ok(false);
            }
        }
        self.disconnect(all_gather)?;

        let local = self.allocate(config.local, config.bytes)?;
        let exposed = if config.exposed == config.local {
            local.clone()
        } else {
            self.allocate(config.exposed, config.bytes)?
        };
        let reports = self.zeroed(self.kernels.allocate_reports(config.contexts)?)?;
        let route_bytes = u64::from(self.job.size) * size_of::<Route>() as u64;
        let routes = self.zeroed(self.gpu().allocate(route_bytes)?)?;
        // This also waits until every rank has its memory, so that no rank enters NCCL alone.
        if !self.job.all_agree(format!("{config:?}").as_bytes(), all_gather) {
            return Err("the ranks asked for different connections".into());
        }

        // From here on an error must leak the buffers, because another rank or the NIC may use them.
        let local = ManuallyDrop::new(local);
        let exposed = ManuallyDrop::new(exposed);
        let remote = match &self.network {
            Network::Nccl(communicator) => {
                // SAFETY: only `disconnect` frees the buffers, after it has deregistered them.
                let registration =
                    unsafe { communicator.register(config, &local, &exposed, &routes) }?;
                RemoteAccess::Nccl(registration)
            }
            Network::Peer(mapping) => {
                RemoteAccess::Peer(self.map_peers(*mapping, config, &exposed, all_gather)?)
            }
        };
        self.connection = Some(ManuallyDrop::new(Connection {
            config: *config,
            local: ManuallyDrop::into_inner(local),
            exposed: ManuallyDrop::into_inner(exposed),
            reports,
            routes,
            remote,
            is_busy: Cell::new(false),
        }));
        Ok(true)
    }

    fn map_peers(
        &self,
        mapping: PeerMapping,
        config: &ConnectionConfig,
        exposed: &Arc<Buffer>,
        all_gather: AllGather,
    ) -> Result<PeerBuffers> {
        let counter_bytes = u64::from(config.contexts) * COUNTERS_BYTES;
        let counters = ManuallyDrop::new(self.allocate(MemoryType::Device, counter_bytes)?);
        // SAFETY: a rank frees its buffers only in `disconnect`, after all ranks have unmapped them.
        let share = |own| unsafe { mapping.share(self.gpu(), own, self.job, all_gather) };
        let exposed_by_rank = share(exposed)?;
        let counters_by_rank = share(&counters)?;
        let own_counters = ManuallyDrop::into_inner(counters);
        Ok(PeerBuffers { _own_counters: own_counters, exposed_by_rank, counters_by_rank })
    }

    /// Runs a kernel to its end, and calls `on_progress` regularly while it advances. Returns the
    /// seconds between the events around the kernel, or the report of a failed wait.
    pub fn run(
        &self,
        launch: KernelLaunch,
        on_progress: &dyn Fn(),
    ) -> Result<Result<f64, BlockReport>> {
        let connection = self.connection();
        let config = &connection.config;
        let args = launch.validate(LaunchLimits {
            buffer_bytes: config.bytes,
            contexts: config.contexts,
            ranks: self.job.size,
        });
        if connection.is_busy.replace(true) {
            return Err(EARLIER_FAILURE.into());
        }
        // The first route is passed in `args`.
        if launch.routes.len() > 1 {
            connection.upload_routes(launch.routes)?;
        }

        let addresses;
        let mut has_host_window = false;
        let transport = match &connection.remote {
            RemoteAccess::Peer(peers) => {
                addresses = connection.addresses(peers);
                let memory = (&raw const addresses).cast();
                TransportParameters { memory, device_communicator: None }
            }
            RemoteAccess::Nccl(registration) => {
                has_host_window = config.uses(MemoryType::Host);
                registration.parameters(&args, config)
            }
        };
        let name = kernel_name(args.loop_type, args.op, args.threads, has_host_window);
        // SAFETY: these are the parameters that `peer.cu` or `nccl.cu` declares, and the launch
        // fits the connection. Unless the kernel succeeds, `is_busy` keeps the memory allocated.
        let outcome =
            unsafe { self.kernels.run(&name, &args, transport, &connection.reports, on_progress) }?;
        connection.is_busy.set(outcome.is_err());
        Ok(outcome)
    }

    pub fn close(mut self, all_gather: AllGather) -> Result<()> {
        self.disconnect(all_gather)?;
        match self.network {
            // SAFETY: no connection is left, so no kernel is running or can be launched.
            Network::Nccl(communicator) => unsafe { communicator.destroy() },
            Network::Peer(_) => Ok(()),
        }
    }

    fn disconnect(&mut self, all_gather: AllGather) -> Result<()> {
        let Some(connection) = self.connection.as_deref_mut() else { return Ok(()) };
        let is_idle = !connection.is_busy.replace(true);
        // Every rank unmaps the others' memory before any rank frees its own.
        if is_idle && let RemoteAccess::Peer(peers) = &mut connection.remote {
            peers.exposed_by_rank.clear();
            peers.counters_by_rank.clear();
        }
        let ranks_agree = self.job.all_agree(&[is_idle.into()], all_gather);
        if !(ranks_agree && is_idle) {
            return Err(EARLIER_FAILURE.into());
        }

        let connection = self.connection.take().expect("there is a connection");
        if let Network::Nccl(communicator) = &self.network
            && let RemoteAccess::Nccl(registration) = &connection.remote
        {
            // SAFETY: the registration is this communicator's, and all ranks have finished with it.
            unsafe { communicator.deregister(registration) }?;
        }
        drop(ManuallyDrop::into_inner(connection));
        Ok(())
    }

    fn connection(&self) -> &Connection {
        self.connection.as_ref().expect("the endpoint is connected")
    }

    fn allocate(&self, memory: MemoryType, bytes: u64) -> Result<Arc<Buffer>> {
        let gpu = self.gpu();
        let buffer = match (memory, &self.network) {
            (MemoryType::Host, Network::Peer(_)) => gpu.allocate_pinned(bytes)?,
            (MemoryType::Host, Network::Nccl(_)) => gpu.allocate_pinned_on_numa_node(bytes)?,
            (MemoryType::Device, Network::Peer(_)) => gpu.allocate(bytes)?,
            (MemoryType::Device, Network::Nccl(nccl)) => nccl.allocate(gpu, bytes)?,
        };
        self.zeroed(buffer)
    }

    fn zeroed(&self, buffer: Buffer) -> Result<Arc<Buffer>> {
        // SAFETY: every caller has just allocated the buffer on this GPU.
        unsafe { self.gpu().zero(&buffer) }?;
        Ok(Arc::new(buffer))
    }
}

impl Connection {
    fn upload_routes(&self, routes: &[Route]) -> Result<()> {
        let words: Vec<u64> =
            routes.iter().flat_map(|route| [route.local, route.remote, route.peer]).collect();
        self.routes.write(0, bytemuck::cast_slice(&words))
    }

    fn addresses(&self, peers: &PeerBuffers) -> Addresses {
        let address = |buffers: &[Arc<Buffer>], rank: usize| {
            buffers.get(rank).map_or(0, |buffer| buffer.address())
        };
        Addresses {
            local: self.local.address() as _,
            routes: self.routes.address() as _,
            remote: std::array::from_fn(|rank| address(&peers.exposed_by_rank, rank) as _),
            counters: std::array::from_fn(|rank| address(&peers.counters_by_rank, rank) as _),
        }
    }
}
