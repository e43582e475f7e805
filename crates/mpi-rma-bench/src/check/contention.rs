//! The scripts in which every rank works on one element at once.

use super::dimensions::*;
use super::epoch::Epoch;
use super::scripts::blank;
use crate::check::interpreter::{Call, Operand, Transfer};
use bench_core::{Params, Result};
use checker::Script;
use checker::dimensions::{COUNT, Count, TARGET, THREADS, Target};
use checker::script::{
    Action, COUNTER, Contents, Counter, GUARD, Place, Reduction, Update, WINDOW, Who,
};
use mpi_runtime::Op;
use mpi_runtime::TypeLayout as Layout;

/// The elements of the longer accumulate among mixed calls, which libraries may do in another way.
const SEVERAL: usize = 33;

fn elements(array: usize, start: usize, moves: bool, count: usize) -> Operand {
    Operand { array, start, moves, count, layout: Layout::Element }
}

/// A call on the counter, which is also noted as a part of the script.
fn on_counter(
    script: &mut Script<Call>,
    params: &Params,
    (op, reduction): (Op, Reduction),
    [origin, result, compare]: [Option<Operand>; 3],
) -> Action<Call> {
    let alone = COUNT.with(&TEST.with(params, Test::Single), Count::ONE);
    let alone = REDUCE.with(&OP.with(&alone, op), reduction);
    script.parts.extend([Target::Own, Target::Other].map(|target| TARGET.with(&alone, target)));
    let target = elements(WINDOW, GUARD, false, origin.as_ref().map_or(1, |origin| origin.count));
    let transfer =
        Transfer { op, reduction: reduction_name(reduction), origin, result, compare, target };
    Action::Call(Call::Transfer(Box::new(transfer)))
}

/// Every thread of every rank adds 1, swaps in values of its own, or tries 0 to 1, 1 to 2 and so on.
/// Mixed calls all add, since MPI makes them atomic together only if their reduction is the same.
pub fn atomics(params: &Params) -> Result<Script<Call>> {
    let (sync, threads, mut script) =
        (SYNC.of(params), THREADS.of(params), blank(params, Reduction::Sum));
    let is_mixed = TEST.of(params) == Test::Mixed;
    let (mut ops, reduction) = match is_mixed {
        true => (vec![Op::Acc, Op::Fop, Op::Acc, Op::Gacc, Op::Racc, Op::Rgacc], Reduction::Sum),
        false => (vec![OP.of(params)], REDUCE.of(params)),
    };
    ops.retain(|&op| allows_sync(op, sync));
    let update = match reduction {
        _ if ops[0] == Op::Cas => Update::CompareSwap,
        Reduction::Replace => Update::Swap,
        _ => Update::Add,
    };
    let fetching = ops.iter().filter(|op| op.buffers()[1]).count();
    let counter =
        Counter::new(&mut script, &params.request.job, update, threads, [ops.len(), fetching])?;
    let (epoch, mut body) = (Epoch { sync, origins: Who::All, asserts: false }, Vec::new());
    let mut results =
        (0..).map(|index| elements(counter.tally.fetched, index * counter.slots, true, 1));
    for (index, &op) in ops.iter().enumerate() {
        let origin =
            elements(counter.origin, 0, true, if is_mixed && index == 0 { SEVERAL } else { 1 });
        let result = op.buffers()[1].then(|| results.next()).flatten();
        let compare = counter.tally.compare.map(|array| elements(array, 0, true, 1));
        body.push(on_counter(
            &mut script,
            params,
            (op, reduction),
            [Some(origin), result, compare],
        ));
    }
    body.extend(
        ops.iter().any(|op| op.has_request()).then_some(Action::Call(Call::WaitForRequests)),
    );
    body.extend(sync.flushes().then(|| Action::Call(epoch.completion().0)));
    epoch.begin(&mut script);
    epoch.open(&mut script);
    script.barrier();
    script.step(Who::All, Action::Repeat { threads, rounds: counter.rounds, body });
    epoch.complete(&mut script);
    epoch.close(&mut script);
    script.barrier();
    if is_mixed {
        script.step(Who::All, Action::Want(COUNTER, SEVERAL, counter.tally.most / ops.len()));
    }
    epoch.at_target(&mut script, |script| counter.judge(script));
    Ok(script)
}

/// Under an exclusive lock, every rank reads the element and writes back one more. Or it writes 1
/// and then 0, which it must then never see under a shared lock.
pub fn exclusion(params: &Params) -> Result<Script<Call>> {
    let (sync, mut script) = (SYNC.of(params), blank(params, Reduction::Sum));
    let rounds = Counter::rounds(&mut script, &params.request.job, 1)?;
    let [writer, reader] =
        [Sync::Exclusive, sync].map(|sync| Epoch { sync, origins: Who::All, asserts: false });
    let ([lock, unlock], flush) = (writer.lock().map(Action::Call), Action::Call(Call::Flush));
    let origin = script.operands("origin", rounds, Contents::all(1));
    let result = script.operands("result", rounds, Contents::all(1));
    let slot = |array| Some(elements(array, 0, true, 1));
    let access = |script: &mut Script<Call>, sync, op, buffers| {
        on_counter(script, &SYNC.with(params, sync), (op, Reduction::Replace), buffers)
    };
    let put = access(&mut script, Sync::Exclusive, Op::Put, [slot(origin), None, None]);
    let get = access(&mut script, sync, Op::Get, [None, slot(result), None]);
    // Both forms rely on a flush.
    access(&mut script, Sync::Flush, Op::Get, [None, slot(result), None]);
    let (body, wanted) = if sync == Sync::Exclusive {
        let body = vec![lock, get, flush, Action::Increment(origin, result), put, unlock];
        (body, Action::Want(COUNTER, 1, script.ranks * rounds))
    } else {
        let zeros = script.operands("zeros", rounds, Contents::all(0));
        let clear = access(&mut script, Sync::Exclusive, Op::Put, [slot(zeros), None, None]);
        let [share, leave] = reader.lock().map(Action::Call);
        let body = vec![lock, put, flush, clear, unlock, share, get, leave];
        (body, Action::Want(Place::adjacent(result, 0), rounds, 0))
    };
    writer.begin(&mut script);
    script.step(Who::All, Action::Repeat { threads: 1, rounds, body });
    script.step(Who::All, wanted);
    if sync != Sync::Exclusive {
        script.look(result, "read under a shared lock");
    }
    writer.end(&mut script);
    Ok(script)
}
