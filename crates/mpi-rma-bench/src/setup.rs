//! This module connects MPI to the shared benchmarks of `one_sided`. It derives a case's messages
//! and memory from its parameters and its `MpiLoop`, and opens the transport.
//!
//! An `MpiLoop` describes a timed loop, and the *transport* makes its MPI calls. `Traffic`
//! describes a case's messages as one rank sees them, and a *burst* is those between two
//! synchronisations. An *area* is the buffer space for one thread and one peer. A *spacing* is the
//! block length and stride of a buffer with a derived datatype.

use crate::axes::{self, DATATYPE, OP, REDUCE, WINDOW_KIND};
use crate::gpu::{self, MemoryKind, ORIGIN_MEMORY, TARGET_MEMORY};
use crate::runtime::{self, MpiRuntime};
use crate::timed_loop::MpiLoop;
use crate::transport::{MpiTransport, PAGE_BYTES, WindowLayout};
use crate::{known_bugs, skip};
use bench_core::axes::SIZE;
use bench_core::{AnyAxis, Backend, Case, Collective, Params, Plan, Request, Result, Workers};
use mpi_runtime::{Datatype, LocalBuffer, Op, Reduce};
use one_sided::axes::TOUCH;
use one_sided::benchmarks::{CaseNames, Command, TransportSetup};
use one_sided::{Burst, LoopSpec, Operation, SharingRule, Traffic, Update, shapes};

/// An estimate of the memory that a request, or one field of a derived datatype, takes.
const BYTES_PER_BLOCK: usize = 64;

impl TransportSetup for MpiLoop {
    type Runtime = MpiRuntime;
    type Transport<'mpi> = MpiTransport<'mpi>;

    const CASE_NAMES: CaseNames =
        CaseNames { latency: "mpi-rma/latency", bandwidth: "mpi-rma/bw", rate: "mpi-rma/rate" };
    const AXES: &'static [&'static dyn AnyAxis] = axes::SHARED;
    const HELP_ORDER: &'static [&'static str] = axes::HELP_ORDER;

    fn backend(request: &Request) -> Result<Backend> {
        runtime::backend(request)
    }

    fn for_command(command: Command, params: &Params) -> Self {
        match command {
            Command::Latency => Self::latency(params),
            Command::Bandwidth => Self::bandwidth(params),
            // An application's messages each have their own data.
            Command::Rate if params.get(&TOUCH) => Self::bandwidth(params),
            Command::Rate => Self::one_way(params),
        }
    }

    fn loop_spec(&self) -> LoopSpec {
        self.spec
    }

    fn traffic(&self, params: &Params, rank: usize) -> Traffic {
        let operation = operation(params);
        let is_get = params.get(&OP).without_request() == Op::Get;
        // Windows are whole pages, as in `mt_rma_msgrate`, so that threads share no cache line.
        let whole_pages = |bytes: usize| bytes.max(1).next_multiple_of(PAGE_BYTES);
        let mut traffic = Traffic::new(params, rank, self.pattern.clone(), operation, whole_pages);
        traffic.sharing = SharingRule::of(params, axes::LARGEST_DEFAULT_SIZE);
        traffic.spacings = shapes::spacings(params, is_get);
        traffic.is_on_host = self.memory_of(params, rank).buffers.vendor().is_none();
        if let Some(counting) = counting_operation(params, operation) {
            traffic.counter = Some((counting, WindowLayout::threads_per_window(params)));
        }
        traffic
    }

    fn skip_reason(&self, params: &Params, traffic: &Traffic) -> Option<String> {
        skip::skip_reason(self, params, traffic).map(str::to_owned)
    }

    fn declare_resources(&self, case: &mut Case, traffic: &Traffic) {
        if traffic.size > 0 && gpu::is_all_on_host(&case.params) {
            case.host_copy = Some(traffic.size);
        }
        declare_memory(case, traffic);
    }

    fn review(plan: &mut Plan) -> Result<()> {
        known_bugs::warn_of_cas_crash(plan);
        known_bugs::warn_of_gpu_crashes(plan)
    }

    fn open<'mpi>(
        &self,
        runtime: &'mpi MpiRuntime,
        params: &Params,
        traffic: &Traffic,
        workers: &mut Workers,
    ) -> Collective<MpiTransport<'mpi>> {
        MpiTransport::open(runtime, self, params, traffic, workers)
    }

    /// Threads that share a window all access its first bytes, so that they contend.
    fn timed_burst(&self, traffic: &Traffic) -> Burst {
        Burst { thread_stride: 0, ..traffic.timed_burst() }
    }
}

