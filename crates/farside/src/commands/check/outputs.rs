//! This module writes the report, the JUnit file and the merged results of `farside check`.

use super::args::{Args, Format, PROGRAMS};
use analysis::Dataset;
use analysis::dataset::{Inputs, ReadOptions};
use analysis::output::text;
use bench_core::{Error, OutputFile, Result};
use itertools::Itertools;
use launch::cli::{print_line, print_to_stderr};
use launch::series::{archive, names};
use results::layout::REPORT_FILE;
use results::{Destination, Results};
use std::io;
use std::path::{Path, PathBuf};

const JUNIT_FILE: &str = "junit.xml";

/// The results of one program's check, and the file that holds them.
pub struct ProgramResults {
    pub file: PathBuf,
    pub results: Results,
}

/// Refuses an `--output` that cannot be written, before anything runs.
pub fn check_writable(args: &Args) -> Result<()> {
    for path in &args.output {
        let refusal = |cause: &str| {
            Error::usage(format!("cannot write --output {}: {cause}", path.display()))
        };
        let result_file = OutputFile::named(path.clone()).ok();
        if result_file.is_none() && !["xml", "md", "html"].contains(&text::ending(path).as_str()) {
            return Err(refusal("the name must end in .json, .csv, .xml, .md or .html"));
        }
        // The output folder may not exist yet.
        if path.parent() == Some(&args.output_dir) {
            continue;
        }
        match result_file {
            Some(file) => file.check_writable()?,
            None => Destination::of(path)
                .and_then(|destination| destination.check_writable())
                .map_err(|error| refusal(&error.to_string()))?,
        }
    }
    Ok(())
}

/// Archives the files of an earlier check, unless this one continues it. Returns the absolute path of
/// `folder`, which is valid on other hosts too.
pub fn prepare_folder(folder: &Path, resumes: bool) -> io::Result<PathBuf> {
    let mut earlier = archive::entries(folder, Path::new(""))?;
    earlier.retain(|name| !resumes && is_written_by_check(name));
    if let Some(archive) = archive::move_files(folder, &earlier)? {
        // This goes to stderr, because stdout may be JSON.
        print_to_stderr(format!("Moved an earlier check's files to {}.", archive.display()));
    }
    std::path::absolute(folder)
}

fn is_written_by_check(name: &Path) -> bool {
    let belongs_to_program = file_stems().any(|stem| {
        let stem = Path::new(&stem);
        names::owner(name) == stem.with_extension("json") || name == stem.with_extension("log")
    });
    belongs_to_program || name == Path::new(JUNIT_FILE) || name == Path::new(REPORT_FILE)
}

/// The names that the result file and the log of any program and transport may have.
fn file_stems() -> impl Iterator<Item = String> {
    PROGRAMS.iter().flat_map(|program| {
        let transports =
            libraries::transport_names().map(|name| format!("{}-{name}", program.file_stem));
        transports.chain([program.file_stem.to_owned()])
    })
}

/// Writes every output, even if an earlier one fails. `error` is the outcome of the whole check.
pub fn write(args: &Args, programs: &[ProgramResults], error: Option<&Error>) -> Result<()> {
    let all_results = programs.iter().map(|program| program.results.clone());
    let Some(mut merged) = all_results.reduce(merge) else { return Ok(()) };
    results::variables::redact(&mut merged);
    merged.error = error.map(Error::to_string);

    let report = args.output_dir.join(REPORT_FILE);
    let mut paths = vec![args.output_dir.join(JUNIT_FILE), report.clone()];
    paths.extend_from_slice(&args.output);
    let mut outcome = Ok(());
    for path in &paths {
        let written = write_file(path, &merged, programs, &args.output_dir);
        outcome = outcome.and(written);
    }

    match args.format {
        Format::Json => {
            // It is not an error if the reader has exited.
            let _ = results::write_json(&merged, &mut io::BufWriter::new(io::stdout()));
        }
        Format::Markdown => {
            let inputs = read_inputs(programs, &args.output_dir)?;
            outcome = outcome.and(text::print(&analysis::export::markdown(&Dataset::new(inputs))));
        }
        Format::Table => {
            print_line(format!("Results: {}", args.output_dir.display()));
            print_line(format!("Report: {}", report.display()));
        }
    }
    outcome
}

/// Writes the format that the extension of `path` asks for.
fn write_file(
    path: &Path,
    merged: &Results,
    programs: &[ProgramResults],
    output_dir: &Path,
) -> Result<()> {
    if let Ok(file) = OutputFile::named(path.to_owned()) {
        return file.save(merged);
    }
    let inputs = read_inputs(programs, output_dir)?;
    let content = match text::ending(path).as_str() {
        "xml" => analysis::export::junit(inputs),
        "md" => analysis::export::markdown(&Dataset::new(inputs)),
        _ => analysis::report::page(&Dataset::new(inputs), None),
    };
    text::save(&content, path)
}

fn read_inputs(programs: &[ProgramResults], output_dir: &Path) -> Result<Inputs> {
    let files = programs.iter().map(|program| program.file.clone()).collect_vec();
    let mut inputs = Inputs::read(&files, ReadOptions::default())?;
    for launch in &mut inputs.launches {
        launch.origin.argument = output_dir.to_owned();
    }
    Ok(inputs)
}

/// Merges the results of two programs that ran on the same ranks. Each finding names its library.
fn merge(mut merged: Results, other: Results) -> Results {
    merged.program = "farside".to_owned();
    merged.command = std::env::args_os().map(|word| word.to_string_lossy().into()).collect();

    // A check over a chosen transport repeats a library, and its cases name the transport.
    if !other.cases.iter().any(|case| case.params.contains_key("transport")) {
        let environment = &mut merged.environment;
        let libraries = environment.library.iter().chain(&other.environment.library).join("; ");
        environment.library = Some(libraries);
        environment.runtime.extend(other.environment.runtime);
        environment.variables.extend(other.environment.variables);
    }

    if let Some(untried) = other.not_reached {
        merged.not_reached.get_or_insert_default().extend(untried);
    }
    merged.complete &= other.complete;
    merged.warnings.extend(other.warnings);
    merged.cases.extend(other.cases);
    if let Some(findings) = other.findings {
        merged.findings.get_or_insert_default().extend(findings);
    }
    merged
}
