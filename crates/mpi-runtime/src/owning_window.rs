//! This module issues single one-sided operations that stay in flight after the call returns.
//!
//! That is safe because the window owns the local buffers. No reference to their bytes ever exists,
//! and they are unmapped only after the window has been freed.

use crate::call::{call, check_thread, constants, to_c};
use crate::operation::{RawArguments, RawBuffer};
use crate::window_extents::Extent;
use crate::{Allocation, CommittedType, Communicator, Epochs, LocalBuffer, Op};
use crate::{Window, WindowKind, WindowMemory};
use bench_core::Result;
use mpi::ffi;
use std::ffi::{CString, c_void};
use std::marker::PhantomData;
use std::mem::ManuallyDrop;

/// `count` instances of a datatype, starting `offset` bytes into a buffer or window.
#[derive(Clone, Copy)]
pub struct TypedRegion<'a> {
    pub offset: usize,
    pub count: usize,
    pub datatype: &'a CommittedType<'a>,
}

impl TypedRegion<'_> {
    fn fits_in(self, buffer_bytes: usize) -> bool {
        self.datatype.fits(self.count, self.offset, buffer_bytes)
    }

    fn data_bytes(self) -> usize {
        self.count.saturating_mul(self.datatype.size())
    }
}

/// A region of one of the window's local buffers.
#[derive(Clone, Copy)]
pub struct LocalOperand<'a> {
    /// An index into the buffers that were passed to `OwningWindow::new`.
    pub buffer: usize,
    pub region: TypedRegion<'a>,
}

/// One operation with all its arguments.
pub struct RmaOperation<'a> {
    pub op: Op,
    /// The C name of the `MPI_Op`, such as `MPI_SUM`. Operations that take none ignore it.
    pub reduction: &'a str,
    /// This may be `None` if the operation has no origin buffer, or fetches with `MPI_NO_OP`.
    pub origin: Option<LocalOperand<'a>>,
    pub result: Option<LocalOperand<'a>>,
    pub compare: Option<LocalOperand<'a>>,
    pub target: TypedRegion<'a>,
}

/// A window together with the local buffers of its operations, which all have the same target.
pub struct OwningWindow<'mpi> {
    window: Window<'mpi>,
    buffers: ManuallyDrop<Vec<Allocation<'mpi>>>,
    target_rank: usize,
    target_extent: Extent,
    /// An origin must use the displacement unit of its target.
    target_unit: usize,
}

impl<'mpi> OwningWindow<'mpi> {
    /// Creates the window as `Window::new` does, with a displacement unit that may differ between
    /// ranks. This is collective, and all ranks must name the same target. A dynamic window must
    /// have a unit of 1.
    pub fn new(
        communicator: &Communicator<'mpi>,
        memory: WindowMemory<'mpi>,
        buffers: Vec<Allocation<'mpi>>,
        origins: &[usize],
        target_rank: usize,
        displacement_unit: usize,
    ) -> Result<Self> {
        memory.allocation.prefer_huge_pages();
        let window = Window::without_extents(
            communicator,
            memory,
            origins,
            &[target_rank],
            displacement_unit,
        )?;
        let is_dynamic = window.kind() == WindowKind::Dynamic;
        assert!(!is_dynamic || displacement_unit == 1, "a dynamic window is addressed in bytes");
        let own = window.own_extent;
        let own_values = [own.bytes as i64, own.base, displacement_unit as i64];
        let [bytes, base, unit] = communicator.broadcast(target_rank, own_values)?;
        Ok(Self {
            window,
            buffers: ManuallyDrop::new(buffers),
            target_rank,
            target_extent: Extent { bytes: bytes as usize, base },
            target_unit: unit as usize,
        })
    }

