//! Declares the options of `signal`, and derives the sizes of its buffers from them.
//!
//! A *window* is the messages that the origin sends before it waits for an acknowledgement. A
//! *slot* is the memory of one message.

use crate::axes::{PAIRS, WINDOW_SIZE};
use crate::traffic::SLOT_BYTES;
use bench_core::axes::{ITERATIONS, SIZE};
use bench_core::measure::{MESSAGE_RATE, ROUND_TRIP};
use bench_core::{AnyAxis, Axis, Case, Params, Result, limits};

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, clap::ValueEnum)]
enum Metric {
    Latency,
    Rate,
}

const MEASURE: Axis<Metric> =
    Axis::words("measure", "What to measure: latency of a ping-pong, rate [default: both]")
        .main()
        .unless_given(|_| vec![Metric::Latency, Metric::Rate]);

pub const AXES: &[&dyn AnyAxis] = &[
    &MEASURE,
    &WINDOW_SIZE
        .help("Messages before each acknowledgement, for the rate [default: 64]")
        .only_for("--measure rate", |params| params.get(&MEASURE) == Metric::Rate)
        .default(64),
    &SIZE
        .help("Message sizes, such as 8,4k or 1:1M [default: 8,512,32k,1M]")
        .unless_given(|_| vec![8, 512, 32 << 10, 1 << 20]),
    &PAIRS,
    &ITERATIONS.help("Round trips or windows in each sample [default: chosen so that timer overhead is negligible]"),
];

/// The messages and buffers of a case of `signal`. Each rank has slots to send from, and as many
/// slots to receive into.
#[derive(Clone, Copy, Debug)]
pub struct SignalLayout {
    /// Bytes in a message.
    pub size: usize,
    /// Messages before each acknowledgement.
    pub(super) window: usize,
    /// One for each message of a window, unless they would take too much memory.
    pub(super) slots: usize,
    pub(super) is_ping_pong: bool,
}

impl SignalLayout {
    pub fn of(params: &Params) -> Self {
        let size = params.get(&SIZE) as usize;
        let window = params.get(&WINDOW_SIZE) as usize;
        let slots = (SLOT_BYTES / size).clamp(1, window);
        Self { size, window, slots, is_ping_pong: params.get(&MEASURE) == Metric::Latency }
    }

    /// The bytes of all the slots for one direction.
    pub fn bytes(self) -> usize {
        self.slots * self.size
    }
}

/// Describes a case. The caller must add the memory that it exposes to other ranks.
pub fn case(name: &'static str, params: Params) -> Result<Case> {
    let layout = SignalLayout::of(&params);
    let pairs = params.get(&PAIRS);
    let measure = if layout.is_ping_pong { ROUND_TRIP } else { MESSAGE_RATE };
    let mut case = Case::new(name, params, measure);
    // The factor of 4 covers a rank's buffers.
    let iterations = case.iterations.unwrap_or(1);
    let factors = [layout.size as u64, layout.window as u64, 4 * pairs as u64, iterations];
    limits::product("the bytes in one batch", &factors)?;
    // The watchdog allows each message 100 us, and a bandwidth of 100 MB/s.
    case.slowest_iteration += layout.window as f64 * (1e-4 + layout.size as f64 / 1e8);
    case.timed_ranks = pairs;
    case.host_copy = Some(layout.size);
    // Every rank allocates its source buffer, and the check's copy of what arrived.
    case.allocates(2 * layout.bytes() as u64, false, |_| true);
    Ok(case)
}
