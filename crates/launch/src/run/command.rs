//! This module defines the options of `farside run`, and chooses between one launch and several.

use super::{launches, single};
use crate::arguments::{only_prints, prints_document};
use crate::cli::exit_if_nonzero;
use crate::series::names::MAX_LAUNCHES;
use crate::{BENCHMARKS, LaunchOptions, bail_usage, install_hint};
use bench_core::Result;
use std::ffi::OsString;
use std::path::{Path, PathBuf};

#[derive(clap::Args)]
pub struct Options {
    /// Launch the benchmark N times, and print each case's median and interval across the launches.
    /// The benchmark's --output X.json then writes X.1.json, X.2.json and so on
    #[arg(long, value_name = "N", value_parser = clap::value_parser!(u32).range(1..=i64::from(MAX_LAUNCHES)))]
    launches: Option<u32>,
    #[command(flatten)]
    launch: LaunchOptions,
    /// The benchmark's name or path, followed by its arguments
    #[arg(value_name = "PROGRAM", required = true, trailing_var_arg = true)]
    command: Vec<OsString>,
}

/// Runs the benchmark. A program that is given by name is looked for in `program_folder`, and then
/// on `PATH`. After `--launches`, `print_summary` is called with the path of the manifest.
pub fn run(
    options: &Options,
    program_folder: &Path,
    print_summary: impl FnOnce(&Path) -> Result<()>,
) -> Result<()> {
    options.launch.check()?;
    let path = find_program(Path::new(&options.command[0]), program_folder)?;
    let arguments = &options.command[1..];
    let count = match options.launches {
        Some(count) if !only_prints(arguments) => count,
        _ => return single::supervise(&path, arguments, &options.launch).map(exit_if_nonzero),
    };
    if count > 1 && prints_document(arguments) {
        bail_usage!(
            "--format json or csv would print one document for each of the {count} launches; give \
             --output FILE.json instead, and read the files with `farside export`"
        );
    }
    let Some(series) = launches::run(&path, arguments, &options.launch, count)? else {
        return Ok(());
    };
    // The only launch has printed its document, and nothing may follow it on stdout.
    if prints_document(arguments) {
        return series.finish();
    }
    let printed = print_summary(&series.manifest);
    series.finish().and(printed)
}

fn find_program(name: &Path, program_folder: &Path) -> Result<PathBuf> {
    let is_bare_name = name.parent() == Some(Path::new(""));
    if is_bare_name && program_folder.join(name).is_file() {
        return Ok(program_folder.join(name));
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
