//! `farside report` writes results as one HTML page that works offline.

use analysis::Dataset;
use analysis::dataset::{Inputs, ReadOptions};
use analysis::output::text;
use bench_core::Result;
use launch::bail_usage;
use std::path::PathBuf;

#[derive(clap::Args)]
pub struct Args {
    /// Result files or folders. Each is shown separately. Within a folder, the launches of each
    /// set-up are pooled
    #[arg(required = true)]
    files: Vec<PathBuf>,
    /// The HTML file to write
    #[arg(long, value_name = "FILE", default_value = "report.html")]
    output: PathBuf,
}

pub fn run(Args { files, output }: &Args) -> Result<()> {
    // `report --output *.json` would otherwise overwrite the first of those files.
    if results::is_json(output) {
        bail_usage!("--output {} names a result file; the report is HTML", output.display());
    }
    text::check_ending(output, &["html", "htm"])?;
    let mut inputs = Inputs::read(files, ReadOptions::default())?;
    inputs.refuse_as_output(output)?;
    inputs.set_sources(|origin| origin.argument.display().to_string());
    text::save(&analysis::report::page(&Dataset::new(inputs), None), output)?;
    text::announce("Report", output);
    Ok(())
}
