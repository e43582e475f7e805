//! Checks that atomic updates of one counter are exact, however many threads and ranks contend.
//!
//! With a sum, each update adds 1. With compare-and-swap, each thread tries 0 to 1, 1 to 2 and so
//! on, in order, and exactly one thread succeeds in each step. In both cases, the updates that took
//! effect must have fetched every value below the final one exactly once. With a swap, each update
//! stores a unique value, and every value but the last must be fetched exactly once.
//!
//! All the updates are sent in one *burst*, a group of messages with one synchronisation at its
//! end. An *area* is the memory that one thread uses for one peer in one buffer.

use super::areas::{Area, areas};
use super::region::integer_from_le_bytes;
use crate::{Buffer, Burst, Traffic, Transport, Update};
use bench_core::{Result, Team};
use std::hash::{BuildHasher, BuildHasherDefault, DefaultHasher};

/// The most updates that a thread makes at one target.
const MAX_UPDATES_PER_THREAD: usize = 512;

/// With many peers a thread makes fewer updates at each, so that it makes about this many in all.
const MAX_UPDATES_AT_ALL_PEERS: usize = 1 << 18;

/// The counters of one case, as one rank sees them.
pub struct Counters<'a> {
    traffic: &'a Traffic,
    /// How many threads of one origin update each counter.
    threads_per_counter: usize,
    rank: usize,
    updates_per_thread: usize,
}

/// A counter in this rank's memory, after the burst.
#[derive(Clone, Copy)]
struct FinalCount {
    area: Area,
    value: u64,
}

impl<'a> Counters<'a> {
    pub fn new(traffic: &'a Traffic, threads_per_counter: usize, rank: usize) -> Self {
        let mut counters = Self { traffic, threads_per_counter, rank, updates_per_thread: 1 };
        let element = traffic.operation.element;
        // The total must fit in a signed element, and the operands must fit in an area.
        let max_total = usize::MAX >> (65 - 8 * element);
        let total_of_one_step = counters.expected_total(traffic.routes.most.origins) as usize;
        let between_guards = traffic.area_bytes() - 2 * traffic.guard_bytes();
        let operand_bytes = traffic.timed_area_bytes().min(between_guards);
        counters.updates_per_thread = MAX_UPDATES_PER_THREAD
            .min(MAX_UPDATES_AT_ALL_PEERS.div_ceil(traffic.routes.max_peers_per_rank()))
            .min(max_total / total_of_one_step)
            .min(operand_bytes / element);
        counters
    }

    /// Clears the counters, writes the operands, and returns the burst that makes the updates.
    pub fn prepare(&self, transport: &mut dyn Transport) -> Result<Burst> {
        let element = self.traffic.operation.element;
        let local_areas = areas(self.traffic, &[Buffer::Origin, Buffer::Compare, Buffer::Result]);
        for area in local_areas.into_iter().chain(self.target_areas()) {
            let elements = if area.buffer == Buffer::Target { 1 } else { self.updates_per_thread };
            let mut bytes = Vec::new();
            for step in 0..elements as u64 {
                let value = match area.buffer {
                    Buffer::Origin => self.operand(area.thread, step),
                    Buffer::Compare => step,
                    Buffer::Result => u64::MAX,
                    Buffer::Target => 0,
                };
                bytes.extend_from_slice(&value.to_le_bytes()[..element]);
            }
            if let Some((mut memory, start)) = transport.memory(area.buffer, area.thread) {
                memory.write(start + area.offset, &bytes)?;
            }
        }
        let mut burst = Burst {
            size: element,
            messages: self.updates_per_thread,
            local_stride: element,
            remote_stride: 0,
            thread_stride: 0,
            ..self.traffic.check_burst()
        };
        if self.traffic.is_one_location {
            let first_area = self.traffic.target_offsets()(0);
            for stream in &mut burst.streams {
                stream.remote = first_area;
            }
        }
        Ok(burst)
    }

    /// Collective. Describes the first error that this rank finds after the burst.
    pub fn first_error(
        &self,
        transport: &mut dyn Transport,
        team: &dyn Team,
    ) -> Result<Option<String>> {
        let counts = self.final_counts(transport)?;
        let wrong_total = counts.iter().find_map(|&count| self.wrong_total(count));
        let wrong_fetch = if !self.traffic.operation.fetches {
            None
        } else if self.traffic.is_one_location {
            self.wrong_fetch_by_any_rank(transport, &counts, team)?
        } else {
            self.wrong_fetch_by_this_rank(transport)?
        };
        let error = wrong_total.or(wrong_fetch);
        Ok(error.map(|error| format!("an atomic update was lost or repeated: {error}")))
    }

    /// How many updates take effect on a counter whose rank has this many origins.
    fn expected_total(&self, origins: usize) -> u64 {
        let updates_per_step = if self.traffic.operation.update == Update::CompareSwap {
            1
        } else if self.traffic.is_one_location {
            self.threads_per_counter * origins
        } else {
            self.threads_per_counter
        };
        (self.updates_per_thread * updates_per_step) as u64
    }

    /// The value that one of a thread's updates adds or swaps in.
    fn operand(&self, thread: usize, step: u64) -> u64 {
        match self.traffic.operation.update {
            Update::CompareSwap => step + 1,
            Update::Replace => {
                let thread_in_job = self.rank * self.threads_per_counter + thread;
                let unique = (thread_in_job * self.updates_per_thread) as u64 + step + 1;
                let element_mask = u64::MAX >> (64 - 8 * self.traffic.operation.element);
                unique & element_mask
            }
            _ => 1,
        }
    }

