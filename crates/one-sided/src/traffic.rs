//! One case's messages. `layout` says where they lie.

use crate::axes::{LOCATION, Location, WINDOW_SIZE};
use crate::{Operation, Pattern, Routes, Spacing, Update, pattern_axes, shapes};
use bench_core::axes::{SIZE, THREADS};
use bench_core::{Axis, Case, Params, Result, limits, parse};
use std::time::Duration;

/// The most memory that the slots in one of a rank's buffers take, unless single messages are larger.
pub(crate) const SLOT_BYTES: usize = 64 << 20;

/// How long data may take to land, where the synchronisation does not wait for that.
const LANDING: Duration = Duration::from_secs(1);

/// The timed loop's addresses, which are the original's.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Addressing {
    /// Every message uses the same bytes.
    InPlace,
    /// Each message follows the last.
    Walking,
    /// Messages start this many bytes apart.
    Every(usize),
}

pub const ADDRESSING: Axis<Addressing> = Axis::internal("addressing").default(Addressing::InPlace);

/// Whether an origin completes its messages to one target before it turns to the next.
pub const IN_TURN: Axis<bool> = Axis::internal("in_turn").default(false);

/// For an original that writes its buffers before each batch, and so times them cold: how many bytes
/// it writes in all, if that is more than the case uses.
pub const REFILL: Axis<usize> = Axis::internal("refill");

pub const OFFSET: Axis<u64> = Axis::numbers(
    "offset",
    "Bytes by which the target address is misaligned, such as 0,1,4 or 0:63:+1 [default: 0]",
)
.list(parse::wholes)
.default(0);

/// One case's messages, as one rank sees them.
#[derive(Clone)]
pub struct Traffic {
    pub routes: Routes,
    pub operation: Operation,
    pub size: usize,
    pub window_size: usize,
    pub threads: usize,
    /// Further threads, which have no parts and borrow the others' in turn.
    borrowers: usize,
    /// Whether all that reach a target share one place there, in the timed loop and as a counter.
    pub is_one_location: bool,
    pub(crate) in_turn: bool,
    pub(crate) stride: usize,
    /// How far the first message lies from its aligned place at the target.
    pub(crate) offset: usize,
    /// Room for that, which is kept where the offset is not.
    pub(crate) slack: usize,
    /// Rounds an area up, so that threads share no page or cache line.
    pub(crate) padded: fn(usize) -> usize,
    /// What every byte holds in the timed loop.
    pub fill: u8,
    /// For a timed loop that passes its operand by value and discards what it fetches: that operand.
    pub timed_operand: Option<u64>,
    /// For an atomic operation: its form that counts, and how many of an origin's threads reach
    /// each counter.
    pub counter: Option<(Operation, usize)>,
    /// Whether one rank of a pair answers with the very bytes that it received. That shows that
    /// they were all there when it was told so, and not only later.
    pub echoes: bool,
    /// For a loop that ends each message in a 4-byte word of its own: that word, from whether the
    /// origin is the higher rank, and the message's number.
    pub marker: Option<fn(bool, u64) -> u32>,
    /// For a case with blocks, where the payload lies in each `Buffer`.
    pub spacings: Option<[Spacing; 4]>,
    /// Whether the CPU can reach the local buffers.
    pub is_on_host: bool,
    /// Whether a kernel computes the addresses. It counts in whole messages and uses the same
    /// steps at both ends, so slots are adjacent and each thread's part is as long at either end.
    pub is_for_kernel: bool,
    /// A round of the check has a multiple of this many slots, or fewer than this many.
    pub slot_multiple: usize,
    pub(crate) refill: Option<usize>,
    pub(crate) by_hand: bool,
    pub(crate) landing: Duration,
}

