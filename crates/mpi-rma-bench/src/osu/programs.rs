//! This module translates each of OSU's programs into an `MpiLoop`, and declares it as a benchmark.
//!
//! An `MpiLoop` describes the timed loop. Each program starts from the loop of `latency`, `bw` or
//! `bibw`, and changes how it reads the clock, where it places memory, and which datatypes it
//! passes.

use super::options::{self, PERCENTILES, VALIDATION};
use super::percentiles::WithPercentiles;
use super::{parse, refusals};
use crate::axes::{DATATYPE, OP};
use crate::bandwidth::describe_bidirectional;
use crate::osu_title::{self, OsuTest, PROGRAMS};
use crate::runtime::MpiRuntime;
use crate::timed_loop::{IntegerTypes, LoopStyle, MemoryPlacement, MpiLoop};
use bench_core::{Benchmark, Case, Classic, Collective, Params, Plan, Ranks, Result};
use bench_core::{Workers, Workload};
use mpi_runtime::Datatype;
use one_sided::benchmarks::{Command, base_benchmark, prepare_workload, review_plan};
use one_sided::osu::SizeTable;
use results::CaseRecord;

/// OSU passes `MPI_CHAR` even to sums and compare-and-swap, where the standard does not allow it.
const INTEGER_TYPES: IntegerTypes = IntegerTypes {
    moved_byte: Datatype::Char,
    arithmetic_byte: Datatype::Char,
    four_bytes: Datatype::Int,
};

pub fn drop_ins() -> impl Iterator<Item = Benchmark<MpiRuntime>> {
    PROGRAMS.into_iter().map(|program| Benchmark {
        name: program.name,
        about: program.title,
        axes: options::AXES,
        help_order: options::HELP_ORDER,
        rewrite_argument: parse::rewrite_argument,
        ranks: Ranks::Exactly(2),
        review,
        classic: Some(table),
        ..base_benchmark::<MpiLoop>(describe, prepare)
    })
}

fn timed_loop(params: &Params) -> MpiLoop {
    let native_loop = match options::program(&params.request).test {
        OsuTest::Latency => MpiLoop::latency(params),
        OsuTest::Bandwidth => MpiLoop::bandwidth(params),
        OsuTest::BidirectionalBandwidth => MpiLoop::bidirectional_bandwidth(params),
    };
    MpiLoop {
        style: LoopStyle::TimesEachIteration { keeps_times: has_percentiles(params) },
        memory: MemoryPlacement::ByRank,
        integer_types: INTEGER_TYPES,
        ..native_loop
    }
}

fn has_percentiles(params: &Params) -> bool {
    !params.get(&PERCENTILES).is_empty()
}

fn describe(mut params: Params) -> Result<Case> {
    // As in `latency`, the size selects the integer type of fop and cas, so the name omits the type.
    if params.get(&OP).moves_one_element() && params.get(&DATATYPE) != Datatype::Float {
        params = params.with(&DATATYPE, None);
    }
    let timed_loop = timed_loop(&params);
    let mut case = match options::program(&params.request).test {
        OsuTest::Latency => Command::Latency.describe(&timed_loop, params)?,
        OsuTest::Bandwidth => Command::Bandwidth.describe(&timed_loop, params)?,
        OsuTest::BidirectionalBandwidth => describe_bidirectional(&timed_loop, params)?,
    };
    if has_percentiles(&case.params) {
        let kept_times = case.iterations.max(case.warmup).unwrap_or(0);
        let bytes = kept_times.saturating_mul(size_of::<f64>() as u64);
        case.allocates(bytes, false, |rank| rank == 0);
    }
    Ok(case)
}

fn review(plan: &mut Plan) -> Result<()> {
    refusals::refuse_unusable_options(&plan.cases[0].params)?;
    review_plan::<MpiLoop>(plan)
}

fn prepare<'a>(
    case: &'a Case,
    mpi: &'a MpiRuntime,
    workers: &mut Workers,
) -> Collective<Box<dyn Workload + 'a>> {
    let timed_loop = timed_loop(&case.params);
    Ok(Box::new(WithPercentiles {
        bursts: prepare_workload(&timed_loop, &case.params, mpi, workers)?,
        percentiles: case.params.get(&PERCENTILES),
        headline: case.measure.headline(),
        direction: timed_loop.direction,
    }))
}

fn table(plan: &Plan) -> Box<dyn Classic> {
    let shows_validation = plan.request.given(&VALIDATION).is_some();
    SizeTable::with_columns(title, shows_validation, plan.cases[0].params.get(&PERCENTILES))
}

fn title(params: &Params, _: &CaseRecord) -> String {
    osu_title::comment_lines(options::program(&params.request).test, params)
}
