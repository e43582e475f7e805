//! A case is a round: disjoint pairs, measured at once.

use super::axes::{self, A, B, COMPACT, FAIL_ON_SLOW, IS_LATENCY, ROUND, ROUNDS, SERIAL};
use super::compact::{Compact, WHOLE_ROUNDS};
use super::retest::{Retest, Trial};
use super::schedule::{self, Meeting};
use super::{link::Link, measure::EachPair, summary};
use crate::axes::WINDOW_KIND;
use crate::case::{DIRECTION, case, prepare};
use crate::gpu::ASSUME_GPU_AWARE;
use crate::gpu::ORIGIN_MEMORY;
use crate::gpu::TARGET_MEMORY;
use crate::runtime::BACKEND;
use crate::runtime::MpiRuntime as Mpi;
use crate::timed_loop::Direction;
use bench_core::measure::{BANDWIDTH, LATENCY};
use bench_core::{Benchmark, Case, Collective, FollowUp, Params, Plan, Ranks, Result};
use bench_core::{axes::SIZE, parse};
use one_sided::{ADDRESSING, Addressing, Pattern, Targets, axes::WINDOW_SIZE};
use std::{collections::HashMap, sync::Arc};

const LATENCY_SIZE: u64 = 8;
const BANDWIDTH_SIZE: u64 = 256 << 10;
const BANDWIDTH_WINDOW: u64 = 16;

pub const LINKS: Benchmark<Mpi> = Benchmark {
    name: "links",
    about: "Latency and bandwidth between every two ranks",
    axes: &[
        &IS_LATENCY,
        &ROUND,
        &A,
        &B,
        &SIZE
            .help("Message sizes for bandwidth; latency is at 8 bytes [default: 256k]")
            .default(BANDWIDTH_SIZE)
            .adjust(|params, sizes| {
                Ok(if params.get(&IS_LATENCY) { vec![LATENCY_SIZE] } else { sizes })
            }),
        &SERIAL,
        &ROUNDS,
        &COMPACT,
        &FAIL_ON_SLOW,
        &ORIGIN_MEMORY.one("MEMORY", parse::word),
        &TARGET_MEMORY.one("MEMORY", parse::word),
        &ASSUME_GPU_AWARE,
        &WINDOW_KIND
            .help("How windows are made: allocate, create or dynamic [default: allocate]")
            .one("KIND", parse::word),
        &WINDOW_SIZE
            .without_option()
            .unrecorded()
            .default(BANDWIDTH_WINDOW)
            .only_if(|params| !params.get(&IS_LATENCY)),
        &ADDRESSING.default(Addressing::Walking),
        &DIRECTION.default(Direction::Turns),
    ],
    slowest: &["measure", "size", "serial"],
    help_order: &["sizes", "window-kind"],
    ranks: Ranks::AtLeast(2),
    review: crate::known_bugs::warn_of_gpu_crashes,
    follow_up: Some(retest),
    conclude: Some(summary::conclude),
    ..Benchmark::new(
        |request| request.only_backend(BACKEND),
        round,
        |case, mpi, workers| {
            Ok(Box::new(prepare(&case.params, pattern(&case.params), mpi, workers)?))
        },
    )
};

fn pattern(params: &Params) -> Pattern {
    let meeting = axes::meeting(params);
    Arc::new(move |rank, ranks| meeting.partner(ranks, rank).into_iter().collect())
}

pub fn compact(params: &Params) -> Option<Compact> {
    let mut whole = schedule::scattered(axes::ranks(&params.request)).take(WHOLE_ROUNDS);
    let round = params.get(&ROUND);
    axes::is_compact(&params.request).then(|| Compact::new(whole.any(|it| it == round)))
}

fn round(params: Params) -> Result<Case> {
    describe(compact(&params), params)
}

fn describe(compact: Option<Compact>, params: Params) -> Result<Case> {
    let rate = if params.get(&IS_LATENCY) { LATENCY } else { BANDWIDTH };
    let (meeting, ranks) = (axes::meeting(&params), axes::ranks(&params.request));
    let (mut described, mut pattern) = (params.clone(), pattern(&params));
    // Tracing every rank's part in every round takes time in the square of the ranks. All pairs
    // need the same, so in a large job one stands for all.
    if axes::is_large(&params.request) {
        Arc::make_mut(&mut described.request).job.ranks = 2;
        pattern = Arc::new(|rank, _| Targets::one(1 - rank % 2));
    }
    let measure = EachPair { rate, meeting, ranks, compact };
    let mut case = case("mpi-rma/links", measure, pattern, described)?;
    (case.params, case.timed_ranks) = (params, 1);
    Ok(case)
}

fn trial_case(plan: &Plan, &Trial { is_latency, size, meeting }: &Trial) -> Result<Case> {
    let mut planned = plan.cases.iter().map(|case| &case.params);
    let like = planned.find(|it| (it.get(&IS_LATENCY), it.get(&SIZE)) == (is_latency, size));
    let like = like.expect("a suspect stood out in a planned case");
    let params = match meeting {
        Meeting::Round(round) => like.with(&ROUND, Some(round)),
        Meeting::Alone([a, b]) => like.with(&ROUND, None).with(&A, Some(a)).with(&B, Some(b)),
    };
    describe(Some(Compact::new(true)), params)
}

fn retest(job: &FollowUp<Mpi>) -> Collective<()> {
    let (team, serial) = (job.rank.team, job.plan.request.given(&SERIAL).is_some());
    let retest = job.with_results(|results| Retest::plan(results, serial));
    let mut measured = HashMap::new();
    for trial in team.announce(retest.as_ref().map(Retest::trials)) {
        let records = job.measure(&team.agree(trial_case(job.plan, &trial))?)?;
        measured.insert(trial, records.iter().flat_map(Link::all_in).collect());
    }
    job.with_results(|results| {
        results.suspects.extend(retest.into_iter().flat_map(|it| it.judge(&measured)))
    });
    Ok(())
}
