//! This module builds the tests in which many ranks, the *contenders*, update one counter at the same
//! time, either with atomic operations or under a lock.
//!
//! Each test is built as a *script*, which is a program stored as data. A *round* is one iteration
//! of its loop, and each round of each thread has its own *slot* in the local arrays. The *model*
//! holds the contents that the arrays should have. A script's *component cases* test its operations
//! one at a time. If one of them has a bug, the script is skipped, so that the bug is reported
//! once.

use super::common::empty_script;
use super::epoch::Epoch;
use crate::check::calls::{Call, Operand, RmaCall, reduction_name};
use crate::check::dimensions::{OP, REDUCE, SYNC, TEST, Test};
use crate::check::rules::op_allows_sync;
use crate::check::sync_variant::SyncVariant;
use bench_core::{Params, Result};
use checker::Script;
use checker::dimensions::{COUNT, Count, TARGET, THREADS, Target};
use checker::script::{
    Action, COUNTER, Contents, CounterTest, CounterUpdate, Location, LoopBody, Ranks, Reduction,
    prepare_counter,
};
use mpi_runtime::{Completion, LocalBuffer, Op, TypeLayout};

/// The operations of the mixed test. They all add, because MPI makes different operations atomic with
/// respect to each other only if they use the same reduction.
const MIXED_OPS: [Op; 6] = [Op::Acc, Op::Fop, Op::Acc, Op::Gacc, Op::Racc, Op::Rgacc];

/// The first of the mixed operations updates this many elements, because a library may implement a
/// long accumulate differently from a short one.
const LONG_ACCUMULATE: usize = 33;

/// Every thread of every contender updates the counter with atomic operations.
pub fn atomics_script(params: &Params) -> Result<Script<Call>> {
    let sync = SYNC.of(params);
    let threads = THREADS.of(params);
    let is_mixed = TEST.of(params) == Test::Mixed;
    let reduction = if is_mixed { Reduction::Sum } else { REDUCE.of(params) };
    let mut ops = if is_mixed { MIXED_OPS.to_vec() } else { vec![OP.of(params)] };
    ops.retain(|&op| op_allows_sync(op, sync));

    let update = if ops[0] == Op::Cas {
        CounterUpdate::CompareSwap
    } else if reduction == Reduction::Replace {
        CounterUpdate::Swap
    } else {
        CounterUpdate::Add
    };
    let fetching_calls = ops.iter().filter(|op| op.uses(LocalBuffer::Result)).count();
    let loop_body = LoopBody { update, calls: ops.len(), fetching_calls };
    let mut script = empty_script(params, Reduction::Sum);
    let counter = CounterTest::new(&mut script, &params.request.job, threads, loop_body)?;

    let mut body = Vec::new();
    let mut next_result = 0;
    for (index, &op) in ops.iter().enumerate() {
        let count = if is_mixed && index == 0 { LONG_ACCUMULATE } else { 1 };
        let mut call = call_on_counter(op, reduction, count);
        call.origin = Some(Operand { count, ..slot_of(counter.operands) });
        call.compare = counter.atomicity.compare.map(slot_of);
        if op.uses(LocalBuffer::Result) {
            call.result =
                Some(Operand { start: next_result, ..slot_of(counter.atomicity.fetched) });
            next_result += counter.slots;
        }
        body.push(rma_action(call));
        add_component_cases(&mut script, params, op, reduction);
    }
    let epoch = Epoch::new(sync, Ranks::All);
    if ops.iter().any(|op| op.has_request()) {
        body.push(Action::Call(Call::WaitForRequests));
    }
    if sync.flushes() {
        body.push(Action::Call(epoch.completion_call()));
    }

    epoch.initialize_window(&mut script);
    epoch.open(&mut script);
    script.barrier();
    script.contend(threads, counter.rounds, body);
    epoch.complete(&mut script);
    epoch.close(&mut script);
    script.barrier();
    if is_mixed {
        // Only the long accumulate has added to the elements after the counter.
        let value = counter.atomicity.max_value / ops.len();
        script.step(
            Ranks::All,
            Action::SetModel { location: COUNTER, count: LONG_ACCUMULATE, value },
        );
    }
    epoch.access_own_window(&mut script, |script| counter.verify(script));
    Ok(script)
}

