//! This module implements the harness's `Team` over `MPI_COMM_WORLD`.
//!
//! Every collective is non-blocking, so that each rank can choose how it waits. A blocking
//! collective on one rank would not match a non-blocking one on another.
//!
//! A `Team` is the barrier, broadcast and gather with which the benchmark harness coordinates its
//! ranks, whatever library is being measured.

use crate::Mpi;
use crate::call::{all_to_c, call, to_c};
use crate::waiting::BarrierWork;
use bench_core::{Result, Team, exit_with_error};
use mpi::ffi;
use mpi::traits::Communicator as _;
use std::ffi::c_int;
use std::ptr;

const ROOT: c_int = 0;

impl Mpi {
    /// Makes this rank call `work` between the polls of one future barrier, which is the one that
    /// follows the next `barriers_to_skip` barriers. The barrier then ends up to one `work` late.
    pub fn work_during_barrier(&self, barriers_to_skip: usize, work: fn()) {
        self.waiting.scheduled_work.set(Some(BarrierWork { barriers_to_skip, work }));
    }

    /// Takes part in the team's barrier, and calls `work` between its polls.
    pub fn barrier_while(&self, mut work: impl FnMut()) {
        let mut work_and_yield = || {
            work();
            std::thread::yield_now();
        };
        self.run_collective(start_barrier, Some(&mut work_and_yield));
    }

    /// Starts a non-blocking collective and waits for it. An error ends the job.
    fn run_collective(
        &self,
        start: impl FnOnce(&mut ffi::MPI_Request) -> Result<()>,
        between_polls: Option<&mut dyn FnMut()>,
    ) {
        // SAFETY: the static is a constant.
        let mut request = unsafe { ffi::RSMPI_REQUEST_NULL };
        let outcome = start(&mut request).and_then(|()| self.wait(request, between_polls));
        if let Err(error) = outcome {
            exit_with_error(error);
        }
    }

    fn wait(
        &self,
        mut request: ffi::MPI_Request,
        mut between_polls: Option<&mut dyn FnMut()>,
    ) -> Result<()> {
        if between_polls.is_none() && !self.waiting.yields.get() {
            // SAFETY: the request is active, and its buffers are kept until this function returns.
            return unsafe { call!(MPI_Wait(&mut request, ffi::RSMPI_STATUS_IGNORE)) };
        }
        loop {
            if let Some(work) = &mut between_polls {
                work();
            }
            let mut is_complete = 0;
            // SAFETY: as above.
            unsafe { call!(MPI_Test(&mut request, &mut is_complete, ffi::RSMPI_STATUS_IGNORE)) }?;
            if is_complete != 0 {
                return Ok(());
            }
            if between_polls.is_none() {
                std::thread::yield_now();
            }
        }
    }

    /// Broadcasts from rank 0. Every rank must pass the same length.
    fn broadcast_fixed(&self, bytes: &mut [u8]) {
        let length = bytes.len();
        let data = bytes.as_mut_ptr().cast();
        // SAFETY: `bytes` outlives the wait.
        let start = |request: &mut _| unsafe {
            let world = ffi::RSMPI_COMM_WORLD;
            call!(MPI_Ibcast(data, to_c(length)?, ffi::RSMPI_UINT8_T, ROOT, world, request))
        };
        self.run_collective(start, None);
    }

    /// Concatenates every rank's bytes on rank 0. Only rank 0 passes `lengths`, one for each rank.
    fn gather_known_lengths(&self, bytes: &[u8], lengths: &[usize]) -> Vec<u8> {
        let mut offsets = Vec::with_capacity(lengths.len());
        let mut total_bytes = 0;
        for length in lengths {
            offsets.push(total_bytes);
            total_bytes += length;
        }
        let mut gathered = vec![0u8; total_bytes];
        let counts =
            all_to_c(lengths.iter().copied()).unwrap_or_else(|error| exit_with_error(error));
        let offsets = all_to_c(offsets).unwrap_or_else(|error| exit_with_error(error));
        // An empty slice has the address 1, which Open MPI would take for `MPI_IN_PLACE`.
        let send = if bytes.is_empty() { ptr::null() } else { bytes.as_ptr() };
        let receive = if gathered.is_empty() { ptr::null_mut() } else { gathered.as_mut_ptr() };
        // SAFETY: rank 0's counts and offsets lie in `gathered`, and all buffers outlive the wait.
        let start = |request: &mut _| unsafe {
            call!(MPI_Igatherv(
                send.cast(),
                to_c(bytes.len())?,
                ffi::RSMPI_UINT8_T,
                receive.cast(),
                counts.as_ptr(),
                offsets.as_ptr(),
                ffi::RSMPI_UINT8_T,
                ROOT,
                ffi::RSMPI_COMM_WORLD,
                request
            ))
        };
        self.run_collective(start, None);
        gathered
    }
}

fn start_barrier(request: &mut ffi::MPI_Request) -> Result<()> {
    // SAFETY: a barrier has no buffers.
    unsafe { call!(MPI_Ibarrier(ffi::RSMPI_COMM_WORLD, request)) }
}

impl Team for Mpi {
    fn rank(&self) -> usize {
        self.rank
    }

    fn size(&self) -> usize {
        self.size
    }

    fn barrier(&self) {
        match self.waiting.scheduled_work.take() {
            Some(BarrierWork { barriers_to_skip: 0, mut work }) => {
                self.run_collective(start_barrier, Some(&mut work));
            }
            Some(BarrierWork { barriers_to_skip, work }) => {
                self.work_during_barrier(barriers_to_skip - 1, work);
                self.run_collective(start_barrier, None);
            }
            None => self.run_collective(start_barrier, None),
        }
    }

    fn broadcast(&self, bytes: &mut Vec<u8>) {
        let mut length = (bytes.len() as u64).to_le_bytes();
        self.broadcast_fixed(&mut length);
        bytes.resize(u64::from_le_bytes(length) as usize, 0);
        if !bytes.is_empty() {
            self.broadcast_fixed(bytes);
        }
    }

    fn gather(&self, bytes: &[u8]) -> Vec<Vec<u8>> {
        let own_length = (bytes.len() as u64).to_le_bytes();
        let senders = if self.rank == 0 { self.size } else { 0 };
        let encoded = self.gather_known_lengths(&own_length, &vec![own_length.len(); senders]);
        let (encoded, _) = encoded.as_chunks();
        let lengths: Vec<_> =
            encoded.iter().map(|&length| u64::from_le_bytes(length) as usize).collect();

        let gathered = self.gather_known_lengths(bytes, &lengths);
        let mut messages = Vec::with_capacity(senders);
        let mut offset = 0;
        for length in lengths {
            messages.push(gathered[offset..offset + length].to_vec());
            offset += length;
        }
        messages
    }

    fn abort(&self, status: u8) -> ! {
        self.universe.world().abort(status.into())
    }

    fn share_cpus(&self) {
        self.waiting.yields.set(true);
    }
}
