//! Implements the GUPS engine for a table in host memory, which the worker threads update.
//!
//! A *pass* accesses the table at each index of a random list, which the threads divide among them.
//! A *trial* is a short run that changes no word, and serves to compare prefetches or to warm the
//! caches. The *ceiling* is a pass of reads, whose rate is an upper bound for that of updates.

use super::engine::{Engine, Inspect, NewPass, PassResult, TuningGoal, Update};
use crate::calibrate::{self, DEFAULT_PREFETCH};
use crate::index_sequence::Pass;
use crate::memory::{Access, IndexList, Prefetch, Table};
use crate::placement;
use crate::ranges::{chunks, even_part};
use bench_core::{Observations, Result, Work, Workers};
use std::sync::{Arc, atomic::Ordering::Relaxed};

/// The most indices that a thread generates at once in a trial, and the most words that it copies
/// at once in a scan.
const BUFFER_WORDS: u64 = 4096;

const CACHE_LINE_BYTES: u64 = 64;

/// The size that is assumed for the last-level cache if the system does not report it.
const ASSUMED_CACHE_BYTES: u64 = 64 << 20;

/// One thread's data, aligned to avoid false sharing. The thread generates its own indices, so
/// they lie on its NUMA node and in its cache.
#[derive(Default)]
#[repr(align(128))]
struct ThreadState {
    indices: IndexList,
    /// The wrapping sum of the words that it read in the last pass.
    sum: u64,
}

pub struct CpuEngine {
    table: Arc<Table>,
    /// This is `None` until a calibration has chosen, unless the user chose.
    prefetch: Option<Prefetch>,
    /// The prefetch for the reads of a ceiling, once that has been tuned.
    ceiling_prefetch: Option<Prefetch>,
    threads: Vec<ThreadState>,
}

impl CpuEngine {
    pub fn new(table: Arc<Table>, prefetch: Option<Prefetch>, threads: usize) -> Self {
        let threads = (0..threads).map(|_| ThreadState::default()).collect();
        Self { table, prefetch, ceiling_prefetch: None, threads }
    }

    /// The memory that the engine takes in addition to its table.
    pub fn buffer_bytes(indices: u64, threads: usize) -> u64 {
        let buffer_words = BUFFER_WORDS * threads as u64;
        let index_words = indices.max(buffer_words);
        index_words.saturating_add(buffer_words).saturating_mul(8)
    }

    fn prefetch_for(&self, op: Update) -> Prefetch {
        match self.ceiling_prefetch {
            Some(prefetch) if op == Update::Read => prefetch,
            _ => self.prefetch.unwrap_or(DEFAULT_PREFETCH),
        }
    }

    fn set_prefetch(&mut self, goal: TuningGoal, prefetch: Prefetch) {
        match goal {
            TuningGoal::Updates => self.prefetch = Some(prefetch),
            TuningGoal::Ceiling => self.ceiling_prefetch = Some(prefetch),
        }
    }

    /// Makes `updates` updates on each thread, adds them to `work`, and returns their seconds.
    /// They XOR with 0, which costs as much as any other operand and changes no word.
    fn run_trial(
        &mut self,
        workers: &mut Workers,
        op: Update,
        updates: u64,
        new_pass: NewPass,
        work: &mut Work,
    ) -> Result<f64> {
        let mut seconds = 0.0;
        for _ in 0..updates.div_ceil(BUFFER_WORDS) {
            let pass = new_pass(updates.min(BUFFER_WORDS) * self.threads.len() as u64);
            let timing = self.run(workers, pass, op, 0)?.timing;
            seconds += timing.seconds();
            *work += timing.work();
        }
        Ok(seconds)
    }
}

impl Engine for CpuEngine {
    /// The first fill places the pages: each thread's part of the table goes to its NUMA node.
    fn fill(&mut self, workers: &mut Workers, value: u64) -> Result<()> {
        let table = &**self.table;
        let thread_count = self.threads.len();
        workers.each(&mut self.threads, |worker, _| {
            for chunk in chunks(even_part(table.len() as u64, worker.thread, thread_count)) {
                for word in &table[chunk.start as usize..chunk.end as usize] {
                    word.store(value, Relaxed);
                }
                worker.tick();
            }
        });
        Ok(())
    }

