//! This module describes one case's messages as one rank sees them: their size, their number and
//! their peers. The module `offsets` computes their addresses.
//!
//! - A *window* or *burst* is the messages between two synchronisations.
//! - A buffer has a *part* for each thread, and a part has an *area* for each peer.
//! - The data check gives each message its own *slot* in an area. A *round* of the check is one
//!   burst with known contents.

use crate::axes::{LOCATION, Location, TOUCH, WINDOW_SIZE};
use crate::{LoopSpec, Operation, Pattern, Routes, SharingRule, Spacing, Update};
use crate::{pattern_axes, shapes};
use bench_core::axes::{SIZE, Shown, TAILS, THREADS};
use bench_core::{Axis, Case, Params, Result, limits, parse};
use std::sync::Arc;
use std::time::Duration;

/// The most memory that the check's slots take in one buffer, unless a single message is larger.
pub(crate) const SLOT_BYTES: usize = 64 << 20;

/// How long the check waits for data if the synchronisation does not guarantee that it has arrived.
const ARRIVAL_TIMEOUT: Duration = Duration::from_secs(1);

/// The slowest speeds that still count as healthy. The watchdog allows for them.
const SLOWEST_SECONDS_PER_CALL: f64 = 1e-5;
pub(crate) const SLOWEST_BYTES_PER_SECOND: f64 = 1e8;

pub const OFFSET: Axis<u64> = Axis::numbers(
    "offset",
    "Bytes by which the target address is misaligned, such as 0,1,4 or 0:63:+1 [default: 0]",
)
.list(parse::wholes)
.column("offset", Shown::WhereItVaries, true)
.default(0);

/// One case's messages, as one rank sees them.
#[derive(Clone)]
pub struct Traffic {
    pub routes: Arc<Routes>,
    pub sharing: SharingRule,
    pub operation: Operation,
    /// The bytes in one message.
    pub size: usize,
    /// The messages to each target between two synchronisations.
    pub window_size: usize,
    /// The threads that have their own part of each buffer.
    pub threads: usize,
    /// Further threads that have no part. In the check they take turns with the others' parts.
    pub(crate) threads_without_parts: usize,
    /// Whether all origins of a target access one address there, in the timed loop and as a counter.
    pub is_one_location: bool,
    /// Whether the messages to one target complete before those to the next begin.
    pub(crate) in_turn: bool,
    /// The bytes from one timed message to the next.
    pub(crate) stride: usize,
    /// The bytes by which the first message is misaligned at the target.
    pub(crate) offset: usize,
    /// The bytes that each area reserves for that offset. The check of atomicity sets the offset to
    /// 0 but keeps this, so that the areas do not move.
    pub(crate) slack: usize,
    /// Rounds the size of an area up, so that threads share no page or cache line.
    pub(crate) padded: fn(usize) -> usize,
    /// The value of every byte during the timed loop.
    pub fill: u8,
    /// The operand of a timed loop that passes it by value and discards what it fetches.
    pub timed_operand: Option<u64>,
    /// For an atomic operation: the operation that the check uses to update a counter, and how many
    /// of an origin's threads update each counter.
    pub counter: Option<(Operation, usize)>,
    /// Whether one rank of a pair sends back the bytes that it received. The reply shows that they
    /// had all arrived when the rank was notified, and not only later.
    pub echoes: bool,
    /// For a loop that ends each message with its own 4-byte word: computes that word from whether
    /// the origin is the higher rank, and from the message's number.
    pub marker: Option<fn(bool, u64) -> u32>,
    /// For a case with non-contiguous datatypes, where the payload lies in each `Buffer`.
    pub spacings: Option<[Spacing; 4]>,
    /// Whether the local buffers are in host memory.
    pub is_on_host: bool,
    /// Whether a GPU kernel computes the addresses. It counts in whole messages and uses the same
    /// strides at both ends, so slots are adjacent and a thread's part has one length at both ends.
    pub is_for_kernel: bool,
    /// The number of slots in a round of the check is a multiple of this, or is less than this.
    pub slot_multiple: usize,
    /// See `LoopSpec::refill_bytes`.
    pub(crate) refill: Option<usize>,
    /// Whether the timed loop writes its source and reads its destination.
    pub(crate) touches: bool,
    /// See `Burst::manual_pack`.
    pub(crate) manual_pack: bool,
    /// How long the check waits for data whose arrival is not guaranteed yet.
    pub(crate) arrival_timeout: Duration,
}

impl Traffic {
    /// The traffic of a loop whose messages all use the same bytes. [`Self::with_loop`] changes that.
    pub fn new(
        params: &Params,
        rank: usize,
        pattern: Pattern,
        operation: Operation,
        padded: fn(usize) -> usize,
    ) -> Self {
        let offset = params.get(&OFFSET) as usize;
        let traffic = Self {
            routes: Routes::shared(&pattern, rank, params.request.job.ranks.max(2)),
            sharing: SharingRule::Never,
            operation,
            size: params.get(&SIZE) as usize,
            window_size: params.get(&WINDOW_SIZE) as usize,
            threads: params.get(&THREADS),
            threads_without_parts: 0,
            is_one_location: params.get(&LOCATION) == Location::Same,
            in_turn: false,
            stride: 0,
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
            refill: None,
            touches: params.get(&TOUCH),
            manual_pack: false,
            // The other ranks see no progress during this wait, and must not time out first.
            arrival_timeout: ARRIVAL_TIMEOUT.min(params.request.options.timeout() * 3 / 4),
        };
        traffic.with_loop(LoopSpec::IN_PLACE)
    }

