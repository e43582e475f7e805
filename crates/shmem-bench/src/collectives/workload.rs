//! OSU's loop, which times each call by itself, and the check of what a call leaves.

use crate::backend::{CollectiveCall, Contexts, Lane, Layout, Participant, Shmem};
use bench_core::{
    Checked, Collective, Observations, Rank, Result, Team, Timing, Work, Workers, Workload,
};
use one_sided::{GUARD_BYTES, Memory, pattern::split_mix};
use std::time::Duration;

/// How long the check keeps one PE from the barrier.
const LATE: Duration = Duration::from_millis(20);

/// What the bytes after the result hold. No call may change them.
const GUARD: u8 = 0xc7;

pub struct Calls<'a> {
    shmem: &'a Shmem,
    call: CollectiveCall,
    bytes: usize,
    participant: Participant<'a>,
    /// The batches that have begun, including those of the warm-up.
    batches: usize,
    /// What was wrong after the first of them that did not deliver its result.
    fault: Option<String>,
}

/// A small whole number, so that a sum over any number of PEs is exact.
fn element(round: usize, pe: usize, index: usize) -> f32 {
    let mixed = split_mix(&mut ((pe as u64) << 32 | index as u64));
    (1 + (mixed % 15 + round as u64) % 15) as f32
}

impl<'a> Calls<'a> {
    pub fn new(shmem: &'a Shmem, call: CollectiveCall, bytes: usize) -> Collective<Self> {
        let mut participant = Participant::new(shmem, call, bytes)?;
        let (start, length) = call.result(bytes, shmem.size());
        participant.data.memory().write(start + length, &[GUARD; GUARD_BYTES])?;
        let mut this = Self { shmem, call, bytes, participant, batches: 0, fault: None };
        this.lay_out(0)?;
        Ok(this)
    }

    fn lay_out(&mut self, round: usize) -> Result<()> {
        let (start, length) = self.call.result(self.bytes, self.shmem.size());
        let own =
            (0..self.bytes / 4).flat_map(|it| element(round, self.shmem.rank(), it).to_ne_bytes());
        let mut memory = self.participant.data.memory();
        for at in (start..start + length).step_by(self.bytes) {
            memory.write(at, &vec![0; self.bytes])?;
        }
        memory.write(0, &Vec::from_iter(own))?;
        self.shmem.barrier();
        Ok(())
    }

    /// One PE comes late, with a put to every other, which their barriers must wait for.
    fn put_late(&mut self, late: usize) -> Result<()> {
        if self.shmem.rank() == late {
            std::thread::sleep(LATE);
            let (data, layout) =
                (&self.participant.data, Layout { size: self.bytes, stride: 0, messages: 1 });
            let others = (0..self.shmem.size()).filter(|&pe| pe != late).map(|pe| [pe, 0, 0]);
            Lane::new(&mut self.shmem.context(Contexts::Default)?, [data, data], layout, others)
                .put_without_quiet();
        }
        Ok(())
    }

    fn first_fault(
        &mut self,
        round: usize,
        root: usize,
        tick: impl Fn(),
    ) -> Result<Option<String>> {
        let (count, pes) = (self.bytes / 4, self.shmem.size());
        let ((start, length), mut found) = (self.call.result(self.bytes, pes), vec![0; self.bytes]);
        for part in 0..length / self.bytes {
            self.participant.data.memory().read(start + part * self.bytes, &mut found)?;
            for (index, found) in
                found.as_chunks().0.iter().map(|it| f32::from_ne_bytes(*it)).enumerate()
            {
                let expected = self.expected(round, root, part, index);
                if found != expected {
                    return Ok(Some(format!(
                        "when the collective returned, the first bad byte was in element {} (round {round}): expected {expected}, found {found}",
                        part * count + index
                    )));
                }
                (index % 4096 == 0).then(&tick);
            }
        }
        self.fault_in_guard()
    }

    /// Element `index` of the result's `part`th part, which is as long as each PE's own data.
    fn expected(&self, round: usize, root: usize, part: usize, index: usize) -> f32 {
        match self.call {
            CollectiveCall::Barrier | CollectiveCall::Broadcast => element(round, root, index),
            CollectiveCall::Collect | CollectiveCall::Fcollect => element(round, part, index),
            CollectiveCall::Reduce => {
                (0..self.shmem.size()).map(|pe| element(round, pe, index)).sum()
            }
        }
    }

