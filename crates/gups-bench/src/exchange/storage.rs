//! Allocates and frees the memory of a distributed table, in the way that its exchange needs.
//!
//! The *exchange* is the way in which updates travel between ranks. Some exchanges group the
//! updates for each destination into a *bucket*. A bucket travels as an MPI message, or is written
//! into a *slot*, which is a receive buffer in shared or symmetric memory.

use super::buckets::{BucketExchange, MAX_DELAYED_UPDATES};
use super::distribution::Distribution;
use super::route::Route;
use super::slots::{SlotMemory, SlotTransport};
use super::transport::{BucketTransport, is_oversubscribed, new_mailbox};
use crate::axes::{EXCHANGE, Exchange, PAGES, STAGES};
use crate::memory::{Pages, Prefetch, SharedTable, Table};
use crate::{placement, runtime::GupsRuntime};
use bench_core::{Collective, Error, Observations, Params, Rank, Result, Team};
use mpi_runtime::{Accumulator, Communicator, Mpi, SharedWindow, Window, WindowKind, WindowMemory};
#[cfg(feature = "shmem")]
use shmem_runtime::SymmetricWords;

/// Where a table's words lie, together with what a rank needs to reach them.
pub enum Storage<'a> {
    /// This rank's words are in private memory, and updates arrive in buckets.
    Buckets(Table, BucketExchange<'a>),
    /// This rank's words are in an MPI window.
    Rma(Window<'a>, Accumulator),
    /// This rank can load and store the words of all ranks.
    Shared(WholeTable<'a>),
    /// This rank's words are in the symmetric heap.
    #[cfg(feature = "shmem")]
    Shmem(SymmetricWords<'a>),
}

pub enum WholeTable<'a> {
    /// A job of one rank needs no window.
    Private(Table),
    InWindow(SharedTable<'a>),
}

impl WholeTable<'_> {
    pub fn table(&self) -> &Table {
        match self {
            Self::Private(table) => table,
            Self::InWindow(table) => table,
        }
    }
}

impl<'a> Storage<'a> {
    /// Collective. The words have unspecified contents.
    pub fn new(
        params: &Params,
        runtime: &'a GupsRuntime,
        rank: &Rank,
        distribution: &Distribution,
        round_size: usize,
    ) -> Collective<Self> {
        let mpi = runtime.started_mpi();
        let team = rank.team;
        let pages = params.get(&PAGES);
        // A case without this axis sends every bucket directly.
        let route = Route::new(team.size(), params.find(&STAGES).unwrap_or(Some(1)));
        let slot_words = SlotTransport::memory_words(team.size(), round_size);
        let private_table = || team.agree(Table::new(distribution.own_words.len(), pages));
        let with_buckets = |table, transport: Box<dyn BucketTransport + 'a>| {
            Self::Buckets(table, BucketExchange::new(transport, route, team.rank(), round_size))
        };
        Ok(match params.get(&EXCHANGE) {
            Exchange::Buckets => {
                with_buckets(private_table()?, Box::new(new_mailbox(mpi, rank, route, round_size)))
            }
            Exchange::SharedBuckets => {
                let window = shared_window(mpi, rank, slot_words)?;
                let memory = SlotMemory::Shared { window, yields: is_oversubscribed(rank) };
                let slots = SlotTransport::new(memory, team, round_size);
                with_buckets(private_table()?, Box::new(slots))
            }
            Exchange::Shared if team.size() == 1 => {
                Self::Shared(WholeTable::Private(private_table()?))
            }
            Exchange::Shared => {
                Self::Shared(WholeTable::InWindow(shared_table(mpi, rank, distribution, pages)?))
            }
            Exchange::Rma => {
                let window = rma_window(mpi, distribution.max_words_per_rank)?;
                Self::Rma(window, Accumulator::new(round_size))
            }
            #[cfg(feature = "shmem")]
            Exchange::Shmem => {
                let words = distribution.max_words_per_rank;
                Self::Shmem(SymmetricWords::new(runtime.started_shmem(), words)?)
            }
            #[cfg(feature = "shmem")]
            Exchange::ShmemBuckets => {
                let table = private_table()?;
                let words = SymmetricWords::new(runtime.started_shmem(), slot_words)?;
                let slots = SlotTransport::new(SlotMemory::Symmetric(words), team, round_size);
                with_buckets(table, Box::new(slots))
            }
            #[cfg(not(feature = "shmem"))]
            Exchange::Shmem | Exchange::ShmemBuckets => {
                unreachable!("a build without OpenSHMEM skips the case")
            }
        })
    }

    /// Collective. Frees the memory, and returns the details of how the case ran.
    pub fn free(self, team: &dyn Team, prefetch: Prefetch) -> Collective<Observations> {
        let mut observed = Observations::default();
        match self {
            Self::Buckets(table, BucketExchange { transport, route, .. }) => {
                let depth = prefetch.depth.min(MAX_DELAYED_UPDATES);
                observed = placement::describe(&table, Prefetch { depth, ..prefetch });
                let details = &mut observed.details;
                details.insert("stages_used".to_owned(), u64::from(route.stages).into());
                details.insert("messages_per_round".to_owned(), route.messages_per_round().into());
                team.agree_after_collective(transport.free())?;
            }
            Self::Shared(whole) => {
                observed = placement::describe(whole.table(), prefetch);
                if let WholeTable::InWindow(table) = whole {
                    team.agree_after_collective(table.free())?;
                }
            }
            Self::Rma(window, _) => team.agree_after_collective(window.free())?,
            #[cfg(feature = "shmem")]
            Self::Shmem(words) => words.free(),
        }
        Ok(observed)
    }
}

/// Collective. Calls `create` with a temporary communicator of all the ranks.
fn with_all_ranks<'a, T>(
    mpi: &'a Mpi,
    create: impl FnOnce(&Communicator<'a>) -> Result<T>,
) -> Collective<T> {
    let team: &dyn Team = mpi;
    let communicator = team.agree_after_collective(Communicator::split(mpi, 0))?;
    let created = team.agree_after_collective(create(&communicator));
    communicator.free()?;
    Ok(created?)
}

fn rma_window(mpi: &Mpi, words: usize) -> Collective<Window<'_>> {
    let team: &dyn Team = mpi;
    // Some libraries misplace a window whose length is not a multiple of their alignment.
    let bytes = (8 * words).next_multiple_of(4096);
    let memory = team.agree(WindowMemory::new(WindowKind::Allocate, bytes))?;
    with_all_ranks(mpi, |communicator| Window::new(communicator, memory, [&[], &[]]))
}

/// Collective. Allocates a shared window in which this rank's segment has `words` words.
fn shared_window<'a>(mpi: &'a Mpi, rank: &Rank, words: usize) -> Collective<SharedWindow<'a>> {
    if rank.topology.local_ranks().count() < rank.team.size() {
        let reason = "shared memory needs all ranks on one host; use --exchange buckets";
        rank.team.agree(Err::<(), _>(Error::unsupported(reason)))?;
    }
    with_all_ranks(mpi, |communicator| SharedWindow::new(communicator, 8 * words))
}

/// Collective. Rank 0 allocates the whole table, and each rank first touches its own part.
fn shared_table<'a>(
    mpi: &'a Mpi,
    rank: &Rank,
    distribution: &Distribution,
    pages: Pages,
) -> Collective<SharedTable<'a>> {
    let words = distribution.total_words;
    let segment_words =
        if rank.team.rank() == 0 { SharedTable::segment_words(words, pages) } else { 0 };
    let window = shared_window(mpi, rank, segment_words)?;
    let table = rank.team.agree(SharedTable::new(window, words, pages))?;
    table.collapse_into_huge_pages(distribution.own_words.clone(), rank.progress_reporter());
    rank.team.barrier();
    Ok(table)
}
