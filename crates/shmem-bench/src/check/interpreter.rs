//! This module defines the OpenSHMEM calls that a script of `check` can contain, and executes them.
//!
//! A *script* is a test case's arrays and steps. Its *window* is the symmetric array, which other
//! PEs access. A `Session` owns the arrays and contexts, and makes the library calls. In a loop,
//! each repetition on each thread has its own number, called its *slot*.

use super::datatype::Datatype;
use bench_core::{Collective, Error, Result, Runtime, exit_with_error};
use checker::script::{Executor, Script, WINDOW};
use shmem_runtime::typed::{Comparison, ContextKind, Elements, Function, FunctionTable, Routine};
use shmem_runtime::typed::{SYMMETRIC_ARRAY, Session};
use shmem_runtime::{AtomicOperands, Segment, Shmem};

// A script and a session number their arrays in the same way.
const _: () = assert!(WINDOW == SYMMETRIC_ARRAY);

/// Equally spaced elements of one of the script's arrays.
#[derive(Clone, Copy, Debug)]
pub struct Operand {
    pub array: usize,
    pub start: usize,
    pub stride: usize,
    /// Whether each repetition of the call starts one element further on.
    pub per_slot: bool,
}

impl Operand {
    /// The elements that the repetition with the number `slot` uses.
    fn at(self, slot: usize) -> Elements {
        let start = if self.per_slot { self.start + slot } else { self.start };
        Elements { array: self.array, start, stride: self.stride }
    }
}

/// A put, a get or an atomic operation on the script's target PE.
#[derive(Clone, Copy, Debug)]
pub struct RemoteAccess {
    pub routine: Routine,
    pub count: usize,
    pub target: Operand,
    pub origin: Option<Operand>,
    pub result: Option<Operand>,
    pub compare: Option<Operand>,
}

/// An element of this PE's symmetric array, and the value that it is compared with.
#[derive(Clone, Copy, Debug)]
pub struct Condition {
    pub variable: Operand,
    pub comparison: Comparison,
    pub value: Operand,
}

#[derive(Clone, Copy, Debug)]
pub enum Call {
    Access(RemoteAccess),
    /// A fence on every context.
    Fence,
    /// A quiet on every context.
    Quiet,
    /// Destroys every context that was created.
    Destroy,
    WaitUntil(Condition),
    /// Calls `shmem_test` until it succeeds.
    TestUntil(Condition),
    /// Calls `shmem_test` once, and stores its answer in the operand.
    Test(Condition, Operand),
    /// Copies the target's symmetric array into this array, through `shmem_ptr`.
    CopyWindow(usize),
}

impl Call {
    fn typed_function(&self) -> Option<Function> {
        match self {
            Self::Access(access) => Some(Function::Routine(access.routine)),
            Self::WaitUntil(_) => Some(Function::WaitUntil),
            Self::TestUntil(_) | Self::Test(..) => Some(Function::Test),
            Self::Fence | Self::Quiet | Self::Destroy | Self::CopyWindow(_) => None,
        }
    }

    /// The name of the typed function that the call needs, if any.
    pub fn function(&self, datatype: Datatype, context: ContextKind) -> Option<String> {
        Some(self.typed_function()?.name(datatype.element_type, context))
    }
}

/// What is fixed for a whole script.
#[derive(Clone, Copy)]
pub struct ScriptSetup {
    pub datatype: Datatype,
    pub context: ContextKind,
    pub memory: Segment,
    pub threads: usize,
}

pub struct Interpreter<'a> {
    session: Session<'a>,
    target_pe: usize,
}

