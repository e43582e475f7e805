//! The `Transport` over SHMEM regions and contexts.

use crate::axes::{OP, Op, QUIET};
use crate::backend::{CONTEXT, Context, Lane, Layout, MEMORY, Region, Shmem, Strided, Transfer};
use bench_core::{Axis, Collective, Error, Observations, Params, Rank, Timing, Work, Workers};
use bench_core::{Result, Team, Worker};
use one_sided::{Buffer, Burst, Memory, Promise, Routes, Traffic, Transport, Update};
use one_sided::{TargetUpdated, Watch};
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};
use std::time::Duration;

/// Put-rate's source is private memory, and its threads' messages lie a cache line apart. The
/// other benchmarks use the origin's copy of the symmetric region, as OSU does.
pub const PRIVATE_SOURCE: Axis<bool> = Axis::internal("private_source").default(false);

/// A PE cannot send from its symmetric region if it is also a target, or has too many targets.
fn has_private_region(params: &Params, routes: &Routes) -> bool {
    let is_taken = !routes.origins.is_empty() || routes.targets.len() > routes.most.origins;
    !routes.targets.is_empty() && (params.get(&PRIVATE_SOURCE) || is_taken)
}

pub struct Regions<'a> {
    op: Op,
    /// Whether the timed loop completes its operations. Otherwise the barrier after it does.
    has_quiet: bool,
    is_origin: bool,
    is_target: bool,
    /// From one thread's part to the next, as a target and as an origin.
    part_bytes: usize,
    local_bytes: usize,
    symmetric: Region<'a>,
    private: Option<Region<'a>>,
    contexts: Vec<Context<'a>>,
    /// Each thread's origin, result and compare buffers, for atomics, whose calls take values, and
    /// for strided transfers.
    values: Vec<[Vec<u8>; 3]>,
}

impl<'a> Regions<'a> {
    pub fn open(
        shmem: &'a Shmem,
        params: &Params,
        traffic: &Traffic,
        rank: &Rank,
    ) -> Collective<Self> {
        let (op, routes, part_bytes) = (params.get(&OP), &traffic.routes, traffic.part_bytes());
        let (bytes, local_bytes) =
            (traffic.threads * part_bytes, traffic.own_bytes(Buffer::Origin));
        let no_room = |bytes| Error::system(format!("cannot allocate {bytes} bytes"));
        let symmetric = shmem.allocate(params.get(&MEMORY), bytes)?;
        let symmetric = rank.team.agree(symmetric.ok_or_else(|| no_room(bytes)))?;
        let private = has_private_region(params, routes).then_some(traffic.threads * local_bytes);
        let private = private.map(|bytes| shmem.private(bytes).ok_or_else(|| no_room(bytes)));
        let private = rank.team.agree(private.transpose())?;
        let (is_origin, is_target) = (!routes.targets.is_empty(), !routes.origins.is_empty());
        let value_bytes = |buffer| match op {
            Op::Atomic(_) => local_bytes,
            Op::Strided(op) if op.buffer() == buffer => traffic.local_bytes(),
            _ => 0,
        };
        let values =
            [Buffer::Origin, Buffer::Result, Buffer::Compare].map(|it| vec![0; value_bytes(it)]);
        let values = vec![values; traffic.threads];
        let contexts = Vec::new();
        let mut this = Self {
            op,
            has_quiet: params.get(&QUIET),
            is_origin,
            is_target,
            part_bytes,
            local_bytes,
            symmetric,
            private,
            contexts,
            values,
        };
        let created = (0..traffic.threads).try_for_each(|_| {
            rank.tick();
            shmem.context(params.get(&CONTEXT)).map(|context| this.contexts.push(context))
        });
        match rank.team.agree_after_collective(created) {
            Ok(()) => Ok(this),
            Err(error) => {
                this.free();
                Err(error.into())
            }
        }
    }

