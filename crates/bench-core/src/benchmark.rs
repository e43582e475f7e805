//! What a benchmark supplies: its cases, one batch of work, and a check.

use crate::results::{CaseRecord, Metric, Results, Values};
use crate::{Crew, Error, Format, Result, Site, Spec, Team, Timing, Warning, Work};
use std::{collections::BTreeMap, time::Duration};

/// The library that a program's benchmarks run on.
pub trait Runtime: Sized + 'static {
    /// What a plan asks of start-up. The default serves ranks that only have an error to share.
    type Options: Default;

    /// Starts just enough for the ranks to talk.
    fn start(options: &Self::Options) -> Result<Self>;

    /// If the ranks are to be threads of this process: how many, and what each calls in place of
    /// `start`.
    fn in_process(_options: &Self::Options) -> Option<(usize, StartThread<Self>)> {
        None
    }

    /// The ranks of this job.
    fn team(&self) -> &dyn Team;

    /// Finishes start-up, once the ranks have agreed on the plan and know where they run.
    /// The ranks agree on the outcome, so an error must not leave another rank in a collective.
    fn attach(&mut self, _options: &Self::Options, _site: &Site) -> Result<()> {
        Ok(())
    }

    /// What `attach` settled on, where `auto` cannot be decided earlier. The plan is then made
    /// again, as if the user had named that back end. It is the same on every rank.
    fn chosen_backend(&self) -> Option<&'static str> {
        None
    }

    /// Facts for the result file. `library` must be known from `start` on.
    fn describe(&self) -> Description;

    /// Shuts the library down. Called on every rank, after the results are saved.
    fn finish(self);
}

/// Makes the runtime of a rank that is a thread.
pub type StartThread<R> = fn(crate::team::Threads) -> R;

/// A runtime's account of itself.
#[derive(Clone, Debug, Default)]
pub struct Description {
    /// The library that connects the ranks; `None` for a lone process.
    pub library: Option<String>,
    /// Other versions and choices.
    pub runtime: BTreeMap<String, String>,
    /// This rank's GPU.
    pub gpu: Option<String>,
    /// Warnings about the whole run.
    pub warnings: Vec<Warning>,
}

/// A command's own arguments.
pub trait Benchmark: clap::Args + 'static {
    /// What it runs on.
    type Runtime: Runtime;

    /// Lists the cases. Called twice: before the runtime starts, with a guess at `ranks` and
    /// `cpus`, and again with the truth. It starts nothing and allocates no buffers.
    fn plan(&self, request: &Request) -> Result<Plan<Self::Runtime>>;
}

/// What a plan may depend on, besides its own arguments. It is the same on every rank.
#[derive(Clone, Debug)]
pub struct Request {
    /// The original's name that the program was started under.
    pub drop_in: Option<&'static str>,
    /// `--backend`, in lower case, if it was given. The plan checks it.
    pub backend: Option<String>,
    /// What goes to stdout.
    pub format: Format,
    /// `--samples`. Without it, a drop-in name takes one sample.
    pub samples: Option<u64>,
    /// Whether data is checked.
    pub verify: bool,
    /// `--timeout`.
    pub timeout: Duration,
    /// The number of ranks. A plan must survive any number; `Plan::ranks` refuses the wrong ones.
    pub ranks: usize,
    /// How many threads every rank can run without sharing a CPU; at least 1.
    pub cpus: usize,
}

impl Request {
    /// The back end that was named, which must be one of `known`. `None` means `auto`.
    pub fn backend_among(&self, known: &[&'static str]) -> Result<Option<&'static str>> {
        let Some(name) = self.backend.as_deref().filter(|&name| name != "auto") else {
            return Ok(None);
        };
        let found = known.iter().copied().find(|&known| known == name);
        found.map(Some).ok_or_else(|| {
            Error::usage(format!("--backend '{name}' is not one of auto, {}", known.join(", ")))
        })
    }
}

/// The numbers of ranks that a plan can run on.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Ranks {
    /// This many.
    Exactly(usize),
    /// This many or more.
    AtLeast(usize),
    /// Any even number: the first half works with the second half.
    Pairs,
}

/// One run.
pub struct Plan<R: Runtime> {
    /// The cases, in order.
    pub cases: Vec<Box<dyn Case<R>>>,
    /// What start-up must provide.
    pub options: R::Options,
    /// The ranks that it needs.
    pub ranks: Ranks,
    /// The number of samples, where the benchmark has its own option or default for that.
    pub samples: Option<u64>,
    /// Warnings about the whole run.
    pub warnings: Vec<Warning>,
    /// The printer for `--format classic`, if there is an original.
    pub classic: Option<Box<dyn Classic>>,
    /// Runs on rank 0 once every case is measured.
    pub conclude: Option<Conclude>,
}

/// Looks at a whole run.
pub type Conclude = Box<dyn Fn(&Results) -> Conclusion>;

impl<R: Runtime> Plan<R> {
    /// A plan with default options and no extras.
    pub fn new<C: Case<R> + 'static>(ranks: Ranks, cases: impl IntoIterator<Item = C>) -> Self {
        Self {
            cases: cases.into_iter().map(|case| Box::new(case) as Box<dyn Case<R>>).collect(),
            options: R::Options::default(),
            ranks,
            samples: None,
            warnings: Vec::new(),
            classic: None,
            conclude: None,
        }
    }
}

