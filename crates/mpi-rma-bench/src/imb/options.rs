//! This module declares IMB's options, and the axes that follow from them.
//!
//! IMB is the Intel MPI Benchmarks. An *axis* is a parameter with a list of values, and every
//! combination of them runs. A *setting* has one value for the whole run. A *group* is a set of
//! ranks that run a benchmark together.

use super::catalogue::{GroupPattern, ImbBenchmark, ImbProgram};
use super::option_values::{AggregateMode, IterationPolicy, MultiMode, RankMap};
use super::option_values::{RepetitionLimits, SizeExponents};
use super::option_values::{parse_on_or_off, parse_positive_number};
use super::{list_files, selection};
use crate::axes::{CALL, Call, DATATYPE, OP, REDUCE, SYNC, WINDOW_KIND};
use crate::runtime::THREAD_LEVEL;
use bench_core::axes::SIZE;
use bench_core::parse::{self, Parsed};
use bench_core::{AnyAxis, Axis, Params, Result, Setting};
use itertools::Itertools;
use mpi_runtime::{Datatype, Reduce, WindowKind};
use one_sided::axes::{LOCATION, Location, WINDOW_SIZE};
use results::Value;
use std::time::Duration;

/// The bytes of `MPI_FLOAT` and `MPI_INT`, which IMB uses in reductions and atomics.
const ELEMENT_BYTES: u64 = 4;

pub const BENCHMARK: Axis<ImbBenchmark> =
    Axis::internal("benchmark").adjust(|params, _| selection::selected_benchmarks(&params.request));

const MIN_RANKS: Setting<u64> = Setting::setting("npmin", "N", parse::positive)
    .help("Ranks in the smallest group; the size then doubles up to the whole job [default: 2]")
    .default(2);

/// The number of ranks in each group.
pub const RANKS: Axis<u64> = Axis::fixed("ranks", Value::Count).main().unless_given(group_sizes);

pub const MULTI: Setting<MultiMode> = Setting::setting("multi", "0|1", MultiMode::parse)
    .help("Run as many groups at once as the ranks allow: 0 prints one row, 1 a row for each group")
    .default(MultiMode::OneGroup);

/// The number of groups that run at once.
pub const GROUPS: Axis<u64> =
    Axis::fixed("groups", Value::Count).default(1).unless_given(|params| vec![group_count(params)]);

pub const MAP: Axis<RankMap> = Axis::fixed("map", |map: RankMap| map.to_string().into())
    .one("PxQ", RankMap::parse)
    .help("For Q hosts with P ranks each: form the groups across hosts first")
    .default(RankMap { ranks_per_host: 1, hosts: 1 });

pub const MODE: Axis<AggregateMode> = Axis::words(
    "mode",
    "When to synchronise: aggregate (after all repetitions), non_aggregate (after each), or multi \
     for both [default: multi]",
)
.flag("aggregate_mode")
.list(|text| if text == "multi" { Ok(Vec::new()) } else { parse::words(text) })
.main()
.only_if(|params| params.get(&BENCHMARK).has_modes())
.adjust(both_modes_unless_given);

pub const SIZE_EXPONENTS: Setting<SizeExponents> =
    Setting::setting("msglog", "[MIN:]MAX", SizeExponents::parse)
        .help("Use the message sizes 0 and 2^MIN to 2^MAX bytes [default: 0:22]")
        .default(SizeExponents { min: 0, max: 22 });

const SIZES: Axis<u64> = SIZE
    .help("A file that lists the message sizes, one on each line")
    .flag("msglen")
    .list(list_files::read_sizes)
    .clap(|arg| arg.value_name("FILE"))
    .unless_given(default_sizes)
    .adjust(round_to_elements);

pub const LIMITS: Setting<RepetitionLimits> =
    Setting::setting("iter", "N[,MIB[,M]]", RepetitionLimits::parse)
        .help(
            "Limits for each size: N repetitions, MIB mebibytes in all, and M repetitions in \
             non-aggregate mode [default: 1000,40,100]",
        )
        .default(RepetitionLimits::DEFAULT);

pub const POLICY: Setting<IterationPolicy> = Setting::setting("iter_policy", "POLICY", parse::word)
    .flag("iter_policy")
    .help("How repetitions are reduced: dynamic, auto, multiple_np, or off [default: dynamic]")
    .default(IterationPolicy::Dynamic);

pub const TIME_LIMIT: Setting<Duration> =
    Setting::setting("time", "SECONDS", |text| parse::time(&format!("{text}s")))
        .help("Reduce the repetitions of a size that would take longer than this [default: 10]")
        .default(Duration::from_secs(10));

pub const MEMORY_LIMIT: Setting<f64> = Setting::setting("mem", "GIB", parse_positive_number)
    .help("Skip a size whose buffers would take more than this on one rank [default: 1]")
    .default(1.0);

pub const WARM_UP: Setting<bool> =
    on_or_off("warm_up", "Whether each size is warmed up [default: on]").default(true);

pub const PAUSE: Setting<bool> =
    on_or_off("msg_pause", "Whether to sleep after each size [default: off]").default(false);

const NO_EFFECT: &str = "Accepted and ignored, as in IMB's one-sided benchmarks";

