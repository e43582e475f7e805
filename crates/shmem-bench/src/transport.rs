//! This module implements `Transport` over SHMEM regions and contexts.
//!
//! A *region* is one allocation that the library can move. It is *symmetric* if other PEs can
//! access it, and *private* if not. A buffer has a *part* for each thread, and a part has an *area*
//! for each peer. A *burst* is the messages of one iteration, and a *stream* is those of them that
//! go to one target.

use crate::axes::{CONTEXT, Contexts, MEMORY, Op};
use crate::loops::{HostBuffers, ThreadBurst, local_buffer};
use crate::timed_loop::{LocalMemory, TimedLoop};
use crate::touched::{Handshake, TouchedTransfers};
use bench_core::{
    Collective, Error, Observations, Params, Rank, Result, Team, Timing, Work, Workers,
};
use one_sided::axes::TOUCH;
use one_sided::touch::Touch;
use one_sided::{Buffer, Burst, CompletionGuarantee, Memory, TargetUpdated, Traffic, Transport};
use one_sided::{Routes, TargetCheck};
use shmem_runtime::{BurstShape, BurstTarget, Context, PreparedBurst, Region, RegionMemory, Shmem};
use shmem_runtime::{StridedOp, TransferOp};
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::Duration;

pub struct ShmemTransport<'a> {
    timed_loop: TimedLoop,
    is_origin: bool,
    is_target: bool,
    /// The bytes from one thread's part of the target buffer to the next.
    target_part_bytes: usize,
    /// The bytes from one thread's part of a local buffer to the next.
    local_part_bytes: usize,
    symmetric: Region<'a>,
    /// The local buffer of puts and gets, unless that lies in `symmetric`.
    private: Option<Region<'a>>,
    /// One for each thread.
    contexts: Vec<Context<'a>>,
    host_buffers: Vec<HostBuffers>,
    /// This is present under `--touch`.
    handshake: Option<Handshake<'a>>,
}

/// Gives the data check access to a region.
struct RegionAccess<'a>(RegionMemory<'a>);

impl Memory for RegionAccess<'_> {
    fn write(&mut self, offset: usize, bytes: &[u8]) -> Result<()> {
        self.0.write(offset, bytes)
    }

    fn read(&mut self, offset: usize, bytes: &mut [u8]) -> Result<()> {
        self.0.read(offset, bytes)
    }
}

/// A PE cannot send from its symmetric region if it is also a target, or if that region has fewer
/// areas than the PE has targets.
fn needs_private_region(local_memory: LocalMemory, routes: &Routes) -> bool {
    if routes.targets.is_empty() {
        return false;
    }
    local_memory == LocalMemory::Private
        || !routes.origins.is_empty()
        || routes.targets.len() > routes.most.origins
}

fn allocate_host_buffers(op: Op, traffic: &Traffic) -> HostBuffers {
    let allocate = |buffer| match op {
        Op::Atomic(_) => vec![0; traffic.own_bytes(Buffer::Origin)],
        Op::Strided(op) if local_buffer(op) == buffer => vec![0; traffic.local_bytes()],
        _ => Vec::new(),
    };
    HostBuffers {
        origin: allocate(Buffer::Origin),
        result: allocate(Buffer::Result),
        compare: allocate(Buffer::Compare),
    }
}

fn prepare_burst<'a>(
    context: &'a mut Context,
    [local, remote]: [&'a Region; 2],
    burst: &Burst,
    thread: usize,
) -> PreparedBurst<'a> {
    let spacing = burst.spacings[Buffer::Target as usize];
    let shape = BurstShape {
        size: spacing.offset_of(burst.size),
        stride: spacing.offset_of(burst.remote_stride),
        messages: burst.messages,
    };
    let destinations = burst.streams.iter().map(|stream| BurstTarget {
        pe: stream.target,
        local: stream.local + thread * burst.local_thread_stride,
        remote: stream.remote + thread * burst.thread_stride,
    });
    PreparedBurst::new(context, local, remote, shape, destinations)
}

