//! This module is the general path of a `Sender`. It handles requests, derived datatypes, manual
//! packing, and messages that take several calls.
//!
//! With *manual packing*, the caller's code copies non-contiguous data within the local buffers
//! before the operations or after them, in place of a derived datatype. A message takes several
//! calls if each of its blocks is sent separately. A *destination* is a target rank, with the
//! addresses of the first message to it.

use super::resolved::ResolvedDestination;
use super::{BufferAccess, Buffers, Messages, Packing};
use crate::call::{call, to_c};
use crate::operation::{RawArguments, RawBuffer};
use crate::{CommittedType, LocalBuffer, Op};
use bench_core::{Result, try_each_index};
use mpi::ffi;
use std::cell::RefCell;
use std::ffi::c_int;

pub(super) struct GeneralCalls<'a> {
    op: Op,
    reduction: ffi::MPI_Op,
    messages: usize,
    calls_per_message: usize,
    origin: CommittedAccess<'a>,
    result: CommittedAccess<'a>,
    target: CommittedAccess<'a>,
    packing: Option<Box<dyn Packing + Sync + 'a>>,
    requests: RefCell<Vec<ffi::MPI_Request>>,
}

/// A `BufferAccess` whose datatype has been created.
struct CommittedAccess<'a> {
    datatype: CommittedType<'a>,
    arguments: AccessArguments,
}

/// The part of a `CommittedAccess` that the loop copies into registers.
#[derive(Clone, Copy)]
struct AccessArguments {
    datatype: ffi::MPI_Datatype,
    count: c_int,
    start: usize,
    message_stride: usize,
    call_stride: usize,
}

impl AccessArguments {
    #[inline(always)]
    fn offset(self, message: usize, call: usize) -> usize {
        self.start + message * self.message_stride + call * self.call_stride
    }

    #[inline(always)]
    fn at<Location>(self, location: Location) -> RawBuffer<Location> {
        RawBuffer { location, count: self.count, datatype: self.datatype }
    }
}

impl CommittedAccess<'_> {
    fn new(element: ffi::MPI_Datatype, access: &BufferAccess) -> Result<Self> {
        let datatype = CommittedType::from_element(element, &access.layout)?;
        let arguments = AccessArguments {
            datatype: datatype.raw,
            count: to_c(access.count)?,
            start: access.start,
            message_stride: access.message_stride,
            call_stride: access.call_stride,
        };
        Ok(Self { datatype, arguments })
    }

    fn bytes_per_call(&self) -> usize {
        self.datatype.size().saturating_mul(self.arguments.count as usize)
    }
}

impl<'a> GeneralCalls<'a> {
    pub fn new(messages: Messages<'a>, buffers: &Buffers) -> Result<Self> {
        let op = messages.op;
        assert!(!op.moves_one_element(), "{} moves one element in one call", op.function());
        let is_on_host = LocalBuffer::ALL.iter().all(|&buffer| buffers.get(buffer).is_on_host());
        assert!(is_on_host || messages.packing.is_none(), "only host memory can be packed");

        let element = messages.datatype.raw();
        let origin = CommittedAccess::new(element, &messages.origin)?;
        let result = CommittedAccess::new(element, &messages.result)?;
        let target = CommittedAccess::new(element, &messages.target)?;
        for (buffer, access) in [(LocalBuffer::Origin, &origin), (LocalBuffer::Result, &result)] {
            let has_same_size = access.bytes_per_call() == target.bytes_per_call();
            assert!(has_same_size || !op.uses(buffer), "the buffers differ in size");
        }
        Ok(Self {
            op,
            reduction: messages.reduce.raw(),
            messages: messages.count,
            calls_per_message: messages.calls_per_message,
            origin,
            result,
            target,
            packing: messages.packing,
            requests: RefCell::default(),
        })
    }

    pub fn has_requests(&self) -> bool {
        self.op.has_request()
    }

    /// Makes room for the requests to `destinations` targets, so that sending never allocates.
    pub fn reserve_requests(&mut self, destinations: usize) {
        if self.has_requests() {
            self.requests.get_mut().reserve(destinations * self.messages * self.calls_per_message);
        }
    }

    pub fn fits_locally(&self, buffer: LocalBuffer, offset: usize, buffer_bytes: usize) -> bool {
        let access = if buffer == LocalBuffer::Result { &self.result } else { &self.origin };
        self.fits(access, offset, buffer_bytes)
    }

    pub fn fits_at_target(&self, offset: usize, window_bytes: usize) -> bool {
        self.fits(&self.target, offset, window_bytes)
    }

