//! This module takes one rank from a started runtime to its exit status. It runs the set-up and the
//! cases, saves the results, reports any error once, and finalizes the library.
//!
//! All ranks know of a *shared* error, so they can still save and finalize together. Only this rank
//! knows of a *local* error. The others may be waiting for it in a collective call, so the job is
//! aborted.

use super::exit::{report_error, report_error_of_launch};
use super::invocation::Invocation;
use super::session::run_session;
use super::setup::set_up;
use crate::clock::Monotonic;
use crate::output::journal;
use crate::recovery::heartbeat::{Allowance, Heartbeat};
use crate::recovery::{hydra, turn, watchdog};
use crate::{Collective, Error, ErrorKind, JobError, Rank, Runtime, SharedError, Team};
use std::sync::Arc;

/// Runs one rank, and returns its exit status.
pub fn run_rank<R: Runtime>(
    invocation: &Invocation<R>,
    mut runtime: R,
    heartbeat: &Arc<Heartbeat>,
) -> u8 {
    heartbeat.activity().rank = runtime.team().rank();
    heartbeat.enter("set-up");
    let outcome = set_up_and_measure(invocation, &mut runtime, heartbeat);

    let team = runtime.team();
    let run_error = match outcome {
        Ok(()) => None,
        Err(JobError::Shared(SharedError(error))) => Some(error),
        Err(JobError::Local(error)) => {
            let error = error.at(heartbeat.location());
            if !invocation.can_fail_without_abort(team) {
                abort_job(team, &error);
            }
            Some(error)
        }
    };

    let errors = save_results(team, heartbeat, run_error);
    let is_root = team.rank() == 0;
    if is_root {
        for error in &errors {
            print_error(invocation, team, error);
        }
    }
    // A launcher may kill rank 0 as soon as another rank exits, so they wait until it has printed.
    team.barrier();

    // Finalize may wait for the launcher, which may wait for the reader of its output. A rank on another
    // host cannot see that, so it allows extra time.
    let is_remote = !is_root && !heartbeat.activity().neighbours.includes(0);
    heartbeat.enter_with("finalize", Allowance::for_work(0.0, 0, is_remote).with_set_up());
    let status = errors.first().map_or(0, Error::status);
    watchdog::catch_crashes_in_finalize(status);
    runtime.finish();
    status
}

fn set_up_and_measure<R: Runtime>(
    invocation: &Invocation<R>,
    runtime: &mut R,
    heartbeat: &Arc<Heartbeat>,
) -> Collective<()> {
    let setup = set_up(invocation, runtime, heartbeat)?;
    let plan = setup.plan();
    let rank = Rank {
        team: runtime.team(),
        topology: &setup.topology,
        clock: &Monotonic,
        clock_limits: setup.clock_limits,
        verify: !plan.request.options.no_verify,
        heartbeat,
    };
    run_session(invocation, runtime, plan, &rank)
}

/// Ends the job after an error that the other ranks do not know of. It saves the results first.
fn abort_job(team: &dyn Team, error: &Error) -> ! {
    if !turn::wait_for_turn() {
        watchdog::exit_job(error.status());
    }
    report_error(error);
    journal::save_before_exit(error, true);
    hydra::end_job(error.status());
    team.abort(error.status())
}

/// Saves the results on rank 0. Every rank gets the run's error, followed by any error in saving.
fn save_results(team: &dyn Team, heartbeat: &Heartbeat, run_error: Option<Error>) -> Vec<Error> {
    heartbeat.activity().case = None;
    heartbeat.enter_with("save", Allowance::PRINTING);
    let saved = if team.rank() == 0 { journal::close(run_error.as_ref()) } else { Ok(()) };
    let mut errors = Vec::from_iter(run_error);
    if let Err(SharedError(save_error)) = team.agree(saved) {
        errors.push(save_error);
    }
    errors.dedup_by(|a, b| a.message == b.message);
    errors
}

fn print_error<R>(invocation: &Invocation<R>, team: &dyn Team, error: &Error) {
    // Under another library's launcher, every process is a rank 0 and has the same usage error.
    if team.size() == 1 && error.kind == ErrorKind::Usage {
        report_error_of_launch(invocation.launcher, error);
    } else {
        report_error(error);
    }
}
