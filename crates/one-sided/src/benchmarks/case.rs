//! This module plans one measurement, which is called a case, from its parameters. When the case is
//! about to run, it opens the transport and allocates the buffers.
//!
//! A *setup* is a runtime's description of the case's timed loop. The *traffic* is the size, number
//! and peers of one rank's messages. The *transport* holds the buffers and makes the library calls.

use super::TransportSetup;
use crate::axes::{WINDOW_SIZE, add_thread_scaling, window_for_peers, with_per_rank_results};
use crate::{BurstWorkload, Traffic, pattern_axes, shapes};
use bench_core::axes::SIZE;
use bench_core::measure::Rate;
use bench_core::{Case, Collective, Measure, Params, Plan, Result, Workers};

/// The messages that `rank` sends and receives in the loop that `setup` describes.
pub fn build_traffic(setup: &impl TransportSetup, params: &Params, rank: usize) -> Traffic {
    setup.traffic(params, rank).with_loop(setup.loop_spec())
}

/// Describes a case: whether it can run, how long it may take, and the memory that it needs.
pub fn describe_case(
    name: &'static str,
    measure: impl Measure + 'static,
    setup: &impl TransportSetup,
    params: Params,
) -> Result<Case> {
    let traffic = build_traffic(setup, &params, 0);
    let mut case = shapes::case(name, params, measure);
    if let Some(reason) = setup.skip_reason(&case.params, &traffic) {
        case.skip = Some(reason);
    }
    if case.skip.is_none() {
        // This adds the case's time and memory estimates, and may also mark it as skipped.
        traffic.describe(&mut case)?;
    }
    if case.skip.is_none() {
        setup.declare_resources(&mut case, &traffic);
    }
    Ok(case)
}

/// Like [`describe_case`], and adds each rank's results if the user gave `--pattern` or `--active-ranks`.
pub fn describe_rate_case(
    name: &'static str,
    measure: Rate,
    setup: &impl TransportSetup,
    params: Params,
) -> Result<Case> {
    let measure = with_per_rank_results(measure, &params);
    describe_case(name, measure, setup, shorten_default_window(params))
}

/// Shortens a window that the user did not choose, if there are too many peers for it. The case's
/// name then has the window's size.
fn shorten_default_window(params: Params) -> Params {
    if !pattern_axes::is_chosen(&params) || params.request.given(&WINDOW_SIZE).is_some() {
        return params;
    }
    let usual = params.get(&WINDOW_SIZE);
    let peers = pattern_axes::routes(&params).max_peers_per_rank();
    let window = window_for_peers(usual, params.get(&SIZE), peers);
    if window == usual { params } else { params.with(&WINDOW_SIZE.default(usual), Some(window)) }
}

/// Relates threaded cases to their one-thread baselines, and adds the warnings about the whole run.
pub fn review_plan<S: TransportSetup>(plan: &mut Plan) -> Result<()> {
    add_thread_scaling(plan);
    pattern_axes::warn_of_unpaired_ranks(plan);
    S::review(plan)
}

/// Opens the transport for a case and returns its workload. This call is collective.
pub fn prepare_workload<'runtime, S: TransportSetup>(
    setup: &S,
    params: &Params,
    runtime: &'runtime S::Runtime,
    workers: &mut Workers,
) -> Collective<BurstWorkload<S::Transport<'runtime>>> {
    let traffic = build_traffic(setup, params, workers.rank.team.rank());
    let transport = setup.open(runtime, params, &traffic, workers)?;
    let burst = setup.timed_burst(&traffic);
    BurstWorkload::new(transport, traffic, burst, workers)
}
