//! Windows and their synchronisation calls.

use crate::call::{call, check_thread, constants, fit};
use crate::{Allocation, Communicator, MemoryKind};
use bench_core::{Error, Result};
use libraries::Quirk;
use mpi::ffi;
use std::sync::atomic::AtomicU64;
use std::{ffi::c_int, marker::PhantomData, mem::ManuallyDrop};

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, clap::ValueEnum)]
pub enum WindowKind {
    /// `MPI_Win_allocate`.
    Allocate,
    /// `MPI_Win_create`.
    Create,
    /// `MPI_Win_create_dynamic` and `MPI_Win_attach`.
    Dynamic,
    /// `MPI_Win_allocate_shared`, for ranks of one host.
    #[value(skip)]
    Shared,
}

impl WindowKind {
    pub fn takes(self, memory: MemoryKind) -> bool {
        memory == MemoryKind::Host || matches!(self, Self::Create | Self::Dynamic)
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Lock {
    Shared,
    Exclusive,
}

/// What a rank brings to a window. Making it is not collective, so that ranks can agree that all
/// have theirs before any of them waits in `Window::new`.
pub struct WindowMemory {
    kind: WindowKind,
    bytes: usize,
    pub(crate) own: Allocation,
    /// The bytes in a unit of displacement. Only an `Interpreter` has more than one.
    pub(crate) unit: usize,
    /// The bytes of `own` that lie before the window.
    skipped: usize,
}

impl WindowMemory {
    pub fn new(kind: WindowKind, bytes: usize) -> Result<Self> {
        Self::of(MemoryKind::Host, kind, bytes)
    }

    pub fn of(memory: MemoryKind, kind: WindowKind, bytes: usize) -> Result<Self> {
        assert!(kind.takes(memory), "MPI allocates only on the host");
        let is_own = matches!(kind, WindowKind::Create | WindowKind::Dynamic);
        Ok(Self {
            kind,
            bytes,
            own: Allocation::new(memory, if is_own { bytes } else { 0 })?,
            unit: 1,
            skipped: 0,
        })
    }

    /// Leaves the first bytes out of the window.
    pub(crate) fn shift(&mut self, bytes: usize) {
        assert!(bytes == 0 || self.own.is_on_host() && bytes <= self.bytes, "it cannot be shifted");
        (self.skipped, self.bytes) = (self.skipped + bytes, self.bytes - bytes);
    }
}

/// A window with some bytes on each rank of a communicator, addressed in bytes.
pub struct Window<'mpi> {
    pub(crate) raw: ffi::MPI_Win,
    /// The bytes that each rank has, and the fewest of those.
    pub(crate) lengths: Vec<usize>,
    pub(crate) shortest: usize,
    /// The displacement of each rank's first byte.
    pub(crate) starts: Vec<i64>,
    pub(crate) rank: usize,
    base: *mut u8,
    /// Other ranks can reach it until the window is freed.
    memory: ManuallyDrop<WindowMemory>,
    /// The ranks that post exposes it to, and that start reaches.
    pub(crate) origins: ffi::MPI_Group,
    pub(crate) targets: ffi::MPI_Group,
    _mpi: PhantomData<&'mpi ()>,
}

// SAFETY: MPI handles are not tied to a thread, and `epochs`, which comes before every call,
// checks the thread. The memory is reached by copies through `&mut self`, or as atomics.
unsafe impl Send for Window<'_> {}
// SAFETY: as above.
unsafe impl Sync for Window<'_> {}

impl<'mpi> Window<'mpi> {
    /// Open MPI's one-sided component for this window, such as `osc/rdma`.
    pub fn component(&self) -> Option<String> {
        check_thread();
        crate::library::library().filter(|library| library.profile().has(Quirk::NamesWindows))?;
        let (mut name, mut length) = ([0u8; 256], 0);
        // SAFETY: Open MPI's names have 64 bytes at most.
        unsafe { call!(MPI_Win_get_name(self.raw, name.as_mut_ptr().cast(), &mut length)) }.ok()?;
        let name = String::from_utf8_lossy(&name[..length as usize]);
        Some(format!("osc/{}", name.split_whitespace().next().unwrap_or("sm")))
    }

