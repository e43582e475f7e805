//! This module wraps the communicators on which windows are created.

use crate::Mpi;
use crate::call::{all_to_c, call, to_c};
use bench_core::{Result, Team, exit_with_error};
use mpi::ffi;
use std::marker::PhantomData;

/// A subset of the ranks, numbered from 0 in the order of their ranks in `MPI_COMM_WORLD`.
/// Its error handler returns errors to the caller. It stays on the main thread.
pub struct Communicator<'mpi> {
    pub(crate) raw: ffi::MPI_Comm,
    /// This process's rank in the communicator.
    pub(crate) rank: usize,
    pub(crate) size: usize,
    _mpi: PhantomData<&'mpi Mpi>,
}

impl<'mpi> Communicator<'mpi> {
    /// Returns `MPI_COMM_WORLD`, which need not be freed.
    pub fn world(mpi: &'mpi Mpi) -> Self {
        // SAFETY: the static is a constant.
        let raw = unsafe { ffi::RSMPI_COMM_WORLD };
        Self { raw, rank: mpi.rank(), size: mpi.size(), _mpi: PhantomData }
    }

    /// Calls `MPI_Comm_split` on `MPI_COMM_WORLD`. This is collective over all ranks.
    pub fn split(mpi: &'mpi Mpi, colour: usize) -> Result<Self> {
        let colour = to_c(colour)?;
        let key = to_c(mpi.rank())?;
        let mut rank = 0;
        let mut size = 0;
        // SAFETY: MPI is running, and each call writes only to the variable that it is given.
        let raw = unsafe {
            let mut raw = ffi::RSMPI_COMM_NULL;
            call!(MPI_Comm_split(ffi::RSMPI_COMM_WORLD, colour, key, &mut raw))?;
            call!(MPI_Comm_rank(raw, &mut rank))?;
            call!(MPI_Comm_size(raw, &mut size))?;
            raw
        };
        Ok(Self { raw, rank: rank as usize, size: size as usize, _mpi: PhantomData })
    }

    pub fn barrier(&self) -> Result<()> {
        // SAFETY: the communicator is valid.
        unsafe { call!(MPI_Barrier(self.raw)) }
    }

    /// Returns every rank's value. This is collective.
    pub fn all_gather(&self, value: i64) -> Result<Vec<i64>> {
        let mut values = vec![0i64; self.size];
        let send = (&raw const value).cast();
        let receive = values.as_mut_ptr().cast();
        // SAFETY: `values` has room for one value from each rank.
        unsafe {
            let integer = ffi::RSMPI_INT64_T;
            call!(MPI_Allgather(send, 1, integer, receive, 1, integer, self.raw))?;
        }
        Ok(values)
    }

    /// Sends a value to each rank in `values`, and returns the value from each of `sources`. An
    /// error ends the job, because MPI might still use the buffers.
    pub fn exchange_values(&self, values: &[(usize, i64)], sources: &[usize]) -> Vec<i64> {
        const TAG: std::ffi::c_int = 32_002;
        let mut received = vec![0i64; sources.len()];
        // SAFETY: each buffer holds one integer, and is kept until the wait or the end of the job.
        let mut exchange = || unsafe {
            let integer = ffi::RSMPI_INT64_T;
            let mut requests = vec![ffi::RSMPI_REQUEST_NULL; sources.len() + values.len()];
            let (receives, sends) = requests.split_at_mut(sources.len());
            for ((&source, value), request) in sources.iter().zip(&mut received).zip(receives) {
                let buffer = std::ptr::from_mut(value).cast();
                call!(MPI_Irecv(buffer, 1, integer, to_c(source)?, TAG, self.raw, request))?;
            }
            for ((destination, value), request) in values.iter().zip(sends) {
                let buffer = std::ptr::from_ref(value).cast();
                call!(MPI_Isend(buffer, 1, integer, to_c(*destination)?, TAG, self.raw, request))?;
            }
            call!(MPI_Waitall(
                to_c(requests.len())?,
                requests.as_mut_ptr(),
                ffi::RSMPI_STATUSES_IGNORE
            ))
        };
        exchange().unwrap_or_else(|error| exit_with_error(error));
        received
    }

    /// Returns the largest of all ranks' values at each index. This is collective.
    pub(crate) fn max<const N: usize>(&self, values: [i64; N]) -> Result<[i64; N]> {
        let mut largest = [0; N];
        let send = values.as_ptr().cast();
        let receive = largest.as_mut_ptr().cast();
        // SAFETY: both arrays hold `N` integers.
        unsafe {
            let integer = ffi::RSMPI_INT64_T;
            call!(MPI_Allreduce(send, receive, to_c(N)?, integer, ffi::RSMPI_MAX, self.raw))?;
        }
        Ok(largest)
    }

    /// Returns the values of the rank `root`. This is collective.
    pub(crate) fn broadcast<const N: usize>(
        &self,
        root: usize,
        mut values: [i64; N],
    ) -> Result<[i64; N]> {
        let buffer = values.as_mut_ptr().cast();
        // SAFETY: the array holds `N` integers.
        unsafe { call!(MPI_Bcast(buffer, to_c(N)?, ffi::RSMPI_INT64_T, to_c(root)?, self.raw)) }?;
        Ok(values)
    }

    /// Creates a group of some of these ranks. The caller must free it unless it is empty.
    pub(crate) fn group(&self, members: &[usize]) -> Result<ffi::MPI_Group> {
        let members = all_to_c(members.iter().copied())?;
        // SAFETY: the list has the length given, and each call writes only to its last argument.
        unsafe {
            let mut all_ranks = ffi::RSMPI_GROUP_NULL;
            let mut group = ffi::RSMPI_GROUP_NULL;
            call!(MPI_Comm_group(self.raw, &mut all_ranks))?;
            call!(MPI_Group_incl(all_ranks, to_c(members.len())?, members.as_ptr(), &mut group))?;
            call!(MPI_Group_free(&mut all_ranks))?;
            Ok(group)
        }
    }

    /// Frees the communicator. This is collective. Windows that were created on it stay valid.
    pub fn free(mut self) -> Result<()> {
        // SAFETY: the handle is not used again, and windows keep their own reference to it.
        unsafe {
            if self.raw == ffi::RSMPI_COMM_WORLD {
                return Ok(());
            }
            call!(MPI_Comm_free(&mut self.raw))
        }
    }
}
