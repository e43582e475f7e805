//! This module parses a program's command line into one of its benchmarks and a [`Request`].
//!
//! An *axis* is a parameter whose option takes a list of values. A *drop-in* is a benchmark that
//! imitates another tool, and is selected by the name under which the program is started. The
//! *classic* format is that tool's own table.

use crate::{Benchmark, Error, Format, Options, Request, Result, write_manual};
use clap::parser::ValueSource;
use clap::{Arg, ArgMatches, Args, Command, FromArgMatches};
use libraries::{BuildInfo, LinkedLibrary};
use std::collections::HashMap;
use std::ffi::OsString;
use std::path::Path;

/// A benchmark program.
pub struct Program<R: 'static> {
    /// The program's name, and the benchmark that it runs without a subcommand.
    pub root: Benchmark<R>,
    /// The benchmarks that are its subcommands.
    pub commands: Vec<Benchmark<R>>,
    /// The benchmarks that it runs when it is started through a link with a drop-in name, such as
    /// `osu_put_bw`.
    pub drop_ins: Vec<Benchmark<R>>,
    /// The back ends that are compiled in.
    pub backends: Vec<&'static str>,
    /// Identifies the linked library. It must not start the runtime.
    pub library: fn() -> Option<LinkedLibrary>,
    /// Each entry has another tool's spelling of an option, which clap cannot parse, and then the
    /// spelling that replaces it.
    pub option_aliases: &'static [(&'static str, &'static str)],
}

/// What a command line asks the program to do.
pub(crate) enum ParsedCommand<'a, R: 'static> {
    /// Print this text, such as the help, and exit.
    Text(String),
    Run(&'a Benchmark<R>, Box<Request>),
}

impl<R> Program<R> {
    /// A program with one benchmark, and no subcommands, drop-ins, back ends or library.
    pub fn new(root: Benchmark<R>) -> Self {
        Self {
            root,
            commands: Vec::new(),
            drop_ins: Vec::new(),
            backends: Vec::new(),
            library: || None,
            option_aliases: &[],
        }
    }

    pub(crate) fn parse(&self, arguments: &[OsString]) -> Result<ParsedCommand<'_, R>> {
        let drop_in = self.find_drop_in(arguments);
        let arguments = arguments.iter().map(|argument| self.translate(argument, drop_in));
        let matches = match self.command(drop_in).try_get_matches_from(arguments) {
            Ok(matches) => matches,
            // Clap returns the help and the version as errors that belong on stdout.
            Err(text) if !text.use_stderr() => return Ok(ParsedCommand::Text(text.to_string())),
            Err(error) => return Err(usage_error(error)),
        };
        let options = Options::from_arg_matches(&matches).map_err(usage_error)?;
        if options.build_info {
            return Ok(ParsedCommand::Text(self.build_info()));
        }
        if let Some(folder) = &options.write_docs {
            write_manual(self.command(None), folder)?;
            return Ok(ParsedCommand::Text(String::new()));
        }

        let mut benchmark = drop_in.unwrap_or(&self.root);
        let mut benchmark_matches = &matches;
        if let Some((name, subcommand_matches)) = matches.subcommand() {
            self.refuse_root_options(&matches, name)?;
            let subcommand = self.commands.iter().find(|command| command.name == name);
            benchmark = subcommand.expect("clap accepts only the declared subcommands");
            benchmark_matches = subcommand_matches;
        }

        let mut request = Request { options, ..Request::default() };
        if request.options.backend.is_none() {
            request.options.backend = benchmark.default_backend.map(str::to_owned);
        }
        for axis in benchmark.all_axes() {
            if let Some(values) = axis.read(benchmark_matches) {
                request.given.insert(axis.key(), values);
            }
        }
        if let Some(drop_in) = drop_in {
            apply_drop_in_defaults(&mut request, drop_in.name);
        }
        Ok(ParsedCommand::Run(benchmark, Box::new(request)))
    }

    /// Returns the drop-in under whose name the program was started, if there is one.
    fn find_drop_in(&self, arguments: &[OsString]) -> Option<&Benchmark<R>> {
        let program_name = Path::new(arguments.first()?).file_name()?;
        self.drop_ins.iter().find(|benchmark| program_name == benchmark.name)
    }

