//! The scripts whose every byte the model can foretell.

use super::datatypes::Datatype;
use super::dimensions::*;
use super::epoch::Epoch;
use super::shape::Shape;
use super::transfer::{issue, reduction};
use crate::check::interpreter::Call;
use bench_core::Params;
use checker::dimensions::*;
use checker::script::{Action, GUARD, Reduction, WINDOW, Who};
use checker::{Draws, Lanes, Script};
use mpi_runtime::{Lock, Op};
use std::time::Duration;

const ORIGIN: Who = Who::Rank(0);

/// Enough to fill a library's queue in shared memory, which holds 64 or 256 in UCX.
const BACKLOG_MESSAGES: usize = 512;
/// Many times what the origin needs to send them.
const BACKLOG_PAUSE: Duration = Duration::from_millis(10);

/// A script with no steps, for values that suit a reduction.
pub fn blank(params: &Params, reduction: Reduction) -> Script<Call> {
    let (element, (ranks, target)) = (DATATYPE.of(params).element, ranks_and_target(params));
    Script::new(element, reduction.operand_bits(element), ranks, target)
}

/// One operation. Its buffers are used, or its target looks, at the first moment that is legal.
pub fn single(params: &Params) -> Script<Call> {
    let (op, sync, promise) = (OP.of(params), SYNC.of(params), PROMISE.of(params));
    let epoch = Epoch { sync, origins: ORIGIN, asserts: ASSERTIONS.of(params) == Answer::Yes };
    let mut script = blank(params, reduction(params));
    script.run = COUNT.of(params).run(script.element);
    if DISPLACEMENT.of(params) == Displacement::Far {
        script.lead = (1 << 32) / script.element.size();
    }
    script.has_lone_window = script.is_large() || LONE_WINDOW.of(params) == Answer::Yes;
    epoch.begin(&mut script);
    // A lock on all ranks needs the origin's help, which will be silent by the time the target looks.
    let (target, locks_first) =
        (Who::Rank(script.target), promise == Promise::Remote && sync.locks_all());
    if locks_first {
        script.call(target, Call::LockAll(false));
        script.barrier();
    }
    epoch.open(&mut script);
    let has_backlog = BACKLOG.of(params) == Answer::Yes;
    if has_backlog {
        script.barrier();
        script.step(target, Action::Pause(BACKLOG_PAUSE));
        script.call(ORIGIN, Call::Send(BACKLOG_MESSAGES));
    }
    let at = script.guard();
    let access = issue(&mut script, params, 0, at);
    script.salt_until(|script| script.would_show(&access));
    if EARLY_FREE.of(params) == Answer::Yes {
        script.call(ORIGIN, Call::FreeTypes);
    }
    let reuse = |script: &mut Script<Call>, after| {
        if promise == Promise::Local {
            script.reuse(&access, after);
        }
    };
    let (request, completion) =
        (op.has_request().then(|| REQUEST.of(params)), epoch.completion().1);
    match request {
        Some(Request::Wait) => script.call(ORIGIN, Call::WaitForRequests),
        Some(Request::Test) => script.call(ORIGIN, Call::TestRequests),
        _ => epoch.complete(&mut script),
    }
    match request {
        Some(request @ (Request::Wait | Request::Test)) => {
            reuse(&mut script, if request == Request::Wait { "MPI_Wait" } else { "MPI_Test" });
            epoch.complete(&mut script);
        }
        _ => reuse(&mut script, completion),
    }
    if promise == Promise::Remote && !sync.is_active() {
        let [begin, end] = if locks_first {
            [Call::Sync, Call::UnlockAll]
        } else {
            [Call::Lock(Lock::Shared, false), Call::Unlock]
        };
        script.step(ORIGIN, Action::Tell);
        script.step(target, Action::Listen(Call::Probe));
        script.call(target, begin);
        script.look(WINDOW, &format!("after the origin's {completion}"));
        script.step(target, Action::Answer);
        script.call(target, end);
    }
    if request == Some(Request::Sync) {
        script.call(ORIGIN, Call::WaitForRequests);
    }
    epoch.close(&mut script);
    if promise == Promise::Remote && sync.is_active() {
        script.look(WINDOW, "right after the exposure epoch");
    }
    if has_backlog {
        script.call(target, Call::Receive(BACKLOG_MESSAGES));
    }
    epoch.end(&mut script);
    script
}

