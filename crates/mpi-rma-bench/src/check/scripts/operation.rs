//! This module adds one operation to a script: its buffers, its call, and its effect on the model.
//!
//! A *script* is the test program of one case, stored as data. The *model* holds the contents that
//! its arrays should have. A *shape* is the layout of a buffer's datatype, such as a vector.

use crate::check::calls::{Call, RmaCall, reduction_name};
use crate::check::dimensions::{OP, ORIGIN_TYPE, REDUCE, RESULT_TYPE, TARGET_TYPE, TEST, Test};
use crate::check::shape::{Buffer, Shape};
use bench_core::Params;
use checker::dimensions::{COMPARAND, COUNT, Comparand, Count, MISALIGNED};
use checker::script::{Action, Effect, Ranks, Reduction, WINDOW};
use checker::{Dimension, Script};
use mpi_runtime::{LocalBuffer, Op};

// Each buffer has a different gap between its blocks, so that the data is wrong if the library uses one
// buffer's datatype for another.
const ORIGIN_GAP: usize = 1;
const TARGET_GAP: usize = 2;
const RESULT_GAP: usize = 3;

/// Returns what a case's operation does to the target.
pub fn reduction_of(params: &Params) -> Reduction {
    match OP.of(params).without_request() {
        Op::Get => Reduction::NoOp,
        Op::Put | Op::Cas => Reduction::Replace,
        _ => REDUCE.of(params),
    }
}

/// Makes `rank` issue the operation that `params` describe. The operation accesses the window at
/// `position` or above.
pub fn add_operation(
    script: &mut Script<Call>,
    params: &Params,
    rank: usize,
    position: usize,
) -> Effect {
    let op = OP.of(params);
    let reduction = reduction_of(params);
    let offsets = MISALIGNED.of(params).offsets();
    let count = if op.moves_one_element() { Count::ONE } else { COUNT.of(params) };
    let blocks = count.blocks(script.element);
    let shape_of = |dimension: &Dimension<Shape>| {
        if op.moves_one_element() { Shape::Contiguous } else { dimension.of(params) }
    };

    let mut target =
        shape_of(&TARGET_TYPE).lay_out(WINDOW, position + offsets.target, blocks, TARGET_GAP);
    script.reserve(target.location, blocks.elements());
    target.operand.start += script.window_offset;

    let local_start = script.guard_length() + offsets.local;
    let mut add_buffer = |name: &str, shape: Shape, start: usize, gap: usize| {
        let array = script.add_array(name, Ranks::Only(rank), 0);
        let buffer = shape.lay_out(array, start, blocks, gap);
        script.reserve(buffer.location, blocks.elements());
        buffer
    };
    let mut origin = None;
    if reduction != Reduction::NoOp {
        origin = Some(add_buffer("origin", shape_of(&ORIGIN_TYPE), local_start, ORIGIN_GAP));
    }
    let mut result = None;
    if op.without_request() == Op::Get {
        // MPI calls the buffer that a get writes the origin buffer.
        result = Some(add_buffer("origin", shape_of(&ORIGIN_TYPE), local_start, ORIGIN_GAP));
    } else if op.uses(LocalBuffer::Result) {
        result = Some(add_buffer("result", shape_of(&RESULT_TYPE), local_start, RESULT_GAP));
    }
    let mut compare = None;
    if op.uses(LocalBuffer::Compare) {
        let buffer = add_buffer("compare", Shape::Contiguous, target.location.start, 0);
        // With the window's contents and the target's position, the buffer equals the target.
        if COMPARAND.of(params) == Comparand::Equal {
            script.arrays[buffer.location.array].contents = script.arrays[WINDOW].contents;
        }
        compare = Some(buffer);
    }

    let location = |buffer: &Option<Buffer>| buffer.as_ref().map(|buffer| buffer.location);
    let effect = Effect {
        reduction,
        count: blocks.elements(),
        target: target.location,
        origin: location(&origin),
        result: location(&result),
        compare: location(&compare),
    };
    let call = RmaCall {
        op,
        reduction: reduction_name(reduction),
        origin: origin.map(|buffer| buffer.operand),
        result: result.map(|buffer| buffer.operand),
        compare: compare.map(|buffer| buffer.operand),
        target: target.operand,
    };
    script.step(Ranks::All, Action::UpdateModel(effect));
    script.call(Ranks::Only(rank), Call::Rma(Box::new(call)));
    // The search skips this script if the same operation alone already has a bug.
    if TEST.of(params) != Test::Single {
        script.component_cases.push(TEST.with(params, Test::Single));
    }
    effect
}
