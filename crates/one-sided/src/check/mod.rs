//! Checks a case's data, using the same library calls as its timed loop.
//!
//! The check has three steps. It first tests that the right bytes arrive. For an atomic operation,
//! it then tests that no update of a shared counter is lost. Last, it tests that each completion
//! guarantee holds as soon as the call that gives it returns.
//!
//! The check runs in *rounds*. A round writes known data, sends one *burst* (a group of messages
//! and one synchronisation), and compares the memory. Each message has its own *slot*, and the
//! slots of one thread for one peer form an *area*. A *short* round uses only a few MiB of slots,
//! and a *full* round uses all of them. If there are more peers than areas, a round has several
//! *turns*, each with a burst to some of the peers.

mod areas;
pub(crate) mod contents;
mod counter;
pub(crate) mod region;
mod sample;
mod target;

pub use sample::Coverage;
pub use target::TargetCheck;

use crate::side_channel::SideChannel;
use crate::{Buffer, Burst, TargetUpdated, Traffic, Transport, Update};
use areas::{Area, Round, WrongByte, areas};
use bench_core::clock::real_seconds;
use bench_core::{Checked, Collective, Result, Timing, Workers};
use counter::Counters;
use itertools::{Itertools, iproduct};
use region::Region;
use sample::PeerSample;
use std::time::Duration;

/// The bits that are inverted to overwrite a source buffer. The sign bits stay as they are, so
/// that no sum overflows.
const OVERWRITTEN_BITS: u64 = 0x3333_3333_3333_3333;

/// The pause between two reads of memory whose data may still be arriving.
const RETRY_INTERVAL: Duration = Duration::from_micros(100);

/// The three completion guarantees, as an error words them.
const RESULT_READABLE: &str = "the result was readable";
const TARGET_UPDATED: &str = "the target was updated";
const SOURCE_REUSABLE: &str = "the source was reusable";

pub struct Check<'a, 'rank> {
    pub transport: &'a mut dyn Transport,
    pub traffic: &'a Traffic,
    pub workers: &'a mut Workers<'rank>,
}

/// How much of a window of messages the check has in flight.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Extent {
    /// Every message of every thread has a slot in some round.
    Full,
    /// All the rounds are short, which saves time with large messages.
    Short,
}

pub struct Outcome {
    pub checked: Checked,
    /// How far remote completion was tested with this rank as the target, if it was due.
    pub coverage: Option<Coverage>,
    /// The number of the round with which a later check must begin.
    pub next_round: u64,
}

impl Check<'_, '_> {
    /// Collective. Runs all the steps, and leaves the test data in the buffers.
    pub fn run(&mut self, extent: Extent, first_round: u64) -> Collective<Outcome> {
        let traffic = self.traffic;
        let rank = self.workers.rank;
        let tick = &rank.progress_reporter();
        let turns = traffic.turns();
        let mut checked = Checked::default();
        let mut round = Round::short(&turns[0], rank.team.rank(), first_round, tick);
        if extent == Extent::Full {
            for first_thread in traffic.rounds() {
                let full_round = Round { first_thread, slots: traffic.slots(), ..round };
                self.check_delivery_in_turns(full_round, &turns, &mut checked)?;
                round.number += 1;
            }
        }
        // Stale data can be detected only from the second round on.
        if extent == Extent::Short || round.number < 2 {
            self.check_delivery_in_turns(round, &turns, &mut checked)?;
            round.number += 1;
        }
        for (turn, threads_per_counter) in turns.iter().filter_map(Traffic::counting) {
            self.check_atomicity(&turn, threads_per_counter, &mut checked)?;
        }
        let mut coverage = None;
        // Once any rank has found wrong data, a broken guarantee would look just the same.
        while !rank.team.any(checked.fault.is_some()) {
            coverage = Coverage::worst(coverage, self.check_completion(round, &mut checked)?);
            round.number += 1;
            let has_more_guarantees = self.transport.next_guarantee(self.workers)?;
            if !has_more_guarantees {
                break;
            }
        }
        Ok(Outcome { checked, coverage, next_round: round.number })
    }

    /// Collective. Runs one short round, which tests only that the right bytes arrive.
    pub fn run_one_round(&mut self, number: u64, checked: &mut Checked) -> Collective<()> {
        let rank = self.workers.rank;
        let tick = &rank.progress_reporter();
        let round = Round::short(self.traffic, rank.team.rank(), number, tick);
        self.check_delivery_in_turns(round, &self.traffic.turns(), checked)
    }

