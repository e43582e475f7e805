//! This module builds the script for each kind of MPI test.
//!
//! A *script* is the test program of one case, stored as data. It has arrays, MPI calls, and steps
//! that compare the arrays with a *model* of the contents that they should have.

mod common;
mod contention;
mod epoch;
mod operation;
mod ordering;
mod random;
mod single;

pub use random::draw_window_params;

use super::calls::Call;
use super::dimensions::{TEST, Test};
use bench_core::{Error, Params, Result};
use checker::Script;

pub fn build(params: &Params) -> Result<Script<Call>> {
    match TEST.of(params) {
        Test::Single => Ok(single::script(params)),
        Test::Ordering => Ok(ordering::script(params)),
        Test::Contention | Test::Mixed => contention::atomics_script(params),
        Test::Exclusion => contention::exclusion_script(params),
        Test::Random => Ok(random::script(params)),
        Test::C(test) => Err(Error::system(format!("the test {} has no script", test.name))),
    }
}
