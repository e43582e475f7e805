//! This module has the methods of the halo exchange that hold `MPI_Win_lock_all` throughout, and
//! tell each neighbour through a flag that its data has arrived.
//!
//! Each face has a flag in each of the two copies of the cells, which counts that copy's steps. A
//! rank polls its own flags with loads. The unified memory model allows that for a particular value.

use super::windows::{PASSIVE_HINTS, WindowSetup, flags_of, put_of};
use bench_core::strided::StridedCopy;
use bench_core::{Collective, Result};
use mpi_runtime::{Assertion, EmptyMessages, Transfer, TransferList, WindowKind, WordWindow};
use one_sided::halo::{COPIES, Exchange, HaloTransport, Step, copy_in};
use std::cell::Cell;
use std::sync::atomic::{AtomicU64, Ordering};

/// A locked window with both copies of the cells.
struct FlagWindow<'mpi> {
    window: WordWindow<'mpi>,
    /// For each copy, the flags that this rank shares with each neighbour.
    flags: [Vec<Transfer>; COPIES],
    /// Whether a waiting rank yields its CPU, because ranks share CPUs.
    yields: bool,
}

impl<'mpi> FlagWindow<'mpi> {
    fn open(setup: &WindowSetup<'_, 'mpi>, yields: bool) -> Collective<Self> {
        let window = setup.create(COPIES, PASSIVE_HINTS)?;
        window.epochs().lock_all_with(Assertion::NoCheck)?;
        Ok(Self {
            window,
            flags: std::array::from_fn(|copy| setup.transfers(flags_of, copy)),
            yields,
        })
    }

    /// Waits for all neighbours' flags, and makes their data visible to this rank's loads.
    #[inline(always)]
    fn wait(&self, step: Step, while_waiting: impl Fn() -> Result<()>) -> Result<()> {
        for flags in &self.flags[step.copy()] {
            let flag = self.window.atomic(flags.local.start);
            while flag.load(Ordering::Acquire) != step.flag_count() {
                while_waiting()?;
                if self.yields {
                    std::thread::yield_now();
                }
            }
        }
        self.window.epochs().sync()
    }

    fn free(self) -> Result<()> {
        self.window.epochs().unlock_all()?;
        self.window.free()
    }
}

/// Puts, a flush, and an atomic increment of each neighbour's flag.
pub struct PutFlag<'mpi> {
    flagged: FlagWindow<'mpi>,
    puts: [TransferList; COPIES],
    increments: [TransferList; COPIES],
    progress: EmptyMessages<'mpi>,
}

impl<'mpi> PutFlag<'mpi> {
    pub fn open(setup: &WindowSetup<'_, 'mpi>, yields: bool) -> Collective<Self> {
        let mut flagged = FlagWindow::open(setup, yields)?;
        let puts = setup.prepare(&mut flagged.window, put_of)?;
        let increments = setup.prepare(&mut flagged.window, flags_of)?;
        Ok(Self { flagged, puts, increments, progress: EmptyMessages::new(setup.mpi) })
    }
}

impl Exchange for &PutFlag<'_> {
    #[inline(always)]
    fn start(&self, step: Step) -> Result<()> {
        self.flagged.window.put(self.puts[step.copy()])
    }

    #[inline(always)]
    fn finish(&self, step: Step) -> Result<()> {
        let window = &self.flagged.window;
        window.epochs().flush_all()?;
        window.increment(self.increments[step.copy()])?;
        window.epochs().flush_all()?;
        // Many libraries deliver an operation only while its target is inside an MPI call.
        self.flagged.wait(step, || self.progress.make_progress())
    }
}

impl HaloTransport for PutFlag<'_> {
    fn memory(&self, copy: usize) -> &[Cell<u64>] {
        copy_in(self.flagged.window.memory(), copy)
    }

    fn exchange(&self) -> Result<impl Exchange> {
        Ok(self)
    }

    fn component(&self) -> Option<String> {
        self.flagged.window.component()
    }

    fn close(self, _: Step) -> Result<()> {
        self.flagged.free()
    }
}

/// Loads from this rank's boundary, and stores to the neighbours' ghost cells and flags, in a window
/// from `MPI_Win_allocate_shared`. A face with gaps is copied directly, without packing.
pub struct SharedStores<'mpi> {
    flagged: FlagWindow<'mpi>,
    faces: [Vec<Transfer>; COPIES],
}

/// The same, with the addresses of the neighbours' memory.
struct ResolvedStores<'a> {
    flagged: &'a FlagWindow<'a>,
    faces: [Vec<StridedCopy<'a>>; COPIES],
    remote_flags: [Vec<&'a AtomicU64>; COPIES],
}

impl<'mpi> SharedStores<'mpi> {
    pub fn open(setup: &WindowSetup<'_, 'mpi>, yields: bool) -> Collective<Self> {
        let flagged =
            FlagWindow::open(&WindowSetup { kind: WindowKind::Shared, ..*setup }, yields)?;
        Ok(Self { flagged, faces: std::array::from_fn(|copy| setup.transfers(put_of, copy)) })
    }
}

impl Exchange for ResolvedStores<'_> {
    #[inline(always)]
    fn start(&self, step: Step) -> Result<()> {
        for face in &self.faces[step.copy()] {
            face.run();
        }
        self.flagged.window.epochs().sync()?;
        for flag in &self.remote_flags[step.copy()] {
            flag.store(step.flag_count(), Ordering::Release);
        }
        Ok(())
    }

    #[inline(always)]
    fn finish(&self, step: Step) -> Result<()> {
        self.flagged.wait(step, || Ok(()))
    }
}

impl HaloTransport for SharedStores<'_> {
    fn memory(&self, copy: usize) -> &[Cell<u64>] {
        copy_in(self.flagged.window.memory(), copy)
    }

    fn exchange(&self) -> Result<impl Exchange> {
        let flagged = &self.flagged;
        let mut resolved =
            ResolvedStores { flagged, faces: Default::default(), remote_flags: Default::default() };
        for copy in 0..COPIES {
            for (&face, flags) in self.faces[copy].iter().zip(&flagged.flags[copy]) {
                resolved.faces[copy].push(flagged.window.as_stores(face)?);
                resolved.remote_flags[copy]
                    .push(flagged.window.atomic_of(flags.rank, flags.remote.start)?);
            }
        }
        Ok(resolved)
    }

    fn component(&self) -> Option<String> {
        self.flagged.window.component()
    }

    fn close(self, _: Step) -> Result<()> {
        self.flagged.free()
    }
}
