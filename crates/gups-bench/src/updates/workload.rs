//! The passes of one case and their check, on any engine.
//!
//! Nothing looks at the table between samples. The timed passes are drawn again afterwards.

use super::draw::{Pass, Pattern};
use super::ledger::{DATUM, INITIAL, Ledger};
use super::{Engine, Op};
use crate::report::{self, Doubt};
use bench_core::{Checked, Crew, ErrorKind, Findings, Result, Timing, Work, Workload};

/// The check crowds all threads onto this many words, where a missing lock is sure to show.
const CROWDED_WORDS: u64 = 61;
/// The most updates in that pass, which is slow.
const CROWDED_UPDATES: u64 = 1 << 16;
/// Passes outside warm-up and sampling are numbered from here, so that all indices are fresh.
const UNTIMED: u64 = 1 << 63;

pub struct Passes {
    engine: Box<dyn Engine>,
    op: Op,
    /// The next pass of warm-up or sampling. They are numbered from 0.
    next: Pass,
    untimed: u64,
    /// Present once the first check has passed.
    ledger: Option<Ledger>,
}

impl Passes {
    /// `first` is pass 0.
    pub fn new(mut engine: Box<dyn Engine>, crew: &mut Crew, op: Op, first: Pass) -> Result<Self> {
        engine.fill(crew, INITIAL)?;
        Ok(Self { engine, op, next: first, untimed: UNTIMED, ledger: None })
    }

    fn may_race(&self, pass: Pass) -> bool {
        matches!(self.op, Op::Xor | Op::Bare) && self.engine.is_concurrent() && !pass.is_distinct()
    }

    /// Passes whose outcome is certain, before any is timed.
    fn prove(&mut self, crew: &mut Crew, work: &mut Work) -> Result<Ledger> {
        let Pass { count, words, .. } = self.next;
        // The bare kernel can draw only random indices. Words that it hits once are still certain.
        let pattern = if self.op == Op::Bare { Pattern::Random } else { Pattern::Permutation };
        let distinct = Pass { number: UNTIMED - 1, pattern, count: count.min(words), words };
        let crowded = Pass {
            number: UNTIMED - 2,
            pattern: Pattern::Random,
            count: count.min(CROWDED_UPDATES),
            words: words.min(CROWDED_WORDS),
        };
        let update = if self.op == Op::Read { Op::Xor } else { self.op };
        let is_exact = update == Op::Atomic || !self.engine.is_concurrent();
        let mut ledger = Ledger::new(words);
        for pass in [Some(distinct), (is_exact && self.op != Op::Read).then_some(crowded)] {
            let Some(pass) = pass else { continue };
            *work += self.engine.run(crew, pass, update, DATUM)?.0.work();
            ledger.replay(pass, || crew.tick());
        }
        let may_race = self.may_race(distinct);
        self.engine.scan(crew, &|start, words| ledger.compare(start, words, may_race))?;

        if self.op == Op::Read {
            // Just the words of that pass are flipped, so any other word spoils the sum.
            let (timing, sum) = self.engine.run(crew, distinct, Op::Read, 0)?;
            *work += timing.work();
            let expected = (INITIAL ^ DATUM).wrapping_mul(distinct.count);
            if sum != expected {
                let fault = format!("the words read add up to {sum:#x}, not {expected:#x}");
                return Err(bench_core::Error::wrong_data(fault));
            }
        }
        Ok(ledger)
    }

    /// Compares the table with a replay of warm-up and samples, and returns the words that lost
    /// an update to a race.
    fn audit(&mut self, crew: &mut Crew, mut ledger: Ledger) -> Result<u64> {
        for number in (0..self.next.number).filter(|_| self.op != Op::Read) {
            ledger.replay(Pass { number, ..self.next }, || crew.tick());
        }
        let may_race = self.may_race(self.next);
        self.engine.scan(crew, &|start, words| ledger.compare(start, words, may_race))
    }

    /// The share of updates that races lost, given the words that they left wrong.
    ///
    /// Two losses on one word cancel. Where that is common, because the table is small or the
    /// losses many, wrong words would understate the share without bound. Then some of the same
    /// passes are run again, adding one instead of XORing, and the table's sum gives the answer.
    fn count_losses(&mut self, crew: &mut Crew, wrong: u64, findings: &mut Findings) -> Result<()> {
        let Pass { number: passes, count, words, .. } = self.next;
        let (share, method) = if words >= 4096 && wrong <= words / 16 {
            (wrong as f64 / (passes as f64 * count as f64), "replay")
        } else {
            self.engine.fill(crew, 0)?;
            let passes = passes.min(100);
            for number in 0..passes {
                let (timing, _) =
                    self.engine.run(crew, Pass { number, ..self.next }, Op::Count, 0)?;
                findings.checked.work += timing.work();
            }
            let kept = self.engine.scan(crew, &|_, words| Ok(words.iter().sum()))?;
            (1.0 - kept as f64 / (passes as f64 * count as f64), "recount")
        };
        findings.metrics.insert("lost_updates".to_owned(), report::loss(share));
        findings.details.insert("lost_updates_from".to_owned(), method.into());
        findings.warnings.extend((share > 0.01).then(|| Doubt::LostUpdates.into()));
        Ok(())
    }
}

/// Keeps wrong data in `checked`, as the driver wants, and passes other errors on.
fn unless_wrong<T>(outcome: Result<T>, checked: &mut Checked) -> Result<Option<T>> {
    match outcome {
        Err(error) if error.kind == ErrorKind::WrongData => {
            checked.fault = Some(error.message);
            Ok(None)
        }
        outcome => outcome.map(Some),
    }
}

impl Workload for Passes {
    fn check(&mut self, crew: &mut Crew) -> Result<Checked> {
        let mut checked = Checked::default();
        let proof = self.prove(crew, &mut checked.work);
        self.ledger = unless_wrong(proof, &mut checked)?;
        Ok(checked)
    }

    fn tune(&mut self, crew: &mut Crew) -> Result<Work> {
        self.engine.tune(crew, self.op, &mut |count| {
            self.untimed += 1;
            Pass { number: self.untimed, count, ..self.next }
        })
    }

    fn batch(&mut self, crew: &mut Crew, iterations: u64) -> Result<Vec<Timing>> {
        assert_eq!(iterations, 1, "a batch is one pass");
        let (timing, _) = self.engine.run(crew, self.next, self.op, DATUM)?;
        self.next.number += 1;
        Ok(vec![timing])
    }

    fn finish(mut self: Box<Self>, crew: &mut Crew) -> Result<Findings> {
        let mut findings = Findings::default();
        self.engine.describe(crew, &mut findings);
        let Some(ledger) = self.ledger.take().filter(|_| self.next.number > 0) else {
            return Ok(findings);
        };
        let audit = self.audit(crew, ledger);
        if let Some(wrong) = unless_wrong(audit, &mut findings.checked)?
            && self.may_race(self.next)
        {
            self.count_losses(crew, wrong, &mut findings)?;
        }
        Ok(findings)
    }
}
