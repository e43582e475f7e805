//! The programs of OpenSHMEM's checks.

use super::dimensions::*;
use crate::datatype::{Datatype, RoutineEffect};
use crate::interpreter::{Call, Condition, Operand, RemoteAccess as Transfer, Setup};
use bench_core::{Params, Result};
use checker::dimensions::*;
use checker::script::{
    Access, Action, COUNTER, Contents, Counter, GUARD, Place, Reduction, Update, WINDOW, Who,
};
use checker::{Draws, Lanes, Script};
use shmem_runtime::typed::{Comparison, Routine};
use std::time::Duration;

const ORIGIN: Who = Who::Rank(0);
const PAUSE: Duration = Duration::from_millis(1);

/// What a random program draws first: all that its set-up depends on.
fn drawn_setup(params: &Params, draws: &mut Draws) -> Params {
    let mut params = params.clone();
    draws.set(&mut params, &DATATYPE, |it: Datatype| it.is_typed());
    draws.set(&mut params, &CTX, |_| true);
    draws.set(&mut params, &MEMORY, |_| true);
    draws.set(&mut params, &TARGET, |_| true);
    params
}

pub fn setup(params: &Params) -> Setup {
    let drawn =
        (TEST.of(params) == Test::Random).then(|| drawn_setup(params, &mut Draws::new(params)));
    let params = drawn.as_ref().unwrap_or(params);
    let (datatype, context) = (DATATYPE.of(params), CTX.of(params));
    Setup { datatype, context, memory: MEMORY.of(params), threads: THREADS.of(params) }
}

/// A script with no steps, for values that suit a reduction.
fn blank(params: &Params, reduction: Reduction) -> Script<Call> {
    let (element, (ranks, target)) = (DATATYPE.of(params).element, ranks_and_target(params));
    Script::new(element, reduction.operand_bits(element), ranks, target)
}

fn begin(script: &mut Script<Call>) {
    script.fill_window();
    script.barrier();
}

/// A barrier completes only the default context's operations.
fn end(script: &mut Script<Call>) {
    script.call(Who::All, Call::Quiet);
    script.barrier();
    script.look_at_locals();
    script.look(WINDOW, "at the end");
}

fn operand(Place { array, start, stride, .. }: Place) -> Operand {
    Operand { array, start, stride: stride as usize, moves: false }
}

/// Has a PE issue the operation that `params` describe, at an element of the window or above it.
fn issue(script: &mut Script<Call>, params: &Params, pe: usize, at: usize) -> Access {
    let (routine, who, [near, far]) = (OP.of(params), Who::Rank(pe), misalignment(params));
    let count =
        if routine.has_count() { COUNT.of(params) } else { Count::ONE }.elements(script.element);
    let [here, there] = [ORIGIN_STRIDE, TARGET_STRIDE]
        .map(|it| if routine.is_strided() { it.of(params) } else { 1 });
    let (target, start) = (
        Place { stride: there as isize, ..Place::adjacent(WINDOW, at + far) },
        script.guard() + near,
    );
    script.make_room(target, count);
    let mut local = |name, start| {
        let place =
            Place { stride: here as isize, ..Place::adjacent(script.array(name, who, 0), start) };
        script.make_room(place, count);
        place
    };
    let reduction = routine.reduction();
    let origin = (reduction != Reduction::NoOp).then(|| local("origin", start));
    let result = routine.fetches().then(|| local("result", start));
    // With the window's contents and place, it equals the target.
    let compare = (routine == Routine::CompareSwap).then(|| local("compare", target.start));
    if let Some(compare) = compare.filter(|_| COMPARAND.of(params) == Comparand::Equal) {
        script.arrays[compare.array].contents = script.arrays[WINDOW].contents;
    }
    if let Some(origin) = origin.filter(|_| routine.increments()) {
        script.arrays[origin.array].contents = Contents::all(1);
    }
    let access = Access { reduction, count, target, origin, result, compare };
    let [origin, result, compare] = [origin, result, compare].map(|place| place.map(operand));
    script.step(Who::All, Action::Expect(access));
    script.call(
        who,
        Call::Transfer(Transfer {
            routine,
            count,
            target: operand(target),
            origin,
            result,
            compare,
        }),
    );
    if TEST.of(params) != Test::Single {
        script.parts.push(TEST.with(params, Test::Single));
    }
    access
}