    /// Collective. Gives every byte its value for the timed loop. That also touches every page, so
    /// that the timed loop has no page faults.
    pub fn fill(&mut self) -> Collective<()> {
        let word = u64::from_le_bytes([self.traffic.fill; 8]);
        for (buffer, thread) in iproduct!(Buffer::ALL, 0..self.traffic.threads) {
            let whole_part = Area { buffer, thread, offset: 0, peer: 0 };
            self.write(whole_part, Region::contiguous(self.traffic.own_bytes(buffer)), |_| word)?;
        }
        self.workers.rank.team.barrier();
        Ok(())
    }

    /// Runs one burst. Every rank may read its memory when this returns.
    fn run_burst(
        &mut self,
        burst: &Burst,
        first_thread: usize,
        checked: &mut Checked,
    ) -> Collective<()> {
        let threads = first_thread..first_thread + self.traffic.threads;
        // An origin must not take a lock while the target still needs one on its own memory.
        self.workers.rank.team.barrier();
        let timings = self.transport.run_checked(self.workers, burst, threads)?;
        checked.work += timings.iter().map(Timing::work).sum();
        self.workers.rank.team.barrier();
        Ok(())
    }

    /// Writes the initial data and the guards of a round, and returns the round's burst.
    fn prepare(&mut self, round: Round) -> Result<Burst> {
        for area in areas(round.traffic, &Buffer::ALL) {
            self.write(area, round.region(area.buffer), round.words_before(area, 0))?;
            if let Some((mut memory, start)) = self.transport.memory(area.buffer, area.thread) {
                round.write_guards(area, &mut *memory, start)?;
            }
        }
        Ok(Burst { messages: round.slots, ..round.traffic.check_burst() })
    }

    fn check_delivery_in_turns(
        &mut self,
        round: Round,
        turns: &[Traffic],
        checked: &mut Checked,
    ) -> Collective<()> {
        turns
            .iter()
            .try_for_each(|traffic| self.check_delivery(Round { traffic, ..round }, checked))
    }

    /// Tests that the right bytes arrive in the right slots.
    fn check_delivery(&mut self, round: Round, checked: &mut Checked) -> Collective<()> {
        let burst = self.prepare(round)?;
        self.run_burst(&burst, round.first_thread, checked)?;
        let guarantee = self.transport.guarantee();
        if checked.fault.is_none() {
            checked.fault = self.delivery_error(round, Buffer::Result, Some(guarantee.call))?;
        }
        if checked.fault.is_none() {
            let call = guarantee.target.map(TargetUpdated::call);
            checked.fault = self.delivery_error(round, Buffer::Target, call)?;
        }
        // The next round must not overwrite a source that a buggy library has yet to read.
        self.workers.rank.team.barrier();
        Ok(())
    }

    /// Describes what is wrong in a result or target buffer, and tells wrong data from late data.
    /// `completing_call` is the call after which the data must have been there, if there is one.
    fn delivery_error(
        &mut self,
        round: Round,
        buffer: Buffer,
        completing_call: Option<&str>,
    ) -> Result<Option<String>> {
        let Some(first) = self.first_wrong_byte(round, buffer)? else { return Ok(None) };
        let guarantee = if buffer == Buffer::Target { TARGET_UPDATED } else { RESULT_READABLE };
        let early_completion = |wrong: WrongByte| {
            let call = completing_call?;
            let description = wrong.description;
            Some(format!("early completion: {call} returned before {guarantee}: {description}"))
        };
        // A byte that still has its old value may only be late. If it becomes right after a wait,
        // the completing call returned too early.
        let may_be_late = first.is_unchanged || completing_call.is_none();
        Ok(match self.wrong_byte_after_waiting(round, buffer, may_be_late)? {
            None => early_completion(first),
            Some(last) if last.is_early_echo => early_completion(last),
            Some(last) if last.is_unchanged => Some(last.description + ", as if it never arrived"),
            Some(last) => Some(last.description),
        })
    }

