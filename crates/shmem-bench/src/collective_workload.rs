//! This module runs OSU's loop for collectives, which times each call separately, and checks the
//! data that the calls deliver.
//!
//! A *batch* is the timed calls of one sample. A *round* of the check is one untimed call, with
//! data that depends on the round's number.

use bench_core::{Checked, Collective, Observations, Rank, Result, Team, Timing, Work};
use bench_core::{Workers, Workload};
use one_sided::pattern::split_mix;
use shmem_runtime::{BurstShape, BurstTarget, CollectiveBuffers, CollectiveLayout, CollectiveOp};
use shmem_runtime::{OpenShmem, PreparedBurst, Shmem, with_sender};
use std::time::Duration;

/// The elements are floats.
pub const ELEMENT_BYTES: usize = size_of::<f32>();

/// How long the check of a barrier holds one PE back.
const ARRIVAL_DELAY: Duration = Duration::from_millis(20);

/// The value of the guard bytes that follow the result. No call may change them.
const GUARD: u8 = 0xc7;
const GUARD_BYTES: usize = CollectiveLayout::PADDING_BYTES;

/// The round whose data the timed loop moves. The check's rounds count from 1.
const TIMED_ROUND: usize = 0;

pub struct CollectiveWorkload<'a> {
    shmem: &'a Shmem,
    op: CollectiveOp,
    layout: CollectiveLayout,
    buffers: CollectiveBuffers<'a>,
    /// The number of batches that have begun, including those of the warm-up.
    batches: usize,
    /// What was wrong after the first batch that did not deliver its result.
    batch_error: Option<String>,
}

/// An element that a PE contributes. It is a small whole number, so that a sum over any number of
/// PEs is exact.
fn contribution(round: usize, pe: usize, index: usize) -> f32 {
    let mixed = split_mix(&mut ((pe as u64) << 32 | index as u64));
    (1 + (mixed % 15 + round as u64) % 15) as f32
}

impl<'a> CollectiveWorkload<'a> {
    /// Each PE contributes `bytes` bytes. This is collective.
    pub fn new(openshmem: OpenShmem<'a>, op: CollectiveOp, bytes: usize) -> Collective<Self> {
        let mut buffers = CollectiveBuffers::new(openshmem, op, bytes)?;
        let layout = buffers.layout();
        buffers.memory().write(layout.padding_offset(), &[GUARD; GUARD_BYTES])?;
        let shmem = openshmem.shmem();
        let mut workload = Self { shmem, op, layout, buffers, batches: 0, batch_error: None };
        workload.fill(TIMED_ROUND)?;
        Ok(workload)
    }

    /// The number of elements that each PE contributes.
    fn count(&self) -> usize {
        self.layout.source_bytes / ELEMENT_BYTES
    }

    /// The result consists of this many parts, each as long as one PE's contribution.
    fn parts(&self) -> usize {
        self.layout.result_bytes / self.layout.source_bytes
    }

    fn part_offset(&self, part: usize) -> usize {
        self.layout.result_offset + part * self.layout.source_bytes
    }

    fn work_of(&self, calls: u64) -> Work {
        let bytes = if self.op == CollectiveOp::Barrier { 0 } else { self.layout.source_bytes };
        Work::new(calls, bytes as u64)
    }

    /// Clears the result and writes this PE's contribution for a round. This is collective.
    fn fill(&mut self, round: usize) -> Result<()> {
        let zeros = vec![0; self.layout.source_bytes];
        for part in 0..self.parts() {
            let offset = self.part_offset(part);
            self.buffers.memory().write(offset, &zeros)?;
        }
        let pe = self.shmem.rank();
        let elements = (0..self.count()).map(|index| contribution(round, pe, index));
        let bytes: Vec<u8> = elements.flat_map(f32::to_ne_bytes).collect();
        self.buffers.memory().write(0, &bytes)?;
        self.shmem.barrier();
        Ok(())
    }

    /// Waits, and then puts this PE's data to every other PE. Their barriers must wait for it.
    fn put_after_delay(&mut self) {
        std::thread::sleep(ARRIVAL_DELAY);
        let others = (0..self.shmem.size()).filter(|&pe| pe != self.shmem.rank());
        let destinations = others.map(|pe| BurstTarget { pe, local: 0, remote: 0 });
        let shape = BurstShape::one_message(self.layout.source_bytes);
        let region = self.buffers.region();
        let mut context = self.shmem.default_context();
        let mut burst = PreparedBurst::new(&mut context, region, region, shape, destinations);
        with_sender!(burst.sender(), |sender| sender.put_without_quiet());
    }

    /// Element `index` of one part of the result. `root` is the PE whose data a broadcast, or the
    /// check of a barrier, delivers.
    fn expected(&self, round: usize, root: usize, part: usize, index: usize) -> f32 {
        match self.op {
            CollectiveOp::Barrier | CollectiveOp::Broadcast => contribution(round, root, index),
            CollectiveOp::Collect | CollectiveOp::Fcollect => contribution(round, part, index),
            CollectiveOp::Reduce => {
                (0..self.shmem.size()).map(|pe| contribution(round, pe, index)).sum()
            }
        }
    }

