//! This module sends puts that notify their target, on OpenSHMEM's default context.

use crate::burst::BurstShape;
use crate::ffi;
use crate::implementation::Segment;
use crate::region::{Region, RegionMemory};
use crate::shmem::OpenShmem;
use bench_core::{Collective, Error, Result, Team, each_index};
use std::ffi::{c_int, c_ulong, c_void};

const COUNTER_BYTES: usize = size_of::<c_ulong>();

/// How a put notifies its target.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, clap::ValueEnum)]
#[value(rename_all = "snake_case")]
pub enum SignalMethod {
    PutSignal,
    PutSignalNbi,
    /// A put, a fence and an atomic addition, which every OpenSHMEM version has.
    PutFenceFlag,
}

pub(crate) type PutSignalFunction =
    unsafe extern "C" fn(*mut c_void, *mut c_void, usize, *mut c_void, u64, c_int, c_int);

impl SignalMethod {
    /// The OpenSHMEM 1.5 function that the method needs, if any.
    pub fn function_name(self) -> Option<&'static str> {
        match self {
            Self::PutSignal => Some("shmem_putmem_signal"),
            Self::PutSignalNbi => Some("shmem_putmem_signal_nbi"),
            Self::PutFenceFlag => None,
        }
    }

    /// Returns an `Unsupported` error if the linked library lacks that function.
    pub fn require_available(self) -> Result<()> {
        self.find_function()?;
        Ok(())
    }

    /// The function is looked up at run time, so that the program also links with older libraries.
    pub(crate) fn find_function(self) -> Result<Option<PutSignalFunction>> {
        let Some(name) = self.function_name() else {
            return Ok(None);
        };
        let program = libloading::os::unix::Library::this();
        // SAFETY: the standard gives both functions this signature.
        match unsafe { program.get::<PutSignalFunction>(name.as_bytes()) } {
            Ok(function) => Ok(Some(*function)),
            Err(_) => Err(Error::unsupported(format!(
                "this library lacks {name}, which needs OpenSHMEM 1.5"
            ))),
        }
    }
}

/// Where the messages of [`Signaller::send`] and their counter lie in the region.
#[derive(Clone, Copy, Debug)]
pub struct SignalOffsets {
    /// The first message on this PE.
    pub source: usize,
    /// The first message on the peer.
    pub destination: usize,
    /// The 8-byte counter on the peer.
    pub counter: usize,
}

/// A region of the heap, and the one peer that it sends to. The methods panic if an offset is outside
/// the region or a counter is misaligned.
pub struct Signaller<'a> {
    region: Region<'a>,
    peer: c_int,
    /// `None` selects a put, a fence and an atomic addition.
    put_signal: Option<PutSignalFunction>,
    needs_quiet: bool,
}

impl<'a> Signaller<'a> {
    /// Allocates a region of `bytes` bytes with unspecified contents. This is collective.
    pub fn new(
        openshmem: OpenShmem<'a>,
        bytes: usize,
        peer: usize,
        method: SignalMethod,
    ) -> Collective<Self> {
        assert!(peer < openshmem.size(), "there is no PE {peer}");
        let put_signal = method.find_function()?;
        let region = openshmem.shmem().allocate(Segment::Heap, bytes)?;
        let needs_quiet = method == SignalMethod::PutSignalNbi;
        Ok(Self { region, peer: peer as c_int, put_signal, needs_quiet })
    }

    pub fn memory(&mut self) -> RegionMemory<'_> {
        self.region.memory()
    }

    #[inline(always)]
    fn counter_at(&self, offset: usize) -> *mut c_ulong {
        assert!(offset.is_multiple_of(COUNTER_BYTES), "the counter is misaligned");
        self.region.address(offset, COUNTER_BYTES).cast()
    }

    /// Sends the messages to the peer. Each adds 1 to the peer's counter after its data has arrived.
    /// The source can be reused when this returns.
    #[inline]
    pub fn send(&mut self, shape: BurstShape, offsets: SignalOffsets) {
        let BurstShape { size, stride, messages } = shape;
        let peer = self.peer;
        let counter = self.counter_at(offsets.counter);
        let source = self.region.address(offsets.source, shape.span());
        let destination = self.region.address(offsets.destination, shape.span());
        // SAFETY: all addresses lie in the symmetric region. Each call has finished with its source
        // when it returns, or else when the quiet does.
        unsafe {
            match self.put_signal {
                Some(put_signal) => each_index(messages, |index| {
                    let to = destination.wrapping_byte_add(index * stride);
                    let from = source.wrapping_byte_add(index * stride);
                    let add = ffi::farside_shmem_signal_add;
                    put_signal(to, from, size, counter.cast(), 1, add, peer);
                }),
                None => each_index(messages, |index| {
                    let to = destination.wrapping_byte_add(index * stride);
                    let from = source.wrapping_byte_add(index * stride);
                    ffi::shmem_putmem(to, from, size, peer);
                    ffi::shmem_fence();
                    ffi::shmem_ulong_atomic_add(counter, 1, peer);
                }),
            }
            if self.needs_quiet {
                ffi::shmem_quiet();
            }
        }
    }

    /// Adds 1 to the peer's counter at `offset`.
    #[inline]
    pub fn increment_remote(&mut self, offset: usize) {
        // SAFETY: the counter is symmetric and aligned.
        unsafe { ffi::shmem_ulong_atomic_add(self.counter_at(offset), 1, self.peer) }
    }

    /// Waits until this PE's counter at `offset` is at least `least`.
    #[inline]
    pub fn wait_for(&mut self, offset: usize, least: u64) {
        let counter = self.counter_at(offset);
        // SAFETY: the counter is symmetric and aligned.
        unsafe { ffi::shmem_ulong_wait_until(counter, ffi::farside_shmem_cmp_ge, least) }
    }

    /// This is collective.
    pub fn free(self) {
        self.region.free();
    }
}
