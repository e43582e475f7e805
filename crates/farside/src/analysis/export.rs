//! `farside export`: results as CSV, as Markdown, and as the JSON that trackers read.

use super::input::{self, Source};
use super::runs::{self, Run};
use super::text::{self, Style};
use bench_core::results::{Better, CaseRecord, Metric, replace_file, write_csv};
use bench_core::{Error, Result};
use indexmap::IndexMap;
use itertools::Itertools;
use serde::Serialize;
use std::io::{self, Write};
use std::path::PathBuf;

/// The arguments of `farside export`.
#[derive(clap::Args)]
pub struct Args {
    /// Result files, or folders of them
    #[arg(required = true)]
    files: Vec<PathBuf>,
    /// What to write [default: markdown for an --output that ends in .md, else csv]
    #[arg(long, value_enum)]
    format: Option<Format>,
    /// For github-action-benchmark, which takes one direction a file: the cases to keep
    #[arg(long, value_enum)]
    better: Option<Direction>,
    /// Write to this file instead of standard output
    #[arg(long, value_name = "FILE")]
    output: Option<PathBuf>,
}

#[derive(Clone, Copy, PartialEq, clap::ValueEnum)]
enum Format {
    Csv,
    Markdown,
    Bencher,
    GithubActionBenchmark,
}

#[derive(Clone, Copy, clap::ValueEnum)]
enum Direction {
    /// Rates, bandwidths and overlap: customBiggerIsBetter
    Higher,
    /// Times: customSmallerIsBetter
    Lower,
}

/// Runs `farside export`.
pub fn run(args: &Args) -> Result<()> {
    let ending = args.output.as_ref().and_then(|file| file.extension()?.to_str());
    let format = match (args.format, ending) {
        (Some(format), _) => format,
        (None, Some("md")) => Format::Markdown,
        (None, Some("json")) => {
            return Err(Error::usage(
                "say which JSON: --format bencher or github-action-benchmark",
            ));
        }
        (None, _) => Format::Csv,
    };
    if args.better.is_some() && format != Format::GithubActionBenchmark {
        return Err(Error::usage("--better applies only to --format github-action-benchmark"));
    }
    let sources = Source::find_all(&args.files)?;
    if let Some(output) = &args.output {
        input::protect(&sources, output)?;
    }
    let deliver = |write: &dyn Fn(&mut dyn Write) -> io::Result<()>| match &args.output {
        Some(file) => replace_file(file, write),
        None => text::print(write),
    };
    if format == Format::Csv {
        let files = sources.iter().flat_map(|source| &source.files);
        let launches: Vec<_> = files.map(|file| input::read(file)).try_collect()?;
        return deliver(&|out| write_csv(&launches, out));
    }
    let runs = runs::read(&sources)?;
    match format {
        Format::Bencher => {
            let json = bencher(&tracked(&runs)?);
            deliver(&|out| text::json(out, &json))
        }
        Format::GithubActionBenchmark => {
            let json = github(&tracked(&runs)?, args.better)?;
            deliver(&|out| text::json(out, &json))
        }
        _ => deliver(&|out| runs.iter().try_for_each(|run| markdown(run, out))),
    }
}

fn markdown(run: &Run, out: &mut dyn Write) -> io::Result<()> {
    writeln!(out, "### {}\n", text::markdown(&format!("{}: {}", run.program, run.name)))?;
    let library = run.library.iter().map(|library| format!("{library}."));
    let meaning = format!("A figure is {}.", runs::interval_meaning(run.launches));
    let notes = run.cases.iter().filter_map(|case| case.note.clone()).unique();
    Style::Markdown.paragraph(out, &library.chain([meaning]).chain(notes).join(" "))?;
    let rows: Vec<_> = run.cases.iter().map(runs::row).collect();
    Style::Markdown.table(out, ["Case", ">Figure", "Interval", "Check", "Remarks"], &rows)?;
    let errors = run.errors.iter().map(|error| format!("The run ended badly: {error}"));
    let warnings = run.warnings.iter().map(|warning| format!("Warning: {}", warning.message));
    errors.chain(warnings.unique()).try_for_each(|line| Style::Markdown.paragraph(out, &line))
}

