//! Lists the settings that some launches recorded, and finds where two such lists differ.
//!
//! A *fact* here is any named setting, such as the kernel, the arguments or a tuning variable.
//! These lists are only shown to the user. They do not decide which launches are pooled.

use crate::output::text::abridged;
use itertools::Itertools;
use results::{RankRecord, Results, WarningCode};
use serde::Serialize;
use std::collections::{BTreeMap, BTreeSet};

type SettingValues = BTreeMap<String, BTreeSet<String>>;

/// For each program, every value that each fact had in its launches.
#[derive(Default)]
pub struct Settings {
    pub programs: BTreeMap<String, SettingValues>,
}

/// A fact whose values differ between two set-ups. No value means that it was not set.
#[derive(Default, Serialize)]
pub struct Difference {
    pub setting: String,
    pub old: BTreeSet<String>,
    pub new: BTreeSet<String>,
    pub programs: Vec<String>,
}

impl Settings {
    pub fn add(&mut self, launch: &Results) {
        let facts = self.programs.entry(launch.program.clone()).or_default();
        let mut note = |name: &str, value: Option<String>| {
            if let Some(value) = value.filter(|value| !value.is_empty()) {
                facts.entry(name.to_owned()).or_default().insert(value);
            }
        };
        let environment = &launch.environment;
        note("Farside version", Some(launch.version.clone()));
        note("label", launch.label.clone());
        note("arguments", Some(arguments(&launch.command)));
        note("library", environment.library.clone());
        note("launcher", environment.launcher.clone());
        note("distance", environment.distance.clone());
        note("page size", environment.page_size.map(results::units::size));
        note("ranks", environment.ranks.first().map(|_| environment.ranks.len().to_string()));
        note("CPUs by rank", Some(abridged(environment.ranks.iter().map(cpus), 8)));
        for (name, value) in environment.runtime.iter().chain(&environment.variables) {
            note(name, Some(if value.is_empty() { "(empty)".to_owned() } else { value.clone() }));
        }
        for rank in &environment.ranks {
            note("hosts", Some(rank.host.clone()));
            note("processor", rank.cpu_model.clone());
            note("kernel", rank.kernel.clone());
            note("GPU", rank.gpu.clone());
        }
        for backend in launch.cases.iter().map(|case| &case.backend).dedup() {
            note("back end", Some(backend.clone()));
        }
        for transport in launch.cases.iter().filter_map(|case| case.details.get("transport")) {
            note("transport", Some(transport.to_string()));
        }
        let warnings = launch.cases.iter().flat_map(|case| &case.warnings).chain(&launch.warnings);
        // Whether the precision was reached is chance. The other warnings describe the set-up.
        for warning in warnings.filter(|warning| warning.code != WarningCode::Imprecise) {
            note("warnings", Some(warning.code.to_string()));
        }
    }

    pub fn merged<'a>(parts: impl IntoIterator<Item = &'a Self>) -> Self {
        let mut merged = Self::default();
        for (program, facts) in parts.into_iter().flat_map(|part| &part.programs) {
            let merged_facts = merged.programs.entry(program.clone()).or_default();
            for (name, values) in facts {
                merged_facts.entry(name.clone()).or_default().extend(values.iter().cloned());
            }
        }
        merged
    }

    /// What differs for the programs that both set-ups ran. A difference they share is listed once.
    pub fn differences(&self, new: &Self) -> Vec<Difference> {
        let mut found = BTreeMap::<_, Vec<String>>::new();
        for (program, old) in &self.programs {
            let Some(new) = new.programs.get(program) else { continue };
            for name in old.keys().merge(new.keys()).dedup() {
                let [old, new] =
                    [old, new].map(|facts| facts.get(name).cloned().unwrap_or_default());
                if old != new {
                    found.entry((name.clone(), old, new)).or_default().push(program.clone());
                }
            }
        }
        found
            .into_iter()
            .map(|((setting, old, new), programs)| Difference { setting, old, new, programs })
            .collect()
    }
}

/// The arguments that bear on the measurement: not those that name the run or its output.
pub fn arguments(command: &[String]) -> String {
    const IGNORED: [&str; 3] = ["--output", "--label", "--format"];
    let mut words = command.iter().skip(1);
    let mut kept = Vec::new();
    while let Some(word) = words.next() {
        match word.split_once('=') {
            Some((option, _)) if IGNORED.contains(&option) => {}
            None if IGNORED.contains(&word.as_str()) => drop(words.next()),
            _ => kept.push(word.as_str()),
        }
    }
    kept.join(" ")
}

/// A rank's CPUs with runs folded, such as `[0-3 8]`.
fn cpus(rank: &RankRecord) -> String {
    let mut runs = rank.cpus.chunk_by(|a, b| b.checked_sub(*a) == Some(1)).map(|run| match run {
        [first, .., last] => format!("{first}-{last}"),
        _ => run[0].to_string(),
    });
    format!("[{}]", runs.join(" "))
}
