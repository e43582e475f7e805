//! This module prepares each selected step to run in each set-up. A *step* is one benchmark command
//! of the plan. A *set-up* is a configuration, such as some variables or another build of the
//! programs.

use super::plan::{Plan, SetUp, ShortLaunches, Step};
use super::step_line::LineBuilder;
use super::{Options, estimate};
use crate::series::{Checksums, LaunchSummary, StepLine, list_cases, planned_step};
use crate::{BENCHMARKS, Binary, LaunchContext, install_hint};
use bench_core::{Error, Result};
use itertools::Itertools;
use results::manifest::PlannedStep;
use results::{CaseRecord, CaseStatus};
use std::collections::BTreeMap;
use std::path::Path;

/// One step in one set-up, and its launches so far.
pub struct StepRecord {
    pub step: Step,
    /// Its entry in the manifest, without the launches.
    pub entry: PlannedStep,
    /// Its command line, or the reason why it has none.
    pub line: Result<StepLine>,
    /// How long a launch is expected to take.
    pub seconds: f64,
    pub launches: Vec<LaunchSummary>,
}

impl StepRecord {
    pub fn title(&self) -> String {
        self.entry.title()
    }

    /// The cases of all its launches.
    pub fn cases(&self) -> impl Iterator<Item = &CaseRecord> {
        self.launches.iter().flat_map(|launch| &launch.cases)
    }

    pub fn measured(&self) -> impl Iterator<Item = &CaseRecord> {
        self.cases().filter(|case| case.status == CaseStatus::Ok)
    }

    /// Why it could not start, or why any of its launches failed.
    pub fn failures(&self) -> impl Iterator<Item = &Error> {
        let of_launches = self.launches.iter().filter_map(|launch| launch.failure.as_ref());
        self.line.as_ref().err().into_iter().chain(of_launches)
    }

    pub fn has_failed(&self) -> bool {
        self.failures().next().is_some()
    }
}

pub struct Steps {
    /// In the order of the plan. The set-ups of one step are next to each other.
    pub records: Vec<StepRecord>,
    /// The programs that are wanted but not installed.
    pub absent: Vec<&'static str>,
}

/// The plan's set-ups. A plan with none has one without a name, and perhaps `one-host`.
pub fn setups(plan: &Plan, options: &Options, context: &LaunchContext) -> Vec<SetUp> {
    if !plan.setups.is_empty() {
        return plan.setups.clone();
    }
    let mut setups = vec![SetUp::default()];
    let user_places_ranks = !options.launch.hosts.is_empty() || options.launch.launcher.is_some();
    if plan.also_on_one_host && !user_places_ranks && context.nodes(&options.launch) > 1 {
        setups.push(SetUp::on_one_host());
    }
    setups
}

/// The benchmark programs lie in `programs`, unless a set-up names another folder.
pub fn prepare(
    plan: &Plan,
    setups: &[SetUp],
    options: &Options,
    context: &LaunchContext,
    programs: &Path,
    short_launches: Option<&ShortLaunches>,
) -> Result<Steps> {
    let selected = plan.steps.iter().filter(|step| options.selects(step)).collect_vec();
    let mut records = Vec::new();
    let mut absent = Vec::new();
    let mut checksums = Checksums::default();
    for setup in setups {
        let folder = setup.binaries.as_deref().unwrap_or(programs);
        let binaries = inspect_programs(folder, setup);
        absent = BENCHMARKS.to_vec();
        absent.retain(|name| !binaries.contains_key(name));
        absent.retain(|name| selected.iter().any(|step| step.program == *name));
        let needs_all = !options.only.is_empty() || options.plan.is_some();
        if binaries.is_empty() || needs_all && !absent.is_empty() {
            let names = absent.join(", ");
            let hint = install_hint(&absent);
            return Err(Error::system(format!(
                "{names} not found in {}; {hint}",
                folder.display()
            )));
        }

        let mut usable = BENCHMARKS.iter().filter_map(|name| binaries.get(name)?.as_ref().ok());
        let any_library = usable.find_map(|binary| binary.info.library.as_ref());
        let builder = LineBuilder { options, setup, context, any_library, short_launches };
        for &step in &selected {
            let Some(binary) = binaries.get(step.program.as_str()) else { continue };
            // The extra set-up on one host is only for the MPI and OpenSHMEM benchmarks.
            if setup.is_on_one_host && ["gin-bench", "gups-bench"].contains(&&*step.program) {
                continue;
            }
            let line = binary.clone().and_then(|binary| builder.build(step, &binary));
            records.push(record(step, setup, line, options, &mut checksums)?);
        }
    }
    records.sort_by_key(|record| selected.iter().position(|step| step.name == record.step.name));
    Ok(Steps { records, absent })
}

/// The programs that lie in `folder`, by name.
fn inspect_programs(folder: &Path, setup: &SetUp) -> BTreeMap<&'static str, Result<Binary>> {
    let mut binaries = BTreeMap::new();
    for name in BENCHMARKS {
        let path = folder.join(name);
        if path.exists() {
            binaries.insert(name, Binary::inspect_with(&path, &setup.variables()));
        }
    }
    binaries
}

fn record(
    step: &Step,
    setup: &SetUp,
    line: Result<StepLine>,
    options: &Options,
    checksums: &mut Checksums,
) -> Result<StepRecord> {
    let mut entry = step.entry(setup);
    let cases = match line.as_ref().map_err(Error::clone).and_then(list_cases) {
        Ok(cases) => cases,
        // A user can correct a plan before anything runs. The built-in suite continues after a bad step.
        Err(error) if options.plan.is_some() => return Err(error.at(entry.title())),
        Err(_) => Vec::new(),
    };
    let mut seconds = 0.0;
    match &line {
        Ok(line) => {
            seconds = estimate::seconds(line, cases.len());
            let planned = planned_step(&step.name, line, cases, &setup.variables(), checksums)?;
            entry = PlannedStep { setup: entry.setup, ..planned };
        }
        Err(_) => entry.hosts = setup.hosts.as_deref().unwrap_or(&options.launch.hosts).to_vec(),
    }
    entry.expected_warnings = step.expected_warnings.clone();
    Ok(StepRecord { step: step.clone(), entry, line, seconds, launches: Vec::new() })
}
