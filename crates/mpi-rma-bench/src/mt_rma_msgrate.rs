//! This module is the drop-in for MPICH's `mt_rma_msgrate`. It is `rate` with that program's fixed
//! counts: four threads however many CPUs there are, and one sample of 1000 epochs.
//!
//! A *drop-in* takes the place of another program when the binary is started under that name. It
//! takes that program's options, and its `classic` output is that program's report.

use crate::axes::{EPOCHS, THREAD_COUNT};
use crate::rate::{self, MAX_SLOWDOWN, RATE, RATE_LEVEL, RATE_SIZE, RATE_SYNC, RateReport};
use crate::runtime::MpiRuntime;
use bench_core::{Benchmark, Plan, Ranks, Request, Result};

const EPOCHS_PER_SAMPLE: u64 = 1000;

/// Pairs of an option of `mt_rma_msgrate` and the option that it stands for.
pub const OPTION_SPELLINGS: &[(&str, &str)] = &[("-nthreads", "--threads"), ("-op", "--op")];

pub const DROP_IN: Benchmark<MpiRuntime> = Benchmark {
    name: "mt_rma_msgrate",
    own_axes: &[
        &RATE_SYNC,
        &RATE_LEVEL,
        &THREAD_COUNT
            .help("Threads in each rank [default: 4]")
            .adjust(|params, _| Ok(rate::with_baseline(thread_counts(&params.request)))),
        &RATE_SIZE,
        &EPOCHS
            .help("Epochs in each sample [default: 1000]")
            .unless_given(|_| vec![EPOCHS_PER_SAMPLE]),
        &MAX_SLOWDOWN,
    ],
    ranks: Ranks::Exactly(2),
    review,
    classic: Some(|plan| RateReport::boxed(thread_counts(&plan.request))),
    ..RATE
};

fn thread_counts(request: &Request) -> Vec<usize> {
    rate::requested_threads(request, rate::USUAL_THREADS)
}

fn review(plan: &mut Plan) -> Result<()> {
    // A drop-in takes one sample by default.
    rate::require_intervals_for_verdict(&plan.request, plan.samples.unwrap_or(1))?;
    rate::review(plan)
}
