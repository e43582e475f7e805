//! Single and star: tables that one thread has to itself.

use super::check::{self, Part, Wrong};
use super::{Mode, Shape, UPDATES_PER_WORD, kernel, stream::Stream};
use crate::calibrate;
use crate::memory::{Prefetch, Table};
use crate::share::steps;
use bench_core::{Checked, Crew, Findings, Result, Timing, Work, Workload};
use std::ops::Range;

struct Lane {
    table: Table,
    digest: u64,
    wrong: Wrong,
}

impl Lane {
    fn part(table: &Table) -> Part<'_> {
        Part { words: table, start: 0, total: table.len() as u64 }
    }
}

pub struct Local {
    shape: Shape,
    /// One for each thread; none on the ranks that wait while rank 0 runs single.
    lanes: Vec<Lane>,
    prefetch: Prefetch,
    passes: u64,
}

impl Local {
    pub fn new(shape: Shape, crew: &mut Crew) -> Result<Self> {
        let is_idle = shape.mode == Mode::Single && crew.team().rank() > 0;
        let lanes = (0..if is_idle { 0 } else { shape.threads }).map(|_| {
            let table = Table::new(shape.words as usize, shape.pages)?;
            Ok(Lane { table, digest: 0, wrong: Wrong::default() })
        });
        let lanes = crew.team().agree(lanes.collect())?;
        let mut local = Self { shape, lanes, prefetch: calibrate::UNMEASURED, passes: 0 };
        local.fill(crew);
        Ok(local)
    }

    /// Untimed work on `0..total`, with the ranks meeting after each step: the watchdog of a rank
    /// that only waits needs to see progress too.
    fn in_steps(
        &mut self,
        crew: &mut Crew,
        total: u64,
        body: impl Fn(&mut Lane, Range<u64>) + Sync,
    ) {
        for part in steps(0..total) {
            crew.each(&mut self.lanes, |_, lane| body(lane, part.clone()));
            crew.team().barrier();
        }
    }

    fn fill(&mut self, crew: &mut Crew) {
        self.in_steps(crew, self.shape.words, |lane, part| Lane::part(&lane.table).fill(part));
    }

    fn verify(&mut self, crew: &mut Crew, findings: &mut Findings) {
        let (words, prefetch) = (self.shape.words, self.prefetch);
        let updates = UPDATES_PER_WORD * words;
        if self.passes.is_multiple_of(2) {
            self.in_steps(crew, updates, |lane, part| {
                let mut stream = Stream::after(part.start);
                kernel::update(&lane.table, &mut stream, part.end - part.start, prefetch);
            });
            findings.checked.work = Work::new(updates * self.lanes.len() as u64, 8);
        }
        self.in_steps(crew, words, |lane, part| {
            lane.digest = lane.digest.wrapping_add(Lane::part(&lane.table).digest(part));
        });
        if let Some(lane) = self.lanes.first() {
            check::record_digest(findings, lane.digest);
        }
        self.in_steps(crew, updates, |lane, part| {
            let (mut stream, mut values) = (Stream::after(part.start), [0; 1024]);
            for start in part.clone().step_by(values.len()) {
                let values = &mut values[..1024.min(part.end - start) as usize];
                values.fill_with(|| stream.step());
                Lane::part(&lane.table).replay(values);
            }
        });
        self.in_steps(crew, words, |lane, part| {
            Lane::part(&lane.table).audit(part, &mut lane.wrong)
        });
        findings.checked.fault = self.lanes.iter().enumerate().find_map(|(thread, lane)| {
            Some(format!("thread {thread}: {}", lane.wrong.fault(lane.table.len())?))
        });
    }
}

impl Workload for Local {
    /// The check follows the samples.
    fn check(&mut self, _crew: &mut Crew) -> Result<Checked> {
        Ok(Checked::default())
    }

    fn tune(&mut self, crew: &mut Crew) -> Result<Work> {
        let tables: Vec<_> = self.lanes.iter().map(|lane| &*lane.table).collect();
        let (prefetch, work) = kernel::choose(crew, &tables, self.shape.prefetch)?;
        self.prefetch = prefetch;
        self.fill(crew);
        Ok(work)
    }

