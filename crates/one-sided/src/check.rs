//! The data check, made through the timed loop's own calls.

use crate::areas::{Area, Round, Stretch, WrongByte, areas};
use crate::counter::Counters;
use crate::side_channel::SideChannel;
use crate::{Buffer, Burst, Promise, TargetUpdated, Traffic, Transport, Update, Watch};
use bench_core::clock::real_seconds;
use bench_core::{Checked, Collective, Result, Timing, Workers};
use itertools::{Itertools, iproduct};
use std::time::Duration;

/// The bits in which a source is overwritten: the sign bits stay, so that no sum overflows.
const OVERWRITTEN: u64 = 0x3333_3333_3333_3333;

const READABLE: &str = "the result was readable";
const UPDATED: &str = "the target was updated";

pub struct Check<'a, 'rank> {
    pub transport: &'a mut dyn Transport,
    pub traffic: &'a Traffic,
    pub workers: &'a mut Workers<'rank>,
}

/// How much of a window the check has in flight.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Extent {
    /// Every message of every thread has a slot in some round.
    Full,
    /// All rounds are short, which saves time with large messages.
    Short,
}

pub struct Outcome {
    pub checked: Checked,
    /// Whether this rank, as a target, could read its memory only after a barrier.
    pub looked_late: bool,
    pub next_round: u64,
}

impl Check<'_, '_> {
    /// Tests first whether the right bytes arrive at all, and then whether they do when promised.
    /// It leaves its own data in the buffers.
    pub fn run(&mut self, extent: Extent, first_round: u64) -> Collective<Outcome> {
        let traffic = self.traffic;
        let rank = self.workers.rank;
        let tick = &rank.ticker();
        let mut checked = Checked::default();
        let mut round = Round::short(traffic, rank.team.rank(), first_round, tick);
        if extent == Extent::Full {
            for first_thread in traffic.rounds() {
                let full = Round { first_thread, slots: traffic.slots(), ..round };
                self.check_slots(full, &mut checked)?;
                round.number += 1;
            }
        }
        // Stale data shows only from the second round on.
        if extent == Extent::Short || round.number < 2 {
            self.check_slots(round, &mut checked)?;
            round.number += 1;
        }
        if let Some((traffic, sharers)) = &traffic.counting() {
            let mut counter = Check { transport: self.transport, traffic, workers: self.workers };
            counter.check_counter(*sharers, &mut checked)?;
        }
        let mut has_promise = true;
        let mut looked_late = false;
        // After wrong data, a broken promise could not be told from more of the same.
        while has_promise && !rank.team.exchange(&checked.fault.is_some()).contains(&true) {
            looked_late |= self.check_promises(round, &mut checked)?;
            has_promise = self.transport.next_promise(self.workers)?;
            round.number += 1;
        }
        Ok(Outcome { checked, looked_late, next_round: round.number })
    }

    /// One short round, which tests only whether the right bytes arrive.
    pub fn run_one_round(&mut self, number: u64, checked: &mut Checked) -> Collective<()> {
        let rank = self.workers.rank;
        let tick = &rank.ticker();
        self.check_slots(Round::short(self.traffic, rank.team.rank(), number, tick), checked)
    }

    /// Gives every byte its value for the timed loop, which also keeps page faults out of that.
    pub fn fill(&mut self) -> Collective<()> {
        let word = u64::from_le_bytes([self.traffic.fill; 8]);
        for (buffer, thread) in iproduct!(Buffer::ALL, 0..self.traffic.threads) {
            let stretch = Stretch::without_gaps(self.traffic.own_bytes(buffer));
            self.write(Area { buffer, thread, offset: 0, peer: 0 }, stretch, |_| word)?;
        }
        self.workers.rank.team.barrier();
        Ok(())
    }

    /// One burst, after which every rank may look at its memory.
    fn run_once(
        &mut self,
        burst: &Burst,
        first_thread: usize,
        checked: &mut Checked,
    ) -> Collective<()> {
        let threads = first_thread..first_thread + self.traffic.threads;
        // An origin must not take a lock while the target still wants one on its own memory.
        self.workers.rank.team.barrier();
        let timings = self.transport.run_checked(self.workers, burst, threads)?;
        checked.work += timings.iter().map(Timing::work).sum();
        self.workers.rank.team.barrier();
        Ok(())
    }

    /// Gives every message a slot of its own between guards, and returns their burst.
    fn lay_out(&mut self, round: Round) -> Result<Burst> {
        for area in areas(self.traffic, &Buffer::ALL) {
            self.write(area, round.stretch(area.buffer), round.words_before(area, 0))?;
            if let Some((mut memory, start)) = self.transport.memory(area.buffer, area.thread) {
                round.write_guards(area, &mut *memory, start)?;
            }
        }
        Ok(Burst { messages: round.slots, ..self.traffic.burst() })
    }

    fn check_slots(&mut self, round: Round, checked: &mut Checked) -> Collective<()> {
        let burst = self.lay_out(round)?;
        self.run_once(&burst, round.first_thread, checked)?;
        if checked.fault.is_none() {
            checked.fault = self.fault_in_slots(round)?;
        }
        // The next round must not overwrite a source that a faulty library has yet to read.
        self.workers.rank.team.barrier();
        Ok(())
    }

