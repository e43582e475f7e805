//! This module builds the test of a single operation. At the first moment that the standard allows, the
//! origin reuses its buffers or the target reads its window.
//!
//! The case's *guarantee* chooses between those two: local or remote completion. With a *backlog*,
//! the origin first sends many messages to a sleeping target, so that the library must queue the
//! operation. The test is built as a *script*, which is a program stored as data.

use super::common::{ORIGIN, ORIGIN_RANK, empty_script};
use super::epoch::Epoch;
use super::operation::{add_operation, reduction_of};
use crate::check::calls::Call;
use crate::check::dimensions::{
    ASSERTIONS, BACKLOG, DISPLACEMENT, Displacement, EARLY_FREE, ONLY_TARGET_HAS_WINDOW, OP,
    REQUEST_COMPLETION, RequestCompletion, SYNC, YesNo,
};
use crate::check::sync_variant::SyncVariant;
use bench_core::Params;
use checker::Script;
use checker::dimensions::{COUNT, GUARANTEE, Guarantee};
use checker::script::{Action, WINDOW};
use mpi_runtime::{Assertion, Completion, Lock};
use std::time::Duration;

/// This many messages fill a library's shared-memory queue. In UCX the queue holds 64 or 256.
const BACKLOG_MESSAGES: usize = 512;

/// The target sleeps for many times as long as the origin needs to send the backlog.
const BACKLOG_SLEEP: Duration = Duration::from_millis(10);

const FAR_DISPLACEMENT_BYTES: usize = 1 << 32;

pub fn script(params: &Params) -> Script<Call> {
    let sync = SYNC.of(params);
    let guarantee = GUARANTEE.of(params);
    let has_backlog = BACKLOG.of(params) == YesNo::Yes;
    let epoch = Epoch { sync, origins: ORIGIN, asserts: ASSERTIONS.of(params) == YesNo::Yes };
    let mut script = script_with_window(params);
    let target = script.target_only();

    epoch.initialize_window(&mut script);
    // `MPI_Win_lock_all` may need the origin to make progress. The origin makes no calls while the
    // target reads its window, so the target must take that lock now.
    if guarantee == Guarantee::Remote && sync.locks_all() {
        script.call(target, Call::LockAll(Assertion::None));
        script.barrier();
    }
    epoch.open(&mut script);
    if has_backlog {
        script.barrier();
        script.step(target, Action::Sleep(BACKLOG_SLEEP));
        script.call(ORIGIN, Call::SendBacklog(BACKLOG_MESSAGES));
    }

    let position = script.guard_length();
    let effect = add_operation(&mut script, params, ORIGIN_RANK, position);
    script.change_values_until(|script| script.would_detect_bugs_in(&effect));
    if EARLY_FREE.of(params) == YesNo::Yes {
        script.call(ORIGIN, Call::FreeTypes);
    }

    let request_completion =
        if OP.of(params).has_request() { Some(REQUEST_COMPLETION.of(params)) } else { None };
    let completing_function = match request_completion {
        Some(RequestCompletion::Wait) => {
            script.call(ORIGIN, Call::WaitForRequests);
            "MPI_Wait"
        }
        Some(RequestCompletion::Test) => {
            script.call(ORIGIN, Call::TestRequests);
            "MPI_Test"
        }
        Some(RequestCompletion::Sync) | None => {
            epoch.complete(&mut script);
            sync.completion().function()
        }
    };
    if guarantee == Guarantee::Local {
        script.reuse_buffers(&effect, completing_function);
    }
    if matches!(request_completion, Some(RequestCompletion::Wait | RequestCompletion::Test)) {
        epoch.complete(&mut script);
    }

    if guarantee == Guarantee::Remote && !sync.is_active() {
        verify_passive_target(&mut script, sync);
    }
    if request_completion == Some(RequestCompletion::Sync) {
        script.call(ORIGIN, Call::WaitForRequests);
    }
    epoch.close(&mut script);
    if guarantee == Guarantee::Remote && sync.is_active() {
        script.verify(WINDOW, "right after the exposure epoch");
    }
    if has_backlog {
        script.call(target, Call::ReceiveBacklog(BACKLOG_MESSAGES));
    }
    epoch.verify_all(&mut script);
    script
}

fn script_with_window(params: &Params) -> Script<Call> {
    let mut script = empty_script(params, reduction_of(params));
    script.run_length = COUNT.of(params).run_length(script.element);
    if DISPLACEMENT.of(params) == Displacement::Far {
        script.window_offset = FAR_DISPLACEMENT_BYTES / script.element.size();
    }
    script.only_target_has_window =
        script.is_large() || ONLY_TARGET_HAS_WINDOW.of(params) == YesNo::Yes;
    script
}

/// Makes a passive target read its window as soon as the origin's completing call has returned.
fn verify_passive_target(script: &mut Script<Call>, sync: SyncVariant) {
    let target = script.target_only();
    script.step(ORIGIN, Action::NotifyTarget);
    script.step(target, Action::PollUntilNotified(Call::Probe));
    // With `locks_all`, the target has held its lock since before the operation.
    let begin_access =
        if sync.locks_all() { Call::WinSync } else { Call::Lock(Lock::Shared, Assertion::None) };
    script.call(target, begin_access);
    script.verify(WINDOW, &format!("after the origin's {}", sync.completion().function()));
    script.step(target, Action::Acknowledge);
    let unlock = if sync.locks_all() { Completion::UnlockAll } else { Completion::Unlock };
    script.call(target, Call::Complete(unlock));
}
