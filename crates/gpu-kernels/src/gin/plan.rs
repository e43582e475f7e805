//! What a launch is told and what it reports. `device/gin/plan.h` has the same layouts.

/// Which loop runs.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[repr(u32)]
pub enum Loop {
    /// One operation at a time, to local completion.
    Ping,
    /// A message and its answer.
    PingPong,
    /// Every lane of every block posts.
    Bandwidth,
    /// Untimed: waits for `signals` and `counts`, then zeroes both. Its `op` is `Signal`.
    Settle,
}

/// What each message is.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[repr(u32)]
pub enum Op {
    /// Data to the peer.
    Put,
    /// Data, and then the peer's signal goes up.
    PutSignal,
    /// Data, and the sender's counter goes up once the source has been read.
    PutCounter,
    /// Data from the peer.
    Get,
    /// No data; the peer's signal goes up.
    Signal,
}

/// How widely a queue is shared, which sets the scope of the atomics that guard it.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[repr(u32)]
pub enum Sharing {
    /// One thread owns it.
    Thread,
    /// The threads of one block share it.
    Cta,
    /// Any thread may use it.
    Gpu,
}

/// Bits of `Plan::flags`.
pub mod flags {
    /// A signal implies that all earlier puts on its context have arrived.
    pub const STRONG_SIGNAL: u32 = 1;
    /// Post without looking for a free queue entry.
    pub const SKIP_CREDIT_CHECK: u32 = 2;
    /// Post without ringing the doorbell.
    pub const AGGREGATE: u32 = 4;
}

/// One launch. A message's slot is `block * block_step + iteration * iteration_step + lane % slots`,
/// and it lies at `base + slot * size` on either side.
#[derive(Clone, Copy, Debug)]
#[repr(C)]
pub struct Plan {
    /// Turns of the loop.
    pub iterations: u64,
    /// Bytes in a message, a multiple of 4.
    pub size: u64,
    /// Where slot 0 is in this rank's local buffer.
    pub local_base: u64,
    /// Where slot 0 is in the peer's exposed buffer, and in a ping-pong in this rank's too.
    pub remote_base: u64,
    /// Slots between blocks.
    pub block_step: u64,
    /// Slots between iterations.
    pub iteration_step: u64,
    /// Iterations between flushes when credits go unchecked.
    pub flush_every: u64,
    /// Progress is reported every `beat_mask + 1` iterations, a power of two.
    pub beat_mask: u64,
    /// The longest wait in nanoseconds. A GPU's launcher turns it into cycles.
    pub patience: u64,
    /// For `Loop::Settle`, what each context's signal must reach.
    pub signals: u64,
    /// For `Loop::Settle`, what each context's counter must reach.
    pub counts: u64,
    /// The loop.
    pub kind: Loop,
    /// The operation.
    pub op: Op,
    /// The resource sharing mode.
    pub sharing: Sharing,
    /// See [`flags`].
    pub flags: u32,
    /// This rank: 0 or 1.
    pub rank: u32,
    /// Blocks in the grid.
    pub blocks: u32,
    /// Threads in a block.
    pub lanes: u32,
    /// Slots that a block's lanes spread over.
    pub slots: u32,
    /// Block `b` uses context `first_context + b`.
    pub first_context: u32,
}

const _: () = assert!(size_of::<Plan>() == 128 && size_of::<Report>() == 40);

/// Bytes that a load/store transport keeps for each context's signal and counter.
pub(super) const DOORBELL_BYTES: u64 = 256;

impl Plan {
    /// The kernel's name.
    #[cfg(feature = "gin-cuda")]
    pub(super) fn kernel(&self) -> String {
        let op = match self.op {
            Op::Put => "put",
            Op::PutSignal => "put_signal",
            Op::PutCounter => "put_counter",
            Op::Get => "get",
            Op::Signal => "signal",
        };
        match self.kind {
            Loop::Ping => format!("ping_{op}"),
            Loop::PingPong => format!("ping_pong_{op}"),
            Loop::Bandwidth => format!("bw_{op}"),
            Loop::Settle => "settle".into(),
        }
    }

    /// Panics unless the launch stays within buffers of `bytes` and within `contexts`. This is
    /// what makes the launchers safe to call.
    pub(super) fn assert_fits(&self, bytes: u64, contexts: u32) {
        assert!(self.kind != Loop::PingPong || !matches!(self.op, Op::PutCounter | Op::Get));
        assert!(self.kind != Loop::Settle || self.op == Op::Signal);
        assert!(self.rank < 2 && self.blocks > 0 && self.slots > 0 && self.flush_every > 0);
        assert!(self.lanes == 1 || self.kind == Loop::Bandwidth && self.lanes > 0);
        assert!(u64::from(self.first_context) + u64::from(self.blocks) <= u64::from(contexts));
        if self.op != Op::Signal {
            let words = [self.size, self.local_base, self.remote_base];
            assert!(self.size > 0 && words.iter().all(|bytes| bytes % 4 == 0));
            assert!(self.end().is_some_and(|end| end <= bytes), "{self:?} overruns {bytes} bytes");
        }
    }

    fn end(&self) -> Option<u64> {
        let blocks = self.block_step.checked_mul(u64::from(self.blocks) - 1)?;
        let iterations = self.iteration_step.checked_mul(self.iterations.saturating_sub(1))?;
        let slots =
            blocks.checked_add(iterations)?.checked_add(self.slots.min(self.lanes).into())?;
        slots.checked_mul(self.size)?.checked_add(self.local_base.max(self.remote_base))
    }
}

/// What a loop was waiting for.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Awaited {
    /// Local completion.
    Flush,
    /// The signal.
    Signal,
    /// The counter.
    Counter,
    /// The last word of a put.
    Marker,
}

/// A wait that ran out of patience, or in `Loop::Settle` one that saw more than it should.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Stall {
    /// What for.
    pub awaited: Awaited,
    /// On which context.
    pub context: u32,
    /// In which iteration, from 0; the plan's count if the loop had ended.
    pub iteration: u64,
    /// The value waited for. A flush has none.
    pub expected: u64,
    /// The last value read.
    pub seen: u64,
}

/// How one block ended.
#[derive(Clone, Copy, Default)]
#[repr(C)]
pub(super) struct Report {
    expected: u64,
    seen: u64,
    iteration: u64,
    pub beats: u64,
    awaited: u32,
    context: u32,
}

impl Report {
    pub fn stall(&self) -> Option<Stall> {
        let Self { expected, seen, iteration, context, .. } = *self;
        let all = [Awaited::Flush, Awaited::Signal, Awaited::Counter, Awaited::Marker];
        let awaited = *all.get(self.awaited.checked_sub(1)? as usize)?;
        Some(Stall { awaited, context, iteration, expected, seen })
    }
}

/// The addresses that a load/store transport works on: `Memory` in `device/gin/load_store.h`.
#[derive(Clone, Copy)]
#[repr(C)]
pub(super) struct Addresses {
    pub local: u64,
    pub remote: u64,
    pub own_doorbells: u64,
    pub peers_doorbells: u64,
}
