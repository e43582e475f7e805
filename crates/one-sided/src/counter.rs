//! The check that atomic updates of one word are exact, whoever contends for it.
//!
//! With a sum, each update adds 1. With compare-and-swap, each thread tries 0 to 1, 1 to 2 and so
//! on, in order, and exactly one thread succeeds in each step. Either way, the updates that took
//! effect must have fetched every value below the final one, once each. With a swap, each update
//! stores a value of its own, and all but the last of those must be fetched once.

use crate::areas::{Area, areas};
use crate::{Buffer, Burst, Traffic, Transport, Update};
use bench_core::{Result, Team};
use itertools::Itertools;
use std::hash::{BuildHasher, BuildHasherDefault, DefaultHasher};

/// The most updates that each thread makes to a counter.
const UPDATES: usize = 512;

pub struct Counters<'a> {
    traffic: &'a Traffic,
    /// The threads of one origin that reach each counter.
    sharers: usize,
    rank: usize,
    /// The updates that each of those makes.
    messages: usize,
}

impl<'a> Counters<'a> {
    pub fn new(traffic: &'a Traffic, sharers: usize, rank: usize) -> Self {
        let mut this = Self { traffic, sharers, rank, messages: 1 };
        let size = traffic.operation.element;
        let largest = usize::MAX >> (65 - 8 * size);
        let room = largest / this.total(traffic.routes.most.origins) as usize;
        this.messages = UPDATES.min(traffic.timed_area_bytes() / size).min(room);
        this
    }

    /// The updates that take effect on a counter of a target with so many origins.
    fn total(&self, origins: usize) -> u64 {
        let threads = match self.traffic.operation.update {
            Update::CompareSwap => 1,
            _ if self.traffic.is_one_location => self.sharers * origins,
            _ => self.sharers,
        };
        (self.messages * threads) as u64
    }

    /// What a thread's update stores, adds or swaps in.
    fn operand(&self, thread: usize, step: u64) -> u64 {
        match self.traffic.operation.update {
            Update::CompareSwap => step + 1,
            Update::Replace => {
                let own = ((self.rank * self.sharers + thread) * self.messages) as u64 + step + 1;
                own & u64::MAX >> (64 - 8 * self.traffic.operation.element)
            }
            _ => 1,
        }
    }

    /// Clears the counters, writes the operands, and returns their burst.
    pub fn lay_out(&self, transport: &mut dyn Transport) -> Result<Burst> {
        let (size, messages) = (self.traffic.operation.element, self.messages);
        for area in areas(self.traffic, &Buffer::ALL) {
            let element = |step: u64| match area.buffer {
                Buffer::Origin => self.operand(area.thread, step),
                Buffer::Compare => step,
                Buffer::Result => u64::MAX,
                Buffer::Target => 0,
            };
            let steps = 0..if area.buffer == Buffer::Target { 1 } else { messages as u64 };
            let bytes = steps.flat_map(|step| element(step).to_le_bytes().into_iter().take(size));
            if let Some((mut memory, start)) = transport.memory(area.buffer, area.thread) {
                memory.write(start + area.offset, &bytes.collect_vec())?;
            }
        }
        let mut burst = Burst { size, messages, thread_stride: 0, ..self.traffic.burst() };
        if self.traffic.is_one_location {
            for stream in &mut burst.streams {
                stream.remote = self.traffic.target_offset(0);
            }
        }
        Ok(Burst { local_stride: size, remote_stride: 0, ..burst })
    }

    /// Collective. What this rank finds wrong after the burst.
    pub fn fault(&self, transport: &mut dyn Transport, team: &dyn Team) -> Result<Option<String>> {
        let counters = self.own_counters(transport)?;
        let wrong_total = counters.iter().find_map(|&(area, value)| self.wrong_total(area, value));
        let wrong_fetch = match (self.traffic.operation.fetches, self.traffic.is_one_location) {
            (false, _) => None,
            (true, false) => self.wrong_fetch_by_this_rank(transport)?,
            (true, true) => self.wrong_fetch_by_any_rank(transport, &counters, team)?,
        };
        let lost = |fault| format!("an atomic update was lost or repeated: {fault}");
        Ok(wrong_total.or(wrong_fetch).map(lost))
    }

    /// Each counter that this rank holds, and its value.
    fn own_counters(&self, transport: &mut dyn Transport) -> Result<Vec<(Area, u64)>> {
        let count = if self.traffic.is_one_location { 1 } else { usize::MAX };
        let own = areas(self.traffic, &[Buffer::Target]).into_iter().step_by(self.sharers);
        own.take(count).map(|area| Ok((area, self.elements(transport, area, 1)?[0]))).collect()
    }

