//! Result files gathered into runs, for `report` and `export`.
//!
//! A run is what one argument holds for one program, label and library. Its launches are pooled:
//! a figure is their median, and its interval is their range.

use super::input::{self, Source};
use super::setup::Setup;
use bench_core::Result;
use bench_core::results::{CaseRecord, CaseStatus, Metric, Results, Verified, WarningRecord};
use bench_core::stats::median;
use indexmap::IndexMap;
use itertools::Itertools;
use std::collections::BTreeSet;
use std::path::{Path, PathBuf};

/// The pooled launches of one program in one set-up.
#[derive(Default)]
pub struct Run {
    /// Differs between any two runs that share a case.
    pub name: String,
    /// The argument that it came from.
    source: PathBuf,
    pub program: String,
    pub library: Option<String>,
    pub launches: usize,
    /// The start of the first launch, in seconds since 1970.
    pub started: Option<u64>,
    pub ranks: usize,
    pub hosts: BTreeSet<String>,
    pub setup: Setup,
    /// Why launches did not complete.
    pub errors: BTreeSet<String>,
    pub warnings: Vec<WarningRecord>,
    /// Without their samples.
    pub cases: Vec<CaseRecord>,
}

/// Reads files and folders.
pub fn read(sources: &[Source]) -> Result<Vec<Run>> {
    let mut runs = Vec::new();
    for Source { path, files } in sources {
        let mut launches = Vec::new();
        for file in files {
            let mut launch = input::read(file)?;
            for case in &mut launch.cases {
                (case.samples, case.workers) = Default::default();
            }
            launches.push(launch);
        }
        // In the order in which they ran, whatever the files are called.
        launches.sort_by_key(|launch| launch.started);
        let mut groups = IndexMap::<_, Vec<Results>>::new();
        for launch in launches {
            let key =
                (launch.program.clone(), launch.label.clone(), launch.environment.library.clone());
            groups.entry(key).or_default().push(launch);
        }
        runs.extend(groups.into_values().map(|launches| Run::pool(path, launches)));
    }
    tell_apart(&mut runs, |run| Some(format!("{} ({})", run.name, run.library.as_ref()?)));
    tell_apart(&mut runs, |run| Some(format!("{} ({})", run.name, run.source.display())));
    Ok(runs)
}

/// Gives longer names to runs that share a name and a case, where those names differ.
fn tell_apart(runs: &mut [Run], longer: impl Fn(&Run) -> Option<String>) {
    let needed = |run: &Run| {
        let alike = |other: &&Run| other.name == run.name && longer(other) != longer(run);
        runs.iter().filter(alike).any(|other| run.shares_a_case(other))
    };
    let names: Vec<_> = runs.iter().map(|run| longer(run).filter(|_| needed(run))).collect();
    for (run, name) in runs.iter_mut().zip(names) {
        if let Some(name) = name {
            run.name = name;
        }
    }
}

impl Run {
    fn pool(source: &Path, launches: Vec<Results>) -> Self {
        let first = &launches[0];
        let short = if source.is_dir() { source.file_name() } else { source.file_stem() };
        let label = first.label.clone().filter(|label| !label.trim().is_empty());
        let mut run = Self {
            name: label
                .unwrap_or_else(|| short.unwrap_or(source.as_os_str()).display().to_string()),
            source: source.to_owned(),
            program: first.program.clone(),
            library: first.environment.library.clone(),
            launches: launches.len(),
            started: launches.iter().filter_map(|launch| launch.started).min(),
            ..Self::default()
        };
        let mut cases = IndexMap::<_, Vec<CaseRecord>>::new();
        for launch in launches {
            run.setup.add(&launch);
            let ranks = launch.environment.ranks;
            if ranks.len() > run.ranks {
                run.ranks = ranks.len();
                run.hosts = ranks.into_iter().map(|rank| rank.host).collect();
            }
            let cut_short = || (!launch.complete).then(|| "it was cut short".to_owned());
            run.errors.extend(launch.error.or_else(cut_short));
            run.warnings.extend(launch.warnings);
            for case in launch.cases {
                cases.entry(case.name.clone()).or_default().push(case);
            }
        }
        run.cases = cases.into_values().map(pool_case).collect();
        // A program's files may hold different benchmarks, and then are not repeats of each other.
        run.launches = run.cases.iter().map(launches_of).max().unwrap_or(run.launches);
        run
    }

    /// Whether both have a case of the same name.
    pub fn shares_a_case(&self, other: &Self) -> bool {
        self.program == other.program && {
            let names: BTreeSet<_> = self.cases.iter().map(|case| &case.name).collect();
            other.cases.iter().any(|case| names.contains(&case.name))
        }
    }
}

/// How many launches stand behind a pooled case.
pub fn launches_of(case: &CaseRecord) -> usize {
    case.details
        .get("launches")
        .and_then(|count| count.as_count())
        .map_or(1, |count| count as usize)
}

/// One record for a case's launches. If it failed in any of them, it failed.
fn pool_case(mut launches: Vec<CaseRecord>) -> CaseRecord {
    let with = |status| launches.iter().position(|case| case.status == status);
    let leading = with(CaseStatus::Failed).or(with(CaseStatus::Ok)).unwrap_or(0);
    let mut case = launches.swap_remove(leading);
    if case.status != CaseStatus::Ok {
        case.metrics.clear();
        return case;
    }
    launches.retain(|other| other.status == CaseStatus::Ok);
    if launches.is_empty() {
        return case;
    }
    for (name, metric) in &mut case.metrics {
        let others = launches.iter().filter_map(|other| other.value(name));
        let values: Vec<_> = others.chain([metric.value]).collect();
        let (low, high) = values.iter().copied().minmax().into_option().unzip();
        *metric =
            Metric { value: median(values), low, high, tail: Default::default(), ..metric.clone() };
    }
    case.details.insert("launches".to_owned(), (launches.len() + 1).into());
    for other in launches {
        if other.verified != Verified::Passed {
            case.verified = other.verified;
        }
        for warning in other.warnings {
            if case.warnings.iter().all(|known| known.code != warning.code) {
                case.warnings.push(warning);
            }
        }
    }
    case
}

/// A case's row in a table: its name, figure, interval, check and remarks.
pub fn row(case: &CaseRecord) -> [String; 5] {
    let name = case.name.clone();
    let Some(metric) = case.headline_metric() else {
        let reason = case.reason.clone().unwrap_or_default();
        return [name, case.status.as_str().to_owned(), String::new(), String::new(), reason];
    };
    let scale = bench_core::units::Scale::of(metric.value, &metric.unit);
    let interval = metric.low.zip(metric.high);
    let interval =
        interval.map(|(low, high)| format!("{} to {}", scale.number(low), scale.number(high)));
    [
        name,
        format!("{} {}", scale.number(metric.value), scale.unit),
        interval.unwrap_or_default(),
        case.verified.as_str().to_owned(),
        case.warnings.iter().map(|warning| &warning.code).join(", "),
    ]
}

/// What the intervals of a run with this many launches are.
pub fn interval_meaning(launches: usize) -> String {
    match launches {
        1 => "the median of one launch's samples, with its 95% interval".to_owned(),
        _ => format!("the median of {launches} launches, with their range"),
    }
}
