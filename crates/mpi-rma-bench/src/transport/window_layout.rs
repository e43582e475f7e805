//! This module computes how many MPI windows a rank has, and how large each must be.
//!
//! A window holds one *part* for each thread that shares it. A part holds one *area* for each
//! origin, unless there are so many origins that they share areas.

use bench_core::Params;
use bench_core::axes::THREADS;
use one_sided::axes::{LOCATION, Location};
use one_sided::{AreaLayout, Peers, Traffic};

/// The size of a window is rounded up to a multiple of this when the window is allocated.
pub const PAGE_BYTES: usize = 4096;

#[derive(Clone, Copy)]
pub struct WindowLayout {
    /// There is either one window for each thread, or one for all threads.
    pub windows: usize,
    pub threads_per_window: usize,
    /// The bytes of each thread's part of a window.
    pub part_bytes: usize,
    areas: AreaLayout,
}

impl WindowLayout {
    pub fn new(params: &Params, traffic: &Traffic) -> Self {
        let threads_per_window = Self::threads_per_window(params);
        Self {
            windows: traffic.threads / threads_per_window,
            threads_per_window,
            part_bytes: traffic.part_bytes(),
            areas: traffic.layout(),
        }
    }

    pub fn threads_per_window(params: &Params) -> usize {
        if params.get(&LOCATION) == Location::Private { 1 } else { params.get(&THREADS) }
    }

    /// Returns the size of each window on a rank that has these peers.
    pub fn window_bytes(self, peers: Peers) -> usize {
        match peers {
            Peers { origins: 0, targets: 0 } => 0,
            // As in OSU's programs, a rank that only sends still has a window. It has one area for each thread.
            Peers { origins: 0, .. } => self.threads_per_window * self.areas.area_bytes,
            // The last thread's part needs room only for the origins that this rank has.
            Peers { origins, .. } => {
                (self.threads_per_window - 1) * self.part_bytes + self.areas.target_bytes(origins)
            }
        }
    }
}
