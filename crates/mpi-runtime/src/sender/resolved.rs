//! This module holds a destination in the form that the MPI calls take.

use mpi::ffi;
use std::ffi::{c_int, c_void};

/// The arguments of the first message to one destination.
#[derive(Clone, Copy)]
pub(super) struct ResolvedDestination {
    pub rank: c_int,
    pub displacement: ffi::MPI_Aint,
    pub origin: *mut c_void,
    pub result: *mut c_void,
    pub compare: *mut c_void,
}

impl ResolvedDestination {
    #[inline(always)]
    pub fn advanced_by(self, local_offset: usize, remote_offset: usize) -> Self {
        Self {
            rank: self.rank,
            displacement: self.displacement + remote_offset as ffi::MPI_Aint,
            origin: self.origin.wrapping_byte_add(local_offset),
            result: self.result.wrapping_byte_add(local_offset),
            compare: self.compare.wrapping_byte_add(local_offset),
        }
    }
}
