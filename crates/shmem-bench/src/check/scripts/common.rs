//! This module holds the pieces that the scripts of several tests share.
//!
//! A *script* is a test case's arrays and steps. Its *window* is the symmetric array, which other
//! PEs access.

use crate::check::dimensions::DATATYPE;
use crate::check::interpreter::Call;
use bench_core::Params;
use checker::script::{Ranks, Reduction, Script, WINDOW};

/// In the tests that have only one origin, it is PE 0.
pub const ORIGIN_PE: usize = 0;
pub const ORIGIN: Ranks = Ranks::Only(ORIGIN_PE);

/// Returns a script with no steps, whose values cannot make `reduction` overflow.
pub fn empty_script(params: &Params, reduction: Reduction) -> Script<Call> {
    Script::new(params, DATATYPE.of(params).element, reduction)
}

pub fn initialize_window(script: &mut Script<Call>) {
    script.fill_window();
    script.barrier();
}

/// A barrier alone would complete only the operations of the default context.
pub fn quiet_and_barrier(script: &mut Script<Call>) {
    script.call(Ranks::All, Call::Quiet);
    script.barrier();
}

pub fn verify_all(script: &mut Script<Call>) {
    script.verify_local_arrays();
    script.verify(WINDOW, "at the end");
}
