//! This module says which MPI test cases are legal, and which combinations of values need more than
//! pairwise coverage.
//!
//! Pairwise coverage runs each legal pair of values of two parameters at least once. A *test* is a
//! kind of test program, such as a single operation or contention. `only_if` says in which cases a
//! parameter has a meaning, and `allow` says which pairs of values are legal.

use super::datatypes::{self, PredefinedType};
use super::dimensions::*;
use super::shape::Shape;
use super::sync_variant::SyncVariant;
use crate::gpu::{self, MemoryKind};
use checker::Rules;
use checker::dimensions::{
    COMPARAND, COUNT, Count, EARLIER, GUARANTEE, Guarantee, LENGTH, MISALIGNED, Misaligned,
    PROGRAM, SEED, TARGET, THREADS, Target,
};
use checker::script::Reduction;
use mpi_runtime::{LocalBuffer, Op};

pub fn declare(rules: &mut Rules) {
    declare_parameters_of_each_test(rules);
    declare_dependent_parameters(rules);
    declare_legal_pairs(rules);
    declare_values_of_each_test(rules);
    declare_extra_coverage(rules);

    for shape in [&ORIGIN_TYPE, &TARGET_TYPE, &RESULT_TYPE] {
        // Bugs that differ only in which buffer has a derived type are reported together.
        rules.same_code_path("gaps", shape, |shape| shape != Shape::Contiguous);
    }
    rules.same_code_path("gaps", &DATATYPE, PredefinedType::has_padding);
    // Both of these choose how an epoch is completed.
    rules.same_code_path("completion", &SYNC, |sync| sync != SyncVariant::LockAll);
    rules.same_code_path("completion", &ASSERTIONS, |asserts| asserts == YesNo::Yes);
}

/// Request-based operations are allowed only in a passive target epoch.
pub fn op_allows_sync(op: Op, sync: SyncVariant) -> bool {
    !(op.has_request() && sync.is_active())
}

pub fn op_allows_datatype(op: Op, datatype: PredefinedType) -> bool {
    op != Op::Cas || datatype.supports_compare_and_swap()
}

pub fn op_allows_reduction(op: Op, reduction: Reduction) -> bool {
    reduction != Reduction::NoOp || op.uses(LocalBuffer::Result)
}

pub fn reduction_allows_datatype(reduction: Reduction, datatype: PredefinedType) -> bool {
    if reduction.is_logical() && datatype.is_multi_language() {
        return false;
    }
    reduction.is_defined_for(datatype.element)
}

fn declare_parameters_of_each_test(rules: &mut Rules) {
    use Test::{Contention, Mixed, Ordering, Random, Single};
    rules.only_if(&[&SEED, &PROGRAM, &LENGTH, &EARLIER], &TEST, |test| test == Random);
    // Each test in C states its own parameters.
    rules.only_if(&[&COMMUNICATOR, &VARIANT], &TEST, |_| false);
    rules.only_if(&[&SYNC, &WINDOW_FLAVOR, &DATATYPE, &TARGET], &TEST, |test| test != Random);
    rules.only_if(&[&OP], &TEST, |test| matches!(test, Single | Ordering | Contention));
    rules.only_if(&[&REDUCE], &TEST, |test| matches!(test, Single | Contention));
    rules.only_if(&[&COUNT, &TARGET_TYPE], &TEST, |test| matches!(test, Single | Ordering));
    rules.only_if(&[&THREADS], &TEST, |test| matches!(test, Contention | Mixed));
    rules.only_if(
        &[
            &ORIGIN_TYPE,
            &RESULT_TYPE,
            &MISALIGNED,
            &GUARANTEE,
            &REQUEST_COMPLETION,
            &SHIFTED_WINDOW,
            &BACKLOG,
            &COMPARAND,
            &ASSERTIONS,
            &EARLY_FREE,
            &DISPLACEMENT_UNIT,
            &ONLY_TARGET_HAS_WINDOW,
            &DISPLACEMENT,
        ],
        &TEST,
        |test| test == Single,
    );
}

fn declare_dependent_parameters(rules: &mut Rules) {
    rules.only_if(&[&REDUCE], &OP, Op::reduces);
    rules.only_if(&[&COUNT, &ORIGIN_TYPE, &TARGET_TYPE, &EARLY_FREE], &OP, |op| {
        !op.moves_one_element()
    });
    rules.only_if(&[&RESULT_TYPE], &OP, |op| op.without_request() == Op::Gacc);
    rules.only_if(&[&REQUEST_COMPLETION], &OP, Op::has_request);
    rules.only_if(&[&COMPARAND], &OP, |op| op == Op::Cas);
    rules.only_if(&[&ORIGIN_TYPE], &REDUCE, |reduction| reduction != Reduction::NoOp);
    rules.only_if(&[&DISPLACEMENT_UNIT], &WINDOW_FLAVOR, |flavor| flavor != WindowFlavor::Dynamic);
    rules.only_if(&[&SHIFTED_WINDOW], &TARGET_MEMORY, |memory| memory == MemoryKind::Host);

    // Each backlog makes the target sleep, so it is left out where it would reveal nothing new.
    rules.only_if(&[&BACKLOG], &TARGET, |target| target == Target::Other);
    rules.only_if(&[&BACKLOG], &GUARANTEE, |guarantee| guarantee != Guarantee::Remote);
    rules.only_if(&[&BACKLOG], &DATATYPE, |datatype| datatype == datatypes::INT);
}

