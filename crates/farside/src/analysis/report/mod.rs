//! `farside report`: one HTML page with no script and nothing to fetch.

mod axis;
mod curves;
mod html;
mod links;
mod plot;
mod summary;
mod tables;

use super::input::{self, Source};
use super::runs;
use bench_core::results::replace_file;
use bench_core::{Error, Result};
use html::{Html, html};
use std::path::{Path, PathBuf};

/// The arguments of `farside report`.
#[derive(clap::Args)]
pub struct Args {
    /// Result files or folders. Each is drawn as one run; a folder's launches are pooled
    #[arg(required = true)]
    files: Vec<PathBuf>,
    /// The page to write
    #[arg(long, value_name = "FILE", default_value = "report.html")]
    output: PathBuf,
}

/// Runs `farside report`.
pub fn run(args: &Args) -> Result<()> {
    // `report --output *.json` would otherwise put the page in place of the first of them.
    if input::is_json(&args.output) {
        let name = args.output.display();
        return Err(Error::usage(format!(
            "--output {name} names a result file; the report is HTML"
        )));
    }
    write(&Source::find_all(&args.files)?, &args.output)?;
    farside::say(format!("Report: {}", args.output.display()));
    Ok(())
}

/// Writes the page for a suite's files, which lie beside `output`, pooling their launches.
pub fn write_suite(files: &[PathBuf], output: &Path) -> Result<()> {
    let path = output.parent().unwrap_or(output).to_owned();
    write(&[Source { path, files: files.to_vec() }], output)
}

fn write(sources: &[Source], output: &Path) -> Result<()> {
    input::protect(sources, output)?;
    let runs = runs::read(sources)?;
    let mut sections = vec![("Summary", summary::section(&runs))];
    sections.extend(curves::sections(&runs)?);
    sections.extend([
        ("Links", links::section(&runs)?),
        ("Warnings", tables::warnings(&runs)),
        ("All cases", tables::cases(&runs)),
        ("Set-up", tables::setup(&runs)),
    ]);
    sections.retain(|(_, body)| !body.is_empty());

    let anchor = |title: &str| title.to_lowercase().replace(' ', "-");
    let links: Html = sections
        .iter()
        .map(|(title, _)| html!("<a href=\"#{}\">{}</a>", anchor(title), title))
        .collect();
    let body: Html = sections
        .iter()
        .map(|(title, body)| {
            html!("<section id=\"{}\">\n<h2>{}</h2>\n{}</section>\n", anchor(title), title, body)
        })
        .collect();
    let page = html!(
        r#"<!DOCTYPE html>
<html lang="en">
<head>
<meta charset="utf-8">
<meta name="viewport" content="width=device-width, initial-scale=1">
<title>Farside report</title>
<link rel="icon" href="data:,">
<style>
{}</style>
</head>
<body>
<header><h1>Farside report</h1><p>{}</p><nav>{}</nav></header>
<main>
{}</main>
<footer>Written by farside {}</footer>
</body>
</html>
"#,
        Html::trusted(include_str!("style.css").to_owned()),
        summary::subtitle(&runs),
        links,
        body,
        env!("CARGO_PKG_VERSION")
    );
    replace_file(output, |out| out.write_all(page.as_bytes()))
}
