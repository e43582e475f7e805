//! Running the launches, round after round.

use super::planning::LaunchCount;
use super::steps::StepRecord;
use super::{Options, estimate};
use crate::say;
use crate::series::{Launch, Progress, Show, brief};
use bench_core::Interrupts;
use itertools::Itertools;
use std::ffi::OsString;
use std::time::Instant;

/// One launch, by its places in the manifest. Both count from 0.
#[derive(Clone, Copy)]
pub struct Turn {
    pub step: usize,
    pub launch: usize,
}

/// Each round launches every step once. A step's set-ups follow each other, and another one goes
/// first in each round. A machine that drifts during the suite then affects them all alike.
pub fn turns(records: &[StepRecord], rounds: usize) -> Vec<Turn> {
    let places = (0..records.len()).collect_vec();
    let mut turns = Vec::new();
    for launch in 0..rounds {
        for setups in places.chunk_by(|&a, &b| records[a].step.name == records[b].step.name) {
            let rotated = setups.iter().cycle().skip(launch).take(setups.len());
            turns.extend(rotated.map(|&step| Turn { step, launch }));
        }
    }
    turns
}

/// Runs every launch that is not finished yet, and adds all launches to `records`.
pub fn run(
    records: &mut [StepRecord],
    progress: &mut Progress,
    options: &Options,
    count: LaunchCount,
    interrupts: &Interrupts,
) {
    let turns = unfinished_turns(records, progress, count);
    // A user who gives the benchmarks options sees all their results.
    let is_brief =
        options.brief && !options.quick && options.extra.is_empty() && options.plan.is_none();
    if is_brief {
        say(brief::NOTICE);
    }
    let costs = turns.iter().map(|turn| records[turn.step].seconds).collect_vec();
    let noun = if turns.len() == 1 { "launch" } else { "launches" };
    let duration = estimate::about(costs.iter().sum());
    say(format!("{} {noun} to run, which will take {duration}.", turns.len()));

    let started = Instant::now();
    for (done, &turn) in turns.iter().enumerate() {
        if interrupts.status().is_some() {
            break;
        }
        if done > 0 && turns[done - 1].launch < turn.launch {
            let pace = started.elapsed().as_secs_f64() / costs[..done].iter().sum::<f64>();
            let rest = pace * costs[done..].iter().sum::<f64>();
            say(format!("\nThe rest will take {}.", estimate::about(rest)));
        }
        let show = if count.is_short && turn.launch > 0 {
            Show::OnlyFailures
        } else if is_brief {
            Show::EveryOtherSize
        } else {
            Show::Everything
        };
        run_turn(&mut records[turn.step], turn, count, show, progress, interrupts);
    }
}

/// The turns that are left to run. Launches that an earlier suite finished join `records`.
fn unfinished_turns(
    records: &mut [StepRecord],
    progress: &mut Progress,
    count: LaunchCount,
) -> Vec<Turn> {
    let mut unfinished = Vec::new();
    for turn in turns(records, count.launches as usize) {
        let record = &mut records[turn.step];
        if record.line.is_err() {
            continue;
        }
        match progress.finished(turn.step, turn.launch) {
            Some(launch) => record.launches.push(launch),
            None => unfinished.push(turn),
        }
    }
    unfinished
}

fn run_turn(
    record: &mut StepRecord,
    turn: Turn,
    count: LaunchCount,
    show: Show,
    progress: &mut Progress,
    interrupts: &Interrupts,
) {
    let Ok(line) = &record.line else { return };
    let file = progress.file(turn.step, turn.launch);
    let mut line = line.whole.clone();
    // A file is there only if the suite is resumed. Otherwise it has been archived.
    if file.exists() {
        line = line.arg("--resume");
    }
    let arguments = [OsString::from("--output"), file.into()];

    let mut title = record.title();
    if count.launches > 1 {
        title += &format!(", launch {} of {}", turn.launch + 1, count.launches);
    }
    if show != Show::OnlyFailures {
        say(format!("\n== {title}\n$ {}", line.clone().with(&arguments)));
    }
    let launch = Launch::run(&line, &arguments, show, interrupts);
    progress.record(turn.step, turn.launch, &launch);
    if show == Show::OnlyFailures {
        say(format!("{title}: {}", launch.ending()));
    }
    record.launches.push(launch);
}
