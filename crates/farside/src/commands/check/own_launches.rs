//! This module launches the tests of a library's start-up and exit. Each of them is a whole program, so
//! it cannot run inside the launch that runs the other cases.

use super::args::Args;
use super::programs::CheckCommand;
use bench_core::own_launch::{LIST_OPTION, Launch, REPORT_PREFIX, Test};
use bench_core::{Interrupts, Result, parse};
use launch::supervisor::{Transcript, launch_once};
use results::variables::OPEN_MPI_KILL_DELAY;
use std::time::{Duration, SystemTime};

/// A launch has hung if it takes this long in addition to `--timeout`.
const LAUNCH_TIME: Duration = Duration::from_secs(15);

/// Start-up takes longer in a larger job, so each rank adds this much.
const LAUNCH_TIME_PER_RANK: Duration = Duration::from_millis(10);

/// A test that fails is launched again until it has failed twice, but at most this often in all.
const MAX_LAUNCHES: usize = 6;

pub struct OwnLauncher<'a> {
    pub command: &'a CheckCommand,
    pub args: &'a Args,
    pub transcript: &'a Transcript,
    pub interrupts: &'a Interrupts,
}

impl OwnLauncher<'_> {
    /// Launches each selected test. It starts no launch after the `deadline`.
    pub fn launch_all(&self, deadline: Option<SystemTime>) -> Result<Vec<Launch>> {
        let mut launches = Vec::new();
        for test in self.selected_tests()? {
            let mut failures = 0;
            for _ in 0..MAX_LAUNCHES {
                let is_late = deadline.is_some_and(|deadline| SystemTime::now() >= deadline);
                if is_late || self.interrupts.status().is_some() {
                    return Ok(launches);
                }
                let launch = self.launch(&test)?;
                failures += usize::from(launch.error.is_some());
                launches.push(launch);
                if failures != 1 {
                    break;
                }
            }
        }
        Ok(launches)
    }

    fn selected_tests(&self) -> Result<Vec<Test>> {
        let listing = self.command.listing().arg(format!("--{LIST_OPTION}"));
        let output = listing.command().output().map_err(|error| listing.start_error(&error))?;
        let lines = String::from_utf8_lossy(&output.stdout).into_owned();
        Ok(lines.lines().filter_map(|line| serde_json::from_str(line).ok()).collect())
    }

    pub fn launch(&self, test: &Test) -> Result<Launch> {
        let line = without_kill_delay(self.command.own_launch_line(test, self.args)?);
        let users_timeout = self.args.timeout.as_deref().and_then(|text| parse::time(text).ok());
        let timeout = users_timeout.unwrap_or_default()
            + LAUNCH_TIME
            + LAUNCH_TIME_PER_RANK * self.args.launch.rank_count() as u32;
        let launch = launch_once(&line, timeout, self.transcript, self.interrupts)?;
        let reported = launch.output.lines().filter_map(|line| line.split_once(REPORT_PREFIX));
        let report = reported.map(|(_, text)| text.to_owned()).collect();
        Ok(Launch { case_name: test.case_name.clone(), error: launch.error, report })
    }
}

/// By default, Open MPI waits for a second after every crash before it kills the other ranks.
pub fn without_kill_delay(line: launch::CommandLine) -> launch::CommandLine {
    line.set(OPEN_MPI_KILL_DELAY, std::env::var_os(OPEN_MPI_KILL_DELAY).unwrap_or("0".into()))
}