/// What follows from all the cases together.
#[derive(Debug, Default)]
pub struct Conclusion {
    /// Printed below the default table.
    pub text: String,
    /// Added to the run's warnings.
    pub warnings: Vec<Warning>,
    /// A verdict that failed.
    pub failure: Option<Error>,
}

/// An original's output. Each method returns whole lines; only rank 0 calls them.
pub trait Classic {
    /// Before the first case.
    fn header(&mut self) -> String {
        String::new()
    }

    /// After each case that has figures.
    fn row(&mut self, case: &CaseRecord) -> String;

    /// After a case whose data was wrong. It must show no figure.
    fn failed_row(&mut self, _case: &CaseRecord) -> String {
        String::new()
    }

    /// After the last case, or after an error that the ranks share.
    fn footer(&mut self, _error: Option<&Error>) -> String {
        String::new()
    }
}

/// One benchmark at one choice of parameters.
pub trait Case<R> {
    /// Its name, parameters and needs.
    fn spec(&self) -> &Spec;

    /// Refuses a case that exceeds a limit of the runtime, such as its heap. Called for every case
    /// before the first is prepared; not collective.
    fn admit(&self, _runtime: &R) -> Result<()> {
        Ok(())
    }

    /// Allocates and connects. Collective. `Error::unsupported` skips the case.
    fn prepare<'a>(&'a self, runtime: &'a R, crew: &mut Crew) -> Result<Box<dyn Workload + 'a>>;
}

/// A prepared case. Every rank calls the same methods in the same order, so all are collective.
pub trait Workload {
    /// Moves known data through the calls that `batch` makes, and looks at what arrived.
    /// Wrong data is reported in the value, after all collective calls have been made.
    fn check(&mut self, crew: &mut Crew) -> Result<Checked>;

    /// Untimed preparation after the check, such as a calibration. Returns the work it did.
    fn tune(&mut self, _crew: &mut Crew) -> Result<Work> {
        Ok(Work::default())
    }

    /// Runs `iterations` of the timed loop through [`Crew::time`] or [`Crew::time_device`].
    /// Each timing becomes one sample; there is one, unless the figure has several series.
    fn batch(&mut self, crew: &mut Crew, iterations: u64) -> Result<Vec<Timing>>;

    /// Makes any check that must follow the samples, and frees what needs a collective call.
    /// It is also called when `check` found wrong data, but not after an error.
    fn finish(self: Box<Self>, crew: &mut Crew) -> Result<Findings>;
}

/// One rank's share of a data check.
#[derive(Clone, Debug, Default, serde::Serialize, serde::Deserialize)]
pub struct Checked {
    /// The operations that the check issued.
    pub work: Work,
    /// The first wrong byte or word. The driver adds the case and the rank.
    pub fault: Option<String>,
}

impl Checked {
    /// Adds another round or thread, keeping the first fault.
    pub fn merge(&mut self, other: Self) {
        self.work += other.work;
        self.fault = self.fault.take().or(other.fault);
    }
}

/// What one rank learnt besides its timings. For each key or code, the lowest rank's counts.
#[derive(Clone, Debug, Default, serde::Serialize, serde::Deserialize)]
pub struct Findings {
    /// The outcome of a check that followed the samples.
    pub checked: Checked,
    /// Figures that do not come from timings.
    pub metrics: BTreeMap<String, Metric>,
    /// Facts about how the case ran.
    pub details: Values,
    /// Reasons to doubt the figures.
    pub warnings: Vec<Warning>,
}
