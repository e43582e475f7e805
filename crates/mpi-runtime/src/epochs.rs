//! This module wraps the synchronisation calls of a window, which open and close its epochs.

use crate::Window;
use crate::call::{call, check_thread, constants, to_c};
use bench_core::Result;
use mpi::ffi;
use std::ffi::c_int;
use std::marker::PhantomData;

/// The lock type of `MPI_Win_lock`.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Lock {
    Shared,
    Exclusive,
}

impl Lock {
    fn raw(self) -> c_int {
        match self {
            Self::Shared => constants::farside_mpi_lock_shared,
            Self::Exclusive => constants::farside_mpi_lock_exclusive,
        }
    }
}

/// The `assert` argument of a synchronisation call.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Assertion {
    None,
    /// `MPI_MODE_NOCHECK`.
    NoCheck,
    /// `MPI_MODE_NOPRECEDE`.
    NoPrecede,
    /// `MPI_MODE_NOSUCCEED`.
    NoSucceed,
    /// `MPI_MODE_NOPUT`.
    NoPut,
    /// `MPI_MODE_NOPRECEDE | MPI_MODE_NOPUT`.
    NoPrecedeNoPut,
    /// `MPI_MODE_NOSUCCEED | MPI_MODE_NOPUT`.
    NoSucceedNoPut,
}

impl Assertion {
    #[inline]
    fn raw(self) -> c_int {
        match self {
            Self::None => 0,
            Self::NoCheck => constants::farside_mpi_mode_nocheck,
            Self::NoPrecede => constants::farside_mpi_mode_noprecede,
            Self::NoSucceed => constants::farside_mpi_mode_nosucceed,
            Self::NoPut => constants::farside_mpi_mode_noput,
            Self::NoPrecedeNoPut => Self::NoPrecede.raw() | Self::NoPut.raw(),
            Self::NoSucceedNoPut => Self::NoSucceed.raw() | Self::NoPut.raw(),
        }
    }
}

/// The synchronisation calls of one window, on a thread that may call MPI. The method `name` calls
/// `MPI_Win_name`. A method makes no assertion unless it takes one.
pub struct Epochs<'a> {
    pub(crate) window: &'a Window<'a>,
    _not_send: PhantomData<*const ()>,
}

impl Window<'_> {
    /// Runs `work` under an exclusive lock on this rank's own memory. MPI's memory model requires a
    /// lock around the loads and stores of a passive target.
    pub fn locked<T>(&mut self, work: impl FnOnce(&mut Self) -> T) -> Result<T> {
        self.epochs().lock(Lock::Exclusive, self.rank)?;
        let value = work(self);
        self.epochs().unlock(self.rank)?;
        Ok(value)
    }

    /// Gives access to the synchronisation calls. Panics on a thread that may not call MPI.
    #[inline]
    pub fn epochs(&self) -> Epochs<'_> {
        check_thread();
        self.epochs_on_checked_thread()
    }

    /// For an owner that is not `Send` or `Sync`, and so stays on the thread that created the window.
    #[inline(always)]
    pub(crate) fn epochs_on_checked_thread(&self) -> Epochs<'_> {
        Epochs { window: self, _not_send: PhantomData }
    }
}

/// Defines one method of `Epochs` for each line of the table below.
macro_rules! synchronisation_calls {
    ($window:ident; $($name:ident($($parameter:ident: $type:ty),*) => $function:ident $arguments:tt;)*) => {
        impl Epochs<'_> {$(
            #[inline]
            pub fn $name(&self $(, $parameter: $type)*) -> Result<()> {
                let $window = self.window;
                // SAFETY: the window and its groups are valid, and the call takes no buffers.
                unsafe { call!($function $arguments) }
            }
        )*}
    };
}

