//! The workload of any one-sided benchmark that repeats a burst.

use crate::check::{Check, Extent};
use crate::sentinels::Sentinels;
use crate::{Burst, Footprint, Traffic, Transport};
use bench_core::{Checked, Collective, Observations, Timing, Work, Workers, Workload};
use results::{Warning, WarningCode};
use std::time::Duration;

pub struct Bursts<T> {
    pub transport: Box<T>,
    pub traffic: Traffic,
    pub burst: Burst,
    /// What the timed loop writes. A benchmark whose batches do not repeat `burst` replaces it.
    pub footprint: Footprint,
    ballast: Vec<u8>,
    looked_late: bool,
    /// Counts the batches of single operations, which go to one target after another.
    turn: usize,
    /// The batches that have begun, including those of the warm-up.
    batches: u64,
    /// The outcome of looking at the memory after each of them.
    after_batches: Checked,
    /// The number of the check's next round.
    next_round: u64,
}

impl<T: Transport> Bursts<T> {
    /// `burst` is the timed one. The buffers are filled here, or else at the end of the check.
    pub fn new(
        transport: T,
        traffic: Traffic,
        burst: Burst,
        workers: &mut Workers,
    ) -> Collective<Self> {
        let mut this = Self {
            footprint: Footprint::of_burst(&traffic, &burst, &transport),
            ballast: vec![0; traffic.ballast_bytes()],
            transport: Box::new(transport),
            traffic,
            burst,
            looked_late: false,
            turn: 0,
            batches: 0,
            after_batches: Checked::default(),
            next_round: 0,
        };
        if !workers.rank.verify {
            this.fill(workers)?;
        }
        Ok(this)
    }

    fn fill(&mut self, workers: &mut Workers) -> Collective<()> {
        Check { transport: &mut *self.transport, traffic: &self.traffic, workers }.fill()
    }

    /// Collective. Prepares the memory so that `confirm_batch` can tell whether a batch changed it.
    /// Both touch the memory under `--no-verify` too, so that the caches are in the same state.
    pub fn begin_batch(&mut self, workers: &mut Workers) -> Collective<()> {
        if self.traffic.leaves_no_trace() && self.batches > 0 {
            self.check_between_batches(workers)?;
        }
        if self.traffic.refill.is_some() {
            self.fill(workers)?;
        }
        // After a fault the sentinels stay where they are, so that `finish` erases them all.
        if self.after_batches.fault.is_none() {
            self.batches += 1;
        }
        let sentinels =
            Sentinels { traffic: &self.traffic, footprint: &self.footprint, batch: self.batches };
        sentinels.write(&mut *self.transport)?;
        std::hint::black_box(&mut self.ballast).fill(1);
        // An origin must not take a lock while the target still wants one on its own memory.
        workers.rank.team.barrier();
        Ok(())
    }

    /// Collective. Looks at the memory after a batch in which each of this rank's origins sent
    /// `bursts` bursts. `check_again` reports the first fault.
    pub fn confirm_batch(&mut self, workers: &mut Workers, bursts: u64) -> Collective<()> {
        // An origin may complete its operations only as it releases its locks, after the batch.
        workers.rank.team.barrier();
        let is_judged = workers.rank.verify && self.after_batches.fault.is_none();
        let patience = if is_judged { self.traffic.landing } else { Duration::ZERO };
        let sentinels =
            Sentinels { traffic: &self.traffic, footprint: &self.footprint, batch: self.batches };
        let tick = workers.rank.ticker();
        let fault = sentinels.first_fault(&mut *self.transport, bursts, patience, tick)?;
        if is_judged && let Some(fault) = fault {
            self.after_batches.fault = Some(format!("after timed batch {}, {fault}", self.batches));
        }
        Ok(())
    }

    /// One round of the check stands in for the sentinels where a batch changes no memory.
    fn check_between_batches(&mut self, workers: &mut Workers) -> Collective<()> {
        if workers.rank.verify {
            let was_right = self.after_batches.fault.is_none();
            let mut check =
                Check { transport: &mut *self.transport, traffic: &self.traffic, workers };
            check.run_one_round(self.next_round, &mut self.after_batches)?;
            self.next_round += 1;
            if was_right && let Some(fault) = &mut self.after_batches.fault {
                *fault = format!("after timed batch {}, {fault}", self.batches);
            }
        }
        self.fill(workers)
    }

