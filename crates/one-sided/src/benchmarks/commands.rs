//! This module declares the commands `latency`, `bw` and `rate` for any runtime.
//!
//! A *window* here is the messages between two synchronisations. A *drop-in* is a benchmark that
//! runs under the name of another program, such as `osu_put_bw`, and takes that program's options.

use super::{Command, TransportSetup, describe_rate_case, prepare_workload, review_plan};
use crate::axes::{STREAMING_WINDOW, WINDOW_SIZE};
use crate::traffic::OFFSET;
use crate::{LoopSpec, pattern_axes};
use bench_core::measure::{self, Rate};
use bench_core::{Benchmark, Case, Collective, Params, Result, Workers, Workload};

impl Command {
    /// Describes a case of this command whose timed loop is `setup`. A drop-in calls this to give
    /// its cases the command's names and metrics.
    pub fn describe<S: TransportSetup>(self, setup: &S, params: Params) -> Result<Case> {
        let (name, measure) = match self {
            Self::Latency => (S::CASE_NAMES.latency, latency_measure(setup.loop_spec(), &params)),
            Self::Bandwidth => (S::CASE_NAMES.bandwidth, measure::BANDWIDTH),
            Self::Rate => (S::CASE_NAMES.rate, measure::MESSAGE_RATE),
        };
        describe_rate_case(name, measure, setup, params)
    }

    /// Describes a case of this command with the runtime's usual loop.
    pub fn describe_native<S: TransportSetup>(self, params: Params) -> Result<Case> {
        let setup = S::for_command(self, &params);
        self.describe(&setup, params)
    }

    pub fn prepare_native<'a, S: TransportSetup>(
        self,
        case: &'a Case,
        runtime: &'a S::Runtime,
        workers: &mut Workers,
    ) -> Collective<Box<dyn Workload + 'a>> {
        let setup = S::for_command(self, &case.params);
        Ok(Box::new(prepare_workload(&setup, &case.params, runtime, workers)?))
    }
}

/// If one synchronisation completes the messages to all targets, they are in flight together. The
/// latency of each is then the time of the whole iteration.
fn latency_measure(spec: LoopSpec, params: &Params) -> Rate {
    if spec.completes_each_target {
        return measure::LATENCY;
    }
    let targets = pattern_axes::routes(params).most.targets;
    measure::LATENCY.with_in_flight(targets)
}

/// `latency` times one operation and its synchronisation.
pub const fn latency<S: TransportSetup>() -> Benchmark<S::Runtime> {
    Benchmark {
        name: "latency",
        about: "Measure the time of one operation and its synchronisation",
        own_axes: const { &[&WINDOW_SIZE.without_option().unrecorded(), &OFFSET] },
        ..base_benchmark::<S>(
            |params| Command::Latency.describe_native::<S>(params),
            |case, runtime, workers| Command::Latency.prepare_native::<S>(case, runtime, workers),
        )
    }
}

/// `bw` times windows of messages at consecutive addresses, and reports bytes per second.
pub const fn bandwidth<S: TransportSetup>() -> Benchmark<S::Runtime> {
    Benchmark {
        name: "bw",
        about: "Measure bandwidth in one direction",
        own_axes: &[&STREAMING_WINDOW],
        ..base_benchmark::<S>(
            |params| Command::Bandwidth.describe_native::<S>(params),
            |case, runtime, workers| Command::Bandwidth.prepare_native::<S>(case, runtime, workers),
        )
    }
}

/// `rate` times windows of messages, and reports messages per second.
pub const fn rate<S: TransportSetup>() -> Benchmark<S::Runtime> {
    Benchmark {
        name: "rate",
        about: "Measure the message rate",
        own_axes: &[&STREAMING_WINDOW],
        ..base_benchmark::<S>(
            |params| Command::Rate.describe_native::<S>(params),
            |case, runtime, workers| Command::Rate.prepare_native::<S>(case, runtime, workers),
        )
    }
}

type Prepare<R> = for<'a> fn(&'a Case, &'a R, &mut Workers) -> Collective<Box<dyn Workload + 'a>>;

/// A benchmark with the runtime's axes, back ends and warnings, but no name yet. A program starts
/// from this for a further benchmark that takes `--pattern`.
pub const fn base_benchmark<S: TransportSetup>(
    describe: fn(Params) -> Result<Case>,
    prepare: Prepare<S::Runtime>,
) -> Benchmark<S::Runtime> {
    Benchmark {
        axes: S::AXES,
        help_order: S::HELP_ORDER,
        ranks: pattern_axes::RANKS,
        review: review_plan::<S>,
        ..Benchmark::new(S::backend, describe, prepare)
    }
}
