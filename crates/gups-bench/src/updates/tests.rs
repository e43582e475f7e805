//! Whole cases through the driver: on the CPU, on the GPU kernels' model, and with planted faults.

use super::draw::Pass;
use super::{Engine, Inspect, Op, Updates, case::UpdateCase};
use crate::node::Node;
use bench_core::results::{CaseRecord, Verified};
use bench_core::{
    Case, Crew, Findings, Format, Request, Result, Spec, Timing, Work, Workload, clock, driver,
};
use clap::{Args, FromArgMatches};
use gpu_kernels::gups::model;

/// What goes wrong in one pass.
#[derive(Clone, Copy, Debug)]
enum Fault {
    None,
    LostUpdate,
    FlippedBit,
    StaleTable,
    /// The last tenth of every timed pass's updates is lost.
    LossyThroughout,
    /// Atomics are done as plain updates.
    Unlocked,
}

/// The pass that a fault strikes, counted from the check's first.
const FIRST_CHECK: usize = 0;
const A_SAMPLE: usize = 4;

struct Faulty {
    engine: Box<dyn Engine>,
    fault: Fault,
    strikes: usize,
    passes: usize,
}

impl Engine for Faulty {
    fn run(&mut self, crew: &mut Crew, pass: Pass, op: Op, datum: u64) -> Result<(Timing, u64)> {
        self.passes += 1;
        let now = self.passes == self.strikes + 1;
        let shorter = |by| Pass { count: pass.count - by, ..pass };
        match self.fault {
            Fault::LostUpdate if now => self.engine.run(crew, shorter(1), op, datum),
            Fault::StaleTable if now => self.engine.run(crew, pass, op, 0),
            Fault::FlippedBit if now => {
                self.engine.run(crew, Pass { count: 1, ..pass }, Op::Xor, 1 << 9)?;
                self.engine.run(crew, pass, op, datum)
            }
            Fault::LossyThroughout if self.passes > 1 => {
                self.engine.run(crew, shorter(pass.count / 10), op, datum)
            }
            Fault::Unlocked => self.engine.run(crew, pass, Op::Xor, datum),
            _ => self.engine.run(crew, pass, op, datum),
        }
    }

    fn fill(&mut self, crew: &mut Crew, value: u64) -> Result<()> {
        self.engine.fill(crew, value)
    }

    fn tune(&mut self, crew: &mut Crew, op: Op, next: &mut dyn FnMut(u64) -> Pass) -> Result<Work> {
        self.engine.tune(crew, op, next)
    }

    fn scan(&mut self, crew: &mut Crew, inspect: Inspect) -> Result<u64> {
        self.engine.scan(crew, inspect)
    }

    fn is_concurrent(&self) -> bool {
        self.engine.is_concurrent()
    }

    fn describe(&self, crew: &Crew, findings: &mut Findings) {
        self.engine.describe(crew, findings);
    }
}

struct Planted(UpdateCase, Fault, usize);

impl Case<Node> for Planted {
    fn spec(&self) -> &Spec {
        self.0.spec()
    }

    fn prepare<'a>(&'a self, node: &'a Node, crew: &mut Crew) -> Result<Box<dyn Workload + 'a>> {
        let faulty =
            Faulty { engine: self.0.engine(node)?, fault: self.1, strikes: self.2, passes: 0 };
        self.0.workload(Box::new(faulty), crew)
    }
}

fn node(backend: &'static str) -> Node {
    let mut node = Node::default();
    node.gpu = (backend != "cpu").then(|| (backend, model::open()));
    node
}

fn cases(backend: &'static str, arguments: &str) -> Vec<UpdateCase> {
    let command = Updates::augment_args(clap::Command::new("").no_binary_name(true));
    let matches = command.try_get_matches_from(arguments.split(' ')).unwrap();
    let request = Request {
        drop_in: None,
        backend: None,
        format: Format::Table,
        samples: None,
        verify: true,
        timeout: std::time::Duration::MAX,
        ranks: 1,
        cpus: 1,
    };
    let updates = Updates::from_arg_matches(&matches).unwrap();
    updates.cases(&request, backend, &mut Vec::new()).unwrap()
}

fn run(
    backend: &'static str,
    arguments: &str,
    fault: Fault,
    strikes: usize,
) -> Result<Vec<CaseRecord>> {
    let arguments = format!("{arguments} --prefetch l1:8");
    let plant = |case| Box::new(Planted(case, fault, strikes)) as Box<dyn Case<Node>>;
    let cases: Vec<_> = cases(backend, &arguments).into_iter().map(plant).collect();
    let settings = driver::Settings { samples: Some(6), ..Default::default() };
    let (records, outcome) = driver::run_bare(&node(backend), &cases, &clock::Monotonic, settings);
    if outcome.is_err() {
        let last = records.last().unwrap();
        assert!(last.verified == Verified::Failed && last.metrics.is_empty(), "{last:?}");
    }
    outcome.map(|()| records)
}

