//! This module declares `sync`, which times OpenSHMEM's synchronisation calls, and makes those calls.

use crate::backend::OPENSHMEM;
use crate::runtime::ShmemRuntime;
use bench_core::{Axis, Benchmark, Case, Collective, Observations, Params, Ranks, Result};
use bench_core::{Worker, Workers, Workload};
use clap::ValueEnum;
use one_sided::rank_counts::RANK_COUNT;
use one_sided::sync_cost::{self, REPETITIONS, SyncCalls, SyncWorkload};
use shmem_runtime::{SymmetricWords, Synchroniser};
use std::cell::Cell;
use std::sync::atomic::Ordering;

/// The check's put arrives here. On PE 0 of a contended case it is the counter.
const DATA_WORD: usize = 0;

/// The flag that follows the check's put. It is in another cache line.
const FLAG_WORD: usize = 8;

/// This covers the words above, and those of the `Synchroniser`.
const HEAP_BYTES: u64 = 64 << 10;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, ValueEnum)]
#[value(rename_all = "snake_case")]
enum Timed {
    Barrier,
    Quiet,
    Fence,
    Lock,
}

const TIMED: Axis<Timed> = Axis::words(
    "sync",
    "Calls: barrier, quiet and fence with nothing in flight, or a lock that all PEs take [default: all]",
)
.main()
.unless_given(|_| Timed::value_variants().to_vec());

pub const SYNC_COST: Benchmark<ShmemRuntime> = Benchmark {
    name: "sync",
    about: "Measure barrier, quiet, fence, and a lock under contention, against the number of PEs",
    axes: &[&TIMED, &RANK_COUNT, &REPETITIONS],
    ranks: Ranks::AtLeast(1),
    ..Benchmark::new(|request| request.only_backend(OPENSHMEM), describe, prepare)
};

fn describe(params: Params) -> Result<Case> {
    let is_contended = params.get(&TIMED) == Timed::Lock;
    let mut case = sync_cost::case("shmem/sync", params, is_contended);
    case.library_bytes = HEAP_BYTES;
    Ok(case)
}

fn prepare<'a>(
    case: &'a Case,
    runtime: &'a ShmemRuntime,
    workers: &mut Workers,
) -> Collective<Box<dyn Workload + 'a>> {
    let team = workers.rank.team;
    let timed = case.params.get(&TIMED);
    let active = case.params.get(&RANK_COUNT) as usize;
    let words = SymmetricWords::new(runtime, FLAG_WORD + 1)?;
    words.own().iter().for_each(|word| word.store(0, Ordering::Relaxed));
    let calls = ShmemSyncCalls {
        timed,
        words,
        synchroniser: Synchroniser::new(runtime, active)?,
        is_whole_job: active == team.size(),
        next_pe: (team.rank() + 1) % active,
        flags_sent: Cell::new(0),
    };
    Ok(Box::new(SyncWorkload::new(calls, &case.params, timed == Timed::Lock)))
}

struct ShmemSyncCalls<'a> {
    timed: Timed,
    words: SymmetricWords<'a>,
    synchroniser: Synchroniser<'a>,
    is_whole_job: bool,
    next_pe: usize,
    flags_sent: Cell<u64>,
}

impl ShmemSyncCalls<'_> {
    /// Calls `shmem_barrier_all` if all PEs are active, and otherwise `shmem_barrier`.
    #[inline(always)]
    fn barrier(&self) {
        if self.is_whole_job {
            self.words.barrier();
        } else {
            self.synchroniser.barrier();
        }
    }

    #[inline(always)]
    fn increment_under_lock(&self, pause: impl FnOnce()) {
        self.synchroniser.with_lock(|| {
            let count = self.words.get_one(0, DATA_WORD);
            pause();
            self.words.put_one(0, DATA_WORD, count.wrapping_add(1));
        });
    }
}

fn repeat(worker: &Worker, iterations: u64, call: impl Fn()) -> Result<()> {
    worker.repeat(iterations, || {
        call();
        Ok(())
    })
}

impl SyncCalls for ShmemSyncCalls<'_> {
    fn repeat(&self, worker: &Worker, iterations: u64) -> Result<()> {
        match self.timed {
            Timed::Barrier => repeat(worker, iterations, || self.barrier()),
            Timed::Quiet => repeat(worker, iterations, || self.words.quiet()),
            Timed::Fence => repeat(worker, iterations, || self.words.fence()),
            Timed::Lock => repeat(worker, iterations, || self.increment_under_lock(|| ())),
        }
    }

    fn run_with_data(&self, value: u64, pause: &dyn Fn()) -> Result<Option<u64>> {
        if self.timed == Timed::Lock {
            self.increment_under_lock(pause);
            return Ok(None);
        }
        pause();
        self.words.put_one(self.next_pe, DATA_WORD, value);
        match self.timed {
            Timed::Barrier => self.barrier(),
            Timed::Quiet => self.words.quiet(),
            _ => self.words.fence(),
        }
        if self.timed != Timed::Barrier {
            self.flags_sent.set(self.flags_sent.get() + 1);
            self.words.set(self.next_pe, FLAG_WORD, self.flags_sent.get());
            self.words.wait_for(FLAG_WORD, self.flags_sent.get());
        }
        self.read().map(Some)
    }

    fn read(&self) -> Result<u64> {
        Ok(self.words.own()[DATA_WORD].load(Ordering::Acquire))
    }

    fn close(self) -> Result<Observations> {
        self.synchroniser.free();
        self.words.free();
        Ok(Observations::default())
    }
}
