//! Taking up the cases that an earlier launch finished.

use crate::case_log::RunState;
use crate::{Case, Error, Plan, Result, process::say};
use itertools::Itertools;
use results::{CaseRecord, CaseStatus, RankRecord, Results, Verified};
use std::collections::{BTreeMap, HashMap};
use std::path::Path;

#[derive(Default)]
pub struct Earlier {
    /// For each case of the plan, its records if they stand. Empty for a fresh run.
    pub cases: Vec<Option<Vec<CaseRecord>>>,
    /// How many records a supervisor's earlier launches have printed.
    pub printed: Option<usize>,
}

/// Puts what stands of an earlier launch into `results`, which has no cases yet. For a search
/// every case stands, and all count as the plan's one.
pub fn recall(plan: &Plan, is_search: bool, results: &mut Results) -> Result<Earlier> {
    let options = &plan.request.options;
    let logged = || options.case_log().and_then(|log| RunState::read(&log));
    let (earlier, printed) = if options.relaunch {
        let mut state = logged().ok_or_else(|| Error::system("the log of cases has gone"))?;
        state.fail_current_case();
        (state.results, Some(state.place))
    } else if options.resume {
        let needed = || Error::usage("--resume continues from a file; add --output FILE.json");
        let path = options.json_output().ok_or_else(needed)?;
        if !path.exists() {
            say(format_args!("There is no {} yet, so every case runs.", path.display()));
            return Ok(Earlier::default());
        }
        let mut earlier = saved_run(path, logged(), results)?;
        // Any other case gets another try.
        let is_done =
            |it: &CaseRecord| it.status == CaseStatus::Ok || it.verified == Verified::Failed;
        earlier.cases.retain(|case| is_search || is_done(case));
        (earlier, None)
    } else {
        return Ok(Earlier::default());
    };
    (results.command, results.started) = (earlier.command, earlier.started);
    results.environment.controls = earlier.environment.controls;
    if is_search {
        results.cases = earlier.cases.clone();
        return Ok(Earlier { cases: vec![Some(earlier.cases)], printed });
    }
    let mut records: HashMap<_, _> =
        earlier.cases.into_iter().map(|record| (record.name.clone(), record)).collect();
    let take = |case: &Case| {
        let own = |blank: &CaseRecord| records.remove(&blank.name);
        case.blank_records().iter().map(own).collect::<Option<Vec<_>>>()
    };
    let cases = plan.cases.iter().map(take).collect_vec();
    let blanks = plan.cases.iter().flat_map(Case::blank_records);
    let blanks: HashMap<_, _> = blanks.map(|blank| (blank.name.clone(), blank)).collect();
    results.cases = cases.iter().flatten().flatten().cloned().collect();
    let is_other = |it: &&CaseRecord| {
        let blank = &blanks[&it.name];
        (&it.params, &it.backend) != (&blank.params, &blank.backend)
    };
    if let Some(other) = records.values().chain(results.cases.iter().filter(is_other)).next() {
        let (name, backend) = (&other.name, &other.backend);
        return Err(refusal(format!("this run has no case {name} as measured on {backend}")));
    }
    Ok(Earlier { cases, printed })
}

fn refusal(cause: impl std::fmt::Display) -> Error {
    Error::usage(format!("cannot resume: {cause}; leave out --resume to start again"))
}

/// The file's cases, or its log's.
fn saved_run(path: &Path, logged: Option<RunState>, now: &Results) -> Result<Results> {
    let saved = results::read(path).map_err(refusal)?;
    let is_ahead = |logged: &Results| {
        (logged.started, &logged.command) == (saved.started, &saved.command)
            && logged.cases.len() > saved.cases.len()
    };
    let earlier = logged.map(|state| state.results).filter(is_ahead).unwrap_or(saved);
    if let Some(difference) = difference(&earlier, now) {
        return Err(refusal(format!("{} {difference}", path.display())));
    }
    Ok(earlier)
}