    fn fault_in_guard(&mut self) -> Result<Option<String>> {
        let (start, length) = self.call.result(self.bytes, self.shmem.size());
        let mut guard = [0; GUARD_BYTES];
        self.participant.data.memory().read(start + length, &mut guard)?;
        Ok(guard.iter().position(|&byte| byte != GUARD).map(|index| {
            format!(
                "the first bad byte is guard byte {index} after the collective's result: \
                 expected {GUARD:#04x}, found {:#04x}",
                guard[index]
            )
        }))
    }

    /// The elements of the result that are cleared before a batch and read after it: the first and
    /// last of each part. A barrier has no result, and a broadcast's root keeps its own data.
    fn sentinels(&self) -> Vec<usize> {
        let is_root = self.call == CollectiveCall::Broadcast && self.shmem.rank() == 0;
        if is_root || self.call == CollectiveCall::Barrier {
            return Vec::new();
        }
        let count = self.bytes / 4;
        let parts = self.call.result(self.bytes, self.shmem.size()).1 / self.bytes;
        (0..parts).flat_map(|part| [part * count, (part + 1) * count - 1]).collect()
    }

    fn clear_sentinels(&mut self) -> Result<()> {
        let start = self.call.result(self.bytes, self.shmem.size()).0;
        for index in self.sentinels() {
            self.participant.data.memory().write(start + 4 * index, &[0; 4])?;
        }
        Ok(())
    }

    fn fault_in_sentinels(&mut self) -> Result<Option<String>> {
        let start = self.call.result(self.bytes, self.shmem.size()).0;
        let count = self.bytes / 4;
        for index in self.sentinels() {
            let mut bytes = [0; 4];
            self.participant.data.memory().read(start + 4 * index, &mut bytes)?;
            let found = f32::from_ne_bytes(bytes);
            let expected = self.expected(0, 0, index / count, index % count);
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

    /// Each PE looks as soon as its call has returned. `root` has the data of a barrier's round.
    fn check_round(
        &mut self,
        round: usize,
        root: usize,
        rank: &Rank,
        checked: &mut Checked,
    ) -> Result<()> {
        let is_barrier = self.call == CollectiveCall::Barrier;
        self.lay_out(round)?;
        if is_barrier {
            self.put_late(root)?;
        }
        self.participant.next_call()();
        checked.work += Work::new(1, if is_barrier { 0 } else { self.bytes as u64 });
        checked.note(self.first_fault(round, if is_barrier { root } else { 0 }, rank.ticker())?);
        self.shmem.barrier();
        Ok(())
    }
}

impl Workload for Calls<'_> {
    fn check(&mut self, workers: &mut Workers) -> Collective<Checked> {
        let mut checked = Checked::default();
        self.check_round(1, 0, workers.rank, &mut checked)?;
        self.check_round(2, 1, workers.rank, &mut checked)?;
        self.lay_out(0)?;
        Ok(checked)
    }

    fn check_again(&mut self, workers: &mut Workers) -> Collective<Checked> {
        let mut checked = Checked { fault: self.fault.take(), ..Checked::default() };
        self.check_round(3, 0, workers.rank, &mut checked)?;
        Ok(checked)
    }

    fn batch(&mut self, workers: &mut Workers, iterations: u64) -> Collective<Vec<Timing>> {
        let (clock, is_barrier, mut spent) =
            (workers.rank.clock, self.call == CollectiveCall::Barrier, 0);
        self.batches += 1;
        self.clear_sentinels()?;
        let mut timing = workers.time_main_thread(|worker| {
            worker.repeat(iterations, || {
                let call = self.participant.next_call();
                let began = clock.now();
                call();
                spent += clock.now() - began;
                if !is_barrier {
                    self.shmem.barrier();
                }
                Ok(())
            })?;
            Ok(Work::new(iterations, if is_barrier { 0 } else { self.bytes as u64 }))
        })?;
        timing.spans.iter_mut().for_each(|span| span.end = span.start + spent);
        if self.fault.is_none() {
            self.fault = self.fault_in_sentinels()?;
        }
        Ok(vec![timing])
    }

    fn finish(self: Box<Self>, _: &mut Workers) -> Collective<Observations> {
        self.participant.free();
        Ok(Observations::default())
    }
}
