//! `farside compare` says which cases are faster or slower in one set of results than in another.

use super::format::Format;
use analysis::compare::{self, Comparison, Gate, Side};
use analysis::dataset::case_id;
use bench_core::Result;
use std::path::PathBuf;

#[derive(clap::Args)]
pub struct Args {
    /// The baseline: a result file, or a folder of several launches
    old: PathBuf,
    /// The results to compare with the baseline: a file or a folder
    new: PathBuf,
    /// Pool launches that differ only in their host names, as when each CI job gets another machine
    #[arg(long)]
    pool_hosts: bool,
    #[command(flatten)]
    verdict: VerdictArgs,
}

/// The options that `compare` and `ab` share.
#[derive(clap::Args)]
pub struct VerdictArgs {
    /// Ignore changes of up to this size. With too few launches for a statistical test, only this
    /// threshold decides
    #[arg(long, value_name = "PERCENT", value_parser = bench_core::parse::percent, allow_negative_numbers = true)]
    threshold: Option<f64>,
    /// Exit with 5 if a case is slower or newly fails, or a run is incomplete, and with 2 if no verdict is possible
    #[arg(long)]
    fail_on_regression: bool,
    /// Like --fail-on-regression, but also exit with 5 if a case is undecided or missing from the
    /// new results
    #[arg(long)]
    strict: bool,
    /// A parameter in which the two sides differ, such as window_kind. It is ignored when cases are
    /// matched
    #[arg(long, value_name = "AXIS", value_parser = case_id::axis)]
    by: Option<String>,
    /// Format of standard output
    #[arg(long, value_enum, default_value = "table")]
    format: Format,
}

impl VerdictArgs {
    pub fn options(&self) -> compare::Options {
        compare::Options { threshold: self.threshold, by: self.by.clone() }
    }

    pub fn print(&self, comparison: &Comparison) -> Result<()> {
        self.format.print(comparison, compare::text)
    }

    pub fn gate(&self, comparison: &Comparison) -> Result<()> {
        if self.strict {
            Gate::Strict.check(comparison)
        } else if self.fail_on_regression {
            Gate::FailOnRegression.check(comparison)
        } else {
            Ok(())
        }
    }
}

pub fn run(args: &Args) -> Result<()> {
    // Reading takes most of the time for large files, so the two sides are read at once.
    let (old, new) = std::thread::scope(|scope| {
        let old = scope.spawn(|| Side::read("old", &args.old, args.pool_hosts));
        let new = Side::read("new", &args.new, args.pool_hosts);
        (old.join().expect("reading does not panic"), new)
    });
    let sides = [old?, new?];
    for side in &sides {
        side.dataset.warn_about_problems();
    }
    let comparison = Comparison::of(sides.each_ref(), &args.verdict.options())?;
    args.verdict.print(&comparison)?;
    args.verdict.gate(&comparison)
}
