//! This module declares `sync`, which times empty epochs and contended locks, and makes its MPI calls.
//!
//! In an empty epoch, each active rank's target is the next one round a ring.

use crate::axes::{LEVEL_WITHOUT_THREADS, WINDOW_KIND};
use crate::runtime::{MpiRuntime, backend};
use crate::sync_mode::{Access, SyncCalls as ModeCalls, SyncMode, with_constant_calls};
use crate::transport::{PAGE_BYTES, record_transport, require_one_host};
use bench_core::parse::{self, List, Parsed, word_of};
use bench_core::strided::{Strided, WORD_BYTES};
use bench_core::{Axis, Benchmark, Case, Collective, Observations, Params, Ranks, Result};
use bench_core::{Worker, Workers, Workload};
use clap::ValueEnum;
use mpi_runtime::{
    Communicator, Lock, Transfer, TransferList, WindowKind, WindowMemory, WordWindow,
};
use one_sided::rank_counts::RANK_COUNT;
use one_sided::sync_cost::{self, REPETITIONS, SyncCalls, SyncWorkload};
use std::iter::once;

/// Each word that is used has a cache line of its own.
const LINE_WORDS: usize = 8;
const SOURCE_WORD: usize = 0;
const RECEIVED_WORD: usize = LINE_WORDS;
const FIRST_COUNTER_WORD: usize = 2 * LINE_WORDS;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
enum Timed {
    EmptyEpoch(SyncMode),
    /// Under an exclusive lock all ranks increment one counter. Under a shared lock each has its own.
    Contended(Lock),
}

impl Timed {
    fn all() -> Vec<Self> {
        let epochs = SyncMode::value_variants().iter().copied().map(Self::EmptyEpoch);
        epochs.chain([Lock::Shared, Lock::Exclusive].map(Self::Contended)).collect()
    }

    fn word(self) -> String {
        match self {
            Self::EmptyEpoch(mode) => word_of(&mode),
            Self::Contended(Lock::Shared) => "contended_shared".to_owned(),
            Self::Contended(Lock::Exclusive) => "contended_exclusive".to_owned(),
        }
    }

    fn parse_list(text: &str) -> Parsed<List<Self>> {
        parse::list(text, |item| Ok(vec![parse::one_of(item, &Self::all(), Self::word)?]))
    }

    fn is_contended(self) -> bool {
        matches!(self, Self::Contended(_))
    }
}

const TIMED: Axis<Timed> = Axis::new(
    "sync",
    "Empty epochs of fence, pscw, lock, lock_all, flush, flush_local; or a lock that all ranks take: \
     contended_shared, contended_exclusive [default: all]",
    Timed::parse_list,
    |timed| timed.word().into(),
)
.main()
.unless_given(|_| Timed::all());

pub const SYNC_COST: Benchmark<MpiRuntime> = Benchmark {
    name: "sync",
    about: "Measure empty epochs, and locks under contention, against the number of ranks",
    axes: &[
        &TIMED,
        &WINDOW_KIND.help(
            "How the window is created: allocate, create, dynamic, shared [default: allocate]",
        ),
        &RANK_COUNT,
        &LEVEL_WITHOUT_THREADS,
        &REPETITIONS,
    ],
    ranks: Ranks::AtLeast(1),
    ..Benchmark::new(backend, describe, prepare)
};

/// The words of rank 0's counters.
fn counter_words(params: &Params) -> impl Iterator<Item = usize> + use<> {
    let has_one_each = params.get(&TIMED) == Timed::Contended(Lock::Shared);
    let count = if has_one_each { params.get(&RANK_COUNT) as usize } else { 1 };
    (0..count).map(|index| FIRST_COUNTER_WORD + index * LINE_WORDS)
}

fn window_bytes(params: &Params) -> usize {
    let words = FIRST_COUNTER_WORD + counter_words(params).count() * LINE_WORDS;
    (words * WORD_BYTES).next_multiple_of(PAGE_BYTES)
}

fn describe(params: Params) -> Result<Case> {
    let is_contended = params.get(&TIMED).is_contended();
    let kind = params.get(&WINDOW_KIND);
    let mut case = sync_cost::case("mpi-rma/sync", params, is_contended);
    if case.skip.is_none() {
        let active = case.timed_ranks;
        case.allocates(
            window_bytes(&case.params) as u64,
            !kind.uses_callers_memory(),
            move |rank| rank < active,
        );
    }
    Ok(case)
}

fn prepare<'a>(
    case: &'a Case,
    mpi: &'a MpiRuntime,
    workers: &mut Workers,
) -> Collective<Box<dyn Workload + 'a>> {
    let params = &case.params;
    let rank = workers.rank;
    let team = rank.team;
    let active = params.get(&RANK_COUNT) as usize;
    let is_active = team.rank() < active;
    let kind = params.get(&WINDOW_KIND);
    team.agree(if is_active { require_one_host(kind, rank, 0..active) } else { Ok(()) })?;
    let communicator = team.agree_after_collective(Communicator::split(mpi, is_active.into()))?;
    let opened = if is_active {
        Some(ActiveRank::open(&communicator, params, kind, team.rank()))
    } else {
        None
    };
    let active_rank = team.agree_after_collective(opened.transpose());
    communicator.free()?;
    let calls = MpiSyncCalls(active_rank?);
    team.barrier();
    Ok(Box::new(SyncWorkload::new(calls, params, params.get(&TIMED).is_contended())))
}

/// It is `None` on an idle rank.
struct MpiSyncCalls<'mpi>(Option<ActiveRank<'mpi>>);

