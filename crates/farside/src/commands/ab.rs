//! `farside ab` runs two launch lines in random order until it is clear whether they differ.

use super::compare::VerdictArgs;
use super::launch_line::BenchmarkCommand;
use analysis::compare::Rounds;
use analysis::output::text;
use bench_core::{Error, Interrupts, Result};
use results::units::{figure, plural};
use std::path::PathBuf;
use std::time::{Duration, Instant};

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
    verdict: VerdictArgs,
}

/// After a signal it prints the rounds so far, and exits with the status that a shell expects.
pub fn run(args: &Args) -> Result<()> {
    let mut rounds = Rounds::new([&args.a, &args.b], args.verdict.options());
    let interrupts = Interrupts::catch()?;
    let started = Instant::now();
    let launched = launch_rounds(&mut rounds, args, &interrupts);
    text::show_progress("");
    let spent = figure(started.elapsed().as_secs_f64(), &results::Unit::Seconds);
    let exit_if_interrupted = || farside::exit_unless_0(interrupts.status().unwrap_or(0));
    if rounds.shared_cases() == 0 {
        launched?;
        exit_if_interrupted();
        if rounds.count() == 0 {
            let remedy = Rounds::HOW_TO_GET_MORE;
            return Err(Error::timed_out(format!(
                "the first round had not ended after {spent}; {remedy}"
            )));
        }
        let cause = rounds.mismatch_hints()?.into_iter().next().unwrap_or(rounds.example_cases());
        return Err(Error::usage(format!("the commands measure no case in common: {cause}")));
    }

    let cause = if launched.is_err() {
        "a launch failed"
    } else if rounds.is_clear() {
        "the answer is clear"
    } else if interrupts.status().is_some() {
        "interrupted"
    } else {
        "--max-time is spent"
    };
    eprintln!("Stopped after {} in {spent}: {cause}.", plural(rounds.count(), "round"));
    for hint in rounds.mismatch_hints()? {
        text::warn(&hint);
    }
    // The earlier rounds stand, but a run that was cut short must not pass a gate.
    let comparison = rounds.comparison()?;
    args.verdict.print(&comparison)?;
    launched?;
    exit_if_interrupted();
    args.verdict.gate(&comparison)
}

/// Launches rounds until the answer is clear, the time is up, or a signal comes.
fn launch_rounds(rounds: &mut Rounds, args: &Args, interrupts: &Interrupts) -> Result<()> {
    let scratch = tempfile::tempdir()
        .map_err(|error| Error::system(format!("cannot make a temporary folder: {error}")))?;
    let folder = args.output_dir.as_deref().unwrap_or(scratch.path());
    let mut commands = [
        BenchmarkCommand::new("A", &args.a, folder, scratch.path())?,
        BenchmarkCommand::new("B", &args.b, folder, scratch.path())?,
    ];
    let started = Instant::now();
    let give_up = || started.elapsed() >= args.max_time || interrupts.status().is_some();
    loop {
        // The stopping rule is valid only because the order is random.
        let order = if fastrand::bool() { [0, 1] } else { [1, 0] };
        let mut launches = [None, None];
        for side in order {
            launches[side] = commands[side].run(rounds.count() + 1, give_up)?;
        }
        let [Some(a), Some(b)] = launches else { return Ok(()) };
        rounds.add([a, b])?;
        let cases = plural(rounds.shared_cases(), "case");
        text::show_progress(&format!(
            "Round {}: {} of {cases} clear",
            rounds.count(),
            rounds.settled_cases()
        ));
        // A round that would be cut off is not worth starting.
        let end_of_next_round = started.elapsed().mul_f64(1.0 + 1.0 / rounds.count() as f64);
        if rounds.is_clear() || end_of_next_round > args.max_time {
            return Ok(());
        }
    }
}
