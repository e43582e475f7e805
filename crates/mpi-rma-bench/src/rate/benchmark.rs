//! This module declares the options and defaults of `rate`.
//!
//! A thread's *efficiency* is its message rate divided by the rate per thread of the same case with
//! one thread in each rank. The *verdict* of `--max-slowdown` fails the run if an efficiency is too
//! low.

use super::classic::RateReport;
use super::scaling_hint::scaling_hint;
use super::verdict::{MAX_SLOWDOWN, min_efficiency, verdict};
use crate::axes::{LEVEL, MESSAGE_SIZE, SYNC, THREAD_COUNT, default_sync};
use crate::runtime::{MpiRuntime, THREAD_LEVEL, forbids_threads};
use crate::send;
use crate::sync_mode::SyncMode;
use crate::timed_loop::MpiLoop;
use bench_core::axes::THREADS;
use bench_core::{Axis, Benchmark, Conclusion, Error, Plan, Request, Result};
use mpi_runtime::ThreadLevel;
use one_sided::axes::TOUCH;
use one_sided::benchmarks::{self, Command, review_plan};
use results::Results;

/// The number of threads that `mt_rma_msgrate` runs by default.
pub const USUAL_THREADS: usize = 4;

/// A confidence interval needs at least this many samples.
const MIN_SAMPLES_FOR_INTERVAL: u64 = 6;

pub const RATE_SYNC: Axis<SyncMode> =
    SYNC.default_by(|params| default_sync(SyncMode::Fence, params));

pub const RATE_LEVEL: Axis<ThreadLevel> = LEVEL
    .help("MPI thread level of the whole run: single, funneled or multiple [default: multiple]")
    .default(ThreadLevel::Multiple);

pub const RATE_SIZE: Axis<u64> = MESSAGE_SIZE.default(8);

pub const RATE: Benchmark<MpiRuntime> = Benchmark {
    about: "Measure the message rate of threads that each have their own window",
    own_axes: &[
        &RATE_SYNC,
        &RATE_LEVEL,
        &THREAD_COUNT.adjust(|params, _| Ok(with_baseline(thread_counts(&params.request)))),
        &RATE_SIZE,
        &MAX_SLOWDOWN,
    ],
    case: |params| send::describe(Command::Rate, params),
    prepare: |case, mpi, workers| send::prepare(Command::Rate, case, mpi, workers),
    review,
    classic: Some(|plan| RateReport::boxed(thread_counts(&plan.request))),
    conclude: Some(conclude),
    ..benchmarks::rate::<MpiLoop>()
};

/// By default every thread has a CPU of its own.
fn thread_counts(request: &Request) -> Vec<usize> {
    let touches = request.given(&TOUCH).is_some();
    requested_threads(request, if touches { 1 } else { USUAL_THREADS.min(request.job.cpus) })
}

/// Returns the thread counts that the user asked for, or else `default`.
pub fn requested_threads(request: &Request, default: usize) -> Vec<usize> {
    if let Some(counts) = request.given(&THREADS) {
        return counts.to_vec();
    }
    let is_single_threaded = request.given(&THREAD_LEVEL).is_some_and(forbids_threads);
    vec![if is_single_threaded { 1 } else { default }]
}

/// One thread always runs first, because it is the baseline for the others' efficiency.
pub fn with_baseline(mut thread_counts: Vec<usize>) -> Vec<usize> {
    thread_counts.retain(|&threads| threads != 1);
    thread_counts.insert(0, 1);
    thread_counts
}

pub fn review(plan: &mut Plan) -> Result<()> {
    if let Some(samples) = plan.samples {
        require_intervals_for_verdict(&plan.request, samples)?;
    }
    plan.use_one_thread_as_baseline();
    review_plan::<MpiLoop>(plan)
}

/// Refuses `--max-slowdown` if a case will have too few samples to be judged.
pub fn require_intervals_for_verdict(request: &Request, samples: u64) -> Result<()> {
    if samples < MIN_SAMPLES_FOR_INTERVAL && min_efficiency(request).is_some() {
        return Err(Error::usage(format!(
            "--max-slowdown needs confidence intervals; give --samples {MIN_SAMPLES_FOR_INTERVAL} \
             or more"
        )));
    }
    Ok(())
}

fn conclude(request: &Request, results: &Results) -> Conclusion {
    Conclusion {
        failure: min_efficiency(request).and_then(|limit| verdict(&results.cases, limit)),
        warnings: Vec::from_iter(scaling_hint(results)),
        ..Conclusion::default()
    }
}