/// Describes the case's MPI operation by its effect on memory.
fn operation(params: &Params) -> Operation {
    let op = params.get(&OP);
    let datatype = params.get(&DATATYPE);
    let update = match params.get(&REDUCE) {
        _ if op == Op::Cas => Update::CompareSwap,
        Reduce::Replace => Update::Replace,
        Reduce::NoOp => Update::None,
        Reduce::Sum if datatype == Datatype::Float => Update::AddFloats,
        Reduce::Sum => Update::Add,
    };
    let element = if op.moves_one_element() {
        // The size selects the integer type. A case with any size but 1, 4 or 8 is skipped.
        let size = params.get(&SIZE) as usize;
        if size == 1 || size == 4 { size } else { 8 }
    } else {
        datatype.bytes()
    };
    Operation { update, fetches: op.uses(LocalBuffer::Result), element }
}

/// Returns the form of the operation that increments a counter, with which the data check looks for
/// lost updates. Returns `None` if the operation is not atomic.
fn counting_operation(params: &Params, operation: Operation) -> Option<Operation> {
    match params.get(&OP).without_request() {
        Op::Put | Op::Get => None,
        Op::Cas => Some(operation),
        _ => {
            // A library may be able to move GPU memory and yet be unable to add it.
            let is_on_gpu = params.get(&ORIGIN_MEMORY) != MemoryKind::Host;
            if is_on_gpu && params.get(&REDUCE) != Reduce::Sum {
                return None;
            }
            Some(Operation { update: Update::Add, element: 8, ..operation })
        }
    }
}

/// Records the host memory that the windows and local buffers of `traffic` take on each rank.
pub fn declare_memory(case: &mut Case, traffic: &Traffic) {
    let layout = WindowLayout::new(&case.params, traffic);
    let peers = traffic.routes.peers.clone();
    declare_window_memory(case, move |rank| {
        (layout.windows * layout.window_bytes(peers.of(rank))) as u64
    });
    if !traffic.is_on_host {
        return;
    }

    let op = case.params.get(&OP);
    let buffers = LocalBuffer::ALL.into_iter().filter(|&buffer| op.uses(buffer)).count();
    // With derived datatypes, each buffer has a second half for manual packing.
    let copies = if traffic.spacings.is_some() { 2 * buffers } else { buffers };
    let block_bytes =
        if traffic.spacings.is_some() { BYTES_PER_BLOCK * traffic.blocks() } else { 0 };
    let areas = traffic.layout();
    let threads = traffic.threads;
    let peers = traffic.routes.peers.clone();
    case.allocates_by_rank(false, move |rank| {
        let targets = peers.of(rank).targets;
        (threads * (copies * areas.local_bytes(targets) + targets.min(1) * block_bytes)) as u64
    });
}

/// Records the memory of a case's windows, if they are in host memory.
pub fn declare_window_memory(
    case: &mut Case,
    bytes_on_rank: impl Fn(usize) -> u64 + Send + Sync + 'static,
) {
    if case.params.get(&TARGET_MEMORY) == MemoryKind::Host {
        // Libraries map an allocated window into every rank of the host.
        let is_shared = !case.params.get(&WINDOW_KIND).uses_callers_memory();
        case.allocates_by_rank(is_shared, bytes_on_rank);
    }
}