impl<'a> ShmemTransport<'a> {
    /// This is collective.
    pub fn open(
        shmem: &'a Shmem,
        timed_loop: TimedLoop,
        params: &Params,
        traffic: &Traffic,
        rank: &Rank,
    ) -> Collective<Self> {
        let target_part_bytes = traffic.part_bytes();
        let local_part_bytes = traffic.own_bytes(Buffer::Origin);
        let symmetric = shmem.allocate(params.get(&MEMORY), traffic.threads * target_part_bytes)?;
        let private = if needs_private_region(timed_loop.local_memory, &traffic.routes) {
            shmem.allocate_private(traffic.threads * local_part_bytes).map(Some)
        } else {
            Ok(None)
        };
        let mut transport = Self {
            timed_loop,
            is_origin: !traffic.routes.targets.is_empty(),
            is_target: !traffic.routes.origins.is_empty(),
            target_part_bytes,
            local_part_bytes,
            symmetric,
            private: rank.team.agree(private)?,
            contexts: Vec::new(),
            host_buffers: vec![allocate_host_buffers(timed_loop.op, traffic); traffic.threads],
            handshake: None,
        };
        if params.get(&TOUCH) {
            transport.handshake = Some(Handshake::new(shmem.openshmem()?, traffic.routes.clone())?);
        }
        let outcome = transport.add_contexts(shmem, params.get(&CONTEXT), traffic.threads, rank);
        if let Err(error) = rank.team.agree_after_collective(outcome) {
            transport.free();
            return Err(error.into());
        }
        Ok(transport)
    }

    fn add_contexts(
        &mut self,
        shmem: &'a Shmem,
        contexts: Contexts,
        threads: usize,
        rank: &Rank,
    ) -> Result<()> {
        for _ in 0..threads {
            rank.tick();
            self.contexts.push(match contexts {
                Contexts::Default => shmem.default_context(),
                Contexts::Own => shmem.create_context()?,
            });
        }
        Ok(())
    }

    fn free(self) {
        for context in self.contexts {
            context.destroy();
        }
        if let Some(private) = self.private {
            private.free();
        }
        if let Some(handshake) = self.handshake {
            handshake.free();
        }
        self.symmetric.free();
    }

    /// Prepares `burst` for each thread. The result is empty on a PE that is only a target.
    pub fn thread_bursts(&mut self, burst: &Burst) -> Vec<ThreadBurst<'_>> {
        if !self.is_origin {
            return Vec::new();
        }
        let remote = &self.symmetric;
        let local = self.private.as_ref().unwrap_or(remote);
        let mut thread_bursts = Vec::new();
        let threads = self.contexts.iter_mut().zip(&mut self.host_buffers);
        for (thread, (context, buffers)) in threads.enumerate() {
            let prepared = prepare_burst(context, [local, remote], burst, thread);
            thread_bursts.push(ThreadBurst { prepared, buffers });
        }
        thread_bursts
    }

    fn quiet_every_thread(&mut self, workers: &mut Workers, burst: &Burst) {
        workers.each(&mut self.thread_bursts(burst), |_, thread| thread.quiet());
    }

    /// Whether the operation completes locally on return, but remotely only at the next quiet.
    fn is_blocking_put(&self) -> bool {
        matches!(self.timed_loop.op, Op::Transfer(TransferOp::Put) | Op::Strided(StridedOp::Iput))
    }

    fn has_buffer(&self, buffer: Buffer) -> bool {
        if buffer == Buffer::Target {
            return self.is_target;
        }
        let is_used = match self.timed_loop.op {
            Op::Transfer(op) if op.is_put() => buffer == Buffer::Origin,
            Op::Transfer(_) => buffer == Buffer::Result,
            Op::Strided(op) => buffer == local_buffer(op),
            Op::Atomic(op) => buffer != Buffer::Result || op.fetches(),
        };
        self.is_origin && is_used
    }

    /// Whether a buffer lies in one of the library's regions, and not in `host_buffers`.
    fn is_in_region(&self, buffer: Buffer) -> bool {
        buffer == Buffer::Target || matches!(self.timed_loop.op, Op::Transfer(_))
    }
}

