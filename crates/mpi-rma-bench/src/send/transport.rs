//! This module implements `Transport` over two-sided messages.
//!
//! A *burst* is the messages between two acknowledgements, and a *stream* is those of them that go to
//! one target. Each thread has its own communicator and buffers.

use crate::gpu::{self, ORIGIN_MEMORY, TARGET_MEMORY};
use crate::transport::LocalMemory;
use bench_core::{Collective, Observations, Params, Result, Team, Timing, Work, Workers};
use mpi_runtime::{Allocation, Communicator, MessageBurst, MessageSeries, Mpi, PeerBuffer};
use one_sided::touch::{Touch, TouchedBurst};
use one_sided::{
    Buffer, Burst, CompletionGuarantee, Memory, Routes, TargetCheck, TargetUpdated, Traffic,
    Transport,
};
use std::cell::Cell;
use std::collections::BTreeMap;
use std::sync::Arc;

/// What an origin announces in place of an offset, if a burst has no stream to that target.
const NO_STREAM: i64 = -1;

pub struct SendTransport<'mpi> {
    mpi: &'mpi Mpi,
    routes: Arc<Routes>,
    is_ping_pong: bool,
    /// The most bytes that one thread receives into, on any rank.
    part_bytes: usize,
    communicators: Vec<Communicator<'mpi>>,
    buffers: Vec<ThreadBuffers<'mpi>>,
}

struct ThreadBuffers<'mpi> {
    source: Allocation<'mpi>,
    destination: Allocation<'mpi>,
}

impl<'mpi> SendTransport<'mpi> {
    /// This is collective.
    pub fn open(
        mpi: &'mpi Mpi,
        is_ping_pong: bool,
        params: &Params,
        traffic: &Traffic,
        workers: &mut Workers,
    ) -> Collective<Self> {
        let team = workers.rank.team;
        let allocate = |_| {
            Ok(ThreadBuffers {
                source: Allocation::new(
                    params.get(&ORIGIN_MEMORY).source(mpi)?,
                    traffic.local_bytes(),
                )?,
                destination: Allocation::new(
                    params.get(&TARGET_MEMORY).source(mpi)?,
                    traffic.own_bytes(Buffer::Target),
                )?,
            })
        };
        let mut buffers: Vec<_> = team.agree((0..traffic.threads).map(allocate).collect())?;
        workers.each(&mut buffers, |worker, buffers| {
            buffers.source.touch_pages(|| worker.tick());
            buffers.destination.touch_pages(|| worker.tick());
        });
        gpu::select_gpu_on_threads(workers, traffic.threads)?;
        let communicators = (0..traffic.threads).map(|_| Communicator::split(mpi, 0)).collect();
        let communicators = team.agree_after_collective(communicators)?;
        Ok(Self {
            mpi,
            routes: traffic.routes.clone(),
            is_ping_pong,
            part_bytes: traffic.part_bytes(),
            communicators,
            buffers,
        })
    }

    fn is_lowest(&self) -> bool {
        self.routes.group[0] == self.routes.rank
    }

    /// Returns each thread's messages. A burst says where its messages go only at their origin, so each
    /// origin first tells its targets.
    fn thread_bursts(&mut self, burst: &Burst) -> Result<Vec<MessageBurst<'_, 'mpi>>> {
        let mut announced: BTreeMap<usize, i64> =
            self.routes.targets.iter().map(|&(target, _)| (target, NO_STREAM)).collect();
        announced.extend(burst.streams.iter().map(|stream| (stream.target, stream.remote as i64)));
        let origins = &self.routes.origins;
        let offsets =
            Communicator::world(self.mpi).exchange_values(&Vec::from_iter(announced), origins);
        let streams_in = origins.iter().zip(offsets).filter(|&(_, offset)| offset != NO_STREAM);
        let incoming =
            Vec::from_iter(streams_in.map(|(&origin, offset)| (origin, offset as usize)));
        let outgoing =
            Vec::from_iter(burst.streams.iter().map(|stream| (stream.target, stream.local)));
        let series = MessageSeries {
            messages: burst.messages,
            message_bytes: burst.size,
            source_stride: burst.local_stride,
            destination_stride: burst.remote_stride,
        };
        let mut bursts = Vec::new();
        for (communicator, buffers) in self.communicators.iter().zip(&mut self.buffers) {
            let source = PeerBuffer { allocation: &mut buffers.source, offsets: outgoing.clone() };
            let destination =
                PeerBuffer { allocation: &mut buffers.destination, offsets: incoming.clone() };
            bursts.push(MessageBurst::new(communicator, series, source, destination)?);
        }
        Ok(bursts)
    }

    fn time_acknowledged(
        &mut self,
        workers: &mut Workers,
        burst: &Burst,
        iterations: u64,
    ) -> Result<Timing> {
        workers.time(&mut self.thread_bursts(burst)?, |worker, messages| {
            worker.repeat(iterations, || {
                messages.exchange();
                messages.acknowledge();
                Ok(())
            })?;
            Ok(work_of(burst, iterations))
        })
    }

