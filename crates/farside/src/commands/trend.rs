//! `farside trend` draws each case over dated runs, and finds where it shifted.

use super::format::Format;
use analysis::output::text;
use analysis::trend::{self, History, Trend};
use bench_core::Result;
use std::path::PathBuf;

#[derive(clap::Args)]
pub struct Args {
    /// Folders with result files at any depth. Each file holds its own date
    #[arg(required = true, value_name = "FOLDER")]
    folders: Vec<PathBuf>,
    /// Ignore shifts up to this size
    #[arg(long, value_name = "PERCENT", default_value = "3%", value_parser = bench_core::parse::percent, allow_negative_numbers = true)]
    threshold: f64,
    /// What goes to standard output
    #[arg(long, value_enum, default_value = "table")]
    format: Format,
    /// The page of charts to write [default: trend.html, with the table only]
    #[arg(long, value_name = "FILE")]
    output: Option<PathBuf>,
}

pub fn run(args: &Args) -> Result<()> {
    let is_table = args.format == Format::Table;
    let output = args.output.clone().or(is_table.then(|| "trend.html".into()));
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