    /// A case with blocks is checked twice: with the library's types, and packed by hand.
    fn run_check(&mut self, workers: &mut Workers, extent: Extent) -> Collective<Checked> {
        let mut traffic = self.traffic.clone();
        let mut all = Checked::default();
        let first_round = self.next_round;
        let ways: &[bool] = if traffic.spacings.is_some() { &[false, true] } else { &[false] };
        for &by_hand in ways {
            traffic.by_hand = by_hand;
            let mut check = Check { transport: &mut *self.transport, traffic: &traffic, workers };
            let outcome = check.run(extent, first_round)?;
            let prefix = if by_hand { "by hand, " } else { "" };
            all.note(outcome.checked.fault.map(|fault| format!("{prefix}{fault}")));
            all.work += outcome.checked.work;
            self.looked_late |= outcome.looked_late;
            self.next_round = outcome.next_round;
        }
        Ok(all)
    }

    fn run_confirmed(&mut self, workers: &mut Workers, iterations: u64) -> Collective<Vec<Timing>> {
        self.begin_batch(workers)?;
        let timings = self.transport.run(workers, &self.burst, iterations)?;
        self.confirm_batch(workers, iterations)?;
        Ok(timings)
    }
}

impl<T: Transport> Workload for Bursts<T> {
    fn check(&mut self, workers: &mut Workers) -> Collective<Checked> {
        let checked = self.run_check(workers, Extent::Full)?;
        self.fill(workers)?;
        Ok(checked)
    }

    fn check_again(&mut self, workers: &mut Workers) -> Collective<Checked> {
        let mut checked = std::mem::take(&mut self.after_batches);
        if workers.rank.team.exchange(&checked.fault.is_some()).contains(&true) {
            return Ok(checked);
        }
        let again = self.run_check(workers, Extent::Short)?;
        checked.work += again.work;
        checked.note(again.fault);
        Ok(checked)
    }

    fn tune(&mut self, _: &mut Workers) -> Collective<Work> {
        Ok(self.transport.set_up_work())
    }

    fn batch(&mut self, workers: &mut Workers, iterations: u64) -> Collective<Vec<Timing>> {
        if self.traffic.spacings.is_none() {
            return self.run_confirmed(workers, iterations);
        }
        let mut timings = Vec::new();
        for (by_hand, name) in [(false, "by_library"), (true, "by_hand")] {
            self.burst.by_hand = by_hand;
            let own = self.run_confirmed(workers, iterations)?;
            timings.extend(own.into_iter().map(|timing| timing.named(name)));
        }
        Ok(timings)
    }

    fn singles(&mut self, workers: &mut Workers, iterations: u64) -> Collective<Vec<Timing>> {
        let streams = Vec::from_iter(self.burst.streams.iter().cycle().nth(self.turn).copied());
        let burst = Burst { messages: 1, by_hand: false, streams, ..self.burst.clone() };
        self.turn += 1;
        self.transport.run_one_way(workers, &burst, iterations)
    }

    fn finish(mut self: Box<Self>, workers: &mut Workers) -> Collective<Observations> {
        workers.rank.team.barrier();
        if self.transport.memory_outlasts_case() {
            let sentinels = Sentinels {
                traffic: &self.traffic,
                footprint: &self.footprint,
                batch: self.batches,
            };
            sentinels.erase(&mut *self.transport)?;
            self.fill(workers)?;
        }
        let mut observed = self.transport.close(workers)?;
        if self.looked_late {
            observed.details.insert("target_looked".to_owned(), "after a barrier".into());
            observed.warnings.push(completion_untested());
        }
        Ok(observed)
    }
}

fn completion_untested() -> Warning {
    let message = "the data arrived, but the check could not test whether the synchronisation \
                   waits for it, because the origin's UDP datagram did not reach the target in \
                   time; allow UDP between the hosts, and give each rank a CPU of its own";
    Warning::new(WarningCode::CompletionUntested, message)
}
