//! The options of `farside run`, and the choice between one launch and several.

use super::{launches, single, summary};
use crate::launch::{LaunchOptions, only_prints, prints_document};
use crate::series::names::MOST_LAUNCHES;
use crate::{BENCHMARKS, bail_usage, exit_unless_0, install_hint};
use bench_core::Result;
use std::ffi::OsString;
use std::path::{Path, PathBuf};

#[derive(clap::Args)]
pub struct Options {
    /// Launch it this often and print each case's median and interval across the launches; --output X.json gives X.1.json and so on
    #[arg(long, value_name = "N", value_parser = clap::value_parser!(u32).range(1..=i64::from(MOST_LAUNCHES)))]
    launches: Option<u32>,
    #[command(flatten)]
    launch: LaunchOptions,
    /// A benchmark's name or path, then its arguments
    #[arg(value_name = "PROGRAM", required = true, trailing_var_arg = true)]
    command: Vec<OsString>,
}

/// Looks for a program that is given by name in `programs`, and then on `PATH`.
pub fn run(options: &Options, programs: &Path) -> Result<()> {
    options.launch.check()?;
    let path = find_program(Path::new(&options.command[0]), programs)?;
    let arguments = &options.command[1..];
    let count = match options.launches {
        Some(count) if !only_prints(arguments) => count,
        _ => return single::supervise(&path, arguments, &options.launch).map(exit_unless_0),
    };
    if count > 1 && prints_document(arguments) {
        bail_usage!(
            "--format json or csv would print one document for each of the {count} launches; give \
             --output FILE.json instead, and read the files with `farside export`"
        );
    }
    let Some(outcome) = launches::run(&path, arguments, &options.launch, count)? else {
        return Ok(());
    };
    // The only launch has printed its document, and nothing may follow it on stdout.
    if prints_document(arguments) {
        return outcome.finish();
    }
    let printed = summary::print(&outcome.manifest);
    outcome.finish().and(printed)
}

fn find_program(name: &Path, programs: &Path) -> Result<PathBuf> {
    let is_bare_name = name.parent() == Some(Path::new(""));
    if is_bare_name && programs.join(name).is_file() {
        return Ok(programs.join(name));
    }
    if let Ok(path) = which::which(name) {
        return Ok(path);
    }
    let remedy = match BENCHMARKS.iter().find(|known| name == Path::new(known)) {
        Some(known) => install_hint(&[known]),
        None => format!("name one of {}, or give its path", BENCHMARKS.join(", ")),
    };
    bail_usage!("there is no program {}; {remedy}", name.display())
}
