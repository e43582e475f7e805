//! This module sets up the window that a test case asks for, and runs the case's script on it.
//!
//! A *script* is the test program of one case, stored as data. A *flavor* is the MPI call that
//! creates the window.

use super::calls::{Call, ScriptSetup};
use super::dimensions::{
    DATATYPE, DISPLACEMENT_UNIT, DisplacementUnit, ORIGIN_MEMORY, SHIFTED_WINDOW, TARGET_MEMORY,
    TEST, Test, WINDOW_FLAVOR, WindowFlavor, YesNo,
};
use super::interpreter::Interpreter;
use super::scripts::draw_window_params;
use crate::gpu::select_gpu_on_threads;
use crate::runtime::{MpiRuntime, THREAD_LEVEL};
use bench_core::{Collective, Error, JobError, Observations, Params, Workers};
use checker::dimensions::THREADS;
use checker::random::ProgramRng;
use checker::script::{Script, execute};
use mpi_runtime::{ThreadLevel, WindowKind};

pub fn script_setup(params: &Params, script: &Script<Call>) -> ScriptSetup {
    let test = TEST.of(params);
    let params = &if test == Test::Random {
        draw_window_params(params, &mut ProgramRng::new(params))
    } else {
        params.clone()
    };
    let window_memory = TARGET_MEMORY.of(params);
    let mut flavor = WINDOW_FLAVOR.of(params);
    // A random program may have drawn a flavor that cannot use GPU memory.
    if !window_memory.can_hold(flavor.window_kind()) {
        flavor = WindowFlavor::Create;
    }
    let element_bytes = script.element.size();
    let has_byte_displacements =
        flavor == WindowFlavor::Dynamic || DISPLACEMENT_UNIT.of(params) == DisplacementUnit::Byte;
    let has_one_origin = matches!(test, Test::Single | Test::Ordering);
    ScriptSetup {
        window_kind: flavor.window_kind(),
        window_memory,
        local_memory: ORIGIN_MEMORY.of(params),
        datatype: DATATYPE.of(params).name(),
        element_bytes,
        displacement_unit: if has_byte_displacements { 1 } else { element_bytes },
        window_shift: if SHIFTED_WINDOW.of(params) == YesNo::Yes { element_bytes } else { 0 },
        target: script.target,
        origin_count: if has_one_origin { 1 } else { script.rank_count },
        threads: THREADS.of(params),
    }
}

/// This is collective.
pub fn run_script(
    runtime: &MpiRuntime,
    params: &Params,
    script: &Script<Call>,
    workers: &mut Workers,
) -> Collective<Observations> {
    let setup = script_setup(params, script);
    if let Some(reason) = skip_reason(params, &setup, workers) {
        workers.rank.team.agree(Err::<(), _>(Error::unsupported(reason)))?;
    }
    select_gpu_on_threads(workers, setup.threads)?;

    let mut interpreter = Interpreter::open(runtime, setup, script)?;
    let observations = execute(script, &mut interpreter, workers);
    // After an error on this rank alone, the other ranks would not join the collective call.
    if !matches!(observations, Err(JobError::Local(_))) {
        interpreter.free()?;
    }
    observations
}

fn skip_reason(params: &Params, setup: &ScriptSetup, workers: &Workers) -> Option<&'static str> {
    let rank = workers.rank;
    let is_single_host = rank.topology.local_ranks().count() == rank.team.size();
    if setup.window_kind == WindowKind::Shared && !is_single_host {
        return Some("a shared window needs all ranks on one host");
    }
    if setup.threads > 1 && params.get(&THREAD_LEVEL) != ThreadLevel::Multiple {
        return Some("several threads need --thread-level multiple");
    }
    None
}
