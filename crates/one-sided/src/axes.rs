//! This module declares the axes that the one-sided programs have in common. An axis is a parameter
//! whose option takes a list of values, and the benchmark runs every combination of them.
//!
//! As in OSU's programs, "window" here means the messages between two synchronisations. It is not
//! an `MPI_Win`.

use crate::pattern_axes;
use bench_core::axes::{ITERATIONS, SIZE, THREADS};
use bench_core::measure::Rate;
use bench_core::{Axis, Params, Plan, Result};
use results::MetricName;

pub use crate::pattern_axes::PAIRS;
pub use bench_core::axes::TAILS;

/// The number of messages between two synchronisations.
pub const WINDOW_SIZE: Axis<u64> = Axis::numbers("window_size", "").default(1);

/// The window size of the benchmarks that keep many messages in flight.
pub const STREAMING_WINDOW: Axis<u64> =
    WINDOW_SIZE.help("Messages between two synchronisations [default: 64]").default(64);

pub const THREAD_COUNTS: Axis<usize> =
    THREADS.help("Threads in each rank [default: 1]").adjust(one_thread_first);

pub const MESSAGE_SIZES: Axis<u64> = SIZE
    .help("Message sizes in bytes, such as 8,4k or 1:1M [default: 1:1M]")
    .unless_given(|params| default_sizes(1 << 20, params));

/// However many peers a rank has, the default message sizes reach this.
pub(crate) const SMALLEST_TOP_SIZE: u64 = 64 << 10;

/// A rank with more peers than this gets a shorter default window, if an iteration would otherwise
/// exceed one of the two limits below.
const PEERS_WITH_FULL_WINDOWS: u64 = 64;
const MAX_ITERATION_BYTES: u64 = 256 << 20;
const MAX_ITERATION_MESSAGES: u64 = 1 << 18;

pub const BURSTS_PER_SAMPLE: Axis<u64> = ITERATIONS
    .help("Windows in each sample [default: chosen so that timer overhead is negligible]");

/// Builds `TransportSetup::AXES` from a runtime's own axes, which come first, and the axes that
/// every runtime has: the pattern, window size, threads, message size and iterations.
#[macro_export]
macro_rules! with_common_axes {
    ($($own:expr),* $(,)?) => {
        &[
            $($own,)*
            &$crate::pattern_axes::PATTERN,
            &$crate::pattern_axes::SEED,
            &$crate::pattern_axes::ACTIVE_RANKS,
            &$crate::pattern_axes::PEER_BUFFERS,
            &$crate::pattern_axes::PLACEMENT,
            &$crate::axes::STREAMING_WINDOW,
            &$crate::axes::THREAD_COUNTS,
            &$crate::axes::MESSAGE_SIZES,
            &$crate::axes::PAIRS,
            &$crate::axes::BURSTS_PER_SAMPLE,
            &$crate::axes::TAILS,
        ]
    };
}

/// Which threads access the same bytes at a target.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, clap::ValueEnum)]
pub enum Location {
    /// Each thread of each origin has its own bytes.
    Private,
    /// The threads of one origin access the same bytes.
    Shared,
    /// All threads of all origins access the same bytes.
    Same,
}

pub const LOCATION: Axis<Location> = Axis::words("location", "").default(Location::Private);

/// Whether `--location` lists this value.
pub fn asks_for(location: Location, params: &Params) -> bool {
    params.request.given(&LOCATION).is_some_and(|given| given.contains(&location))
}

/// Adds each rank's results and their fairness to a measure, if the user gave `--pattern` or
/// `--active-ranks`.
pub fn with_per_rank_results(measure: Rate, params: &Params) -> Rate {
    if pattern_axes::is_chosen(params) { measure.by_rank() } else { measure }
}

/// The sizes to run if `--sizes` is not given. With more peers they stop below `largest`, so that a
/// rank needs no more memory than it does in a pair. They reach 64 KiB in any case, because many
/// peers share their buffers.
pub fn default_sizes(largest: u64, params: &Params) -> Vec<u64> {
    let peers = pattern_axes::routes(params).max_peers_per_rank() as u64;
    doubling((largest / peers).max(SMALLEST_TOP_SIZE))
}

/// The window for a loop that sends `usual` messages to each peer, unless it has very many. An
/// iteration sends a window to every peer, and must stay short enough to be repeated.
pub fn window_for_peers(usual: u64, size: u64, peers: usize) -> u64 {
    let peers = peers as u64;
    if peers <= PEERS_WITH_FULL_WINDOWS {
        return usual;
    }
    let messages = MAX_ITERATION_MESSAGES.min(MAX_ITERATION_BYTES / size.max(1));
    let longest = (messages / peers).max(1);
    if usual <= longest { usual } else { 1 << longest.ilog2() }
}

/// The powers of two from 1 to `largest`.
pub fn doubling(largest: u64) -> Vec<u64> {
    (0..=largest.ilog2()).map(|power| 1 << power).collect()
}

/// Moves the thread count 1 to the front, because it is the baseline of the other counts.
pub fn one_thread_first(_: &Params, mut threads: Vec<usize>) -> Result<Vec<usize>> {
    threads.sort_by_key(|&count| count != 1);
    Ok(threads)
}

/// Whether `--threads` lists any count above 1.
pub fn is_threaded(params: &Params) -> bool {
    params.request.given(&THREADS).is_some_and(|counts| counts.iter().any(|&count| count > 1))
}

/// Adds the scaling efficiency to each rate, if the run has cases with one thread and with more.
pub fn add_thread_scaling(plan: &mut Plan) {
    let first = &plan.cases[0];
    let has_baseline = first.threads == 1 && is_threaded(&first.params);
    if has_baseline && first.measure.headline() != MetricName::Latency {
        plan.use_one_thread_as_baseline();
    }
}

pub const TOUCH: Axis<bool> = Axis::switch(
    "touch",
    "Write the source and read the destination in every iteration, as an application would",
)
.only_if(is_touch_asked_for);

fn is_touch_asked_for(params: &Params) -> bool {
    params.request.given(&Axis::switch("touch", "")).is_some()
}