/// The measured cases. A tracker knows a case by its name alone, so no two runs may share one.
fn tracked(runs: &[Run]) -> Result<Vec<(&Run, &CaseRecord)>> {
    if let Some((one, other)) = runs.iter().tuple_combinations().find(|(a, b)| a.shares_a_case(b)) {
        return Err(Error::usage(text::one_line(&format!(
            "{} and {} have the same cases, and a tracker takes one figure for each; export them \
             separately, or put launches of one set-up in a folder",
            one.name, other.name
        ))));
    }
    for run in runs {
        for error in &run.errors {
            text::warn(&format!("{} of {} ended badly: {error}", run.program, run.name));
        }
    }
    let cases = runs.iter().flat_map(|run| run.cases.iter().map(move |case| (run, case)));
    let measured: Vec<_> = cases.filter(|(_, case)| case.headline_metric().is_some()).collect();
    if measured.is_empty() {
        return Err(Error::usage("no case has a figure: each was skipped or failed"));
    }
    Ok(measured)
}

/// A figure in the Bencher Metric Format.
#[derive(Serialize)]
struct Measured {
    value: f64,
    #[serde(skip_serializing_if = "Option::is_none")]
    lower_value: Option<f64>,
    #[serde(skip_serializing_if = "Option::is_none")]
    upper_value: Option<f64>,
}

/// Bencher's own measures are `latency` in nanoseconds and `throughput` in operations a second.
fn bencher<'a>(cases: &[(&Run, &'a CaseRecord)]) -> IndexMap<&'a str, IndexMap<String, Measured>> {
    let measure = |(name, metric): (&String, &Metric)| {
        let factor = if metric.unit == "s" { 1e9 } else { 1.0 };
        let [lower_value, upper_value] = [metric.low, metric.high].map(|end| Some(end? * factor));
        let slug = match name.as_str() {
            "message_rate" | "update_rate" => "throughput".to_owned(),
            _ => name.replace('_', "-"),
        };
        (slug, Measured { value: metric.value * factor, lower_value, upper_value })
    };
    cases
        .iter()
        .map(|(_, case)| (case.name.as_str(), case.metrics.iter().map(measure).collect()))
        .collect()
}

/// An entry of github-action-benchmark's custom input.
#[derive(Serialize)]
struct Entry<'a> {
    name: &'a str,
    unit: &'a str,
    value: f64,
    #[serde(skip_serializing_if = "Option::is_none")]
    range: Option<String>,
    extra: String,
}

fn github<'a>(cases: &[(&Run, &'a CaseRecord)], keep: Option<Direction>) -> Result<Vec<Entry<'a>>> {
    let figures =
        || cases.iter().filter_map(|(run, case)| Some((run, case, case.headline_metric()?)));
    let better = match keep {
        Some(Direction::Higher) => Better::Higher,
        Some(Direction::Lower) => Better::Lower,
        None => figures().map(|(.., metric)| metric.better).all_equal_value().map_err(|_| {
            Error::usage(
                "these results hold both rates and times, and github-action-benchmark takes one \
                 direction a file; export twice, with --better higher and --better lower",
            )
        })?,
    };
    let entry = |(run, case, metric): (&&Run, &&'a CaseRecord, &'a Metric)| {
        // The unit depends on the metric alone, never on the value: a chart joins the values.
        let (factor, unit) = match metric.unit.as_str() {
            "s" => (1e6, "us"),
            "1/s" => (1e-6, "M/s"),
            "B/s" => (1e-6, "MB/s"),
            "1" => (100.0, "%"),
            other => (1.0, other),
        };
        let number = |value: f64| bench_core::units::significant(value * factor);
        let range = metric
            .low
            .zip(metric.high)
            .map(|(low, high)| format!("{} to {}", number(low), number(high)));
        let meaning =
            format!("{}: {}", case.headline, runs::interval_meaning(runs::launches_of(case)));
        let extra = [&meaning].into_iter().chain(&run.library).chain(&case.note).join("\n");
        Entry { name: &case.name, unit, value: metric.value * factor, range, extra }
    };
    let entries: Vec<_> =
        figures().filter(|(.., metric)| metric.better == better).map(entry).collect();
    if entries.is_empty() {
        return Err(Error::usage(
            "--better leaves no case, and github-action-benchmark refuses an empty file",
        ));
    }
    Ok(entries)
}
