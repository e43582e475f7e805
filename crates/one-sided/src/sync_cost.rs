//! Implements the `sync` benchmark, which times synchronisation calls, for any library.
//!
//! Most cases time the calls alone. Their check makes the same calls round a put to the next rank.
//! In a *contended* case all ranks take one lock, and increment a counter on rank 0 with a get and a
//! put while they hold it. Their check is that no increment is lost.

use crate::rank_counts::{self, RANK_COUNT};
use bench_core::axes::ITERATIONS;
use bench_core::measure::{PerRankTimes, RankStatistic};
use bench_core::{Axis, Case, Checked, Collective, Observations, Params, Rank, Result, Timing};
use bench_core::{Work, Worker, Workers, Workload};
use std::time::Duration;

pub const REPETITIONS: Axis<u64> = ITERATIONS
    .help("Repetitions in each sample [default: chosen so that timer overhead is negligible]");

const CHECK_ROUNDS: usize = 4;

/// In each round of the check some ranks pause for this long, so that a missing wait shows.
const PAUSE: Duration = Duration::from_micros(300);

/// In a contended case only this many ranks pause, because the others must wait for each of them.
const MAX_PAUSING_CONTENDERS: usize = 8;

/// The time that the watchdog allows for each rank that may get the lock first.
const SLOWEST_LOCK_SECONDS: f64 = 1e-3;

/// The calls of one case. Only `close` is called on an idle rank.
pub trait SyncCalls {
    /// Makes the untimed calls before `repeat` or `run_with_data`, such as the lock that a flush needs.
    fn begin(&self) -> Result<()> {
        Ok(())
    }

    /// Makes the untimed calls after them.
    fn end(&self) -> Result<()> {
        Ok(())
    }

    /// Runs the timed loop.
    fn repeat(&self, worker: &Worker, iterations: u64) -> Result<()>;

    /// Makes the calls of one iteration, with a put of `value` to the next active rank. If those calls
    /// tell a rank that its own data has arrived, it returns the value that it then read.
    ///
    /// A contended case ignores `value`, and calls `pause` between its get and its put. Other cases
    /// call it before their put.
    fn run_with_data(&self, value: u64, pause: &dyn Fn()) -> Result<Option<u64>>;

    /// Returns the value that was last put to this rank, once all ranks have passed a barrier. In a
    /// contended case it returns the number of increments, on rank 0.
    fn read(&self) -> Result<u64>;

    /// Frees the resources. This is collective over all ranks.
    fn close(self) -> Result<Observations>;
}

/// The latency of a case is the time of one iteration on the slowest rank.
pub fn case(name: &'static str, params: Params, is_contended: bool) -> Case {
    let headline = RankStatistic::Slowest;
    let measure = PerRankTimes { headline, operations: 1, bytes: None, lists_every_rank: false };
    let mut case = Case::new(name, params, measure);
    rank_counts::describe(&mut case);
    if is_contended {
        case.slowest_iteration += SLOWEST_LOCK_SECONDS * case.timed_ranks as f64;
    }
    case
}

pub struct SyncWorkload<C> {
    calls: C,
    active_ranks: usize,
    is_contended: bool,
    /// The iterations that each active rank has run, including those of the checks.
    iterations: u64,
}

/// The value that `rank` puts in an iteration. It is never 0.
fn value_of(rank: usize, iteration: u64) -> u64 {
    (iteration << 32) | rank as u64
}

impl<C: SyncCalls> SyncWorkload<C> {
    pub fn new(calls: C, params: &Params, is_contended: bool) -> Self {
        Self { calls, active_ranks: params.get(&RANK_COUNT) as usize, is_contended, iterations: 0 }
    }

    /// This is collective over all ranks.
    fn check_round(&mut self, rank: &Rank, round: usize) -> Result<Option<String>> {
        let own_rank = rank.team.rank();
        self.iterations += 1;
        if own_rank >= self.active_ranks {
            rank.team.barrier();
            return Ok(None);
        }
        let may_pause = !self.is_contended || own_rank < MAX_PAUSING_CONTENDERS;
        let pause = || {
            if may_pause && (own_rank + round).is_multiple_of(2) {
                std::thread::sleep(PAUSE);
            }
        };
        self.calls.begin()?;
        let read_at_once = self.calls.run_with_data(value_of(own_rank, self.iterations), &pause)?;
        self.calls.end()?;
        rank.team.barrier();
        if self.is_contended {
            return if own_rank == 0 { self.counter_error() } else { Ok(None) };
        }
        let found = match read_at_once {
            Some(value) => value,
            None => self.calls.read()?,
        };
        let sender = (own_rank + self.active_ranks - 1) % self.active_ranks;
        let expected = value_of(sender, self.iterations);
        if found == expected {
            return Ok(None);
        }
        Ok(Some(format!(
            "a put from rank {sender} was not complete after the calls that are timed: expected \
             {expected:#x}, found {found:#x}"
        )))
    }

    fn counter_error(&self) -> Result<Option<String>> {
        let expected = self.iterations * self.active_ranks as u64;
        let found = self.calls.read()?;
        if found == expected {
            return Ok(None);
        }
        Ok(Some(format!(
            "the ranks made {expected} increments under the lock, and {found} were counted"
        )))
    }
}

impl<C: SyncCalls> Workload for SyncWorkload<C> {
    fn check(&mut self, workers: &mut Workers) -> Collective<Checked> {
        let mut checked = Checked::default();
        for round in 0..CHECK_ROUNDS {
            workers.rank.team.barrier();
            checked.keep_first_fault(self.check_round(workers.rank, round)?);
        }
        if workers.rank.team.rank() < self.active_ranks {
            checked.work = Work::new(CHECK_ROUNDS as u64, 0);
        }
        Ok(checked)
    }

    fn batch(&mut self, workers: &mut Workers, iterations: u64) -> Collective<Vec<Timing>> {
        self.iterations += iterations;
        let is_active = workers.rank.team.rank() < self.active_ranks;
        if is_active {
            self.calls.begin()?;
        }
        let timing = workers.time_main_thread(|worker| {
            if !is_active {
                return Ok(Work::default());
            }
            self.calls.repeat(worker, iterations)?;
            Ok(Work::new(iterations, 0))
        })?;
        if is_active {
            self.calls.end()?;
        }
        Ok(vec![timing])
    }

    fn check_after_sampling(&mut self, workers: &mut Workers) -> Collective<Checked> {
        self.check(workers)
    }

    fn finish(self: Box<Self>, workers: &mut Workers) -> Collective<Observations> {
        workers.rank.team.barrier();
        Ok(self.calls.close()?)
    }
}
