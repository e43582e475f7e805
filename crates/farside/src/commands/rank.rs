//! `farside rank` orders set-ups, or the values of an axis, for each range of sizes.

use super::format::Format;
use super::launch_line::BenchmarkCommand;
use analysis::dataset::{Inputs, Launch, ReadOptions, case_id};
use analysis::output::text;
use analysis::rank::{self, Field, Ranking};
use bench_core::{Error, ErrorKind, Interrupts, Result};
use farside::bail_usage;
use itertools::Itertools;
use std::path::PathBuf;

#[derive(clap::Args)]
pub struct Args {
    /// A file or folder for each set-up, or one folder in which labels or subfolders tell them apart
    #[arg(required_unless_present = "run", conflicts_with = "run")]
    results: Vec<PathBuf>,
    /// Order the values of this axis, such as sync, instead of set-ups
    #[arg(long, value_name = "AXIS", value_parser = case_id::axis)]
    by: Option<String>,
    /// A set-up's launch line, as for `ab`; may repeat. They are launched interleaved
    #[arg(long, value_name = "COMMAND")]
    run: Vec<String>,
    /// How often to launch each of those
    #[arg(long, value_name = "N", default_value = "7", conflicts_with = "results", value_parser = clap::value_parser!(u32).range(1..=1000))]
    launches: u32,
    /// Keep their result files, in DIR/a, DIR/b and so on. Rank 0 must be able to write there
    #[arg(long, value_name = "DIR", conflicts_with = "results")]
    output_dir: Option<PathBuf>,
    /// A lead up to this size is a tie. Where launches are too few, it alone decides
    #[arg(long, value_name = "PERCENT", value_parser = bench_core::parse::percent, allow_negative_numbers = true)]
    threshold: Option<f64>,
    /// Pool launches that differ only in their host names, as when each job gets other nodes
    #[arg(long, conflicts_with = "run")]
    pool_hosts: bool,
    /// What goes to standard output
    #[arg(long, value_enum, default_value = "table")]
    format: Format,
}

/// The launches of `--run`, and the first of them that failed.
struct Launched {
    inputs: Inputs,
    failure: Option<Error>,
}

/// After a signal it ranks what has been launched, and exits with the status that a shell expects.
pub fn run(args: &Args) -> Result<()> {
    let axis = args.by.as_deref();
    if args.run.is_empty() {
        let inputs = Inputs::read(&args.results, ReadOptions::default())?;
        return print_ranking(args, &Field::new(inputs, axis, args.pool_hosts)?);
    }
    if args.run.len() == 1 && axis.is_none() {
        bail_usage!("one command has nothing to beat; give --run again, or --by AXIS");
    }
    let interrupts = Interrupts::catch()?;
    let Launched { inputs, failure } = launch_rounds(args, &interrupts)?;
    // A scheduler may give each launch other hosts. The random order makes that harmless.
    let ranked =
        Field::of_sources(inputs, axis, true).and_then(|field| print_ranking(args, &field));
    farside::exit_unless_0(interrupts.status().unwrap_or(0));
    failure.map_or(ranked, Err)
}

fn print_ranking(args: &Args, field: &Field) -> Result<()> {
    args.format.print(&Ranking::new(field, args.threshold, &args.run)?, rank::text)
}

/// Launches every command once in each round. Each round has a new random order, so that drift in
/// the machine affects all commands alike. A command that crashes or hangs does not stop the others.
fn launch_rounds(args: &Args, interrupts: &Interrupts) -> Result<Launched> {
    let scratch = tempfile::tempdir()
        .map_err(|error| Error::system(format!("cannot make a temporary folder: {error}")))?;
    let names = ('A'..='Z').map(String::from).collect_vec();
    if args.run.len() > names.len() {
        bail_usage!(
            "--run is given {} times, and at most {}; `farside suite --plan` takes more",
            args.run.len(),
            names.len()
        );
    }
    let folder = args.output_dir.as_deref().unwrap_or(scratch.path());
    let mut commands = Vec::new();
    for (name, line) in names.iter().zip(&args.run) {
        commands.push(BenchmarkCommand::new(name, line, folder, scratch.path())?);
    }

    let mut launched = Launched { inputs: Inputs::default(), failure: None };
    let mut order = (0..commands.len()).collect_vec();
    for round in 1..=args.launches as usize {
        text::show_progress(&format!("Round {round} of {}", args.launches));
        fastrand::shuffle(&mut order);
        for &index in &order {
            let mut launch = match commands[index].run(round, || interrupts.status().is_some()) {
                Ok(Some(launch)) => launch,
                Ok(None) => continue,
                Err(error) if error.kind == ErrorKind::Usage => return Err(error),
                Err(error) => {
                    let mut launch =
                        commands[index].saved_launch(round).unwrap_or(Launch::default());
                    launch.supervisor_error = Some(error.message.clone());
                    launched.failure.get_or_insert(error);
                    launch
                }
            };
            launch.name = format!("launch {round} of {}", names[index]);
            launch.origin.source = names[index].clone();
            launched.inputs.launches.push(launch);
        }
    }
    text::show_progress("");
    launched.inputs.launches.sort_by(|one, other| one.origin.source.cmp(&other.origin.source));
    Ok(launched)
}