impl Traffic {
    pub fn new(
        params: &Params,
        rank: usize,
        pattern: Pattern,
        operation: Operation,
        padded: fn(usize) -> usize,
    ) -> Self {
        let (size, offset) = (params.get(&SIZE) as usize, params.get(&OFFSET) as usize);
        let stride = match params.get(&ADDRESSING) {
            Addressing::InPlace => 0,
            Addressing::Walking => size,
            Addressing::Every(bytes) => bytes,
        };
        Self {
            routes: Routes::new(&pattern, rank, params.request.job.ranks.max(2)),
            operation,
            size,
            window_size: params.get(&WINDOW_SIZE) as usize,
            threads: params.get(&THREADS),
            borrowers: 0,
            is_one_location: params.get(&LOCATION) == Location::Same,
            in_turn: params.get(&IN_TURN),
            stride,
            offset,
            slack: offset,
            padded,
            fill: 1,
            timed_operand: None,
            counter: None,
            echoes: false,
            marker: None,
            spacings: None,
            is_on_host: true,
            is_for_kernel: false,
            slot_multiple: 1,
            refill: params.find(&REFILL),
            by_hand: false,
            // The other ranks see no progress meanwhile, and must not give up first.
            landing: LANDING.min(params.request.options.timeout() * 3 / 4),
        }
    }

    /// Tells a case who is timed, skips one that cannot run, and refuses sizes that would overflow.
    pub fn describe(&self, case: &mut Case) -> Result<()> {
        case.timed_ranks = self.routes.senders;
        case.allocates(self.ballast_bytes() as u64, false, |_| true);
        case.targets_per_origin = self.routes.receivers.div_ceil(self.routes.senders);
        if !self.offset.is_multiple_of(self.operation.element) {
            case.skip = Some("the --offset would misalign this atomic operation's integers".into());
        }
        let misfit =
            self.spacings.and_then(|_| shapes::obstacle(&case.params, self.operation.element));
        case.skip = pattern_axes::obstacle(&case.params).or(misfit).or(case.skip.take());
        // One call may complete a whole window, and a healthy one may move only 100 MB/s.
        let areas = self.routes.most_areas();
        let messages = self.window_size as f64 * self.threads as f64 * areas as f64;
        case.slowest_iteration += messages * (1e-5 * self.blocks() as f64 + self.size as f64 / 1e8);
        // The factor of 4 covers a rank's four buffers.
        let streams = (self.routes.senders * areas).max(4);
        let reach = self.spread(self.size.max(self.stride)).saturating_add(self.offset);
        let burst = [reach, self.window_size, self.threads, streams];
        let iterations = case.iterations.max(case.warmup).unwrap_or(1);
        let factors: Vec<_> = burst.map(|it| it as u64).into_iter().chain([iterations]).collect();
        limits::product("the bytes in one batch", &factors).map(drop)
    }

    /// What a refill writes besides the buffers.
    pub(crate) fn ballast_bytes(&self) -> usize {
        self.refill
            .map_or(0, |bytes| bytes.saturating_sub(self.size.saturating_mul(self.window_size)))
    }

    /// For `threads` that share their addresses in the timed loop: gives parts only to as many as
    /// have room for a slot. The transport must have its own `run_checked`.
    pub fn share_parts(&mut self, threads: usize) {
        self.threads = (SLOT_BYTES / self.size.max(1)).clamp(1, threads);
        self.borrowers = threads - self.threads;
    }

    /// The first thread of each full round of the check. There are enough rounds for every message
    /// and every thread.
    pub(crate) fn rounds(&self) -> impl Iterator<Item = usize> {
        let turns = 1 + self.borrowers.div_ceil(self.threads);
        let rounds = self.window_size.div_ceil(self.slots()).max(turns);
        (0..rounds).map(|round| (round * self.threads).min(self.borrowers))
    }

    /// Whether the timed loop neither changes the target nor keeps what it fetches.
    pub(crate) fn leaves_no_trace(&self) -> bool {
        self.timed_operand.is_some()
            && matches!(self.operation.update, Update::None | Update::CompareSwap)
    }

    /// The traffic of the check's counter, and how many threads reach each. It is aligned.
    pub(crate) fn counting(&self) -> Option<(Self, usize)> {
        self.counter
            .filter(|_| self.spacings.is_none())
            .map(|(operation, sharers)| (Self { operation, offset: 0, ..self.clone() }, sharers))
    }

    /// The most blocks that a message has in any buffer.
    pub fn blocks(&self) -> usize {
        let with_gaps = self.spacings.iter().flatten().filter(|spacing| spacing.has_gaps());
        with_gaps.map(|spacing| self.size / spacing.block).fold(1, usize::max)
    }
}
