//! This module adds one operation to a script: its buffers, its call, and its effect on the model.
//!
//! A *script* is a test case's arrays and steps, and its *window* is the symmetric array that other
//! PEs access. The *model* is the checker's own computation of what the memory must hold.

use crate::check::datatype::RoutineEffect;
use crate::check::dimensions::{OP, ORIGIN_STRIDE, TARGET_STRIDE, TEST, Test};
use crate::check::interpreter::{Call, Operand, RemoteAccess};
use bench_core::Params;
use checker::dimensions::{COMPARAND, COUNT, Comparand, MISALIGNED};
use checker::script::{Action, Contents, Effect, Location, Ranks, Reduction, WINDOW};
use checker::{Dimension, Script};
use shmem_runtime::typed::Routine;

pub fn to_operand(location: Location) -> Operand {
    let Location { array, start, stride, .. } = location;
    Operand { array, start, stride: stride as usize, per_slot: false }
}

/// Makes `pe` issue the operation that `params` describe. The operation accesses the window at
/// `position` or above.
pub fn add_operation(
    script: &mut Script<Call>,
    params: &Params,
    pe: usize,
    position: usize,
) -> Effect {
    let routine = OP.of(params);
    let reduction = routine.reduction();
    let offsets = MISALIGNED.of(params).offsets();
    let count = if routine.has_count() { COUNT.of(params).elements(script.element) } else { 1 };
    let strided = |array: usize, start: usize, dimension: &Dimension<u64>| {
        let stride = if routine.is_strided() { dimension.of(params) as isize } else { 1 };
        Location { array, start, block_length: 1, stride }
    };

    let target = strided(WINDOW, position + offsets.target, &TARGET_STRIDE);
    script.reserve(target, count);

    let local_start = script.guard_length() + offsets.local;
    let add_buffer = |script: &mut Script<Call>, name: &str, start: usize| {
        let array = script.add_array(name, Ranks::Only(pe), 0);
        let location = strided(array, start, &ORIGIN_STRIDE);
        script.reserve(location, count);
        location
    };
    let mut effect = Effect { reduction, count, target, origin: None, result: None, compare: None };
    if reduction != Reduction::NoOp {
        let origin = add_buffer(script, "origin", local_start);
        // The model treats an increment as an addition of 1.
        if routine.increments() {
            script.arrays[origin.array].contents = Contents::constant(1);
        }
        effect.origin = Some(origin);
    }
    if routine.fetches() {
        effect.result = Some(add_buffer(script, "result", local_start));
    }
    if routine == Routine::CompareSwap {
        let compare = add_buffer(script, "compare", target.start);
        // With the window's contents and the target's position, the buffer equals the target.
        if COMPARAND.of(params) == Comparand::Equal {
            script.arrays[compare.array].contents = script.arrays[WINDOW].contents;
        }
        effect.compare = Some(compare);
    }

    let access = RemoteAccess {
        routine,
        count,
        target: to_operand(target),
        origin: effect.origin.map(to_operand),
        result: effect.result.map(to_operand),
        compare: effect.compare.map(to_operand),
    };
    script.step(Ranks::All, Action::UpdateModel(effect));
    script.call(Ranks::Only(pe), Call::Access(access));
    // Record the case that tests this operation alone, for a script that has several.
    if TEST.of(params) != Test::Single {
        script.component_cases.push(TEST.with(params, Test::Single));
    }
    effect
}
