//! One-sided operations, issued in bursts whose bounds are checked once instead of once a message.

use crate::call::{self, call, fit};
use crate::window::{Buffer, Window};
use bench_core::{Error, Result};
use mpi::ffi;
use std::ffi::{c_int, c_void};

/// A one-sided call.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Operation {
    /// `MPI_Put` from the origin buffer.
    Put,
    /// `MPI_Get` into the result buffer.
    Get,
    /// `MPI_Accumulate` from the origin buffer.
    Accumulate(Reduce),
    /// `MPI_Get_accumulate` from the origin buffer, into the result buffer.
    GetAccumulate(Reduce),
    /// `MPI_Fetch_and_op`: the same, on one element.
    FetchAndOp(Reduce),
    /// `MPI_Compare_and_swap` on one element, with all three buffers.
    CompareAndSwap,
}

impl Operation {
    /// How it combines the origin's data with the target's, if it has a choice.
    pub fn reduce(self) -> Option<Reduce> {
        match self {
            Self::Accumulate(reduce) | Self::GetAccumulate(reduce) | Self::FetchAndOp(reduce) => {
                Some(reduce)
            }
            _ => None,
        }
    }

    /// Whether it brings the target's data back.
    pub fn fetches(self) -> bool {
        !matches!(self, Self::Put | Self::Accumulate(_))
    }

    /// Whether it changes the target's data.
    pub fn writes(self) -> bool {
        self != Self::Get && self.reduce() != Some(Reduce::NoOp)
    }

    /// How many of the origin, result and compare buffers it uses.
    pub fn buffers(self) -> u64 {
        self.uses().into_iter().map(u64::from).sum()
    }

    fn uses(self) -> [bool; 3] {
        [self != Self::Get, self.fetches(), self == Self::CompareAndSwap]
    }
}

/// An `MPI_Op`.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[allow(missing_docs)]
pub enum Reduce {
    Replace,
    NoOp,
    Sum,
}

/// The elements of a message.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Datatype {
    /// `MPI_CHAR`, or `MPI_SIGNED_CHAR` where the standard demands an integer.
    Char,
    /// `MPI_INT32_T`.
    Int32,
    /// `MPI_INT64_T`.
    Int64,
}

impl Datatype {
    /// The size of one element.
    pub fn bytes(self) -> usize {
        match self {
            Self::Char => 1,
            Self::Int32 => 4,
            Self::Int64 => 8,
        }
    }
}

/// What one burst sends.
#[derive(Clone, Copy, Debug)]
pub struct Shape {
    /// The call.
    pub operation: Operation,
    /// Its elements.
    pub datatype: Datatype,
    /// Bytes in a message.
    pub size: usize,
    /// Messages in a burst.
    pub messages: usize,
    /// Bytes from one message to the next in the local buffers; 0 uses the same bytes again.
    pub local_stride: usize,
    /// The same in the target's window.
    pub remote_stride: usize,
    /// Where the first message lies in the target's window.
    pub offset: usize,
}

/// Local buffers, and a checked [`Shape`] aimed at one rank of one window.
///
/// The buffers must not be touched between [`Self::issue`] and the call that completes it. They
/// stay mapped until [`Self::release`], so a mistake there cannot corrupt other memory.
pub struct Burst {
    /// Origin, result and compare.
    buffers: [Buffer; 3],
    aim: Option<Aim>,
}

#[derive(Clone, Copy)]
struct Aim {
    shape: Shape,
    window: ffi::MPI_Win,
    target: c_int,
    displacement: ffi::MPI_Aint,
    count: c_int,
    datatype: ffi::MPI_Datatype,
    op: ffi::MPI_Op,
    buffers: [*mut c_void; 3],
}

// SAFETY: the pointers are into the burst's own buffers, and MPI handles are not tied to a thread.
unsafe impl Send for Burst {}

impl Burst {
    /// Allocates `bytes` for each buffer that `operation` uses.
    pub fn new(operation: Operation, bytes: usize) -> Result<Self> {
        let [origin, result, compare] =
            operation.uses().map(|used| Buffer::new(if used { bytes } else { 0 }));
        Ok(Self { buffers: [origin?, result?, compare?], aim: None })
    }

    /// The origin, result and compare buffers. Those that the operation does not use are empty.
    pub fn buffers(&mut self) -> [&mut [u8]; 3] {
        self.buffers.each_mut().map(Buffer::bytes)
    }

