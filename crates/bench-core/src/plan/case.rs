//! This module describes a case before it runs: its parameters, its measure, and the threads and
//! memory that it needs.
//!
//! The *measure* computes the case's metrics from its samples. A *batch* is the iterations that are
//! timed together for one sample. A *record* is the case's entry in the result file.

use crate::axes::{ITERATIONS, TAILS, THREADS, WARMUP};
use crate::{Measure, Params};
use results::{CaseRecord, MetricName, Warning};

/// One benchmark with one value for each of its axes.
pub struct Case {
    /// The start of the case's name, such as `mpi-rma/rate`.
    pub benchmark: &'static str,
    pub params: Params,
    pub measure: Box<dyn Measure>,
    /// A caveat that every output format must show. By default it is the back end's note.
    pub note: Option<&'static str>,
    /// The number of pinned threads on each rank, including the main thread.
    pub threads: usize,
    /// The number of ranks whose threads are timed. It is used to estimate the result file's size.
    pub timed_ranks: usize,
    /// The number of iterations in a batch. `None` lets the harness choose.
    pub iterations: Option<u64>,
    /// The number of warm-up iterations. `None` lets the harness choose.
    pub warmup: Option<u64>,
    /// Whether single operations are timed after the samples, for tail latencies.
    pub has_tails: bool,
    /// The seconds that the watchdog allows for one iteration before any has been timed.
    pub slowest_iteration: f64,
    /// Why the case cannot run, if that is known in advance.
    pub skip: Option<String>,
    /// The name of an earlier case, and the ideal speed-up over it. The metric `efficiency` is the
    /// measured speed-up divided by the ideal one.
    pub baseline: Option<(String, f64)>,
    /// The observations of the workload that the default table shows.
    pub columns: &'static [Column],
    /// The warnings that are known in advance.
    pub warnings: Vec<Warning>,
    /// The bytes that the case takes from the runtime's own memory, such as a symmetric heap.
    /// `Runtime::require_room` checks them.
    pub library_bytes: u64,
    /// The size of a message, if messages move through host memory. The speed of a memory copy then
    /// limits the rate that is plausible.
    pub host_copy: Option<usize>,
    /// The number of targets for each origin. They may do some of that copying in parallel.
    pub targets_per_origin: usize,
    pub(crate) allocations: Vec<Allocation>,
}

/// A further column of the default table, which shows one of a workload's observations.
#[derive(Clone, Debug)]
pub enum Column {
    Metric(MetricName),
    /// The entry of the record's `details` that has this key. Only `--verbose` shows it.
    Detail(&'static str),
    /// A detail that is a size in bytes. Only `--verbose` shows it.
    Bytes(&'static str),
}

/// Host memory that a case will allocate.
pub(crate) struct Allocation {
    /// Whether the other ranks of the host map this memory too.
    pub is_shared: bool,
    pub bytes_on_rank: Box<dyn Fn(usize) -> u64 + Send + Sync>,
}

impl Case {
    /// Makes a case that takes its threads, iterations and warm-up from the common axes, if the
    /// benchmark has them.
    pub fn new(benchmark: &'static str, params: Params, measure: impl Measure + 'static) -> Self {
        let backend = &params.request.job.backend;
        let threads = params.get(&THREADS);
        let skip = if threads > 1 { backend.no_threads.map(str::to_owned) } else { None };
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
            skip,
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

    /// Declares that each rank for which `is_on_rank` is true will allocate `bytes` of host memory.
    /// Shared memory is also mapped by the other ranks of the host.
    pub fn allocates(
        &mut self,
        bytes: u64,
        is_shared: bool,
        is_on_rank: impl Fn(usize) -> bool + Send + Sync + 'static,
    ) {
        self.allocates_by_rank(is_shared, move |rank| if is_on_rank(rank) { bytes } else { 0 });
    }

    /// Declares an allocation whose size differs from rank to rank.
    pub fn allocates_by_rank(
        &mut self,
        is_shared: bool,
        bytes_on_rank: impl Fn(usize) -> u64 + Send + Sync + 'static,
    ) {
        self.allocations.push(Allocation { is_shared, bytes_on_rank: Box::new(bytes_on_rank) });
    }

    pub fn name(&self) -> String {
        self.params.name(self.benchmark)
    }

    /// Returns the names of the records that [`Self::blank_records`] makes.
    pub(crate) fn record_names(&self) -> Vec<String> {
        match self.measure.parts(&self.params) {
            Some(parts) => parts.iter().map(|part| part.name(self.benchmark)).collect(),
            None => vec![self.name()],
        }
    }

    /// Makes the records that this case will fill in. There is one, unless the measure divides the
    /// case into parts, as `links` does with a record for each link.
    pub fn blank_records(&self) -> Vec<CaseRecord> {
        match self.measure.parts(&self.params) {
            Some(parts) => parts.iter().map(|part| self.blank_record(part)).collect(),
            None => vec![self.blank_record(&self.params)],
        }
    }

    fn blank_record(&self, params: &Params) -> CaseRecord {
        let recorded = params.recorded().map(|param| (param.key.to_owned(), param.value.clone()));
        CaseRecord {
            name: params.name(self.benchmark),
            params: recorded.collect(),
            backend: params.request.job.backend.name.to_owned(),
            note: self.note.map(str::to_owned),
            headline: self.measure.headline(),
            warnings: self.warnings.clone(),
            ..CaseRecord::default()
        }
    }
}