    /// Only the lowest rank of a pair is timed, and it counts both directions.
    fn time_ping_pong(
        &mut self,
        workers: &mut Workers,
        burst: &Burst,
        iterations: u64,
    ) -> Result<Timing> {
        let is_lowest = self.is_lowest();
        workers.time(&mut self.thread_bursts(burst)?, |worker, messages| {
            if is_lowest {
                worker.repeat(iterations, || {
                    messages.send_first();
                    messages.receive_first();
                    Ok(())
                })?;
                return Ok(work_of(burst, 2 * iterations));
            }
            worker.repeat(iterations, || {
                messages.receive_first();
                messages.send_first();
                Ok(())
            })?;
            Ok(Work::default())
        })
    }
}

/// The work that one thread does in `iterations` of `burst`.
fn work_of(burst: &Burst, iterations: u64) -> Work {
    Work::new(iterations * (burst.streams.len() * burst.messages) as u64, burst.size as u64)
}

/// Under `--touch` the acknowledgement says that the previous messages have been read.
struct TouchedMessages<'a, 'mpi>(MessageBurst<'a, 'mpi>);

impl TouchedBurst for TouchedMessages<'_, '_> {
    fn local(&mut self) -> &[Cell<u8>] {
        self.0.source()
    }

    fn exposed(&mut self) -> &[Cell<u8>] {
        self.0.destination()
    }

    fn open(&mut self) -> Result<()> {
        self.0.acknowledge();
        Ok(())
    }

    fn transfer(&mut self) -> Result<()> {
        self.0.exchange();
        Ok(())
    }
}

impl Transport for SendTransport<'_> {
    fn memory(&mut self, buffer: Buffer, thread: usize) -> Option<(Box<dyn Memory + '_>, usize)> {
        let allocation = match buffer {
            Buffer::Origin => &mut self.buffers[thread].source,
            Buffer::Target => &mut self.buffers[thread].destination,
            Buffer::Result | Buffer::Compare => return None,
        };
        if allocation.bytes() == 0 {
            return None;
        }
        Some((Box::new(LocalMemory(allocation)), 0))
    }

    /// The wait for a receive is the target's own call, so no rank needs to notify another.
    fn guarantee(&self) -> CompletionGuarantee {
        let target = Some(TargetUpdated::AtTarget("MPI_Waitall"));
        CompletionGuarantee { call: "MPI_Waitall", target, shares_library_with_harness: false }
    }

    fn issue(&mut self, workers: &mut Workers, burst: &Burst) -> Collective<Work> {
        workers.each(&mut self.thread_bursts(burst)?, |_, messages| messages.exchange());
        Ok(work_of(burst, workers.threads() as u64))
    }

    fn complete(&mut self, _: &mut Workers, _: &Burst) -> Collective<()> {
        Ok(())
    }

    fn watch(&mut self, _: &dyn Team, check: &mut TargetCheck) -> Result<()> {
        let part_bytes = self.part_bytes;
        check.wait_for_targets(&mut Destinations { buffers: &mut self.buffers, part_bytes }, 0);
        Ok(())
    }

    fn run(
        &mut self,
        workers: &mut Workers,
        burst: &Burst,
        iterations: u64,
    ) -> Collective<Vec<Timing>> {
        if self.is_ping_pong {
            return Ok(vec![self.time_ping_pong(workers, burst, iterations)?]);
        }
        Ok(vec![self.time_acknowledged(workers, burst, iterations)?])
    }

    fn run_one_way(
        &mut self,
        workers: &mut Workers,
        burst: &Burst,
        iterations: u64,
    ) -> Collective<Vec<Timing>> {
        let mut burst = burst.clone();
        if self.is_ping_pong && !self.is_lowest() {
            burst.streams.clear();
        }
        Ok(vec![self.time_acknowledged(workers, &burst, iterations)?])
    }

    fn run_touched(
        &mut self,
        workers: &mut Workers,
        burst: &Burst,
        iterations: u64,
        touch: &mut Touch,
    ) -> Collective<Timing> {
        let mut calls = TouchedMessages(self.thread_bursts(burst)?.remove(0));
        Ok(touch.time(workers, &mut calls, iterations)?)
    }

    fn close(self: Box<Self>, _: &Workers) -> Collective<Observations> {
        self.communicators.into_iter().try_for_each(Communicator::free)?;
        Ok(Observations::default())
    }
}

/// All threads' destinations as one address range, in which they lie `part_bytes` apart.
struct Destinations<'a, 'mpi> {
    buffers: &'a mut [ThreadBuffers<'mpi>],
    part_bytes: usize,
}

impl Memory for Destinations<'_, '_> {
    fn write(&mut self, _: usize, _: &[u8]) -> Result<()> {
        unreachable!("a target only reads its memory when a guarantee is tested")
    }

    fn read(&mut self, offset: usize, bytes: &mut [u8]) -> Result<()> {
        self.buffers[offset / self.part_bytes].destination.read(offset % self.part_bytes, bytes);
        Ok(())
    }
}
