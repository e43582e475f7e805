//! One supervised run of a step, and how it ended.

use super::brief::Relay;
use crate::launch::{CommandLine, RELAUNCH_NOTICE, Supervised, Supervisor, outputs};
use bench_core::{Error, Interrupts, OutputFile, Result};
use results::{CaseRecord, Results, Verified};
use std::ffi::OsString;
use std::io::{self, Read, Seek, Write};
use std::path::Path;

/// How much of a launch's own output the user sees.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Show {
    Everything,
    EveryOtherSize,
    /// Nothing, unless the launch fails.
    OnlyFailures,
}

#[derive(Default)]
pub struct Launch {
    /// The cases in its result file, without their samples.
    pub cases: Vec<CaseRecord>,
    /// The names of all cases that it set out to measure, if its results tell them.
    pub planned_cases: Option<Vec<String>>,
    pub failure: Option<Error>,
    /// The exit status that stands for the signal that stopped it, if one did.
    pub interrupted: Option<u8>,
    /// Whether this process printed its table and warnings.
    pub was_shown: bool,
}

impl Launch {
    /// The launch that `file` holds, if it measured all its cases. `error` is what the manifest
    /// says of it, such as a crash after the last case.
    pub(super) fn finished(file: &Path, error: Option<String>) -> Option<Self> {
        let results = results::read(file).ok()?;
        if !results.complete || results.error.is_some() {
            return None;
        }
        Some(Self { failure: error.map(Error::system), ..Self::of(results) })
    }

    /// Runs `line` with `arguments`, which must name a JSON result file with `--output`.
    pub fn run(
        line: &CommandLine,
        arguments: &[OsString],
        show: Show,
        interrupts: &Interrupts,
    ) -> Self {
        let log = outputs(arguments).iter().find_map(OutputFile::case_log);
        let log = &log.expect("every launch of a series writes JSON");
        let supervisor =
            Supervisor { line, arguments, log, relay: None, transcript: None, interrupts };
        let launch = match show {
            Show::Everything => supervisor.run().map(Self::shown),
            Show::EveryOtherSize => Self::run_briefly(supervisor),
            Show::OnlyFailures => Self::run_quietly(supervisor),
        };
        launch.unwrap_or_else(|error| Self { failure: Some(error), ..Self::default() })
    }

    fn run_briefly(supervisor: Supervisor) -> Result<Self> {
        let (relay, writer) = Relay::start().map_err(|error| supervisor.line.unstarted(&error))?;
        // The supervisor is dropped with this statement, and the pipe's write end with it.
        let ended = Supervisor { relay: Some(writer), ..supervisor }.run();
        relay.finish();
        ended.map(Self::shown)
    }

    /// Collects the output in a temporary file, and copies it to stderr if anything went wrong.
    fn run_quietly(supervisor: Supervisor) -> Result<Self> {
        let Ok(mut transcript) = tempfile::tempfile() else {
            return supervisor.run().map(Self::shown);
        };
        let whole = supervisor.line.clone().with(supervisor.arguments);
        let ended = Supervisor { transcript: Some(&transcript), ..supervisor }.run();
        let mut output = Vec::new();
        let _ = transcript.rewind().and_then(|()| transcript.read_to_end(&mut output));
        let output = String::from_utf8_lossy(&output);

        let mut launch = ended.map(Self::shown);
        if let Ok(launch) = &mut launch
            && launch.failure.is_none()
            && !output.contains(RELAUNCH_NOTICE)
        {
            launch.was_shown = false;
        } else {
            let _ = write!(io::stderr(), "$ {whole}\n{output}");
        }
        launch
    }

    fn shown(ended: Supervised) -> Self {
        let failure = failure(&ended);
        let was_signalled = ended.status >= 128 && ended.error.is_none();
        let interrupted = was_signalled.then_some(ended.status);
        let measured = ended.results.map(Self::of).unwrap_or_default();
        Self { failure, interrupted, was_shown: true, ..measured }
    }

    fn of(results: Results) -> Self {
        let mut planned_cases = None;
        if results.complete || results.not_reached.is_some() {
            let reached = results.cases.iter().map(|case| case.name.clone());
            planned_cases = Some(reached.chain(results.not_reached.unwrap_or_default()).collect());
        }
        let mut cases = results.cases;
        for case in &mut cases {
            case.samples = Vec::new();
        }
        Self { cases, planned_cases, ..Self::default() }
    }

    /// How it ended, in a few words.
    pub fn ending(&self) -> &str {
        self.failure.as_ref().map_or("ok", |error| &error.message)
    }
}

fn failure(ended: &Supervised) -> Option<Error> {
    let results = ended.results.as_ref();
    let cause = match results.and_then(|results| results.error.as_ref()) {
        Some(cause) => format!(": {cause}"),
        None => "; see its output above".to_owned(),
    };
    let mut cases = results.iter().flat_map(|results| &results.cases);
    if cases.any(|case| case.verified == Verified::Failed) {
        return Some(Error::wrong_data(format!("wrong data{cause}")));
    }
    if let Some(error) = &ended.error {
        if ended.status == 0 {
            // The results stand, so a hang in the library's finalize does not count as a time-out.
            return Some(Error::system(&error.message));
        }
        return Some(error.clone());
    }
    let error = match ended.status {
        0 if results.is_some() => return None,
        0 => Error::system(
            "ended with status 0 but left no complete file here; \
             rank 0's host must share the output folder with this one",
        ),
        128.. => Error::system("did not finish: interrupted"),
        5 => Error::verdict(format!("measured, and its verdict failed{cause}")),
        2 => Error::usage(format!("did not finish (status 2){cause}")),
        4 => Error::timed_out(format!("ended with status 4{cause}")),
        status => Error::system(format!("ended with status {status}{cause}")),
    };
    Some(error)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_results_and_the_status_together_tell_what_happened() {
        let done = Results { complete: true, ..Results::default() };
        let cut = Results { error: Some("rank 1 is silent".into()), ..Results::default() };
        let case = CaseRecord { verified: Verified::Failed, ..CaseRecord::default() };
        let wrong = Results { cases: vec![case], ..Results::default() };
        let judge = |status, results: Option<&Results>, error| {
            failure(&Supervised { results: results.cloned(), status, error })
        };
        assert_eq!(judge(0, Some(&done), None), None);
        for (status, results, error, ours, words) in [
            (0, Some(&done), Some(Error::timed_out("then it hung")), 1, "then it hung"),
            (139, None, Some(Error::system("did not finish")), 1, "did not finish"),
            (130, Some(&cut), None, 1, "did not finish: interrupted"),
            (4, Some(&cut), None, 4, "ended with status 4: rank 1 is silent"),
            (2, None, None, 2, "did not finish (status 2)"),
            (1, Some(&wrong), None, 3, "wrong data"),
            (0, None, None, 1, "ended with status 0 but left no complete file"),
        ] {
            let error = judge(status, results, error).unwrap();
            assert!(error.status() == ours && error.message.starts_with(words), "{error:?}");
        }
    }
}
