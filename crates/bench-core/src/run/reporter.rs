//! This module connects a run to its outputs on rank 0. It opens the console and the result files,
//! passes each event on to them, and writes the conclusion.
//!
//! The *journal* holds the results so far, and saves them to the files. The *conclusion* is what a
//! benchmark derives from all its cases together. A *search*, such as `check`, is a benchmark that
//! times nothing and chooses its cases as it goes.

use super::Event;
use super::invocation::Invocation;
use super::search::Conclude;
use crate::measure::controls::Controls;
use crate::output::journal::{self, InitialState};
use crate::output::{Console, Rows, Table};
use crate::recovery::process::print_to_stderr;
use crate::recovery::{failures, resume};
use crate::{Benchmark, Case, Conclusion, Error, Format, Options, OutputLocks, Plan, Result};
use results::{CaseRecord, Results, WarningCode};

/// For each planned case, its records if an earlier launch finished it.
pub type ResumedCases = Vec<Option<Vec<CaseRecord>>>;

/// How the cases of a run ended.
pub struct Ending {
    pub reached_all_cases: bool,
    pub error: Option<Error>,
    /// If a search finished, the function with which it concludes the run.
    pub conclude_search: Option<Conclude>,
}

impl Ending {
    pub fn failed(error: Error) -> Self {
        Self { reached_all_cases: false, error: Some(error), conclude_search: None }
    }
}

pub struct Reporter {
    console: Console,
    /// A search prints only its conclusion.
    prints_cases: bool,
    /// Whether the run is worth finishing after the reader of stdout has gone, as `head` does.
    continues_without_reader: bool,
}

impl Reporter {
    /// Locks and opens the outputs, and finds the cases that an earlier launch finished.
    pub fn open<R>(
        invocation: &Invocation<R>,
        plan: &Plan,
        mut results: Results,
        controls: Option<&mut Controls>,
    ) -> Result<(Self, ResumedCases)> {
        let benchmark = invocation.benchmark;
        let options = &plan.request.options;
        let is_search = benchmark.search.is_some();

        let locks = lock_outputs(options, &results)?;
        let earlier = resume::load_earlier_launch(plan, is_search, &mut results)?;
        if !is_search {
            results.not_reached = Some(plan.cases.iter().flat_map(Case::record_names).collect());
        }
        if let Some(controls) = controls {
            controls.record_start(&mut results);
        }

        let rows = match (plan.request.format(), benchmark.classic) {
            (Format::Json | Format::Csv, _) => Rows::None,
            (Format::Classic, Some(classic)) => Rows::Classic(classic(plan)),
            _ => Rows::Table(Table::new(&plan.cases, &results.environment)),
        };
        let stdout = invocation.stdout.clone();
        let console =
            Console::open(stdout, rows, plan.cases.len(), &results.warnings, earlier.printed)?;
        if !options.relaunch {
            for other_run in &earlier.other_runs {
                print_to_stderr(format_args!("{}", other_run.opening_note()));
            }
        }

        let opening = InitialState {
            results,
            printed: earlier.printed,
            earlier_results: earlier.other_runs,
            locks,
        };
        journal::open(opening, &plan.request, invocation.stdout.clone())?;
        let reporter = Self {
            console,
            prints_cases: !is_search,
            continues_without_reader: !options.output.is_empty() || benchmark.conclude.is_some(),
        };
        Ok((reporter, earlier.cases))
    }

    /// Saves and then prints an event. Returns whether the run should continue.
    pub fn handle_event(&mut self, event: Event) -> Result<bool> {
        // A row is printed even if saving it failed.
        let saved = journal::handle_event(event);
        if self.prints_cases {
            self.console.handle_event(event)?;
        }
        saved?;
        Ok(self.console.stdout.has_reader() || self.continues_without_reader)
    }

    /// Completes the results, prints the benchmark's conclusion, and returns the outcome of the run.
    pub fn conclude<R>(
        mut self,
        benchmark: &Benchmark<R>,
        plan: &Plan,
        ending: Ending,
    ) -> Result<()> {
        let Ending { reached_all_cases, mut error, conclude_search } = ending;
        let conclusion = journal::with_results(|results| {
            error = failures::of_run(&results.cases, error.take());
            results.complete = reached_all_cases && error.is_none();
            let conclusion = if let Some(conclude) = conclude_search {
                // The search decides for itself whether its failed cases fail the run.
                error = None;
                conclude(results)
            } else if reached_all_cases && let Some(conclude) = benchmark.conclude {
                conclude(&plan.request, results)
            } else {
                Conclusion::default()
            };
            results.warnings.extend_from_slice(&conclusion.warnings);
            conclusion
        });

        let conclusion = conclusion.unwrap_or_default();
        let error = error.or(conclusion.failure);
        let printed = self.console.finish(&conclusion.text, error.as_ref());
        self.console.warn(&conclusion.warnings);
        match error {
            Some(error) => Err(error),
            None => printed,
        }
    }
}

fn lock_outputs(options: &Options, results: &Results) -> Result<OutputLocks> {
    // Independent copies of one launch already have a warning, and must not lock each other out.
    if results.warnings.iter().any(|warning| warning.code == WarningCode::IndependentCopies) {
        return Ok(OutputLocks::default());
    }
    match OutputLocks::take(&options.output) {
        // Rank 0 of the launch that died may still be running, and holding the lock.
        Err(_) if options.relaunch => Ok(OutputLocks::default()),
        outcome => outcome,
    }
}