    fn free(self) {
        self.contexts.into_iter().for_each(Context::destroy);
        self.private.into_iter().chain([self.symmetric]).for_each(Region::free);
    }

    /// Each thread's lane and values; none on a PE that only waits.
    pub fn lanes(&mut self, burst: &Burst) -> Vec<(Lane<'_>, &mut [Vec<u8>; 3])> {
        let regions = [self.private.as_ref().unwrap_or(&self.symmetric), &self.symmetric];
        let [size, stride] = [burst.size, burst.remote_stride]
            .map(|it| burst.spacings[Buffer::Target as usize].place(it));
        let layout = Layout { size, stride, messages: burst.messages };
        let lanes = self.contexts.iter_mut().enumerate().map(|(thread, context)| {
            let (here, there) = (thread * burst.local_thread_stride, thread * burst.thread_stride);
            let streams =
                burst.streams.iter().map(|it| [it.target, it.local + here, it.remote + there]);
            Lane::new(context, regions, layout, streams)
        });
        lanes.zip(&mut self.values).filter(|_| self.is_origin).collect()
    }
}

impl Transport for Regions<'_> {
    fn memory(&mut self, buffer: Buffer, thread: usize) -> Option<(Box<dyn Memory + '_>, usize)> {
        let local = match (self.op, buffer) {
            (_, Buffer::Target) => {
                let start = thread * self.part_bytes;
                return self.is_target.then(|| (Box::new(self.symmetric.memory()) as _, start));
            }
            _ if !self.is_origin => return None,
            (Op::Atomic(op), Buffer::Result) if !op.fetches() => return None,
            (Op::Strided(op), _) if buffer != op.buffer() => return None,
            (Op::Atomic(_) | Op::Strided(_), _) => {
                return Some((Box::new(&mut self.values[thread][buffer as usize][..]), 0));
            }
            (Op::Transfer(op), _) if op.is_put() => Buffer::Origin,
            (Op::Transfer(_), _) => Buffer::Result,
        };
        let region = self.private.as_mut().unwrap_or(&mut self.symmetric);
        (buffer == local).then(|| (Box::new(region.memory()) as _, thread * self.local_bytes))
    }

    fn threads_per_memory(&self, buffer: Buffer) -> usize {
        let is_in_region = buffer == Buffer::Target || matches!(self.op, Op::Transfer(_));
        if is_in_region { self.contexts.len() } else { 1 }
    }

    fn promise(&self) -> Promise {
        let quiet = Some(TargetUpdated::AtOrigin("shmem_quiet"));
        let (call, target) = match self.op {
            Op::Transfer(Transfer::Put) => ("shmem_putmem", quiet),
            Op::Transfer(Transfer::Get) => ("shmem_getmem", None),
            Op::Strided(Strided::Iput) => ("shmem_iput", quiet),
            Op::Strided(Strided::Iget) => ("shmem_iget", None),
            Op::Atomic(op) if op.fetches() => ("the atomic operation", None),
            _ => ("shmem_quiet", quiet),
        };
        Promise { call, target, carries_team: true }
    }

    fn run(
        &mut self,
        workers: &mut Workers,
        burst: &Burst,
        iterations: u64,
    ) -> Collective<Vec<Timing>> {
        let (op, has_quiet, work) = (self.op, self.has_quiet, work(burst, iterations));
        let timing = workers.time(&mut self.lanes(burst), |worker, (lane, values)| {
            lane.has_quiet = has_quiet;
            repeat(lane, values, op, burst, (worker, iterations)).map(|()| work)
        })?;
        // The barrier that ends a batch completes only the default context's operations.
        if !has_quiet {
            workers.each(&mut self.lanes(burst), |_, (lane, _)| lane.quiet());
        }
        Ok(vec![timing])
    }

    fn issue(&mut self, workers: &mut Workers, burst: &Burst) -> Collective<Work> {
        let op = self.op;
        let works = workers.each(&mut self.lanes(burst), |worker, (lane, values)| {
            match op {
                Op::Transfer(Transfer::Put) => lane.put_without_quiet(),
                Op::Strided(op) => {
                    lane.strided(op, burst, &mut values[op.buffer() as usize], false)
                }
                _ => repeat(lane, values, op, burst, (worker, 1))?,
            }
            Ok(work(burst, 1))
        });
        Ok(works.into_iter().sum::<Result<_>>()?)
    }

    fn complete(&mut self, workers: &mut Workers, burst: &Burst) -> Collective<()> {
        if matches!(self.op, Op::Transfer(Transfer::Put) | Op::Strided(Strided::Iput)) {
            workers.each(&mut self.lanes(burst), |_, (lane, _)| lane.quiet());
        }
        Ok(())
    }

    /// No call of SHMEM's serves other PEs and also returns at will, so another thread looks while
    /// this one is in the barrier.
    fn watch(&mut self, team: &dyn Team, watch: &mut Watch) -> Result<()> {
        let (mut memory, is_over) = (self.symmetric.memory(), AtomicBool::new(false));
        watch.stay_silent(&mut memory, 0);
        std::thread::scope(|scope| {
            let look = || {
                while watch.is_due() && !is_over.load(Relaxed) {
                    watch.poll(&mut memory, 0);
                    std::thread::sleep(Duration::from_micros(50));
                }
            };
            let started = std::thread::Builder::new().spawn_scoped(scope, look);
            started.map_err(|error| Error::system(format!("cannot start a thread: {error}")))?;
            team.barrier();
            is_over.store(true, Relaxed);
            Ok(())
        })
    }

    fn close(self: Box<Self>, _: &Workers) -> Collective<Observations> {
        self.free();
        Ok(Observations::default())
    }
}

