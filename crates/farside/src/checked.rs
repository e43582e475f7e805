//! The files that `farside check` writes from its programs' results.

use analysis::Dataset;
use analysis::dataset::{Inputs, ReadOptions};
use analysis::output::text::{ending, save};
use bench_core::{Error, OutputFile, Result};
use farside::check::{Format, JUNIT, Options, Outcome};
use itertools::Itertools;
use results::{Destination, Results};
use std::io::Write;
use std::path::PathBuf;

/// Refuses a name that cannot be written, before anything runs.
pub fn try_outputs(options: &Options) -> Result<()> {
    options.output.iter().try_for_each(|path| {
        let refuse = |cause: &str| {
            Error::usage(format!("cannot write --output {}: {cause}", path.display()))
        };
        match (OutputFile::named(path.clone()), ending(path).as_str()) {
            // The folder of results is yet to be made.
            (Ok(_), _) | (_, "xml" | "html") if path.parent() == Some(&options.output_dir) => {
                Ok(())
            }
            (Ok(file), _) => file.try_out(),
            (_, "xml" | "html") => Destination::of(path)
                .and_then(|it| it.try_out())
                .map_err(|it| refuse(&it.to_string())),
            _ => Err(refuse("the name must end in .json, .csv, .xml or .html")),
        }
    })
}

/// Tries every file, even if one fails.
pub fn write(options: &Options, Outcome { runs, verdict, .. }: &Outcome) -> Result<()> {
    let (files, all): (Vec<PathBuf>, Vec<Results>) = runs.iter().cloned().unzip();
    let Some(mut whole) = all.iter().cloned().reduce(merge) else { return Ok(()) };
    results::variables::screen(&mut whole);
    whole.error = verdict.as_ref().err().map(|error| error.message.clone());
    let ours = [JUNIT, results::layout::REPORT_FILE].map(|name| options.output_dir.join(name));
    let read = || {
        let mut inputs = Inputs::read(&files, ReadOptions::default())?;
        for launch in &mut inputs.launches {
            launch.origin.argument = options.output_dir.clone();
        }
        Ok::<Inputs, Error>(inputs)
    };
    let write = |path: &PathBuf| match OutputFile::named(path.clone()) {
        Ok(file) => file.save(&whole),
        Err(_) if ending(path) == "xml" => save(&analysis::export::junit(read()?), path),
        Err(_) => save(&analysis::report::page(&Dataset::new(read()?), None), path),
    };
    let written = ours.iter().chain(&options.output).map(write).collect_vec();
    let mut out = std::io::BufWriter::new(std::io::stdout());
    // A reader that has left is no error.
    let _ = match options.format {
        Format::Json => results::write_json(&whole, &mut out),
        Format::Table => writeln!(
            out,
            "Results: {}\nReport: {}",
            options.output_dir.display(),
            ours[1].display()
        ),
    };
    written.into_iter().collect()
}

/// One file for two programs that ran on the same ranks. Each finding names its own library.
fn merge(mut first: Results, second: Results) -> Results {
    let (own, other) = (&mut first.environment, second.environment);
    own.library = Some(own.library.iter().chain(&other.library).join("; "));
    own.runtime.extend(other.runtime);
    own.variables.extend(other.variables);
    (first.program, first.command) =
        ("farside".into(), std::env::args_os().map(|it| it.to_string_lossy().into()).collect());
    first.complete &= second.complete;
    first.warnings.extend(second.warnings);
    first.cases.extend(second.cases);
    first.findings =
        first.findings.into_iter().chain(second.findings).reduce(|a, b| [a, b].concat());
    first
}
