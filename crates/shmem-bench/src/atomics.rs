//! This module declares `atomics`, which times windows of atomic operations on separate integers,
//! and prints the table of `osu_oshm_atomics`.
//!
//! A *window* is the operations of one iteration of the timed loop.

use crate::axes::{MESSAGE_SIZE, OP, Op};
use crate::backend::{self, Needs};
use crate::osu_table::OSU_PARAMETERS;
use crate::runtime::ShmemRuntime;
use crate::timed_loop::TimedLoop;
use bench_core::axes::SIZE;
use bench_core::measure::MESSAGE_RATE;
use bench_core::{Axis, Benchmark, Case, Classic, Params, Result, parse};
use clap::ValueEnum;
use one_sided::axes::{TOUCH, WINDOW_SIZE};
use one_sided::benchmarks::{base_benchmark, describe_rate_case};
use one_sided::osu::{VERSION, other_parameters};
use one_sided::{Addressing, LoopSpec};
use results::{CaseRecord, MetricName};
use shmem_runtime::AtomicOp;

pub const OSU_TITLE: &str = "OSU OpenSHMEM Atomic Operation Rate Test";

pub const ATOMIC_OP: Axis<Op> = OP
    .help(
        "Operations: fetch_add, fetch_inc, add, inc, compare_swap, swap, set, fetch [default: all]",
    )
    .list(|text| Ok(parse::words(text)?.into_iter().map(Op::Atomic).collect()))
    .unless_given(|_| AtomicOp::value_variants().iter().copied().map(Op::Atomic).collect());

pub const ATOMIC_WINDOW: Axis<u64> =
    WINDOW_SIZE.help("Operations in each iteration [default: 500]").default(500);

/// As in OSU, the integers lie 8 bytes apart whatever their size.
pub const ATOMIC_LOOP: LoopSpec =
    LoopSpec { addressing: Addressing::Every(8), ..LoopSpec::IN_PLACE };

pub const ATOMICS: Benchmark<ShmemRuntime> = Benchmark {
    name: "atomics",
    about: "Measure the rate of atomic operations",
    own_axes: &[
        &ATOMIC_OP,
        &ATOMIC_WINDOW,
        &TOUCH.without_option(),
        &MESSAGE_SIZE.help("Sizes of the integers in bytes: 4, 8 [default: 8]").default(8),
    ],
    backend: |request| backend::choose(request, Needs::Atomics),
    classic: Some(|_| Box::new(AtomicsTable::default())),
    ..base_benchmark::<TimedLoop>(
        |params| describe(&timed_loop(&params), params),
        |case, runtime, workers| timed_loop(&case.params).prepare(case, runtime, workers),
    )
};

fn timed_loop(params: &Params) -> TimedLoop {
    TimedLoop::new(params.get(&OP), ATOMIC_LOOP)
}

pub fn describe(timed_loop: &TimedLoop, params: Params) -> Result<Case> {
    describe_rate_case("shmem/atomics", MESSAGE_RATE, timed_loop, params)
}

#[derive(Default)]
struct AtomicsTable {
    /// The comment line with the parameters that OSU lacks. It is printed whenever it changes.
    last_comment: String,
}

impl Classic for AtomicsTable {
    fn header(&mut self) -> String {
        let headings =
            format!("{:<20}{:>20}{:>20}", "# Operation", "Million ops/s", "Latency (us)");
        format!("# {OSU_TITLE} {VERSION}\n{headings}\n")
    }

    fn row(&mut self, params: &Params, record: &CaseRecord) -> String {
        let mut text = String::new();
        let comment = other_parameters(params, &OSU_PARAMETERS);
        if comment != self.last_comment {
            text += &comment;
            self.last_comment = comment;
        }
        let op = params.get(&OP).word().replace("fetch_", "f").replace("compare_", "c");
        let integer = if params.get(&SIZE) == 4 { "int" } else { "longlong" };
        let name = format!("shmem_{integer}_{op}");
        let millions = record.value(MetricName::MessageRate).unwrap_or_default() / 1e6;
        let microseconds = record.timed_threads() as f64 / millions;
        text + &format!("{name:<20}{millions:>20.2}{microseconds:>20.2}\n")
    }
}
