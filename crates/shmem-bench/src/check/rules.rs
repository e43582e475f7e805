//! This module says which OpenSHMEM test cases are legal, and which combinations of values need more
//! than pairwise coverage.
//!
//! Pairwise coverage means that every legal pair of values of two parameters occurs in some case.
//! `only_if` makes parameters apply only for some values of another parameter, and `allow`
//! restricts the pairs of values of two parameters.

use super::datatype::RoutineEffect;
use super::dimensions::*;
use checker::Rules;
use checker::dimensions::{
    COMPARAND, COUNT, Count, EARLIER, GUARANTEE, Guarantee, LENGTH, MISALIGNED, Misaligned,
    PROGRAM, SEED, TARGET, THREADS, Target,
};
use checker::script::Reduction;
use shmem_runtime::Segment;
use shmem_runtime::typed::{ContextKind, Routine};

/// The tests of several operations use only these types.
const REPRESENTATIVE_TYPES: [&str; 4] = ["int", "long", "uint", "ulonglong"];

pub fn declare(rules: &mut Rules) {
    declare_applicable_parameters(rules);
    declare_legal_pairs(rules);
    declare_values_of_each_test(rules);

    rules.cover_combinations(&[&OP, &DATATYPE, &CONTEXT_KIND]);
    rules.cover_combinations(&[&OP, &COMPLETING_CALL, &GUARANTEE]);
    rules.cover_combinations(&[&DATATYPE, &WAIT_ROUTINE, &COMPARISON]);
}

/// Libraries send strided elements one at a time, so a large count would be too slow.
pub fn routine_allows_count(routine: Routine, count: Count) -> bool {
    !routine.is_strided() || count.is_in_elements()
}

fn declare_applicable_parameters(rules: &mut Rules) {
    use Test::{Contention, Mixed, Ordering, Random, Single, Wait};
    rules.only_if(&[&SEED, &PROGRAM, &LENGTH, &EARLIER], &TEST, |test| test == Random);
    // Each test in C states its own parameters.
    rules.only_if(&[&VARIANT], &TEST, |_| false);
    rules.only_if(&[&DATATYPE, &CONTEXT_KIND, &MEMORY], &TEST, |test| test != Random);
    rules.only_if(&[&OP], &TEST, |test| matches!(test, Single | Ordering | Contention));
    rules.only_if(&[&COUNT], &TEST, |test| matches!(test, Single | Ordering));
    rules.only_if(&[&TARGET], &TEST, |test| matches!(test, Single | Contention | Mixed));
    rules.only_if(&[&THREADS], &TEST, |test| matches!(test, Contention | Mixed));
    rules.only_if(&[&WAIT_ROUTINE, &COMPARISON], &TEST, |test| test == Wait);
    rules.only_if(
        &[&COMPLETING_CALL, &GUARANTEE, &MISALIGNED, &ORIGIN_STRIDE, &TARGET_STRIDE, &COMPARAND],
        &TEST,
        |test| test == Single,
    );
    rules.only_if(&[&COUNT], &OP, Routine::has_count);
    rules.only_if(&[&ORIGIN_STRIDE, &TARGET_STRIDE], &OP, Routine::is_strided);
    rules.only_if(&[&COMPARAND], &OP, |routine| routine == Routine::CompareSwap);
}

fn declare_legal_pairs(rules: &mut Rules) {
    rules.allow(&OP, &DATATYPE, |routine, datatype| datatype.has(routine));
    rules.allow(&OP, &COUNT, routine_allows_count);
    rules.allow(&COMPLETING_CALL, &CONTEXT_KIND, |call, context| match call {
        CompletingCall::Quiet => true,
        CompletingCall::Barrier => !context.is_created(),
        CompletingCall::Destroy => context.is_created(),
    });
    rules.allow(&THREADS, &CONTEXT_KIND, |threads, context| {
        threads == 1 || !matches!(context, ContextKind::Serialized | ContextKind::Private)
    });
    rules.allow(&COUNT, &MISALIGNED, |count, misaligned| {
        misaligned == Misaligned::None || !count.is_huge()
    });
    rules.allow(&COUNT, &MEMORY, |count, memory| memory == Segment::Heap || !count.is_huge());

    // To test remote completion, the origin copies another PE's updated heap through `shmem_ptr`.
    rules.allow(&GUARANTEE, &COUNT, |guarantee, count| {
        guarantee != Guarantee::Remote || !count.is_huge()
    });
    rules.allow(&GUARANTEE, &OP, |guarantee, routine| {
        guarantee != Guarantee::Remote || routine.reduction() != Reduction::NoOp
    });
    rules.allow(&GUARANTEE, &MEMORY, |guarantee, memory| {
        guarantee != Guarantee::Remote || memory == Segment::Heap
    });
    rules.allow(&GUARANTEE, &TARGET, |guarantee, target| {
        guarantee != Guarantee::Remote || target == Target::Other
    });
}

fn declare_values_of_each_test(rules: &mut Rules) {
    rules.allow(&TEST, &COUNT, |test, count| {
        test == Test::Single || (count != Count::ZERO && !count.is_huge())
    });
    rules.allow(&TEST, &OP, |test, routine| match test {
        // A fence does not order fetches.
        Test::Ordering => !routine.fetches(),
        Test::Contention => {
            routine.reduction() == Reduction::Sum
                || matches!(routine, Routine::Swap | Routine::CompareSwap)
        }
        _ => true,
    });
    rules.allow(&TEST, &DATATYPE, |test, datatype| match test {
        Test::Single => true,
        Test::Wait => datatype.has_wait(),
        _ => REPRESENTATIVE_TYPES.contains(&datatype.word),
    });
}
