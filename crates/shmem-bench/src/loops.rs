//! This module holds the timed loops that one thread runs: puts and gets, strided transfers, and
//! atomics.
//!
//! Each loop is compiled once for each kind of context and each operation, and is chosen before the
//! first iteration. So no message pays for a branch on either.
//!
//! A *burst* is the messages of one iteration, and a *stream* is those of them that go to one
//! target. A *quiet* is `shmem_quiet`, which completes a context's operations at their targets.

use crate::axes::Op;
use bench_core::{Result, Worker};
use one_sided::{Buffer, Burst, Update};
use shmem_runtime::{
    AtomicOp, AtomicOperands, AtomicSender, BlockCall, BlockOffsets, BlockTransfer,
};
use shmem_runtime::{ContextCalls, PreparedBurst, Sender, StridedOp, TransferOp, with_sender};

/// One thread's buffers in ordinary host memory. Atomics use them because their calls take values,
/// and strided transfers because the CPU may pack them. A buffer that is not needed is empty.
#[derive(Clone)]
pub struct HostBuffers {
    pub origin: Vec<u8>,
    pub result: Vec<u8>,
    pub compare: Vec<u8>,
}

impl HostBuffers {
    pub fn get(&mut self, buffer: Buffer) -> &mut [u8] {
        match buffer {
            Buffer::Origin => &mut self.origin,
            Buffer::Result => &mut self.result,
            Buffer::Compare => &mut self.compare,
            Buffer::Target => unreachable!("the target buffer is symmetric memory"),
        }
    }
}

/// What one thread needs to send a burst.
pub struct ThreadBurst<'a> {
    pub prepared: PreparedBurst<'a>,
    pub buffers: &'a mut HostBuffers,
}

/// The buffer that a strided transfer uses at the origin.
pub fn local_buffer(op: StridedOp) -> Buffer {
    match op {
        StridedOp::Iput => Buffer::Origin,
        StridedOp::Iget => Buffer::Result,
    }
}

/// The value that every timed atomic stores or adds.
pub fn timed_operand(update: Update) -> u64 {
    if update == Update::CompareSwap { 0 } else { 1 }
}

/// Expands to a `match` on `$value` with one arm for each variant. Each arm has its own copy of
/// `$body`, in which `$constant` is that variant as a compile-time constant.
macro_rules! specialize {
    ($value:expr, $enum:ident::{$($variant:ident),*}, |$constant:ident| $body:expr) => {
        match $value {$(
            $enum::$variant => {
                const $constant: $enum = $enum::$variant;
                $body
            }
        )*}
    };
}

/// Runs `iteration` repeatedly. This is never inlined, so that each loop is a function of its own
/// and does not compete with the other loops for registers.
#[inline(never)]
fn repeat(worker: &Worker, iterations: u64, mut iteration: impl FnMut()) -> Result<()> {
    worker.repeat(iterations, move || {
        iteration();
        Ok(())
    })
}

impl ThreadBurst<'_> {
    /// Sends `burst` `iterations` times. Without `quiet`, the operations that have finished with
    /// their local buffer on return are not followed by a quiet.
    pub fn run(
        &mut self,
        op: Op,
        burst: &Burst,
        quiet: bool,
        worker: &Worker,
        iterations: u64,
    ) -> Result<()> {
        let buffers = &mut *self.buffers;
        let sending = Sending { burst, quiet, worker, iterations };
        with_sender!(self.prepared.sender(), |sender| match op {
            Op::Transfer(op) => sending.transfers(sender, op),
            Op::Strided(op) => sending.strided(sender, op, buffers.get(local_buffer(op))),
            Op::Atomic(op) if burst.size == 8 => {
                sending.atomics(AtomicSender::<_, 8>::new(sender), op, buffers)
            }
            Op::Atomic(op) => sending.atomics(AtomicSender::<_, 4>::new(sender), op, buffers),
        })
    }

    pub fn quiet(&mut self) {
        with_sender!(self.prepared.sender(), |sender| sender.quiet());
    }
}

/// The arguments that all the loops share.
#[derive(Clone, Copy)]
struct Sending<'a, 'worker> {
    burst: &'a Burst,
    quiet: bool,
    worker: &'a Worker<'worker>,
    iterations: u64,
}

impl Sending<'_, '_> {
    fn transfers(self, sender: Sender<impl ContextCalls>, op: TransferOp) -> Result<()> {
        let Self { burst, quiet, worker, iterations } = self;
        let tick = || worker.tick();
        let sender = sender.with_progress(&tick);
        if op == TransferOp::Put && !quiet {
            return repeat(worker, iterations, move || sender.put_without_quiet());
        }
        specialize!(op, TransferOp::{Put, PutNbi, Get, GetNbi}, |OP| {
            if burst.in_turn {
                repeat(worker, iterations, move || {
                    for one_target in sender.per_destination() {
                        one_target.transfer(OP);
                    }
                })
            } else {
                repeat(worker, iterations, move || sender.transfer(OP))
            }
        })
    }

