//! This module builds the script for each kind of OpenSHMEM test.

mod contention;
mod operation;
mod random;
mod single;
mod waiting;

use super::dimensions::{CONTEXT_KIND, DATATYPE, MEMORY, TEST, Test};
use super::interpreter::{Call, ScriptSetup};
use bench_core::{Params, Result};
use checker::Script;
use checker::dimensions::THREADS;
use checker::random::ProgramRng;
use checker::script::{Ranks, Reduction, WINDOW};

/// In the tests that have only one origin, it is PE 0.
const ORIGIN_PE: usize = 0;
const ORIGIN: Ranks = Ranks::Only(ORIGIN_PE);

pub fn build(params: &Params) -> Result<Script<Call>> {
    match TEST.of(params) {
        Test::Single => Ok(single::script(params)),
        Test::Ordering => Ok(waiting::ordering_script(params)),
        Test::Wait => Ok(waiting::wait_script(params)),
        Test::Contention | Test::Mixed => contention::script(params),
        Test::Random => Ok(random::script(params)),
    }
}

pub fn script_setup(params: &Params) -> ScriptSetup {
    let params = &if TEST.of(params) == Test::Random {
        random::draw_setup_params(params, &mut ProgramRng::new(params))
    } else {
        params.clone()
    };
    ScriptSetup {
        datatype: DATATYPE.of(params),
        context: CONTEXT_KIND.of(params),
        memory: MEMORY.of(params),
        threads: THREADS.of(params),
    }
}

/// Returns a script with no steps, whose values cannot make `reduction` overflow.
fn empty_script(params: &Params, reduction: Reduction) -> Script<Call> {
    Script::new(params, DATATYPE.of(params).element, reduction)
}

fn initialize_window(script: &mut Script<Call>) {
    script.fill_window();
    script.barrier();
}

/// A barrier alone would complete only the operations of the default context.
fn quiet_and_barrier(script: &mut Script<Call>) {
    script.call(Ranks::All, Call::Quiet);
    script.barrier();
}

fn verify_all(script: &mut Script<Call>) {
    script.verify_local_arrays();
    script.verify(WINDOW, "at the end");
}