/// Tests that an exclusive lock excludes the kind of lock that the case's `--sync` names.
///
/// Against other exclusive locks, every contender reads the counter and writes back one more, and no update
/// may be lost. Against shared locks, every contender writes 1 and then 0 under an exclusive lock, and must
/// never read the 1 under a shared lock.
pub fn exclusion_script(params: &Params) -> Result<Script<Call>> {
    let sync = SYNC.of(params);
    let mut script = empty_script(params, Reduction::Sum);
    let rounds = prepare_counter(&mut script, &params.request.job, 1)?;
    let origin = script.add_array_on_all_ranks("origin", rounds, Contents::constant(1));
    let result = script.add_array_on_all_ranks("result", rounds, Contents::constant(1));
    // Both forms of the test also rely on a flush.
    for (op, sync) in
        [(Op::Put, SyncVariant::Exclusive), (Op::Get, sync), (Op::Get, SyncVariant::Flush)]
    {
        add_component_cases(&mut script, &SYNC.with(params, sync), op, Reduction::Replace);
    }

    let put_from = |array| {
        let origin = Some(slot_of(array));
        rma_action(RmaCall { origin, ..call_on_counter(Op::Put, Reduction::Replace, 1) })
    };
    let get_into = |array| {
        let result = Some(slot_of(array));
        rma_action(RmaCall { result, ..call_on_counter(Op::Get, Reduction::Replace, 1) })
    };
    let flush = Action::Call(Call::Complete(Completion::Flush));
    let writer = Epoch::new(SyncVariant::Exclusive, Ranks::All);
    writer.initialize_window(&mut script);
    if sync == SyncVariant::Exclusive {
        let body = vec![
            Action::Call(writer.lock_call()),
            get_into(result),
            flush,
            Action::Increment { destination: origin, source: result },
            put_from(origin),
            Action::Call(writer.unlock_call()),
        ];
        script.contend(1, rounds, body);
        let value = script.contender_count() * rounds;
        script.step(Ranks::All, Action::SetModel { location: COUNTER, count: 1, value });
    } else {
        let reader = Epoch::new(sync, Ranks::All);
        let zeros = script.add_array_on_all_ranks("zeros", rounds, Contents::constant(0));
        let body = vec![
            Action::Call(writer.lock_call()),
            put_from(origin),
            flush,
            put_from(zeros),
            Action::Call(writer.unlock_call()),
            Action::Call(reader.lock_call()),
            get_into(result),
            Action::Call(reader.unlock_call()),
        ];
        script.contend(1, rounds, body);
        let location = Location::contiguous(result, 0);
        script.step(script.contenders(), Action::SetModel { location, count: rounds, value: 0 });
        script.verify(result, "read under a shared lock");
    }
    writer.verify_all(&mut script);
    Ok(script)
}

/// Returns the element of an array that belongs to the current round of the loop.
fn slot_of(array: usize) -> Operand {
    Operand { array, start: 0, per_slot: true, count: 1, layout: TypeLayout::Element }
}

/// Returns a call on `count` elements that start at the counter. It has no local buffers yet.
fn call_on_counter(op: Op, reduction: Reduction, count: usize) -> RmaCall {
    let Location { array, start, .. } = COUNTER;
    RmaCall {
        op,
        reduction: reduction_name(reduction),
        origin: None,
        result: None,
        compare: None,
        target: Operand { array, start, per_slot: false, count, layout: TypeLayout::Element },
    }
}

fn rma_action(call: RmaCall) -> Action<Call> {
    Action::Call(Call::Rma(Box::new(call)))
}

/// Records the single operations that the script relies on. The target is also an origin, so the
/// operation must work both on a rank's own window and on another's.
fn add_component_cases(script: &mut Script<Call>, params: &Params, op: Op, reduction: Reduction) {
    let mut single = TEST.with(params, Test::Single);
    single = COUNT.with(&single, Count::ONE);
    single = OP.with(&single, op);
    single = REDUCE.with(&single, reduction);
    for target in [Target::Own, Target::Other] {
        script.component_cases.push(TARGET.with(&single, target));
    }
}
