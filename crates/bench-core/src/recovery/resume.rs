//! This module loads the cases that an earlier launch finished, for `--resume` and for a relaunch
//! by the supervisor.
//!
//! The *supervisor* is the `farside` process that launches the job again after a crash or hang. A
//! relaunch continues from the log of finished cases, and does not repeat a failed case. `--resume`
//! continues from the result file, and repeats the cases that were skipped, crashed or hung. The
//! exception is a *search*, which is a benchmark such as `check` that chooses its cases as it runs.
//! It keeps all its earlier records.

use super::case_log::RunState;
use super::process::print_to_stderr;
use super::setup_difference::setup_difference;
use crate::output::earlier_results::{EarlierResults, has_failed_rerun};
use crate::{Error, Options, OutputFile, Plan, Result};
use itertools::Itertools;
use results::layout::failed_rerun_file;
use results::{CaseRecord, Results};
use std::collections::HashMap;
use std::path::Path;

/// What this launch takes over from earlier ones.
#[derive(Default)]
pub struct EarlierLaunch {
    /// For each case of the plan, this has its records if it need not run again. It is empty for a
    /// new run.
    pub cases: Vec<Option<Vec<CaseRecord>>>,
    /// After a relaunch, this is the number of records that earlier launches have printed.
    pub printed: Option<usize>,
    /// The outputs that held another run's results when this run began.
    pub other_runs: Vec<EarlierResults>,
}

/// The run that this launch continues.
struct ContinuedRun {
    results: Results,
    printed: Option<usize>,
    other_runs: Vec<EarlierResults>,
}

/// Copies the finished cases of an earlier launch into `results`, which has no cases yet. The plan
/// of a search has a single placeholder case, and all earlier records count as that case's.
pub fn load_earlier_launch(
    plan: &Plan,
    is_search: bool,
    results: &mut Results,
) -> Result<EarlierLaunch> {
    let options = &plan.request.options;
    let continued = if options.relaunch {
        Some(relaunched_run(options)?)
    } else if options.resume {
        resumed_run(options, is_search, results)?
    } else {
        None
    };
    let Some(ContinuedRun { results: earlier, printed, other_runs }) = continued else {
        let other_runs = find_other_runs(options.output.iter())?;
        return Ok(EarlierLaunch { other_runs, ..EarlierLaunch::default() });
    };
    results.command = earlier.command;
    results.started = earlier.started;
    results.environment.controls = earlier.environment.controls;
    let cases = if is_search {
        vec![Some(earlier.cases)]
    } else {
        match_records_to_plan(plan, earlier.cases)?
    };
    results.cases = cases.iter().flatten().flatten().cloned().collect();
    Ok(EarlierLaunch { cases, printed, other_runs })
}

/// Finds the records of each planned case. A case that lacks any of its records runs again. It is
/// an error if a record belongs to no case of the plan.
fn match_records_to_plan(
    plan: &Plan,
    records: Vec<CaseRecord>,
) -> Result<Vec<Option<Vec<CaseRecord>>>> {
    let mut unmatched: HashMap<_, _> =
        records.into_iter().map(|record| (record.name.clone(), record)).collect();
    let mut cases = Vec::new();
    for case in &plan.cases {
        let blank_records = case.blank_records();
        let mut found = Vec::new();
        for blank in &blank_records {
            let Some(record) = unmatched.remove(&blank.name) else { break };
            if record.params != blank.params || record.backend != blank.backend {
                return Err(unknown_case(&record));
            }
            found.push(record);
        }
        let is_complete = found.len() == blank_records.len();
        cases.push(if is_complete { Some(found) } else { None });
    }
    match unmatched.values().next() {
        Some(record) => Err(unknown_case(record)),
        None => Ok(cases),
    }
}

fn unknown_case(record: &CaseRecord) -> Error {
    cannot_resume(format!(
        "the saved results hold {} on the back end {}, which this command does not run",
        record.name, record.backend
    ))
}

fn cannot_resume(cause: impl std::fmt::Display) -> Error {
    Error::usage(format!("cannot resume: {cause}; leave out --resume to start again"))
}

/// Finds those of the outputs that hold results, which this run must not destroy.
fn find_other_runs<'a>(
    outputs: impl Iterator<Item = &'a OutputFile>,
) -> Result<Vec<EarlierResults>> {
    let mut other_runs = Vec::new();
    for path in outputs.map(|file| &file.path).unique() {
        other_runs.extend(EarlierResults::find_in(path)?);
    }
    Ok(other_runs)
}

fn read_log(options: &Options) -> Option<RunState> {
    RunState::read(&options.case_log()?)
}

fn relaunched_run(options: &Options) -> Result<ContinuedRun> {
    let Some(mut state) = read_log(options) else {
        return Err(Error::system(
            "the benchmark was restarted after a crash or hang, but its log of finished cases is \
             missing or unreadable; run the benchmark again",
        ));
    };
    state.fail_current_case();
    Ok(ContinuedRun {
        results: state.results,
        printed: Some(state.place),
        other_runs: state.earlier_results,
    })
}

/// Returns `None` if there is no file to resume from. `current` describes this launch's set-up.
fn resumed_run(
    options: &Options,
    is_search: bool,
    current: &Results,
) -> Result<Option<ContinuedRun>> {
    let Some(output) = options.json_output() else {
        return Err(Error::usage("--resume continues from a file; add --output FILE.json"));
    };
    if !output.exists() {
        print_to_stderr(format_args!("There is no {} yet, so every case runs.", output.display()));
        return Ok(None);
    }
    let rerun = failed_rerun(output, current);
    let resumes_output = rerun.is_none();
    let mut saved = match rerun {
        Some(rerun) => rerun,
        None => results::read(output).map_err(cannot_resume)?,
    };
    if let Some(difference) = setup_difference(&saved, current) {
        return Err(cannot_resume(format!("{} {difference}", output.display())));
    }
    let holds_this_run =
        |file: &OutputFile| (resumes_output && file.path == output) || file.holds(&saved);
    let other_runs = find_other_runs(options.output.iter().filter(|file| !holds_this_run(file)))?;

    // After SIGKILL, the log also has the cases that ended since the file was last saved.
    if let Some(RunState { results: logged, .. }) = read_log(options)
        && logged.started == saved.started
        && logged.command == saved.command
        && logged.cases.len() > saved.cases.len()
        && setup_difference(&logged, current).is_none()
    {
        saved = logged;
    }
    if !is_search {
        // A case that was skipped, crashed or hung is tried again.
        saved.cases.retain(CaseRecord::has_result);
    }
    Ok(Some(ContinuedRun { results: saved, printed: None, other_runs }))
}

/// If a later run with this set-up failed before it measured anything, it was saved beside `output`.
/// This returns that run. Resuming `output` instead would report the older results as new.
fn failed_rerun(output: &Path, current: &Results) -> Option<Results> {
    if !has_failed_rerun(output) {
        return None;
    }
    let path = failed_rerun_file(output);
    let rerun = results::read(&path).ok()?;
    if setup_difference(&rerun, current).is_some() {
        return None;
    }
    print_to_stderr(format_args!(
        "Resuming the run in {}, which is later than the one in {}.",
        path.display(),
        output.display()
    ));
    Some(rerun)
}
