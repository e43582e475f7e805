//! One table across all ranks.

use super::check::{self, Part, Wrong};
use super::exchange::{self, Buckets, LOOK_AHEAD};
use super::{Exchange, Shape, kernel, partition::Partition};
use crate::calibrate;
use crate::memory::{self, Prefetch, Table};
use crate::share::steps;
use bench_core::{Checked, Crew, Error, Findings, Result, Team, Timing, Work, Workload};
use mpi_runtime::{Accumulator, Communicator, Mailbox, Mpi, Window, WindowKind};

/// Updates in a round of the replay, which no look-ahead limits.
const REPLAY_ROUND: usize = 1 << 15;

/// This rank's words, and the means by which updates reach them.
enum Store<'mpi> {
    Buckets { table: Table, buckets: Buckets, mailbox: Mailbox<'mpi> },
    Rma { window: Window<'mpi>, accumulator: Accumulator },
}

pub struct Global<'mpi> {
    shape: Shape,
    mpi: &'mpi Mpi,
    partition: Partition,
    /// Each rank's first word.
    starts: Vec<u64>,
    store: Store<'mpi>,
    prefetch: Prefetch,
    passes: u64,
}

fn shares_cpus(crew: &Crew) -> bool {
    crew.site().capacity() == 0
}

impl<'mpi> Global<'mpi> {
    pub fn new(shape: Shape, mpi: &'mpi Mpi, crew: &mut Crew) -> Result<Self> {
        let (team, partition) = (crew.team(), Partition::new(shape.words, mpi.size()));
        let store = match shape.exchange {
            Exchange::Buckets => {
                let own = partition.part(mpi.rank());
                let table = team.agree(Table::new((own.end - own.start) as usize, shape.pages))?;
                let mailbox = Mailbox::new(mpi, LOOK_AHEAD, shares_cpus(crew));
                Store::Buckets { table, buckets: Buckets::new(mpi.size()), mailbox }
            }
            Exchange::Rma => {
                // Some libraries misplace windows whose length is no multiple of their alignment.
                let bytes = (8 * shape.own_words(mpi.size()) as usize).next_multiple_of(4096);
                let everyone = Communicator::split(mpi, 0)?;
                let window = team.agree(Window::new(&everyone, WindowKind::Allocate, bytes));
                everyone.free()?;
                Store::Rma { window: window?, accumulator: Accumulator::new(LOOK_AHEAD) }
            }
        };
        let starts = (0..mpi.size()).map(|rank| partition.part(rank).start).collect();
        let prefetch = calibrate::UNMEASURED;
        let mut global = Self { shape, mpi, partition, starts, store, prefetch, passes: 0 };
        global.fill(crew)?;
        Ok(global)
    }

    /// Works on this rank's words, under a lock if they are in a window.
    fn with_part<T>(&mut self, work: impl FnOnce(Part) -> T) -> Result<T> {
        let (own, total) = (self.partition.part(self.mpi.rank()), self.shape.words);
        let (start, length) = (own.start, (own.end - own.start) as usize);
        match &mut self.store {
            Store::Buckets { table, .. } => Ok(work(Part { words: table, start, total })),
            Store::Rma { window, .. } => window.locked(|bytes| {
                let words = memory::as_words(bytes).ok_or_else(|| {
                    Error::system("MPI gave a window that is not aligned to 8 bytes")
                })?;
                Ok(work(Part { words: &words[..length], start, total }))
            })?,
        }
    }

    fn fill(&mut self, crew: &Crew) -> Result<()> {
        self.with_part(|part| {
            for range in steps(0..part.words.len() as u64) {
                part.fill(range);
                crew.tick();
            }
        })
    }

