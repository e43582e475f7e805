//! Launching a benchmark again after each crash or time-out, until every case has had its turn.
//!
//! The benchmark's log of cases says where a launch died. The next launch reads it, records that
//! case as failed, and goes on.

use super::arguments::{outputs, prints_document};
use super::{CommandLine, ProcessTree, status_number};
use bench_core::case_log::{Ending, Entry, RunState};
use bench_core::{Error, Interrupts, Result, failures, signal_name};
use results::{CaseStatus, Results};
use std::ffi::OsString;
use std::fs::File;
use std::io::{self, PipeWriter, Write};
use std::path::Path;
use std::time::{Duration, Instant, SystemTime};

/// Launches in a row that may die outside any case.
const IDLE_LAUNCHES: usize = 2;

/// Launches that may die before one case has been measured, except under `--keep-going`.
const FRUITLESS_LAUNCHES: usize = 10;

/// How long a launcher may outlast a rank that has died. Some hang then.
const LINGER: Duration = Duration::from_secs(15);

pub struct Supervisor<'a> {
    /// The launcher, the program, and any arguments before `arguments`.
    pub line: &'a CommandLine,
    pub arguments: &'a [OsString],
    /// Where the log of cases lies. Rank 0's host must share it.
    pub log: &'a Path,
    /// Takes the place of stdout.
    pub relay: Option<PipeWriter>,
    /// Takes the place of both stdout and stderr.
    pub transcript: Option<&'a File>,
    pub interrupts: &'a Interrupts,
}

/// How a supervised run ended.
#[derive(Default)]
pub struct Supervised {
    /// `None` if no launch got as far as a case.
    pub results: Option<Results>,
    /// The run's own status if it came to its end, and otherwise the last launcher's, or the one
    /// that stands for an interrupt.
    pub status: u8,
    /// What no launch has reported.
    pub error: Option<Error>,
}

/// The start of the line that announces a relaunch.
pub const RELAUNCH_NOTICE: &str = "Launching again after: ";