    /// Sets what [`Self::issue`] sends, and refuses what would pass the end of a buffer.
    pub fn aim(&mut self, window: &Window, target: usize, shape: Shape) -> Result<()> {
        let Shape { operation, datatype, size, messages, .. } = shape;
        let reach = |start: usize, stride: usize| {
            messages
                .saturating_sub(1)
                .saturating_mul(stride)
                .saturating_add(size)
                .saturating_add(start)
        };
        let mut lengths =
            self.buffers().map(|buffer| buffer.len()).into_iter().zip(operation.uses());
        let one_element = matches!(operation, Operation::FetchAndOp(_) | Operation::CompareAndSwap);
        if lengths.any(|(length, used)| used && length < reach(0, shape.local_stride))
            || reach(shape.offset, shape.remote_stride) > window.bytes
            || !size.is_multiple_of(datatype.bytes())
            || one_element && size != datatype.bytes()
        {
            return Err(Error::system(format!(
                "internal error: {shape:?} does not fit its buffers"
            )));
        }
        let needs_integer =
            operation == Operation::CompareAndSwap || operation.reduce() == Some(Reduce::Sum);
        // SAFETY: these statics are constants.
        let (mpi_datatype, op) = unsafe {
            let datatype = match datatype {
                Datatype::Char if needs_integer => call::farside_mpi_signed_char(),
                Datatype::Char => call::farside_mpi_char(),
                Datatype::Int32 => ffi::RSMPI_INT32_T,
                Datatype::Int64 => ffi::RSMPI_INT64_T,
            };
            let op = match operation.reduce() {
                Some(Reduce::Sum) => ffi::RSMPI_SUM,
                Some(Reduce::Replace) => call::farside_mpi_replace(),
                Some(Reduce::NoOp) | None => call::farside_mpi_no_op(),
            };
            (datatype, op)
        };
        self.aim = Some(Aim {
            shape,
            window: window.raw,
            target: fit(target)?,
            displacement: window.starts[target] as ffi::MPI_Aint
                + fit::<ffi::MPI_Aint>(shape.offset)?,
            count: fit(size / datatype.bytes())?,
            datatype: mpi_datatype,
            op,
            buffers: self.buffers().map(|buffer| buffer.as_mut_ptr().cast()),
        });
        Ok(())
    }

    /// Issues the messages. `window` is the one that was aimed at, with an access epoch open.
    #[inline(always)]
    pub fn issue(&mut self, window: &Window) -> Result<()> {
        let aim = self.aim.as_ref().filter(|aim| aim.window == window.raw);
        let &Aim { shape, window, target, displacement, count, datatype, op, buffers } =
            aim.expect("a burst is aimed at its window before it is issued");
        // The choice of call, and of whether addresses move, is made once a burst.
        macro_rules! each_message {
            (|$buffers:pat_param, $at:ident| $call:expr) => {{
                let message = |local: usize, remote: usize| {
                    let $buffers = buffers.map(|buffer| buffer.wrapping_byte_add(local));
                    let $at = displacement + remote as ffi::MPI_Aint;
                    // SAFETY: `aim` checked that every message lies inside the buffers and the
                    // window, which is live; the buffers outlive any operation in flight.
                    unsafe { $call }
                };
                match (shape.local_stride, shape.remote_stride) {
                    (0, 0) => (0..shape.messages).try_for_each(|_| message(0, 0)),
                    (local, remote) => {
                        (0..shape.messages).try_for_each(|i| message(i * local, i * remote))
                    }
                }
            }};
        }
        match shape.operation {
            Operation::Put => each_message!(|[origin, ..], at| call!(MPI_Put(
                origin, count, datatype, target, at, count, datatype, window
            ))),
            Operation::Get => each_message!(|[_, result, _], at| call!(MPI_Get(
                result, count, datatype, target, at, count, datatype, window
            ))),
            Operation::Accumulate(_) => each_message!(|[origin, ..], at| call!(MPI_Accumulate(
                origin, count, datatype, target, at, count, datatype, op, window
            ))),
            Operation::GetAccumulate(_) => {
                each_message!(|[origin, result, _], at| call!(MPI_Get_accumulate(
                    origin, count, datatype, result, count, datatype, target, at, count, datatype,
                    op, window
                )))
            }
            Operation::FetchAndOp(_) => each_message!(|[origin, result, _], at| call!(
                MPI_Fetch_and_op(origin, result, datatype, target, at, op, window)
            )),
            Operation::CompareAndSwap => each_message!(|[origin, result, compare], at| call!(
                MPI_Compare_and_swap(origin, compare, result, datatype, target, at, window)
            )),
        }
    }

    /// Frees the buffers. Every operation must be complete, as it is once the window is freed.
    pub fn release(self) {
        self.buffers.into_iter().for_each(Buffer::release);
    }
}
