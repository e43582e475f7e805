//! This module lists MPI's one-sided operations, and issues any of them from one set of arguments.

use crate::call::{call, constants};
use bench_core::Result;
use mpi::ffi;
use std::ffi::{c_int, c_void};

/// A one-sided operation. `function` gives the MPI name of each.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, clap::ValueEnum)]
pub enum Op {
    Put,
    Get,
    Acc,
    Gacc,
    Fop,
    Cas,
    Rput,
    Rget,
    Racc,
    Rgacc,
}

/// The buffers that an operation can have on the origin rank.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum LocalBuffer {
    /// The data that is sent to the target.
    Origin,
    /// The data that is fetched. The standard calls this buffer of `MPI_Get` its origin buffer.
    Result,
    /// The value that `MPI_Compare_and_swap` compares with.
    Compare,
}

impl LocalBuffer {
    pub const ALL: [Self; 3] = [Self::Origin, Self::Result, Self::Compare];
}

impl Op {
    pub fn function(self) -> &'static str {
        match self {
            Self::Put => "MPI_Put",
            Self::Get => "MPI_Get",
            Self::Acc => "MPI_Accumulate",
            Self::Gacc => "MPI_Get_accumulate",
            Self::Fop => "MPI_Fetch_and_op",
            Self::Cas => "MPI_Compare_and_swap",
            Self::Rput => "MPI_Rput",
            Self::Rget => "MPI_Rget",
            Self::Racc => "MPI_Raccumulate",
            Self::Rgacc => "MPI_Rget_accumulate",
        }
    }

    /// Returns the operation that has the same effect but returns no request.
    pub fn without_request(self) -> Self {
        match self {
            Self::Rput => Self::Put,
            Self::Rget => Self::Get,
            Self::Racc => Self::Acc,
            Self::Rgacc => Self::Gacc,
            other => other,
        }
    }

    pub fn has_request(self) -> bool {
        self != self.without_request()
    }

    /// Returns whether the operation takes an `MPI_Op`.
    pub fn reduces(self) -> bool {
        matches!(self.without_request(), Self::Acc | Self::Gacc | Self::Fop)
    }

    pub fn uses(self, buffer: LocalBuffer) -> bool {
        let op = self.without_request();
        match buffer {
            LocalBuffer::Origin => op != Self::Get,
            LocalBuffer::Result => !matches!(op, Self::Put | Self::Acc),
            LocalBuffer::Compare => op == Self::Cas,
        }
    }

    pub fn moves_one_element(self) -> bool {
        matches!(self, Self::Fop | Self::Cas)
    }
}

/// The values of `MPI_Op` that timed operations use.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, clap::ValueEnum)]
#[value(rename_all = "snake_case")]
pub enum Reduce {
    Replace,
    NoOp,
    Sum,
}

impl Reduce {
    pub(crate) fn raw(self) -> ffi::MPI_Op {
        // SAFETY: the static is a constant, and the functions only return one.
        unsafe {
            match self {
                Self::Replace => constants::farside_mpi_replace(),
                Self::NoOp => constants::farside_mpi_no_op(),
                Self::Sum => ffi::RSMPI_SUM,
            }
        }
    }
}

/// The three arguments that describe a buffer. The location is an address for a local buffer, and a
/// displacement for the target buffer.
#[derive(Clone, Copy)]
pub(crate) struct RawBuffer<Location> {
    pub location: Location,
    pub count: c_int,
    pub datatype: ffi::MPI_Datatype,
}

/// The arguments of all operations together. Each operation ignores those that it does not take.
#[derive(Clone, Copy)]
pub(crate) struct RawArguments {
    pub origin: RawBuffer<*mut c_void>,
    pub result: RawBuffer<*mut c_void>,
    pub compare: *mut c_void,
    pub target: RawBuffer<ffi::MPI_Aint>,
    pub rank: c_int,
    pub reduction: ffi::MPI_Op,
    pub window: ffi::MPI_Win,
}

impl RawArguments {
    /// Issues `op`, and returns its request if it has one.
    ///
    /// # Safety
    /// Every buffer must hold what its count and datatype describe, until the operation completes.
    #[inline(always)]
    #[rustfmt::skip] // One line for each buffer matches the signatures in the standard.
    pub unsafe fn issue(self, op: Op) -> Result<Option<ffi::MPI_Request>> {
        let Self { origin, result, compare, target, rank, reduction, window } = self;
        // SAFETY: the caller guarantees that the buffers are valid.
        unsafe {
            let mut request = ffi::RSMPI_REQUEST_NULL;
            match op {
                Op::Put => call!(MPI_Put(
                    origin.location, origin.count, origin.datatype,
                    rank, target.location, target.count, target.datatype,
                    window,
                )),
                Op::Get => call!(MPI_Get(
                    result.location, result.count, result.datatype,
                    rank, target.location, target.count, target.datatype,
                    window,
                )),
                Op::Acc => call!(MPI_Accumulate(
                    origin.location, origin.count, origin.datatype,
                    rank, target.location, target.count, target.datatype,
                    reduction, window,
                )),
                Op::Gacc => call!(MPI_Get_accumulate(
                    origin.location, origin.count, origin.datatype,
                    result.location, result.count, result.datatype,
                    rank, target.location, target.count, target.datatype,
                    reduction, window,
                )),
                Op::Fop => call!(MPI_Fetch_and_op(
                    origin.location, result.location, target.datatype,
                    rank, target.location,
                    reduction, window,
                )),
                Op::Cas => call!(MPI_Compare_and_swap(
                    origin.location, compare, result.location, target.datatype,
                    rank, target.location,
                    window,
                )),
                Op::Rput => call!(MPI_Rput(
                    origin.location, origin.count, origin.datatype,
                    rank, target.location, target.count, target.datatype,
                    window, &mut request,
                )),
                Op::Rget => call!(MPI_Rget(
                    result.location, result.count, result.datatype,
                    rank, target.location, target.count, target.datatype,
                    window, &mut request,
                )),
                Op::Racc => call!(MPI_Raccumulate(
                    origin.location, origin.count, origin.datatype,
                    rank, target.location, target.count, target.datatype,
                    reduction, window, &mut request,
                )),
                Op::Rgacc => call!(MPI_Rget_accumulate(
                    origin.location, origin.count, origin.datatype,
                    result.location, result.count, result.datatype,
                    rank, target.location, target.count, target.datatype,
                    reduction, window, &mut request,
                )),
            }?;
            Ok(if op.has_request() { Some(request) } else { None })
        }
    }
}