    fn pass(&mut self, crew: &mut Crew) -> Result<Timing> {
        let (place, starts, prefetch) =
            ((self.partition, self.mpi.rank()), &self.starts, self.prefetch);
        self.passes += 1;
        // There is one thread, the main one, as MPI's thread level requires.
        crew.time(std::slice::from_mut(&mut self.store), |worker, store| {
            let updates = match store {
                Store::Buckets { table, buckets, mailbox } => {
                    let part =
                        Part { words: table, start: starts[place.1], total: place.0.words() };
                    exchange::by_buckets(worker, place, part, (buckets, mailbox), prefetch)
                }
                Store::Rma { window, accumulator } => {
                    exchange::by_accumulates(worker, place, starts, (window, accumulator))
                }
            };
            Ok(Work::new(updates?, 8))
        })
    }

    fn verify(&mut self, crew: &mut Crew, findings: &mut Findings) -> Result<()> {
        if self.passes.is_multiple_of(2) {
            findings.checked.work = self.pass(crew)?.work();
        }
        let (mpi, partition, starts) = (self.mpi, self.partition, self.starts.clone());
        self.with_part(|part| {
            let ranges = || steps(0..part.words.len() as u64).inspect(|_| crew.tick());
            let own = ranges().map(|range| part.digest(range)).fold(0, u64::wrapping_add);
            let all = crew.team().collect(&own).into_iter().fold(0, u64::wrapping_add);
            check::record_digest(findings, all);

            replay(mpi, crew, partition, &starts, part)?;
            let mut wrong = Wrong::default();
            ranges().for_each(|range| part.audit(range, &mut wrong));
            findings.checked.fault = wrong.fault(part.words.len());
            Ok(())
        })?
    }
}

/// Applies every update again, in a way whose faults could not cancel those of the timed pass:
/// each is drawn by another rank, finds its owner by other means, and travels in other company.
fn replay(mpi: &Mpi, crew: &Crew, partition: Partition, starts: &[u64], part: Part) -> Result<()> {
    let (mut stream, mut left) = partition.updates((mpi.rank() + 1) % mpi.size());
    let mut mailbox = Mailbox::new(mpi, REPLAY_ROUND, shares_cpus(crew));
    let mut buckets = vec![Vec::new(); mpi.size()];
    for _ in 0..partition.rounds(REPLAY_ROUND) {
        let count = left.min(REPLAY_ROUND as u64);
        left -= count;
        for value in (0..count).map(|_| stream.step()) {
            let index = value & (part.total - 1);
            buckets[starts.partition_point(|start| *start <= index) - 1].push(value);
        }
        mailbox.send(|rank| &buckets[rank])?;
        buckets.iter_mut().for_each(Vec::clear);
        while let Some(message) = mailbox.receive()? {
            part.replay(message);
        }
        crew.tick();
    }
    mailbox.release();
    Ok(())
}

impl Workload for Global<'_> {
    /// The check follows the samples.
    fn check(&mut self, _crew: &mut Crew) -> Result<Checked> {
        Ok(Checked::default())
    }

    fn tune(&mut self, crew: &mut Crew) -> Result<Work> {
        let Store::Buckets { table, .. } = &self.store else { return Ok(Work::default()) };
        let (prefetch, work) = kernel::choose(crew, &[table], self.shape.prefetch)?;
        self.prefetch = prefetch;
        self.fill(crew).map(|()| work)
    }

    fn batch(&mut self, crew: &mut Crew, _iterations: u64) -> Result<Vec<Timing>> {
        Ok(vec![self.pass(crew)?])
    }

    fn finish(mut self: Box<Self>, crew: &mut Crew) -> Result<Findings> {
        let mut findings = Findings::default();
        let granted = match &self.store {
            Store::Buckets { table, .. } => Some(table.granted()),
            Store::Rma { .. } => None,
        };
        let own_words = self.shape.own_words(self.mpi.size());
        self.shape.describe(crew, own_words, granted, self.prefetch, &mut findings);
        if crew.verifying() {
            self.verify(crew, &mut findings)?;
        }
        match self.store {
            Store::Buckets { mailbox, .. } => mailbox.release(),
            Store::Rma { window, accumulator } => {
                window.free()?;
                accumulator.release();
            }
        }
        Ok(findings)
    }
}