    /// Tests each completion guarantee as soon as the library gives it, because a later call could
    /// complete the operation and hide a bug. The origin reads its result and overwrites its
    /// source, and the target reads its memory. If a round has turns, this tests only the first.
    fn check_completion(
        &mut self,
        round: Round,
        checked: &mut Checked,
    ) -> Collective<Option<Coverage>> {
        let rank = self.workers.rank;
        let guarantee = self.transport.guarantee();
        let updates_target = self.traffic.operation.update != Update::None;
        let remote_guarantee = if updates_target { guarantee.target } else { None };
        let sample = PeerSample::of(&round.traffic.routes);
        let mut channel = None;
        if remote_guarantee.is_some() && guarantee.shares_library_with_harness {
            channel = Some(SideChannel::open(rank, &sample.ranks()));
        }
        let burst = self.prepare(round)?;
        rank.team.barrier();

        checked.work += self.transport.issue(self.workers, &burst)?;
        let wrong_result = self.first_wrong_byte(round, Buffer::Result)?;
        for area in areas(round.traffic, &[Buffer::Origin, Buffer::Compare]) {
            let overwritten = round.words_before(area, OVERWRITTEN_BITS);
            self.write(area, round.region(area.buffer), overwritten)?;
        }
        self.transport.complete(self.workers, &burst)?;
        let mut target_check = TargetCheck::new(round, remote_guarantee, channel, sample);
        self.transport.watch(rank.team, &mut target_check)?;
        rank.team.barrier();

        let coverage = target_check.coverage();
        let wrong_at_completion = target_check.into_outcome()?;
        let may_be_late = self.transport.guarantee().target.is_none();
        let wrong_at_end = self.wrong_byte_after_waiting(round, Buffer::Target, may_be_late)?;

        // The same operation was correct in the earlier rounds, which left its source alone.
        let was_source_read_late = updates_target && wrong_at_end.is_some();
        let mut violations = Vec::new();
        if let Some(byte) = &wrong_result {
            violations.push(Violation { call: guarantee.call, guarantee: RESULT_READABLE, byte });
        }
        if let Some(byte) = &wrong_at_completion
            && (byte.is_unchanged || !was_source_read_late)
        {
            let call = remote_guarantee.map_or(guarantee.call, TargetUpdated::call);
            violations.push(Violation { call, guarantee: TARGET_UPDATED, byte });
        }
        if was_source_read_late && let Some(byte) = &wrong_at_end {
            violations.push(Violation { call: guarantee.call, guarantee: SOURCE_REUSABLE, byte });
        }
        checked.fault = describe_violations(&violations);
        checked.keep_first_fault(wrong_at_end.map(|byte| byte.description));
        Ok(coverage)
    }

    /// Has each group of threads update one counter, to test that no update is lost.
    fn check_atomicity(
        &mut self,
        traffic: &Traffic,
        threads_per_counter: usize,
        checked: &mut Checked,
    ) -> Collective<()> {
        let team = self.workers.rank.team;
        let counters = Counters::new(traffic, threads_per_counter, team.rank());
        let burst = counters.prepare(self.transport)?;
        self.run_burst(&burst, 0, checked)?;
        checked.keep_first_fault(counters.first_error(self.transport, team)?);
        Ok(())
    }

    /// Writes `region` at the start of an area, if this rank has that buffer.
    fn write(&mut self, area: Area, region: Region, word: impl Fn(u64) -> u64) -> Result<()> {
        let Some((mut memory, start)) = self.transport.memory(area.buffer, area.thread) else {
            return Ok(());
        };
        region.write(&mut *memory, start + area.offset, word, self.workers.rank.progress_reporter())
    }

    fn first_wrong_byte(&mut self, round: Round, buffer: Buffer) -> Result<Option<WrongByte>> {
        for area in areas(round.traffic, &[buffer]) {
            if let Some((mut memory, start)) = self.transport.memory(buffer, area.thread)
                && let Some(wrong) = round.first_wrong_byte(area, &mut *memory, start)?
            {
                return Ok(Some(wrong));
            }
        }
        Ok(None)
    }

    /// Reads a buffer after the barrier that follows a burst. If the data `may_be_late`, it reads
    /// again until the data is right or the time for delivery has passed.
    fn wrong_byte_after_waiting(
        &mut self,
        round: Round,
        buffer: Buffer,
        may_be_late: bool,
    ) -> Result<Option<WrongByte>> {
        let timeout = if may_be_late { self.traffic.arrival_timeout } else { Duration::ZERO };
        let deadline = real_seconds() + timeout.as_secs_f64();
        loop {
            let is_last_attempt = real_seconds() >= deadline;
            let wrong = self.first_wrong_byte(round, buffer)?;
            if wrong.is_none() || is_last_attempt {
                return Ok(wrong);
            }
            std::thread::sleep(RETRY_INTERVAL);
        }
    }
}

/// A completion guarantee that did not hold when its call returned.
struct Violation<'a> {
    call: &'static str,
    guarantee: &'static str,
    byte: &'a WrongByte,
}

/// Names all the violated guarantees, and the wrong byte that shows the first of them.
fn describe_violations(violations: &[Violation]) -> Option<String> {
    let first = violations.first()?;
    let clauses = violations
        .iter()
        .map(|violation| format!("{} returned before {}", violation.call, violation.guarantee))
        .join(", and ");
    Some(format!("early completion: {clauses}: {}", first.byte.description))
}
