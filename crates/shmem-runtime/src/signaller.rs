//! Puts that tell their target, on OpenSHMEM's default context.

use super::{Region, Segment, ffi};
use bench_core::{Error, Result, each_index};
use one_sided::signal::{Counter, Layout, Signals};
use one_sided::{GUARD_BYTES, Memory};
use std::ffi::{c_int, c_void};

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, clap::ValueEnum)]
#[value(rename_all = "snake_case")]
pub enum Signalling {
    PutSignal,
    PutSignalNbi,
    /// A put, a fence and an atomic addition, which every version has.
    PutFenceFlag,
}

type PutSignal =
    unsafe extern "C" fn(*mut c_void, *mut c_void, usize, *mut c_void, u64, c_int, c_int);

impl Signalling {
    /// The call from OpenSHMEM 1.5 that it needs.
    pub fn function(self) -> Option<&'static str> {
        match self {
            Self::PutSignal => Some("shmem_putmem_signal"),
            Self::PutSignalNbi => Some("shmem_putmem_signal_nbi"),
            Self::PutFenceFlag => None,
        }
    }

    /// That call is looked for as the program runs, so that older libraries can link it.
    pub fn find(self) -> Result<Option<PutSignal>> {
        let find = |name: &str| {
            // SAFETY: the standard gives the function this type.
            let found = unsafe { libloading::os::unix::Library::this().get(name.as_bytes()) };
            let reason = format!("this library lacks {name}, which needs OpenSHMEM 1.5");
            found.map(|function| *function).map_err(|_| Error::unsupported(reason))
        };
        self.function().map(find).transpose()
    }
}

/// One end of a pair. Its symmetric region has the counters, the slots that it receives into, and
/// those that it sends from. Room for a guard follows each set of slots.
pub struct Signaller<'a> {
    region: Region<'a>,
    peer: c_int,
    layout: Layout,
    bytes: usize,
    put_signal: Option<PutSignal>,
    needs_quiet: bool,
}

impl<'a> Signaller<'a> {
    pub fn region_bytes(layout: Layout) -> usize {
        Counter::BYTES + 2 * (layout.bytes() + GUARD_BYTES).next_multiple_of(64)
    }

    /// The region must be OpenSHMEM's. Clear it before the peer sends.
    pub fn new(region: Region<'a>, peer: usize, layout: Layout, how: Signalling) -> Result<Self> {
        assert!(region.segment != Segment::Private && region.bytes == Self::region_bytes(layout));
        // SAFETY: a region shows that the library is started.
        assert!(peer < unsafe { ffi::shmem_n_pes() } as usize, "there is no PE {peer}");
        let (bytes, needs_quiet) =
            ((region.bytes - Counter::BYTES) / 2, how == Signalling::PutSignalNbi);
        let (peer, put_signal) = (peer as c_int, how.find()?);
        Ok(Self { region, peer, layout, bytes, put_signal, needs_quiet })
    }

    pub fn clear(&mut self) -> Result<()> {
        self.region.memory().write(0, &self.layout.initial_contents())
    }

    /// After a barrier, which completes the peer's operations.
    pub fn has_signal(&mut self) -> Result<bool> {
        let mut count = [0; 8];
        self.region.memory().read(Counter::Messages.offset(), &mut count)?;
        Ok(count != [0; 8])
    }

    fn counter(&self, counter: Counter) -> *mut c_void {
        self.region.at(counter.offset(), 8)
    }
}

impl Signals for Signaller<'_> {
    fn slots(&mut self) -> impl Memory {
        self
    }

    fn send(&mut self, messages: usize, stride: usize) -> Result<()> {
        let Self { peer, layout: Layout { size, .. }, bytes, .. } = *self;
        let counter = self.counter(Counter::Messages);
        let reach = (messages - 1).saturating_mul(stride).saturating_add(size);
        let [to, from] = [0, bytes].map(|half| self.region.at(Counter::BYTES + half, reach));
        let ends = |index: usize| [to, from].map(|start| start.wrapping_byte_add(index * stride));
        // SAFETY: `at` checked that the messages lie in the region, and each call is done with its
        // source on return, or by the quiet.
        unsafe {
            match self.put_signal {
                Some(put_signal) => each_index(messages, |index| {
                    let [to, from] = ends(index);
                    put_signal(to, from, size, counter, 1, ffi::farside_shmem_signal_add, peer);
                }),
                None => each_index(messages, |index| {
                    let [to, from] = ends(index);
                    ffi::shmem_putmem(to, from, size, peer);
                    ffi::shmem_fence();
                    ffi::shmem_ulong_atomic_add(counter.cast(), 1, peer);
                }),
            }
            if self.needs_quiet {
                ffi::shmem_quiet();
            }
        }
        Ok(())
    }

    fn acknowledge(&mut self) -> Result<()> {
        let counter = self.counter(Counter::Acknowledgements).cast();
        // SAFETY: the counter lies in the symmetric region, and is aligned.
        unsafe { ffi::shmem_ulong_atomic_add(counter, 1, self.peer) };
        Ok(())
    }

    fn wait(&mut self, counter: Counter, count: u64) -> Result<()> {
        // SAFETY: as above; and the comparisons are constants, of which the fourth is "at least".
        unsafe {
            let at_least = ffi::farside_shmem_comparisons[3];
            ffi::shmem_ulong_wait_until(self.counter(counter).cast(), at_least, count);
        }
        Ok(())
    }

    fn close(self) -> Result<()> {
        self.region.free();
        Ok(())
    }
}

impl Memory for &mut Signaller<'_> {
    fn write(&mut self, offset: usize, bytes: &[u8]) -> Result<()> {
        self.region.memory().write(Counter::BYTES + self.bytes + offset, bytes)
    }

    fn read(&mut self, offset: usize, bytes: &mut [u8]) -> Result<()> {
        self.region.memory().read(offset, bytes)
    }
}
