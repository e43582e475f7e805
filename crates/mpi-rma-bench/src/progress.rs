//! `progress`: a passive-target operation, while the target computes and makes no MPI call.

use crate::axes::{ONE_MESSAGE, OP, suiting_the_op};
use crate::case::{between_ranks, case, pattern, prepare};
use crate::{epoch::Passive, transport::Windows};
use bench_core::measure::overlap::{Transfer, compute_for, nanoseconds_a_call};
use bench_core::measure::{Beside, LATENCY};
use bench_core::{Benchmark, Case, Checked, Collective, Observations, Params, Ranks, Result};
use bench_core::{Setting, Timing, Work, Workers, Workload, axes::SIZE, clock::seconds, parse};
use mpi_runtime::{Mpi, Op};
use one_sided::Bursts;
use results::{MetricName, Unit, Warning, WarningCode, stats::median, units::figure};
use std::time::Duration;

/// Many time slices long, so that a library's thread gets its turn even on the target's CPU.
const COMPUTE: Setting<Duration> = Setting::setting("compute", "TIME", parse::time)
    .help("How long the target computes in each sample, if that is 20 operations or more [default: 40ms]")
    .default(Duration::from_millis(40));

const LEAST_OPERATIONS: f64 = 20.0;

/// The origin lets this share of that time pass, so that the target has surely left MPI. It then
/// repeats the operation for between one and two such shares.
const SHARE: f64 = 0.125;

pub const PROGRESS: Benchmark<Mpi> = Benchmark {
    name: "progress",
    about: "Time for an operation while its target computes, and so whether it needs the target",
    axes: ONE_MESSAGE,
    own_axes: &[
        &OP.help("Operations: put, get, acc, gacc, fop, cas, rput, rget, racc, rgacc [default: put,get,acc]")
            .unless_given(|_| vec![Op::Put, Op::Get, Op::Acc]),
        &SIZE
            .help("Message sizes, such as 8,4k [default: 8,4k,1M]")
            .unless_given(|params| suiting_the_op(vec![8, 4 << 10, 1 << 20], params)),
        &COMPUTE,
    ],
    prepare: |case, mpi, workers| {
        let bursts = prepare(&case.params, pattern(&case.params), mpi, workers)?;
        let period = case.params.get(&COMPUTE).as_secs_f64();
        Ok(Box::new(Progress { bursts, period, latencies: Vec::new() }))
    },
    ranks: Ranks::Pairs,
    classic: None,
    ..between_ranks(describe)
};

fn describe(params: Params) -> Result<Case> {
    let main = LATENCY.on_own_clocks();
    let measure = Beside { main, heading: "target idle", metric: MetricName::TargetIdle };
    let mut case = case("mpi-rma/progress", measure, pattern(&params), params)?;
    // An iteration is one spell of computing, with as many operations as fit.
    (case.iterations, case.warmup) = (Some(1), Some(1));
    case.slowest_iteration += 2.0 * case.params.get(&COMPUTE).as_secs_f64();
    Ok(case)
}

struct Progress<'a> {
    bursts: Bursts<Windows<'a>>,
    /// The seconds that the target computes.
    period: f64,
    /// On an origin, each sample's seconds for an operation meanwhile.
    latencies: Vec<f64>,
}

impl Progress<'_> {
    fn time_and_confirm(&mut self, workers: &mut Workers, is_busy: bool) -> Collective<Timing> {
        self.bursts.begin_batch(workers)?;
        let timing = self.time(workers, is_busy)?;
        // The origin sends for a fixed time, so only it knows how many operations it issued.
        let issued = workers.rank.team.exchange(&timing.work().operations);
        let received = self.bursts.traffic.routes.origins.first().map_or(0, |&it| issued[it]);
        self.bursts.confirm_batch(workers, received)?;
        Ok(timing)
    }

    fn time(&mut self, workers: &Workers, is_busy: bool) -> Result<Timing> {
        let Bursts { transport, burst, .. } = &mut self.bursts;
        let (clock, period, mut began) = (workers.rank.clock, self.period, 0);
        let time = |epochs: Option<Passive>| {
            workers.time_main_thread(|worker| {
                let shares = if epochs.is_some() { 1.0 } else { f64::from(is_busy) / SHARE };
                for _ in 0..shares as u32 {
                    compute_for(SHARE * period);
                    worker.tick();
                }
                let Some(mut epochs) = epochs else { return Ok(Work::default()) };
                let mut done = 0;
                began = clock.now();
                while done == 0 || seconds(clock.now() - began) < SHARE * period {
                    worker.repeat(done.max(1), || epochs.run(|| ()))?;
                    done += done.max(1);
                }
                Ok(Work::new(done, burst.size as u64))
            })
        };
        let mut timing = transport.with_passive(burst, time)?;
        timing.spans.iter_mut().for_each(|span| span.start = began);
        Ok(timing)
    }
}

impl Workload for Progress<'_> {
    fn check(&mut self, workers: &mut Workers) -> Collective<Checked> {
        self.bursts.check(workers)
    }

    fn check_again(&mut self, workers: &mut Workers) -> Collective<Checked> {
        self.bursts.check_again(workers)
    }

    fn tune(&mut self, workers: &mut Workers) -> Collective<Work> {
        let (Bursts { transport, burst, .. }, mut done) = (&mut self.bursts, 0);
        let nanoseconds = transport.with_passive(burst, |epochs| match epochs {
            Some(mut epochs) => nanoseconds_a_call(workers.rank, || epochs.run(|| done += 1)),
            None => Ok(0.0),
        })?;
        let needed = workers.rank.team.exchange(&(LEAST_OPERATIONS * nanoseconds / 1e9));
        self.period = needed.into_iter().fold(self.period, f64::max);
        Ok(Work::new(done, burst.size as u64))
    }

    fn batch(&mut self, workers: &mut Workers, _: u64) -> Collective<Vec<Timing>> {
        let busy = self.time_and_confirm(workers, true)?;
        let idle = self.time_and_confirm(workers, false)?;
        let operations = busy.work().operations;
        self.latencies.extend((operations > 0).then(|| busy.seconds() / operations as f64));
        Ok(vec![busy.named("target_busy"), idle.named("target_idle")])
    }

    fn finish(self: Box<Self>, workers: &mut Workers) -> Collective<Observations> {
        let mut observed = Box::new(self.bursts).finish(workers)?;
        observed.details.insert("compute_seconds".to_owned(), self.period.into());
        if !self.latencies.is_empty() && median(self.latencies) > self.period / 2.0 {
            let message = format!(
                "operations waited until their target had computed for {} and called MPI again, so \
                 the figure is that wait; {}",
                figure(self.period, &Unit::Seconds),
                mpi_runtime::library().unwrap_or_default().profile().progress_advice,
            );
            observed.warnings.push(Warning::new(WarningCode::NoAsyncProgress, message));
        }
        Ok(observed)
    }
}