    fn batch(&mut self, crew: &mut Crew, _iterations: u64) -> Result<Vec<Timing>> {
        let (updates, prefetch) = (UPDATES_PER_WORD * self.shape.words, self.prefetch);
        let timing = crew.time(&mut self.lanes, |worker, lane| {
            let mut stream = Stream::after(0);
            for part in steps(0..updates) {
                worker.tick();
                kernel::update(&lane.table, &mut stream, part.end - part.start, prefetch);
            }
            Ok(Work::new(updates, 8))
        })?;
        self.passes += 1;
        Ok(vec![timing])
    }

    fn finish(mut self: Box<Self>, crew: &mut Crew) -> Result<Findings> {
        let mut findings = Findings::default();
        if let Some(lane) = self.lanes.first() {
            let granted = Some(lane.table.granted());
            self.shape.describe(crew, self.shape.words, granted, self.prefetch, &mut findings);
        }
        if crew.verifying() {
            self.verify(crew, &mut findings);
        }
        Ok(findings)
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::{memory::Pages, node::Node};
    use bench_core::{Case, Spec, clock::Monotonic, driver};
    use std::sync::atomic::{AtomicU64, Ordering::Relaxed};

    /// Star on two threads, with a fault done to the second table after every pass.
    struct Planted(Spec, Shape, fn(&[AtomicU64], u64));

    struct Faulty(Box<Local>, fn(&[AtomicU64], u64));

    impl Case<Node> for Planted {
        fn spec(&self) -> &Spec {
            &self.0
        }

        fn prepare<'a>(&'a self, _: &'a Node, crew: &mut Crew) -> Result<Box<dyn Workload + 'a>> {
            Ok(Box::new(Faulty(Box::new(Local::new(self.1, crew)?), self.2)))
        }
    }

    impl Workload for Faulty {
        fn check(&mut self, crew: &mut Crew) -> Result<Checked> {
            self.0.check(crew)
        }

        fn batch(&mut self, crew: &mut Crew, iterations: u64) -> Result<Vec<Timing>> {
            let timings = self.0.batch(crew, iterations)?;
            self.1(&self.0.lanes[1].table, self.0.passes);
            Ok(timings)
        }

        fn finish(self: Box<Self>, crew: &mut Crew) -> Result<Findings> {
            self.0.finish(crew)
        }
    }

    fn outcome(samples: u64, fault: fn(&[AtomicU64], u64)) -> Result<()> {
        let (mode, pages, exchange) =
            (Mode::Star, Pages::Ordinary, super::super::Exchange::Buckets);
        let shape = Shape { mode, exchange, words: 4096, threads: 2, pages, prefetch: None };
        let cases: [Box<dyn Case<Node>>; 1] = [Box::new(Planted(shape.spec(1)?, shape, fault))];
        let settings = driver::Settings { samples: Some(samples), ..Default::default() };
        driver::run_bare(&Node::default(), &cases, &Monotonic, settings).1
    }

    #[test]
    fn planted_faults_fail_after_odd_and_even_numbers_of_passes() {
        for samples in 1..=3 {
            assert_eq!(outcome(samples, |_, _| ()), Ok(()));
            // The stream's third value is 8, and goes to word 8.
            let lost =
                outcome(samples, |table, pass| kernel::xor(&table[8], 8 * u64::from(pass == 1)));
            let lost = lost.unwrap_err();
            assert!(lost.message.contains("thread 1: byte 64 of the table, in word 8 "), "{lost}");
            assert!(lost.message.contains("1 of the 4096 words") && lost.status() == 3, "{lost}");
            let flipped =
                outcome(samples, |table, pass| kernel::xor(&table[9], u64::from(pass == 1) << 63));
            assert!(flipped.unwrap_err().message.contains("byte 79 "));
        }
        let stale: fn(&[AtomicU64], u64) = |table, pass| {
            table
                .iter()
                .zip(0..)
                .filter(|_| pass == 1)
                .for_each(|(word, index)| word.store(index, Relaxed));
        };
        for samples in 1..=3 {
            assert_eq!(outcome(samples, stale).unwrap_err().status(), 3);
        }
    }
}
