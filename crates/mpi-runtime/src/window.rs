//! Windows and their synchronisation calls.

use crate::Communicator;
use crate::call::{call, farside_mpi_lock_exclusive, farside_mpi_lock_shared, fit};
use bench_core::{Error, Result};
use memmap2::MmapMut;
use mpi::ffi;
use std::{ffi::c_int, marker::PhantomData, mem::ManuallyDrop, ptr};

/// How a window gets its memory.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum WindowKind {
    /// `MPI_Win_allocate`.
    Allocate,
    /// `MPI_Win_create`.
    Create,
    /// `MPI_Win_create_dynamic` and `MPI_Win_attach`.
    Dynamic,
}

/// The kind of a passive-target lock.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Lock {
    /// `MPI_LOCK_SHARED`.
    Shared,
    /// `MPI_LOCK_EXCLUSIVE`.
    Exclusive,
}

/// Page-aligned memory that MPI may still be using, and so is leaked unless it is released.
pub(crate) struct Buffer(ManuallyDrop<MmapMut>);

impl Buffer {
    pub fn new(bytes: usize) -> Result<Self> {
        let map = MmapMut::map_anon(bytes);
        let map =
            map.map_err(|error| Error::system(format!("cannot allocate {bytes} bytes: {error}")))?;
        Ok(Self(ManuallyDrop::new(map)))
    }

    pub fn bytes(&mut self) -> &mut [u8] {
        &mut self.0
    }

    pub fn release(self) {
        drop(ManuallyDrop::into_inner(self.0));
    }
}

/// A window of the same number of bytes on each rank of a communicator, addressed in bytes.
///
/// Other threads may use it only under [`crate::ThreadLevel::Multiple`]. Each method is the MPI
/// call of that name, with no assertions; the library reports a call outside its epoch.
pub struct Window<'mpi> {
    pub(crate) raw: ffi::MPI_Win,
    pub(crate) bytes: usize,
    /// The displacement of each rank's first byte.
    pub(crate) starts: Vec<i64>,
    rank: usize,
    base: *mut u8,
    kind: WindowKind,
    own_memory: Option<Buffer>,
    /// Every rank but this one, for post and start.
    others: ffi::MPI_Group,
    _mpi: PhantomData<&'mpi ()>,
}

// SAFETY: MPI handles are not tied to a thread, and the local memory is reached only through
// `&mut self`. The thread level is the caller's to choose.
unsafe impl Send for Window<'_> {}
// SAFETY: as above.
unsafe impl Sync for Window<'_> {}

impl<'mpi> Window<'mpi> {
    /// Collective. If the library refuses, the error is `Unsupported` and gives its reason; pass
    /// it through `Team::agree`.
    pub fn new(ranks: &Communicator<'mpi>, kind: WindowKind, bytes: usize) -> Result<Self> {
        let mut own_memory =
            (kind != WindowKind::Allocate).then(|| Buffer::new(bytes)).transpose()?;
        let mut base = own_memory.as_mut().map_or(ptr::null_mut(), |own| own.bytes().as_mut_ptr());
        let (size, comm, own_rank) = (fit(bytes)?, ranks.raw, fit::<c_int>(ranks.rank())?);
        let mut start: ffi::MPI_Aint = 0;
        // SAFETY: `base` is `bytes` long and stays mapped until the window is freed, or for ever.
        // Each call writes only to the variables that it is given.
        let (raw, others) = unsafe {
            let (mut raw, info) = (ffi::RSMPI_WIN_NULL, ffi::RSMPI_INFO_NULL);
            match kind {
                WindowKind::Allocate => {
                    call!(MPI_Win_allocate(size, 1, info, comm, (&raw mut base).cast(), &mut raw))
                }
                WindowKind::Create => {
                    call!(MPI_Win_create(base.cast(), size, 1, info, comm, &mut raw))
                }
                WindowKind::Dynamic => call!(MPI_Win_create_dynamic(info, comm, &mut raw)),
            }
            .map_err(|error| Error::unsupported(error.message))?;
            call!(MPI_Win_set_errhandler(raw, ffi::RSMPI_ERRORS_RETURN))?;
            if kind == WindowKind::Dynamic {
                call!(MPI_Win_attach(raw, base.cast(), size))?;
                call!(MPI_Get_address(base.cast(), &mut start))?;
            }
            let (mut all, mut others) = (ffi::RSMPI_GROUP_NULL, ffi::RSMPI_GROUP_NULL);
            call!(MPI_Comm_group(comm, &mut all))?;
            call!(MPI_Group_excl(all, 1, &own_rank, &mut others))?;
            call!(MPI_Group_free(&mut all))?;
            (raw, others)
        };
        let (starts, rank) = (ranks.exchange(start as i64)?, ranks.rank());
        Ok(Self { raw, bytes, starts, rank, base, kind, own_memory, others, _mpi: PhantomData })
    }

    /// This rank's memory. The caller's protocol must keep other ranks away from it meanwhile;
    /// with passive targets use [`Self::locked`] instead, as MPI's memory model requires.
    pub fn local(&mut self) -> &mut [u8] {
        // SAFETY: the memory is `bytes` long, and is mapped pages, so any content is valid.
        unsafe { std::slice::from_raw_parts_mut(self.base, self.bytes) }
    }

