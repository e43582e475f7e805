//! Subsets of the ranks, for windows to be made on.

use crate::Mpi;
use crate::call::{call, fit};
use bench_core::{Result, Team};
use mpi::ffi;
use std::marker::PhantomData;

/// Some of the ranks, numbered from 0 in their order in the world. Errors return to the caller.
pub struct Communicator<'mpi> {
    pub(crate) raw: ffi::MPI_Comm,
    rank: usize,
    size: usize,
    _mpi: PhantomData<&'mpi Mpi>,
}

impl<'mpi> Communicator<'mpi> {
    /// Collective over the world: joins the ranks that pass the same `colour`.
    pub fn split(mpi: &'mpi Mpi, colour: usize) -> Result<Self> {
        let (colour, key) = (fit(colour)?, fit(mpi.rank())?);
        let (mut rank, mut size) = (0, 0);
        // SAFETY: MPI is started, and each call writes only to the variable that it is given.
        let raw = unsafe {
            let mut raw = ffi::RSMPI_COMM_NULL;
            call!(MPI_Comm_split(ffi::RSMPI_COMM_WORLD, colour, key, &mut raw))?;
            call!(MPI_Comm_rank(raw, &mut rank))?;
            call!(MPI_Comm_size(raw, &mut size))?;
            raw
        };
        Ok(Self { raw, rank: rank as usize, size: size as usize, _mpi: PhantomData })
    }

    /// This rank's number in the subset.
    pub fn rank(&self) -> usize {
        self.rank
    }

    /// The number of ranks in the subset.
    pub fn size(&self) -> usize {
        self.size
    }

    /// Collective: every rank's value.
    pub(crate) fn exchange(&self, value: i64) -> Result<Vec<i64>> {
        let mut all = vec![0i64; self.size];
        let (ours, theirs) = ((&raw const value).cast(), all.as_mut_ptr().cast());
        // SAFETY: `all` has room for one value from each rank.
        unsafe {
            call!(MPI_Allgather(
                ours,
                1,
                ffi::RSMPI_INT64_T,
                theirs,
                1,
                ffi::RSMPI_INT64_T,
                self.raw
            ))
        }?;
        Ok(all)
    }

    /// Collective.
    pub fn free(mut self) -> Result<()> {
        // SAFETY: the handle is ours and is not used again; windows keep their own reference.
        unsafe { call!(MPI_Comm_free(&mut self.raw)) }
    }
}
