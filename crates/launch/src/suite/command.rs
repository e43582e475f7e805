//! This module runs a suite, from reading its plan to the end of its last launch.
//!
//! A *plan* lists *steps*, which are benchmark commands, and the *set-ups* in which they run. A
//! *round* launches each step once in each set-up. The *manifest* lists all planned launches.

use super::Options;
use super::folder::EarlierSuite;
use super::plan::{BUILT_IN, LOG_FILE};
use super::planning::{self, LaunchCount};
use super::schedule::{SuiteSchedule, order_of_round};
use super::steps::{self, StepRecord, Steps};
use crate::cli::print_line;
use crate::series::{FinishedSeries, Lock, ManifestWriter, archive, unwritable};
use crate::supervisor::Transcript;
use crate::{LaunchContext, rounds};
use bench_core::{Error, ErrorKind, Interrupts, Result};
use itertools::Itertools;
use results::manifest::{Manifest, SUITE_MANIFEST};
use std::path::{Path, PathBuf};

/// A suite whose launches have ended.
pub struct FinishedSuite {
    pub steps: Vec<StepRecord>,
    /// The programs that the plan uses but that are not installed.
    pub absent_programs: Vec<&'static str>,
    /// The number of result files that the suite has in its folder.
    pub file_count: usize,
    /// The file with the benchmarks' tables. It is `None` if they went to stdout.
    pub log: Option<PathBuf>,
    pub series: FinishedSeries,
}

/// Runs the benchmarks in `program_folder`. Returns `None` after `--print-plan` or `--dry-run`.
pub fn run(options: &Options, program_folder: &Path) -> Result<Option<FinishedSuite>> {
    if options.print_plan {
        print_line(BUILT_IN.trim_end());
        return Ok(None);
    }
    let plan = options.check()?;
    let mut options = options.clone();
    options.launch.ranks = options.launch.ranks.or(plan.ranks);
    let folder = &options.output_dir;
    let context = LaunchContext::current();
    let setups = steps::setups(&plan, &options, &context);
    let all_steps = planning::step_names(&plan, &setups);

    // A folder that does not exist yet is made only after every command has been checked.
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
        steps::prepare(&plan, &setups, &options, &context, program_folder, short_launches)?;
    let mut manifest = planning::fresh_manifest(&records, count);
    if resumes {
        planning::continue_earlier(&mut manifest, &records, &earlier, folder, count)?;
    }
    planning::refuse_shared_files(&manifest)?;
    if options.launch.dry_run {
        print_lines(&records, &manifest, folder)?;
        return Ok(None);
    }

    let lock = lock.map_or_else(|| Lock::folder(folder), Ok)?;
    let interrupts = Interrupts::catch()?;
    let outdated = if resumes { &[] } else { &earlier.files[..] };
    let absolute_folder =
        prepare_folder(folder, outdated, &records).map_err(|error| unwritable(folder, &error))?;
    let mut manifest = ManifestWriter::create(manifest, absolute_folder.join(SUITE_MANIFEST))?;
    let log = if options.shows_tables() { None } else { Some(folder.join(LOG_FILE)) };
    let transcript = log.as_deref().map(Transcript::append_to).transpose();
    let transcript = transcript.map_err(|error| unwritable(folder, &error))?;

    let mut schedule = SuiteSchedule::new(&mut records, &mut manifest, count.launches, transcript);
    rounds::run(&mut schedule, &interrupts)?;
    schedule.finish();

    let series = FinishedSeries {
        manifest: folder.join(SUITE_MANIFEST),
        signal_status: interrupts.status(),
        verdict: verdict(&records).and(manifest.check_saved()),
        _locks: vec![lock],
        _temporary_folder: None,
    };
    let file_count = manifest.existing_file_count();
    Ok(Some(FinishedSuite { steps: records, absent_programs: absent, file_count, log, series }))
}

/// An error with the status for wrong data if there was any, and otherwise that of the first failure.
fn verdict(records: &[StepRecord]) -> Result<()> {
    let failures = records.iter().flat_map(StepRecord::failures);
    let Some(most_serious) = failures.min_by_key(|error| error.kind != ErrorKind::WrongData) else {
        return Ok(());
    };
    let failed = records.iter().filter(|record| record.has_failed());
    let names = failed.map(StepRecord::title).join(", ");
    Err(Error { kind: most_serious.kind, message: format!("{names} failed; the summary says why") })
}

/// Prints the command of every launch, for `--dry-run`.
fn print_lines(records: &[StepRecord], manifest: &Manifest, folder: &Path) -> Result<()> {
    let round_count = manifest.steps.first().map_or(0, |step| step.launches.len());
    for round in 0..round_count {
        for step in order_of_round(records, round) {
            let record = &records[step];
            let line = record.line.clone().map_err(|error| error.at(record.title()))?;
            let file = &manifest.steps[step].launches[round].file;
            print_line(line.whole.arg("--output").arg(folder.join(file)));
        }
    }
    Ok(())
}

/// Archives the `outdated` files and makes each set-up's folder. Returns the absolute path of
/// `folder`, which is valid on other hosts too.
fn prepare_folder(
    folder: &Path,
    outdated: &[PathBuf],
    records: &[StepRecord],
) -> std::io::Result<PathBuf> {
    if let Some(archive) = archive::move_files(folder, outdated)? {
        print_line(format!("Moved an earlier suite's files to {}.", archive.display()));
    }
    for record in records {
        let setup_folder = folder.join(record.entry.setup.as_deref().unwrap_or_default());
        std::fs::create_dir_all(&setup_folder)?;
        rustix::fs::access(&setup_folder, rustix::fs::Access::WRITE_OK)?;
    }
    std::path::absolute(folder)
}
