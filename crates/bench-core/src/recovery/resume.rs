//! Taking up the cases that an earlier launch finished.

use crate::output::earlier_results::{EarlierResults, has_failed_rerun};
use crate::recovery::case_log::RunState;
use crate::{Case, Error, Options, OutputFile, Plan, Result, recovery::process::say};
use itertools::Itertools;
use results::layout::failed_rerun_file;
use results::{CaseRecord, RankRecord, Results};
use std::collections::{BTreeMap, HashMap};
use std::path::Path;

#[derive(Default)]
pub struct Earlier {
    /// For each case of the plan, its records if they stand. Empty for a fresh run.
    pub cases: Vec<Option<Vec<CaseRecord>>>,
    /// How many records a supervisor's earlier launches have printed.
    pub printed: Option<usize>,
    /// The outputs that held another run's results when this run began.
    pub other_runs: Vec<EarlierResults>,
}

/// The run that a launch continues.
struct Continued {
    results: Results,
    printed: Option<usize>,
    other_runs: Vec<EarlierResults>,
}

/// Puts what stands of an earlier launch into `results`, which has no cases yet. For a search
/// every case stands, and all count as the plan's one.
pub fn recall(plan: &Plan, is_search: bool, results: &mut Results) -> Result<Earlier> {
    let options = &plan.request.options;
    let continued = if options.relaunch {
        Some(relaunched_run(options)?)
    } else if options.resume {
        resumed_run(options, is_search, results)?
    } else {
        None
    };
    let Some(Continued { results: earlier, printed, other_runs }) = continued else {
        let other_runs = other_runs(options.output.iter())?;
        return Ok(Earlier { other_runs, ..Earlier::default() });
    };
    (results.command, results.started) = (earlier.command, earlier.started);
    results.environment.controls = earlier.environment.controls;
    if is_search {
        results.cases = earlier.cases.clone();
        return Ok(Earlier { cases: vec![Some(earlier.cases)], printed, other_runs });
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
    Ok(Earlier { cases, printed, other_runs })
}

fn refusal(cause: impl std::fmt::Display) -> Error {
    Error::usage(format!("cannot resume: {cause}; leave out --resume to start again"))
}

fn other_runs<'a>(outputs: impl Iterator<Item = &'a OutputFile>) -> Result<Vec<EarlierResults>> {
    let paths = outputs.map(|file| &file.path).unique();
    paths.map(|path| EarlierResults::find_in(path)).flatten_ok().collect()
}

fn logged_run(options: &Options) -> Option<RunState> {
    RunState::read(&options.case_log()?)
}

fn relaunched_run(options: &Options) -> Result<Continued> {
    let mut state =
        logged_run(options).ok_or_else(|| Error::system("the log of cases has gone"))?;
    state.fail_current_case();
    Ok(Continued {
        results: state.results,
        printed: Some(state.place),
        other_runs: state.earlier_results,
    })
}

/// `None` if there is no file to resume from.
fn resumed_run(options: &Options, is_search: bool, now: &Results) -> Result<Option<Continued>> {
    let needed = || Error::usage("--resume continues from a file; add --output FILE.json");
    let output = options.json_output().ok_or_else(needed)?;
    if !output.exists() {
        say(format_args!("There is no {} yet, so every case runs.", output.display()));
        return Ok(None);
    }
    let rerun = failed_rerun(output, now);
    let resumes_output = rerun.is_none();
    let saved = match rerun {
        Some(rerun) => rerun,
        None => results::read(output).map_err(refusal)?,
    };
    if let Some(difference) = difference(&saved, now) {
        return Err(refusal(format!("{} {difference}", output.display())));
    }
    let is_own = |file: &OutputFile| (resumes_output && file.path == output) || file.holds(&saved);
    let other_runs = other_runs(options.output.iter().filter(|file| !is_own(file)))?;

    // After SIGKILL the log has the cases that ended since the file was saved.
    let is_ahead = |logged: &Results| {
        logged.started == saved.started
            && logged.command == saved.command
            && difference(logged, now).is_none()
            && logged.cases.len() > saved.cases.len()
    };
    let logged = logged_run(options).map(|state| state.results);
    let mut results = logged.filter(is_ahead).unwrap_or(saved);
    if !is_search {
        // Any other case gets another try.
        results.cases.retain(CaseRecord::has_result);
    }
    Ok(Some(Continued { results, printed: None, other_runs }))
}

/// A run with this set-up that came after the one in `output`, and measured nothing. To take the
/// cases of `output` instead would pass them off as that run's.
fn failed_rerun(output: &Path, now: &Results) -> Option<Results> {
    if !has_failed_rerun(output) {
        return None;
    }
    let path = failed_rerun_file(output);
    let rerun = results::read(&path).ok()?;
    if difference(&rerun, now).is_some() {
        return None;
    }
    say(format_args!(
        "Resuming the run in {}, which is later than the one in {}.",
        path.display(),
        output.display()
    ));
    Some(rerun)
}

/// `now` has been screened for secrets. An older release did not screen what it saved.
fn difference(earlier: &Results, now: &Results) -> Option<String> {
    first_difference(earlier, now)?;
    let mut screened = earlier.clone();
    results::variables::screen(&mut screened);
    first_difference(&screened, now)
}

fn first_difference(earlier: &Results, now: &Results) -> Option<String> {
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
    fn a_secret_in_an_older_file_is_neither_a_difference_nor_printed() {
        let run = |list: &str| {
            let mut results = Results::default();
            results.environment.variables.insert("OMPI_MCA_x".into(), list.into());
            results
        };
        let older = run("A=1;DB_PASSWORD=hunter2");
        assert_eq!(difference(&older, &run("A=1;DB_PASSWORD=<hidden>")), None);
        assert!(!difference(&older, &run("A=2")).unwrap().contains("hunter2"));
    }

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
