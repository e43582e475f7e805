//! The suite's command line, which `cargo xtask suite` shares.

use super::plan::{Plan, Step};
use crate::bail_usage;
use crate::launch::LaunchOptions;
use crate::series::names::MOST_LAUNCHES;
use bench_core::Result;
use itertools::Itertools;
use std::ffi::{OsStr, OsString};
use std::path::PathBuf;

/// What to run, where, and how often.
#[derive(Clone, Debug, clap::Args)]
#[command(args_override_self = true)]
pub struct Options {
    /// Run the benchmarks and set-ups of this TOML file
    #[arg(long, value_name = "FILE")]
    pub plan: Option<PathBuf>,
    /// Print the built-in plan, to copy and change
    #[arg(long, conflicts_with = "plan")]
    pub print_plan: bool,
    /// Keep what DIR holds of this suite, and run only the rest
    #[arg(long)]
    pub resume: bool,
    /// Fewer cases and shorter budgets: enough to see that everything works
    #[arg(long)]
    pub quick: bool,
    /// Where the results and the report go; an earlier suite's files move to DIR/earlier
    #[arg(long, value_name = "DIR", default_value = "results")]
    pub output_dir: PathBuf,
    /// Launch each benchmark this often, in rounds, each time with its full budget [default: the plan's; the built-in suite has 5 short launches, or 1 with --quick]
    #[arg(long, value_name = "N", value_parser = clap::value_parser!(u32).range(1..=i64::from(MOST_LAUNCHES)))]
    pub launches: Option<u32>,
    /// Run only these programs or steps; --print-plan names the steps
    #[arg(long, value_name = "LIST", value_delimiter = ',')]
    pub only: Vec<String>,
    /// Show every other size of each sweep
    #[arg(long, hide = true)]
    pub brief: bool,
    #[command(flatten)]
    pub launch: LaunchOptions,
    /// Options for every benchmark, such as --label or --timeout
    #[arg(last = true, value_name = "OPTIONS")]
    pub extra: Vec<OsString>,
}

impl Options {
    /// Reads the plan. It refuses what cannot work, before anything is built or run.
    pub fn check(&self) -> Result<Plan> {
        self.launch.check()?;
        let plan = Plan::read(self.plan.as_deref())?;
        let ranks = self.launch.rank_count();
        if ranks % 2 == 1 && self.plan.is_none() {
            bail_usage!("the suite runs pairs of ranks, and {ranks} is odd; give an even --ranks");
        }
        let names = plan.steps.iter().flat_map(|step| [&step.program, &step.name]);
        let names = names.unique().collect_vec();
        if let Some(unknown) = self.only.iter().find(|name| !names.contains(name)) {
            bail_usage!("--only '{unknown}' is not one of {}", names.iter().join(", "));
        }
        Ok(plan)
    }

    /// Whether `--only` lets this step run.
    pub(super) fn selects(&self, step: &Step) -> bool {
        self.only.is_empty() || self.only.contains(&step.name) || self.only.contains(&step.program)
    }

    /// The arguments that give these options.
    pub fn words(&self) -> Vec<OsString> {
        let LaunchOptions { ranks, hosts, launcher, launcher_options, dry_run } = &self.launch;
        let mut words = vec![joined("--output-dir", &self.output_dir)];
        if let Some(plan) = &self.plan {
            words.push(joined("--plan", plan));
        }
        if let Some(launches) = self.launches {
            words.push(joined("--launches", launches.to_string()));
        }
        if !self.only.is_empty() {
            words.push(joined("--only", self.only.join(",")));
        }
        if let Some(ranks) = ranks {
            words.push(joined("--ranks", ranks.to_string()));
        }
        if !hosts.is_empty() {
            words.push(joined("--hosts", hosts.join(",")));
        }
        if let Some(launcher) = launcher {
            words.push(joined("--launcher", launcher));
        }
        if let Some(launcher_options) = launcher_options {
            words.push(joined("--launcher-options", launcher_options));
        }
        for (flag, is_set) in [
            ("--dry-run", *dry_run),
            ("--print-plan", self.print_plan),
            ("--resume", self.resume),
            ("--quick", self.quick),
            ("--brief", self.brief),
        ] {
            if is_set {
                words.push(flag.into());
            }
        }
        if !self.extra.is_empty() {
            words.push("--".into());
            words.extend(self.extra.iter().cloned());
        }
        words
    }
}

/// An option and its value as one word, so that the value may begin with a dash.
fn joined(option: &str, value: impl AsRef<OsStr>) -> OsString {
    OsString::from_iter([option.as_ref(), "=".as_ref(), value.as_ref()])
}

#[cfg(test)]
mod tests {
    use super::*;
    use clap::{Args, Command, FromArgMatches};

    #[test]
    fn every_option_survives_being_passed_on() {
        let command = Options::augment_args(Command::new("suite").no_binary_name(true));
        let text = "'--output-dir=a b' --plan=p --launches=3 --only=gups,rma-rate --ranks=4 --hosts=a,b \
                    '--launcher=go {hosts}' --launcher-options=-v --dry-run --resume --quick --brief -- --label x";
        let words: Vec<_> = shlex::split(text).unwrap().into_iter().map(OsString::from).collect();
        assert_eq!(command.get_arguments().count(), 14, "a new option belongs in `words` too");
        let options = Options::from_arg_matches(&command.get_matches_from(&words)).unwrap();
        assert_eq!(options.words(), words);
    }
}