    /// Collective. `peers` are the origins and the targets of active synchronisation. If the
    /// library refuses, the error is `Unsupported`; pass it through `agree_after_collective`.
    pub fn new(
        ranks: &Communicator<'mpi>,
        memory: WindowMemory,
        peers: [&[usize]; 2],
    ) -> Result<Self> {
        let memory = ManuallyDrop::new(memory);
        let (kind, bytes) = (memory.kind, memory.bytes);
        let mut base = memory.own.start().wrapping_add(memory.skipped);
        let (size, comm, mut start): (_, _, ffi::MPI_Aint) = (fit(bytes)?, ranks.raw, 0);
        // SAFETY: `base` is `bytes` long and stays mapped until the window is freed, or for ever.
        // Each call writes only to the variables that it is given.
        let raw = unsafe {
            let (mut raw, info) = (ffi::RSMPI_WIN_NULL, ffi::RSMPI_INFO_NULL);
            let (unit, base_out) = (fit(memory.unit)?, (&raw mut base).cast());
            match kind {
                WindowKind::Allocate => {
                    call!(MPI_Win_allocate(size, unit, info, comm, base_out, &mut raw))
                }
                WindowKind::Shared => {
                    call!(MPI_Win_allocate_shared(size, unit, info, comm, base_out, &mut raw))
                }
                WindowKind::Create => {
                    call!(MPI_Win_create(base.cast(), size, unit, info, comm, &mut raw))
                }
                WindowKind::Dynamic => call!(MPI_Win_create_dynamic(info, comm, &mut raw)),
            }
            .map_err(|error| Error::unsupported(error.message))?;
            call!(MPI_Win_set_errhandler(raw, ffi::RSMPI_ERRORS_RETURN))?;
            if kind == WindowKind::Dynamic && bytes > 0 {
                call!(MPI_Win_attach(raw, base.cast(), size))?;
                call!(MPI_Get_address(base.cast(), &mut start))?;
            }
            raw
        };
        let lengths = Vec::from_iter(ranks.exchange(bytes as i64)?.iter().map(|&it| it as usize));
        let shortest = lengths.iter().copied().fold(bytes, usize::min);
        let (starts, rank) = (ranks.exchange(start as i64)?, ranks.rank);
        let (origins, targets) = (ranks.group(peers[0])?, ranks.group(peers[1])?);
        Ok(Self {
            raw,
            lengths,
            shortest,
            starts,
            rank,
            base,
            memory,
            origins,
            targets,
            _mpi: PhantomData,
        })
    }

    /// The synchronisation calls. Panics on a thread that may not call MPI.
    #[inline]
    pub fn epochs(&self) -> Epochs<'_> {
        check_thread();
        Epochs { window: self, _this_thread: PhantomData }
    }

    /// Works under a lock on this rank's memory, as MPI's memory model requires of a passive target.
    pub fn locked<T>(&mut self, work: impl FnOnce(&mut Self) -> T) -> Result<T> {
        self.epochs().lock(Lock::Exclusive, self.rank)?;
        let value = work(self);
        self.epochs().unlock(self.rank).map(|()| value)
    }

    /// Other ranks may write to the memory at any time, so no `&[u8]` to it is ever made.
    fn address(&self, offset: usize, bytes: usize) -> *mut u8 {
        assert!(offset.saturating_add(bytes) <= self.memory.bytes, "outside the window");
        self.base.wrapping_add(offset)
    }

    /// Copies into this rank's memory.
    pub fn write(&mut self, offset: usize, bytes: &[u8]) {
        if !self.memory.own.is_on_host() {
            return self.memory.own.write(offset, bytes);
        }
        // SAFETY: `address` checks the bounds.
        unsafe { self.address(offset, bytes.len()).copy_from(bytes.as_ptr(), bytes.len()) }
    }

