//! This module declares `progress`, which tests for asynchronous progress. It times a passive-target
//! operation while the target computes and makes no MPI call.
//!
//! Each sample has two timed *batches* of operations: one with a busy target, and one with an idle
//! target for comparison. Without asynchronous progress, an operation waits until the busy target
//! calls MPI again. `bursts` is the ordinary workload, which supplies the windows and the data
//! check.

use crate::axes::{CALL, Call, ONE_MESSAGE, sizes_for_op};
use crate::runtime::MpiRuntime;
use crate::timed_loop::MpiLoop;
use crate::transport::MpiTransport;
use bench_core::axes::SIZE;
use bench_core::clock::seconds;
use bench_core::measure::overlap::{OverlappedTransfer, compute_for, nanoseconds_per_call};
use bench_core::measure::{LATENCY, WithBaseline};
use bench_core::{Benchmark, Case, Checked, Collective, Observations, Params, Ranks, Result};
use bench_core::{Setting, Timing, Work, Worker, Workers, Workload, parse};
use mpi_runtime::Op;
use one_sided::BurstWorkload;
use one_sided::benchmarks::{base_benchmark, describe_case, prepare_workload};
use results::stats::median;
use results::units::format_value;
use results::{MetricName, Unit, Warning, WarningCode};
use std::time::Duration;

/// The default spans many time slices, so that a library's progress thread gets to run even if it
/// shares the target's CPU.
const COMPUTE: Setting<Duration> = Setting::setting("compute", "TIME", parse::time)
    .help(
        "How long the target computes in each sample; raised if 20 operations would take longer \
         [default: 40ms]",
    )
    .default(Duration::from_millis(40));

/// The target computes for at least as long as this many operations take.
const MIN_OPERATIONS: f64 = 20.0;

/// The computation is divided into this many slices. The origin waits for one slice, so that the
/// target has surely left MPI, and then repeats the operation for between one and two slices.
const SLICES: u32 = 8;

pub const PROGRESS: Benchmark<MpiRuntime> = Benchmark {
    name: "progress",
    about: "Test for asynchronous progress: time an operation while its target computes",
    axes: ONE_MESSAGE,
    own_axes: &[
        &CALL
            .help(
                "Operations: put, get, acc, gacc, fop, cas, rput, rget, racc, rgacc \
             [default: put,get,acc]",
            )
            .unless_given(|_| [Op::Put, Op::Get, Op::Acc].map(Call::OneSided).to_vec()),
        &SIZE
            .help("Message sizes in bytes, such as 8,4k [default: 8,4k,1M]")
            .unless_given(|params| sizes_for_op(vec![8, 4 << 10, 1 << 20], params)),
        &COMPUTE,
    ],
    ranks: Ranks::Pairs,
    ..base_benchmark::<MpiLoop>(describe, prepare)
};

fn describe(params: Params) -> Result<Case> {
    let main = LATENCY.on_own_clocks();
    let measure = WithBaseline { main, heading: "target idle", metric: MetricName::TargetIdle };
    let mut case = describe_case("mpi-rma/progress", measure, &MpiLoop::one_way(&params), params)?;
    // One iteration is one period of computation, with as many operations as fit into it.
    case.iterations = Some(1);
    case.warmup = Some(1);
    case.slowest_iteration += 2.0 * case.params.get(&COMPUTE).as_secs_f64();
    Ok(case)
}

fn prepare<'a>(
    case: &'a Case,
    mpi: &'a MpiRuntime,
    workers: &mut Workers,
) -> Collective<Box<dyn Workload + 'a>> {
    let params = &case.params;
    Ok(Box::new(ProgressWorkload {
        bursts: prepare_workload(&MpiLoop::one_way(params), params, mpi, workers)?,
        compute_seconds: params.get(&COMPUTE).as_secs_f64(),
        busy_latencies: Vec::new(),
    }))
}

struct ProgressWorkload<'a> {
    bursts: BurstWorkload<MpiTransport<'a>>,
    compute_seconds: f64,
    /// On an origin, the seconds per operation in each sample with a busy target.
    busy_latencies: Vec<f64>,
}

