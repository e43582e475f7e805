//! The course of `farside suite`, from its options to its summary.

use super::folder::EarlierSuite;
use super::plan::BUILT_IN;
use super::planning::{self, LaunchCount};
use super::steps::{self, StepRecord, Steps};
use super::{Options, rounds, summary};
use crate::launch::LaunchContext;
use crate::series::{Lock, Outcome, Progress, archive, unwritable};
use crate::{install_hint, say};
use analysis::Dataset;
use analysis::dataset::ReadOptions;
use analysis::output::text;
use bench_core::terminal::wrap;
use bench_core::{Interrupts, Result};
use results::layout::REPORT_FILE;
use results::manifest::{Manifest, SUITE_MANIFEST};
use results::units::plural;
use std::path::{Path, PathBuf};

/// Runs the benchmarks that lie in `programs`, prints a summary and writes the report.
pub fn run(options: &Options, programs: &Path) -> Result<()> {
    if options.print_plan {
        say(BUILT_IN.trim_end());
        return Ok(());
    }
    let plan = options.check()?;
    let mut options = options.clone();
    options.launch.ranks = options.launch.ranks.or(plan.ranks);
    let folder = &options.output_dir;
    let context = LaunchContext::current();
    let setups = steps::setups(&plan, &options, &context);
    let all_steps = planning::step_names(&plan, &setups);

    // A folder that does not exist yet is made only after every line has been tried.
    let mut lock = None;
    let mut earlier = EarlierSuite::default();
    if folder.is_dir() && !options.launch.dry_run {
        lock = Some(Lock::folder(folder)?);
        earlier = EarlierSuite::read(folder, &all_steps, options.resume)?;
    }
    let resumes = options.resume && earlier.has_results();
    let count = if resumes {
        LaunchCount::resumed(&options, &plan, &earlier)
    } else {
        LaunchCount::fresh(&options, &plan)
    };
    let short_launches = if count.is_short { plan.short_launches.as_ref() } else { None };
    let Steps { mut records, absent } =
        steps::prepare(&plan, &setups, &options, &context, programs, short_launches)?;
    let mut manifest = planning::fresh_manifest(&records, count);
    if resumes {
        planning::continue_earlier(&mut manifest, &records, &earlier, folder, count)?;
    }
    planning::refuse_shared_files(&manifest)?;
    if options.launch.dry_run {
        return print_lines(&records, &manifest, folder);
    }

    let lock = lock.map_or_else(|| Lock::folder(folder), Ok)?;
    let interrupts = Interrupts::catch()?;
    let outdated = if resumes { &[] } else { &earlier.files[..] };
    let absolute_folder =
        prepare_folder(folder, outdated, &records).map_err(|error| unwritable(folder, &error))?;
    let mut progress = Progress::start(manifest, absolute_folder.join(SUITE_MANIFEST))?;
    rounds::run(&mut records, &mut progress, &options, count, &interrupts);

    // The manifest stands for every planned launch, including those that left no file.
    let manifest_file = folder.join(SUITE_MANIFEST);
    let dataset = Dataset::read(std::slice::from_ref(&manifest_file), ReadOptions::default());
    let no_results = Dataset::default();
    say(summary::text(&records, dataset.as_ref().unwrap_or(&no_results)));
    if !absent.is_empty() {
        let notice = format!("Not installed: {}; {}.", absent.join(", "), install_hint(&absent));
        say(wrap(&notice, "  "));
    }
    let file_count = plural(progress.existing_file_count(), "file");
    say(format!("Results: {file_count} in {}", folder.display()));
    let reported = dataset.and_then(|dataset| write_report(&dataset, folder));
    let outcome = Outcome {
        manifest: manifest_file,
        interrupted: interrupts.status(),
        verdict: summary::verdict(&records).and(progress.written()).and(reported),
        _locks: vec![lock],
        _temporary_folder: None,
    };
    outcome.finish()
}

fn write_report(dataset: &Dataset, folder: &Path) -> Result<()> {
    let file = folder.join(REPORT_FILE);
    text::save(&analysis::report::page(dataset, None), &file)?;
    say(format!("Report: {}", file.display()));
    Ok(())
}

fn print_lines(records: &[StepRecord], manifest: &Manifest, folder: &Path) -> Result<()> {
    let count = manifest.steps.first().map_or(0, |step| step.launches.len());
    for turn in rounds::turns(records, count) {
        let record = &records[turn.step];
        let line = record.line.clone().map_err(|error| error.at(record.title()))?;
        let file = &manifest.steps[turn.step].launches[turn.launch].file;
        say(line.whole.arg("--output").arg(folder.join(file)));
    }
    Ok(())
}

/// Archives the `outdated` files and makes each set-up's folder. Returns the absolute path of
/// `folder`, which holds on other hosts too.
fn prepare_folder(
    folder: &Path,
    outdated: &[PathBuf],
    records: &[StepRecord],
) -> std::io::Result<PathBuf> {
    if let Some(archive) = archive::move_files(folder, outdated)? {
        say(format!("Moved an earlier suite's files to {}.", archive.display()));
    }
    for record in records {
        let setup_folder = folder.join(record.entry.setup.as_deref().unwrap_or_default());
        std::fs::create_dir_all(&setup_folder)?;
        rustix::fs::access(&setup_folder, rustix::fs::Access::WRITE_OK)?;
    }
    std::path::absolute(folder)
}