synchronisation_calls! {
    window;
    fence() => MPI_Win_fence(0, window.raw);
    post() => MPI_Win_post(window.origins, 0, window.raw);
    start() => MPI_Win_start(window.targets, 0, window.raw);
    complete() => MPI_Win_complete(window.raw);
    wait() => MPI_Win_wait(window.raw);
    lock(lock: Lock, rank: usize) => MPI_Win_lock(lock.raw(), to_c(rank)?, 0, window.raw);
    unlock(rank: usize) => MPI_Win_unlock(to_c(rank)?, window.raw);
    lock_all() => MPI_Win_lock_all(0, window.raw);
    unlock_all() => MPI_Win_unlock_all(window.raw);
    flush(rank: usize) => MPI_Win_flush(to_c(rank)?, window.raw);
    flush_local(rank: usize) => MPI_Win_flush_local(to_c(rank)?, window.raw);
    flush_all() => MPI_Win_flush_all(window.raw);
    flush_local_all() => MPI_Win_flush_local_all(window.raw);
    sync() => MPI_Win_sync(window.raw);

    fence_with(assertion: Assertion) => MPI_Win_fence(assertion.raw(), window.raw);
    post_with(assertion: Assertion) => MPI_Win_post(window.origins, assertion.raw(), window.raw);
    start_with(assertion: Assertion) => MPI_Win_start(window.targets, assertion.raw(), window.raw);
    lock_all_with(assertion: Assertion) => MPI_Win_lock_all(assertion.raw(), window.raw);
    lock_with(lock: Lock, rank: usize, assertion: Assertion) =>
        MPI_Win_lock(lock.raw(), to_c(rank)?, assertion.raw(), window.raw);
}

impl Epochs<'_> {
    /// Calls `MPI_Win_test`, and returns whether the exposure epoch has ended.
    pub fn test(&self) -> Result<bool> {
        let mut has_ended = 0;
        // SAFETY: the window is valid, and the call writes only the flag.
        unsafe { call!(MPI_Win_test(self.window.raw, &mut has_ended)) }?;
        Ok(has_ended != 0)
    }

    /// Calls `MPI_Wtime`.
    #[inline]
    pub fn wall_time(&self) -> f64 {
        // SAFETY: the call takes no arguments.
        unsafe { ffi::MPI_Wtime() }
    }
}

/// A synchronisation call after which all of the origin's operations are locally complete, so that
/// their buffers may be reused.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Completion {
    Fence,
    /// A fence with `MPI_MODE_NOSUCCEED`.
    LastFence,
    Complete,
    Unlock,
    UnlockAll,
    Flush,
    FlushLocal,
    FlushAll,
    FlushLocalAll,
}

impl Completion {
    /// Returns the name of the MPI function.
    pub fn function(self) -> &'static str {
        match self {
            Self::Fence | Self::LastFence => "MPI_Win_fence",
            Self::Complete => "MPI_Win_complete",
            Self::Unlock => "MPI_Win_unlock",
            Self::UnlockAll => "MPI_Win_unlock_all",
            Self::Flush => "MPI_Win_flush",
            Self::FlushLocal => "MPI_Win_flush_local",
            Self::FlushAll => "MPI_Win_flush_all",
            Self::FlushLocalAll => "MPI_Win_flush_local_all",
        }
    }

    /// Makes the call: once for each of `targets` if it takes a rank, and otherwise once.
    #[inline(always)]
    pub fn call(self, epochs: &Epochs, targets: impl Iterator<Item = usize>) -> Result<()> {
        // The compiler does not inline `try_for_each` here, so this macro writes the loop out.
        macro_rules! for_each_target {
            ($method:ident) => {{
                for rank in targets {
                    epochs.$method(rank)?;
                }
                Ok(())
            }};
        }
        match self {
            Self::Fence => epochs.fence(),
            Self::LastFence => epochs.fence_with(Assertion::NoSucceed),
            Self::Complete => epochs.complete(),
            Self::Unlock => for_each_target!(unlock),
            Self::UnlockAll => epochs.unlock_all(),
            Self::Flush => for_each_target!(flush),
            Self::FlushLocal => for_each_target!(flush_local),
            Self::FlushAll => epochs.flush_all(),
            Self::FlushLocalAll => epochs.flush_local_all(),
        }
    }
}
