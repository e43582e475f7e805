//! The loops on a CPU, over memory that two ranks share.

use super::plan::{Addresses, DOORBELL_BYTES, Plan, Report, Stall};
use std::{ffi::c_void, ptr, sync::atomic::AtomicU64};

const PAGE: u64 = 4096;

unsafe extern "C" {
    fn farside_gin_host(
        plan: &Plan,
        memory: &Addresses,
        block: u32,
        beat: extern "C" fn(*const c_void),
        watcher: *const c_void,
        report: &mut Report,
    );
}

/// One rank's view of both ranks' segments. A segment holds the signals and counters on pages of
/// their own, and then the one buffer that serves as both sides.
///
/// The loops copy bytes while other threads may be copying the same ones, as a NIC would. No Rust
/// reference to those bytes exists, other than to atomics.
#[derive(Clone, Copy)]
pub struct Segments<'a> {
    own: &'a [AtomicU64],
    peers: &'a [AtomicU64],
    contexts: u32,
    bytes: u64,
}

fn doorbell_pages(contexts: u32) -> u64 {
    (u64::from(contexts) * DOORBELL_BYTES).next_multiple_of(PAGE)
}

impl<'a> Segments<'a> {
    /// The size of a segment for a buffer of `bytes`. It has a page to spare, for alignment.
    pub fn size(contexts: u32, bytes: u64) -> u64 {
        PAGE + doorbell_pages(contexts) + bytes.next_multiple_of(8)
    }

    /// Each segment must start at the same place in a page for both ranks.
    pub fn new(own: &'a [AtomicU64], peers: &'a [AtomicU64], contexts: u32, bytes: u64) -> Self {
        let usable = |segment: &'a [AtomicU64]| {
            assert!(size_of_val(segment) as u64 >= Self::size(contexts, bytes), "too small");
            &segment[segment.as_ptr().align_offset(PAGE as usize)..]
        };
        Self { own: usable(own), peers: usable(peers), contexts, bytes }
    }

    /// Zeroes this rank's segment. Neither rank may run a loop before both have done so.
    pub fn clear(&self) {
        // SAFETY: the range is the segment, which consists of atomics and so may be written.
        unsafe { ptr::write_bytes(self.own.as_ptr().cast_mut(), 0, self.own.len()) };
    }

    /// Copies `data` into this rank's buffer.
    pub fn write(&self, offset: u64, data: &[u8]) {
        // SAFETY: the range is in bounds, and `data` cannot alias atomics.
        unsafe { ptr::copy_nonoverlapping(data.as_ptr(), self.at(offset, data.len()), data.len()) }
    }

    /// Fills `data` from this rank's buffer.
    pub fn read(&self, offset: u64, data: &mut [u8]) {
        // SAFETY: as in `write`.
        unsafe {
            ptr::copy_nonoverlapping(self.at(offset, data.len()), data.as_mut_ptr(), data.len())
        }
    }

    /// Runs one block of `plan` on this thread, calling `beat` now and then while it advances.
    pub fn run(&self, plan: &Plan, block: u32, beat: &dyn Fn()) -> Option<Stall> {
        extern "C" fn call(beat: *const c_void) {
            // SAFETY: `run` passed a reference to its own argument.
            (unsafe { *beat.cast::<&dyn Fn()>() })();
        }
        plan.assert_fits(self.bytes, self.contexts);
        assert!(block < plan.blocks);
        let [own, peers] = [self.own, self.peers].map(|segment| segment.as_ptr() as u64);
        let addresses = Addresses {
            local: own + doorbell_pages(self.contexts),
            remote: peers + doorbell_pages(self.contexts),
            own_doorbells: own,
            peers_doorbells: peers,
        };
        let (watcher, mut report) = ((&raw const beat).cast(), Report::default());
        // SAFETY: the plan fits both segments, which are borrowed for the length of the call.
        unsafe { farside_gin_host(plan, &addresses, block, call, watcher, &mut report) };
        report.stall()
    }

    fn at(&self, offset: u64, length: usize) -> *mut u8 {
        assert!(offset.checked_add(length as u64).is_some_and(|end| end <= self.bytes));
        let start = (doorbell_pages(self.contexts) + offset) as usize;
        self.own.as_ptr().cast::<u8>().cast_mut().wrapping_add(start)
    }
}