    fn strided(
        self,
        sender: Sender<impl ContextCalls>,
        op: StridedOp,
        local: &mut [u8],
    ) -> Result<()> {
        let Self { burst, quiet, worker, iterations } = self;
        let transfer = block_transfer(op, burst);
        let needs_quiet = quiet && op == StridedOp::Iput;
        repeat(worker, iterations, move || {
            for (one_target, stream) in sender.per_destination().zip(&burst.streams) {
                burst.pack(local, stream.local);
                one_target.transfer_blocks(&transfer, &mut local[stream.local..]);
                burst.unpack(local, stream.local);
                if needs_quiet && burst.in_turn {
                    sender.quiet();
                }
            }
            if needs_quiet && !burst.in_turn {
                sender.quiet();
            }
        })
    }

    /// The timed burst has a local stride of 0. It passes constant operands and discards what it
    /// fetches. The data check's bursts take each message's operands from the buffers.
    fn atomics<const BYTES: usize>(
        self,
        sender: AtomicSender<impl ContextCalls, BYTES>,
        op: AtomicOp,
        buffers: &mut HostBuffers,
    ) -> Result<()> {
        if self.burst.local_stride != 0 {
            return self.atomics_on_buffers(sender, op, buffers);
        }
        let Self { burst, quiet, worker, iterations } = self;
        let operands = AtomicOperands { value: timed_operand(burst.operation.update), expected: 0 };
        specialize!(
            op,
            AtomicOp::{FetchAdd, FetchInc, Add, Inc, CompareSwap, Swap, Set, Fetch},
            |OP| repeat(worker, iterations, move || {
                sender.apply(OP, |_, _| operands, |_, _, _| ());
                if !OP.fetches() && quiet {
                    sender.quiet();
                }
            })
        )
    }

    /// Only the data check runs this loop, so it is not specialised for each operation.
    fn atomics_on_buffers<const BYTES: usize>(
        self,
        sender: AtomicSender<impl ContextCalls, BYTES>,
        op: AtomicOp,
        buffers: &mut HostBuffers,
    ) -> Result<()> {
        let Self { burst, quiet, worker, iterations } = self;
        let HostBuffers { origin, result, compare } = buffers;
        let range_of = |target: usize, message: usize| {
            let start = burst.streams[target].local + message * burst.local_stride;
            start..start + BYTES
        };
        let operands_of = |target, message| AtomicOperands {
            value: read_integer(&origin[range_of(target, message)]),
            expected: read_integer(&compare[range_of(target, message)]),
        };
        repeat(worker, iterations, || {
            sender.apply(op, operands_of, |target, message, fetched| {
                result[range_of(target, message)].copy_from_slice(&fetched.to_le_bytes()[..BYTES]);
            });
            if !op.fetches() && quiet {
                sender.quiet();
            }
        })
    }
}

/// Reads a little-endian integer of up to 8 bytes.
fn read_integer(bytes: &[u8]) -> u64 {
    let mut word = [0; 8];
    word[..bytes.len()].copy_from_slice(bytes);
    u64::from_le_bytes(word)
}

/// Describes the calls that carry a burst with gaps: `iput` or `iget`, or else the contiguous calls
/// that replace them when the benchmark handles the gaps itself.
fn block_transfer(op: StridedOp, burst: &Burst) -> BlockTransfer {
    let local_spacing = burst.spacings[local_buffer(op) as usize];
    let remote_spacing = burst.spacings[Buffer::Target as usize];
    let element_bytes = local_spacing.block.max(remote_spacing.block);
    let bytes = burst.size / burst.calls_per_message();
    let call = if burst.manual_pack {
        BlockCall::Contiguous { bytes }
    } else {
        BlockCall::Strided {
            element_bytes,
            count: bytes / element_bytes,
            local_stride: local_spacing.offset_of(element_bytes) / element_bytes,
            remote_stride: remote_spacing.offset_of(element_bytes) / element_bytes,
        }
    };
    let offsets_in = |buffer| {
        let offsets = burst.call_offsets(buffer);
        BlockOffsets {
            first: offsets.start,
            between_messages: offsets.stride,
            between_calls: offsets.call_stride,
        }
    };
    let local = offsets_in(local_buffer(op));
    let remote = offsets_in(Buffer::Target);
    BlockTransfer::new(op, call, burst.messages, burst.calls_per_message(), local, remote)
}