impl Transport for ShmemTransport<'_> {
    fn memory(&mut self, buffer: Buffer, thread: usize) -> Option<(Box<dyn Memory + '_>, usize)> {
        if !self.has_buffer(buffer) {
            return None;
        }
        if !self.is_in_region(buffer) {
            return Some((Box::new(self.host_buffers[thread].get(buffer)), 0));
        }
        if buffer == Buffer::Target {
            let memory = RegionAccess(self.symmetric.memory());
            return Some((Box::new(memory), thread * self.target_part_bytes));
        }
        let region = self.private.as_mut().unwrap_or(&mut self.symmetric);
        Some((Box::new(RegionAccess(region.memory())), thread * self.local_part_bytes))
    }

    fn threads_per_memory(&self, buffer: Buffer) -> usize {
        if self.is_in_region(buffer) { self.contexts.len() } else { 1 }
    }

    fn guarantee(&self) -> CompletionGuarantee {
        let after_quiet = Some(TargetUpdated::AtOrigin("shmem_quiet"));
        let (call, target) = match self.timed_loop.op {
            Op::Transfer(TransferOp::Put) => ("shmem_putmem", after_quiet),
            Op::Transfer(TransferOp::Get) => ("shmem_getmem", None),
            Op::Strided(StridedOp::Iput) => ("shmem_iput", after_quiet),
            Op::Strided(StridedOp::Iget) => ("shmem_iget", None),
            Op::Atomic(op) if op.fetches() => ("the atomic operation", None),
            _ => ("shmem_quiet", after_quiet),
        };
        CompletionGuarantee { call, target, shares_library_with_harness: true }
    }

    fn issue(&mut self, workers: &mut Workers, burst: &Burst) -> Collective<Work> {
        let op = self.timed_loop.op;
        // The check overwrites a blocking put's source before any quiet, so `complete` makes that
        // call.
        let quiet = !self.is_blocking_put();
        let outcomes = workers.each(&mut self.thread_bursts(burst), |worker, thread| {
            thread.run(op, burst, quiet, worker, 1)?;
            Ok(work_of(burst, 1))
        });
        Ok(outcomes.into_iter().sum::<Result<Work>>()?)
    }

    fn complete(&mut self, workers: &mut Workers, burst: &Burst) -> Collective<()> {
        if self.is_blocking_put() {
            self.quiet_every_thread(workers, burst);
        }
        Ok(())
    }

    /// SHMEM has no call that serves other PEs and returns at once. So this thread serves them from
    /// inside a barrier, while a second thread reads the memory.
    fn watch(&mut self, team: &dyn Team, watch: &mut TargetCheck) -> Result<()> {
        let mut memory = RegionAccess(self.symmetric.memory());
        watch.wait_for_targets(&mut memory, 0);
        let barrier_is_over = AtomicBool::new(false);
        let poll = || {
            while !barrier_is_over.load(Ordering::Relaxed) {
                watch.poll(&mut memory, 0);
                std::thread::sleep(Duration::from_micros(50));
            }
        };
        std::thread::scope(|scope| {
            let spawned = std::thread::Builder::new().spawn_scoped(scope, poll);
            spawned.map_err(|error| Error::system(format!("cannot start a thread: {error}")))?;
            team.barrier();
            barrier_is_over.store(true, Ordering::Relaxed);
            Ok(())
        })
    }

    fn run(
        &mut self,
        workers: &mut Workers,
        burst: &Burst,
        iterations: u64,
    ) -> Collective<Vec<Timing>> {
        let TimedLoop { op, ends_with_quiet, .. } = self.timed_loop;
        let work = work_of(burst, iterations);
        let timing = workers.time(&mut self.thread_bursts(burst), |worker, thread| {
            thread.run(op, burst, ends_with_quiet, worker, iterations)?;
            Ok(work)
        })?;
        // The barrier that ends a batch completes only the default context's operations.
        if !ends_with_quiet {
            self.quiet_every_thread(workers, burst);
        }
        Ok(vec![timing])
    }

    fn run_touched(
        &mut self,
        workers: &mut Workers,
        burst: &Burst,
        iterations: u64,
        touch: &mut Touch,
    ) -> Collective<Timing> {
        let (Op::Transfer(op), Some(handshake)) = (self.timed_loop.op, &mut self.handshake) else {
            unreachable!("--touch runs only puts and gets, and has a handshake");
        };
        let remote = &self.symmetric;
        let local = self.private.as_ref().unwrap_or(remote);
        let mut calls = TouchedTransfers {
            op,
            in_turn: burst.in_turn,
            burst: prepare_burst(&mut self.contexts[0], [local, remote], burst, 0),
            local: handshake.openshmem.cells(local),
            exposed: handshake.openshmem.cells(remote),
            handshake,
        };
        Ok(touch.time(workers, &mut calls, iterations)?)
    }

    fn close(self: Box<Self>, _: &Workers) -> Collective<Observations> {
        self.free();
        Ok(Observations::default())
    }
}

/// The work that one thread does in `iterations` of `burst`.
fn work_of(burst: &Burst, iterations: u64) -> Work {
    let messages = (burst.streams.len() * burst.messages) as u64;
    Work::new(iterations * messages, burst.size as u64)
}
