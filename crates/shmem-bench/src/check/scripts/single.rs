//! This module builds the test of a single operation. At the first moment that the standard allows, the
//! origin reuses its buffers or reads the target's memory.

use super::common::{ORIGIN, ORIGIN_PE, empty_script, initialize_window, verify_all};
use super::operation::add_operation;
use crate::check::datatype::RoutineEffect;
use crate::check::dimensions::{COMPLETING_CALL, CompletingCall, OP};
use crate::check::interpreter::Call;
use bench_core::Params;
use checker::Script;
use checker::dimensions::{COUNT, GUARANTEE, Guarantee};
use checker::script::{Action, Effect, Location, Ranks, Reduction, WINDOW};

pub fn script(params: &Params) -> Script<Call> {
    let routine = OP.of(params);
    let completing_call = COMPLETING_CALL.of(params);
    let guarantee = GUARANTEE.of(params);
    let mut script = empty_script(params, routine.reduction());
    script.run_length = COUNT.of(params).run_length(script.element);

    initialize_window(&mut script);
    let position = script.guard_length();
    let effect = add_operation(&mut script, params, ORIGIN_PE, position);
    // With unlucky data, an operation that was dropped or read late would leave the right result.
    script.change_values_until(|script| script.would_detect_bugs_in(&effect));
    if guarantee == Guarantee::Local && routine.blocks() {
        script.reuse_buffers(&effect, "the call");
    }
    match completing_call {
        CompletingCall::Quiet => script.call(ORIGIN, Call::Quiet),
        CompletingCall::Barrier => script.barrier(),
        CompletingCall::Destroy => script.call(Ranks::All, Call::Destroy),
    }
    if guarantee == Guarantee::Local && !routine.blocks() {
        script.reuse_buffers(&effect, completing_call.function());
    }
    if guarantee == Guarantee::Remote {
        verify_target_from_origin(&mut script, completing_call);
    }
    script.barrier();
    verify_all(&mut script);
    script
}

/// Makes the origin copy the target's window with plain loads, which cannot complete an operation that
/// the library has left pending.
fn verify_target_from_origin(script: &mut Script<Call>, completing_call: CompletingCall) {
    let count = script.arrays[WINDOW].length;
    let copy = script.add_array("remote_window", ORIGIN, count);
    script.call(ORIGIN, Call::CopyWindow(copy));
    let effect = Effect {
        reduction: Reduction::NoOp,
        count,
        target: Location::contiguous(WINDOW, 0),
        origin: None,
        result: Some(Location::contiguous(copy, 0)),
        compare: None,
    };
    script.step(Ranks::All, Action::UpdateModel(effect));
    script.verify(copy, &format!("after {}", completing_call.function()));
}
