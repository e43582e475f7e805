//! This module has the methods of the halo exchange that put or get under fence or under
//! post-start-complete-wait (PSCW).
//!
//! Successive steps use two copies of the cells in turn. A rank that has finished a step knows that
//! its neighbours have begun that step, and so have read the ghost cells of the other copy. A put
//! therefore needs no further permission. A get must still wait until the boundary has been written.

use super::windows::{ACTIVE_HINTS, WindowSetup, get_of, put_of};
use crate::runtime::library_has;
use bench_core::{Collective, Result};
use libraries::Quirk;
use mpi_runtime::{Assertion, TransferList, WordWindow};
use one_sided::halo::{COPIES, Exchange, HaloTransport, Step, copy_in};
use std::cell::Cell;

/// Puts, and one fence, which also opens the next step's epoch.
pub struct PutFence<'mpi> {
    window: WordWindow<'mpi>,
    puts: [TransferList; COPIES],
}

impl<'mpi> PutFence<'mpi> {
    pub fn open(setup: &WindowSetup<'_, 'mpi>) -> Collective<Self> {
        let mut window = setup.create(COPIES, ACTIVE_HINTS)?;
        let puts = setup.prepare(&mut window, put_of)?;
        window.epochs().fence_with(Assertion::NoPrecede)?;
        Ok(Self { window, puts })
    }
}

impl Exchange for &PutFence<'_> {
    #[inline(always)]
    fn start(&self, step: Step) -> Result<()> {
        self.window.put(self.puts[step.copy()])
    }

    #[inline(always)]
    fn finish(&self, _: Step) -> Result<()> {
        self.window.epochs().fence()
    }
}

impl HaloTransport for PutFence<'_> {
    fn memory(&self, copy: usize) -> &[Cell<u64>] {
        copy_in(self.window.memory(), copy)
    }

    fn exchange(&self) -> Result<impl Exchange> {
        Ok(self)
    }

    fn component(&self) -> Option<String> {
        self.window.component()
    }

    fn close(self, _: Step) -> Result<()> {
        self.window.epochs().fence_with(Assertion::NoSucceed)?;
        self.window.free()
    }
}

/// A window that is only read by other ranks, and its gets.
pub struct Gets<'mpi, const USES_FENCE: bool> {
    window: WordWindow<'mpi>,
    gets: [TransferList; COPIES],
}

/// Gets between two fences.
pub type GetFence<'mpi> = Gets<'mpi, true>;

/// Gets between post and start, and complete and wait.
pub type GetPscw<'mpi> = Gets<'mpi, false>;

impl<'mpi, const USES_FENCE: bool> Gets<'mpi, USES_FENCE> {
    pub fn open(setup: &WindowSetup<'_, 'mpi>) -> Collective<Self> {
        let mut window = setup.create(COPIES, ACTIVE_HINTS)?;
        let gets = setup.prepare(&mut window, get_of)?;
        Ok(Self { window, gets })
    }
}

impl<const USES_FENCE: bool> Exchange for &Gets<'_, USES_FENCE> {
    #[inline(always)]
    fn start(&self, step: Step) -> Result<()> {
        let epochs = self.window.epochs();
        if USES_FENCE {
            epochs.fence_with(Assertion::NoPrecedeNoPut)?;
        } else {
            epochs.post_with(Assertion::NoPut)?;
            epochs.start()?;
        }
        self.window.get(self.gets[step.copy()])
    }

    #[inline(always)]
    fn finish(&self, _: Step) -> Result<()> {
        let epochs = self.window.epochs();
        if USES_FENCE {
            return epochs.fence_with(Assertion::NoSucceedNoPut);
        }
        epochs.complete()?;
        epochs.wait()
    }
}

impl<const USES_FENCE: bool> HaloTransport for Gets<'_, USES_FENCE> {
    fn memory(&self, copy: usize) -> &[Cell<u64>] {
        copy_in(self.window.memory(), copy)
    }

    fn exchange(&self) -> Result<impl Exchange> {
        Ok(self)
    }

    fn component(&self) -> Option<String> {
        self.window.component()
    }

    fn close(self, _: Step) -> Result<()> {
        self.window.free()
    }
}

/// Puts under PSCW, with a window for each copy. Each window is posted one step early. The wait that
/// ends a step then shows that the neighbours have posted for the next one, so post and start can
/// assert `MPI_MODE_NOCHECK` and need send no message.
pub struct PutPscw<'mpi> {
    windows: [WordWindow<'mpi>; COPIES],
    /// It is `None` on a library that is known to get `MPI_MODE_NOCHECK` wrong.
    assertion: Assertion,
    puts: [TransferList; COPIES],
}

impl<'mpi> PutPscw<'mpi> {
    /// The caller must pass a barrier before the first step.
    pub fn open(setup: &WindowSetup<'_, 'mpi>) -> Collective<Self> {
        let mut windows = [setup.create(1, ACTIVE_HINTS)?, setup.create(1, ACTIVE_HINTS)?];
        let mut for_copy =
            |copy: usize| setup.rank.team.agree(windows[copy].prepare(setup.transfers(put_of, 0)));
        let puts = [for_copy(0)?, for_copy(1)?];
        let is_on_sm = windows[0].component().as_deref() == Some("osc/sm");
        let has_bug = is_on_sm && library_has(Quirk::SmFailsUncheckedPosts);
        let assertion = if has_bug { Assertion::None } else { Assertion::NoCheck };
        windows[Step::FIRST.copy()].epochs().post_with(assertion)?;
        Ok(Self { windows, assertion, puts })
    }
}

impl Exchange for &PutPscw<'_> {
    #[inline(always)]
    fn start(&self, step: Step) -> Result<()> {
        self.windows[step.next().copy()].epochs().post_with(self.assertion)?;
        let window = &self.windows[step.copy()];
        window.epochs().start_with(self.assertion)?;
        window.put(self.puts[step.copy()])
    }

    #[inline(always)]
    fn finish(&self, step: Step) -> Result<()> {
        let epochs = self.windows[step.copy()].epochs();
        epochs.complete()?;
        epochs.wait()
    }
}

impl HaloTransport for PutPscw<'_> {
    fn memory(&self, copy: usize) -> &[Cell<u64>] {
        self.windows[copy].memory()
    }

    fn exchange(&self) -> Result<impl Exchange> {
        Ok(self)
    }

    fn component(&self) -> Option<String> {
        self.windows[0].component()
    }

    /// The window of the next step has been posted, so it needs one more epoch, which is empty.
    fn close(self, next: Step) -> Result<()> {
        self.windows[next.copy()].epochs().start_with(self.assertion)?;
        (&self).finish(next)?;
        self.windows.into_iter().try_for_each(WordWindow::free)
    }
}