struct ActiveRank<'mpi> {
    timed: Timed,
    window: WordWindow<'mpi>,
    own_rank: usize,
    target: usize,
    /// Between this rank's source word and the word that it accesses at its target.
    transfer: TransferList,
    /// The words of this rank's memory whose sum `SyncCalls::read` returns.
    result_words: Vec<usize>,
}

impl<'mpi> ActiveRank<'mpi> {
    fn open(
        communicator: &Communicator<'mpi>,
        params: &Params,
        kind: WindowKind,
        own_rank: usize,
    ) -> Result<Self> {
        let timed = params.get(&TIMED);
        let active = params.get(&RANK_COUNT) as usize;
        let mut target = (own_rank + 1) % active;
        let mut origins = vec![(own_rank + active - 1) % active];
        let mut remote_word = RECEIVED_WORD;
        let mut result_words = vec![RECEIVED_WORD];
        if timed.is_contended() {
            target = 0;
            origins = if own_rank == 0 { (0..active).collect() } else { Vec::new() };
            result_words = counter_words(params).collect();
            remote_word = result_words[own_rank % result_words.len()];
        }
        let memory = WindowMemory::new(kind, window_bytes(params))?;
        let mut window = WordWindow::new(communicator, memory, [&origins, &[target]])?;
        window.memory().iter().for_each(|word| word.set(0));
        let local = Strided::contiguous(SOURCE_WORD, 1);
        let remote = Strided::contiguous(remote_word, 1);
        let transfer = window.prepare([Transfer { rank: target, local, remote }])?;
        Ok(Self { timed, window, own_rank, target, transfer, result_words })
    }

    /// Makes the calls of one epoch, in which this rank is both an origin and a target.
    #[inline(always)]
    fn epoch(&self, calls: ModeCalls, operations: impl FnOnce() -> Result<()>) -> Result<()> {
        let epochs = self.window.epochs();
        if calls.exposure.has_own_calls() {
            calls.exposure.open(&epochs)?;
        }
        // The fence that closed the previous epoch has opened this one.
        if calls.access != Access::Fence {
            calls.access.open(&epochs, Lock::Shared, once(self.target))?;
        }
        operations()?;
        calls.completion.call(&epochs, once(self.target))?;
        if calls.exposure.has_own_calls() {
            calls.exposure.close(&epochs)?;
        }
        Ok(())
    }

    #[inline(always)]
    fn increment_under(&self, lock: Lock, pause: impl FnOnce()) -> Result<()> {
        let epochs = self.window.epochs();
        let value = &self.window.memory()[SOURCE_WORD];
        epochs.lock(lock, self.target)?;
        self.window.get(self.transfer)?;
        epochs.flush(self.target)?;
        pause();
        value.set(value.get().wrapping_add(1));
        self.window.put(self.transfer)?;
        epochs.unlock(self.target)
    }

    fn sum_of_result_words(&self) -> u64 {
        let values = self.result_words.iter().map(|&word| self.window.memory()[word].get());
        values.fold(0, u64::wrapping_add)
    }
}

impl MpiSyncCalls<'_> {
    fn active(&self) -> &ActiveRank<'_> {
        self.0.as_ref().expect("an idle rank makes no calls")
    }
}

impl SyncCalls for MpiSyncCalls<'_> {
    fn begin(&self) -> Result<()> {
        let rank = self.active();
        let Timed::EmptyEpoch(mode) = rank.timed else { return Ok(()) };
        match mode.calls().access {
            Access::Fence => rank.window.epochs().fence(),
            Access::HeldLock => rank.window.epochs().lock(Lock::Shared, rank.target),
            _ => Ok(()),
        }
    }

    fn end(&self) -> Result<()> {
        let rank = self.active();
        match rank.timed {
            Timed::EmptyEpoch(mode) if mode.holds_lock() => {
                rank.window.epochs().unlock(rank.target)
            }
            _ => Ok(()),
        }
    }

    fn repeat(&self, worker: &Worker, iterations: u64) -> Result<()> {
        let rank = self.active();
        match rank.timed {
            Timed::EmptyEpoch(mode) => with_constant_calls!(mode, CALLS => {
                worker.repeat(iterations, || rank.epoch(CALLS, || Ok(())))
            }),
            Timed::Contended(lock) => {
                worker.repeat(iterations, || rank.increment_under(lock, || ()))
            }
        }
    }

    fn run_with_data(&self, value: u64, pause: &dyn Fn()) -> Result<Option<u64>> {
        let rank = self.active();
        let mode = match rank.timed {
            Timed::EmptyEpoch(mode) => mode,
            Timed::Contended(lock) => return rank.increment_under(lock, pause).map(|()| None),
        };
        let source = &rank.window.memory()[SOURCE_WORD];
        source.set(value);
        rank.epoch(mode.calls(), || {
            pause();
            rank.window.put(rank.transfer)
        })?;
        source.set(0);
        Ok(if mode.is_active() { Some(rank.sum_of_result_words()) } else { None })
    }

    fn read(&self) -> Result<u64> {
        let rank = self.active();
        rank.window.epochs().lock(Lock::Shared, rank.own_rank)?;
        let sum = rank.sum_of_result_words();
        rank.window.epochs().unlock(rank.own_rank)?;
        Ok(sum)
    }

    fn close(self) -> Result<Observations> {
        let mut observations = Observations::default();
        if let Some(rank) = self.0 {
            record_transport(&mut observations, rank.window.component());
            rank.window.free()?;
        }
        Ok(observations)
    }
}
