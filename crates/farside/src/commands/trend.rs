//! `farside trend` plots each case over time, and finds its change points.

use super::format::Format;
use analysis::output::text;
use analysis::trend::{self, History, Trend};
use bench_core::Result;
use std::path::PathBuf;

#[derive(clap::Args)]
pub struct Args {
    /// Folders with result files at any depth. Each file records its own date
    #[arg(required = true, value_name = "FOLDER")]
    folders: Vec<PathBuf>,
    /// Ignore changes of up to this size
    #[arg(long, value_name = "PERCENT", default_value = "3%", value_parser = bench_core::parse::percent, allow_negative_numbers = true)]
    threshold: f64,
    /// Format of standard output
    #[arg(long, value_enum, default_value = "table")]
    format: Format,
    /// The HTML file for the charts [default: trend.html with --format table, and otherwise none]
    #[arg(long, value_name = "FILE")]
    output: Option<PathBuf>,
}

pub fn run(args: &Args) -> Result<()> {
    let is_table = args.format == Format::Table;
    let mut output = args.output.clone();
    if output.is_none() && is_table {
        output = Some(PathBuf::from("trend.html"));
    }
    if let Some(output) = &output {
        text::check_ending(output, &["html", "htm"])?;
    }
    let trend = Trend::new(&History::read(&args.folders)?, args.threshold);
    args.format.print(&trend, trend::text)?;
    if let Some(output) = &output {
        text::save(&trend::page(&trend), output)?;
        if is_table {
            text::announce("Charts", output);
        }
    }
    Ok(())
}