fn warns(case: &CaseRecord, code: &str) -> bool {
    case.warnings.iter().any(|warning| warning.code == code)
}

#[test]
fn every_gpu_case_passes_and_reports_the_devices_time() {
    let arguments = "--data 1,1000,70001 --indices 1,9001 --kernel tuned,plain --op xor,atomic \
                     --pattern random,permutation";
    let records = run("cuda", arguments, Fault::None, 0).unwrap();
    assert_eq!(records.len(), 48);
    for case in records {
        assert_eq!(case.verified, Verified::Passed);
        assert!(case.samples.iter().all(|sample| Some(sample.operations) == case.count("indices")));
        let rate = case.value("update_rate").unwrap();
        assert!((rate * model::SECONDS_PER_UPDATE - 1.0).abs() < 1e-9, "{rate}");
        assert!(warns(&case, "short-kernel"));
        assert_eq!(warns(&case, "fits-in-cache"), case.count("data") != Some(70_001));
    }
}

#[test]
fn the_gpus_ceiling_is_checked_like_any_case_and_sets_the_efficiency() {
    let records = run("hip", "--data 1M --indices 128k --ceiling", Fault::None, 0).unwrap();
    let name =
        "gups/updates/backend:hip/kernel:tuned/op:bare/pattern:random/data:1048576/indices:131072";
    assert_eq!((records[0].name.as_str(), records[0].verified), (name, Verified::Passed));
    assert_eq!(records[1].value("efficiency"), Some(1.0));
    assert!(!warns(&records[1], "short-kernel"));
}

#[test]
fn a_gpu_gets_defaults_that_fill_it_and_refuses_what_does_not_fit() {
    let case = cases("hip", "--op xor").remove(0);
    assert!(case.spec().name().ends_with("/indices:16777216"));
    let error = cases("hip", "--data 8M --indices 1")[0].admit(&node("hip")).unwrap_err();
    assert!(error.message.contains("67108872 bytes") && error.message.contains("67108864"));
    assert_eq!(error.status(), 2);
}

#[test]
fn each_planted_fault_fails_each_kind_of_case() {
    for (backend, kind) in [
        ("cpu", "--threads 1"),
        ("cpu", "--threads 1 --kernel plain"),
        ("cpu", "--threads 3 --atomics"),
        ("cpu", "--threads 3"),
        ("cpu", "--threads 3 --pattern-permutation"),
        ("cpu", "--threads 2 --ceiling"),
        ("cuda", "--kernel tuned"),
        ("cuda", "--kernel plain --atomics"),
        ("cuda", "--ceiling"),
    ] {
        let arguments = format!("--data 256k --indices 300 {kind}");
        run(backend, &arguments, Fault::None, 0).unwrap();
        for fault in [Fault::LostUpdate, Fault::FlippedBit, Fault::StaleTable] {
            for strikes in [FIRST_CHECK, A_SAMPLE] {
                let outcome = run(backend, &arguments, fault, strikes);
                let error = outcome.expect_err(&format!("{fault:?} in pass {strikes} of {kind}"));
                assert_eq!(error.status(), 3);
                assert!(error.message.contains("of the table, in word"), "{error}");
            }
        }
    }
}

#[test]
fn a_ceiling_that_skips_a_read_fails() {
    let error = run("cpu", "--data 64k --ceiling", Fault::LostUpdate, 1).unwrap_err();
    assert!(error.status() == 3 && error.message.contains("the words read add up to"), "{error}");
}

/// The model's threads hold several updates at once, and so lose some as a GPU's would.
#[test]
fn atomics_that_are_not_atomic_fail_before_any_is_timed() {
    let error = run("cuda", "--data 4M --indices 8k --atomics", Fault::Unlocked, 0).unwrap_err();
    let word = error.message.split("in word ").nth(1).unwrap().split(' ').next().unwrap();
    assert!(word.parse::<u64>().unwrap() < 61, "{error}");
}

/// The model runs the plain kernel's threads in turn, so only the planted updates are lost.
#[test]
fn losses_are_counted_even_where_they_cancel() {
    for data in [1, 64, 4096] {
        let arguments = format!("--data {data} --indices 50000 --kernel plain");
        let case = run("cuda", &arguments, Fault::None, 0).unwrap().remove(0);
        assert_eq!((case.value("lost_updates"), warns(&case, "lost-updates")), (Some(0.0), false));
        let case = run("cuda", &arguments, Fault::LossyThroughout, 0).unwrap().remove(0);
        assert!((case.value("lost_updates").unwrap() - 0.1).abs() < 1e-9, "{:?}", case.metrics);
        assert!(warns(&case, "lost-updates"));
    }
    let case =
        run("cuda", "--data 4096 --indices 50000 --kernel plain", Fault::LostUpdate, A_SAMPLE);
    assert_eq!(case.unwrap()[0].value("lost_updates"), Some(1.0 / 350_000.0));
}
