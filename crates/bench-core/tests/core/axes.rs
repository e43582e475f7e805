//! These tests check what the harness derives from the declaration of an axis: its option, the
//! product of cases, their names, and the limits on their number and size.

use crate::simulation::{BLANK, Unstarted, plan};
use bench_core::axes::{SIZE, THREADS};
use bench_core::measure::overlap::Overlap;
use bench_core::run::{StoppingRule, run_standalone};
use bench_core::*;
use results::{Results, write_json};

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, clap::ValueEnum)]
enum Op {
    Put,
    Acc,
}

const OP: Axis<Op> = Axis::words("op", "").main().default(Op::Put);
const WIDTH: Axis<u64> =
    Axis::numbers("width", "").default(1).only_for("--op acc", |params| params.get(&OP) == Op::Acc);
const DEPTH: Axis<u64> = Axis::numbers("queue_depth", "").default(64);
const SEED: Axis<u64> = Axis::numbers("seed", "").default(7).unnamed();

const SWEEP: Benchmark<Unstarted> = Benchmark {
    axes: &[&OP, &WIDTH, &DEPTH, &SEED, &THREADS, &SIZE.default(8), &SIZE.flag("bytes")],
    ..BLANK
};

fn names(benchmark: Benchmark<Unstarted>, arguments: &str) -> Vec<String> {
    let cases = plan(benchmark, arguments).unwrap().cases;
    cases
        .iter()
        .map(|case| case.name().replace("test/case/", "").replace("/threads:1", ""))
        .collect()
}

fn refusal(benchmark: Benchmark<Unstarted>, arguments: &str) -> String {
    let error = plan(benchmark, arguments).err().unwrap();
    assert_eq!(error.status(), 2);
    error.message
}

#[test]
fn a_name_has_the_main_axes_then_the_changed_ones_alphabetically() {
    let arguments = "--op acc --width 4 --queue-depth 2 --seed 9";
    assert_eq!(names(SWEEP, arguments), ["op:acc/size:8/queue_depth:2/width:4"]);
    let record = plan(SWEEP, "").unwrap().cases[0].blank_records().remove(0);
    assert_eq!(
        Vec::from_iter(record.params.keys()),
        ["op", "queue_depth", "seed", "size", "threads"]
    );
}

#[test]
fn the_last_axis_varies_fastest_and_one_that_does_not_apply_adds_no_case() {
    let expected = [
        "op:put/size:1",
        "op:put/size:2",
        "op:acc/size:1",
        "op:acc/size:2",
        "op:acc/size:1/width:4",
        "op:acc/size:2/width:4",
    ];
    assert_eq!(names(SWEEP, "--op put,acc --width 1,4 --sizes 1,2"), expected);
    let by_size = names(Benchmark { slowest: &["size"], ..SWEEP }, "--op put,acc --sizes 1,2");
    assert_eq!(by_size, [0, 2, 1, 3].map(|index| expected[index]));
}

#[test]
fn a_benchmarks_own_axis_takes_the_place_of_the_shared_one() {
    let own = Benchmark { own_axes: const { &[&DEPTH.default(2)] }, ..SWEEP };
    assert_eq!(names(own, "--queue-depth 2,64"), ["op:put/size:8", "op:put/size:8/queue_depth:64"]);
}

#[test]
fn another_spelling_sets_the_same_axis_and_excludes_the_first() {
    assert_eq!(names(SWEEP, "--bytes 3"), ["op:put/size:3"]);
    assert!(refusal(SWEEP, "--bytes 3 --sizes 3").contains("cannot be used with"));
    assert_eq!(refusal(SWEEP, "--width 4"), "--width applies only to --op acc");
}

#[test]
fn a_huge_product_is_counted_exactly_without_being_formed() {
    let long = "1:100000:+1";
    let message =
        refusal(SWEEP, &format!("--op put,acc --width {long} --queue-depth {long} --sizes {long}"));
    assert!(message.contains(" 1000010000000000 cases, and the limit is 100000"), "{message}");
}

/// A workload in which every thread sleeps briefly in every series.
struct Sleeper {
    series: usize,
}

impl Workload for Sleeper {
    fn batch(&mut self, workers: &mut Workers, _: u64) -> Collective<Vec<Timing>> {
        let mut time = || {
            let timing = workers.time(&mut vec![(); workers.threads()], |_, ()| {
                std::thread::sleep(std::time::Duration::from_micros(100));
                Ok(Work::new(6_400_000, 4096))
            })?;
            Ok(if self.series > 1 { timing.named("compute") } else { timing })
        };
        (0..self.series).map(|_| time()).collect()
    }

    fn finish(self: Box<Self>, _: &mut Workers) -> Collective<Observations> {
        Ok(Observations::default())
    }
}

/// The test writes a real, shorter file, and extrapolates the number of samples that would fill one.
#[test]
fn a_run_is_refused_if_its_file_would_exceed_the_limit_and_accepted_at_half_of_it() {
    let overlap =
        || Benchmark { case: |params| Ok(Case::new("test/overlap", params, Overlap)), ..SWEEP };
    let shapes: [(fn() -> _, _); 3] = [(|| SWEEP, 1), (|| SWEEP, 5), (overlap, 1)];
    for (benchmark, threads) in shapes {
        let mut cases = plan(benchmark(), &format!("--threads {threads}")).unwrap().cases;
        cases[0].iterations = Some(1);
        cases[0].warmup = Some(0);
        let prepare = &|case: &Case, _: &mut Workers| {
            Ok(Box::new(Sleeper { series: case.measure.series() }) as _)
        };
        let rule = StoppingRule { samples: Some(300), ..StoppingRule::DEFAULT };
        let run = run_standalone(&SingleRank, &clock::Monotonic, &cases, prepare, rule);
        run.outcome.unwrap();
        let mut file = Vec::new();
        write_json(&Results { cases: run.records, ..Results::default() }, &mut file).unwrap();

        let bytes_per_sample = file.len() / 300;
        let samples_at_limit = results::MAX_FILE_BYTES as usize / 100 / bytes_per_sample;
        let arguments =
            |samples| format!("--threads {threads} --sizes 1:100:+1 --samples {samples}");
        assert!(
            refusal(benchmark(), &arguments(samples_at_limit * 11 / 10))
                .contains("the limit is 1073741824")
        );
        assert_eq!(plan(benchmark(), &arguments(samples_at_limit / 2)).unwrap().cases.len(), 100);
    }
}
