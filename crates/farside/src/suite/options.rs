//! The suite's command line, which `cargo xtask suite` shares.

use super::steps::{STEPS, Step};
use crate::BENCHMARKS;
use crate::launch::Placement;
use bench_core::{Error, Result};
use clap::builder::PossibleValuesParser;
use std::ffi::OsString;
use std::path::PathBuf;

/// What to run, where, and how often.
#[derive(Clone, Debug, clap::Args)]
#[command(args_override_self = true)]
pub struct Options {
    /// Fewer cases and shorter budgets: enough to see that everything works
    #[arg(long)]
    pub quick: bool,
    /// Where the results and the report go; an earlier suite's files move to DIR/earlier
    #[arg(long, value_name = "DIR", default_value = "results")]
    pub output_dir: PathBuf,
    /// Launch each benchmark this often, in rounds; `farside compare` needs several launches
    #[arg(long, value_name = "N", default_value_t = 1, value_parser = clap::value_parser!(u32).range(1..=1000))]
    pub launches: u32,
    /// Run only these programs or steps
    #[arg(long, value_name = "LIST", value_delimiter = ',', value_parser = names())]
    pub only: Vec<String>,
    /// Where the ranks go.
    #[command(flatten)]
    pub placement: Placement,
    /// Options for every benchmark, such as --label or --timeout
    #[arg(last = true, value_name = "OPTIONS")]
    pub extra: Vec<OsString>,
}

fn names() -> PossibleValuesParser {
    PossibleValuesParser::new(BENCHMARKS.into_iter().chain(STEPS.iter().map(|step| step.name)))
}

impl Options {
    /// Refuses what cannot work, before anything is built or run.
    pub fn check(&self) -> Result<()> {
        self.placement.check()?;
        match self.placement.rank_count() {
            ranks if ranks % 2 == 1 => Err(Error::usage(format!(
                "the suite runs pairs of ranks, and {ranks} is odd; give an even --ranks"
            ))),
            _ => Ok(()),
        }
    }

    /// The arguments that give these options.
    pub fn words(&self) -> Vec<OsString> {
        let Placement { ranks, hosts, launcher } = &self.placement;
        let list = |items: &[String]| (!items.is_empty()).then(|| items.join(",").into());
        let valued: [(&str, Option<OsString>); 6] = [
            ("--output-dir=", Some(self.output_dir.clone().into())),
            ("--launches=", (self.launches > 1).then(|| self.launches.to_string().into())),
            ("--only=", list(&self.only)),
            ("--ranks=", ranks.map(|ranks| ranks.to_string().into())),
            ("--hosts=", list(hosts)),
            ("--launcher=", launcher.clone().map(Into::into)),
        ];
        let word =
            |(name, value): (&str, Option<_>)| Some([name.into(), value?].into_iter().collect());
        let mut words: Vec<OsString> = valued.into_iter().filter_map(word).collect();
        words.extend(self.quick.then(|| "--quick".into()));
        words.extend((!self.extra.is_empty()).then(|| "--".into()));
        [words, self.extra.clone()].concat()
    }

    /// The steps that are asked for.
    pub(super) fn steps(&self) -> impl Iterator<Item = &'static Step> {
        let named = |name: &str| self.only.iter().any(|only| only == name);
        STEPS
            .iter()
            .filter(move |step| self.only.is_empty() || named(step.name) || named(step.program))
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use clap::{Args, Command, FromArgMatches};

    #[test]
    fn every_option_survives_being_passed_on() {
        let command = Options::augment_args(Command::new("suite").no_binary_name(true));
        let text = "'--output-dir=a b' --launches=3 --only=gups,rma-rate --ranks=4 --hosts=a,b \
                    '--launcher=go {hosts}' --quick -- --label x";
        let words: Vec<_> = shlex::split(text).unwrap().into_iter().map(OsString::from).collect();
        assert_eq!(command.get_arguments().count(), 8, "a new option belongs in `words` too");
        let options = Options::from_arg_matches(&command.get_matches_from(&words)).unwrap();
        assert_eq!(options.words(), words);
    }
}
