//! This module provides `--op send`, the two-sided baseline of `latency`, `bw`, `bibw` and `rate`.
//!
//! The loops are those of OSU's point-to-point programs. The latency of a pair is half a ping-pong of
//! blocking calls. Every other loop sends a window of non-blocking messages, and waits for an empty
//! acknowledgement. As after a flush, the origin then knows that its data has arrived.

mod transport;

use crate::axes::is_one_sided;
use crate::gpu::{self, ORIGIN_MEMORY, TARGET_MEMORY};
use crate::runtime::{self, MpiRuntime};
use crate::skip::touch_conflict;
use crate::timed_loop::{MpiLoop, is_ping_pong_possible};
use crate::transport::PAGE_BYTES;
use bench_core::{AnyAxis, Backend, Case, Collective, Params, Request, Result, Workers, Workload};
use one_sided::benchmarks::{CaseNames, Command, TransportSetup};
use one_sided::pattern_axes::{self, PEER_BUFFERS};
use one_sided::{LoopSpec, Operation, Pattern, Traffic, Update};
use transport::SendTransport;

/// An estimate of the memory that the library takes for each message in flight.
const BYTES_PER_REQUEST: usize = 1024;

pub struct SendLoop {
    pattern: Pattern,
    is_ping_pong: bool,
}

/// Describes a case of a shared command, whichever kind its operation is.
pub fn describe(command: Command, params: Params) -> Result<Case> {
    if is_one_sided(&params) {
        return command.describe_native::<MpiLoop>(params);
    }
    command.describe_native::<SendLoop>(params)
}

/// Prepares such a case.
pub fn prepare<'a>(
    command: Command,
    case: &'a Case,
    mpi: &'a MpiRuntime,
    workers: &mut Workers,
) -> Collective<Box<dyn Workload + 'a>> {
    if is_one_sided(&case.params) {
        return command.prepare_native::<MpiLoop>(case, mpi, workers);
    }
    command.prepare_native::<SendLoop>(case, mpi, workers)
}

impl SendLoop {
    pub fn both_ways(params: &Params) -> Self {
        Self { pattern: pattern_axes::both_ways(params), is_ping_pong: false }
    }
}

impl TransportSetup for SendLoop {
    type Runtime = MpiRuntime;
    type Transport<'mpi> = SendTransport<'mpi>;

    const CASE_NAMES: CaseNames = MpiLoop::CASE_NAMES;
    const AXES: &'static [&'static dyn AnyAxis] = MpiLoop::AXES;

    fn backend(request: &Request) -> Result<Backend> {
        runtime::backend(request)
    }

    fn for_command(command: Command, params: &Params) -> Self {
        if command == Command::Latency && is_ping_pong_possible(params) {
            return Self { is_ping_pong: true, ..Self::both_ways(params) };
        }
        Self { pattern: pattern_axes::one_way(params), is_ping_pong: false }
    }

    /// MPI forbids two pending receives into the same bytes, so every message has its own.
    fn loop_spec(&self) -> LoopSpec {
        Command::Bandwidth.loop_spec()
    }

    fn traffic(&self, params: &Params, rank: usize) -> Traffic {
        let operation = Operation { update: Update::Replace, fetches: false, element: 1 };
        let whole_pages = |bytes: usize| bytes.max(1).next_multiple_of(PAGE_BYTES);
        Traffic::new(params, rank, self.pattern.clone(), operation, whole_pages)
    }

    fn skip_reason(&self, params: &Params, traffic: &Traffic) -> Option<String> {
        let reason = if traffic.size > i32::MAX as usize {
            "a send takes its size as an int; use a size below 2 GiB"
        } else if params.find(&PEER_BUFFERS).is_some() {
            "pending receives cannot share a buffer; leave out --peer-buffers"
        } else if !gpu::can_be_combined(params.get(&ORIGIN_MEMORY), params.get(&TARGET_MEMORY)) {
            gpu::MIXED_VENDORS
        } else {
            touch_conflict(params, traffic)?
        };
        Some(reason.to_owned())
    }

    fn declare_resources(&self, case: &mut Case, traffic: &Traffic) {
        if !gpu::is_all_on_host(&case.params) {
            return;
        }
        case.host_copy = Some(traffic.size);
        let Traffic { threads, window_size, .. } = *traffic;
        let areas = traffic.layout();
        let peers_by_rank = traffic.routes.peers.clone();
        case.allocates_by_rank(false, move |rank| {
            let peers = peers_by_rank.of(rank);
            let requests = (peers.targets + peers.origins).saturating_mul(window_size);
            let buffer_bytes = areas.local_bytes(peers.targets) + areas.target_bytes(peers.origins);
            threads.saturating_mul(
                requests.saturating_mul(BYTES_PER_REQUEST).saturating_add(buffer_bytes),
            ) as u64
        });
    }

    fn open<'mpi>(
        &self,
        mpi: &'mpi MpiRuntime,
        params: &Params,
        traffic: &Traffic,
        workers: &mut Workers,
    ) -> Collective<SendTransport<'mpi>> {
        SendTransport::open(mpi, self.is_ping_pong, params, traffic, workers)
    }
}