    /// Rewrites an argument that is in another tool's syntax so that clap can parse it.
    fn translate(&self, argument: &OsString, drop_in: Option<&Benchmark<R>>) -> OsString {
        let Some(text) = argument.to_str() else { return argument.clone() };
        let (name, value) = text.split_at(text.find('=').unwrap_or(text.len()));
        for (foreign_name, own_name) in self.option_aliases {
            if name == *foreign_name {
                return format!("{own_name}{value}").into();
            }
        }
        match drop_in.and_then(|benchmark| (benchmark.rewrite_argument)(text)) {
            Some(translated) => translated.into(),
            None => argument.clone(),
        }
    }

    fn command(&self, drop_in: Option<&Benchmark<R>>) -> Command {
        let command = match drop_in {
            // As in getopt_long, a unique prefix is enough, and the last of a repeated option wins.
            Some(benchmark) => {
                command_for(benchmark).infer_long_args(true).args_override_self(true)
            }
            None => {
                let subcommands = self.commands.iter().map(command_for).map(allow_negative_values);
                command_for(&self.root).subcommands(subcommands)
            }
        };
        // Adding the common options resets the command's description.
        let about = command.get_about().cloned().unwrap_or_default();
        let command = Options::augment_args(command).about(about);
        allow_negative_values(command).version(env!("CARGO_PKG_VERSION")).propagate_version(true)
    }

    /// The root benchmark's own options apply only when there is no subcommand.
    fn refuse_root_options(&self, matches: &ArgMatches, subcommand: &str) -> Result<()> {
        for option in self.root.all_axes().into_iter().filter_map(|axis| axis.arg()) {
            let name = option.get_id().as_str();
            if matches.value_source(name) == Some(ValueSource::CommandLine) {
                return Err(Error::usage(format!(
                    "--{name} does not apply before '{subcommand}'; put a benchmark's options \
                     after its name"
                )));
            }
        }
        Ok(())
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

/// Like the tool that it replaces, a drop-in prints the classic table and takes one sample. It
/// takes more if the user asks for a time budget or a precision.
fn apply_drop_in_defaults(request: &mut Request, name: &'static str) {
    request.drop_in = Some(name);
    request.default_format = Some(Format::Classic);
    if request.options.budget.is_none() && request.options.precision.is_none() {
        request.default_samples = Some(1);
    }
}

/// Makes a command with an option for each of the benchmark's axes that has one.
fn command_for<R>(benchmark: &Benchmark<R>) -> Command {
    let mut options = Vec::new();
    let mut first_option_by_key = HashMap::new();
    for axis in benchmark.all_axes() {
        let Some(mut option) = axis.arg() else { continue };
        // Two options for the same axis exclude each other.
        let first = first_option_by_key.entry(axis.key()).or_insert(option.get_id().clone());
        if first != option.get_id() {
            option = option.conflicts_with(&*first);
        }
        options.push(option);
    }
    let position_in_help = |option: &Arg| {
        benchmark.help_order.iter().position(|&name| option.get_id() == name).unwrap_or(usize::MAX)
    };
    options.sort_by_key(position_in_help);
    Command::new(benchmark.name).about(benchmark.about).args(options)
}

/// Lets a negative number reach the value parser, whose error is clearer than "unknown option".
fn allow_negative_values(command: Command) -> Command {
    command.mut_args(|option| {
        let takes_values = option.get_action().takes_values();
        option.allow_negative_numbers(takes_values)
    })
}

/// Turns clap's error message and its tip into an error of one line.
pub fn usage_error(error: clap::Error) -> Error {
    let text = error.to_string();
    let mut lines = Vec::new();
    for line in text.lines().map(str::trim) {
        if line.starts_with("Usage:") || line.starts_with("For more") {
            break;
        }
        if !line.is_empty() && !line.starts_with("tip: to pass") {
            lines.push(line);
        }
    }
    let message = lines.join(" ").trim_start_matches("error: ").replace(" tip: ", "; ");
    // The error of a value parser already says what is expected.
    if error.kind() == clap::error::ErrorKind::ValueValidation {
        Error::usage(message)
    } else {
        Error::usage(format!("{message}; see --help"))
    }
}