impl Supervisor<'_> {
    pub fn run(&self) -> Result<Supervised> {
        let stale = RunState::read(self.log).map(|state| state.opened);
        let (mut opened, mut idle, mut deaths, mut ended) = (stale, 0, 0, 0);
        let keeps_going =
            self.line.words.iter().chain(self.arguments).any(|it| it == "--keep-going");
        loop {
            let status = self.launch(opened != stale, opened)?;
            let state = RunState::read(self.log).filter(|state| Some(state.opened) != stale);
            let Some(mut state) = state else {
                // Nothing has begun. A refusal would only be repeated.
                idle += 1;
                let (status, error) = match self.interrupts.status() {
                    Some(interrupted) => (interrupted, None),
                    None if status == 0 || status == 2 => (status, None),
                    None if idle < IDLE_LAUNCHES => continue,
                    None => (status, Some(outside_any_case(status, "no file was written"))),
                };
                return Ok(Supervised { results: None, status, error });
            };
            let is_new = opened.replace(state.opened) != Some(state.opened);
            let case = state.current.first().filter(|_| is_new).map(|case| case.name.clone());
            let cause = match (state.ending.clone(), self.interrupts.status()) {
                (Some(Ending::Finished(own)), _) => return self.finished(state, own, status),
                (_, Some(interrupted)) => return self.interrupted(state, interrupted),
                (Some(Ending::Stopped(signal)), _) => return self.interrupted(state, 128 + signal),
                (Some(Ending::Died(error)), _) => error,
                (None, _) => Error::system(death(status)),
            };
            // A rank that was killed had no time to say so.
            let ending = || Entry::LaunchEnds(Ending::Died(cause.clone()));
            ending().append_to(self.log)?;
            state.apply(ending());
            state.fail_current_case();
            let cases = &state.results.cases;
            idle = if cases.len() > ended { 0 } else { idle + 1 };
            (deaths, ended) = (deaths + 1, cases.len());
            let is_fruitless = !keeps_going && cases.iter().all(|it| it.status != CaseStatus::Ok);
            if !cause.is_breakdown() {
                return self.cut_short(state, cause);
            } else if idle == IDLE_LAUNCHES {
                return self.cut_short(state, outside_any_case(status, "earlier cases stand"));
            } else if is_fruitless && deaths >= FRUITLESS_LAUNCHES {
                let message = format!(
                    "{deaths} launches died and no case was measured, so the rest were not \
                     tried; add --keep-going to try them all"
                );
                return self.cut_short(state, Error { message, ..cause });
            }
            let case = case.filter(|case| !cause.message.contains(case));
            let cause = case.into_iter().fold(cause, Error::at);
            let line = format!("{RELAUNCH_NOTICE}{cause}\n");
            let _ = match self.transcript {
                Some(mut transcript) => transcript.write_all(line.as_bytes()),
                None => io::stderr().write_all(line.as_bytes()),
            };
        }
    }

    /// Returns the launcher's status. `known` is when the log that lies there already was opened.
    fn launch(&self, is_relaunch: bool, known: Option<SystemTime>) -> Result<u8> {
        let log = OsString::from_iter(["--under-supervisor=".as_ref(), self.log.as_os_str()]);
        let line =
            self.line.clone().arg(log).with(is_relaunch.then_some("--under-supervisor-again"));
        let line =
            line.with(self.line.launcher.iter().map(|it| format!("--under-supervisor-with={it}")));
        let mut command = line.with(self.arguments).command();
        if let Some(transcript) = self.transcript {
            let copy = || transcript.try_clone().map_err(|error| self.line.unstarted(&error));
            command.stdout(copy()?).stderr(copy()?);
        } else if prints_document(self.arguments) {
            // MPICH's launcher reports a crash on stdout.
            command.stdout(io::stderr());
        } else if let Some(relay) = &self.relay {
            command.stdout(relay.try_clone().map_err(|error| self.line.unstarted(&error))?);
        }
        let (mut last_look, mut last_length) = (Instant::now(), None);
        let mut hangs = || {
            if last_look.elapsed() < LINGER {
                return false;
            }
            let length = self.log.metadata().ok().map(|log| log.len());
            let is_still = std::mem::replace(&mut last_length, length) == length;
            last_look = Instant::now();
            let state = is_still.then(|| RunState::read(self.log)).flatten();
            state.is_some_and(|it| {
                Some(it.opened) != known && matches!(it.ending, Some(Ending::Died(_)))
            })
        };
        let mut job = ProcessTree::start(&mut command)?;
        let status = job.wait_until(|| self.interrupts.status().is_some() || hangs());
        Ok(status.map_or(1, |status| status_number(status) as u8))
    }

    /// The benchmark has saved its files and reported its own error.
    fn finished(&self, state: RunState, own: u8, launcher: u8) -> Result<Supervised> {
        let is_clean = own != 0 || launcher == 0 || self.interrupts.status().is_some();
        let error = (!is_clean).then(|| {
            let (error, verb) = match launcher {
                4 => (Error::timed_out as fn(String) -> Error, "hung"),
                _ => (Error::system as _, "crashed"),
            };
            error(format!(
                "measured, then the library {verb} on its way out (status {launcher}); \
                 the figures stand"
            ))
        });
        self.close(state, own, error)
    }

    fn interrupted(&self, mut state: RunState, status: u8) -> Result<Supervised> {
        state.fail_current_case();
        state.results.error = Some(format!("ended by {}", signal_name((status - 128).into())));
        self.save(&mut state)?;
        self.close(state, status, None)
    }

    fn cut_short(&self, mut state: RunState, cause: Error) -> Result<Supervised> {
        let error = failures::of_run(&state.results.cases, Some(cause.clone())).unwrap_or(cause);
        state.results.error = Some(error.message.clone());
        self.save(&mut state)?;
        self.close(state, error.status(), Some(error))
    }

    fn save(&self, state: &mut RunState) -> Result<()> {
        state.save_at_end(&outputs(self.arguments))
    }

    fn close(&self, state: RunState, status: u8, error: Option<Error>) -> Result<Supervised> {
        let _ = std::fs::remove_file(self.log);
        let mut out = io::BufWriter::new(io::stdout().lock());
        match state.write_document(&mut out).and_then(|()| out.flush()) {
            Err(error) if error.kind() != io::ErrorKind::BrokenPipe => {
                Err(Error::system(format!("cannot write to stdout: {error}")))
            }
            _ => Ok(Supervised { results: Some(state.results), status, error }),
        }
    }
}

fn outside_any_case(status: u8, left: &str) -> Error {
    let message = format!(
        "did not finish (status {status}): {IDLE_LAUNCHES} launches in a row died outside any \
         case, and {left}; see their output above"
    );
    if status == 4 { Error::timed_out(message) } else { Error::system(message) }
}

/// What a launcher's status says of a rank's death. MPICH's gives a signal's bare number.
fn death(status: u8) -> String {
    match status {
        9 | 137 => "a rank was killed by SIGKILL, as when memory runs out".to_owned(),
        129..160 => format!("a rank was ended by {}", signal_name((status - 128).into())),
        _ => format!("the launcher ended with status {status}"),
    }
}
