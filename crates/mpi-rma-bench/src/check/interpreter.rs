//! This module represents one-sided calls as data, and makes them one at a time on one window.

use crate::gpu::MemoryKind;
use bench_core::{Collective, Result, Runtime};
use mpi_runtime::{
    Allocation, Assertion, CommittedType, Communicator, EmptyMessages, LocalOperand,
};
use mpi_runtime::{Lock, Mpi, Op, OwningWindow, Request, RmaOperation, TypeLayout, TypedRegion};
use mpi_runtime::{WindowKind, WindowMemory};
use std::ffi::c_int;
use std::sync::{Mutex, MutexGuard, PoisonError};

/// A buffer argument.
#[derive(Clone, Debug)]
pub struct Operand {
    /// The number of a local array. The target's is ignored.
    pub array: usize,
    /// In elements.
    pub start: usize,
    /// Whether it lies one element further for each slot.
    pub moves: bool,
    pub count: usize,
    pub layout: TypeLayout,
}

#[derive(Clone, Debug)]
pub struct Transfer {
    pub op: Op,
    /// The `MPI_Op`'s name in C.
    pub reduction: String,
    pub origin: Option<Operand>,
    pub result: Option<Operand>,
    pub compare: Option<Operand>,
    pub target: Operand,
}

/// Each `bool` says whether the call makes the assertion that suits it.
#[derive(Clone, Debug)]
pub enum Call {
    Transfer(Box<Transfer>),
    OpeningFence(bool),
    ClosingFence(bool),
    Post(bool),
    Start(bool),
    Complete,
    Wait,
    /// `MPI_Win_test`, until it succeeds.
    Test,
    Lock(Lock, bool),
    Unlock,
    LockAll(bool),
    UnlockAll,
    Flush,
    FlushAll,
    FlushLocal,
    FlushLocalAll,
    Sync,
    /// `MPI_Wait` for each of this thread's requests, or `MPI_Test` until it succeeds.
    WaitForRequests,
    TestRequests,
    /// Frees the derived types that were made so far.
    FreeTypes,
    /// `MPI_Iprobe`, which lets the library work.
    Probe,
    /// So many empty messages from rank 0 to the target, which nothing waits for.
    Send(usize),
    Receive(usize),
}

/// The tag of those messages.
pub const BACKLOG_TAG: c_int = 1;

/// The window and the arrays to make.
pub struct Setup {
    pub kind: WindowKind,
    /// Where the window lies, and the local arrays.
    pub memory: [MemoryKind; 2],
    /// The name in C of the predefined type, and its bytes.
    pub element: (String, usize),
    /// The bytes in a unit of displacement.
    pub unit: usize,
    /// The bytes by which a window in the host's own memory starts past a page.
    pub shift: usize,
    /// The bytes of this rank's window, and then of its local arrays.
    pub bytes: Vec<usize>,
    /// The one rank that operations reach, and those that an active epoch lets reach it.
    pub target: usize,
    pub origins: Vec<usize>,
    pub threads: usize,
}

pub struct Interpreter<'mpi> {
    window: OwningWindow<'mpi>,
    messages: EmptyMessages<'mpi>,
    element: CommittedType<'mpi>,
    /// The derived types that have been created since the last `Call::FreeTypes`.
    derived_types: Mutex<Vec<CommittedType<'mpi>>>,
    /// The pending requests of each thread.
    requests: Vec<Mutex<Vec<Request<'mpi>>>>,
    setup: Setup,
}

/// What each rank allocates by itself, before the collective creation of the window.
struct LocalResources<'mpi> {
    window_memory: WindowMemory<'mpi>,
    arrays: Vec<Allocation<'mpi>>,
    element: CommittedType<'mpi>,
}

impl<'mpi> LocalResources<'mpi> {
    fn new(mpi: &'mpi Mpi, setup: &Setup) -> Result<Self> {
        let [window_kind, array_kind] = setup.memory;
        let window_bytes = setup.bytes[0] + setup.shift;
        let mut window_memory =
            WindowMemory::from_source(window_kind.source(mpi)?, setup.kind, window_bytes)?;
        window_memory.skip(setup.shift);
        let mut arrays = Vec::new();
        for &bytes in &setup.bytes[1..] {
            let array = Allocation::new(array_kind.source(mpi)?, bytes)?;
            array.prefer_huge_pages();
            arrays.push(array);
        }
        Ok(Self { window_memory, arrays, element: CommittedType::named(mpi, &setup.element.0)? })
    }
}

impl<'mpi> Interpreter<'mpi> {
    /// This is collective. If the library refuses the window, the error is `Unsupported`.
    pub fn open(mpi: &'mpi Mpi, setup: Setup) -> Collective<Self> {
        let resources = mpi.team().agree(LocalResources::new(mpi, &setup))?;
        // Ranks without window memory get another unit, to catch a library that uses the origin's
        // unit where it must use the target's.
        let unit = if setup.bytes[0] > 0 { setup.unit } else { 1 };
        let window = OwningWindow::new(
            &Communicator::world(mpi),
            resources.window_memory,
            resources.arrays,
            [&setup.origins, &[setup.target]],
            unit,
        );
        Ok(Self {
            window: mpi.team().agree_after_collective(window)?,
            messages: EmptyMessages::new(mpi),
            element: resources.element,
            derived_types: Mutex::default(),
            requests: (0..setup.threads).map(|_| Mutex::default()).collect(),
            setup,
        })
    }

