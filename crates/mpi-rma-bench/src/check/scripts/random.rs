//! This module builds a random program. It is a series of epochs, in each of which the first and the
//! last rank issue a few operations. The operations of one epoch use disjoint parts of the window, and
//! later epochs work on their results.
//!
//! The order of the draws defines the program that a seed stands for, so it must not change.

use super::common::empty_script;
use super::epoch::Epoch;
use super::operation::add_operation;
use crate::check::calls::Call;
use crate::check::dimensions::{
    DATATYPE, OP, ORIGIN_TYPE, REDUCE, RESULT_TYPE, SYNC, TARGET_TYPE, WINDOW_FLAVOR, WindowFlavor,
};
use crate::check::rules::{
    op_allows_datatype, op_allows_reduction, op_allows_sync, reduction_allows_datatype,
};
use crate::check::sync_variant::SyncVariant;
use bench_core::Params;
use checker::Script;
use checker::dimensions::{COUNT, MISALIGNED, TARGET};
use checker::random::{ProgramRng, WindowSegments, is_issued};
use checker::script::{Ranks, Reduction};

/// Draws the parameters that the window depends on. A program draws these first.
pub fn draw_window_params(params: &Params, rng: &mut ProgramRng) -> Params {
    let mut params = params.clone();
    rng.draw_where(&mut params, &WINDOW_FLAVOR, |flavor| flavor != WindowFlavor::Shared);
    rng.draw_where(&mut params, &DATATYPE, |datatype| !datatype.element.is_pair());
    rng.draw(&mut params, &TARGET);
    params
}

pub fn script(params: &Params) -> Script<Call> {
    let rng = &mut ProgramRng::new(params);
    let mut params = draw_window_params(params, rng);
    let mut script = empty_script(&params, Reduction::Sum);
    let segments = WindowSegments::new(&mut script, rng);
    let mut previous_epoch = None;
    let mut number = 0;
    for positions in segments.draw_rounds(&params, rng) {
        let sync = rng.draw(&mut params, &SYNC);
        // The next epoch may take a lock, so a closing fence must assert that no operation follows.
        let epoch = Epoch { sync, origins: Ranks::All, asserts: sync == SyncVariant::Fence };
        if previous_epoch.is_none() {
            epoch.initialize_window(&mut script);
        } else {
            script.barrier();
        }
        epoch.open(&mut script);
        for position in positions {
            draw_operation(&mut params, rng, &segments);
            let origin = rng.draw_origin(&mut params, &script);
            number += 1;
            if is_issued(&params, number) {
                add_operation(&mut script, &params, origin, position);
            }
        }
        if !sync.is_active() {
            script.call(Ranks::All, Call::WaitForRequests);
        }
        epoch.complete(&mut script);
        epoch.close(&mut script);
        previous_epoch = Some(epoch);
    }
    if let Some(epoch) = previous_epoch {
        epoch.verify_all(&mut script);
    }
    script
}

fn draw_operation(params: &mut Params, rng: &mut ProgramRng, segments: &WindowSegments) {
    let sync = SYNC.of(params);
    let datatype = DATATYPE.of(params);
    let op = rng
        .draw_where(params, &OP, |op| op_allows_sync(op, sync) && op_allows_datatype(op, datatype));
    rng.draw_where(params, &REDUCE, |reduction| {
        // A series of products would overflow.
        reduction != Reduction::Prod
            && reduction_allows_datatype(reduction, datatype)
            && op_allows_reduction(op, reduction)
    });
    rng.draw_where(params, &COUNT, |count| segments.has_room_for(count));
    rng.draw(params, &MISALIGNED);
    for shape in [&ORIGIN_TYPE, &TARGET_TYPE, &RESULT_TYPE] {
        rng.draw(params, shape);
    }
}
