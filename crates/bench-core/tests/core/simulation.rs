//! This module simulates benchmarks. It has a clock that the test advances, and cases whose batches
//! are closures.

use bench_core::clock::Clock;
use bench_core::run::{StandaloneRun, StoppingRule, run_standalone};
use bench_core::*;
use results::{CaseRecord, Value};
use std::sync::atomic::{AtomicU64, Ordering::SeqCst};

/// A clock whose readings are multiples of `resolution`. Each read takes `read_cost` nanoseconds.
pub struct FakeClock {
    nanoseconds: AtomicU64,
    resolution: u64,
    pub read_cost: AtomicU64,
}

impl FakeClock {
    pub fn new(resolution: u64) -> Self {
        Self { nanoseconds: AtomicU64::new(0), resolution, read_cost: AtomicU64::new(1) }
    }

    pub fn advance(&self, nanoseconds: u64) {
        self.nanoseconds.fetch_add(nanoseconds, SeqCst);
    }

    pub fn advance_to(&self, nanoseconds: u64) {
        self.nanoseconds.fetch_max(nanoseconds, SeqCst);
    }

    /// Returns the exact time, without advancing the clock.
    pub fn peek(&self) -> u64 {
        self.nanoseconds.load(SeqCst)
    }
}

impl Clock for FakeClock {
    fn now(&self) -> u64 {
        self.nanoseconds.fetch_add(self.read_cost.load(SeqCst), SeqCst) / self.resolution
            * self.resolution
    }
}

/// A runtime that is never started, for programs that only plan.
pub struct Unstarted;

impl Runtime for Unstarted {
    fn start(_: Option<&Plan>) -> Result<Self> {
        Err(Error::system("tests make their own ranks"))
    }

    fn team(&self) -> &dyn Team {
        &SingleRank
    }

    fn describe(&self) -> Description {
        Description::default()
    }

    fn finish(self) {}
}

pub const BLANK: Benchmark<Unstarted> = Benchmark::new(
    |request| request.only_backend("simulated"),
    |params| Ok(Case::new("test/case", params, measure::LATENCY)),
    |_, _, _| Err(Error::system("tests make their own workloads").into()),
);

/// The plan of a benchmark for a command line.
pub fn plan(root: Benchmark<Unstarted>, arguments: &str) -> Result<Plan> {
    let program = Program::new(root);
    let words: Vec<_> = ["test"].into_iter().chain(arguments.split_whitespace()).collect();
    program.plan(&words, 2, 1).map(|(_, plan)| plan)
}

const INDEX: Axis<usize> = Axis::fixed("index", Value::from).main().default(0);

pub fn case(measure: impl Measure + 'static, index: usize) -> Case {
    let params = &plan(Benchmark { axes: &[&INDEX], ..BLANK }, "").unwrap().cases[0].params;
    Case::new("test/case", params.with(&INDEX, Some(index)), measure)
}

type BatchFunction = dyn Fn(&FakeClock, &mut Workers, u64) -> Result<Vec<Timing>>;

/// A case whose batches are run by a closure.
pub struct SimulatedCase {
    pub case: Case,
    pub behaviour: Behaviour,
}

pub struct Behaviour {
    batch: Box<BatchFunction>,
    /// The wrong data that the check reports, if any.
    pub wrong_data: Option<String>,
}

impl SimulatedCase {
    pub fn new(
        case: Case,
        batch: impl Fn(&FakeClock, &mut Workers, u64) -> Result<Vec<Timing>> + 'static,
    ) -> Self {
        Self { case, behaviour: Behaviour { batch: Box::new(batch), wrong_data: None } }
    }

    /// Each iteration of each thread does `work`, and advances the shared clock by `nanoseconds()`.
    pub fn timed(case: Case, work: Work, nanoseconds: impl Fn() -> f64 + Sync + 'static) -> Self {
        Self::new(case, move |clock, workers, iterations| {
            let mut threads = vec![(); workers.threads()];
            let timing = workers.time(&mut threads, |_, ()| {
                clock.advance((iterations as f64 * nanoseconds()) as u64);
                Ok(Work {
                    operations: iterations * work.operations,
                    bytes: iterations * work.bytes,
                })
            });
            Ok(vec![timing?])
        })
    }
}

struct SimulatedWorkload<'a> {
    behaviour: &'a Behaviour,
    clock: &'a FakeClock,
}

impl Workload for SimulatedWorkload<'_> {
    fn check(&mut self, _: &mut Workers) -> Collective<Checked> {
        Ok(Checked { fault: self.behaviour.wrong_data.clone(), ..Checked::default() })
    }

    fn batch(&mut self, workers: &mut Workers, iterations: u64) -> Collective<Vec<Timing>> {
        Ok((self.behaviour.batch)(self.clock, workers, iterations)?)
    }

    fn finish(self: Box<Self>, _: &mut Workers) -> Collective<Observations> {
        Ok(Observations::default())
    }
}

pub fn run_on(
    team: &dyn Team,
    clock: &FakeClock,
    rule: StoppingRule,
    simulated: impl IntoIterator<Item = SimulatedCase>,
) -> StandaloneRun {
    let (cases, behaviours): (Vec<_>, Vec<_>) =
        simulated.into_iter().map(|simulated| (simulated.case, simulated.behaviour)).unzip();
    let prepare = &|case: &Case, _: &mut Workers| {
        let index = cases.iter().position(|other| std::ptr::eq(other, case)).unwrap();
        let workload = SimulatedWorkload { behaviour: &behaviours[index], clock };
        Ok(Box::new(workload) as Box<dyn Workload>)
    };
    run_standalone(team, clock, &cases, prepare, rule)
}

/// Runs cases on one rank with the default stopping rule, and asserts that they succeed.
pub fn run(cases: impl IntoIterator<Item = SimulatedCase>) -> Vec<CaseRecord> {
    let run = run_on(&SingleRank, &FakeClock::new(1), StoppingRule::DEFAULT, cases);
    run.outcome.unwrap();
    run.records
}
