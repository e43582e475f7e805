//! This module says why MPI cannot run a case. Each reason also names a remedy, if there is one.

use crate::axes::{DATATYPE, OP, SYNC, TARGET, TargetActivity, WINDOW_KIND};
use crate::gpu::{self, ORIGIN_MEMORY, TARGET_MEMORY};
use crate::timed_loop::{Direction, MpiLoop};
use bench_core::Params;
use mpi_runtime::{Datatype, Op};
use one_sided::axes::{LOCATION, Location, TOUCH};
use one_sided::{Traffic, Update};

pub fn skip_reason(
    timed_loop: &MpiLoop,
    params: &Params,
    traffic: &Traffic,
) -> Option<&'static str> {
    operation_conflict(params, traffic)
        .or_else(|| synchronisation_conflict(timed_loop, params, traffic))
        .or_else(|| memory_conflict(params))
        .or_else(|| touch_conflict(params, traffic))
}

pub fn touch_conflict(params: &Params, traffic: &Traffic) -> Option<&'static str> {
    if !params.get(&TOUCH) {
        None
    } else if !gpu::is_all_on_host(params) {
        Some("--touch writes and reads with the CPU; use host memory")
    } else if params.get(&TARGET) == TargetActivity::Busy {
        Some("with --touch the target reads or writes the data, so it cannot be busy")
    } else if !params.get(&SYNC).calls().updates_target && !traffic.operation.fetches {
        Some("with --touch the data must have arrived before it is read; use --sync flush")
    } else {
        None
    }
}

fn operation_conflict(params: &Params, traffic: &Traffic) -> Option<&'static str> {
    let op = params.get(&OP);
    let size = traffic.size;
    let element_bytes = traffic.operation.element;
    // A spacing is the block length and stride of a buffer. The span includes the gaps.
    let spans = traffic.spacings.iter().flatten().map(|spacing| spacing.offset_of(size));
    if spans.max().is_some_and(|bytes| bytes / element_bytes > i32::MAX as usize) {
        return Some(
            "MPI's datatype constructors take counts as ints, and these blocks span more elements \
             than that; use a smaller size or --stride",
        );
    }
    if op.has_request() && params.get(&SYNC).is_active() {
        return Some(
            "MPI allows operations with requests only in a passive epoch; use --sync lock, \
             lock_all, flush or flush_local",
        );
    }
    if op.moves_one_element() && size != element_bytes {
        return Some("fop and cas move one element; use --sizes 1, 4 or 8");
    }
    if op == Op::Cas && params.get(&DATATYPE) == Datatype::Float {
        return Some("MPI has no compare-and-swap of floats; use an integer type");
    }
    if !size.is_multiple_of(element_bytes) {
        return Some("the size is not a whole number of elements of this --datatype");
    }
    if op.without_request() == Op::Acc && traffic.operation.update == Update::None {
        return Some("MPI allows no_op only in gacc and fop; use --reduce replace or sum");
    }
    None
}

fn synchronisation_conflict(
    timed_loop: &MpiLoop,
    params: &Params,
    traffic: &Traffic,
) -> Option<&'static str> {
    let sync = params.get(&SYNC);
    if params.get(&TARGET) == TargetActivity::Busy {
        if sync.is_active() || timed_loop.direction == Direction::BothWays {
            return Some(
                "a busy target makes no MPI calls, so it cannot send or take part in fence or \
                 pscw; use a one-way benchmark with a passive --sync",
            );
        }
        if traffic.routes.has_two_way_ranks {
            return Some(
                "a busy target makes no MPI calls, but in this --pattern targets send too; use \
                 pairs, many-to-one or one-to-many",
            );
        }
    }
    let threads_share_window = match params.get(&LOCATION) {
        Location::Private => false,
        Location::Shared => true,
        Location::Same => traffic.threads > 1,
    };
    if threads_share_window && !sync.holds_lock() {
        return Some(
            "threads that share a window cannot each open an epoch on it; use --sync flush or \
             flush_local",
        );
    }
    None
}

pub fn memory_conflict(params: &Params) -> Option<&'static str> {
    let target_memory = params.get(&TARGET_MEMORY);
    if !target_memory.can_hold(params.get(&WINDOW_KIND)) {
        return Some(
            "MPI allocates windows only in host memory; use --window-kind create or dynamic",
        );
    }
    if !gpu::can_be_combined(params.get(&ORIGIN_MEMORY), target_memory) {
        return Some(gpu::MIXED_VENDORS);
    }
    None
}