    /// Tells wrong data from data that only came later than promised.
    fn fault_in_slots(&mut self, round: Round) -> Result<Option<String>> {
        let Promise { call, target, .. } = self.transport.promise();
        let updated = target.map(TargetUpdated::call);
        for (buffer, call, what) in
            [(Buffer::Result, Some(call), READABLE), (Buffer::Target, updated, UPDATED)]
        {
            let Some(first) = self.look(round, buffer)? else { continue };
            let may_come = first.is_untouched || call.is_none();
            let early = |byte: WrongByte| {
                let broken = |call| format!("early completion: {call} returned before {what}");
                call.map(|call| format!("{}: {}", broken(call), byte.description))
            };
            let fault = match self.look_until_right(round, buffer, may_come)? {
                None => early(first),
                Some(last) if last.is_early_echo => early(last),
                Some(last) if last.is_untouched => {
                    Some(last.description + ", as if it never arrived")
                }
                Some(last) => Some(last.description),
            };
            if fault.is_some() {
                return Ok(fault);
            }
        }
        Ok(None)
    }

    /// Holds the library to each promise at the moment it is made, with no later call to rescue
    /// it: the result is read, the source is overwritten, and the target looks.
    fn check_promises(&mut self, round: Round, checked: &mut Checked) -> Collective<bool> {
        let (rank, routes) = (self.workers.rank, &self.traffic.routes);
        let Promise { call, target, carries_team } = self.transport.promise();
        let target = target.filter(|_| self.traffic.operation.update != Update::None);
        let peers =
            routes.target_ranks().into_iter().chain(routes.origins.clone()).unique().collect_vec();
        let channel = (target.is_some() && carries_team).then(|| SideChannel::open(rank, &peers));
        let burst = self.lay_out(round)?;
        rank.team.barrier();

        checked.work += self.transport.issue(self.workers, &burst)?;
        let unread = self.look(round, Buffer::Result)?;
        for area in areas(self.traffic, &[Buffer::Origin, Buffer::Compare]) {
            self.write(area, round.stretch(area.buffer), round.words_before(area, OVERWRITTEN))?;
        }
        self.transport.complete(self.workers, &burst)?;
        let mut watch = Watch::new(round, target, channel.flatten());
        self.transport.watch(rank.team, &mut watch)?;
        rank.team.barrier();

        let looked_late = watch.is_due();
        let may_be_late = self.transport.promise().target.is_none();
        let stale = watch.outcome()?;
        let wrong = self.look_until_right(round, Buffer::Target, may_be_late)?;
        // The same operation was right a moment ago, when its source was left alone.
        let reused = wrong.as_ref().filter(|_| self.traffic.operation.update != Update::None);
        let stale = stale.as_ref().filter(|stale| stale.is_untouched || reused.is_none());
        let promises = [
            (unread.as_ref(), READABLE, call),
            (stale, UPDATED, target.map_or(call, TargetUpdated::call)),
            (reused, "the source was reusable", call),
        ];
        let broken = promises.iter().filter_map(|&(byte, what, call)| Some((byte?, what, call)));
        let names = broken.clone().map(|(_, what, call)| format!("{call} returned before {what}"));
        let names = names.format(", and ").to_string();
        checked.fault = broken
            .map(|(byte, ..)| format!("early completion: {names}: {}", byte.description))
            .next();
        checked.note(wrong.map(|wrong| wrong.description));
        Ok(looked_late)
    }

    /// Has each group of `sharers` threads update one counter, to show that no update is lost.
    fn check_counter(&mut self, sharers: usize, checked: &mut Checked) -> Collective<()> {
        let team = self.workers.rank.team;
        let counters = Counters::new(self.traffic, sharers, team.rank());
        let burst = counters.lay_out(self.transport)?;
        self.run_once(&burst, 0, checked)?;
        checked.note(counters.fault(self.transport, team)?);
        Ok(())
    }

    /// Sets the start of an area to the words that `word` gives.
    fn write(&mut self, area: Area, stretch: Stretch, word: impl Fn(u64) -> u64) -> Result<()> {
        self.transport.memory(area.buffer, area.thread).map_or(Ok(()), |(mut memory, start)| {
            stretch.write(&mut *memory, start + area.offset, word, self.workers.rank.ticker())
        })
    }

    fn look(&mut self, round: Round, buffer: Buffer) -> Result<Option<WrongByte>> {
        let mut faults = areas(self.traffic, &[buffer]).into_iter().filter_map(|area| {
            let (mut memory, start) = self.transport.memory(buffer, area.thread)?;
            round.first_wrong_byte(area, &mut *memory, start).transpose()
        });
        faults.next().transpose()
    }

    /// Looks after the barrier that follows a burst: once, or for as long as late data may take.
    fn look_until_right(
        &mut self,
        round: Round,
        buffer: Buffer,
        may_be_late: bool,
    ) -> Result<Option<WrongByte>> {
        let deadline = real_seconds() + self.traffic.landing.as_secs_f64() * f64::from(may_be_late);
        loop {
            let is_last_look = real_seconds() >= deadline;
            match self.look(round, buffer)? {
                Some(_) if !is_last_look => std::thread::sleep(Duration::from_micros(100)),
                wrong => return Ok(wrong),
            }
        }
    }
}
