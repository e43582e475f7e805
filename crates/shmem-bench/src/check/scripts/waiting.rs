//! This module builds the two tests in which the target waits for a flag that PE 0 sets: the test of
//! `shmem_fence`, and the test of the wait routines themselves.

use super::common::{
    ORIGIN, ORIGIN_PE, empty_script, initialize_window, quiet_and_barrier, verify_all,
};
use super::operation::{add_operation, to_operand};
use crate::check::datatype::RoutineEffect;
use crate::check::dimensions::{COMPARISON, DATATYPE, OP, TEST, Test, WAIT_ROUTINE, WaitRoutine};
use crate::check::interpreter::{Call, Condition};
use bench_core::Params;
use checker::Script;
use checker::script::{Action, Contents, Effect, GUARD, Location, Reduction, Step, WINDOW};
use shmem_runtime::typed::{Comparison, Routine};
use std::time::Duration;

/// The origin sleeps for this long, so that a target which stops waiting too early sees old data.
const ORIGIN_DELAY: Duration = Duration::from_millis(1);

const FLAG: Location = Location::contiguous(WINDOW, GUARD);

/// PE 0 issues an update, a fence and a flag. A target that sees the flag must also see the update.
pub fn ordering_script(params: &Params) -> Script<Call> {
    let mut script = empty_script(params, OP.of(params).reduction());
    initialize_window(&mut script);
    let update = add_operation(&mut script, params, ORIGIN_PE, FLAG.start + 1);
    script.call(ORIGIN, Call::Fence);
    let flag_update = set_flag(&mut script, params);
    script.change_values_until(|script| {
        script.would_detect_bugs_in(&update) && script.would_detect_bugs_in(&flag_update)
    });
    let awaited = copy_to_target(&mut script, new_value_of(&flag_update));
    script.component_cases.push(TEST.with(params, Test::Wait));

    script.step(ORIGIN, Action::Sleep(ORIGIN_DELAY));
    script.call(ORIGIN, Call::Quiet);
    script.call(script.target_only(), Call::WaitUntil(flag_condition(Comparison::Eq, awaited)));
    script.verify(WINDOW, "after the flag that followed shmem_fence");
    quiet_and_barrier(&mut script);
    verify_all(&mut script);
    script
}

/// The target waits for a comparison that is false until PE 0 changes the flag.
pub fn wait_script(params: &Params) -> Script<Call> {
    let comparison = COMPARISON.of(params);
    let mut script = empty_script(params, Reduction::Replace);
    let target = script.target_only();
    initialize_window(&mut script);
    let step_before_change = script.steps.len();
    script.barrier();
    script.step(ORIGIN, Action::Sleep(ORIGIN_DELAY));
    let new_value = new_value_of(&set_flag(&mut script, params));
    script.call(ORIGIN, Call::Quiet);

    let awaited = match comparison {
        Comparison::Eq | Comparison::Ge | Comparison::Le => copy_to_target(&mut script, new_value),
        Comparison::Ne => copy_to_target(&mut script, FLAG),
        Comparison::Gt | Comparison::Lt => {
            Location::contiguous(script.add_array("awaited", target, 1), 0)
        }
    };
    script.change_values_until(|script| values_suit_wait(script, comparison, new_value, awaited));

    let condition = flag_condition(comparison, awaited);
    if WAIT_ROUTINE.of(params) == WaitRoutine::Test {
        // Before the flag changes, `shmem_test` must return 0.
        let answer = script.add_array_on_all_ranks("answer", 1, Contents::constant(0));
        let early_test = Call::Test(condition, to_operand(Location::contiguous(answer, 0)));
        script
            .steps
            .insert(step_before_change, Step { ranks: target, action: Action::Call(early_test) });
        script.verify(answer, "from shmem_test before any change");
        script.call(target, Call::TestUntil(condition));
    } else {
        script.call(target, Call::WaitUntil(condition));
    }
    script.verify(WINDOW, "after the wait");
    quiet_and_barrier(&mut script);
    verify_all(&mut script);
    script
}

/// Whether the comparison is false for the flag's old value, and true for its new value.
///
/// The old value must also lie in the other half of the range from the new and the awaited value. A
/// library that confuses signed and unsigned types then stops waiting early, and does not hang.
fn values_suit_wait(
    script: &Script<Call>,
    comparison: Comparison,
    new_value: Location,
    awaited: Location,
) -> bool {
    let must_decrease = matches!(comparison, Comparison::Lt | Comparison::Le);
    let is_in_final_half = |value| script.is_in_lower_half(value) == must_decrease;
    let old = script.initial_value(FLAG);
    let new = script.initial_value(new_value);
    if is_in_final_half(old) || !is_in_final_half(new) {
        return false;
    }
    // Only the strict comparisons have an awaited value of their own.
    if !matches!(comparison, Comparison::Gt | Comparison::Lt) {
        return true;
    }
    let awaited = script.initial_value(awaited);
    is_in_final_half(awaited) && (new < awaited) == must_decrease
}

/// Makes PE 0 set the flag. The standard wants an atomic for that, if the type has one.
fn set_flag(script: &mut Script<Call>, params: &Params) -> Effect {
    let routine = if DATATYPE.of(params).has(Routine::Set) { Routine::Set } else { Routine::P };
    add_operation(script, &OP.with(params, routine), ORIGIN_PE, FLAG.start)
}

fn new_value_of(flag_update: &Effect) -> Location {
    flag_update.origin.expect("setting a flag needs a value")
}

fn flag_condition(comparison: Comparison, awaited: Location) -> Condition {
    Condition { variable: to_operand(FLAG), comparison, value: to_operand(awaited) }
}

/// Gives the target a private array with the initial contents of the array at `original`. Returns the
/// same location in that copy.
fn copy_to_target(script: &mut Script<Call>, original: Location) -> Location {
    let length = script.arrays[original.array].length;
    let array = script.add_array("awaited", script.target_only(), length);
    script.arrays[array].contents = script.arrays[original.array].contents;
    Location { array, ..original }
}