    fn run(
        &mut self,
        workers: &mut Workers,
        pass: Pass,
        op: Update,
        operand: u64,
    ) -> Result<PassResult> {
        let table = &**self.table;
        let thread_count = self.threads.len();
        let prefetch = self.prefetch_for(op);
        let access = match op {
            Update::Xor | Update::Bare => Access::Xor(operand),
            Update::Atomic => Access::AtomicXor(operand),
            Update::Read => Access::Read,
            Update::Increment => Access::Increment,
        };
        workers.each(&mut self.threads, |worker, state| {
            let positions = even_part(pass.count, worker.thread, thread_count);
            state.indices.clear_and_reserve((positions.end - positions.start) as usize);
            state.sum = 0;
            for chunk in chunks(positions) {
                state.indices.extend(pass.indices(chunk));
                worker.tick();
            }
        });
        let timing = workers.time(&mut self.threads, |worker, ThreadState { indices, sum }| {
            for chunk in chunks(0..indices.count()) {
                *sum = sum.wrapping_add(indices.sweep(chunk, table, access, prefetch));
                worker.tick();
            }
            Ok(Work::new(indices.count(), 8))
        })?;
        let sum = self.threads.iter().map(|state| state.sum).fold(0, u64::wrapping_add);
        Ok(PassResult { timing, sum })
    }

    fn tune(
        &mut self,
        workers: &mut Workers,
        op: Update,
        goal: TuningGoal,
        new_pass: NewPass,
    ) -> Result<Work> {
        let mut work = Work::default();
        let is_fixed = goal == TuningGoal::Updates && self.prefetch.is_some();
        if is_fixed || !calibrate::is_possible(workers) {
            return Ok(work);
        }
        let update_prefetch = self.prefetch.unwrap_or(DEFAULT_PREFETCH);
        let mut trial = |prefetch, updates| {
            self.set_prefetch(goal, prefetch);
            self.run_trial(workers, op, updates, new_pass, &mut work)
        };
        let mut best = calibrate::best_prefetch(&mut trial)?;
        if goal == TuningGoal::Ceiling {
            // Reads are never slower than updates with the same prefetch. Trying the updates'
            // prefetch too therefore ensures that the ceiling is an upper bound.
            let candidates = [best, update_prefetch];
            best =
                calibrate::fastest(&candidates, 15, |prefetch| trial(prefetch, 8 * BUFFER_WORDS))?;
        }
        self.set_prefetch(goal, best);
        Ok(work)
    }

    /// Accesses twice as many lines as the last-level cache can hold of the table.
    fn warm_caches(&mut self, workers: &mut Workers, op: Update, new_pass: NewPass) -> Result<()> {
        let cache_bytes = match placement::cache_bytes(workers) {
            0 => ASSUMED_CACHE_BYTES,
            bytes => bytes,
        };
        let cached_lines = cache_bytes.min(self.table.bytes()) / CACHE_LINE_BYTES;
        let updates_per_thread = (2 * cached_lines).div_ceil(self.threads.len() as u64);
        self.run_trial(workers, op, updates_per_thread, new_pass, &mut Work::default())?;
        Ok(())
    }

    fn scan(&mut self, workers: &mut Workers, inspect: Inspect) -> Result<u64> {
        let table = &**self.table;
        let thread_count = self.threads.len();
        let counts = workers.each(&mut self.threads, |worker, _| {
            let part = even_part(table.len() as u64, worker.thread, thread_count);
            let mut copy = Vec::new();
            let mut count = 0;
            let mut start = part.start;
            for words in table[part.start as usize..part.end as usize].chunks(BUFFER_WORDS as usize)
            {
                copy.clear();
                copy.extend(words.iter().map(|word| word.load(Relaxed)));
                count += inspect(start, &copy)?;
                start += BUFFER_WORDS;
                worker.tick();
            }
            Ok(count)
        });
        counts.into_iter().sum()
    }

    fn is_concurrent(&self) -> bool {
        self.threads.len() > 1
    }

    fn observations(&self, workers: &Workers) -> Observations {
        let prefetch = self.prefetch.unwrap_or(DEFAULT_PREFETCH);
        let mut observed = placement::describe(&self.table, prefetch);
        let cache_bytes = placement::cache_bytes(workers);
        observed.warnings.extend(placement::cache_warning(
            self.table.bytes(),
            cache_bytes,
            "--data",
        ));
        observed
    }
}
