//! Matches the launches that a manifest planned with the files that exist.
//!
//! `farside suite` and `farside run --launches` write the manifest before they launch anything. It
//! lists *steps*, which are benchmark commands, with the result file of each of their launches.

use super::launch::{Launch, Origin};
use results::manifest::{Manifest, PlannedStep};
use std::collections::{HashMap, HashSet};
use std::path::Path;
use std::sync::Arc;

/// A launch that a manifest planned, and that has no result file.
#[derive(Clone)]
pub struct MissingLaunch {
    pub origin: Origin,
    pub step: Arc<PlannedStep>,
    pub error: Option<String>,
    /// The hosts that the manifest records as dead.
    pub dead_hosts: Arc<[String]>,
}

/// Every launch that a manifest planned within `argument`, as if all were missing.
pub fn planned_launches(file: &Path, manifest: Manifest, argument: &Path) -> Vec<MissingLaunch> {
    let folder = file.with_file_name("");
    // A manifest above the argument plans other folders too, and names files from its own folder.
    let is_above = folder.ends_with("..");
    let own_name =
        argument.join(".").canonicalize().ok().and_then(|path| Some(path.file_name()?.to_owned()));
    let dead_hosts: Arc<[String]> = manifest.dead_hosts.into();
    let mut planned = Vec::new();
    for step in manifest.steps.into_iter().map(Arc::new) {
        for launch in &step.launches {
            let result_file = if is_above {
                let within = own_name.as_ref().and_then(|name| launch.file.strip_prefix(name).ok());
                let Some(within) = within else { continue };
                argument.join(within)
            } else {
                folder.join(&launch.file)
            };
            let origin = Origin {
                argument: argument.to_owned(),
                file: result_file,
                source: String::new(),
                plan_setup: step.setup.clone(),
                planned_step: Some(file.join(step.title())),
                expected_warnings: step.expected_warnings.clone(),
            };
            planned.push(MissingLaunch {
                origin,
                step: step.clone(),
                error: launch.error.clone(),
                dead_hosts: dead_hosts.clone(),
            });
        }
    }
    planned
}

/// Tells each launch what its manifest says about it. Returns the planned launches with no file.
pub fn join<'a>(
    launches: impl Iterator<Item = &'a mut Launch>,
    plans: Vec<MissingLaunch>,
) -> Vec<MissingLaunch> {
    let plan_of: HashMap<&Path, &MissingLaunch> =
        plans.iter().map(|plan| (plan.origin.file.as_path(), plan)).collect();
    let mut present = HashSet::new();
    for launch in launches {
        if let Some(plan) = plan_of.get(launch.origin.file.as_path()) {
            launch.origin = plan.origin.clone();
            launch.supervisor_error = plan.error.clone();
            present.insert(launch.origin.file.clone());
        }
    }
    plans.into_iter().filter(|plan| !present.contains(&plan.origin.file)).collect()
}
