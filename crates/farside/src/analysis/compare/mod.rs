//! `farside compare` and `farside ab`: did it get slower? The launch is the unit of evidence.

pub mod ab;
mod launch_line;
#[cfg(test)]
mod noise;
mod permutation;
mod print;
mod sequential;
mod side;
mod verdict;

use super::text::{self, Style};
use bench_core::Result;
use side::Side;
use std::collections::HashMap;
use std::path::PathBuf;
use verdict::Comparison;

/// The chance that a comparison of equals calls any of its cases changed.
const FALSE_ALARMS: f64 = 0.01;

/// What the launches say about one case, on the scale where a change adds.
#[derive(Clone, Copy, Debug)]
struct Estimate {
    old: f64,
    new: f64,
    change: f64,
    /// Holds for all cases at once. None where the launches are too few.
    interval: Option<(f64, f64)>,
}

/// The arguments of `farside compare`.
#[derive(clap::Args)]
pub struct Args {
    /// The baseline: a result file, or a folder of several launches
    old: PathBuf,
    /// What to judge against it: a file or a folder
    new: PathBuf,
    #[command(flatten)]
    judging: Judging,
}

/// The options that `compare` and `ab` share.
#[derive(clap::Args)]
struct Judging {
    /// Ignore changes up to this size. Where launches are too few, it alone decides
    #[arg(long, value_name = "PERCENT", value_parser = bench_core::parse::percent, allow_negative_numbers = true)]
    threshold: Option<f64>,
    /// Exit with 5 if a case is slower or newly fails, and with 2 if no verdict is possible
    #[arg(long)]
    fail_on_regression: bool,
    /// What goes to standard output
    #[arg(long, value_enum, default_value = "table")]
    format: Format,
}

#[derive(Clone, Copy, clap::ValueEnum)]
enum Format {
    Table,
    Json,
    Markdown,
}

impl Judging {
    /// `more` says how to get more launches.
    fn print(&self, comparison: &Comparison, more: &str) -> Result<()> {
        text::print(|out| match self.format {
            Format::Table => print::write(comparison, Style::Terminal, more, out),
            Format::Markdown => print::write(comparison, Style::Markdown, more, out),
            Format::Json => text::json(out, comparison),
        })
    }

    fn gate(&self, comparison: &Comparison, more: &str) -> Result<()> {
        if self.fail_on_regression { comparison.gate(more) } else { Ok(()) }
    }
}

/// Runs `farside compare`.
pub fn run(args: &Args) -> Result<()> {
    // Reading is most of the time that large files take.
    let (old, new) = std::thread::scope(|scope| {
        let old = scope.spawn(|| Side::read("old", &args.old));
        let new = Side::read("new", &args.new);
        (old.join().expect("reading does not panic"), new)
    });
    let (old, new) = (old?, new?);
    let (names, cases): (Vec<_>, Vec<_>) = verdict::shared(&old, &new)
        .map(|(name, old, new)| {
            let benchmark = &old.benchmark;
            (
                name,
                permutation::Case { benchmark, old: old.values.clone(), new: new.values.clone() },
            )
        })
        .unzip();
    let estimates: HashMap<_, _> = names.into_iter().zip(permutation::estimate(&cases)).collect();
    let needed = permutation::launches_needed();
    let estimate = |name: &str| estimates.get(name).copied();
    let comparison = Comparison::new([&old, &new], args.judging.threshold, needed, estimate);
    let more = format!("`farside suite --launches {needed}` makes them");
    args.judging.print(&comparison, &more)?;
    args.judging.gate(&comparison, &more)
}