/// The value that every timed atomic stores or adds.
pub fn timed_operand(update: Update) -> u64 {
    u64::from(update != Update::CompareSwap)
}

fn work(burst: &Burst, iterations: u64) -> Work {
    Work::new(iterations * (burst.streams.len() * burst.messages) as u64, burst.size as u64)
}

/// One thread's bursts. Atomics that do not walk through their values are the timed ones.
fn repeat(
    lane: &mut Lane,
    [origin, result, compare]: &mut [Vec<u8>; 3],
    op: Op,
    burst: &Burst,
    times: (&Worker, u64),
) -> Result<()> {
    match op {
        Op::Transfer(Transfer::Put) if !lane.has_quiet => {
            lane.repeat_puts_without_quiet(times.0, times.1)
        }
        Op::Transfer(transfer) if burst.in_turn => lane.repeat_in_turn(times.0, times.1, transfer),
        Op::Transfer(transfer) => lane.repeat_transfers(times.0, times.1, transfer),
        Op::Strided(op) => {
            let local = if op == Strided::Iput { origin } else { result };
            times.0.repeat(times.1, || {
                lane.strided(op, burst, local, true);
                Ok(())
            })
        }
        Op::Atomic(op) if burst.local_stride == 0 => {
            let operands = [timed_operand(burst.operation.update), 0];
            lane.repeat_atomics(times, op, |_, _| operands, |_, _, _| ())
        }
        Op::Atomic(op) => {
            let place = |stream: usize, index: usize| {
                let start = burst.streams[stream].local + index * burst.local_stride;
                start..start + burst.size
            };
            let operands =
                |stream, index| [&origin, &compare].map(|it| integer(&it[place(stream, index)]));
            let keep = |stream, index, value: u64| {
                result[place(stream, index)].copy_from_slice(&value.to_le_bytes()[..burst.size]);
            };
            lane.repeat_atomics(times, op, operands, keep)
        }
    }
}

fn integer(bytes: &[u8]) -> u64 {
    bytes.iter().rfold(0, |high, &low| high << 8 | u64::from(low))
}
