//! `farside ab`: runs two launch lines in random order until their difference is clear.

use super::Judging;
use super::launch_line::LaunchLine;
use super::sequential::{Evidence, rounds_needed};
use super::side::Side;
use super::verdict::{self, Comparison};
use crate::analysis::text;
use bench_core::units::{figure, plural};
use bench_core::{Error, Interrupts, Result};
use std::collections::HashMap;
use std::io::{IsTerminal, stderr};
use std::path::PathBuf;
use std::time::{Duration, Instant};

/// Without `--threshold`, a case needs no more rounds once any change is within this share.
const NEGLIGIBLE: f64 = 0.02;

/// The arguments of `farside ab`.
#[derive(clap::Args)]
pub struct Args {
    /// The baseline's launch line, in quotes. `--output FILE` is appended, unless it says {output}
    #[arg(value_name = "COMMAND A")]
    a: String,
    /// The launch line to judge against it
    #[arg(value_name = "COMMAND B")]
    b: String,
    /// Stop after this long, even if the answer is not clear
    #[arg(long, value_name = "TIME", default_value = "60s", value_parser = bench_core::parse::time)]
    max_time: Duration,
    /// Keep the result files, in DIR/a and DIR/b. Rank 0 must be able to write there
    #[arg(long, value_name = "DIR")]
    output_dir: Option<PathBuf>,
    #[command(flatten)]
    judging: Judging,
}

/// The rounds so far.
struct Contest {
    sides: [Side; 2],
    evidence: HashMap<String, Evidence>,
    rounds: usize,
    negligible: f64,
    /// How many cases need no more rounds.
    settled: usize,
}

impl Contest {
    /// Takes in one launch of each command.
    fn add(&mut self, launches: [bench_core::results::Results; 2]) {
        let [a, b] = &mut self.sides;
        let counts = |side: &Side| side.cases.values().map(|case| case.values.len()).collect();
        let before: [Vec<usize>; 2] = [counts(a), counts(b)];
        for (side, launch) in [a, b].into_iter().zip(launches) {
            side.add(launch);
        }
        // Only figures of the same round make a pair.
        let fresh = |side: usize, name: &str| {
            let (index, _, case) = self.sides[side].cases.get_full(name)?;
            case.values.get(before[side].get(index).copied().unwrap_or(0)).copied()
        };
        let shared: Vec<_> = verdict::shared(&self.sides[0], &self.sides[1]).collect();
        self.rounds += 1;
        self.settled = 0;
        for (name, case, _) in &shared {
            let evidence = self.evidence.entry((*name).to_owned()).or_default();
            if let Some((a, b)) = fresh(0, name).zip(fresh(1, name)) {
                evidence.add(a, b, shared.len());
            }
            let negligible = case.measure.as_ref().map(|it| verdict::within(self.negligible, it));
            self.settled +=
                usize::from(negligible.is_some_and(|it| evidence.settled(it, shared.len())));
        }
    }

    fn is_clear(&self) -> bool {
        self.settled == self.evidence.len()
    }

    /// Plays rounds until the answer is clear, time is up, or a signal comes.
    fn play(
        &mut self,
        lines: &[LaunchLine; 2],
        limit: Duration,
        interrupts: &Interrupts,
    ) -> Result<()> {
        let started = Instant::now();
        let give_up = || started.elapsed() >= limit || interrupts.status().is_some();
        loop {
            let mut launches = [None, None];
            // The stopping rule is sound only because a coin decides this.
            for side in if fastrand::bool() { [0, 1] } else { [1, 0] } {
                launches[side] = lines[side].run(self.rounds + 1, give_up)?;
            }
            let [Some(a), Some(b)] = launches else { return Ok(()) };
            self.add([a, b]);
            if stderr().is_terminal() {
                let (rounds, settled, cases) = (self.rounds, self.settled, self.evidence.len());
                eprint!("\rRound {rounds}: {settled} of {} clear\x1b[K", plural(cases, "case"));
            }
            // A round that would be cut off is not worth starting.
            let next_end = started.elapsed().mul_f64(1.0 + 1.0 / self.rounds as f64);
            if self.is_clear() || next_end > limit {
                return Ok(());
            }
        }
    }
}

/// Runs `farside ab`. After a signal it prints what it has, and exits as a shell expects.
pub fn run(args: &Args) -> Result<()> {
    match contend(args)? {
        Some(status) => std::process::exit(status.into()),
        None => Ok(()),
    }
}

/// Gives the status that stands for the signal that ended the contest, if one did.
fn contend(args: &Args) -> Result<Option<u8>> {
    let scratch = tempfile::tempdir()
        .map_err(|error| Error::system(format!("cannot make a temporary folder: {error}")))?;
    let folder = args.output_dir.as_deref().unwrap_or(scratch.path());
    let lines = [
        LaunchLine::new("A", &args.a, folder, scratch.path())?,
        LaunchLine::new("B", &args.b, folder, scratch.path())?,
    ];
    let mut contest = Contest {
        sides: [Side::new("A", args.a.clone()), Side::new("B", args.b.clone())],
        evidence: HashMap::new(),
        rounds: 0,
        negligible: args.judging.threshold.unwrap_or(NEGLIGIBLE),
        settled: 0,
    };
    let interrupts = Interrupts::catch()?;
    let started = Instant::now();
    let played = contest.play(&lines, args.max_time, &interrupts);
    if stderr().is_terminal() {
        eprint!("\r\x1b[K");
    }
    let Contest { sides: [a, b], evidence, rounds, .. } = &contest;
    let spent = figure(started.elapsed().as_secs_f64(), "s");
    if evidence.is_empty() {
        played?;
        return match (interrupts.status(), rounds) {
            (Some(status), _) => Ok(Some(status)),
            (None, 0) => Err(Error::timed_out(format!(
                "the first round had not ended after {spent}; raise --max-time or shorten the launches"
            ))),
            (None, _) => {
                let [a, b] = [a, b].map(|side| text::abridged(side.cases.keys(), 1));
                Err(Error::usage(format!(
                    "the commands measure no case in common: A has {a}; B has {b}"
                )))
            }
        };
    }
    let cause = match interrupts.status() {
        _ if played.is_err() => "a launch failed",
        _ if contest.is_clear() => "the answer is clear",
        Some(_) => "interrupted",
        None => "--max-time is spent",
    };
    eprintln!("Stopped after {} in {spent}: {cause}.", plural(*rounds, "round"));

    let cases = evidence.len();
    let estimate = |name: &str| evidence.get(name)?.estimate(cases);
    let comparison =
        Comparison::new([a, b], args.judging.threshold, rounds_needed(cases), estimate);
    let more = "raise --max-time or shorten the launches";
    // The earlier rounds stand, but a run that was cut short must not pass a gate.
    args.judging.print(&comparison, more)?;
    played?;
    match interrupts.status() {
        None => args.judging.gate(&comparison, more).map(|()| None),
        status => Ok(status),
    }
}