impl<'a> Interpreter<'a> {
    /// Allocates the script's arrays and contexts. This is collective, and returns an `Unsupported`
    /// error if the library lacks something that the script needs.
    pub fn open(shmem: &'a Shmem, setup: ScriptSetup, script: &Script<Call>) -> Collective<Self> {
        let team = shmem.team();
        let needed = script.calls().filter_map(Call::typed_function);
        let functions = FunctionTable::find(setup.datatype.element_type, setup.context, needed);
        let functions = team.agree(functions)?;

        let window_bytes = script.bytes(WINDOW, script.target);
        let private_arrays = WINDOW + 1..script.arrays.len();
        let private_bytes = private_arrays.map(|array| script.bytes(array, team.rank()));
        let openshmem = shmem.openshmem()?;
        let session =
            Session::open(openshmem, functions, setup.memory, window_bytes, private_bytes)?;
        let session = team.agree(session.ok_or_else(|| no_room(window_bytes)))?;

        let mut interpreter = Self { session, target_pe: script.target };
        let copies_window =
            team.rank() == 0 && script.calls().any(|call| matches!(call, Call::CopyWindow(_)));
        if let Err(error) = team.agree(interpreter.finish_opening(setup.threads, copies_window)) {
            interpreter.free();
            return Err(error.into());
        }
        Ok(interpreter)
    }

    fn finish_opening(&mut self, threads: usize, copies_window: bool) -> Result<()> {
        if copies_window && !self.session.can_load_from(self.target_pe) {
            return Err(Error::unsupported("shmem_ptr gives no access to the target's memory"));
        }
        for _ in 0..threads {
            self.session.add_thread()?;
        }
        Ok(())
    }

    /// This is collective.
    pub fn free(self) {
        self.session.free();
    }

    fn access(&self, access: RemoteAccess, thread: usize, slot: usize) {
        let RemoteAccess { routine, count, target, origin, result, compare } = access;
        let remote = target.at(slot);
        if routine.has_count() {
            let local = if routine.fetches() { result } else { origin };
            let local = local.expect("a put or get has a local buffer").at(slot);
            self.session.transfer(routine, thread, count, local, remote, self.target_pe);
            return;
        }
        let load = |operand: Option<Operand>| match operand {
            Some(operand) => self.session.load(operand.at(slot)),
            None => 0,
        };
        // An increment takes no value, although the model gives it an origin array of ones.
        let value = if routine.increments() { 0 } else { load(origin) };
        let operands = AtomicOperands { value, expected: load(compare) };
        let fetched = self.session.update(routine, thread, remote, operands, self.target_pe);
        if routine.fetches() {
            self.session.store(result.expect("a fetch has a result buffer").at(slot), fetched);
        }
    }

    fn test(&self, condition: Condition, slot: usize) -> bool {
        let value = self.session.load(condition.value.at(slot));
        self.session.test(condition.variable.at(slot), condition.comparison, value)
    }
}

fn no_room(bytes: usize) -> Error {
    Error::unsupported(format!(
        "the symmetric memory has no room for {} MiB; raise SHMEM_SYMMETRIC_SIZE to check it",
        bytes >> 20
    ))
}

impl Executor for Interpreter<'_> {
    type Call = Call;

    fn write(&mut self, array: usize, offset: usize, bytes: &[u8]) {
        self.session
            .memory(array)
            .write(offset, bytes)
            .unwrap_or_else(|error| exit_with_error(error));
    }

    fn read(&mut self, array: usize, offset: usize, bytes: &mut [u8]) {
        self.session
            .memory(array)
            .read(offset, bytes)
            .unwrap_or_else(|error| exit_with_error(error));
    }

    fn call(&self, call: &Call, thread: usize, slot: usize) -> Result<()> {
        match *call {
            Call::Access(access) => self.access(access, thread, slot),
            Call::Fence => self.session.fence(),
            Call::Quiet => self.session.quiet(),
            Call::Destroy => self.session.destroy_contexts(),
            Call::WaitUntil(condition) => {
                let value = self.session.load(condition.value.at(slot));
                self.session.wait_until(condition.variable.at(slot), condition.comparison, value);
            }
            Call::TestUntil(condition) => {
                while !self.test(condition, slot) {
                    std::thread::yield_now();
                }
            }
            Call::Test(condition, answer) => {
                self.session.store(answer.at(slot), self.test(condition, slot).into());
            }
            Call::CopyWindow(array) => self.session.copy_through_pointer(self.target_pe, array),
        }
        Ok(())
    }
}
