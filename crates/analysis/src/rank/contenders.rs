//! Decides what is to be ranked: set-ups, or the values of some axes.
//!
//! A *contender* is one of the things that are ranked. A *set-up* is a configuration such as a
//! library on some hosts, and an *axis* is a parameter such as `sync`. When set-ups are ranked,
//! each launch's *source* holds the name of its contender.

use crate::Dataset;
use crate::dataset::{Inputs, Located, Origin, Problem, Setup, short_name};
use crate::grouping::grouped;
use itertools::Itertools;
use std::collections::HashMap;
use std::path::Path;

/// The dataset, and the rule that divides it into contenders.
pub struct RankingInput {
    pub(super) dataset: Dataset,
    /// The axes whose values are ranked. Without any, set-ups are ranked.
    pub(super) axes: Vec<String>,
    /// The sources in the order of the arguments and their files.
    sources: Vec<String>,
}

pub struct Contender<'a> {
    pub name: String,
    pub cases: Vec<Located<'a>>,
    pub problems: Vec<&'a Problem>,
}

/// What is known about a launch, present or missing, when contenders are chosen.
struct Candidate<'a> {
    origin: &'a Origin,
    program: &'a str,
    given_name: Option<&'a String>,
    library: Option<&'a String>,
}

/// A way to divide launches into contenders.
#[derive(Clone, Copy)]
enum Division {
    Argument,
    GivenName,
    Subfolder,
    Library,
}

impl RankingInput {
    /// Ranks the values of `axes`, or without any the set-ups in `inputs`.
    pub fn new(mut inputs: Inputs, axes: &[String], pool_hosts: bool) -> Self {
        inputs.drop_copies();
        if axes.is_empty() {
            let names = contender_names(&inputs);
            inputs.set_sources(|origin| names.get(&origin.file).cloned().unwrap_or_default());
        }
        Self::of_sources(inputs, axes, pool_hosts)
    }

    /// The same for launches that are not copies, and whose sources name their contenders already.
    pub fn of_sources(inputs: Inputs, axes: &[String], pool_hosts: bool) -> Self {
        let sources = inputs.launches.iter().map(|launch| launch.origin.source.clone());
        let sources = sources.unique().collect();
        let dataset = Dataset::of_distinct_launches(inputs, pool_hosts);
        Self { dataset, axes: axes.to_vec(), sources }
    }

    /// One contender for each set-up.
    pub(super) fn setups(&self) -> Vec<Contender<'_>> {
        // If nothing else divides the launches, set-ups that share a case differ in their names.
        let shares_cases = self.dataset.setups_sharing_a_case().is_some();
        let name = |setup: &Setup| match setup.id.source.as_str() {
            "" if shares_cases => setup.name.clone(),
            "" => "all".to_owned(),
            source => source.to_owned(),
        };
        let place = |setup: &&Setup| {
            self.sources.iter().position(|source| *source == setup.id.source).unwrap_or(usize::MAX)
        };
        let setups = self.dataset.setups.iter().sorted_by_cached_key(place);
        let groups = grouped(setups, |setup| name(setup));
        let contenders = groups.map(|setups| Contender {
            name: name(setups[0]),
            cases: setups.iter().flat_map(|setup| setup.located()).collect(),
            problems: setups.iter().flat_map(|setup| &setup.problems).collect(),
        });
        contenders.collect()
    }
}

/// The contender of each file, by the first division that tells some launches of a program apart.
fn contender_names(inputs: &Inputs) -> HashMap<std::path::PathBuf, String> {
    let present = inputs.launches.iter().map(|launch| Candidate {
        origin: &launch.origin,
        program: &launch.results.program,
        given_name: launch.origin.plan_setup.as_ref().or(launch.results.label.as_ref()),
        library: launch.results.environment.library.as_ref(),
    });
    let missing = inputs.missing.iter().map(|launch| Candidate {
        origin: &launch.origin,
        program: &launch.step.program,
        given_name: launch.step.setup.as_ref(),
        library: None,
    });
    let candidates = present.chain(missing).collect_vec();
    let arguments = candidates
        .iter()
        .map(|candidate| candidate.origin.argument.as_path())
        .unique()
        .collect_vec();
    let are_short_names_unique = arguments.iter().map(|path| short_name(path)).all_unique();
    let argument_name = |path: &Path| {
        if are_short_names_unique { short_name(path) } else { path.display().to_string() }
    };
    let name = |candidate: &Candidate, division: Division| match division {
        Division::Argument => Some(argument_name(&candidate.origin.argument)),
        Division::GivenName => candidate.given_name.cloned(),
        Division::Subfolder => subfolder(candidate.origin),
        Division::Library => candidate.library.cloned(),
    };
    let tells_apart = |&division: &Division| {
        // The programs of one set-up may use different libraries.
        let mut programs = grouped(&candidates, |candidate| candidate.program);
        let has_several = |own: Vec<&Candidate>| {
            !own.iter().map(|candidate| name(candidate, division)).all_equal()
        };
        candidates.iter().all(|candidate| name(candidate, division).is_some())
            && programs.any(has_several)
    };

    // Folders that each hold one set-up come first, even if their labels are the same.
    let mut by_argument = grouped(&candidates, |candidate| &candidate.origin.argument);
    let are_whole_setups = arguments.iter().all(|path| path.is_dir())
        && by_argument.all(|own| own.iter().map(|candidate| candidate.given_name).all_equal());
    let divisions =
        [Division::GivenName, Division::Argument, Division::Subfolder, Division::Library];
    let mut divisions = are_whole_setups.then_some(Division::Argument).into_iter().chain(divisions);
    let Some(division) = divisions.find(tells_apart) else { return HashMap::new() };
    let names = candidates.iter().map(|candidate| {
        (candidate.origin.file.clone(), name(candidate, division).unwrap_or_default())
    });
    names.collect()
}

/// The folder directly below the argument that holds the launch's file.
fn subfolder(origin: &Origin) -> Option<String> {
    let below = origin.file.parent()?.strip_prefix(&origin.argument).ok()?;
    Some(below.iter().next()?.display().to_string())
}