    /// The areas on this rank that may hold counters. One location is always in the first area.
    fn target_areas(&self) -> Vec<Area> {
        let target_areas = areas(self.traffic, &[Buffer::Target]);
        match target_areas.first() {
            Some(&area) if self.traffic.is_one_location => {
                vec![Area { offset: self.traffic.target_offsets()(0), ..area }]
            }
            _ => target_areas,
        }
    }

    fn final_counts(&self, transport: &mut dyn Transport) -> Result<Vec<FinalCount>> {
        let mut counts = Vec::new();
        for area in self.target_areas().into_iter().step_by(self.threads_per_counter) {
            let value = self.read_elements(transport, area, 1)?[0];
            counts.push(FinalCount { area, value });
        }
        Ok(counts)
    }

    fn wrong_total(&self, FinalCount { area, value }: FinalCount) -> Option<String> {
        let origins = self.traffic.routes.origins.len();
        let total = self.expected_total(origins);
        if value == total || self.traffic.operation.update == Update::Replace {
            return None;
        }
        let counter = if self.traffic.is_one_location && origins > 1 {
            format!("the counter that {origins} ranks updated")
        } else {
            format!("in {}, thread {}'s counter", area.buffer.describe(area.peer), area.thread)
        };
        let byte = (value ^ total).trailing_zeros() / 8;
        Some(format!(
            "{counter} should be {total} and is {value} (the first bad byte is byte {byte})"
        ))
    }

    /// The values in a result area that were fetched by updates that took effect.
    fn fetched_values(&self, transport: &mut dyn Transport, area: Area) -> Result<Vec<u64>> {
        let values = self.read_elements(transport, area, self.updates_per_thread)?;
        if self.traffic.operation.update != Update::CompareSwap {
            return Ok(values);
        }
        // A compare-and-swap took effect if it fetched the value that it compared with.
        Ok((0..values.len() as u64).filter(|&step| values[step as usize] == step).collect())
    }

    /// Checks the fetched values of counters that only this rank's threads update.
    fn wrong_fetch_by_this_rank(&self, transport: &mut dyn Transport) -> Result<Option<String>> {
        let total = self.expected_total(1);
        let result_areas = areas(self.traffic, &[Buffer::Result]);
        for areas_of_counter in result_areas.chunks(self.threads_per_counter) {
            let mut fetched = Vec::new();
            for &area in areas_of_counter {
                fetched.extend(self.fetched_values(transport, area)?);
            }
            fetched.sort_unstable();
            if !fetched.iter().copied().eq(0..total) {
                let pairs = fetched.iter().copied().zip(0..total);
                let correct = pairs.take_while(|(found, expected)| found == expected).count();
                return Ok(Some(format!(
                    "of the values fetched from a counter on rank {}, the first bad byte is in \
                     value {correct} of {total}",
                    areas_of_counter[0].peer
                )));
            }
        }
        Ok(None)
    }

    /// Collective. Checks the fetched values of counters that several ranks update.
    ///
    /// No rank has room for all the values, so the check compares multiset hashes. Each rank adds
    /// the hashes of the values that it fetched, and subtracts those of the values that must have
    /// been fetched. The sum over all ranks must be 0.
    fn wrong_fetch_by_any_rank(
        &self,
        transport: &mut dyn Transport,
        counts: &[FinalCount],
        team: &dyn Team,
    ) -> Result<Option<String>> {
        let is_swap = self.traffic.operation.update == Update::Replace;
        let mut balance = 0u64;
        for area in areas(self.traffic, &[Buffer::Result]) {
            let fetched = self.fetched_values(transport, area)?;
            balance = balance.wrapping_add(multiset_hash(area.peer, fetched));
            if is_swap {
                let steps = 0..self.updates_per_thread as u64;
                let stored = steps.map(|step| self.operand(area.thread, step));
                balance = balance.wrapping_sub(multiset_hash(area.peer, stored));
            }
        }
        for count in counts {
            if is_swap {
                // The initial value is fetched and never stored. The final value is the reverse.
                balance = balance.wrapping_sub(multiset_hash(self.rank, [0]));
                balance = balance.wrapping_add(multiset_hash(self.rank, [count.value]));
            } else {
                let total = self.expected_total(self.traffic.routes.origins.len());
                balance = balance.wrapping_sub(multiset_hash(self.rank, 0..total));
            }
        }
        let has_wrong_total = counts.iter().any(|&count| self.wrong_total(count).is_some());
        // The rank that has a wrong total reports it, and that error says more than this one.
        if team.any(has_wrong_total) || team.sum(balance) == 0 {
            return Ok(None);
        }
        let error = "the ranks did not fetch each value of a shared counter exactly once, so some \
                     update was not atomic";
        Ok(Some(error.to_owned()))
    }

    /// Reads the first `count` integers of an area.
    fn read_elements(
        &self,
        transport: &mut dyn Transport,
        area: Area,
        count: usize,
    ) -> Result<Vec<u64>> {
        let element = self.traffic.operation.element;
        let mut bytes = vec![0; count * element];
        let (mut memory, start) = transport
            .memory(area.buffer, area.thread)
            .expect("a transport has the buffers that its operation uses");
        memory.read(start + area.offset, &mut bytes)?;
        Ok(bytes.chunks(element).map(integer_from_le_bytes).collect())
    }
}

/// Hashes some values of a counter on the rank `target`. The hash does not depend on their order,
/// nor on which rank computes it.
fn multiset_hash(target: usize, values: impl IntoIterator<Item = u64>) -> u64 {
    let hasher = BuildHasherDefault::<DefaultHasher>::default();
    values.into_iter().map(|value| hasher.hash_one((target, value))).fold(0, u64::wrapping_add)
}
