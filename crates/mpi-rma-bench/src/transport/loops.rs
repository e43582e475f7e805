//! This module holds the timed loops, and the single epoch that the data check runs. They take their
//! synchronisation calls from the table in `sync_mode`.
//!
//! A `Role` says whether this rank sends or receives, and in which synchronisation mode. A `Sender`
//! issues one epoch's messages, and then makes the call that completes them. `access` is the call
//! that opens an origin's epoch, and `exposure` stands for the calls of a target.

use super::role::Role;
use crate::sync_mode::{Access, SyncCalls, with_constant_calls};
use crate::timed_loop::{Direction, LoopStyle};
use bench_core::measure::overlap::OverlappedTransfer;
use bench_core::{Result, Worker};
use mpi_runtime::{Assertion, Completion, Epochs, Lock, Sender};
use std::iter::once;

/// Runs `iterations` epochs on one thread. `sender` is `None` on a rank that only receives.
/// A loop that times each iteration stores as many durations as `iteration_seconds` has capacity for.
pub fn run_timed_loop(
    role: Role,
    epochs: &Epochs,
    sender: Option<&mut Sender>,
    worker: &Worker,
    iterations: u64,
    iteration_seconds: &mut Vec<f64>,
) -> Result<()> {
    let Some(sender) = sender else {
        return repeat_as_target(role, epochs, worker, iterations);
    };
    match role.style {
        LoopStyle::TimesEachIteration { .. } if role.is_lowest => {
            with_constant_calls!(role.sync, CALLS => worker.repeat(iterations, || {
                time_one_iteration(CALLS, role, epochs, sender, iteration_seconds)
            }))
        }
        LoopStyle::Standard | LoopStyle::TimesEachIteration { .. } => {
            repeat_as_origin(role, epochs, sender, worker, iterations)
        }
        // In both styles the access epoch is open before the loop begins.
        LoopStyle::FlushesAllTargets | LoopStyle::OneFence => {
            let completion = role.completion();
            worker.repeat(iterations, || send_out_of_line(sender, epochs, completion))
        }
        LoopStyle::AssertingFences => worker.repeat(iterations, || {
            epochs.fence_with(Assertion::NoPrecede)?;
            send_out_of_line(sender, epochs, Completion::LastFence)
        }),
    }
}

fn repeat_as_target(role: Role, epochs: &Epochs, worker: &Worker, iterations: u64) -> Result<()> {
    if role.style == LoopStyle::OneFence {
        return worker.repeat(iterations, || epochs.fence());
    }
    with_constant_calls!(role.sync, CALLS => worker.repeat(iterations, || {
        CALLS.exposure.open(epochs)?;
        CALLS.exposure.close(epochs)
    }))
}

/// Every choice is made before the loop begins, so each loop contains only its MPI calls.
fn repeat_as_origin(
    role: Role,
    epochs: &Epochs,
    sender: &mut Sender,
    worker: &Worker,
    iterations: u64,
) -> Result<()> {
    let lock = role.lock;
    with_constant_calls!(role.sync, CALLS => {
        let is_active = CALLS.exposure.is_active();
        let is_ping_pong = is_active && role.direction == Direction::PingPong;
        if is_ping_pong && role.is_lowest {
            worker.repeat(iterations, || {
                CALLS.access.open(epochs, lock, sender.targets())?;
                sender.send(epochs, CALLS.completion)?;
                CALLS.exposure.receive_in_ping_pong(epochs)
            })
        } else if is_ping_pong {
            worker.repeat(iterations, || {
                CALLS.exposure.receive_in_ping_pong(epochs)?;
                CALLS.access.open(epochs, lock, sender.targets())?;
                sender.send(epochs, CALLS.completion)
            })
        } else if CALLS.exposure.has_own_calls() && role.receives {
            worker.repeat(iterations, || {
                CALLS.exposure.open(epochs)?;
                CALLS.access.open(epochs, lock, sender.targets())?;
                sender.send(epochs, CALLS.completion)?;
                CALLS.exposure.close(epochs)
            })
        } else if !is_active && role.sends_in_turn {
            worker.repeat(iterations, || {
                let open = |target| CALLS.access.open(epochs, lock, once(target));
                sender.send_in_turn(epochs, open, CALLS.completion)
            })
        } else {
            worker.repeat(iterations, || {
                CALLS.access.open(epochs, lock, sender.targets())?;
                sender.send(epochs, CALLS.completion)
            })
        }
    })
}

