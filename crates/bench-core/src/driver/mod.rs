//! The one loop over cases: prepare, check, warm up, sample, record.

mod figures;
mod sampling;
mod span;

use crate::clock::{Clock, Grain};
use crate::results::{CaseRecord, CaseStatus, Metric, Untimed, Verified};
use crate::warning::Doubt;
use crate::watchdog::Watch;
use crate::{
    Case, Checked, Crew, Error, ErrorKind, Findings, Result, Runtime, Site, Spec, Team, Work,
};
use std::{collections::HashMap, time::Duration};

/// What the user chose about sampling and checking.
#[derive(Clone, Copy, Debug)]
pub struct Settings {
    /// Whether data is checked.
    pub verify: bool,
    /// An exact number of samples, in place of the stopping rule.
    pub samples: Option<u64>,
    /// The time to sample one case for.
    pub budget: Duration,
    /// How close to the median both ends of its interval must come, as a fraction.
    pub precision: f64,
}

impl Default for Settings {
    fn default() -> Self {
        Self { verify: true, samples: None, budget: Duration::from_millis(250), precision: 0.02 }
    }
}

/// Receives rank 0's records.
pub(crate) trait Sink {
    /// Case `index` starts, and will fill these records.
    fn begin(&mut self, _index: usize, _blank: &[CaseRecord]) -> Result<()> {
        Ok(())
    }

    /// A batch has ended, and the next has not begun.
    fn sampled(&mut self, _samples: usize) {}

    /// A case has ended. Returns whether the run should go on.
    fn record(&mut self, records: Vec<CaseRecord>) -> Result<bool>;
}

impl Sink for Vec<CaseRecord> {
    fn record(&mut self, records: Vec<CaseRecord>) -> Result<bool> {
        self.extend(records);
        Ok(true)
    }
}

/// Runs cases with no command line, watchdog or output, on any clock. Collective; rank 0 gets
/// the records. This is how tests drive a benchmark in their own process.
pub fn run_bare<R: Runtime>(
    runtime: &R,
    cases: &[Box<dyn Case<R>>],
    clock: &dyn Clock,
    settings: Settings,
) -> (Vec<CaseRecord>, Result<()>) {
    let (team, mut records) = (runtime.team(), Vec::new());
    let mut run = || {
        let (site, grain) = (&Site::survey(team, None)?, team.agree(Grain::of(clock))?);
        let driver = Driver { team, site, clock, grain, watch: &Watch::new(team.rank()), settings };
        driver.run(runtime, cases, &mut records).map(drop)
    };
    let outcome = run();
    (records, outcome)
}

pub(crate) struct Driver<'a> {
    pub team: &'a dyn Team,
    pub site: &'a Site,
    pub clock: &'a dyn Clock,
    pub grain: Grain,
    pub watch: &'a Watch,
    pub settings: Settings,
}

