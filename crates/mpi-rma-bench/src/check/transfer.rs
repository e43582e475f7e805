//! One operation in a script: its buffers, its call, and what the model makes of it.

use super::dimensions::*;
use super::shape::Shape;
use crate::check::interpreter::{Call, Transfer};
use bench_core::Params;
use checker::Script;
use checker::dimensions::{COMPARAND, COUNT, Comparand, Count, misalignment};
use checker::script::{Access, Action, Reduction, WINDOW, Who};
use mpi_runtime::Op;

/// What an operation does to the target.
pub fn reduction(params: &Params) -> Reduction {
    match OP.of(params).plain() {
        Op::Get => Reduction::NoOp,
        Op::Put | Op::Cas => Reduction::Replace,
        _ => REDUCE.of(params),
    }
}

/// Has a rank issue the operation that `params` describe, at an element of the window or above it.
pub fn issue(script: &mut Script<Call>, params: &Params, rank: usize, at: usize) -> Access {
    let (op, reduction, who) = (OP.of(params), reduction(params), Who::Rank(rank));
    let count = if op.moves_one_element() { Count::ONE } else { COUNT.of(params) };
    let (blocks, [near, far]) = (count.blocks(script.element), misalignment(params));
    let shape = |shape: Shape| if op.moves_one_element() { Shape::Contiguous } else { shape };
    // Each buffer has other gaps, so that one's type cannot pass for another's.
    let (mut target, place) = shape(TARGET_TYPE.of(params)).lay_out((WINDOW, at + far), blocks, 2);
    let count = blocks.0 * blocks.1;
    script.make_room(place, count);
    target.start += script.lead;
    let ([_, fetches, compares], start) = (op.buffers(), script.guard() + near);
    let mut local = |name, shape: Shape, start, gap| {
        let array = script.array(name, who, 0);
        let (operand, place) = shape.lay_out((array, start), blocks, gap);
        script.make_room(place, count);
        (operand, place)
    };
    let (origin, result) = (shape(ORIGIN_TYPE.of(params)), shape(RESULT_TYPE.of(params)));
    let (origin, result) = match op.plain() {
        Op::Get => (None, Some(local("origin", origin, start, 1))),
        _ => (
            (reduction != Reduction::NoOp).then(|| local("origin", origin, start, 1)),
            fetches.then(|| local("result", result, start, 3)),
        ),
    };
    // With the window's contents and place, it equals the target.
    let compare = compares.then(|| local("compare", Shape::Contiguous, place.start, 0));
    if let Some((_, compare)) =
        compare.as_ref().filter(|_| COMPARAND.of(params) == Comparand::Equal)
    {
        script.arrays[compare.array].contents = script.arrays[WINDOW].contents;
    }
    let [origin, result, compare] = [origin, result, compare].map(Option::unzip);
    let access = Access {
        reduction,
        count,
        target: place,
        origin: origin.1,
        result: result.1,
        compare: compare.1,
    };
    let (origin, result, compare, reduction) =
        (origin.0, result.0, compare.0, reduction_name(reduction));
    script.step(Who::All, Action::Expect(access));
    script.call(
        who,
        Call::Transfer(Box::new(Transfer { op, reduction, origin, result, compare, target })),
    );
    if TEST.of(params) != Test::Single {
        script.parts.push(TEST.with(params, Test::Single));
    }
    access
}
