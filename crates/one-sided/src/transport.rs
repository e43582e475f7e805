//! What a library must provide.

use crate::{Buffer, Burst, Memory, Promise, Watch};
use bench_core::{Collective, Observations, Result, Team, Timing, Work, Workers};
use std::ops::Range;

/// A prepared case's connection to the other ranks. Every rank makes the same calls.
pub trait Transport {
    /// The memory that holds a thread's part of a buffer, and where that part starts. `None` if
    /// the operation has no such buffer on this rank.
    fn memory(&mut self, buffer: Buffer, thread: usize) -> Option<(Box<dyn Memory + '_>, usize)>;

    /// The same memory, and the place from which the timed loop's offsets count.
    fn timed_memory(
        &mut self,
        buffer: Buffer,
        thread: usize,
    ) -> Option<(Box<dyn Memory + '_>, usize)> {
        self.memory(buffer, thread)
    }

    /// How many consecutive threads have their parts of a buffer in one memory. A burst finds
    /// those parts by its `thread_stride` or `local_thread_stride`.
    fn threads_per_memory(&self, _buffer: Buffer) -> usize {
        1
    }

    /// Whether the next case may get the same memory, and expects it to hold the traffic's fill.
    fn memory_outlasts_case(&self) -> bool {
        false
    }

    fn promise(&self) -> Promise;

    /// Times `iterations` of the burst and its synchronisation, on every thread.
    fn run(
        &mut self,
        workers: &mut Workers,
        burst: &Burst,
        iterations: u64,
    ) -> Collective<Vec<Timing>>;

    /// The same, where ranks that would answer each other do not.
    fn run_one_way(
        &mut self,
        workers: &mut Workers,
        burst: &Burst,
        iterations: u64,
    ) -> Collective<Vec<Timing>> {
        self.run(workers, burst, iterations)
    }

    /// One burst of the check, in which the buffers' parts belong to `threads`. Those are all the
    /// threads, except after `Traffic::share_parts`.
    fn run_checked(
        &mut self,
        workers: &mut Workers,
        burst: &Burst,
        _threads: Range<usize>,
    ) -> Collective<Vec<Timing>> {
        self.run(workers, burst, 1)
    }

    /// Issues a burst once on every thread, and makes no call after `Promise::call`.
    fn issue(&mut self, workers: &mut Workers, burst: &Burst) -> Collective<Work>;

    /// Goes on from there, and makes no call after the one that updates the target.
    fn complete(&mut self, workers: &mut Workers, burst: &Burst) -> Collective<()>;

    /// Goes on from there to the end of the burst. It lets `watch` stay silent first, and polls it
    /// during any barrier, where the library must keep serving the origins.
    fn watch(&mut self, _team: &dyn Team, watch: &mut Watch) -> Result<()> {
        if let Some((mut memory, start)) = self.memory(Buffer::Target, 0) {
            watch.stay_silent(&mut *memory, start);
        }
        Ok(())
    }

    /// Once every rank has looked: ends the burst, if `watch` has not, and turns to the next promise
    /// that needs a burst of its own. After the last it turns to the first, and returns false.
    fn next_promise(&mut self, _workers: &mut Workers) -> Collective<bool> {
        Ok(false)
    }

    /// The operations that it issued while connecting. They count as warm-up.
    fn set_up_work(&self) -> Work {
        Work::default()
    }

    /// Every rank has left its last burst.
    fn close(self: Box<Self>, workers: &Workers) -> Collective<Observations>;
}
