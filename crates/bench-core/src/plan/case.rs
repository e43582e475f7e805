//! A case as data: its parameters, its measure, and what it asks of the harness.

use crate::axes::{ITERATIONS, TAILS, THREADS, WARMUP};
use crate::{Measure, Params};
use results::{CaseRecord, MetricName, Warning};

/// One benchmark at one value of every axis.
pub struct Case {
    /// The start of the name, such as `mpi-rma/rate`.
    pub benchmark: &'static str,
    pub params: Params,
    pub measure: Box<dyn Measure>,
    /// What every format must say about the figures; by default, the back end's note.
    pub note: Option<&'static str>,
    /// Pinned CPU threads on each rank, the main thread included.
    pub threads: usize,
    /// How many ranks have their threads timed. The size of a sample depends on it.
    pub timed_ranks: usize,
    /// Iterations in a batch, and of warm-up; `None` lets the harness choose.
    pub iterations: Option<u64>,
    pub warmup: Option<u64>,
    /// Whether single operations are timed after the samples.
    pub has_tails: bool,
    /// Seconds that one iteration may take in the first batch, before any has been timed.
    pub slowest_iteration: f64,
    /// Why the case cannot run, where that is known in advance.
    pub skip: Option<String>,
    /// An earlier case's name and a factor: `efficiency` is this case's headline rate over that
    /// case's times the factor.
    pub baseline: Option<(String, f64)>,
    /// What the default table shows of the workload's observations.
    pub columns: &'static [Column],
    /// Warnings known in advance.
    pub warnings: Vec<Warning>,
    /// Bytes of the runtime's own memory, such as a symmetric heap, for `Runtime::admit`.
    pub library_bytes: u64,
    /// The size of its messages, if they move through host memory, which bounds their rate.
    pub host_copy: Option<usize>,
    /// How many targets there are for each origin. They may do some of that copying.
    pub targets_per_origin: usize,
    pub(crate) allocations: Vec<Allocation>,
}

/// One of a workload's observations.
#[derive(Clone, Debug)]
pub enum Column {
    Metric(MetricName),
    Detail(&'static str),
    /// A detail that is a size.
    Bytes(&'static str),
}

pub(crate) struct Allocation {
    pub is_shared: bool,
    pub bytes_on: Box<dyn Fn(usize) -> u64 + Send + Sync>,
}

impl Case {
    /// Takes its threads, iterations and warm-up from the common axes, where it has them.
    pub fn new(benchmark: &'static str, params: Params, measure: impl Measure + 'static) -> Self {
        let (backend, threads) = (&params.request.job.backend, params.get(&THREADS));
        Self {
            benchmark,
            measure: Box::new(measure),
            note: backend.note,
            threads,
            timed_ranks: 1,
            iterations: params.find(&ITERATIONS),
            warmup: params.find(&WARMUP),
            has_tails: params.get(&TAILS),
            slowest_iteration: 1e-3,
            skip: backend.no_threads.filter(|_| threads > 1).map(str::to_owned),
            baseline: None,
            columns: &[],
            warnings: Vec::new(),
            library_bytes: 0,
            host_copy: None,
            targets_per_origin: 1,
            allocations: Vec::new(),
            params,
        }
    }

    /// Says that each rank for which `is_on_rank` holds takes `bytes` of host memory. Shared memory
    /// is mapped by the host's other ranks too.
    pub fn allocates(
        &mut self,
        bytes: u64,
        is_shared: bool,
        is_on_rank: impl Fn(usize) -> bool + Send + Sync + 'static,
    ) {
        self.allocates_by_rank(is_shared, move |rank| if is_on_rank(rank) { bytes } else { 0 });
    }

    /// The same where ranks take different amounts.
    pub fn allocates_by_rank(
        &mut self,
        is_shared: bool,
        bytes_on: impl Fn(usize) -> u64 + Send + Sync + 'static,
    ) {
        self.allocations.push(Allocation { is_shared, bytes_on: Box::new(bytes_on) });
    }

    pub fn name(&self) -> String {
        self.params.name(self.benchmark)
    }

    /// The names of [`Self::blank_records`].
    pub(crate) fn record_names(&self) -> Vec<String> {
        match self.measure.parts(&self.params) {
            Some(parts) => parts.iter().map(|part| part.name(self.benchmark)).collect(),
            None => vec![self.name()],
        }
    }

    /// The records that this case will fill: one, or one for each of its measure's parts.
    pub fn blank_records(&self) -> Vec<CaseRecord> {
        let record = |params: &Params| CaseRecord {
            name: params.name(self.benchmark),
            params: params.recorded().map(|it| (it.key.to_owned(), it.value.clone())).collect(),
            backend: params.request.job.backend.name.to_owned(),
            note: self.note.map(str::to_owned),
            headline: self.measure.headline(),
            warnings: self.warnings.clone(),
            ..CaseRecord::default()
        };
        match self.measure.parts(&self.params) {
            Some(parts) => parts.iter().map(record).collect(),
            None => vec![record(&self.params)],
        }
    }
}
