//! A clock that moves only when told to, and cases whose batches are closures.

use bench_core::clock::Clock;
use bench_core::driver::{Settings, run_bare};
use bench_core::results::CaseRecord;
use bench_core::team::Solo;
use bench_core::*;
use std::sync::atomic::{AtomicU64, Ordering::SeqCst};

/// Shows whole `tick`s. Each read takes `read_cost` nanoseconds.
pub struct FakeClock {
    nanoseconds: AtomicU64,
    tick: u64,
    pub read_cost: AtomicU64,
}

impl FakeClock {
    pub fn new(tick: u64) -> Self {
        Self { nanoseconds: AtomicU64::new(0), tick, read_cost: AtomicU64::new(1) }
    }

    pub fn advance(&self, nanoseconds: u64) {
        self.nanoseconds.fetch_add(nanoseconds, SeqCst);
    }

    pub fn advance_to(&self, nanoseconds: u64) {
        self.nanoseconds.fetch_max(nanoseconds, SeqCst);
    }

    /// The true time, at no cost.
    pub fn peek(&self) -> u64 {
        self.nanoseconds.load(SeqCst)
    }
}

impl Clock for FakeClock {
    fn now(&self) -> u64 {
        self.nanoseconds.fetch_add(self.read_cost.load(SeqCst), SeqCst) / self.tick * self.tick
    }
}

pub struct Simulated<T>(pub T, pub &'static FakeClock);

impl<T: Team + 'static> Runtime for Simulated<T> {
    type Options = ();

    fn start(_: &()) -> Result<Self> {
        Err(Error::system("tests make their own"))
    }

    fn team(&self) -> &dyn Team {
        &self.0
    }

    fn describe(&self) -> Description {
        Description::default()
    }

    fn finish(self) {}
}

type Batch = dyn Fn(&FakeClock, &mut Crew, u64) -> Result<Vec<Timing>>;

pub struct Scripted {
    pub spec: Spec,
    pub batch: Box<Batch>,
    pub fault: Option<String>,
}

pub fn spec(figure: Figure, index: usize) -> Spec {
    Spec::new("test/case", figure, "simulated").axis("index", index)
}

impl Scripted {
    pub fn new(
        spec: Spec,
        batch: impl Fn(&FakeClock, &mut Crew, u64) -> Result<Vec<Timing>> + 'static,
    ) -> Self {
        Self { spec, batch: Box::new(batch), fault: None }
    }

    /// Every thread's iteration is `work`, and moves the shared clock by `nanoseconds()`.
    pub fn paced(spec: Spec, work: Work, nanoseconds: impl Fn() -> f64 + Sync + 'static) -> Self {
        Self::new(spec, move |clock, crew, iterations| {
            let mut threads = vec![(); crew.threads()];
            let timing = crew.time(&mut threads, |_, ()| {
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

impl<T> Case<Simulated<T>> for Scripted {
    fn spec(&self) -> &Spec {
        &self.spec
    }

    fn prepare<'a>(
        &'a self,
        runtime: &'a Simulated<T>,
        _: &mut Crew,
    ) -> Result<Box<dyn Workload + 'a>> {
        Ok(Box::new(Running(self, runtime.1)))
    }
}

struct Running<'a>(&'a Scripted, &'a FakeClock);

impl Workload for Running<'_> {
    fn check(&mut self, _: &mut Crew) -> Result<Checked> {
        Ok(Checked { fault: self.0.fault.clone(), ..Checked::default() })
    }

    fn batch(&mut self, crew: &mut Crew, iterations: u64) -> Result<Vec<Timing>> {
        (self.0.batch)(self.1, crew, iterations)
    }

    fn finish(self: Box<Self>, _: &mut Crew) -> Result<Findings> {
        Ok(Findings::default())
    }
}

pub fn new_clock(tick: u64) -> &'static FakeClock {
    Box::leak(Box::new(FakeClock::new(tick)))
}

pub fn run_on<T: Team + 'static>(
    runtime: Simulated<T>,
    settings: Settings,
    cases: impl IntoIterator<Item = Scripted>,
) -> (Vec<CaseRecord>, Result<()>) {
    run_bare(&runtime, &Plan::new(Ranks::AtLeast(1), cases).cases, runtime.1, settings)
}

/// Runs cases on one rank with the default settings; they must succeed.
pub fn run(cases: impl IntoIterator<Item = Scripted>) -> Vec<CaseRecord> {
    let (records, outcome) = run_on(Simulated(Solo, new_clock(1)), Settings::default(), cases);
    outcome.unwrap();
    records
}