    /// Works on this rank's memory under a lock on it.
    pub fn locked<T>(&mut self, work: impl FnOnce(&mut [u8]) -> T) -> Result<T> {
        self.lock(Lock::Exclusive, self.rank)?;
        let value = work(self.local());
        self.unlock(self.rank).map(|()| value)
    }

    /// `MPI_Win_lock`.
    #[inline]
    pub fn lock(&self, lock: Lock, rank: usize) -> Result<()> {
        let lock = match lock {
            Lock::Shared => farside_mpi_lock_shared,
            Lock::Exclusive => farside_mpi_lock_exclusive,
        };
        // SAFETY: the window is live, and the call takes no buffers.
        unsafe { call!(MPI_Win_lock(lock, fit(rank)?, 0, self.raw)) }
    }

    /// Collective. All epochs must be closed.
    pub fn free(mut self) -> Result<()> {
        // SAFETY: the handles are ours and are not used again. Once every rank is in the collective
        // `MPI_Win_free`, which also detaches dynamic memory, nobody can reach the memory.
        unsafe {
            if self.kind == WindowKind::Dynamic {
                call!(MPI_Win_detach(self.raw, self.base.cast()))?;
            }
            call!(MPI_Win_free(&mut self.raw))?;
            if self.others != ffi::RSMPI_GROUP_EMPTY {
                call!(MPI_Group_free(&mut self.others))?;
            }
        }
        self.own_memory.into_iter().for_each(Buffer::release);
        Ok(())
    }
}

/// Declares synchronisation calls, which take no buffers.
macro_rules! synchronisation {
    ($($name:ident($window:ident $(, $rank:ident)?) => $function:ident($($argument:expr),*);)*) => {
        impl Window<'_> {$(
            #[doc = concat!("`", stringify!($function), "`.")]
            #[inline]
            pub fn $name(&self $(, $rank: usize)?) -> Result<()> {
                let $window = self;
                $(let $rank = fit($rank)?;)?
                // SAFETY: the window and its group are live.
                unsafe { call!($function($($argument),*)) }
            }
        )*}
    };
}

synchronisation! {
    fence(window) => MPI_Win_fence(0, window.raw);
    post(window) => MPI_Win_post(window.others, 0, window.raw);
    start(window) => MPI_Win_start(window.others, 0, window.raw);
    complete(window) => MPI_Win_complete(window.raw);
    wait(window) => MPI_Win_wait(window.raw);
    unlock(window, rank) => MPI_Win_unlock(rank, window.raw);
    lock_all(window) => MPI_Win_lock_all(0, window.raw);
    unlock_all(window) => MPI_Win_unlock_all(window.raw);
    flush(window, rank) => MPI_Win_flush(rank, window.raw);
    flush_local(window, rank) => MPI_Win_flush_local(rank, window.raw);
    flush_all(window) => MPI_Win_flush_all(window.raw);
}

/// Memory that all ranks of a communicator, which must share a host, reach with loads and stores.
pub struct SharedWindow<'mpi> {
    raw: ffi::MPI_Win,
    segments: Vec<*mut u8>,
    bytes: usize,
    _mpi: PhantomData<&'mpi ()>,
}

impl<'mpi> SharedWindow<'mpi> {
    /// Collective: gives each rank a segment of at least `bytes`, aligned to 4096.
    pub fn new(ranks: &Communicator<'mpi>, bytes: usize) -> Result<Self> {
        const PAGE: usize = 4096;
        let size = fit(bytes.saturating_add(PAGE))?;
        // SAFETY: each call writes only to the variables that it is given. A segment has a page to
        // spare, and pages are mapped whole, so every rank aligns it to the same byte.
        unsafe {
            let (mut raw, mut base) = (ffi::RSMPI_WIN_NULL, ptr::null_mut::<u8>());
            let base_out = (&raw mut base).cast();
            call!(MPI_Win_allocate_shared(
                size,
                1,
                ffi::RSMPI_INFO_NULL,
                ranks.raw,
                base_out,
                &mut raw
            ))?;
            call!(MPI_Win_set_errhandler(raw, ffi::RSMPI_ERRORS_RETURN))?;
            let segment = |rank| {
                let (mut size, mut unit, mut base) = (0, 0, ptr::null_mut::<u8>());
                call!(MPI_Win_shared_query(
                    raw,
                    fit(rank)?,
                    &mut size,
                    &mut unit,
                    (&raw mut base).cast()
                ))?;
                Ok(base.add(base.align_offset(PAGE)))
            };
            let segments = (0..ranks.size()).map(segment).collect::<Result<_>>()?;
            Ok(Self { raw, segments, bytes, _mpi: PhantomData })
        }
    }

    /// A rank's segment, in whole words.
    pub fn segment(&self, rank: usize) -> &[std::sync::atomic::AtomicU64] {
        // SAFETY: the segment is aligned and mapped until `free`, and atomics allow other writers.
        unsafe { std::slice::from_raw_parts(self.segments[rank].cast(), self.bytes / 8) }
    }

    /// Collective.
    pub fn free(mut self) -> Result<()> {
        // SAFETY: the handle is ours and is not used again.
        unsafe { call!(MPI_Win_free(&mut self.raw)) }
    }
}
