//! This module defines `Transport`, through which the shared workload and data check use a library.
//!
//! A *burst* is a group of messages followed by one synchronisation, and a *batch* is the bursts
//! that are timed for one sample. A thread's *part* is its share of a buffer. `--tails` adds
//! batches that time each operation separately, for percentiles of the latency.

use crate::touch::Touch;
use crate::{Buffer, Burst, CompletionGuarantee, Memory, TargetCheck};
use bench_core::{Collective, Observations, Result, Team, Timing, Work, Workers};
use std::ops::Range;

/// The buffers and library calls of one prepared case.
///
/// Every rank calls the methods that take `workers` or `team` in the same order, so those may make
/// collective calls. The other methods are local queries, and may be called at any time.
///
/// | Phase | Methods, in order |
/// |---|---|
/// | 1. Check the data | [`run_checked`](Self::run_checked), several times |
/// | 2. Check each completion guarantee | [`issue`](Self::issue), [`complete`](Self::complete), [`watch`](Self::watch), [`next_guarantee`](Self::next_guarantee); repeated while that returns true |
/// | 3. Warm up and sample | [`run`](Self::run), once for each batch; then [`run_one_way`](Self::run_one_way) under `--tails` |
/// | 4. Check again | As in phases 1 and 2 |
/// | 5. Free the resources | [`close`](Self::close) |
///
/// `--no-verify` leaves out phases 1, 2 and 4. If the timed loop changes no memory, `run_checked`
/// is also called between batches.
///
/// Phase 2 is one iteration of [`run`](Self::run), split at each point where the library gives a
/// guarantee, so that the check can test it before a later call hides a bug. Operations may be in
/// flight only from `issue` until `next_guarantee` returns.
///
/// A simple transport implements `memory`, `guarantee`, `run`, `issue`, `complete` and `close`.
pub trait Transport {
    /// Returns the memory that holds a thread's part of a buffer, and the offset of that part.
    /// Returns `None` if the operation has no such buffer on this rank.
    fn memory(&mut self, buffer: Buffer, thread: usize) -> Option<(Box<dyn Memory + '_>, usize)>;

    /// Like [`Self::memory`], but the offset is the one from which the timed loop counts.
    fn timed_memory(
        &mut self,
        buffer: Buffer,
        thread: usize,
    ) -> Option<(Box<dyn Memory + '_>, usize)> {
        self.memory(buffer, thread)
    }

    /// How many consecutive threads have their parts of a buffer in one allocation. Those parts lie
    /// a burst's `thread_stride` or `local_thread_stride` apart.
    fn threads_per_memory(&self, _buffer: Buffer) -> usize {
        1
    }

    /// Whether the next case may reuse this memory, and so expects it to hold `Traffic::fill`.
    fn memory_outlasts_case(&self) -> bool {
        false
    }

    /// What the transport's synchronisation guarantees, and after which calls.
    fn guarantee(&self) -> CompletionGuarantee;

    /// The operations that the transport issued while it connected. They count as warm-up.
    fn set_up_work(&self) -> Work {
        Work::default()
    }

    /// Phase 1. Runs one complete burst of the data check. The buffers' parts belong to `threads`,
    /// which are all the threads unless `Traffic::share_parts` was called.
    fn run_checked(
        &mut self,
        workers: &mut Workers,
        burst: &Burst,
        _threads: Range<usize>,
    ) -> Collective<Vec<Timing>> {
        self.run(workers, burst, 1)
    }

    /// Phase 2, step 1. Issues the burst once on every thread, and stops after local completion
    /// (`CompletionGuarantee::call`). The check then reads the result and overwrites the source.
    fn issue(&mut self, workers: &mut Workers, burst: &Burst) -> Collective<Work>;

    /// Phase 2, step 2. Continues that burst, and stops after the call that guarantees remote
    /// completion (`CompletionGuarantee::target`).
    fn complete(&mut self, workers: &mut Workers, burst: &Burst) -> Collective<()>;

    /// Phase 2, step 3. Lets the target read its memory, and then ends the burst.
    ///
    /// An implementation calls `watch.wait_for_targets` before any library call. If it then enters a
    /// barrier, so that the library keeps serving the origins, it calls `watch.poll` meanwhile.
    fn watch(&mut self, _team: &dyn Team, watch: &mut TargetCheck) -> Result<()> {
        if let Some((mut memory, start)) = self.memory(Buffer::Target, 0) {
            watch.wait_for_targets(&mut *memory, start);
        }
        Ok(())
    }

    /// Phase 2, step 4, after every rank has read its memory. Ends the burst if `watch` has not.
    ///
    /// A transport with several guarantees to test selects the next one and returns true. After
    /// the last one it selects the first again and returns false.
    fn next_guarantee(&mut self, _workers: &mut Workers) -> Collective<bool> {
        Ok(false)
    }

    /// Phase 3. Times `iterations` of the burst and its synchronisation, on every thread.
    fn run(
        &mut self,
        workers: &mut Workers,
        burst: &Burst,
        iterations: u64,
    ) -> Collective<Vec<Timing>>;

    /// Phase 3. Like [`Self::run`], but the target of a ping-pong sends no reply.
    fn run_one_way(
        &mut self,
        workers: &mut Workers,
        burst: &Burst,
        iterations: u64,
    ) -> Collective<Vec<Timing>> {
        self.run(workers, burst, iterations)
    }

    /// Phase 3, in place of [`Self::run`] under `--touch`. It passes its calls to [`Touch::time`].
    fn run_touched(
        &mut self,
        _workers: &mut Workers,
        _burst: &Burst,
        _iterations: u64,
        _touch: &mut Touch,
    ) -> Collective<Timing> {
        unreachable!("a transport whose benchmarks have --touch implements this")
    }

    /// Phase 5. Frees the resources. Every rank has finished its last burst by then.
    fn close(self: Box<Self>, workers: &Workers) -> Collective<Observations>;
}
