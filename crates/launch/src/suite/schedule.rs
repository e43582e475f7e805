//! This module orders the launches of a suite, and records how each of them ended.
//!
//! A *step* is one benchmark command, and a *set-up* is a configuration in which it runs. A *round*
//! launches each step once in each set-up.

use super::health::NodeHealth;
use super::progress::ProgressDisplay;
use super::steps::StepRecord;
use crate::CommandLine;
use crate::cli::print_line;
use crate::nodes::dead_hosts_option;
use crate::rounds::{LaunchIndex, PreparedLaunch, Schedule};
use crate::series::{LaunchSummary, ManifestWriter};
use crate::supervisor::{SupervisedCommand, SupervisedRun, Transcript};
use bench_core::{Error, Interrupts, Result};
use itertools::Itertools;
use std::ops::ControlFlow;

/// How many lines of a failed launch's output are shown. The log has all of them.
const FAILURE_OUTPUT_LINES: usize = 10;

/// The indices of all steps in the order of `round`. The set-ups of one step follow each other, and
/// a different one goes first in each round. Drift in the machine then affects them all alike.
pub fn order_of_round(records: &[StepRecord], round: usize) -> Vec<usize> {
    let mut order = (0..records.len()).collect_vec();
    let is_same_step = |&a: &usize, &b: &usize| records[a].step.name == records[b].step.name;
    for setups in order.chunk_by_mut(is_same_step) {
        setups.rotate_left(round % setups.len());
    }
    order
}

pub struct SuiteSchedule<'a> {
    records: &'a mut [StepRecord],
    manifest: &'a mut ManifestWriter,
    /// For each round, the steps that still have to run.
    rounds: Vec<Vec<usize>>,
    /// The suite's log. Without one, the benchmarks print to stdout.
    log: Option<Transcript>,
    progress: ProgressDisplay,
    /// The command of the running launch.
    current_line: CommandLine,
    health: NodeHealth,
    interrupts: &'a Interrupts,
    /// The hosts that have died since the first launch. Any such host ends the schedule.
    lost_hosts: Vec<String>,
}

impl<'a> SuiteSchedule<'a> {
    /// Plans `round_count` launches of each step. Launches that an earlier suite finished are added
    /// to `records` at once, and do not run again.
    pub fn new(
        records: &'a mut [StepRecord],
        manifest: &'a mut ManifestWriter,
        round_count: u32,
        log: Option<Transcript>,
        health: NodeHealth,
        interrupts: &'a Interrupts,
    ) -> Self {
        let mut rounds = Vec::new();
        let mut expected_seconds = Vec::new();
        for round in 0..round_count as usize {
            let mut unfinished = Vec::new();
            for step in order_of_round(records, round) {
                let record = &mut records[step];
                if record.line.is_err() {
                    continue;
                }
                if let Some(launch) = manifest.adopt_finished(LaunchIndex { round, step }) {
                    record.launches.push(launch);
                } else {
                    unfinished.push(step);
                    expected_seconds.push(record.seconds);
                }
            }
            rounds.push(unfinished);
        }
        let progress = ProgressDisplay::start(expected_seconds, log.is_some());
        Self {
            records,
            manifest,
            rounds,
            log,
            progress,
            current_line: CommandLine::default(),
            health,
            interrupts,
            lost_hosts: Vec::new(),
        }
    }

    /// Removes the progress bar from the terminal. Returns the hosts that died during the launches.
    pub fn finish(self) -> Vec<String> {
        self.progress.finish();
        self.lost_hosts
    }

    fn title(&self, index: LaunchIndex) -> String {
        let step = self.records[index.step].title();
        if self.rounds.len() == 1 {
            return step;
        }
        format!("{step}, launch {} of {}", index.round + 1, self.rounds.len())
    }

    /// Shows the command of a failed launch and the end of its output.
    fn show_failure(&self, output: &str) {
        let lines = output.lines().filter(|line| !line.trim().is_empty());
        let last_lines =
            lines.tail(FAILURE_OUTPUT_LINES).map(|line| format!("\n  {line}")).join("");
        self.progress.print_diagnostic(&format!("$ {}{last_lines}", self.current_line));
    }
}

impl Schedule for SuiteSchedule<'_> {
    fn steps_in_round(&mut self, round: usize) -> Option<Vec<usize>> {
        self.rounds.get(round).cloned()
    }

    fn prepare(&mut self, index: LaunchIndex) -> Result<PreparedLaunch> {
        let mut line = self.records[index.step].line.clone()?.whole;
        line = line.with(dead_hosts_option(self.manifest.dead_hosts()));
        let file = self.manifest.result_file(index);
        // The file exists only if the suite is resumed. Otherwise it has been archived.
        if file.exists() {
            line = line.arg("--resume");
        }
        let command = SupervisedCommand::new(line, vec!["--output".into(), file.into()]);
        self.current_line = command.user_line();

        let title = self.title(index);
        match &self.log {
            // People share the output folder, and the command may contain a secret.
            Some(log) => log.write_line(format!("\n== {title}")),
            None => print_line(format!("\n== {title}\n$ {}", self.current_line)),
        }
        self.progress.launch_started(&title);
        Ok(PreparedLaunch { command, transcript: self.log.clone() })
    }

    fn record(&mut self, index: LaunchIndex, mut run: SupervisedRun) -> Result<ControlFlow<()>> {
        let output = std::mem::take(&mut run.output);
        let launch = LaunchSummary::new(run);
        self.manifest.record(index, &launch);
        self.progress.launch_ended(&self.title(index), &launch);

        if launch.failure.as_ref().is_some_and(Error::is_breakdown) {
            let find_dead_hosts = || self.health.find_dead_hosts(self.interrupts);
            self.lost_hosts = self.progress.while_hidden(find_dead_hosts);
        }
        if !self.lost_hosts.is_empty() {
            self.records[index.step].launches.push(launch);
            return Ok(ControlFlow::Break(()));
        }

        // If a launch has cases, its error names the cause. Otherwise only its output can.
        let is_unexplained =
            launch.failure.is_some() && launch.cases.is_empty() && launch.signal_status.is_none();
        let is_first_failure = !self.records[index.step].has_failed();
        if is_unexplained && is_first_failure && self.log.is_some() {
            self.show_failure(&output);
        }
        self.records[index.step].launches.push(launch);
        Ok(ControlFlow::Continue(()))
    }
}