/// Accumulates of one origin that overlap, with nothing between them: a read, a write, the case's
/// operation on the last element, and a read. They must take effect in that order.
pub fn ordering(params: &Params) -> Script<Call> {
    let epoch = Epoch { sync: SYNC.of(params), origins: ORIGIN, asserts: false };
    let mut script = blank(params, Reduction::Replace);
    let read = REDUCE.with(&OP.with(params, Op::Gacc), Reduction::NoOp);
    let one = TARGET_TYPE.with(&COUNT.with(params, Count::ONE), Shape::Contiguous);
    epoch.begin(&mut script);
    epoch.open(&mut script);
    issue(&mut script, &read, 0, GUARD);
    let write = issue(&mut script, &OP.with(params, Op::Acc), 0, GUARD);
    issue(&mut script, &one, 0, write.target.at(write.count - 1));
    issue(&mut script, &read, 0, GUARD);
    if OP.of(params).has_request() {
        script.call(ORIGIN, Call::WaitForRequests);
    }
    epoch.complete(&mut script);
    epoch.close(&mut script);
    epoch.end(&mut script);
    script
}

/// What a random program draws first: all that its window depends on.
pub fn drawn_window(params: &Params, draws: &mut Draws) -> Params {
    let mut params = params.clone();
    draws.set(&mut params, &KIND, |kind| kind != Kind::Shared);
    draws.set(&mut params, &DATATYPE, |it: Datatype| !it.element.is_pair());
    draws.set(&mut params, &TARGET, |_| true);
    params
}

/// Epochs of any sort, in each of which the first and the last rank issue a few operations of any
/// sort. Those of one epoch have lanes of their own in the window, and later ones meet their data.
pub fn random(params: &Params) -> Script<Call> {
    let draws = &mut Draws::new(params);
    let mut params = drawn_window(params, draws);
    let (datatype, mut script) = (DATATYPE.of(&params), blank(&params, Reduction::Sum));
    let (lanes, mut last) = (Lanes::new(&mut script, draws), None);
    for round in lanes.rounds(&params, draws) {
        let sync = draws.set(&mut params, &SYNC, |_| true);
        // A fence must say that no operation follows, since a lock may.
        let epoch = Epoch { sync, origins: Who::All, asserts: sync == Sync::Fence };
        match last.replace(epoch) {
            None => epoch.begin(&mut script),
            Some(_) => script.barrier(),
        }
        epoch.open(&mut script);
        for at in round {
            let op = draws
                .set(&mut params, &OP, |op| allows_sync(op, sync) && allows_datatype(op, datatype));
            let is_exact =
                |it| it != Reduction::Prod && suits(it, datatype) && allows_reduction(op, it);
            draws.set(&mut params, &REDUCE, is_exact);
            draws.set(&mut params, &COUNT, |count| lanes.holds(count));
            draws.set(&mut params, &MISALIGNED, |_| true);
            for shape in [&ORIGIN_TYPE, &TARGET_TYPE, &RESULT_TYPE] {
                draws.set(&mut params, shape, |_| true);
            }
            let rank = draws.origin(&script, &mut params);
            issue(&mut script, &params, rank, at);
        }
        if !sync.is_active() {
            script.call(Who::All, Call::WaitForRequests);
        }
        epoch.complete(&mut script);
        epoch.close(&mut script);
    }
    last.into_iter().for_each(|epoch| epoch.end(&mut script));
    script
}