/// One operation. Its buffers are used, or its target is looked at, at the first moment that is legal.
pub fn single(params: &Params) -> Script<Call> {
    let (routine, sync, promise) = (OP.of(params), SYNC.of(params), PROMISE.of(params));
    let mut script = blank(params, routine.reduction());
    script.run = COUNT.of(params).run(script.element);
    begin(&mut script);
    let at = script.guard();
    let access = issue(&mut script, params, 0, at);
    script.salt_until(|script| script.would_show(&access));
    if promise == Promise::Local && routine.blocks() {
        script.reuse(&access, "the call");
    }
    match sync {
        Sync::Quiet => script.call(ORIGIN, Call::Quiet),
        Sync::Barrier => script.barrier(),
        Sync::Destroy => script.call(Who::All, Call::Destroy),
    }
    if promise == Promise::Local && !routine.blocks() {
        script.reuse(&access, sync.function());
    }
    if promise == Promise::Remote {
        let count = script.arrays[WINDOW].length;
        let (target, seen) =
            (Place::adjacent(WINDOW, 0), script.array("remote_window", ORIGIN, count));
        let result = Some(Place::adjacent(seen, 0));
        script.call(ORIGIN, Call::Peek(seen));
        let copy = Access {
            reduction: Reduction::NoOp,
            count,
            target,
            origin: None,
            result,
            compare: None,
        };
        script.step(Who::All, Action::Expect(copy));
        script.look(seen, &format!("after {}", sync.function()));
    }
    script.barrier();
    script.look_at_locals();
    script.look(WINDOW, "at the end");
    script
}

/// Has PE 0 store one element, in the way that the standard means for one that is waited for.
fn signal(script: &mut Script<Call>, params: &Params, at: usize) -> Access {
    let routine = if DATATYPE.of(params).has(Routine::Set) { Routine::Set } else { Routine::P };
    issue(script, &OP.with(params, routine), 0, at)
}

/// The target's copy of an element of PE 0's, or of its own window as it was at first.
fn copy_of(script: &mut Script<Call>, place: Place) -> Operand {
    let array =
        script.array("awaited", Who::Rank(script.target), script.arrays[place.array].length);
    script.arrays[array].contents = script.arrays[place.array].contents;
    operand(Place { array, ..place })
}

/// An update, a fence and a flag. A target that sees the flag must see the update.
pub fn ordering(params: &Params) -> Script<Call> {
    let mut script = blank(params, OP.of(params).reduction());
    begin(&mut script);
    let update = issue(&mut script, params, 0, GUARD + 1);
    script.call(ORIGIN, Call::Fence);
    let flag = signal(&mut script, params, GUARD);
    script.salt_until(|script| script.would_show(&update) && script.would_show(&flag));
    let value = copy_of(&mut script, flag.origin.expect("a flag has a value"));
    let condition = Condition { variable: operand(flag.target), comparison: Comparison::Eq, value };
    script.parts.push(TEST.with(params, Test::Wait));
    script.step(ORIGIN, Action::Pause(PAUSE));
    script.call(ORIGIN, Call::Quiet);
    script.call(Who::Rank(script.target), Call::WaitUntil(condition));
    script.look(WINDOW, "after the flag that followed shmem_fence");
    end(&mut script);
    script
}

