//! Tests the commands that read results. This module makes the result files for those tests.

mod ab;
mod accept;
mod agreement;
mod bisect;
mod browser;
mod compare;
mod contract;
mod env_file;
mod every_pair;
mod export;
mod files;
mod fit;
mod gate;
mod halo;
mod host_pairs;
mod import;
mod junit;
mod links_page;
mod matching;
mod outputs;
mod overhead;
mod pages;
mod rank;
mod report;
mod setups;
mod sweep;
mod trend;

use results::*;
use std::path::PathBuf;
use test_support::{Job, Outcome};

const RATE: &str = "mpi-rma/rate/op:put/threads:1/size:8";
const LATENCY: &str = "mpi-rma/latency/op:put/size:8";
const OVERLAP: &str = "shmem/put-overlap/size:1024";

/// A measured case, with the metric that its benchmark has and the parameters in its name.
fn case(name: &str, value: f64) -> CaseRecord {
    let (metric, unit, better) = match name {
        _ if name.contains("latency") => (MetricName::Latency, Unit::Seconds, Better::Lower),
        _ if name.contains("halo") => (MetricName::StepTime, Unit::Seconds, Better::Lower),
        _ if name.contains("overlap") => (MetricName::Overlap, Unit::Fraction, Better::Higher),
        _ if name.contains("bw") => (MetricName::Bandwidth, Unit::BytesPerSecond, Better::Higher),
        _ => (MetricName::MessageRate, Unit::PerSecond, Better::Higher),
    };
    let parameter = |part: &str| {
        let (key, value) = part.split_once(':')?;
        Some((key.to_owned(), value.parse().map_or(value.into(), Value::Count)))
    };
    let low = Some(value - value.abs() / 50.0);
    let high = Some(value + value.abs() / 50.0);
    let measured = Metric { value, low, high, unit, better, tail: Default::default() };
    CaseRecord {
        name: name.into(),
        params: name.split('/').filter_map(parameter).collect(),
        backend: "mpi".into(),
        verified: Verified::Passed,
        headline: metric.clone(),
        metrics: [(metric, measured)].into(),
        ..CaseRecord::default()
    }
}

fn unmeasured(name: &str, status: CaseStatus, reason: &str) -> CaseRecord {
    CaseRecord { name: name.into(), status, reason: Some(reason.into()), ..CaseRecord::default() }
}

fn wrong_data(name: &str) -> CaseRecord {
    let failed = unmeasured(name, CaseStatus::Failed, "byte 3 is wrong");
    CaseRecord { verified: Verified::Failed, ..failed }
}

fn disturbed(case: CaseRecord) -> CaseRecord {
    CaseRecord { warnings: vec![Warning::new(WarningCode::Disturbed, "CPU 0 is busy")], ..case }
}

fn launch(cases: impl IntoIterator<Item = CaseRecord>) -> Results {
    let rank = RankRecord { host: "n1".into(), cpus: vec![0], ..RankRecord::default() };
    let library = Some("Open MPI v4.1.4".into());
    Results {
        schema: SCHEMA.into(),
        program: "mpi-rma-bench".into(),
        version: "0.1.0".into(),
        complete: true,
        environment: Environment { library, ranks: vec![rank; 2].into(), ..Environment::default() },
        cases: cases.into_iter().collect(),
        ..Results::default()
    }
}

/// A launch with one rank on each of `hosts`.
fn launch_on(hosts: &[&str], cases: impl IntoIterator<Item = CaseRecord>) -> Results {
    let mut results = launch(cases);
    let rank = |host: &&str| RankRecord { host: host.to_string(), ..RankRecord::default() };
    results.environment.ranks = hosts.iter().map(rank).collect();
    results
}

/// A launch on pair `index` of a cluster. Pair 0 is n0 and n1.
fn launch_on_pair(index: usize, cases: impl IntoIterator<Item = CaseRecord>) -> Results {
    launch_on(&[&format!("n{}", 2 * index), &format!("n{}", 2 * index + 1)], cases)
}

fn planned_step(
    setup: Option<&str>,
    name: &str,
    cases: &[&str],
    files: &[&str],
) -> manifest::PlannedStep {
    let launch = |file: &&str| manifest::PlannedLaunch { file: file.into(), error: None };
    manifest::PlannedStep {
        name: name.to_owned(),
        setup: setup.map(str::to_owned),
        program: "mpi-rma-bench".to_owned(),
        cases: cases.iter().map(|case| case.to_string()).collect(),
        launches: files.iter().map(launch).collect(),
        ..Default::default()
    }
}

/// Text with its line breaks and indents replaced by single spaces.
fn unwrapped(text: &str) -> String {
    text.split_whitespace().collect::<Vec<_>>().join(" ")
}

/// The folder that a test's commands run in.
struct TestFolder(tempfile::TempDir);

impl TestFolder {
    fn new() -> Self {
        Self(tempfile::tempdir().unwrap())
    }

    fn path(&self, name: &str) -> PathBuf {
        self.0.path().join(name)
    }

    fn write(&self, name: &str, bytes: impl AsRef<[u8]>) {
        let path = self.path(name);
        std::fs::create_dir_all(path.parent().unwrap()).unwrap();
        std::fs::write(path, bytes).unwrap();
    }

    fn read(&self, name: &str) -> String {
        std::fs::read_to_string(self.path(name)).unwrap()
    }

    fn save(&self, name: &str, results: &Results) {
        self.write(name, serde_json::to_vec_pretty(results).unwrap());
    }

    fn save_manifest(&self, folder: &str, steps: Vec<manifest::PlannedStep>) {
        let text = serde_json::to_vec(&manifest::Manifest::new(steps)).unwrap();
        self.write(&format!("{folder}/suite.manifest"), text);
    }

    /// Saves `folder/1.json` and so on. `make` is given a factor that wanders by up to 4%.
    fn save_launches(&self, folder: &str, count: u64, make: impl Fn(f64) -> Results) {
        let mut random = fastrand::Rng::with_seed(folder.bytes().map(u64::from).sum());
        for index in 1..=count {
            self.save(&format!("{folder}/{index}.json"), &make(0.96 + 0.08 * random.f64()));
        }
    }

    fn job(&self, args: &str) -> Job {
        let here = format!("env -C '{}'", self.0.path().display());
        Job::new(env!("CARGO_BIN_EXE_farside")).wrapper(&here).args(args)
    }

    fn run(&self, args: &str) -> Outcome {
        self.job(args).run()
    }
}

fn json(outcome: &Outcome) -> serde_json::Value {
    serde_json::from_str(&outcome.stdout).unwrap_or_else(|error| panic!("{error}\n{outcome}"))
}

/// The class and the headline of the first banner in a page or a part of it.
fn first_banner(page: &str) -> (&str, &str) {
    let (_, rest) = page.split_once("class=\"health ").expect("there is a banner");
    let (class, rest) = rest.split_once("\"><b>").unwrap();
    (class, rest.split_once("</b>").unwrap().0)
}

/// The first cell of each row that has the class `class`.
fn rows_marked<'a>(page: &'a str, class: &str) -> Vec<&'a str> {
    let start = format!("<tr class=\"{class}\">");
    let rows = page.match_indices(&start).map(|(index, _)| &page[index + start.len()..]);
    rows.map(|row| row.split(['<', '>']).nth(2).unwrap()).collect()
}

fn verdicts(comparison: &serde_json::Value) -> Vec<&str> {
    let cases = comparison["cases"].as_array().unwrap();
    cases.iter().map(|case| case["verdict"].as_str().unwrap()).collect()
}