impl Driver<'_> {
    /// Returns whether every case was reached. The first failed case ends the run.
    pub fn run<R>(
        &self,
        runtime: &R,
        cases: &[Box<dyn Case<R>>],
        sink: &mut dyn Sink,
    ) -> Result<bool> {
        let is_root = self.team.rank() == 0;
        let mut headlines: HashMap<String, Metric> = HashMap::new();
        let mut refusals = Vec::new();
        for (index, case) in cases.iter().enumerate() {
            let (spec, name) = (case.spec(), case.spec().name());
            self.watch.set_case(Some(name.clone()));
            self.watch.enter("prepare");
            let mut records = if is_root { spec.blank_records() } else { Vec::new() };
            self.team.agree(if is_root { sink.begin(index, &records) } else { Ok(()) })?;

            let outcome = match self.measure(runtime, case.as_ref(), &mut records, sink) {
                Err(error) if !error.shared => return Err(error.at(self.watch.place())),
                outcome => outcome,
            };
            self.watch.enter("record");
            for record in &mut records {
                match &outcome {
                    Ok(()) => relate(record, spec, &mut headlines),
                    Err(error) => mark(record, error),
                }
            }
            let recorded = self.team.agree(if is_root { sink.record(records) } else { Ok(true) });
            match outcome.map_err(|error| error.at(&name)) {
                Err(error) if error.kind == ErrorKind::Unsupported => refusals.push(error),
                outcome => outcome?,
            }
            if !self.team.announce(Some(recorded?)) {
                return Ok(false);
            }
        }
        self.watch.set_case(None);
        if refusals.len() == cases.len() {
            refusals.into_iter().next().map_or(Ok(true), Err)
        } else {
            Ok(true)
        }
    }

    /// Takes one case from its buffers to its figures. `records` is empty except on rank 0.
    fn measure<R>(
        &self,
        runtime: &R,
        case: &dyn Case<R>,
        records: &mut [CaseRecord],
        sink: &mut dyn Sink,
    ) -> Result<()> {
        let spec = case.spec();
        if let Some(reason) = &spec.skip {
            return Err(Error::unsupported(reason));
        }
        let mut crew = self.team.agree(Crew::new(self, spec.threads))?;
        let mut workload = case.prepare(runtime, &mut crew)?;

        self.watch.enter("check");
        let before =
            if self.settings.verify { workload.check(&mut crew)? } else { Checked::default() };
        let mut checked = self.settle(&before);
        let mut warmup = Work::default();
        if checked.is_ok() {
            self.watch.enter("warm-up");
            let tuned = workload.tune(&mut crew)?;
            self.team.collect(&tuned).into_iter().for_each(|work| warmup += work);
            warmup += sampling::sample(self, spec, workload.as_mut(), &mut crew, records, sink)?;
        }

        self.watch.enter("finish");
        let findings = workload.finish(&mut crew)?;
        let after = self.settle(&findings.checked);
        let findings = self.team.collect(&findings);
        if let Ok(work) = &mut checked {
            *work += after?;
        }
        let untimed = [("check", checked?), ("warmup", warmup)];
        for record in records {
            self.annotate(record, spec, &findings);
            // Work outside the samples is not counted pair by pair.
            for (name, Work { operations, bytes }) in
                untimed.into_iter().filter(|_| spec.pairs.is_empty())
            {
                record.untimed.insert(name.to_owned(), Untimed { operations, bytes });
            }
        }
        Ok(())
    }

    /// Shares the outcome of a check, and gives rank 0 the work that all ranks did in it.
    fn settle(&self, checked: &Checked) -> Result<Work> {
        let (mut all, reports) = (Checked::default(), self.team.collect(checked));
        for (rank, Checked { work, fault }) in reports.into_iter().enumerate() {
            let fault = fault.map(|fault| format!("wrong data on rank {rank}: {fault}"));
            all.merge(Checked { work, fault });
        }
        self.team.agree(all.fault.map_or(Ok(all.work), |fault| Err(Error::wrong_data(fault))))
    }

    fn annotate(&self, record: &mut CaseRecord, spec: &Spec, findings: &[Findings]) {
        record.verified = if self.settings.verify { Verified::Passed } else { Verified::Unchecked };
        let (threads, cpus) = (spec.threads, self.site.capacity());
        if threads > cpus {
            record.warnings.insert(0, Doubt::Oversubscribed { threads, cpus }.into());
        }
        for found in findings.iter().rev() {
            record.metrics.extend(found.metrics.clone());
            record.details.extend(found.details.clone());
        }
        for warning in findings.iter().flat_map(|found| &found.warnings) {
            if record.warnings.iter().all(|known| known.code != warning.code) {
                record.warnings.push(warning.clone());
            }
        }
    }
}

/// Sets a case against its baseline, and keeps its figure for the cases that follow.
fn relate(record: &mut CaseRecord, spec: &Spec, headlines: &mut HashMap<String, Metric>) {
    if let Some(headline) = record.headline_metric() {
        headlines.insert(record.name.clone(), headline.clone());
    }
    if let Some((name, factor)) = &spec.baseline
        && let Some(baseline) = headlines.get(name)
    {
        figures::add_efficiency(record, baseline, *factor, *name == record.name);
    }
}

/// Strips a skipped or failed case of anything that looks like a result.
fn mark(record: &mut CaseRecord, error: &Error) {
    record.status = match error.kind {
        ErrorKind::Unsupported => CaseStatus::Skipped,
        _ => CaseStatus::Failed,
    };
    if error.kind == ErrorKind::WrongData {
        record.verified = Verified::Failed;
    }
    record.reason = Some(error.message.clone());
    record.metrics.clear();
    record.workers.clear();
    record.samples.clear();
    record.warnings.clear();
}
