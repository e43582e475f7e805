//! This module decides how many launches each step gets, and which file each launch writes.
//!
//! A *step* is one benchmark command of the plan, and the *manifest* lists its launches. With
//! *short launches*, the time for sampling each case is divided among several launches, because
//! launches differ from each other more than the samples within one launch do.

use super::Options;
use super::folder::{EarlierSuite, step_file};
use super::plan::Plan;
use super::steps::{PlacedSetup, StepRecord};
use crate::bail_usage;
use crate::series::names;
use crate::series::resume::{self, EarlierStep};
use bench_core::Result;
use itertools::{Itertools, iproduct};
use results::layout::failed_rerun_file;
use results::manifest::{Manifest, PlannedLaunch, PlannedStep};
use std::collections::HashMap;
use std::path::Path;

#[derive(Clone, Copy)]
pub struct LaunchCount {
    /// The launches of each step.
    pub launches: u32,
    /// Whether the plan's `[short_launches]` applies.
    pub is_short: bool,
}

impl LaunchCount {
    pub fn fresh(options: &Options, plan: &Plan) -> Self {
        if let Some(launches) = options.launches.or(plan.launches) {
            return Self { launches, is_short: false };
        }
        match &plan.short_launches {
            Some(short) if !options.quick => Self { launches: short.launches, is_short: true },
            _ => Self { launches: 1, is_short: false },
        }
    }

    /// New launches are as long as the earlier ones, so that all can be pooled. Unless a count is
    /// given, the suite keeps its earlier count.
    pub fn resumed(options: &Options, plan: &Plan, earlier: &EarlierSuite) -> Self {
        let is_short = plan.short_launches.is_some() && had_short_launches(earlier);
        let mut least = earlier_count(earlier);
        if is_short {
            least = least.max(Self::fresh(options, plan).launches);
        }
        Self { launches: options.launches.or(plan.launches).unwrap_or(least), is_short }
    }
}

fn had_short_launches(earlier: &EarlierSuite) -> bool {
    if let Some(manifest) = &earlier.manifest {
        return manifest.short_launches;
    }
    // The manifest is lost, but only short launches begin with `STEP.json` and `STEP.2.json`.
    let exists = |file: &Path| earlier.files.iter().any(|found| found == file);
    earlier.plan_steps.iter().map(step_file).any(|file| {
        exists(&file) && exists(&names::numbered(&file, 2)) && !exists(&names::numbered(&file, 1))
    })
}

fn earlier_count(earlier: &EarlierSuite) -> u32 {
    if let Some(manifest) = &earlier.manifest {
        return manifest.steps.iter().map(|step| step.launches.len() as u32).fold(1, u32::max);
    }
    let step_files = earlier.plan_steps.iter().map(step_file).collect_vec();
    let numbered_files = earlier.result_files().filter(|path| !step_files.contains(path));
    let numbers = iproduct!(numbered_files, &step_files);
    numbers.filter_map(|(path, file)| names::launch_number(path, file)).fold(1, u32::max)
}

/// An entry with only the names for each step of the plan in each set-up.
pub fn step_names(plan: &Plan, setups: &[PlacedSetup]) -> Vec<PlannedStep> {
    iproduct!(&plan.steps, setups).map(|(step, placed)| step.entry(&placed.setup)).collect()
}

/// The manifest of a suite that starts afresh. Its steps are in the order of `records`.
pub fn fresh_manifest(records: &[StepRecord], count: LaunchCount) -> Manifest {
    let mut steps = Vec::new();
    for record in records {
        let mut step = record.entry.clone();
        let file = step_file(&step);
        // Scripts find `STEP.json` after any suite for which no count above 1 was given.
        if count.is_short || count.launches == 1 {
            step.launches.push(PlannedLaunch { file: file.clone(), error: None });
        }
        resume::add_launches(&mut step.launches, &file, count.launches);
        if let Err(error) = &record.line {
            for launch in &mut step.launches {
                launch.error = Some(error.message.clone());
            }
        }
        steps.push(step);
    }
    Manifest { short_launches: count.is_short, ..Manifest::new(steps) }
}

/// Puts the earlier suite's launches into `manifest`, or refuses if they do not fit this suite.
/// Earlier steps that this suite does not select are added at the end, unchanged.
pub fn continue_earlier(
    manifest: &mut Manifest,
    records: &[StepRecord],
    earlier: &EarlierSuite,
    folder: &Path,
    count: LaunchCount,
) -> Result<()> {
    let step_files = earlier.plan_steps.iter().map(step_file).collect_vec();
    for (step, file) in earlier.plan_steps.iter().zip(&step_files) {
        let found = EarlierStep::find(folder, file, earlier.entry(step), &step_files)?;
        let place = records.iter().position(|record| record.title() == step.title());
        if let Some(place) = place
            && let Ok(line) = &records[place].line
        {
            found.continue_as(&mut manifest.steps[place], line, folder, file, count.launches)?;
            continue;
        }
        if found.launches.is_empty() {
            continue;
        }
        let entry = earlier.entry(step).unwrap_or(step).clone();
        let unchanged = PlannedStep { launches: found.launches, ..entry };
        match place {
            Some(place) => manifest.steps[place] = unchanged,
            None => manifest.steps.push(unchanged),
        }
    }

    let launches = manifest.steps.iter().flat_map(|step| &step.launches);
    let planned_files = launches.map(|launch| &launch.file).collect_vec();
    match earlier.result_files().find(|file| !planned_files.contains(file)) {
        Some(file) => Err(resume::refusal(format!(
            "{} is the result of a step or set-up that this suite does not have",
            folder.join(file).display()
        ))),
        None => Ok(()),
    }
}

/// Refuses steps whose names lead to one file, such as `bw.2` and the second launch of `bw`.
pub fn refuse_shared_files(manifest: &Manifest) -> Result<()> {
    let mut writers = HashMap::new();
    for step in &manifest.steps {
        for launch in &step.launches {
            for file in [launch.file.clone(), failed_rerun_file(&launch.file)] {
                if let Some(other) = writers.insert(file.clone(), step.title()) {
                    let file = file.display();
                    bail_usage!("{other} and {} would both write {file}; rename one", step.title());
                }
            }
        }
    }
    Ok(())
}
