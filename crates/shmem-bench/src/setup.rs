//! This module connects SHMEM to the shared one-sided benchmarks. For a timed loop it gives the
//! traffic, the memory that is needed, and the reasons why a library cannot run it.
//!
//! The *traffic* is the size, number and peers of one PE's messages, and a *burst* is the messages
//! of one iteration. A buffer has a *part* for each thread, and a part has an *area* for each peer.

use crate::axes::{self, MEMORY, OP, Op};
use crate::backend::{self, Needs};
use crate::loops::timed_operand;
use crate::runtime::ShmemRuntime;
use crate::timed_loop::{LocalMemory, TimedLoop};
use crate::touched::HANDSHAKE_BYTES;
use crate::transport::ShmemTransport;
use bench_core::axes::SIZE;
use bench_core::{AnyAxis, Backend, Case, Collective, Params, Plan, Request, Result};
use bench_core::{Workers, Workload};
use libraries::Quirk;
use one_sided::axes::TOUCH;
use one_sided::benchmarks::{CaseNames, Command, TransportSetup, prepare_workload};
use one_sided::shapes::{self, BLOCK, STRIDE};
use one_sided::traffic::OFFSET;
use one_sided::{Burst, LoopSpec, Operation, SharingRule, Traffic, Update, pattern_axes};
use results::{Warning, WarningCode};
use shmem_runtime::{AtomicOp, STRIDED_ELEMENT_SIZES, Segment, StridedOp};

const CACHE_LINE: usize = 64;

impl TimedLoop {
    /// Opens the transport, and returns the workload that repeats this loop.
    pub fn prepare<'a>(
        &self,
        case: &Case,
        runtime: &'a ShmemRuntime,
        workers: &mut Workers,
    ) -> Collective<Box<dyn Workload + 'a>> {
        Ok(Box::new(prepare_workload(self, &case.params, runtime, workers)?))
    }
}

impl TransportSetup for TimedLoop {
    type Runtime = ShmemRuntime;
    type Transport<'runtime> = ShmemTransport<'runtime>;

    const CASE_NAMES: CaseNames =
        CaseNames { latency: "shmem/latency", bandwidth: "shmem/bw", rate: "shmem/rate" };
    const AXES: &'static [&'static dyn AnyAxis] = axes::SHARED;
    const HELP_ORDER: &'static [&'static str] = &["op", "memory", "sizes", "threads", "iterations"];

    fn backend(request: &Request) -> Result<Backend> {
        backend::choose(request, Needs::Transfers)
    }

    fn for_command(command: Command, params: &Params) -> Self {
        Self::new(params.get(&OP), command.loop_spec())
    }

    fn loop_spec(&self) -> LoopSpec {
        self.spec
    }

    fn traffic(&self, params: &Params, rank: usize) -> Traffic {
        let operation = effect_of(self.op, params.get(&SIZE) as usize);
        let pattern = pattern_axes::one_way(params);
        // One cache line separates each thread's part from the next.
        let padded = |bytes: usize| bytes.next_multiple_of(CACHE_LINE) + CACHE_LINE;
        let mut traffic = Traffic::new(params, rank, pattern, operation, padded);
        traffic.sharing = SharingRule::of(params, axes::LARGEST_DEFAULT_SIZE);
        traffic.spacings = shapes::spacings(params, operation.fetches);

        let adds = matches!(operation.update, Update::Add | Update::Increment);
        let swaps = operation.fetches && operation.update != Update::None;
        // For these operations the data check also tests that concurrent updates are atomic.
        if adds || (swaps && traffic.is_one_location) {
            traffic.counter = Some((operation, traffic.threads));
        }
        if let Op::Atomic(_) = self.op {
            // Swapping 0 for 0 in zeroed memory makes every compare-and-swap succeed, as OSU's do.
            traffic.fill = 0;
            traffic.timed_operand = Some(timed_operand(operation.update));
        }
        traffic
    }

    fn skip_reason(&self, params: &Params, traffic: &Traffic) -> Option<String> {
        let capabilities = backend::capabilities_of(&params.request);
        let reason = match self.op {
            _ if params.get(&TOUCH) && !capabilities.has_atomics => {
                "--touch needs host memory and atomics; use --backend openshmem"
            }
            Op::Transfer(_) => return None,
            Op::Strided(_) if !capabilities.has_strided => {
                "this back end has no strided transfers; use --backend openshmem"
            }
            Op::Strided(_) => strided_skip_reason(params)?,
            Op::Atomic(_) if !capabilities.has_atomics => {
                "this back end has no atomics; use --backend openshmem"
            }
            Op::Atomic(_) if !matches!(traffic.size, 4 | 8) => {
                "atomics work on 4 or 8 bytes; use --sizes 4,8"
            }
            Op::Atomic(_) => return None,
        };
        Some(reason.to_owned())
    }

    fn declare_resources(&self, case: &mut Case, traffic: &Traffic) {
        let capabilities = backend::capabilities_of(&case.params.request);
        let bytes = traffic.threads * traffic.part_bytes();
        case.library_bytes = bytes as u64;
        if case.params.get(&TOUCH) {
            case.library_bytes += HANDSHAKE_BYTES as u64;
        }
        if case.params.get(&MEMORY) == Segment::Global && bytes > capabilities.global_bytes {
            case.skip = Some(format!(
                "needs {bytes} bytes of global memory, and this back end has {}; use the heap, or \
                 build with a larger FARSIDE_GLOBAL_MIB",
                capabilities.global_bytes
            ));
        }
        if capabilities.uses_host_memory {
            case.host_copy = Some(traffic.size);
        }
        if !self.ends_with_quiet && !traffic.operation.fetches {
            case.note =
                Some("As in OSU no quiet is timed, so the operations need not have arrived.");
        }

        // Every PE has the same symmetric region, but touches only the areas of its own peers.
        // A put or get has one local buffer. Other operations are allowed three: origin, result and
        // compare.
        let local_buffers = if matches!(self.op, Op::Transfer(_)) { 1 } else { 3 };
        let threads = traffic.threads;
        let layout = traffic.layout();
        let peers_by_rank = traffic.routes.peers.clone();
        case.allocates_by_rank(false, move |rank| {
            let peers = peers_by_rank.of(rank);
            let local_bytes = local_buffers * layout.local_bytes(peers.targets);
            (threads * (layout.target_bytes(peers.origins) + local_bytes)) as u64
        });
    }

    /// Warns of the library's known bugs. The cases that they affect still run.
    fn review(plan: &mut Plan) -> Result<()> {
        let profile = shmem_runtime::linked_openshmem().profile();
        for bug in KNOWN_BUGS {
            if profile.has(bug.quirk) && plan.cases.iter().any(bug.affects) {
                plan.warnings.push(Warning::new(WarningCode::KnownFault, bug.warning));
            }
        }
        Ok(())
    }

    fn open<'runtime>(
        &self,
        runtime: &'runtime ShmemRuntime,
        params: &Params,
        traffic: &Traffic,
        workers: &mut Workers,
    ) -> Collective<ShmemTransport<'runtime>> {
        ShmemTransport::open(runtime, *self, params, traffic, workers.rank)
    }

    fn timed_burst(&self, traffic: &Traffic) -> Burst {
        let mut burst = traffic.timed_burst();
        // With more peers, threads that are this close would reach into other origins' areas.
        let has_one_area = traffic.routes.max_peers_per_rank() == 1 && !traffic.is_one_location;
        if self.local_memory == LocalMemory::Private && has_one_area {
            burst.thread_stride = traffic.size + CACHE_LINE;
            burst.local_thread_stride = burst.thread_stride;
        }
        if let Op::Atomic(_) = self.op {
            // All timed atomics have the same operands.
            burst.local_stride = 0;
        }
        burst
    }
}