    /// Describes the first wrong element of the result, or else the first changed guard byte.
    fn find_wrong_data(
        &mut self,
        round: usize,
        root: usize,
        rank: &Rank,
    ) -> Result<Option<String>> {
        let mut bytes = vec![0; self.layout.source_bytes];
        for part in 0..self.parts() {
            let offset = self.part_offset(part);
            self.buffers.memory().read(offset, &mut bytes)?;
            let (elements, _) = bytes.as_chunks();
            for (index, &element) in elements.iter().enumerate() {
                let found = f32::from_ne_bytes(element);
                let expected = self.expected(round, root, part, index);
                if found != expected {
                    return Ok(Some(format!(
                        "when the collective returned, the first bad byte was in element {} (round \
                         {round}): expected {expected}, found {found}",
                        part * self.count() + index
                    )));
                }
                if index.is_multiple_of(4096) {
                    rank.tick();
                }
            }
        }
        self.find_changed_guard()
    }

    fn find_changed_guard(&mut self) -> Result<Option<String>> {
        let mut guard = [0; GUARD_BYTES];
        self.buffers.memory().read(self.layout.padding_offset(), &mut guard)?;
        let Some(index) = guard.iter().position(|&byte| byte != GUARD) else {
            return Ok(None);
        };
        Ok(Some(format!(
            "the first bad byte is guard byte {index} after the collective's result: expected \
             {GUARD:#04x}, found {:#04x}",
            guard[index]
        )))
    }

    /// The elements of the result that are cleared before a batch and read after it: the first and
    /// last of each part. A barrier has no result, and a broadcast's root keeps its own data.
    fn sentinels(&self) -> Vec<usize> {
        let is_root = self.op == CollectiveOp::Broadcast && self.shmem.rank() == 0;
        if is_root || self.op == CollectiveOp::Barrier {
            return Vec::new();
        }
        let count = self.count();
        (0..self.parts()).flat_map(|part| [part * count, (part + 1) * count - 1]).collect()
    }

    fn clear_sentinels(&mut self) -> Result<()> {
        for index in self.sentinels() {
            let offset = self.layout.result_offset + index * ELEMENT_BYTES;
            self.buffers.memory().write(offset, &[0; ELEMENT_BYTES])?;
        }
        Ok(())
    }

    fn find_wrong_sentinel(&mut self) -> Result<Option<String>> {
        for index in self.sentinels() {
            let offset = self.layout.result_offset + index * ELEMENT_BYTES;
            let mut bytes = [0; ELEMENT_BYTES];
            self.buffers.memory().read(offset, &mut bytes)?;
            let found = f32::from_ne_bytes(bytes);
            let expected =
                self.expected(TIMED_ROUND, 0, index / self.count(), index % self.count());
            if found != expected {
                return Ok(Some(format!(
                    "after timed batch {}, the first bad byte was in element {index} of the \
                     collective's result: expected {expected}, found {found}",
                    self.batches
                )));
            }
        }
        Ok(None)
    }

    /// Makes one call, after which each PE reads its result at once. In the check of a barrier,
    /// `late_pe` arrives late and sends the data.
    fn check_round(
        &mut self,
        round: usize,
        late_pe: usize,
        rank: &Rank,
        checked: &mut Checked,
    ) -> Result<()> {
        let is_barrier = self.op == CollectiveOp::Barrier;
        self.fill(round)?;
        if is_barrier && self.shmem.rank() == late_pe {
            self.put_after_delay();
        }
        let call = self.buffers.next_call();
        call();
        checked.work += self.work_of(1);
        let root = if is_barrier { late_pe } else { 0 };
        checked.keep_first_fault(self.find_wrong_data(round, root, rank)?);
        self.shmem.barrier();
        Ok(())
    }
}

impl Workload for CollectiveWorkload<'_> {
    fn check(&mut self, workers: &mut Workers) -> Collective<Checked> {
        let mut checked = Checked::default();
        self.check_round(1, 0, workers.rank, &mut checked)?;
        self.check_round(2, 1, workers.rank, &mut checked)?;
        self.fill(TIMED_ROUND)?;
        Ok(checked)
    }

    fn check_after_sampling(&mut self, workers: &mut Workers) -> Collective<Checked> {
        let mut checked = Checked { fault: self.batch_error.take(), ..Checked::default() };
        self.check_round(3, 0, workers.rank, &mut checked)?;
        Ok(checked)
    }

    fn batch(&mut self, workers: &mut Workers, iterations: u64) -> Collective<Vec<Timing>> {
        let clock = workers.rank.clock;
        let is_barrier = self.op == CollectiveOp::Barrier;
        let work = self.work_of(iterations);
        self.batches += 1;
        self.clear_sentinels()?;

        let mut time_in_calls = 0;
        let mut timing = workers.time_main_thread(|worker| {
            worker.repeat(iterations, || {
                let call = self.buffers.next_call();
                let start = clock.now();
                call();
                time_in_calls += clock.now() - start;
                // No PE may start the next call until every PE has finished with the buffers.
                if !is_barrier {
                    self.shmem.barrier();
                }
                Ok(())
            })?;
            Ok(work)
        })?;
        // The sample counts only the calls, and not the barriers between them.
        for span in &mut timing.spans {
            span.end = span.start + time_in_calls;
        }
        if self.batch_error.is_none() {
            self.batch_error = self.find_wrong_sentinel()?;
        }
        Ok(vec![timing])
    }

    fn finish(self: Box<Self>, _: &mut Workers) -> Collective<Observations> {
        self.buffers.free();
        Ok(Observations::default())
    }
}
