//! This module connects a program's checks to the harness. It selects the cases, lists or runs them,
//! and hands the findings back.
//!
//! The harness's plan has only a placeholder case, whose parameters carry the run's settings. The
//! real cases come from the *space* of all legal test cases, in which a `Point` is one case. The
//! *leader*, rank 0, does the search, and the other ranks run the cases that it announces.

use crate::c_tests::{CTest, OwnLaunches};
use crate::checks::Checks;
use crate::drawing::keep_drawing;
use crate::findings::{KnownBug, Report, read_known_bugs};
use crate::options::{self, FULL, KNOWN, LIST_OWN_LAUNCHES, OWN_LAUNCHES, REPRODUCERS};
use crate::reproducer::Reproducer;
use crate::runner::{Job, Runner};
use crate::search::{History, sweep};
use crate::space::{Point, Space, cartesian_product, isolated_cases, pairwise_covering};
use bench_core::search::{Conclude, Search};
use bench_core::{AnyAxis, Collective, Error, Params, Plan, Result, limits};
use bench_core::{own_launch, run::SearchRunner};
use itertools::Itertools;
use results::{Results, Warning, WarningCode};
use std::path::Path;

/// How many of a run's cases `--full` leaves free for the default selection and for minimisation.
const RESERVED_CASES: usize = 20_000;

/// The cases that the search starts with.
struct Selection {
    points: Vec<Point>,
    /// Says which dimensions did not fit in the product of `--full`.
    warning: Option<Warning>,
}

impl<R, C: 'static> Search<R> for Checks<R, C> {
    fn axes(&self) -> Vec<&'static dyn AnyAxis> {
        let mut axes = options::ALL.to_vec();
        axes.extend(self.all_dimensions().into_iter().map(|dimension| dimension.axis()));
        axes
    }

    fn list(&self, plan: &Plan) -> Result<Vec<String>> {
        let settings = &plan.cases[0].params;
        let space = self.space(settings)?;
        self.open_files(settings, &space)?;
        let mut names = Vec::new();
        let points = self.select_cases(settings, &space).points;
        if settings.get(&LIST_OWN_LAUNCHES) {
            return Ok(self.list_own_launches(&space, &points));
        }
        // Writing thousands of reproducers takes long, so this loop reports progress to the watchdog.
        bench_core::try_each_index(points.len(), |index| -> Result<()> {
            let name = space.to_params(points[index]).name(self.benchmark);
            if let Some(folder) = settings.find(&REPRODUCERS)
                && let Some(reproducer) = Reproducer::new(self, &space, points[index])
            {
                reproducer.save(folder, names.len() + 1, std::slice::from_ref(&name))?;
            }
            names.push(name);
            Ok(())
        })?;
        Ok(names)
    }

    fn run(
        &self,
        plan: &Plan,
        runtime: &R,
        harness: &mut SearchRunner,
    ) -> Collective<Option<Conclude>> {
        let team = harness.rank.team;
        let is_leader = team.rank() == 0;
        let settings = &plan.cases[0].params;
        let space = team.agree(self.space(settings))?;
        let mut inputs = Ok(Default::default());
        if is_leader {
            inputs = self.open_files(settings, &space).and_then(|known_bugs| {
                let own_launches =
                    settings.find(&OWN_LAUNCHES).map(OwnLaunches::read).transpose()?;
                Ok((known_bugs, own_launches.unwrap_or_default()))
            });
        }
        let (known_bugs, own_launches) = team.agree(inputs)?;

        let earlier = std::mem::take(&mut harness.earlier);
        let mut job = Job { checks: self, runtime, space: &space, harness };
        if !is_leader {
            job.follow_leader()?;
            return Ok(None);
        }
        let mut runner = Runner::new(self, &space, earlier);
        runner.job = Some(job);
        runner.own_launches = own_launches;
        let report = self.search(&mut runner, &known_bugs)?;
        if let Some(job) = &runner.job {
            job.release_followers();
        }
        let folder = settings.find(&REPRODUCERS);
        Ok(Some(Box::new(move |results| report.conclude(results, folder))))
    }

    fn conclude_saved(&self, plan: &Plan, results: &mut Results) -> Result<()> {
        let settings = &plan.cases[0].params;
        let space = self.space(settings)?;
        let known_bugs = self.open_files(settings, &space)?;
        let mut runner = Runner::new(self, &space, results.cases.clone());
        let report =
            self.search(&mut runner, &known_bugs).map_err(|error| error.error().clone())?;
        let conclusion = report.conclude(results, settings.find(&REPRODUCERS));
        results.warnings.extend(conclusion.warnings);
        Ok(())
    }
}

