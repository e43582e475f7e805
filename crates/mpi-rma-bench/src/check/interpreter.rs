//! This module makes a script's calls on the MPI library, one at a time.
//!
//! A *script* is the test program of one case, stored as data. It names its arrays by index: first
//! the window, and then the local buffers. In a loop, each iteration of each thread has its own
//! *slot*, which is an index into the local buffers.

use super::calls::{BACKLOG_TAG, Call, Operand, RmaCall, ScriptSetup};
use bench_core::{Collective, Result, Runtime};
use checker::script::{Executor, Script, WINDOW};
use mpi_runtime::{
    Allocation, CommittedType, Communicator, EmptyMessages, LocalOperand, Mpi, OwningWindow,
    Request, RmaOperation, TypeLayout, TypedRegion, WindowMemory,
};
use std::sync::{Mutex, MutexGuard, PoisonError};

pub struct Interpreter<'mpi> {
    window: OwningWindow<'mpi>,
    /// The number of unused bytes in the window before the script's array starts.
    window_offset: usize,
    messages: EmptyMessages<'mpi>,
    element: CommittedType<'mpi>,
    /// The derived types that have been created since the last `Call::FreeTypes`.
    derived_types: Mutex<Vec<CommittedType<'mpi>>>,
    /// The pending requests of each thread.
    requests: Vec<Mutex<Vec<Request<'mpi>>>>,
    setup: ScriptSetup,
}

/// What each rank allocates by itself, before the collective creation of the window.
struct LocalResources<'mpi> {
    window_memory: WindowMemory<'mpi>,
    arrays: Vec<Allocation<'mpi>>,
    element: CommittedType<'mpi>,
}

impl<'mpi> LocalResources<'mpi> {
    fn new(mpi: &'mpi Mpi, setup: &ScriptSetup, script: &Script<Call>) -> Result<Self> {
        let rank = mpi.team().rank();
        let window_bytes = script.bytes(WINDOW, rank) + setup.window_shift;
        let source = setup.window_memory.source(mpi)?;
        let mut window_memory = WindowMemory::from_source(source, setup.window_kind, window_bytes)?;
        if setup.window_kind.uses_callers_memory() {
            window_memory.skip(setup.window_shift);
        }
        let mut arrays = Vec::new();
        for index in WINDOW + 1..script.arrays.len() {
            let array =
                Allocation::new(setup.local_memory.source(mpi)?, script.bytes(index, rank))?;
            array.prefer_huge_pages();
            arrays.push(array);
        }
        Ok(Self { window_memory, arrays, element: CommittedType::named(mpi, &setup.datatype)? })
    }
}

impl<'mpi> Interpreter<'mpi> {
    /// This is collective. If the library refuses the window, the error is `Unsupported`.
    pub fn open(mpi: &'mpi Mpi, setup: ScriptSetup, script: &Script<Call>) -> Collective<Self> {
        let team = mpi.team();
        let resources = team.agree(LocalResources::new(mpi, &setup, script))?;
        // Ranks without window memory get another unit, to catch a library that uses the origin's
        // unit where it must use the target's.
        let has_window_memory = script.bytes(WINDOW, team.rank()) > 0;
        let unit = if has_window_memory { setup.displacement_unit } else { 1 };
        let origins = Vec::from_iter(0..setup.origin_count);
        let window = OwningWindow::new(
            &Communicator::world(mpi),
            resources.window_memory,
            resources.arrays,
            &origins,
            setup.target,
            unit,
        );
        Ok(Self {
            window: team.agree_after_collective(window)?,
            window_offset: script.window_offset * setup.element_bytes,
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

    fn issue(&self, call: &RmaCall, thread: usize, slot: usize) -> Result<()> {
        let target_type = self.derived_type(Some(&call.target))?;
        let origin_type = self.derived_type(call.origin.as_ref())?;
        let result_type = self.derived_type(call.result.as_ref())?;
        let compare_type = self.derived_type(call.compare.as_ref())?;
        let request = self.window.issue(&RmaOperation {
            op: call.op,
            reduction: &call.reduction,
            origin: self.local_operand(call.origin.as_ref(), origin_type.as_ref(), slot),
            result: self.local_operand(call.result.as_ref(), result_type.as_ref(), slot),
            compare: self.local_operand(call.compare.as_ref(), compare_type.as_ref(), slot),
            target: self.region(&call.target, target_type.as_ref(), slot),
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
        Some(LocalOperand { buffer: buffer_index(operand.array), region })
    }

    fn region<'a>(
        &'a self,
        operand: &Operand,
        derived_type: Option<&'a CommittedType<'a>>,
        slot: usize,
    ) -> TypedRegion<'a> {
        let first_element = if operand.per_slot { operand.start + slot } else { operand.start };
        TypedRegion {
            offset: first_element * self.setup.element_bytes,
            count: operand.count,
            datatype: derived_type.unwrap_or(&self.element),
        }
    }
}

impl Executor for Interpreter<'_> {
    type Call = Call;

    fn write(&mut self, array: usize, offset: usize, bytes: &[u8]) {
        if array == WINDOW {
            self.window.write_window(self.window_offset + offset, bytes);
        } else {
            self.window.write_buffer(buffer_index(array), offset, bytes);
        }
    }

    fn read(&mut self, array: usize, offset: usize, bytes: &mut [u8]) {
        if array == WINDOW {
            self.window.read_window(self.window_offset + offset, bytes);
        } else {
            self.window.read_buffer(buffer_index(array), offset, bytes);
        }
    }

    fn call(&self, call: &Call, thread: usize, slot: usize) -> Result<()> {
        let epochs = self.window.epochs();
        let target = self.setup.target;
        match *call {
            Call::Rma(ref call) => self.issue(call, thread, slot),
            Call::Fence(assertion) => epochs.fence_with(assertion),
            Call::Post(assertion) => epochs.post_with(assertion),
            Call::Start(assertion) => epochs.start_with(assertion),
            Call::Lock(lock, assertion) => epochs.lock_with(lock, target, assertion),
            Call::LockAll(assertion) => epochs.lock_all_with(assertion),
            Call::Complete(completion) => completion.call(&epochs, std::iter::once(target)),
            Call::WinWait => epochs.wait(),
            Call::WinTest => poll_until(|| epochs.test()),
            Call::WinSync => epochs.sync(),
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
            Call::SendBacklog(count) => {
                (0..count).try_for_each(|_| self.messages.send(target, BACKLOG_TAG))
            }
            Call::ReceiveBacklog(count) => {
                (0..count).try_for_each(|_| self.messages.receive(0, BACKLOG_TAG))
            }
        }
    }
}

/// Converts the index of a script's local array to that of the window's buffer.
fn buffer_index(array: usize) -> usize {
    array - (WINDOW + 1)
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
