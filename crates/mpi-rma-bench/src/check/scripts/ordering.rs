//! This module builds the test of accumulate ordering. One origin issues overlapping accumulates with
//! no synchronisation between them, and they must take effect in the order in which they were issued.

use super::common::{ORIGIN, ORIGIN_RANK, empty_script};
use super::epoch::Epoch;
use super::operation::add_operation;
use crate::check::calls::Call;
use crate::check::dimensions::{OP, REDUCE, SYNC, TARGET_TYPE};
use crate::check::shape::Shape;
use bench_core::Params;
use checker::Script;
use checker::dimensions::{COUNT, Count};
use checker::script::{GUARD, Reduction};
use mpi_runtime::Op;

/// The origin reads some elements, writes them, applies the case's operation to the last of them, and
/// reads them again.
pub fn script(params: &Params) -> Script<Call> {
    let read = REDUCE.with(&OP.with(params, Op::Gacc), Reduction::NoOp);
    let write = OP.with(params, Op::Acc);
    let update_one = TARGET_TYPE.with(&COUNT.with(params, Count::ONE), Shape::Contiguous);
    let epoch = Epoch::new(SYNC.of(params), ORIGIN);
    let mut script = empty_script(params, Reduction::Replace);

    epoch.initialize_window(&mut script);
    epoch.open(&mut script);
    add_operation(&mut script, &read, ORIGIN_RANK, GUARD);
    let written = add_operation(&mut script, &write, ORIGIN_RANK, GUARD);
    let last_written = written.target.position(written.count - 1);
    add_operation(&mut script, &update_one, ORIGIN_RANK, last_written);
    add_operation(&mut script, &read, ORIGIN_RANK, GUARD);
    if OP.of(params).has_request() {
        script.call(ORIGIN, Call::WaitForRequests);
    }
    epoch.complete(&mut script);
    epoch.close(&mut script);
    epoch.verify_all(&mut script);
    script
}
