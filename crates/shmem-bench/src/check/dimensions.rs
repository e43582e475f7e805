//! This module declares the parameters of an OpenSHMEM test case. `rules` says which combinations are
//! legal.
//!
//! Each parameter is a `Dimension`. Its `phrase` and `label` give its words in the title of a
//! *finding*, which is the report of one bug. Its `classes` name sets of values that are likely to
//! fail together. Its `coverage` says how thoroughly the selected cases combine a value with
//! others.

use super::datatype::{Datatype, LONG, RoutineEffect};
use bench_core::{Axis, parse::word_of};
use checker::dimensions::{COMPARAND, COUNT, GUARANTEE, MISALIGNED, TARGET, THREADS};
use checker::script::{Class, Reduction};
use checker::{AnyDimension, Coverage, Dimension};
use shmem_runtime::Segment;
use shmem_runtime::typed::{Comparison, ContextKind, Routine};

pub use super::test_kinds::{TEST, Test, VARIANT};

/// The order decides case names, finding ids and the cases that are selected, so it must not change.
pub const ALL: &[&dyn AnyDimension] = &[
    &TEST,
    &OP,
    &DATATYPE,
    &CONTEXT_KIND,
    &MEMORY,
    &COUNT,
    &TARGET,
    &COMPLETING_CALL,
    &GUARANTEE,
    &MISALIGNED,
    &ORIGIN_STRIDE,
    &TARGET_STRIDE,
    &COMPARAND,
    &THREADS,
    &WAIT_ROUTINE,
    &COMPARISON,
    &VARIANT,
];

pub const OP: Dimension<Routine> = Dimension::words(
    "op",
    "Routines: put, put_nbi, get, get_nbi, iput, iget, p, g, and atomics such as fetch, set, \
     compare_swap or fetch_xor",
    Routine::Put,
)
.main()
.label(|routine| format!("shmem_{}", routine.generic_name()))
.classes(&[
    ("An atomic", Routine::is_atomic),
    ("A fetching atomic", |routine| routine.is_atomic() && routine.fetches()),
    ("An update", |routine| routine.reduction() != Reduction::NoOp),
]);

pub const DATATYPE: Dimension<Datatype> = Dimension::words(
    "datatype",
    "Types, spelled as in the routines' names, such as long, uint8, double, mem or 64",
    LONG,
)
.phrase("on {}")
.label(|datatype| {
    let is_bit_count = !datatype.is_typed() && datatype.word != "mem";
    if is_bit_count { format!("{} bits", datatype.word) } else { datatype.word.into() }
})
.classes(&[
    ("1-byte types", |datatype| datatype.element.size() == 1),
    ("2-byte types", |datatype| datatype.element.size() == 2),
    ("4-byte types", |datatype| datatype.element.size() == 4),
    ("8-byte types", |datatype| datatype.element.size() == 8),
    ("unsigned integers", |datatype| datatype.element.class == Class::Unsigned),
    ("signed integers", |datatype| datatype.element.class == Class::Signed),
    ("floating-point types", |datatype| datatype.element.class == Class::Float),
]);

pub const CONTEXT_KIND: Dimension<ContextKind> = Dimension::words(
    "ctx",
    "Communication context: none (the routines without a context argument), default, created, \
     serialized, private",
    ContextKind::None,
)
.coverage(|context| match context {
    ContextKind::None | ContextKind::Created => Coverage::Full,
    _ => Coverage::PairsOnly,
})
.phrase("with {} context")
.label(|context| match context {
    ContextKind::None => "no".into(),
    ContextKind::Default => "the default".into(),
    ContextKind::Created => "a created".into(),
    ContextKind::Serialized => "a serialized".into(),
    ContextKind::Private => "a private".into(),
})
.classes(&[("a", |context| context != ContextKind::None), ("a created", ContextKind::is_created)]);

pub const MEMORY: Dimension<Segment> = Dimension::words(
    "memory",
    "Symmetric memory of the target: heap, global (a global variable)",
    Segment::Heap,
)
.phrase("in {} memory");

/// The call that completes an operation.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, clap::ValueEnum)]
pub enum CompletingCall {
    Quiet,
    Barrier,
    Destroy,
}

impl CompletingCall {
    pub fn function(self) -> &'static str {
        match self {
            Self::Quiet => "shmem_quiet",
            Self::Barrier => "shmem_barrier_all",
            Self::Destroy => "shmem_ctx_destroy",
        }
    }
}

pub const COMPLETING_CALL: Dimension<CompletingCall> = Dimension::words(
    "sync",
    "Call that completes the operation: quiet, barrier, destroy (of the context)",
    CompletingCall::Quiet,
)
.phrase("completed by {}")
.label(|call| call.function().into());

pub const STRIDES: [u64; 3] = [1, 2, 5];

const fn strides(key: &'static str, help: &'static str, phrase: &'static str) -> Dimension<u64> {
    Dimension::numbers(Axis::numbers(key, help).default(2), |_| STRIDES.to_vec()).phrase(phrase)
}

pub const ORIGIN_STRIDE: Dimension<u64> = strides(
    "origin_stride",
    "Stride of the local array in iput and iget, in elements: 1, 2, 5",
    "with a local stride of {}",
);

pub const TARGET_STRIDE: Dimension<u64> = strides(
    "target_stride",
    "Stride of the remote array in iput and iget, in elements: 1, 2, 5",
    "with a remote stride of {}",
);

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, clap::ValueEnum)]
#[value(rename_all = "snake_case")]
pub enum WaitRoutine {
    WaitUntil,
    Test,
}

pub const WAIT_ROUTINE: Dimension<WaitRoutine> = Dimension::words(
    "waiting",
    "Routine with which the target waits in the wait test: wait_until, test",
    WaitRoutine::WaitUntil,
)
.phrase("in shmem_{}");

pub const COMPARISON: Dimension<Comparison> = Dimension::words(
    "comparison",
    "Comparison that the target waits for in the wait test: eq, ne, gt, ge, lt, le",
    Comparison::Eq,
)
.phrase("with {}")
.label(comparison_name);

pub fn comparison_name(comparison: Comparison) -> String {
    format!("SHMEM_CMP_{}", word_of(&comparison).to_uppercase())
}