/// A comparison that fails until PE 0 changes the variable. At first the variable and its comparand
/// differ in their highest bit, so a library that mistakes their sign returns early, and does not hang.
pub fn wait(params: &Params) -> Script<Call> {
    use Comparison::*;
    let (comparison, mut script) = (COMPARISON.of(params), blank(params, Reduction::Replace));
    let (target, variable) = (Who::Rank(script.target), Place::adjacent(WINDOW, GUARD));
    begin(&mut script);
    let before = script.steps.len();
    script.barrier();
    script.step(ORIGIN, Action::Pause(PAUSE));
    let new = signal(&mut script, params, GUARD).origin.expect("a flag has a value");
    let is_low = |script: &Script<Call>, place| script.is_low(script.initial(place));
    let value = match comparison {
        Eq | Ge | Le => copy_of(&mut script, new),
        Ne => copy_of(&mut script, variable),
        Gt | Lt => operand(Place::adjacent(script.array("awaited", target, 1), 0)),
    };
    let (falls, awaited) =
        (matches!(comparison, Lt | Le), Place::adjacent(value.array, value.start));
    script.salt_until(|script| {
        let is_beyond = (script.initial(new) < script.initial(awaited)) == falls;
        let are_apart = is_low(script, variable) != falls && is_low(script, new) == falls;
        are_apart
            && (!matches!(comparison, Gt | Lt) || is_beyond && is_low(script, awaited) == falls)
    });
    let condition = Condition { variable: operand(variable), comparison, value };
    script.call(ORIGIN, Call::Quiet);
    if WAITING.of(params) == Waiting::Test {
        let answer = Place::adjacent(script.operands("answer", 1, Contents::all(0)), 0);
        script.steps.insert(before, (target, Action::Call(Call::Test(condition, operand(answer)))));
        script.look(answer.array, "from shmem_test before any change");
        script.call(target, Call::TestUntil(condition));
    } else {
        script.call(target, Call::WaitUntil(condition));
    }
    script.look(WINDOW, "after the wait");
    end(&mut script);
    script
}

/// Every thread of every PE updates one element. Atomics on one type are atomic together.
pub fn contention(params: &Params) -> Result<Script<Call>> {
    use Routine::*;
    let (threads, mut script) = (THREADS.of(params), blank(params, Reduction::Sum));
    let is_mixed = TEST.of(params) == Test::Mixed;
    let routines = if is_mixed { vec![Inc, FetchAdd, Add, FetchInc] } else { vec![OP.of(params)] };
    let update = match routines[0] {
        Swap => Update::Swap,
        CompareSwap => Update::CompareSwap,
        _ => Update::Add,
    };
    let fetching = routines.iter().filter(|routine| routine.fetches()).count();
    let counter = Counter::new(
        &mut script,
        &params.request.job,
        update,
        threads,
        [routines.len(), fetching],
    )?;
    let slots = |array, start| Operand { array, start, stride: 1, moves: true };
    let mut results = (0..).map(|index| slots(counter.tally.fetched, index * counter.slots));
    let body = routines.into_iter().map(|routine| {
        let alone = OP.with(&TEST.with(params, Test::Single), routine);
        script.parts.extend([Target::Own, Target::Other].map(|target| TARGET.with(&alone, target)));
        let (origin, result) =
            (Some(slots(counter.origin, 0)), routine.fetches().then(|| results.next()).flatten());
        let compare = counter.tally.compare.map(|array| slots(array, 0));
        Action::Call(Call::Transfer(Transfer {
            routine,
            count: 1,
            target: operand(COUNTER),
            origin,
            result,
            compare,
        }))
    });
    let body = body.collect();
    begin(&mut script);
    script.step(Who::All, Action::Repeat { threads, rounds: counter.rounds, body });
    script.call(Who::All, Call::Quiet);
    script.barrier();
    counter.judge(&mut script);
    Ok(script)
}

/// Rounds in which the first and the last PE issue a few operations of any sort. Those of one round
/// have lanes of their own in the window, and later ones meet their data.
pub fn random(params: &Params) -> Script<Call> {
    let draws = &mut Draws::new(params);
    let mut params = drawn_setup(params, draws);
    let (datatype, mut script) = (DATATYPE.of(&params), blank(&params, Reduction::Sum));
    let lanes = Lanes::new(&mut script, draws);
    begin(&mut script);
    for (index, round) in lanes.rounds(&params, draws).into_iter().enumerate() {
        if index > 0 {
            script.call(Who::All, Call::Quiet);
            script.barrier();
        }
        for at in round {
            let routine = draws.set(&mut params, &OP, |routine| datatype.has(routine));
            draws.set(&mut params, &COUNT, |it| {
                lanes.holds(it) && (it.is_in_elements() || !routine.is_strided())
            });
            draws.set(&mut params, &MISALIGNED, |_| true);
            for stride in [ORIGIN_STRIDE, TARGET_STRIDE] {
                params = stride.with(&params, [1, 2, 5][draws.below(3)]);
            }
            let pe = draws.origin(&script, &mut params);
            issue(&mut script, &params, pe, at);
        }
    }
    end(&mut script);
    script
}
