//! From a command line to a benchmark that can be asked for its plan.

mod manual;
mod options;

pub use manual::write_manual;
pub use options::Format;
pub(crate) use options::{DEFAULT_TIMEOUT, Options};

use crate::build_info::{BuildInfo, Library};
use crate::{Benchmark, Error, Plan, Request, Result, Runtime};
use clap::{ArgMatches, Args, Command, FromArgMatches, parser::ValueSource};
use std::{ffi::OsString, path::Path, process::ExitCode};

type Planner<R> = Box<dyn Fn(&Request) -> Result<Plan<R>>>;

/// A benchmark under a name: a program's own, a subcommand's, or an original's.
pub struct Entry<R: Runtime> {
    name: &'static str,
    about: &'static str,
    add_arguments: fn(Command) -> Command,
    read_arguments: fn(&ArgMatches) -> Result<Planner<R>, clap::Error>,
}

impl<R: Runtime> Entry<R> {
    /// `about` is the first line of its help.
    pub fn of<B: Benchmark<Runtime = R>>(name: &'static str, about: &'static str) -> Self {
        Self {
            name,
            about,
            add_arguments: B::augment_args,
            read_arguments: |matches| {
                let benchmark = B::from_arg_matches(matches)?;
                Ok(Box::new(move |request| benchmark.plan(request)))
            },
        }
    }

    fn command(&self) -> Command {
        (self.add_arguments)(Command::new(self.name)).about(self.about).long_about(None)
    }
}

/// A benchmark binary.
pub struct Program<R: Runtime> {
    /// The program's name, and what it runs without a subcommand.
    pub root: Entry<R>,
    /// Its subcommands.
    pub commands: Vec<Entry<R>>,
    /// What it runs when started through a link that bears an original's name.
    pub drop_ins: Vec<Entry<R>>,
    /// The back ends compiled in.
    pub backends: Vec<&'static str>,
    /// The linked library. It must not start the runtime.
    pub library: fn() -> Option<Library>,
    /// Rewrites an argument that clap could not read as an original spells it.
    pub respell: fn(&str) -> Option<String>,
}

/// What a command line asks for.
pub(crate) enum Asked<R: Runtime> {
    Text(String),
    Run(Box<Invocation<R>>),
}

pub(crate) struct Invocation<R: Runtime> {
    pub options: Options,
    pub drop_in: Option<&'static str>,
    pub planner: Planner<R>,
}

impl<R: Runtime> Invocation<R> {
    pub fn format(&self) -> Format {
        let default = if self.drop_in.is_some() { Format::Classic } else { Format::Table };
        self.options.format.unwrap_or(default)
    }
}

impl<R: Runtime> Program<R> {
    /// A program with nothing but its root; set the other fields as needed.
    pub fn new(root: Entry<R>) -> Self {
        let (commands, drop_ins, backends) = (Vec::new(), Vec::new(), Vec::new());
        Self { root, commands, drop_ins, backends, library: || None, respell: |_| None }
    }

    /// Runs the process's command line.
    pub fn main(&self) -> ExitCode {
        ExitCode::from(crate::job::run(self, std::env::args_os().collect()))
    }

    /// The plan for a command line on `ranks` ranks of `cpus` CPUs, with nothing started.
    pub fn plan(&self, arguments: &[&str], ranks: usize, cpus: usize) -> Result<Plan<R>> {
        match self.parse(&arguments.iter().map(OsString::from).collect::<Vec<_>>())? {
            Asked::Run(invocation) => crate::job::plan(&invocation, ranks, cpus),
            Asked::Text(text) => Err(Error::usage(text)),
        }
    }

    pub(crate) fn name(&self) -> &'static str {
        self.root.name
    }

    pub(crate) fn parse(&self, arguments: &[OsString]) -> Result<Asked<R>> {
        let called = arguments.first().and_then(|path| Path::new(path).file_name());
        let drop_in =
            self.drop_ins.iter().find(|entry| called.is_some_and(|name| name == entry.name));
        let respelt = arguments.iter().map(|argument| {
            argument
                .to_str()
                .and_then(self.respell)
                .map_or_else(|| argument.clone(), OsString::from)
        });
        let matches = match self.command(drop_in).try_get_matches_from(respelt) {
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
        let (entry, matches) = match matches.subcommand() {
            Some((name, own)) => {
                self.refuse_root_arguments(&matches, name)?;
                (self.commands.iter().find(|entry| entry.name == name), own)
            }
            None => (drop_in, &matches),
        };
        let planner = (entry.unwrap_or(&self.root).read_arguments)(matches).map_err(usage_error)?;
        let drop_in = drop_in.map(|entry| entry.name);
        Ok(Asked::Run(Box::new(Invocation { options, drop_in, planner })))
    }

    fn command(&self, drop_in: Option<&Entry<R>>) -> Command {
        // A negative number is then refused as a value, rather than as an unknown option.
        let signed = |command: Command| {
            command.mut_args(|arg| {
                let takes_values = arg.get_action().takes_values();
                arg.allow_negative_numbers(takes_values)
            })
        };
        let command = match drop_in {
            // As with getopt_long, a unique prefix will do and the last of a repeated option wins.
            Some(entry) => entry.command().infer_long_args(true).args_override_self(true),
            None => {
                self.root.command().subcommands(self.commands.iter().map(|e| signed(e.command())))
            }
        };
        let about = command.get_about().cloned().unwrap_or_default();
        let command = Options::augment_args(command.next_help_heading(None)).about(about);
        signed(command).version(env!("CARGO_PKG_VERSION")).propagate_version(true)
    }

    /// The root's own options belong to the run without a subcommand.
    fn refuse_root_arguments(&self, matches: &ArgMatches, subcommand: &str) -> Result<()> {
        let root = self.root.command();
        let is_given = |id: &str| matches.value_source(id) == Some(ValueSource::CommandLine);
        match root.get_arguments().find(|argument| is_given(argument.get_id().as_str())) {
            Some(argument) => Err(Error::usage(format!(
                "--{} does not apply before '{subcommand}'; a benchmark's options follow its name",
                argument.get_long().unwrap_or(argument.get_id().as_str())
            ))),
            None => Ok(()),
        }
    }

    fn build_info(&self) -> String {
        let info = BuildInfo {
            program: self.name().to_owned(),
            version: env!("CARGO_PKG_VERSION").to_owned(),
            library: (self.library)(),
            backends: self.backends.iter().map(|&name| name.to_owned()).collect(),
            drop_ins: self.drop_ins.iter().map(|entry| entry.name.to_owned()).collect(),
        };
        serde_json::to_string_pretty(&info).expect("build information is plain data") + "\n"
    }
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