    /// This is collective, and all epochs must be closed.
    pub fn free(self) -> Result<()> {
        self.window.free()
    }

    /// Array 0 is the window.
    pub fn write(&mut self, array: usize, offset: usize, bytes: &[u8]) {
        match array {
            0 => self.window.write_window(offset, bytes),
            _ => self.window.write_buffer(array - 1, offset, bytes),
        }
    }

    pub fn read(&mut self, array: usize, offset: usize, bytes: &mut [u8]) {
        match array {
            0 => self.window.read_window(offset, bytes),
            _ => self.window.read_buffer(array - 1, offset, bytes),
        }
    }

    pub fn call(&self, call: &Call, thread: usize, slot: usize) -> Result<()> {
        use Assertion::{NoCheck, NoPrecede, NoSucceed};
        let epochs = self.window.epochs();
        let target = self.setup.target;
        match *call {
            Call::Transfer(ref transfer) => self.transfer(transfer, thread, slot),
            Call::OpeningFence(asserts) => epochs.fence_with(assertion_if(asserts, NoPrecede)),
            Call::ClosingFence(asserts) => epochs.fence_with(assertion_if(asserts, NoSucceed)),
            Call::Post(asserts) => epochs.post_with(assertion_if(asserts, NoCheck)),
            Call::Start(asserts) => epochs.start_with(assertion_if(asserts, NoCheck)),
            Call::Complete => epochs.complete(),
            Call::Wait => epochs.wait(),
            Call::Test => poll_until(|| epochs.test()),
            Call::Lock(lock, asserts) => {
                epochs.lock_with(lock, target, assertion_if(asserts, NoCheck))
            }
            Call::Unlock => epochs.unlock(target),
            Call::LockAll(asserts) => epochs.lock_all_with(assertion_if(asserts, NoCheck)),
            Call::UnlockAll => epochs.unlock_all(),
            Call::Flush => epochs.flush(target),
            Call::FlushAll => epochs.flush_all(),
            Call::FlushLocal => epochs.flush_local(target),
            Call::FlushLocalAll => epochs.flush_local_all(),
            Call::Sync => epochs.sync(),
            Call::WaitForRequests => {
                locked(&self.requests[thread]).drain(..).try_for_each(Request::wait)
            }
            Call::TestRequests => {
                for mut request in locked(&self.requests[thread]).drain(..) {
                    poll_until(|| request.test())?;
                }
                Ok(())
            }
            Call::FreeTypes => {
                locked(&self.derived_types).clear();
                Ok(())
            }
            Call::Probe => self.messages.make_progress(),
            Call::Send(count) => {
                (0..count).try_for_each(|_| self.messages.send(target, BACKLOG_TAG))
            }
            Call::Receive(count) => {
                (0..count).try_for_each(|_| self.messages.receive(0, BACKLOG_TAG))
            }
        }
    }

    fn transfer(&self, transfer: &Transfer, thread: usize, slot: usize) -> Result<()> {
        let target_type = self.derived_type(Some(&transfer.target))?;
        let origin_type = self.derived_type(transfer.origin.as_ref())?;
        let result_type = self.derived_type(transfer.result.as_ref())?;
        let compare_type = self.derived_type(transfer.compare.as_ref())?;
        let request = self.window.issue(&RmaOperation {
            op: transfer.op,
            reduction: &transfer.reduction,
            origin: self.local_operand(transfer.origin.as_ref(), origin_type.as_ref(), slot),
            result: self.local_operand(transfer.result.as_ref(), result_type.as_ref(), slot),
            compare: self.local_operand(transfer.compare.as_ref(), compare_type.as_ref(), slot),
            target_rank: self.setup.target,
            target: self.region(&transfer.target, target_type.as_ref(), slot),
        })?;
        locked(&self.requests[thread]).extend(request);
        let derived_types = [target_type, origin_type, result_type, compare_type];
        locked(&self.derived_types).extend(derived_types.into_iter().flatten());
        Ok(())
    }

    /// Creates the derived type of an operand, if it has one.
    fn derived_type(&self, operand: Option<&Operand>) -> Result<Option<CommittedType<'mpi>>> {
        match operand {
            Some(operand) if operand.layout != TypeLayout::Element => {
                self.element.with_layout(&operand.layout).map(Some)
            }
            _ => Ok(None),
        }
    }

    fn local_operand<'a>(
        &'a self,
        operand: Option<&Operand>,
        derived_type: Option<&'a CommittedType<'a>>,
        slot: usize,
    ) -> Option<LocalOperand<'a>> {
        let operand = operand?;
        let region = self.region(operand, derived_type, slot);
        Some(LocalOperand { buffer: operand.array - 1, region })
    }

    fn region<'a>(
        &'a self,
        operand: &Operand,
        derived_type: Option<&'a CommittedType<'a>>,
        slot: usize,
    ) -> TypedRegion<'a> {
        let first_element = if operand.moves { operand.start + slot } else { operand.start };
        TypedRegion {
            offset: first_element * self.setup.element.1,
            count: operand.count,
            datatype: derived_type.unwrap_or(&self.element),
        }
    }
}

fn assertion_if(asserts: bool, assertion: Assertion) -> Assertion {
    if asserts { assertion } else { Assertion::None }
}

fn locked<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}

/// Repeats a test call until it reports completion.
fn poll_until(mut is_complete: impl FnMut() -> Result<bool>) -> Result<()> {
    while !is_complete()? {
        std::thread::yield_now();
    }
    Ok(())
}
