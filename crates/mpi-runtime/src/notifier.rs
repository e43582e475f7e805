//! This module builds a put with notification from MPI's own calls: a put, a flush, and an atomic
//! increment of a counter in the target's window.

use crate::call::{call, to_c};
use crate::window_extents::Extent;
use crate::{Allocation, Reduce, Window};
use bench_core::{Result, try_each_index};
use mpi::ffi;
use std::ffi::c_int;
use std::mem::ManuallyDrop;

/// The origin buffer of every increment.
pub(crate) static ONE: u64 = 1;

/// A series of puts, each of which is followed by an increment of the same counter at the target.
#[derive(Clone, Copy, Debug)]
pub struct NotifiedPuts {
    pub messages: usize,
    pub message_bytes: usize,
    /// The bytes from one message to the next, both in the source buffer and in the window.
    pub stride: usize,
    /// The offset of the first message in the peer's window. In the source buffer it is 0.
    pub target_offset: usize,
    /// The offset of the 64-bit counter in the peer's window.
    pub counter_offset: usize,
}

/// One rank's end of a window of two ranks. It holds `MPI_Win_lock_all` until it is freed.
pub struct Notifier<'mpi> {
    window: Window<'mpi>,
    /// Each rank's part of the window.
    extents: [Extent; 2],
    /// This is `None` after a call has failed, because the buffers may be in use and were leaked.
    buffers: Option<LocalBuffers<'mpi>>,
    yields_while_waiting: bool,
}

struct LocalBuffers<'mpi> {
    source: Allocation<'mpi>,
    fetched_counter: Box<u64>,
}

impl<'mpi> Notifier<'mpi> {
    /// Neither rank may still hold a lock on the window. Set `yields_while_waiting` if ranks share
    /// CPUs, so that a waiting rank lets its peer run.
    pub fn new(
        window: Window<'mpi>,
        source: Allocation<'mpi>,
        yields_while_waiting: bool,
    ) -> Result<Self> {
        assert!(window.size == 2, "the window must have two ranks");
        window.epochs().lock_all()?;
        let buffers = Some(LocalBuffers { source, fetched_counter: Box::new(0) });
        let extents = [0, 1].map(|rank| window.extents.of(rank));
        Ok(Self { window, extents, buffers, yields_while_waiting })
    }

    pub fn write_source(&mut self, offset: usize, data: &[u8]) {
        let buffers = self.buffers.as_mut().expect("a notifier is not used after an error");
        buffers.source.write(offset, data);
    }

    pub fn read_window(&mut self, offset: usize, data: &mut [u8]) {
        self.window.read(offset, data);
    }

    /// Sends the messages. The flush after each put also completes the previous increment, and a
    /// last flush completes the last one.
    #[inline]
    pub fn put_and_notify(&mut self, puts: NotifiedPuts) -> Result<()> {
        let NotifiedPuts { messages, message_bytes, stride, target_offset, counter_offset } = puts;
        self.with_buffers(|this, buffers| {
            let last_offset = messages.saturating_sub(1).saturating_mul(stride);
            let span = last_offset.saturating_add(message_bytes);
            let source = buffers.source.address_of(0, span);
            let peer = this.peer();
            let first_displacement = this.displacement(peer, target_offset, span);
            let counter = this.displacement(peer, counter_offset, size_of::<u64>());
            let count: c_int = to_c(message_bytes)?;
            let epochs = this.window.epochs();
            let window = this.window.raw;
            // SAFETY: the static is a constant.
            let byte = unsafe { ffi::RSMPI_UINT8_T };
            try_each_index(messages, |index| {
                let origin = source.wrapping_add(index * stride).cast();
                let target = first_displacement + (index * stride) as ffi::MPI_Aint;
                // SAFETY: the message lies in the buffer and in the window, and a flush follows.
                unsafe {
                    call!(MPI_Put(origin, count, byte, peer as c_int, target, count, byte, window))
                }?;
                epochs.flush(peer)?;
                this.increment_at_peer(counter)
            })?;
            epochs.flush(peer)
        })
    }

    /// Increments a counter in the peer's window, and flushes.
    #[inline]
    pub fn notify(&mut self, counter_offset: usize) -> Result<()> {
        let epochs = self.window.epochs();
        self.increment_at_peer(self.displacement(self.peer(), counter_offset, size_of::<u64>()))?;
        epochs.flush(self.peer())
    }

    /// Polls a counter in this rank's window until it is at least `value`. It polls with
    /// `MPI_Fetch_and_op`, because a plain load is legal only in the unified memory model, and would
    /// not drive the progress that some libraries need at the target.
    #[inline]
    pub fn wait_until(&mut self, counter_offset: usize, value: u64) -> Result<()> {
        self.with_buffers(|this, buffers| {
            let epochs = this.window.epochs();
            let own_rank = this.window.rank;
            let counter = this.displacement(own_rank, counter_offset, size_of::<u64>());
            let result = &raw mut *buffers.fetched_counter;
            loop {
                // SAFETY: the counter lies in the window, and the result is read after the flush.
                let current = unsafe {
                    call!(MPI_Fetch_and_op(
                        (&raw const ONE).cast(),
                        result.cast(),
                        ffi::RSMPI_UINT64_T,
                        own_rank as c_int,
                        counter,
                        Reduce::NoOp.raw(),
                        this.window.raw
                    ))?;
                    epochs.flush(own_rank)?;
                    result.read()
                };
                if current >= value {
                    // `MPI_Win_sync` makes the messages visible to this rank's own loads.
                    return epochs.sync();
                }
                if this.yields_while_waiting {
                    std::thread::yield_now();
                }
            }
        })
    }

    /// Releases the lock and frees the window. This is collective.
    pub fn free(self) -> Result<()> {
        self.window.epochs().unlock_all()?;
        self.window.free()
    }

    fn peer(&self) -> usize {
        1 - self.window.rank
    }

    /// Returns the displacement of `bytes` bytes at `offset`. Panics unless they lie in the window.
    #[inline(always)]
    fn displacement(&self, rank: usize, offset: usize, bytes: usize) -> ffi::MPI_Aint {
        let end = offset.saturating_add(bytes);
        let extent = self.extents[rank];
        assert!(end <= extent.bytes, "the range is outside the window");
        (extent.base + offset as i64) as ffi::MPI_Aint
    }

    /// Lends the buffers to `calls`, and leaks them if it fails or panics.
    #[inline(always)]
    fn with_buffers(
        &mut self,
        calls: impl FnOnce(&Self, &mut LocalBuffers) -> Result<()>,
    ) -> Result<()> {
        let buffers = self.buffers.take().expect("a notifier is not used after an error");
        let mut buffers = ManuallyDrop::new(buffers);
        calls(self, &mut buffers)?;
        self.buffers = Some(ManuallyDrop::into_inner(buffers));
        Ok(())
    }

    /// The caller must have checked the thread, and must take `counter` from `displacement`.
    #[inline(always)]
    fn increment_at_peer(&self, counter: ffi::MPI_Aint) -> Result<()> {
        let peer = self.peer() as c_int;
        let one = (&raw const ONE).cast();
        // SAFETY: the counter lies in the window, and the origin buffer is a static.
        unsafe {
            let word = ffi::RSMPI_UINT64_T;
            let sum = ffi::RSMPI_SUM;
            call!(MPI_Accumulate(one, 1, word, peer, counter, 1, word, sum, self.window.raw))
        }
    }
}