    /// Strides are never negative, so all calls fit if the first and the last do.
    fn fits(&self, access: &CommittedAccess, offset: usize, buffer_bytes: usize) -> bool {
        let AccessArguments { count, start, message_stride, call_stride, .. } = access.arguments;
        let first = offset.saturating_add(start);
        let last = first
            .saturating_add(self.messages.saturating_sub(1).saturating_mul(message_stride))
            .saturating_add(self.calls_per_message.saturating_sub(1).saturating_mul(call_stride));
        access.datatype.fits(count as usize, first, buffer_bytes)
            && access.datatype.fits(count as usize, last, buffer_bytes)
    }

    /// Issues all messages to one destination.
    ///
    /// # Safety
    /// The messages must fit in their buffers, which must stay valid until the operations complete.
    pub unsafe fn issue(&self, first: &ResolvedDestination, window: ffi::MPI_Win) -> Result<()> {
        // Each operation gets a loop of its own, so that no loop has a branch for each call.
        macro_rules! loop_for_each_op {
            ($($op:ident),*) => {
                match self.op {
                    $(Op::$op => self.for_each_call(*first, window, |arguments| {
                        // SAFETY: the caller guarantees that the buffers are valid.
                        unsafe { arguments.issue(Op::$op) }
                    }),)*
                    Op::Fop | Op::Cas => unreachable!("`new` refuses these operations"),
                }
            };
        }
        loop_for_each_op!(Put, Get, Acc, Gacc, Rput, Rget, Racc, Rgacc)
    }

    #[inline(always)]
    fn for_each_call(
        &self,
        first: ResolvedDestination,
        window: ffi::MPI_Win,
        issue: impl Fn(RawArguments) -> Result<Option<ffi::MPI_Request>>,
    ) -> Result<()> {
        let origin = self.origin.arguments;
        let result = self.result.arguments;
        let target = self.target.arguments;
        let reduction = self.reduction;
        let calls_per_message = self.calls_per_message;
        let requests = &mut *self.requests.borrow_mut();
        try_each_index(self.messages, |message| {
            try_each_index(calls_per_message, |call| {
                let remote_offset = target.offset(message, call) as ffi::MPI_Aint;
                let request = issue(RawArguments {
                    origin: origin.at(first.origin.wrapping_byte_add(origin.offset(message, call))),
                    result: result.at(first.result.wrapping_byte_add(result.offset(message, call))),
                    compare: first.compare,
                    target: target.at(first.displacement + remote_offset),
                    rank: first.rank,
                    reduction,
                    window,
                })?;
                requests.extend(request);
                Ok(())
            })
        })
    }

    /// Calls `MPI_Waitall`, if there are requests.
    pub fn wait_for_requests(&self) -> Result<()> {
        let requests = &mut *self.requests.borrow_mut();
        if requests.is_empty() {
            return Ok(());
        }
        let count = to_c(requests.len())?;
        // SAFETY: the requests are active, and the call writes only to them.
        unsafe { call!(MPI_Waitall(count, requests.as_mut_ptr(), ffi::RSMPI_STATUSES_IGNORE)) }?;
        requests.clear();
        Ok(())
    }

    /// # Safety
    /// The caller must have exclusive use of the buffers, with no operation in flight on them.
    pub unsafe fn pack(&self, buffers: &Buffers, destinations: &[ResolvedDestination]) {
        if let Some(packing) = &self.packing
            && self.op.uses(LocalBuffer::Origin)
        {
            let origin = buffers.get(LocalBuffer::Origin);
            // SAFETY: `new` has checked that the buffer is on the host, and its use is exclusive.
            let bytes = unsafe { std::slice::from_raw_parts_mut(origin.start(), origin.bytes()) };
            for destination in destinations {
                packing.pack(bytes, destination.origin.addr() - origin.start().addr());
            }
        }
    }

    /// # Safety
    /// The conditions are those of `pack`.
    pub unsafe fn unpack(&self, buffers: &Buffers, destinations: &[ResolvedDestination]) {
        if let Some(packing) = &self.packing
            && self.op.uses(LocalBuffer::Result)
        {
            let result = buffers.get(LocalBuffer::Result);
            // SAFETY: `new` has checked that the buffer is on the host, and its use is exclusive.
            let bytes = unsafe { std::slice::from_raw_parts_mut(result.start(), result.bytes()) };
            for destination in destinations {
                packing.unpack(bytes, destination.result.addr() - result.start().addr());
            }
        }
    }
}