fn effect_of(op: Op, size: usize) -> Operation {
    let put = Operation { update: Update::Replace, fetches: false, element: 1 };
    let get = Operation { update: Update::None, fetches: true, element: 1 };
    let atomic = match op {
        Op::Transfer(transfer) if transfer.is_put() => return put,
        Op::Strided(StridedOp::Iput) => return put,
        Op::Transfer(_) | Op::Strided(StridedOp::Iget) => return get,
        Op::Atomic(atomic) => atomic,
    };
    let update = match atomic {
        AtomicOp::Fetch => Update::None,
        AtomicOp::FetchAdd | AtomicOp::Add => Update::Add,
        AtomicOp::FetchInc | AtomicOp::Inc => Update::Increment,
        AtomicOp::Swap | AtomicOp::Set => Update::Replace,
        AtomicOp::CompareSwap => Update::CompareSwap,
    };
    Operation { update, fetches: atomic.fetches(), element: size }
}

fn strided_skip_reason(params: &Params) -> Option<&'static str> {
    let block = params.get(&BLOCK);
    if !shapes::has_blocks(params) {
        return Some(
            "iput and iget need a vector at one end; change --origin-type or --target-type",
        );
    }
    let has_routine = STRIDED_ELEMENT_SIZES.contains(&(block as usize));
    if !has_routine || !params.get(&STRIDE).is_multiple_of(block) {
        return Some(
            "iput and iget take a --block of 1, 2, 4, 8 or 16 bytes, and a --stride of whole blocks",
        );
    }
    if !params.get(&OFFSET).is_multiple_of(block) {
        return Some(
            "the --offset would misalign the elements of iput and iget; use a multiple of --block",
        );
    }
    None
}

struct KnownBug {
    quirk: Quirk,
    affects: fn(&Case) -> bool,
    warning: &'static str,
}

const KNOWN_BUGS: [KnownBug; 2] = [
    KnownBug {
        quirk: Quirk::NarrowCompareSwapCrashes,
        affects: |case| {
            case.params.get(&OP) == Op::Atomic(AtomicOp::CompareSwap) && case.params.get(&SIZE) == 4
        },
        warning: "Open MPI 4 can crash in a 4-byte compare_swap; use --sizes 8, or a later release",
    },
    KnownBug {
        quirk: Quirk::EarlyQuietOnGlobalMemory,
        affects: |case| case.params.get(&MEMORY) == Segment::Global && case.threads > 1,
        warning: "Open MPI 4 can complete threads' puts to global memory too early; use the heap, \
                  or a later release",
    },
];