    /// Copies out of this rank's memory.
    pub fn read(&mut self, offset: usize, bytes: &mut [u8]) {
        if !self.memory.own.is_on_host() {
            return self.memory.own.read(offset, bytes);
        }
        // SAFETY: `address` checks the bounds.
        unsafe { self.address(offset, bytes.len()).copy_to(bytes.as_mut_ptr(), bytes.len()) }
    }

    /// This rank's memory, in whole words.
    pub fn words(&self) -> Result<&[AtomicU64]> {
        assert!(self.memory.own.is_on_host(), "the CPU cannot reach this window");
        let base = self.base.cast::<AtomicU64>();
        if base.is_null() || !base.is_aligned() {
            return Err(Error::system("MPI gave a window that is not aligned to 8 bytes"));
        }
        // SAFETY: the memory is aligned and mapped until `free`, and atomics allow other writers.
        Ok(unsafe { std::slice::from_raw_parts(base, self.memory.bytes / 8) })
    }

    /// Collective. All epochs must be closed.
    pub fn free(mut self) -> Result<()> {
        check_thread();
        // SAFETY: the handles are ours and are not used again. Once every rank is in the collective
        // `MPI_Win_free`, which also detaches dynamic memory, nobody can reach the memory.
        unsafe {
            if self.memory.kind == WindowKind::Dynamic && self.memory.bytes > 0 {
                call!(MPI_Win_detach(self.raw, self.base.cast()))?;
            }
            call!(MPI_Win_free(&mut self.raw))?;
            for mut group in [self.origins, self.targets] {
                if group != ffi::RSMPI_GROUP_EMPTY {
                    call!(MPI_Group_free(&mut group))?;
                }
            }
        }
        drop(ManuallyDrop::into_inner(self.memory));
        Ok(())
    }
}

/// A window, on a thread that may call MPI. Each method is the call of that name. Only
/// the first and last fence make assertions.
pub struct Epochs<'a> {
    pub(crate) window: &'a Window<'a>,
    _this_thread: PhantomData<*const ()>,
}

impl Lock {
    pub(crate) fn raw(self) -> c_int {
        match self {
            Self::Shared => constants::farside_mpi_lock_shared,
            Self::Exclusive => constants::farside_mpi_lock_exclusive,
        }
    }
}

macro_rules! synchronisation {
    ($window:ident; $($name:ident($($parameter:ident: $type:ty),*) => $function:ident $arguments:tt;)*) => {
        impl Epochs<'_> {$(
            #[inline]
            pub fn $name(&self $(, $parameter: $type)*) -> Result<()> {
                let $window = self.window;
                // SAFETY: the window and its groups are live, and the call takes no buffers.
                unsafe { call!($function $arguments) }
            }
        )*}
    };
}

synchronisation! {
    window;
    fence() => MPI_Win_fence(0, window.raw);
    first_fence() => MPI_Win_fence(constants::farside_mpi_mode_noprecede, window.raw);
    last_fence() => MPI_Win_fence(constants::farside_mpi_mode_nosucceed, window.raw);
    post() => MPI_Win_post(window.origins, 0, window.raw);
    start() => MPI_Win_start(window.targets, 0, window.raw);
    complete() => MPI_Win_complete(window.raw);
    wait() => MPI_Win_wait(window.raw);
    lock(lock: Lock, rank: usize) => MPI_Win_lock(lock.raw(), fit(rank)?, 0, window.raw);
    unlock(rank: usize) => MPI_Win_unlock(fit(rank)?, window.raw);
    lock_all() => MPI_Win_lock_all(0, window.raw);
    unlock_all() => MPI_Win_unlock_all(window.raw);
    flush(rank: usize) => MPI_Win_flush(fit(rank)?, window.raw);
    flush_local(rank: usize) => MPI_Win_flush_local(fit(rank)?, window.raw);
    sync() => MPI_Win_sync(window.raw);
    flush_all() => MPI_Win_flush_all(window.raw);
    flush_local_all() => MPI_Win_flush_local_all(window.raw);
}

impl Epochs<'_> {
    /// `MPI_Wtime`.
    #[inline]
    pub fn time(&self) -> f64 {
        // SAFETY: the call takes nothing.
        unsafe { ffi::MPI_Wtime() }
    }
}