    fn wrong_total(&self, Area { thread, peer, .. }: Area, value: u64) -> Option<String> {
        let origins = self.traffic.routes.origins.len();
        let total = self.total(origins);
        if value == total || self.traffic.operation.update == Update::Replace {
            return None;
        }
        let counter = match self.traffic.is_one_location && origins > 1 {
            true => format!("in the memory that {origins} ranks reached, their counter"),
            false => format!("in the memory that rank {peer} reached, thread {thread}'s counter"),
        };
        let byte = (value ^ total).trailing_zeros() / 8;
        Some(format!(
            "{counter} should be {total} and is {value} (the first bad byte is byte {byte})"
        ))
    }

    /// What the updates that took effect brought back into a result area.
    fn fetched(&self, transport: &mut dyn Transport, area: Area) -> Result<Vec<u64>> {
        let may_fail = self.traffic.operation.update == Update::CompareSwap;
        let values = self.elements(transport, area, self.messages)?.into_iter().zip(0..);
        Ok(values.filter(|(value, step)| !may_fail || value == step).map(|it| it.0).collect())
    }

    /// For counters that only this rank's threads reach.
    fn wrong_fetch_by_this_rank(&self, transport: &mut dyn Transport) -> Result<Option<String>> {
        let total = self.total(1);
        for sharing in areas(self.traffic, &[Buffer::Result]).chunks(self.sharers) {
            let fetched = sharing.iter().map(|&area| self.fetched(transport, area));
            let mut fetched: Vec<_> = fetched.flatten_ok().try_collect()?;
            fetched.sort_unstable();
            let is_wrong =
                |value: &u64| fetched.get(*value as usize) != (*value < total).then_some(value);
            if let Some(value) = (0..=total).find(is_wrong) {
                return Ok(Some(format!(
                    "of the values fetched from a counter on rank {}, the first bad byte is in \
                     value {value} of {total}",
                    sharing[0].peer
                )));
            }
        }
        Ok(None)
    }

    /// Collective, for counters that several ranks reach. No rank has room for all their values, so
    /// each adds up hashes of those it fetched, less those it owes. Over all ranks that must be 0.
    fn wrong_fetch_by_any_rank(
        &self,
        transport: &mut dyn Transport,
        counters: &[(Area, u64)],
        team: &dyn Team,
    ) -> Result<Option<String>> {
        let (is_swap, mut balance) = (self.traffic.operation.update == Update::Replace, 0u64);
        for area in areas(self.traffic, &[Buffer::Result]) {
            balance = balance.wrapping_add(digest(area.peer, self.fetched(transport, area)?));
            if is_swap {
                let stored = (0..self.messages as u64).map(|step| self.operand(area.thread, step));
                balance = balance.wrapping_sub(digest(area.peer, stored));
            }
        }
        for &(_, last) in counters {
            let owed = match is_swap {
                true => digest(self.rank, [0]).wrapping_sub(digest(self.rank, [last])),
                false => digest(self.rank, 0..self.total(self.traffic.routes.origins.len())),
            };
            balance = balance.wrapping_sub(owed);
        }
        // Only rank 0 gets these. A wrong total is its own rank's to report, and says more.
        let is_right = counters.iter().all(|&(area, last)| self.wrong_total(area, last).is_none());
        let all = team.collect(&(balance, is_right));
        let sum = all.iter().fold(0u64, |sum, &(balance, _)| sum.wrapping_add(balance));
        let fault = "the values that all ranks fetched from one location are not each of its \
                     values once, so some update was not atomic";
        Ok((sum != 0 && all.iter().all(|&(_, is_right)| is_right)).then(|| fault.to_owned()))
    }

    /// An area's first `count` integers.
    fn elements(
        &self,
        transport: &mut dyn Transport,
        area: Area,
        count: usize,
    ) -> Result<Vec<u64>> {
        let size = self.traffic.operation.element;
        let mut bytes = vec![0; count * size];
        let memory = transport.memory(area.buffer, area.thread);
        let (mut memory, start) =
            memory.expect("a transport has the buffers that its operation uses");
        memory.read(start + area.offset, &mut bytes)?;
        let integer = |bytes: &[u8]| bytes.iter().rfold(0, |high, &low| high << 8 | u64::from(low));
        Ok(bytes.chunks(size).map(integer).collect())
    }
}

/// Stands for some values of a target's counter, in any order, and is the same on every rank.
fn digest(target: usize, values: impl IntoIterator<Item = u64>) -> u64 {
    let hasher = BuildHasherDefault::<DefaultHasher>::default();
    values.into_iter().map(|value| hasher.hash_one((target, value))).fold(0, u64::wrapping_add)
}