impl ProgressWorkload<'_> {
    /// Times one batch, in which the target computes for `target_slices`, and checks its data.
    fn run_batch(&mut self, workers: &mut Workers, target_slices: u32) -> Collective<Timing> {
        self.bursts.begin_batch(workers)?;
        let timing = self.time_operations(workers, target_slices)?;
        // The origin sends for a fixed time, so only it knows how many operations it issued.
        let received = self.bursts.transport.value_of_origin(timing.work().operations)?;
        self.bursts.confirm_batch(workers, received.unwrap_or(0))?;
        Ok(timing)
    }

    fn time_operations(&mut self, workers: &Workers, target_slices: u32) -> Result<Timing> {
        let BurstWorkload { transport, burst, .. } = &mut self.bursts;
        let clock = workers.rank.clock;
        let slice_seconds = self.compute_seconds / f64::from(SLICES);
        let mut first_operation_at = 0;
        let mut timing = transport.with_passive(burst, |epochs| {
            workers.time_main_thread(|worker| {
                let Some(mut epochs) = epochs else {
                    compute_slices(worker, target_slices, slice_seconds);
                    return Ok(Work::default());
                };
                compute_slices(worker, 1, slice_seconds);
                first_operation_at = clock.now();
                // The count doubles between reads of the clock, so that reading it costs little.
                let mut operations = 0;
                while operations == 0 || seconds(clock.now() - first_operation_at) < slice_seconds {
                    let count = operations.max(1);
                    worker.repeat(count, || epochs.run(|| ()))?;
                    operations += count;
                }
                Ok(Work::new(operations, burst.size as u64))
            })
        })?;
        // The origin's wait before its first operation is not part of the result.
        for span in &mut timing.spans {
            span.start = first_operation_at;
        }
        Ok(timing)
    }
}

fn compute_slices(worker: &Worker, slices: u32, slice_seconds: f64) {
    for _ in 0..slices {
        compute_for(slice_seconds);
        worker.tick();
    }
}

impl Workload for ProgressWorkload<'_> {
    fn check(&mut self, workers: &mut Workers) -> Collective<Checked> {
        self.bursts.check(workers)
    }

    fn check_after_sampling(&mut self, workers: &mut Workers) -> Collective<Checked> {
        self.bursts.check_after_sampling(workers)
    }

    /// Lengthens the computation if the operations are slow.
    fn tune(&mut self, workers: &mut Workers) -> Collective<Work> {
        let BurstWorkload { transport, burst, .. } = &mut self.bursts;
        let mut operations = 0;
        let nanoseconds = transport.with_passive(burst, |epochs| match epochs {
            Some(mut epochs) => {
                nanoseconds_per_call(workers.rank, || epochs.run(|| operations += 1))
            }
            None => Ok(0.0),
        })?;
        let needed_seconds = workers.rank.team.max(MIN_OPERATIONS * nanoseconds / 1e9);
        self.compute_seconds = self.compute_seconds.max(needed_seconds);
        Ok(Work::new(operations, burst.size as u64))
    }

    fn batch(&mut self, workers: &mut Workers, _: u64) -> Collective<Vec<Timing>> {
        let busy = self.run_batch(workers, SLICES)?;
        let idle = self.run_batch(workers, 0)?;
        let operations = busy.work().operations;
        if operations > 0 {
            self.busy_latencies.push(busy.seconds() / operations as f64);
        }
        Ok(vec![busy.named("target_busy"), idle.named("target_idle")])
    }

    fn finish(self: Box<Self>, workers: &mut Workers) -> Collective<Observations> {
        let mut observations = Box::new(self.bursts).finish(workers)?;
        observations.details.insert("compute_seconds".to_owned(), self.compute_seconds.into());
        let is_origin = !self.busy_latencies.is_empty();
        if is_origin && median(self.busy_latencies) > self.compute_seconds / 2.0 {
            observations.warnings.push(no_progress_warning(self.compute_seconds));
        }
        Ok(observations)
    }
}

fn no_progress_warning(compute_seconds: f64) -> Warning {
    let message = format!(
        "the library has no asynchronous progress: operations waited until their target had \
         computed for {} and called MPI again, so the result measures that wait; {}",
        format_value(compute_seconds, &Unit::Seconds),
        mpi_runtime::library().unwrap_or_default().profile().progress_advice,
    );
    Warning::new(WarningCode::NoAsyncProgress, message)
}
