//! This module launches a program once, for a program that keeps no log of its cases.

use super::errors::describe_death;
use super::{ProcessTree, Transcript, status_number};
use crate::CommandLine;
use bench_core::{Error, Interrupts, Result};
use std::time::{Duration, Instant};

pub struct SingleLaunch {
    /// How the launch ended, unless its status was 0.
    pub error: Option<Error>,
    /// What the launch printed.
    pub output: String,
}

/// Ends the launch if it takes longer than `timeout`, or if a signal arrives.
pub fn launch_once(
    line: &CommandLine,
    timeout: Duration,
    transcript: &Transcript,
    interrupts: &Interrupts,
) -> Result<SingleLaunch> {
    transcript.write_line(format!("$ {line}"));
    let output_start = transcript.end_offset();
    let mut process = line.command();
    transcript.capture(&mut process).map_err(|error| line.start_error(&error))?;
    let started = Instant::now();
    let mut job = ProcessTree::start(&mut process)?;
    let status = job.wait_until(|| interrupts.status().is_some() || started.elapsed() > timeout);
    job.end();
    let error = match status.map(status_number) {
        Some(0) => None,
        Some(status) => Some(describe_death(status as u8)),
        None => {
            let seconds = timeout.as_secs();
            Some(Error::timed_out(format!(
                "timed out: the program had not ended after {seconds} s"
            )))
        }
    };
    Ok(SingleLaunch { error, output: transcript.text_from(output_start) })
}