fn declare_legal_pairs(rules: &mut Rules) {
    rules.allow(&ORIGIN_MEMORY, &TARGET_MEMORY, gpu::can_be_combined);
    rules.allow(&TARGET_MEMORY, &WINDOW_FLAVOR, |memory, flavor| {
        memory.can_hold(flavor.window_kind())
    });
    rules.allow(&OP, &SYNC, op_allows_sync);
    rules.allow(&OP, &REDUCE, op_allows_reduction);
    rules.allow(&OP, &DATATYPE, op_allows_datatype);
    rules.allow(&REDUCE, &DATATYPE, reduction_allows_datatype);
    for shape in [&ORIGIN_TYPE, &TARGET_TYPE, &RESULT_TYPE] {
        // The standard does not say whether a derived type of pairs may be accumulated.
        rules.allow(shape, &DATATYPE, |shape, datatype| {
            shape == Shape::Contiguous || !datatype.element.is_pair()
        });
        rules.allow(shape, &COUNT, |shape, count| shape == Shape::Contiguous || !count.is_huge());
    }
    rules.allow(&COUNT, &MISALIGNED, |count, misaligned| {
        misaligned == Misaligned::None || !count.is_huge()
    });

    // Remote completion can be tested only if the operation must have changed another rank's memory.
    rules.allow(&GUARANTEE, &OP, |guarantee, op| {
        guarantee != Guarantee::Remote || op.without_request() != Op::Get
    });
    rules.allow(&GUARANTEE, &SYNC, |guarantee, sync| {
        guarantee != Guarantee::Remote || sync.updates_target()
    });
    rules.allow(&GUARANTEE, &TARGET, |guarantee, target| {
        guarantee != Guarantee::Remote || target == Target::Other
    });
}

fn declare_values_of_each_test(rules: &mut Rules) {
    use SyncVariant::{Exclusive, Lock, LockAll, PscwTest};
    rules.allow(&TEST, &DATATYPE, |test, datatype| {
        test == Test::Single || datatype.is_representative()
    });
    rules.allow(&TEST, &COUNT, |test, count| {
        test == Test::Single || (count != Count::ZERO && !count.is_huge())
    });
    rules.allow(&TEST, &REDUCE, |test, reduction| {
        test != Test::Contention || matches!(reduction, Reduction::Replace | Reduction::Sum)
    });
    rules.allow(&TEST, &OP, |test, op| match test {
        Test::Ordering => op.reduces(),
        Test::Contention => op.reduces() || op == Op::Cas,
        _ => true,
    });
    rules.allow(&TEST, &SYNC, |test, sync| match test {
        Test::Contention | Test::Mixed => !matches!(sync, Exclusive | PscwTest),
        Test::Exclusion => matches!(sync, Exclusive | Lock | LockAll),
        _ => true,
    });
}

fn declare_extra_coverage(rules: &mut Rules) {
    rules.cover_combinations(&[&OP, &ORIGIN_TYPE, &TARGET_TYPE, &RESULT_TYPE]);
    rules.cover_combinations(&[&OP, &ORIGIN_TYPE, &TARGET_TYPE]);
    rules.cover_combinations(&[&OP, &REDUCE, &DATATYPE]);
    rules.cover_combinations(&[&OP, &WINDOW_FLAVOR, &DATATYPE]);
    rules.cover_combinations(&[&OP, &SYNC, &GUARANTEE, &WINDOW_FLAVOR]);
    rules.cover_combinations(&[&OP, &SYNC, &BACKLOG]);
    rules.cover_combinations(&[&WINDOW_FLAVOR, &SHIFTED_WINDOW, &TARGET, &ONLY_TARGET_HAS_WINDOW]);
    // Aligned, adjacent elements may go to a network's atomic operations, which support few types and reductions.
    rules
        .cover_combinations(&[&REDUCE, &DATATYPE])
        .with_values(&OP, |op| op == Op::Acc)
        .with_values(&WINDOW_FLAVOR, |flavor| {
            matches!(flavor, WindowFlavor::Allocate | WindowFlavor::Create)
        })
        .in_plain_cases();
    // Padded pairs are predefined and yet have gaps, which a protocol for long messages may overlook.
    rules
        .cover_combinations(&[&OP, &WINDOW_FLAVOR])
        .with_values(&DATATYPE, PredefinedType::has_padding)
        .with_values(&COUNT, |count| count == Count::THOUSANDS || count == Count::OVER_64_KIB);
}