    /// The same messages in the timed loop that `spec` describes.
    #[must_use]
    pub fn with_loop(mut self, spec: LoopSpec) -> Self {
        self.stride = spec.addressing.stride(self.size);
        self.in_turn = spec.completes_each_target;
        self.refill = spec.refill_bytes;
        self
    }

    /// Records in `case` which ranks are timed and how long an iteration may take, and skips the
    /// case if it cannot run. Returns an error if its byte counts would overflow.
    pub fn describe(&self, case: &mut Case) -> Result<()> {
        case.timed_ranks = self.routes.senders;
        case.targets_per_origin = self.routes.receivers.div_ceil(self.routes.senders);
        case.allocates(self.scratch_bytes() as u64, false, |_| true);
        case.slowest_iteration += self.slowest_burst_seconds();
        if let Some(reason) = self.skip_reason(&case.params) {
            case.skip = Some(reason);
        }
        self.refuse_overflow(case.iterations.max(case.warmup).unwrap_or(1))
    }

    /// Why `--touch` cannot be combined with the case's other options.
    fn conflict_with_touch(&self, params: &Params) -> Option<&'static str> {
        let operation = self.operation;
        let is_put = operation.update == Update::Replace && !operation.fetches;
        let is_get = operation.update == Update::None && operation.fetches;
        if !self.touches {
            None
        } else if !(is_put || is_get) || self.counter.is_some() || self.spacings.is_some() {
            Some("--touch applies only to contiguous puts, gets and sends")
        } else if self.threads > 1 {
            Some("--touch runs one thread in each rank; use --threads 1")
        } else if params.get(&LOCATION) != Location::Private {
            Some("--touch needs --location private")
        } else if params.get(&TAILS) {
            Some("--tails times operations on untouched buffers; give it without --touch")
        } else {
            None
        }
    }

    fn skip_reason(&self, params: &Params) -> Option<String> {
        if let Some(reason) = pattern_axes::skip_reason(params) {
            return Some(reason);
        }
        if let Some(reason) = self.conflict_with_touch(params) {
            return Some(reason.to_owned());
        }
        if self.spacings.is_some()
            && let Some(reason) = shapes::skip_reason(params, self.operation.element)
        {
            return Some(reason);
        }
        let element = self.operation.element;
        if !self.offset.is_multiple_of(element) {
            return Some(format!(
                "the --offset would misalign this atomic operation's integers; use a multiple of \
                 {element}"
            ));
        }
        None
    }

    /// One library call may complete a whole window, so the watchdog must allow this long for it.
    fn slowest_burst_seconds(&self) -> f64 {
        let peers = self.routes.max_peers_per_rank();
        let messages = self.window_size as f64 * self.threads as f64 * peers as f64;
        let call_seconds = SLOWEST_SECONDS_PER_CALL * self.blocks() as f64;
        let transfer_seconds = self.size as f64 / SLOWEST_BYTES_PER_SECOND;
        messages * (call_seconds + transfer_seconds)
    }

    fn refuse_overflow(&self, iterations: u64) -> Result<()> {
        // The minimum of 4 covers the four buffers of one rank.
        let streams = (self.routes.senders * self.routes.max_peers_per_rank()).max(4);
        let message_span = self.spread(self.size.max(self.stride)).saturating_add(self.offset);
        let factors = [
            message_span as u64,
            self.window_size as u64,
            self.threads as u64,
            streams as u64,
            iterations,
        ];
        limits::product("the bytes in one batch", &factors)?;
        Ok(())
    }

    /// The bytes that a refill writes in addition to the buffers.
    pub(crate) fn scratch_bytes(&self) -> usize {
        let buffer_bytes = self.size.saturating_mul(self.window_size);
        self.refill.unwrap_or(0).saturating_sub(buffer_bytes)
    }

    /// For `threads` threads that share their addresses in the timed loop: gives a part only to as
    /// many as have room for a slot. The transport must then implement `run_checked`.
    pub fn share_parts(&mut self, threads: usize) {
        self.threads = (SLOT_BYTES / self.size.max(1)).clamp(1, threads);
        self.threads_without_parts = threads - self.threads;
    }

    /// The first thread of each full round of the check. There are enough rounds to cover every
    /// message and every thread.
    pub(crate) fn rounds(&self) -> impl Iterator<Item = usize> {
        let for_threads = 1 + self.threads_without_parts.div_ceil(self.threads);
        let for_messages = self.window_size.div_ceil(self.slots());
        let rounds = for_threads.max(for_messages);
        (0..rounds).map(|round| (round * self.threads).min(self.threads_without_parts))
    }

    /// Whether the timed loop neither changes the target nor keeps what it fetches.
    pub(crate) fn changes_no_memory(&self) -> bool {
        self.timed_operand.is_some()
            && matches!(self.operation.update, Update::None | Update::CompareSwap)
    }

    /// The aligned traffic that updates the check's counters, and how many threads update each.
    pub(crate) fn counting(&self) -> Option<(Self, usize)> {
        if self.spacings.is_some() {
            return None;
        }
        let (operation, threads_per_counter) = self.counter?;
        Some((Self { operation, offset: 0, ..self.clone() }, threads_per_counter))
    }

    /// The largest number of blocks that a message has in any buffer.
    pub fn blocks(&self) -> usize {
        let with_gaps = self.spacings.iter().flatten().filter(|spacing| spacing.has_gaps());
        with_gaps.map(|spacing| self.size / spacing.block).fold(1, usize::max)
    }
}
