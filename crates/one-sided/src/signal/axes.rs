//! The options of `signal`, and where its messages lie.

use crate::axes::{PAIRS, WINDOW_SIZE};
use crate::traffic::SLOT_BYTES;
use bench_core::axes::{ITERATIONS, SIZE};
use bench_core::measure::{MESSAGE_RATE, ROUND_TRIP};
use bench_core::{AnyAxis, Axis, Case, Params, Result, limits};

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, clap::ValueEnum)]
enum Figure {
    Latency,
    Rate,
}

const MEASURE: Axis<Figure> =
    Axis::words("measure", "What to measure: latency of a ping-pong, rate [default: both]")
        .main()
        .unless_given(|_| vec![Figure::Latency, Figure::Rate]);

pub const AXES: &[&dyn AnyAxis] = &[
    &MEASURE,
    &WINDOW_SIZE
        .help("Messages before each acknowledgement, for the rate [default: 64]")
        .only_for("--measure rate", |params| params.get(&MEASURE) == Figure::Rate)
        .default(64),
    &SIZE
        .help("Message sizes, such as 8,4k or 1:1M [default: 8,512,32k,1M]")
        .unless_given(|_| vec![8, 512, 32 << 10, 1 << 20]),
    &PAIRS,
    &ITERATIONS.help("Round trips or windows in each sample [default: enough to dwarf the clock]"),
];

/// Each rank has slots to send from, and as many to receive into.
#[derive(Clone, Copy, Debug)]
pub struct Layout {
    pub size: usize,
    pub(super) window: usize,
    pub(super) slots: usize,
    pub(super) is_ping_pong: bool,
}

impl Layout {
    pub fn of(params: &Params) -> Self {
        let (size, window) = (params.get(&SIZE) as usize, params.get(&WINDOW_SIZE) as usize);
        let slots = (SLOT_BYTES / size).clamp(1, window);
        Self { size, window, slots, is_ping_pong: params.get(&MEASURE) == Figure::Latency }
    }

    /// The bytes of all the slots for one direction.
    pub fn bytes(self) -> usize {
        self.slots * self.size
    }
}

/// The caller adds the memory that other ranks reach.
pub fn case(name: &'static str, params: Params) -> Result<Case> {
    let (layout, pairs) = (Layout::of(&params), params.get(&PAIRS));
    let mut case =
        Case::new(name, params, if layout.is_ping_pong { ROUND_TRIP } else { MESSAGE_RATE });
    // The factor of 4 covers a rank's buffers.
    let factors = [layout.size, layout.window, 4 * pairs].map(|it| it as u64);
    limits::product(
        "the bytes in one batch",
        &[&factors[..], &[case.iterations.unwrap_or(1)]].concat(),
    )?;
    case.slowest_iteration += layout.window as f64 * (1e-4 + layout.size as f64 / 1e8);
    (case.timed_ranks, case.host_copy) = (pairs, Some(layout.size));
    // The source, and the check's copy of what arrived.
    case.allocates(2 * layout.bytes() as u64, false, |_| true);
    Ok(case)
}
