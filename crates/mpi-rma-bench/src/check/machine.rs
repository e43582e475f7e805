//! Running a script on MPI.

use super::dimensions::{
    Answer, DATATYPE, KIND, Kind, ORIGIN_MEMORY, SHIFTED_WINDOW, TARGET_MEMORY, TEST, Test, UNIT,
    Unit,
};
use super::scripts::drawn_window;
use crate::check::interpreter::{Call, Interpreter, Setup};
use crate::runtime::MpiRuntime as Mpi;
use crate::runtime::THREAD_LEVEL;
use bench_core::{Collective, Error, Observations, Params, Result, Team, Workers};
use checker::dimensions::THREADS;
use checker::script::{Machine, WINDOW};
use checker::{Draws, Script};
use mpi_runtime::{ThreadLevel, WindowKind};

/// A rank's window and arrays.
pub fn setup(params: &Params, script: &Script<Call>, rank: usize) -> Setup {
    let (test, size) = (TEST.of(params), script.element.size());
    let drawn = (test == Test::Random).then(|| drawn_window(params, &mut Draws::new(params)));
    let params = drawn.as_ref().unwrap_or(params);
    let kind = match KIND.of(params) {
        Kind::Allocate => WindowKind::Allocate,
        Kind::Create => WindowKind::Create,
        Kind::Dynamic => WindowKind::Dynamic,
        Kind::Shared => WindowKind::Shared,
    };
    let memory = [TARGET_MEMORY.of(params), ORIGIN_MEMORY.of(params)];
    // A random program draws its kind of window.
    let kind = if memory[0].can_hold(kind) { kind } else { WindowKind::Create };
    let origins = if matches!(test, Test::Single | Test::Ordering) { 1 } else { script.ranks };
    Setup {
        kind,
        memory,
        element: (DATATYPE.of(params).name(), size),
        unit: if kind == WindowKind::Dynamic || UNIT.of(params) == Unit::Byte { 1 } else { size },
        shift: if SHIFTED_WINDOW.of(params) == Answer::Yes { size } else { 0 },
        bytes: (0..script.arrays.len()).map(|array| script.bytes(array, rank)).collect(),
        target: script.target,
        origins: (0..origins).collect(),
        threads: THREADS.of(params),
    }
}

pub fn run(
    mpi: &Mpi,
    params: &Params,
    script: &Script<Call>,
    workers: &mut Workers,
) -> Collective<Observations> {
    let (setup, rank) = (setup(params, script, mpi.rank()), workers.rank);
    let is_one_host = rank.topology.local_ranks().count() == mpi.size();
    let obstacle = if setup.kind == WindowKind::Shared && !is_one_host {
        Some("a shared window needs all ranks on one host")
    } else {
        let is_single = params.get(&THREAD_LEVEL) == ThreadLevel::Single;
        (is_single && setup.threads > 1).then_some("threads need --thread-level multiple")
    };
    if let Some(obstacle) = obstacle {
        rank.team.agree(Err::<(), _>(Error::unsupported(obstacle)))?;
    }
    let selected = workers.each(&mut vec![(); setup.threads], |_, ()| crate::gpu::select_gpu());
    selected.into_iter().collect::<Result<()>>()?;
    let lead = script.lead * script.element.size();
    let mut library = Library { interpreter: Interpreter::open(mpi, setup)?, lead };
    let observed = checker::script::run(script, &mut library, workers);
    if !matches!(observed, Err(bench_core::JobError::Local(_))) {
        library.interpreter.free()?;
    }
    observed
}

struct Library<'mpi> {
    interpreter: Interpreter<'mpi>,
    /// The bytes of the window before the script's array.
    lead: usize,
}

impl Library<'_> {
    fn offset(&self, array: usize, offset: usize) -> usize {
        if array == WINDOW { self.lead + offset } else { offset }
    }
}

impl Machine for Library<'_> {
    type Call = Call;

    fn write(&mut self, array: usize, offset: usize, bytes: &[u8]) {
        self.interpreter.write(array, self.offset(array, offset), bytes);
    }

    fn read(&mut self, array: usize, offset: usize, bytes: &mut [u8]) {
        self.interpreter.read(array, self.offset(array, offset), bytes);
    }

    fn call(&self, call: &Call, thread: usize, slot: usize) -> Result<()> {
        self.interpreter.call(call, thread, slot)
    }
}