/// The less common loops share this one copy of the sending code, to keep the binary small.
#[inline(never)]
fn send_out_of_line(sender: &mut Sender, epochs: &Epochs, completion: Completion) -> Result<()> {
    sender.send(epochs, completion)
}

/// Runs one iteration between two calls of `MPI_Wtime`, which are placed as in OSU's programs.
#[inline(always)]
fn time_one_iteration(
    calls: SyncCalls,
    role: Role,
    epochs: &Epochs,
    sender: &mut Sender,
    iteration_seconds: &mut Vec<f64>,
) -> Result<()> {
    let is_pscw = calls.exposure.has_own_calls();
    let exposes_while_sending = is_pscw && role.direction == Direction::BothWays;
    // OSU leaves `MPI_Win_start` out of the time, except in its bidirectional test.
    let opens_before_clock = is_pscw && !exposes_while_sending;

    if opens_before_clock {
        calls.access.open(epochs, role.lock, sender.targets())?;
    }
    let start = epochs.wall_time();
    if exposes_while_sending {
        calls.exposure.open(epochs)?;
    }
    if !opens_before_clock {
        calls.access.open(epochs, role.lock, sender.targets())?;
    }
    sender.send(epochs, calls.completion)?;
    if exposes_while_sending {
        calls.exposure.close(epochs)?;
    } else if role.direction == Direction::PingPong {
        calls.exposure.receive_in_ping_pong(epochs)?;
    }
    let end = epochs.wall_time();

    if iteration_seconds.len() < iteration_seconds.capacity() {
        iteration_seconds.push(end - start);
    }
    Ok(())
}

/// Runs one epoch for the data check, up to and including the call that completes the operations
/// locally. Both ranks of a ping-pong send at once here, so that no later call can finish the work of
/// a call that returned too early.
pub fn run_until_local_completion(
    role: Role,
    epochs: &Epochs,
    sender: Option<&mut Sender>,
) -> Result<()> {
    let SyncCalls { access, exposure, .. } = role.sync.calls();
    let Some(sender) = sender else {
        exposure.open(epochs)?;
        // The origin's completing fence is collective. `MPI_Win_wait` is not, and comes later.
        return if exposure.has_own_calls() { Ok(()) } else { exposure.close(epochs) };
    };
    if role.receives && exposure.has_own_calls() {
        exposure.open(epochs)?;
    }
    if role.sends_in_turn {
        let open = |target| access.open(epochs, role.lock, once(target));
        return sender.send_in_turn(epochs, open, role.completion());
    }
    access.open(epochs, role.lock, sender.targets())?;
    if role.checks_requests {
        return sender.send_and_wait_for_requests(epochs);
    }
    send_out_of_line(sender, epochs, role.completion())
}

/// Lets a benchmark run an origin's passive epochs one at a time, with its own work in each.
pub struct PassiveEpochs<'a, 'mpi> {
    access: Access,
    lock: Lock,
    completion: Completion,
    epochs: Epochs<'a>,
    sender: Sender<'a, 'mpi>,
}

impl<'a, 'mpi> PassiveEpochs<'a, 'mpi> {
    pub(super) fn new(role: Role, epochs: Epochs<'a>, sender: Sender<'a, 'mpi>) -> Self {
        let access = role.sync.calls().access;
        Self { access, lock: role.lock, completion: role.completion(), epochs, sender }
    }
}

impl OverlappedTransfer for PassiveEpochs<'_, '_> {
    #[inline(always)]
    fn run(&mut self, work: impl FnOnce()) -> Result<()> {
        self.access.open(&self.epochs, self.lock, self.sender.targets())?;
        self.sender.send_overlapped(&self.epochs, work, self.completion)
    }
}