const fn on_or_off(key: &'static str, help: &'static str) -> Setting<bool> {
    Setting::setting(key, "on|off", parse_on_or_off).flag(key).help(help)
}

/// Declares an option only so that `refuse` can say what to do instead.
const fn unsupported(key: &'static str, refuse: fn(&str) -> Parsed<()>) -> Setting<()> {
    Setting::setting(key, "VALUE", refuse).flag(key).clap(|arg| arg.hide(true))
}

pub const AXES: &[&dyn AnyAxis] = &[
    &selection::NAMED,
    &selection::INCLUDE,
    &selection::EXCLUDE,
    &selection::INPUT,
    &BENCHMARK,
    &MIN_RANKS,
    &MULTI,
    &MAP,
    &MODE,
    &RANKS,
    &GROUPS,
    &SIZE_EXPONENTS,
    &SIZES,
    &LIMITS,
    &POLICY,
    &TIME_LIMIT,
    &MEMORY_LIMIT,
    &WARM_UP,
    &PAUSE,
    &THREAD_LEVEL
        .flag("thread_level")
        .help("MPI thread level: single, funneled or multiple [default: single]"),
    &on_or_off("root_shift", NO_EFFECT),
    &on_or_off("synchronised", NO_EFFECT).flag("sync"),
    &on_or_off("imb_barrier", NO_EFFECT),
    &unsupported("off_cache", |_| {
        Err("-off_cache is not supported; `mpi-rma-bench bw` sends from changing addresses".into())
    }),
    &unsupported("load", |_| {
        Err("-load is not supported; give the options on the command line".into())
    }),
    &unsupported("dump", |_| {
        Err("-dump is not supported; --output stores the options with the results".into())
    }),
    // The benchmark decides the remaining parameters, which are stored with each case.
    &CALL.without_option().unnamed().default_by(|params| Call::OneSided(params.get(&BENCHMARK).op)),
    &SYNC.without_option().unnamed().default_by(|params| params.get(&BENCHMARK).sync),
    &REDUCE.without_option().unnamed().default(Reduce::Sum),
    &DATATYPE.without_option().only_if(|params| params.get(&OP).reduces()).default(Datatype::Float),
    &WINDOW_KIND.without_option().default(WindowKind::Create),
    &LOCATION
        .without_option()
        .only_if(|params| params.get(&BENCHMARK).pattern == GroupPattern::AllToFirst)
        .default(Location::Same),
    &WINDOW_SIZE.without_option().unrecorded().default_by(messages_in_data_check),
];

/// A plan is made even for a single rank, which is refused later.
pub fn job_ranks(params: &Params) -> usize {
    params.request.job.ranks.max(2)
}

/// Doubles from `-npmin`, and ends with the whole job.
fn group_sizes(params: &Params) -> Vec<u64> {
    let largest = if params.get(&BENCHMARK).is_for_a_pair() { 2 } else { job_ranks(params) as u64 };
    let smallest = params.request.given(&MIN_RANKS).map_or(2, |given| given[0]);
    let mut sizes = Vec::new();
    let mut size = smallest.max(2);
    while size < largest {
        sizes.push(size);
        size *= 2;
    }
    sizes.push(largest);
    sizes
}

fn group_count(params: &Params) -> u64 {
    if params.get(&MULTI) == MultiMode::OneGroup {
        return 1;
    }
    job_ranks(params) as u64 / params.get(&RANKS)
}

/// The two programs run the modes in opposite orders.
fn both_modes_unless_given(
    params: &Params,
    given: Vec<AggregateMode>,
) -> Result<Vec<AggregateMode>> {
    if !given.is_empty() {
        return Ok(given);
    }
    Ok(match ImbProgram::of(&params.request) {
        ImbProgram::Rma => vec![AggregateMode::NonAggregate, AggregateMode::Aggregate],
        ImbProgram::Ext => vec![AggregateMode::Aggregate, AggregateMode::NonAggregate],
    })
}

fn default_sizes(params: &Params) -> Vec<u64> {
    let SizeExponents { mut min, max } = params.get(&SIZE_EXPONENTS);
    // Intel's IMB-EXT ignores the lower limit, and always begins at one element.
    if ImbProgram::of(&params.request) == ImbProgram::Ext {
        min = 0;
    }
    let mut sizes = vec![0];
    sizes.extend((min..=max).map(|exponent| 1 << exponent));
    sizes
}

fn round_to_elements(params: &Params, sizes: Vec<u64>) -> Result<Vec<u64>> {
    let op = params.get(&BENCHMARK).op;
    if op.moves_one_element() {
        return Ok(vec![ELEMENT_BYTES]);
    }
    let has_elements = op.reduces() || ImbProgram::of(&params.request) == ImbProgram::Ext;
    let unit = if has_elements { ELEMENT_BYTES } else { 1 };
    // The cap prevents an overflow here. Such a size is refused later.
    let round_up = |size: u64| size.min(u64::MAX - (ELEMENT_BYTES - 1)).next_multiple_of(unit);
    Ok(sizes.into_iter().map(round_up).unique().collect())
}

/// Returns how many messages the data check has in flight to each target.
fn messages_in_data_check(params: &Params) -> u64 {
    if params.get(&SIZE) <= 64 << 10 { 16 } else { 2 }
}
