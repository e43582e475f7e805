//! This module tells a rank how large the other ranks' parts of a window are, and where they begin.
//!
//! A table of all ranks would grow with the job. Usually all parts are alike, which one reduction
//! shows. Otherwise a rank learns only about the ranks that it communicates with.

use crate::Communicator;
use crate::call::{call, to_c};
use bench_core::Result;
use mpi::ffi;
use std::collections::{BTreeMap, BTreeSet};
use std::ffi::c_int;

/// The tag of the messages that carry an `Extent`. No other message uses it.
const EXTENT_TAG: c_int = 32_000;

/// One rank's part of a window.
#[derive(Clone, Copy)]
pub(crate) struct Extent {
    pub bytes: usize,
    /// The displacement of the first byte. It is 0 unless the window is dynamic.
    pub base: i64,
}

impl Extent {
    /// Returns the `target_disp` argument for an offset into this part.
    pub fn displacement(self, offset: usize) -> Result<ffi::MPI_Aint> {
        Ok(self.base as ffi::MPI_Aint + to_c::<ffi::MPI_Aint>(offset)?)
    }
}

/// What one rank knows of all ranks' parts. By default it knows nothing, and allows no access.
#[derive(Default)]
pub(crate) struct Extents {
    /// Any displacement below this is valid on every rank. It is 0 if the window is dynamic.
    pub bytes_on_every_rank: usize,
    /// The parts of this rank and its peers. This is empty if all ranks' parts are alike.
    by_rank: BTreeMap<usize, Extent>,
}

impl Extents {
    /// This is collective. Each of this rank's `peers` must have this rank among its own.
    pub fn exchange(
        communicator: &Communicator,
        own: Extent,
        peers: impl Iterator<Item = usize>,
    ) -> Result<Self> {
        let bytes = own.bytes as i64;
        let [most_bytes, negated_fewest_bytes, any_base] =
            communicator.max([bytes, -bytes, i64::from(own.base != 0)])?;
        let fewest_bytes = -negated_fewest_bytes;
        let is_dynamic = any_base != 0;
        let bytes_on_every_rank = if is_dynamic { 0 } else { fewest_bytes as usize };
        if !is_dynamic && fewest_bytes == most_bytes {
            return Ok(Self { bytes_on_every_rank, by_rank: BTreeMap::new() });
        }
        let others = peers.filter(|&peer| peer != communicator.rank).collect();
        let mut by_rank = exchange_with(communicator, own, &others)?;
        by_rank.insert(communicator.rank, own);
        Ok(Self { bytes_on_every_rank, by_rank })
    }

    /// For a rank that is not a peer, this returns only the bytes that every rank has.
    pub fn of(&self, rank: usize) -> Extent {
        let on_every_rank = Extent { bytes: self.bytes_on_every_rank, base: 0 };
        self.by_rank.get(&rank).copied().unwrap_or(on_every_rank)
    }
}

/// Sends `own` to each of `peers`, and receives theirs.
fn exchange_with(
    communicator: &Communicator,
    own: Extent,
    peers: &BTreeSet<usize>,
) -> Result<BTreeMap<usize, Extent>> {
    let comm = communicator.raw;
    // After an error MPI may still read the message, so it is then leaked.
    let message = Box::into_raw(Box::new([communicator.rank as i64, own.bytes as i64, own.base]));
    let mut extents = BTreeMap::new();
    // SAFETY: every buffer holds three integers, and `message` is freed only after all its sends.
    unsafe {
        let integer = ffi::RSMPI_INT64_T;
        let mut requests = vec![ffi::RSMPI_REQUEST_NULL; peers.len()];
        for (&peer, request) in peers.iter().zip(&mut requests) {
            call!(MPI_Isend(message.cast(), 3, integer, to_c(peer)?, EXTENT_TAG, comm, request))?;
        }
        // Receiving from any source spares the library a search through all waiting messages.
        for _ in peers {
            let mut received = [0i64; 3];
            let buffer = received.as_mut_ptr().cast();
            let status = ffi::RSMPI_STATUS_IGNORE;
            call!(MPI_Recv(buffer, 3, integer, ffi::RSMPI_ANY_SOURCE, EXTENT_TAG, comm, status))?;
            let [rank, bytes, base] = received;
            extents.insert(rank as usize, Extent { bytes: bytes as usize, base });
        }
        let statuses = ffi::RSMPI_STATUSES_IGNORE;
        call!(MPI_Waitall(to_c(requests.len())?, requests.as_mut_ptr(), statuses))?;
        drop(Box::from_raw(message));
    }
    Ok(extents)
}