    pub fn epochs(&self) -> Epochs<'_> {
        self.window.epochs()
    }

    pub fn write_window(&mut self, offset: usize, data: &[u8]) {
        self.window.write(offset, data);
    }

    pub fn read_window(&mut self, offset: usize, data: &mut [u8]) {
        self.window.read(offset, data);
    }

    pub fn write_buffer(&mut self, buffer: usize, offset: usize, data: &[u8]) {
        self.buffers[buffer].write(offset, data);
    }

    pub fn read_buffer(&mut self, buffer: usize, offset: usize, data: &mut [u8]) {
        self.buffers[buffer].read(offset, data);
    }

    /// Issues an operation, and returns its request if it has one. Panics before the call if a
    /// buffer is missing or too short, or if the buffers describe different amounts of data.
    pub fn issue(&self, operation: &RmaOperation) -> Result<Option<Request<'mpi>>> {
        check_thread();
        let &RmaOperation { op, target, .. } = operation;
        let window_bytes = self.target_extent.bytes;
        assert!(target.fits_in(window_bytes), "the target region is outside the window");
        assert!(!op.moves_one_element() || target.count == 1, "this operation moves one element");
        let unit = self.target_unit;
        assert!(target.offset.is_multiple_of(unit), "the offset is not a whole number of units");

        let reduction_name = CString::new(operation.reduction).unwrap_or_default();
        let arguments = RawArguments {
            origin: self.resolve(operation, LocalBuffer::Origin)?,
            result: self.resolve(operation, LocalBuffer::Result)?,
            compare: self.resolve(operation, LocalBuffer::Compare)?.location,
            target: RawBuffer {
                location: self.target_extent.displacement(target.offset / unit)?,
                count: to_c(target.count)?,
                datatype: target.datatype.raw,
            },
            rank: to_c(self.target_rank)?,
            // SAFETY: the function only reads the name.
            reduction: unsafe { constants::farside_mpi_reduction(reduction_name.as_ptr()) },
            window: self.window.raw,
        };
        // SAFETY: the bounds of every buffer have been checked, and the buffers outlive the window.
        let request = unsafe { arguments.issue(op) }?;
        Ok(request.map(|raw| Request { raw, _mpi: PhantomData }))
    }

    /// Checks one local buffer of an operation, and returns its arguments.
    fn resolve(
        &self,
        operation: &RmaOperation,
        which: LocalBuffer,
    ) -> Result<RawBuffer<*mut c_void>> {
        let &RmaOperation { op, target, .. } = operation;
        let operand = match which {
            LocalBuffer::Origin => operation.origin,
            LocalBuffer::Result => operation.result,
            LocalBuffer::Compare => operation.compare,
        };
        let Some(LocalOperand { buffer, region }) = operand else {
            let only_fetches = op.reduces() && operation.reduction == "MPI_NO_OP";
            let is_ignored = which == LocalBuffer::Origin && only_fetches;
            assert!(!op.uses(which) || is_ignored, "the {which:?} buffer is missing");
            // Libraries check the datatype even of a buffer that they ignore.
            let datatype = target.datatype.element;
            return Ok(RawBuffer { location: std::ptr::null_mut(), count: 0, datatype });
        };
        let buffer = &self.buffers[buffer];
        assert!(region.fits_in(buffer.bytes()), "the {which:?} region is outside its buffer");
        assert_eq!(region.data_bytes(), target.data_bytes(), "the buffers differ in size");
        if op.moves_one_element() {
            // These operations take one datatype for all their buffers.
            let accessed = TypedRegion { offset: region.offset, ..target };
            assert!(
                accessed.fits_in(buffer.bytes()),
                "the {which:?} element is outside its buffer"
            );
        }
        Ok(RawBuffer {
            location: buffer.address_of(region.offset, 0).cast(),
            count: to_c(region.count)?,
            datatype: region.datatype.raw,
        })
    }

    /// Frees the window and the buffers. This is collective, and all epochs must be closed.
    pub fn free(self) -> Result<()> {
        self.window.free()?;
        drop(ManuallyDrop::into_inner(self.buffers));
        Ok(())
    }
}

/// The request of an operation such as `MPI_Rput`. It is leaked unless it is completed.
pub struct Request<'mpi> {
    raw: ffi::MPI_Request,
    _mpi: PhantomData<&'mpi ()>,
}

// SAFETY: a handle is not tied to a thread, and both methods check the thread.
unsafe impl Send for Request<'_> {}

impl Request<'_> {
    /// Calls `MPI_Wait`.
    pub fn wait(mut self) -> Result<()> {
        check_thread();
        // SAFETY: the request is active or null, and the call writes only to it.
        unsafe { call!(MPI_Wait(&mut self.raw, ffi::RSMPI_STATUS_IGNORE)) }
    }

    /// Calls `MPI_Test`, and returns whether the request is complete.
    pub fn test(&mut self) -> Result<bool> {
        check_thread();
        let mut is_complete = 0;
        // SAFETY: the request is active or null, and the call writes only to it and to the flag.
        unsafe { call!(MPI_Test(&mut self.raw, &mut is_complete, ffi::RSMPI_STATUS_IGNORE)) }?;
        Ok(is_complete != 0)
    }
}
