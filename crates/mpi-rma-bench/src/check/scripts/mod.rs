//! This module builds the script for each kind of MPI test.

mod contention;
mod epoch;
mod operation;
mod ordering;
mod random;
mod single;

pub use random::draw_window_params;

use super::calls::Call;
use super::dimensions::{DATATYPE, TEST, Test};
use bench_core::{Params, Result};
use checker::Script;
use checker::script::{Ranks, Reduction};

/// In the tests that have only one origin, it is rank 0.
const ORIGIN_RANK: usize = 0;
const ORIGIN: Ranks = Ranks::Only(ORIGIN_RANK);

pub fn build(params: &Params) -> Result<Script<Call>> {
    match TEST.of(params) {
        Test::Single => Ok(single::script(params)),
        Test::Ordering => Ok(ordering::script(params)),
        Test::Contention | Test::Mixed => contention::atomics_script(params),
        Test::Exclusion => contention::exclusion_script(params),
        Test::Random => Ok(random::script(params)),
    }
}

/// Returns a script with no steps, whose values cannot make `reduction` overflow.
fn empty_script(params: &Params, reduction: Reduction) -> Script<Call> {
    Script::new(params, DATATYPE.of(params).element, reduction)
}
