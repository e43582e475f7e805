//! This module sends and receives empty two-sided messages on `MPI_COMM_WORLD`, from any thread
//! that may call MPI. They have no buffers, so they can stay in flight safely.

use crate::Mpi;
use crate::call::{call, check_thread, to_c};
use bench_core::Result;
use mpi::ffi;
use std::ffi::c_int;
use std::marker::PhantomData;
use std::ptr::null_mut;

/// Unlike the `Mpi` that it borrows, this handle can be shared between threads.
#[derive(Clone, Copy)]
pub struct EmptyMessages<'mpi> {
    _mpi: PhantomData<&'mpi ()>,
}

impl<'mpi> EmptyMessages<'mpi> {
    pub fn new(_: &'mpi Mpi) -> Self {
        Self { _mpi: PhantomData }
    }

    /// Calls `MPI_Isend` and frees the request, so that nothing waits for the message.
    pub fn send(self, destination: usize, tag: c_int) -> Result<()> {
        check_thread();
        let destination = to_c(destination)?;
        // SAFETY: the message has no buffer, and each call writes only to the request.
        unsafe {
            let byte = ffi::RSMPI_UINT8_T;
            let world = ffi::RSMPI_COMM_WORLD;
            let mut request = ffi::RSMPI_REQUEST_NULL;
            call!(MPI_Isend(null_mut(), 0, byte, destination, tag, world, &mut request))?;
            call!(MPI_Request_free(&mut request))
        }
    }

    /// Calls `MPI_Recv`.
    pub fn receive(self, source: usize, tag: c_int) -> Result<()> {
        check_thread();
        let source = to_c(source)?;
        // SAFETY: the message has no buffer.
        unsafe {
            let byte = ffi::RSMPI_UINT8_T;
            let world = ffi::RSMPI_COMM_WORLD;
            call!(MPI_Recv(null_mut(), 0, byte, source, tag, world, ffi::RSMPI_STATUS_IGNORE))
        }
    }

    /// Calls `MPI_Iprobe` and ignores the answer. The call drives the library's progress engine.
    pub fn make_progress(self) -> Result<()> {
        check_thread();
        let mut has_message = 0;
        // SAFETY: the call writes only to the flag.
        unsafe {
            let world = ffi::RSMPI_COMM_WORLD;
            call!(MPI_Iprobe(0, 0, world, &mut has_message, ffi::RSMPI_STATUS_IGNORE))
        }
    }
}