impl<R, C: 'static> Checks<R, C> {
    /// Runs the selected cases, and then any random ones that there is time for.
    fn search(&self, runner: &mut Runner<R, C>, known_bugs: &[KnownBug]) -> Collective<Report> {
        let space = runner.space;
        let selection = self.select_cases(&space.base, space);
        let mut history = History::new(space);
        sweep(&mut history, runner, selection.points)?;
        let untried_cases = history.untried.clone();
        keep_drawing(&mut history, runner)?;

        let mut report = Report::new(&history, runner, known_bugs, &untried_cases);
        report.warnings.extend(selection.warning);
        Ok(report)
    }

    /// Describes each case that needs a launch of its own, as a line of JSON.
    fn list_own_launches(&self, space: &Space, points: &[Point]) -> Vec<String> {
        let mut lines = Vec::new();
        for &point in points {
            let Some(description) = self.c_test(space, point).map(CTest::description) else {
                continue;
            };
            if description.needs_own_launch {
                let case_name = space.to_params(point).name(self.benchmark);
                let test = own_launch::Test {
                    case_name,
                    uses_workarounds: !description.forbids_workarounds,
                };
                lines.push(serde_json::to_string(&test).expect("a test is plain data"));
            }
        }
        lines
    }

    /// Reads the known bugs and tests the folder for reproducers, so that a wrong path is reported
    /// before any case runs.
    fn open_files(&self, settings: &Params, space: &Space) -> Result<Vec<KnownBug>> {
        let known_bugs = match settings.find(&KNOWN) {
            Some(path) => read_known_bugs(path, self.benchmark, space)?,
            None => Vec::new(),
        };
        if let Some(folder) = settings.find(&REPRODUCERS) {
            create_writable_folder(folder).map_err(|error| {
                let folder = folder.display();
                Error::usage(format!(
                    "cannot write in {folder}: {error}; give --reproducers another folder"
                ))
            })?;
        }
        Ok(known_bugs)
    }

    /// Returns the cases sorted by test, with the default case first.
    fn select_cases(&self, settings: &Params, space: &Space) -> Selection {
        let default = space.default_point();
        let mut points = Vec::from_iter(space.nearest_legal(default, &[], default));
        points.extend(pairwise_covering(space, &[], &[]));

        let slow_cases = isolated_cases(space);
        for &slow_case in &slow_cases {
            if let Some(cheaper) = (self.cheaper_case)(space.to_params(slow_case)) {
                let cheaper = space.to_point(&cheaper);
                if space.requested.contains(cheaper) {
                    points.push(cheaper);
                }
            }
        }

        let mut warning = None;
        if settings.get(&FULL) {
            let product = cartesian_product(space, limits::CASES - RESERVED_CASES);
            points.extend(slow_cases);
            points.extend(product.points);
            if !product.sampled_dimensions.is_empty() {
                warning = Some(incomplete_product_warning(space, &product.sampled_dimensions));
            }
        }

        let mut points = points.into_iter().unique().take(limits::CASES).collect_vec();
        space.sort_by_test(&mut points);
        Selection { points, warning }
    }
}

fn create_writable_folder(folder: &Path) -> std::io::Result<()> {
    std::fs::create_dir_all(folder)?;
    results::Destination::of(&folder.join("any.c"))?.check_writable()
}

fn incomplete_product_warning(space: &Space, sampled_dimensions: &[usize]) -> Warning {
    let keys = sampled_dimensions.iter().map(|&index| space.dimensions[index].key).join(", ");
    let limit = limits::CASES;
    let message = format!(
        "--full would exceed the limit of {limit} cases, so the values of {keys} were chosen at \
         random; to test all their combinations, restrict other parameters, for example with --op"
    );
    Warning::new(WarningCode::Rounded, message)
}
