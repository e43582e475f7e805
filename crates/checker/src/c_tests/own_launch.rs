//! This module handles the C tests that start and end the library themselves.
//!
//! `farside check` gives each of them a launch of its own, in which `run_own_launch` runs the test.
//! The search runs in another launch, and reads their outcomes from a file.

use super::run::{CTest, Event, Reported};
use bench_core::own_launch::{Launch, REPORT_PREFIX, RUN_OPTION};
use bench_core::{Error, Result, exit_now, print_to_stderr};
use results::Values;
use results::findings::LIMIT;
use std::path::Path;
use std::process::ExitCode;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};

/// Runs one test, if the command line asks for that. Call this before anything else in `main`, so that
/// the library starts as it would in a C program.
pub fn run_own_launch(tests: &[CTest]) -> Option<ExitCode> {
    let mut arguments = std::env::args_os().skip(1);
    if arguments.next()? != RUN_OPTION {
        return None;
    }
    let case_name = arguments.next()?.into_string().ok()?;
    let mut parameters = Vec::from_iter(case_name.split('/').map(str::to_owned));
    let test = tests.iter().find(|test| parameters.contains(&format!("test:{}", test.name)))?;
    if !test.description().needs_own_launch {
        return None;
    }
    parameters.retain(|word| word.contains(':'));

    let has_wrong_data = AtomicBool::new(false);
    test.call(&test.join_parameters(parameters), &|event| {
        if event == Event::Progress {
            return;
        }
        let line = serde_json::to_string(&event).expect("an event is plain data");
        print_to_stderr(format_args!("{REPORT_PREFIX}{line}"));
        match event {
            Event::Refusal(text) => exit_now(Error::system(text).status()),
            Event::WrongData(_) => has_wrong_data.store(true, Relaxed),
            _ => {}
        }
    });
    Some(if has_wrong_data.into_inner() { ExitCode::FAILURE } else { ExitCode::SUCCESS })
}

/// The launches that `farside check` has made.
#[derive(Default)]
pub struct OwnLaunches(Vec<Launch>);

impl OwnLaunches {
    pub fn read(path: &Path) -> Result<Self> {
        let launches = serde_json::from_str(&results::read_text(path)?)
            .map_err(|error| Error::usage(format!("cannot read {}: {error}", path.display())))?;
        Ok(Self(launches))
    }

    /// Returns the details of a case's launch if it passed, or else its error. The first launch is
    /// attempt 1. It is `None` if the case was not launched that often.
    pub fn outcome(&self, case_name: &str, attempt: usize) -> Option<Result<Values>> {
        let launch =
            self.0.iter().filter(|launch| launch.case_name == case_name).nth(attempt - 1)?;
        let mut reported = Reported::default();
        for line in &launch.report {
            if let Ok(event) = serde_json::from_str(line) {
                reported.add(event);
            }
        }
        let wrong_data =
            reported.wrong_data.map(|text| Error::wrong_data(format!("wrong data: {text}")));
        let error = wrong_data
            .or(reported.refusal.map(Error::system))
            .or(launch.error.clone())
            .or(reported.skip.map(Error::unsupported));
        Some(match error {
            Some(error) => Err(error),
            None => {
                Ok(reported.limit.map(|limit| (LIMIT.into(), limit.into())).into_iter().collect())
            }
        })
    }
}
