//! This module builds a random program. It is a series of rounds, in each of which the first and the
//! last PE issue a few operations. The operations of one round use disjoint parts of the window, and
//! later rounds work on their results.
//!
//! The order of the draws defines the program that a seed stands for, so it must not change.
//!
//! The *window* is the symmetric array that both PEs access. Each round ends with a quiet and a
//! barrier.

use super::common::{empty_script, initialize_window, quiet_and_barrier, verify_all};
use super::operation::add_operation;
use crate::check::dimensions::{
    CONTEXT_KIND, DATATYPE, MEMORY, OP, ORIGIN_STRIDE, STRIDES, TARGET_STRIDE,
};
use crate::check::interpreter::Call;
use crate::check::rules::routine_allows_count;
use bench_core::Params;
use checker::Script;
use checker::dimensions::{COUNT, MISALIGNED, TARGET};
use checker::random::{ProgramRng, WindowSegments, is_issued};
use checker::script::Reduction;

/// Draws the parameters that stay the same for the whole program. A program draws these first.
pub fn draw_setup_params(params: &Params, rng: &mut ProgramRng) -> Params {
    let mut params = params.clone();
    rng.draw_where(&mut params, &DATATYPE, |datatype| datatype.is_typed());
    rng.draw(&mut params, &CONTEXT_KIND);
    rng.draw(&mut params, &MEMORY);
    rng.draw(&mut params, &TARGET);
    params
}

pub fn script(params: &Params) -> Script<Call> {
    let rng = &mut ProgramRng::new(params);
    let mut params = draw_setup_params(params, rng);
    let mut script = empty_script(&params, Reduction::Sum);
    let segments = WindowSegments::new(&mut script, rng);
    initialize_window(&mut script);
    let mut number = 0;
    for positions in segments.draw_rounds(&params, rng) {
        for position in positions {
            draw_operation(&mut params, rng, &segments);
            let origin = rng.draw_origin(&mut params, &script);
            number += 1;
            if is_issued(&params, number) {
                add_operation(&mut script, &params, origin, position);
            }
        }
        quiet_and_barrier(&mut script);
    }
    verify_all(&mut script);
    script
}

fn draw_operation(params: &mut Params, rng: &mut ProgramRng, segments: &WindowSegments) {
    let datatype = DATATYPE.of(params);
    let routine = rng.draw_where(params, &OP, |routine| datatype.has(routine));
    rng.draw_where(params, &COUNT, |count| {
        segments.has_room_for(count) && routine_allows_count(routine, count)
    });
    rng.draw(params, &MISALIGNED);
    for stride in [ORIGIN_STRIDE, TARGET_STRIDE] {
        *params = stride.with(params, rng.choose(&STRIDES));
    }
}
