//! A notified put from MPI's own calls: a put, a flush, and an atomic addition to a counter.

use crate::call::{call, constants, fit};
use crate::{Allocation, Window};
use bench_core::{Result, Team, try_each_index};
use mpi::ffi;
use one_sided::Memory;
use one_sided::signal::{Counter, Layout, Signals};
use std::ffi::c_int;

static ONE: u64 = 1;

/// One end of a window of two ranks, under `lock_all`. The slots follow the counters.
pub struct Notifier<'mpi> {
    window: Window<'mpi>,
    /// A call that fails may leave these in flight, and then leaks them.
    buffers: Option<Buffers>,
    size: usize,
    count: c_int,
    /// Whether ranks share CPUs, so that waiting must give way.
    yields: bool,
}

struct Buffers {
    source: Allocation,
    fetched: Box<u64>,
}

impl<'mpi> Notifier<'mpi> {
    /// Collective.
    pub fn new(
        mut window: Window<'mpi>,
        source: Allocation,
        layout: Layout,
        team: &dyn Team,
        yields: bool,
    ) -> Result<Self> {
        assert!(window.lengths.len() == 2 && window.shortest >= layout.exposed_bytes());
        window.locked(|window| window.write(0, &layout.initial_contents()))?;
        let buffers = Some(Buffers { source, fetched: Box::new(0) });
        // The peer must be done with the lock on its own memory.
        team.barrier();
        window.epochs().lock_all()?;
        Ok(Self { window, buffers, size: layout.size, count: fit(layout.size)?, yields })
    }

    fn peer(&self) -> usize {
        1 - self.window.rank
    }

    fn displacement(&self, rank: usize, offset: usize) -> ffi::MPI_Aint {
        (self.window.starts[rank] + offset as i64) as ffi::MPI_Aint
    }

    #[inline(always)]
    fn with_buffers(
        &mut self,
        calls: impl FnOnce(&Self, &mut Buffers) -> Result<()>,
    ) -> Result<()> {
        let buffers = self.buffers.take().expect("nothing is sent after an error");
        let mut buffers = std::mem::ManuallyDrop::new(buffers);
        calls(self, &mut buffers)?;
        self.buffers = Some(std::mem::ManuallyDrop::into_inner(buffers));
        Ok(())
    }

    /// The caller has checked the thread.
    #[inline(always)]
    fn add_one(&self, counter: Counter) -> Result<()> {
        let (peer, at) = (self.peer() as c_int, self.displacement(self.peer(), counter.offset()));
        // SAFETY: the counter lies inside the window, and the origin is a static.
        unsafe {
            let (one, word) = ((&raw const ONE).cast(), ffi::RSMPI_UINT64_T);
            call!(MPI_Accumulate(one, 1, word, peer, at, 1, word, ffi::RSMPI_SUM, self.window.raw))
        }
    }
}

impl Signals for Notifier<'_> {
    fn slots(&mut self) -> impl Memory {
        self
    }

    /// Each put's flush also completes the addition before it.
    fn send(&mut self, messages: usize, stride: usize) -> Result<()> {
        self.with_buffers(|this, Buffers { source, .. }| {
            let reach = (messages - 1).saturating_mul(stride).saturating_add(this.size);
            assert!(Counter::BYTES + reach <= this.window.shortest, "outside the slots");
            let start = source.at(0, reach);
            let (epochs, peer, count) = (this.window.epochs(), this.peer(), this.count);
            // SAFETY: the static is a constant.
            let (byte, window) = (unsafe { ffi::RSMPI_UINT8_T }, this.window.raw);
            try_each_index(messages, |index| {
                let from = start.wrapping_add(index * stride).cast();
                let at = this.displacement(peer, Counter::BYTES + index * stride);
                // SAFETY: the message lies inside the slots at both ends, and the flush follows.
                unsafe {
                    call!(MPI_Put(from, count, byte, peer as c_int, at, count, byte, window))
                }?;
                epochs.flush(peer)?;
                this.add_one(Counter::Messages)
            })?;
            epochs.flush(peer)
        })
    }

    fn acknowledge(&mut self) -> Result<()> {
        let epochs = self.window.epochs();
        self.add_one(Counter::Acknowledgements)?;
        epochs.flush(self.peer())
    }

    /// A plain load would be legal only in the unified memory model, and would serve no operation
    /// that needs the target's help.
    fn wait(&mut self, counter: Counter, count: u64) -> Result<()> {
        self.with_buffers(|this, Buffers { fetched, .. }| {
            let (epochs, own, window) = (this.window.epochs(), this.window.rank, this.window.raw);
            let (at, result) = (this.displacement(own, counter.offset()), &raw mut **fetched);
            loop {
                // SAFETY: the counter lies inside the window, and the result is read after the flush.
                let seen = unsafe {
                    let (one, word) = ((&raw const ONE).cast(), ffi::RSMPI_UINT64_T);
                    let no_op = constants::farside_mpi_no_op();
                    call!(MPI_Fetch_and_op(
                        one,
                        result.cast(),
                        word,
                        own as c_int,
                        at,
                        no_op,
                        window
                    ))?;
                    epochs.flush(own)?;
                    result.read()
                };
                if seen >= count {
                    return epochs.sync();
                } else if this.yields {
                    std::thread::yield_now();
                }
            }
        })
    }

    fn close(self) -> Result<()> {
        self.window.epochs().unlock_all()?;
        self.window.free()
    }
}

impl Memory for &mut Notifier<'_> {
    fn write(&mut self, offset: usize, bytes: &[u8]) -> Result<()> {
        let source = &mut self.buffers.as_mut().expect("nothing is sent after an error").source;
        source.write(offset, bytes);
        Ok(())
    }

    fn read(&mut self, offset: usize, bytes: &mut [u8]) -> Result<()> {
        self.window.read(offset, bytes);
        Ok(())
    }
}
