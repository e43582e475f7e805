//! This module holds the pieces that the scripts of several tests share.

use crate::check::calls::Call;
use crate::check::dimensions::DATATYPE;
use bench_core::Params;
use checker::script::{Ranks, Reduction, Script};

/// In the tests that have only one origin, it is rank 0.
pub const ORIGIN_RANK: usize = 0;
pub const ORIGIN: Ranks = Ranks::Only(ORIGIN_RANK);

/// Returns a script with no steps, whose values cannot make `reduction` overflow.
pub fn empty_script(params: &Params, reduction: Reduction) -> Script<Call> {
    Script::new(params, DATATYPE.of(params).element, reduction)
}
