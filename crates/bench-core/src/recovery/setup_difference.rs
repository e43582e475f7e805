//! This module compares the set-up of a saved run with that of the current launch. A result file
//! states its set-up once for all its cases, so only a launch with the same set-up may add to it.
//!
//! The *set-up* is the program and its version, the command line, the library and its settings, and
//! each rank's host, processor, number of CPUs and GPU.

use results::variables::OPEN_MPI_KILL_DELAY;
use results::{RankRecord, Results};
use std::collections::BTreeMap;

/// One property of a set-up.
struct Property {
    name: String,
    value: String,
}

/// Describes the first difference, in words that follow the name of the saved file. It returns
/// `None` if the set-ups are the same. The description quotes values, so the secrets in both must
/// already be hidden.
pub fn setup_difference(saved: &Results, current: &Results) -> Option<String> {
    let mut rank_pairs = saved.environment.ranks.iter().zip(&current.environment.ranks);
    let first_differing_rank =
        rank_pairs.position(|(old, new)| rank_values(old) != rank_values(new));
    let new_properties = properties(current, first_differing_rank);
    for (old, new) in properties(saved, first_differing_rank).iter().zip(&new_properties) {
        if old.value != new.value {
            return Some(describe(&old.name, Some(&old.value), Some(&new.value)));
        }
    }
    let old_settings = settings(saved);
    let new_settings = settings(current);
    for name in old_settings.keys().chain(new_settings.keys()) {
        if old_settings.get(name) != new_settings.get(name) {
            return Some(describe(name, old_settings.get(name), new_settings.get(name)));
        }
    }
    None
}

fn describe(name: &str, old: Option<&String>, new: Option<&String>) -> String {
    let quote = |value: Option<&String>| match value {
        Some(value) => format!("'{value}'"),
        None => "none".to_owned(),
    };
    format!("differs in {name}: it has {}, this run {}", quote(old), quote(new))
}

/// Lists the properties so that a likely cause comes before the differences that follow from it. Of
/// the ranks, only `listed_rank` is described.
fn properties(results: &Results, listed_rank: Option<usize>) -> Vec<Property> {
    let environment = &results.environment;
    let mut properties = Vec::new();
    let mut add = |name: &str, value| properties.push(Property { name: name.to_owned(), value });
    add("program", results.program.clone());
    add("version", results.version.clone());
    add("command", measurement_command(&results.command));
    add("library", environment.library.clone().unwrap_or_default());
    add("ranks", environment.ranks.len().to_string());
    if let Some(rank) = listed_rank {
        for (name, value) in rank_values(&environment.ranks[rank]) {
            add(&format!("rank {rank}'s {name}"), value);
        }
    }
    properties
}

/// The properties of one rank, by name.
fn rank_values(record: &RankRecord) -> [(&'static str, String); 4] {
    [
        ("host", record.host.clone()),
        ("number of CPUs", record.cpus.len().to_string()),
        ("processor", record.cpu_model.clone().unwrap_or_default()),
        ("GPU", record.gpu.clone().unwrap_or_default()),
    ]
}

/// Returns the runtime's versions and choices, and the tuning variables.
fn settings(results: &Results) -> BTreeMap<String, String> {
    let mut settings = results.environment.runtime.clone();
    settings.extend(results.environment.variables.clone());
    settings.remove(OPEN_MPI_KILL_DELAY);
    settings
}

/// Returns the command line without the program's folder, and without the options that do not
/// affect what is measured. `--option=value` is written as `--option value`.
fn measurement_command(command: &[String]) -> String {
    let Some((program, arguments)) = command.split_first() else { return String::new() };
    let mut words = Vec::new();
    for argument in arguments {
        match argument.split_once('=') {
            Some((option, value)) if option.starts_with('-') => words.extend([option, value]),
            _ => words.push(argument),
        }
    }
    let mut kept = vec![program.rsplit('/').next().unwrap_or_default()];
    let mut words = words.into_iter();
    while let Some(word) = words.next() {
        match word {
            "--resume" | "--keep-going" | "--verbose" => {}
            "--output" | "--format" | "--timeout" | "--known" | "--reproducers" | "--deadline"
            | "--own-launches" => {
                let _value = words.next();
            }
            _ => kept.push(word),
        }
    }
    kept.join(" ")
}

#[cfg(test)]
mod tests {
    use super::*;

    fn run(command: &str) -> Results {
        let command = command.split(' ').map(str::to_owned).collect();
        let mut results = Results { command, ..Results::default() };
        results.environment.ranks = vec![RankRecord::default(); 2].into();
        results
    }

    #[test]
    fn output_options_and_control_measurements_may_differ() {
        let saved = run("/a/bench bw --sizes 8 --output a=b.json");
        let mut current =
            run("./bench bw --resume --sizes=8 --timeout=5m --format csv --keep-going --verbose");
        assert_eq!(setup_difference(&saved, &current), None);
        current.environment.controls.insert("copy".into(), 1.0);
        assert_eq!(setup_difference(&saved, &current), None);
    }

    #[test]
    fn any_other_difference_is_named() {
        let saved = run("bench bw --sizes 8");
        assert_eq!(
            setup_difference(&saved, &run("bench bw --sizes 16")).unwrap(),
            "differs in command: it has 'bench bw --sizes 8', this run 'bench bw --sizes 16'"
        );
        let assert_named = |name: &str, change: fn(&mut results::Environment)| {
            let mut current = saved.clone();
            change(&mut current.environment);
            let difference = setup_difference(&saved, &current).unwrap();
            assert!(difference.starts_with(&format!("differs in {name}")), "{difference}");
        };
        assert_named("library", |environment| environment.library = Some("MPICH".into()));
        assert_named("ranks: it has '2', this run '1'", |environment| {
            environment.ranks.truncate(1)
        });
        assert_named("rank 1's host", |environment| environment.ranks[1].host = "n9".into());
        assert_named("UCX_TLS", |environment| {
            environment.variables.insert("UCX_TLS".into(), "tcp".into());
        });
    }
}
