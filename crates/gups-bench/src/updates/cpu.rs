//! The table in host memory, updated by a crew's threads.

use super::{Engine, Inspect, Op, draw::Pass};
use crate::calibrate::{self, Choice};
use crate::memory::{Access, Indices, Pages, Prefetch, Table};
use crate::report::{self, Doubt};
use crate::share::{share, steps};
use bench_core::{Crew, Findings, Result, Timing, Work};
use std::sync::{Arc, atomic::Ordering::Relaxed};

/// The most indices that a thread draws at once for a calibration, and words it copies for a scan.
const CHUNK: u64 = 4096;

/// What one thread owns. Its indices are drawn by it, so they lie on its node and in its cache.
#[derive(Default)]
#[repr(align(128))]
struct Lane {
    indices: Indices,
    sum: u64,
}

pub struct Cpu {
    table: Arc<Table>,
    pages: Pages,
    choice: Choice,
    prefetch: Prefetch,
    lanes: Vec<Lane>,
}

impl Cpu {
    pub fn new(table: Arc<Table>, pages: Pages, choice: Choice, threads: usize) -> Self {
        let lanes = (0..threads).map(|_| Lane::default()).collect();
        Self { table, pages, choice, prefetch: choice.unwrap_or(calibrate::UNMEASURED), lanes }
    }

    /// The memory that a case takes besides its table and its ledger.
    pub fn bytes(indices: u64, threads: usize) -> u64 {
        let chunks = CHUNK * threads as u64;
        indices.max(chunks).saturating_add(chunks).saturating_mul(8)
    }
}

impl Engine for Cpu {
    /// The first fill places the pages: each thread's part of the table goes to its own node.
    fn fill(&mut self, crew: &mut Crew, value: u64) -> Result<()> {
        let (table, threads) = (&**self.table, self.lanes.len());
        crew.each(&mut self.lanes, |worker, _| {
            for part in steps(share(table.len() as u64, worker.thread, threads)) {
                let words = &table[part.start as usize..part.end as usize];
                words.iter().for_each(|word| word.store(value, Relaxed));
                worker.tick();
            }
        });
        Ok(())
    }

    fn run(&mut self, crew: &mut Crew, pass: Pass, op: Op, datum: u64) -> Result<(Timing, u64)> {
        let (table, threads, prefetch) = (&**self.table, self.lanes.len(), self.prefetch);
        let access = match op {
            Op::Xor | Op::Bare => Access::Xor(datum),
            Op::Atomic => Access::AtomicXor(datum),
            Op::Read => Access::Read,
            Op::Count => Access::Count,
        };
        crew.each(&mut self.lanes, |worker, lane| {
            let own = share(pass.count, worker.thread, threads);
            lane.indices.restart((own.end - own.start) as usize);
            lane.sum = 0;
            for part in steps(own) {
                lane.indices.extend(pass.indices(part));
                worker.tick();
            }
        });
        let timing = crew.time(&mut self.lanes, |worker, Lane { indices, sum }| {
            for part in steps(0..indices.count()) {
                *sum = sum.wrapping_add(indices.sweep(part, table, access, prefetch));
                worker.tick();
            }
            Ok(Work::new(indices.count(), 8))
        })?;
        Ok((timing, self.lanes.iter().fold(0, |sum, lane| lane.sum.wrapping_add(sum))))
    }

    fn tune(
        &mut self,
        crew: &mut Crew,
        op: Op,
        next_pass: &mut dyn FnMut(u64) -> Pass,
    ) -> Result<Work> {
        let mut work = Work::default();
        if self.choice.is_some() || !calibrate::is_possible(crew) {
            return Ok(work);
        }
        let threads = self.lanes.len() as u64;
        self.prefetch = calibrate::best_prefetch(|prefetch, updates| {
            self.prefetch = prefetch;
            let mut seconds = 0.0;
            for _ in 0..updates.div_ceil(CHUNK) {
                // XOR with 0 costs the same as with anything, and the ledger need not hear of it.
                let (timing, _) = self.run(crew, next_pass(updates.min(CHUNK) * threads), op, 0)?;
                seconds += timing.seconds();
                work += timing.work();
            }
            Ok(seconds)
        })?;
        Ok(work)
    }

    fn scan(&mut self, crew: &mut Crew, inspect: Inspect) -> Result<u64> {
        let (table, threads) = (&**self.table, self.lanes.len());
        let counts = crew.each(&mut self.lanes, |worker, _| {
            let own = share(table.len() as u64, worker.thread, threads);
            let chunks = table[own.start as usize..own.end as usize].chunks(CHUNK as usize);
            let (mut copy, mut count) = (Vec::new(), 0);
            for (start, words) in own.step_by(CHUNK as usize).zip(chunks) {
                copy.clear();
                copy.extend(words.iter().map(|word| word.load(Relaxed)));
                count += inspect(start, &copy)?;
                worker.tick();
            }
            Ok(count)
        });
        counts.into_iter().sum()
    }

    fn is_concurrent(&self) -> bool {
        self.lanes.len() > 1
    }

    fn describe(&self, crew: &Crew, findings: &mut Findings) {
        let bytes = self.table.len() as u64 * 8;
        findings.details.insert("prefetch_used".to_owned(), self.prefetch.to_string().into());
        report::placement(findings, self.table.granted(), self.pages, bytes);
        let cache = report::cache_of(crew);
        if bytes <= cache {
            findings.warnings.push(Doubt::FitsInCache { cache, option: "--data" }.into());
        }
    }
}
