//! This module lets the data check read and write a rank's buffers and its own window, within the
//! rules of MPI's memory models.
//!
//! A *burst* is a number of messages followed by one synchronisation. The check writes known
//! contents before a burst, and reads them back as soon as the burst should be complete.

use bench_core::Result;
use mpi_runtime::{Allocation, Lock, Window};
use one_sided::Memory;

/// An origin, result or compare buffer.
pub struct LocalMemory<'a, 'mpi>(pub &'a mut Allocation<'mpi>);

impl Memory for LocalMemory<'_, '_> {
    fn write(&mut self, offset: usize, bytes: &[u8]) -> Result<()> {
        self.0.write(offset, bytes);
        Ok(())
    }

    fn read(&mut self, offset: usize, bytes: &mut [u8]) -> Result<()> {
        self.0.read(offset, bytes);
        Ok(())
    }
}

/// A rank's own window between bursts. A passive target may access it only under a lock.
pub struct OwnWindow<'a, 'mpi> {
    pub window: &'a mut Window<'mpi>,
    pub is_passive: bool,
}

impl OwnWindow<'_, '_> {
    fn access(&mut self, copy: impl FnOnce(&mut Window)) -> Result<()> {
        if self.is_passive {
            return self.window.locked(copy);
        }
        copy(self.window);
        Ok(())
    }
}

impl Memory for OwnWindow<'_, '_> {
    fn write(&mut self, offset: usize, bytes: &[u8]) -> Result<()> {
        self.access(|window| window.write(offset, bytes))
    }

    fn read(&mut self, offset: usize, bytes: &mut [u8]) -> Result<()> {
        self.access(|window| window.read(offset, bytes))
    }
}

/// Reads all of a target's windows as one address range, while origins may hold locks on them.
///
/// A passive target must call `MPI_Win_sync` inside an epoch to be sure of seeing what has arrived.
/// That call completes no operation. An unlock might complete some, so it is left until `unlock`.
pub struct WindowReader<'a, 'mpi> {
    windows: &'a mut [Window<'mpi>],
    window_bytes: usize,
    needs_sync: bool,
    /// This process's rank in the windows, or `None` if it already holds a lock on itself.
    rank_to_lock: Option<usize>,
    is_locked: bool,
}

impl<'a, 'mpi> WindowReader<'a, 'mpi> {
    pub fn new(
        windows: &'a mut [Window<'mpi>],
        window_bytes: usize,
        is_passive: bool,
        rank_to_lock: Option<usize>,
    ) -> Self {
        Self { windows, window_bytes, needs_sync: is_passive, rank_to_lock, is_locked: false }
    }

    /// Releases the locks that the first read took, if they are still held.
    pub fn unlock(&mut self) -> Result<()> {
        if self.is_locked
            && let Some(rank) = self.rank_to_lock
        {
            self.is_locked = false;
            for window in self.windows.iter() {
                window.epochs().unlock(rank)?;
            }
        }
        Ok(())
    }

    fn lock_and_sync(&mut self) -> Result<()> {
        for window in self.windows.iter() {
            let epochs = window.epochs();
            if let Some(rank) = self.rank_to_lock {
                epochs.lock(Lock::Shared, rank)?;
            }
            epochs.sync()?;
        }
        self.is_locked = true;
        Ok(())
    }
}

impl Memory for WindowReader<'_, '_> {
    fn write(&mut self, _: usize, _: &[u8]) -> Result<()> {
        unreachable!("a target only reads its windows while origins are accessing them")
    }

    fn read(&mut self, offset: usize, bytes: &mut [u8]) -> Result<()> {
        if self.needs_sync {
            self.needs_sync = false;
            self.lock_and_sync()?;
        }
        self.windows[offset / self.window_bytes].read(offset % self.window_bytes, bytes);
        Ok(())
    }
}
