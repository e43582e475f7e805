//! This module builds the script for each kind of OpenSHMEM test.
//!
//! A *script* is a test case's arrays and steps, which can be run on the library or printed as C.

mod common;
mod contention;
mod operation;
mod random;
mod single;
mod waiting;

use super::dimensions::{CONTEXT_KIND, DATATYPE, MEMORY, TEST, Test};
use super::interpreter::{Call, ScriptSetup};
use bench_core::{Error, Params, Result};
use checker::Script;
use checker::dimensions::THREADS;
use checker::random::ProgramRng;

pub fn build(params: &Params) -> Result<Script<Call>> {
    match TEST.of(params) {
        Test::Single => Ok(single::script(params)),
        Test::Ordering => Ok(waiting::ordering_script(params)),
        Test::Wait => Ok(waiting::wait_script(params)),
        Test::Contention | Test::Mixed => contention::script(params),
        Test::Random => Ok(random::script(params)),
        Test::C(test) => Err(Error::system(format!("the test {} has no script", test.name))),
    }
}

pub fn script_setup(params: &Params) -> ScriptSetup {
    // A random program draws these parameters from its seed, so the same draws are repeated here.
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