fn difference(earlier: &Results, now: &Results) -> Option<String> {
    let describe = |name: &str, then: Option<&String>, now: Option<&String>| {
        let shown = |value: Option<&String>| value.map_or("none".into(), |it| format!("'{it}'"));
        (then != now)
            .then(|| format!("differs in {name}: it has {}, this run {}", shown(then), shown(now)))
    };
    let settings = |results: &Results| -> BTreeMap<_, _> {
        let environment = results.environment.clone();
        environment.runtime.into_iter().chain(environment.variables).collect()
    };
    let mut facts = facts(earlier).into_iter().zip(facts(now));
    facts.find_map(|((name, then), (_, now))| describe(&name, Some(&then), Some(&now))).or_else(
        || {
            let (then, now) = (settings(earlier), settings(now));
            then.keys().chain(now.keys()).find_map(|it| describe(it, then.get(it), now.get(it)))
        },
    )
}

/// What one file states once for all its cases, the likeliest cause of other differences first.
fn facts(results: &Results) -> Vec<(String, String)> {
    let ranks = &results.environment.ranks;
    let whole = [
        ("program", results.program.clone()),
        ("version", results.version.clone()),
        ("command", command(&results.command)),
        ("library", results.environment.library.clone().unwrap_or_default()),
        ("ranks", ranks.len().to_string()),
    ];
    let each = ranks.iter().enumerate().flat_map(|(rank, record)| {
        let RankRecord { host, cpus, cpu_model, gpu, .. } = record.clone();
        let own = [
            ("host", host),
            ("number of CPUs", cpus.len().to_string()),
            ("processor", cpu_model.unwrap_or_default()),
            ("GPU", gpu.unwrap_or_default()),
        ];
        own.map(|(name, value)| (format!("rank {rank}'s {name}"), value))
    });
    whole.map(|(name, value)| (name.to_owned(), value)).into_iter().chain(each).collect()
}

/// The words that bear on what is measured.
fn command(words: &[String]) -> String {
    let name = words.iter().take(1).flat_map(|path| path.rsplit('/').next());
    let mut arguments =
        words.iter().skip(1).flat_map(|word| word.splitn(1 + word.starts_with('-') as usize, '='));
    let mut kept = Vec::from_iter(name);
    while let Some(word) = arguments.next() {
        match word {
            "--resume" | "--keep-going" => {}
            "--output" | "--format" | "--timeout" => drop(arguments.next()),
            _ => kept.push(word),
        }
    }
    kept.join(" ")
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_difference_is_named_unless_it_is_about_output_or_going_on() {
        let run = |command: &str, change: fn(&mut Results)| {
            let command = command.split(' ').map(str::to_owned).collect();
            let mut results = Results { command, ..Results::default() };
            results.environment.ranks = vec![RankRecord::default(); 2];
            change(&mut results);
            results
        };
        let earlier = run("/a/bench bw --sizes 8 --output a=b.json", |_| {});
        let free = "./bench bw --resume --sizes=8 --timeout=5m --format csv --keep-going";
        assert_eq!(difference(&earlier, &run(free, |_| {})), None);
        let drifted = run(free, |it| _ = it.environment.controls.insert("copy".into(), 1.0));
        assert_eq!(difference(&earlier, &drifted), None);
        assert_eq!(
            difference(&earlier, &run("bench bw --sizes 16", |_| {})).unwrap(),
            "differs in command: it has 'bench bw --sizes 8', this run 'bench bw --sizes 16'"
        );
        let changes: [(fn(&mut Results), _); 4] = [
            (|it| it.environment.library = Some("MPICH".into()), "library"),
            (|it| it.environment.ranks.truncate(1), "ranks: it has '2', this run '1'"),
            (|it| it.environment.ranks[1].host = "n9".into(), "rank 1's host"),
            (|it| _ = it.environment.variables.insert("UCX_TLS".into(), "tcp".into()), "UCX_TLS"),
        ];
        for (change, name) in changes {
            let found = difference(&earlier, &run(free, change)).unwrap();
            assert!(found.starts_with(&format!("differs in {name}")), "{found}");
        }
    }
}
