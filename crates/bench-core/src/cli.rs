//! From a command line to a benchmark and its request.

use crate::{Benchmark, Error, Options, Request, Result, write_manual};
use clap::{ArgMatches, Args, Command, FromArgMatches, parser::ValueSource};
use itertools::Itertools;
use libraries::{BuildInfo, Library};
use std::{ffi::OsString, path::Path};

/// A benchmark binary.
pub struct Program<R: 'static> {
    /// The program's name, and what it runs without a subcommand.
    pub root: Benchmark<R>,
    pub commands: Vec<Benchmark<R>>,
    /// What it runs when started through a link that bears an original's name.
    pub drop_ins: Vec<Benchmark<R>>,
    /// The back ends compiled in.
    pub backends: Vec<&'static str>,
    /// The linked library. It must not start the runtime.
    pub library: fn() -> Option<Library>,
    /// Options as an original spells them, which clap could not read, and as we do.
    pub respelt: &'static [(&'static str, &'static str)],
}

/// What a command line asks for.
pub(crate) enum Asked<'a, R: 'static> {
    Text(String),
    Run(&'a Benchmark<R>, Box<Request>),
}

impl<R> Program<R> {
    pub(crate) fn parse(&self, arguments: &[OsString]) -> Result<Asked<'_, R>> {
        let called = arguments.first().and_then(|path| Path::new(path).file_name());
        let drop_in = self.drop_ins.iter().find(|it| called.is_some_and(|name| name == it.name));
        let words = arguments.iter().map(|word| {
            let own = || Some((drop_in?.respell)(word.to_str()?)?.into());
            self.respell(word).or_else(own).unwrap_or(word.clone())
        });
        let matches = match self.command(drop_in).try_get_matches_from(words) {
            Err(help) if !help.use_stderr() => return Ok(Asked::Text(help.to_string())),
            matches => matches.map_err(usage_error)?,
        };
        let options = Options::from_arg_matches(&matches).map_err(usage_error)?;
        if options.build_info {
            return Ok(Asked::Text(self.build_info()));
        }
        if let Some(folder) = &options.write_docs {
            return write_manual(self.command(None), folder).map(|()| Asked::Text(String::new()));
        }
        let (benchmark, matches) = match matches.subcommand() {
            Some((name, own)) => {
                self.refuse_root_arguments(&matches, name)?;
                (self.commands.iter().find(|benchmark| benchmark.name == name), own)
            }
            None => (drop_in, &matches),
        };
        let benchmark = benchmark.unwrap_or(&self.root);
        let given = benchmark
            .all_axes()
            .into_iter()
            .filter_map(|axis| Some((axis.key(), axis.read(matches)?)));
        let drop_in = drop_in.map(|benchmark| benchmark.name);
        let request = Request { drop_in, options, given: given.collect(), ..Request::default() };
        Ok(Asked::Run(benchmark, Box::new(request)))
    }

    fn respell(&self, word: &OsString) -> Option<OsString> {
        let word = word.to_str()?;
        let (name, value) = word.split_at(word.find('=').unwrap_or(word.len()));
        let (_, ours) = self.respelt.iter().find(|(theirs, _)| *theirs == name)?;
        Some(format!("{ours}{value}").into())
    }

    fn command(&self, drop_in: Option<&Benchmark<R>>) -> Command {
        let command = match drop_in {
            // As with getopt_long, a unique prefix will do and the last of a repeated option wins.
            Some(benchmark) => command(benchmark).infer_long_args(true).args_override_self(true),
            None => command(&self.root).subcommands(self.commands.iter().map(command).map(signed)),
        };
        let about = command.get_about().cloned().unwrap_or_default();
        let command = Options::augment_args(command).about(about);
        signed(command).version(env!("CARGO_PKG_VERSION")).propagate_version(true)
    }

    /// The root's own options belong to the run without a subcommand.
    fn refuse_root_arguments(&self, matches: &ArgMatches, subcommand: &str) -> Result<()> {
        let is_given = |id: &str| matches.value_source(id) == Some(ValueSource::CommandLine);
        let mut options = self.root.all_axes().into_iter().filter_map(|axis| axis.arg());
        options.find(|option| is_given(option.get_id().as_str())).map_or(Ok(()), |option| {
            Err(Error::usage(format!(
                "--{} does not apply before '{subcommand}'; a benchmark's options follow its name",
                option.get_id()
            )))
        })
    }

    fn build_info(&self) -> String {
        let info = BuildInfo {
            program: self.root.name.to_owned(),
            version: env!("CARGO_PKG_VERSION").to_owned(),
            library: (self.library)(),
            backends: self.backends.iter().map(|&name| name.to_owned()).collect(),
            drop_ins: self.drop_ins.iter().map(|benchmark| benchmark.name.to_owned()).collect(),
        };
        serde_json::to_string_pretty(&info).expect("build information is plain data") + "\n"
    }
}

fn command<R>(benchmark: &Benchmark<R>) -> Command {
    let options =
        benchmark.all_axes().into_iter().filter_map(|axis| Some((axis.key(), axis.arg()?)));
    let mut first_spellings = std::collections::HashMap::new();
    let options = options.map(|(key, option)| {
        let first = first_spellings.entry(key).or_insert(option.get_id().clone());
        if first == option.get_id() { option } else { option.conflicts_with(&*first) }
    });
    let place = |option: &clap::Arg| {
        benchmark.help_order.iter().position(|&id| option.get_id() == id).unwrap_or(usize::MAX)
    };
    Command::new(benchmark.name).about(benchmark.about).args(options.sorted_by_key(place))
}

/// A negative number is then refused as a value, rather than as an unknown option.
fn signed(command: Command) -> Command {
    command.mut_args(|arg| {
        let takes_values = arg.get_action().takes_values();
        arg.allow_negative_numbers(takes_values)
    })
}

/// Clap's complaint and its tip, on one line.
pub fn usage_error(error: clap::Error) -> Error {
    let text = error.to_string();
    let lines = text.lines().map(str::trim).filter(|line| !line.is_empty());
    let lines =
        lines.take_while(|line| !line.starts_with("Usage:") && !line.starts_with("For more"));
    let line = lines.filter(|line| !line.starts_with("tip: to pass")).collect::<Vec<_>>().join(" ");
    let line = line.trim_start_matches("error: ").replace(" tip: ", "; ");
    let is_explained = error.kind() == clap::error::ErrorKind::ValueValidation;
    Error::usage(if is_explained { line } else { format!("{line}; see --help") })
}
