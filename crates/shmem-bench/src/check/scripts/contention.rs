//! This module builds the tests in which every thread of many PEs updates one counter atomically.

use super::common::{empty_script, initialize_window, quiet_and_barrier};
use super::operation::to_operand;
use crate::check::dimensions::{OP, TEST, Test};
use crate::check::interpreter::{Call, Operand, RemoteAccess};
use bench_core::{Params, Result};
use checker::Script;
use checker::dimensions::{TARGET, THREADS, Target};
use checker::script::{Action, COUNTER, CounterTest, CounterUpdate, LoopBody, Reduction};
use shmem_runtime::typed::Routine;

/// The routines of the mixed test. Atomics on the same type must be atomic with respect to each other.
const MIXED_ROUTINES: [Routine; 4] =
    [Routine::Inc, Routine::FetchAdd, Routine::Add, Routine::FetchInc];

pub fn script(params: &Params) -> Result<Script<Call>> {
    let threads = THREADS.of(params);
    let is_mixed = TEST.of(params) == Test::Mixed;
    let routines = if is_mixed { MIXED_ROUTINES.to_vec() } else { vec![OP.of(params)] };
    let update = match routines[0] {
        Routine::Swap => CounterUpdate::Swap,
        Routine::CompareSwap => CounterUpdate::CompareSwap,
        _ => CounterUpdate::Add,
    };
    let fetching_calls = routines.iter().filter(|routine| routine.fetches()).count();
    let loop_body = LoopBody { update, calls: routines.len(), fetching_calls };
    let mut script = empty_script(params, Reduction::Sum);
    let counter = CounterTest::new(&mut script, &params.request.job, threads, loop_body)?;

    let mut body = Vec::new();
    let mut next_result = 0;
    for routine in routines {
        let mut access = RemoteAccess {
            routine,
            count: 1,
            target: to_operand(COUNTER),
            origin: Some(slot_of(counter.operands)),
            result: None,
            compare: counter.atomicity.compare.map(slot_of),
        };
        if routine.fetches() {
            access.result =
                Some(Operand { start: next_result, ..slot_of(counter.atomicity.fetched) });
            next_result += counter.slots;
        }
        body.push(Action::Call(Call::Access(access)));

        // The target is also an origin, so the routine must work on a PE's own memory too.
        let single = OP.with(&TEST.with(params, Test::Single), routine);
        for target in [Target::Own, Target::Other] {
            script.component_cases.push(TARGET.with(&single, target));
        }
    }

    initialize_window(&mut script);
    script.contend(threads, counter.rounds, body);
    quiet_and_barrier(&mut script);
    counter.verify(&mut script);
    Ok(script)
}

/// Returns the element of an array that belongs to the current round of the loop.
fn slot_of(array: usize) -> Operand {
    Operand { array, start: 0, stride: 1, per_slot: true }
}
