//! The space of OpenSHMEM's cases, and the standard's rules about which are legal.

use crate::datatype::{Datatype, LONG, RoutineEffect};
use bench_core::{Axis, parse::word_of};
use checker::dimensions::*;
use checker::script::{Class, Reduction};
use checker::{AnyDimension, Dimension, Frequency, Rules};
use shmem_runtime::Segment;
use shmem_runtime::typed::{Comparison, ContextKind as Ctx, Routine};

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, clap::ValueEnum)]
pub enum Test {
    Single,
    Ordering,
    Wait,
    Contention,
    Mixed,
    Random,
}

/// What completes an operation.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, clap::ValueEnum)]
pub enum Sync {
    Quiet,
    Barrier,
    Destroy,
}

impl Sync {
    pub fn function(self) -> &'static str {
        ["shmem_quiet", "shmem_barrier_all", "shmem_ctx_destroy"][self as usize]
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, clap::ValueEnum)]
#[value(rename_all = "snake_case")]
pub enum Waiting {
    WaitUntil,
    Test,
}

pub const TEST: Dimension<Test> = Dimension::words(
    "test",
    "Kinds of program: single, ordering, wait, contention, mixed, random",
    Test::Single,
)
.main()
.frequency(|test| if test == Test::Random { Frequency::Unswept } else { Frequency::Usual })
.label(|test| {
    let (ordering, mixed) = ("before shmem_fence and a flag", "Different atomics on one element");
    ["", ordering, "Waiting for a value", "under contention", mixed, "A random program"]
        [test as usize]
        .into()
});

pub const OP: Dimension<Routine> = Dimension::words("op", "Routines: put, put_nbi, get, get_nbi, iput, iget, p, g, and atomics such as fetch, set, compare_swap or fetch_xor", Routine::Put)
    .main()
    .label(|routine| format!("shmem_{}", routine.generic_name()))
    .classes(&[
        ("An atomic", Routine::is_atomic),
        ("A fetching atomic", |it| it.is_atomic() && it.fetches()),
        ("An update", |it| it.reduction() != Reduction::NoOp),
    ]);

pub const DATATYPE: Dimension<Datatype> =
    Dimension::words(
        "datatype",
        "Types as in the routines' names, such as long, uint8, double, mem or 64",
        LONG,
    )
    .phrase("on {}")
    .label(|it| {
        if it.is_typed() || it.word == "mem" { it.word.into() } else { format!("{} bits", it.word) }
    })
    .classes(&[
        ("1-byte types", |it| it.element.size() == 1),
        ("2-byte types", |it| it.element.size() == 2),
        ("4-byte types", |it| it.element.size() == 4),
        ("8-byte types", |it| it.element.size() == 8),
        ("unsigned integers", |it| it.element.class == Class::Unsigned),
        ("signed integers", |it| it.element.class == Class::Signed),
        ("floating-point types", |it| it.element.class == Class::Float),
    ]);

pub const CTX: Dimension<Ctx> =
    Dimension::words("ctx", "The context: none, default, created, serialized, private", Ctx::None)
        .frequency(|it| {
            if matches!(it, Ctx::None | Ctx::Created) {
                Frequency::Usual
            } else {
                Frequency::Seldom
            }
        })
        .phrase("with {} context")
        .label(|it| {
            ["no", "the default", "a created", "a serialized", "a private"][it as usize].into()
        })
        .classes(&[("a", |it| it != Ctx::None), ("a created", Ctx::is_created)]);

pub const MEMORY: Dimension<Segment> =
    Dimension::words("memory", "The symmetric memory: heap, global", Segment::Heap)
        .phrase("in {} memory");

pub const SYNC: Dimension<Sync> =
    Dimension::words("sync", "What completes the operation: quiet, barrier, destroy", Sync::Quiet)
        .phrase("completed by {}")
        .label(|sync| sync.function().into());

const fn strides(key: &'static str, help: &'static str, phrase: &'static str) -> Dimension<u64> {
    Dimension::numbers(Axis::numbers(key, help).default(2), |_| vec![1, 2, 5]).phrase(phrase)
}

pub const ORIGIN_STRIDE: Dimension<u64> = strides(
    "origin_stride",
    "Elements from one to the next in iput and iget: 1, 2, 5",
    "with a local stride of {}",
);
pub const TARGET_STRIDE: Dimension<u64> =
    strides("target_stride", "The same at the target", "with a remote stride of {}");

pub const WAITING: Dimension<Waiting> =
    Dimension::words("waiting", "How the target waits: wait_until, test", Waiting::WaitUntil)
        .phrase("in shmem_{}");

pub const COMPARISON: Dimension<Comparison> =
    Dimension::words("comparison", "What it waits for: eq, ne, gt, ge, lt, le", Comparison::Eq)
        .phrase("with {}")
        .label(|it| format!("SHMEM_CMP_{}", word_of(&it).to_uppercase()));

pub const ALL: &[&dyn AnyDimension] = &[
    &TEST,
    &OP,
    &DATATYPE,
    &CTX,
    &MEMORY,
    &COUNT,
    &TARGET,
    &SYNC,
    &PROMISE,
    &MISALIGNED,
    &ORIGIN_STRIDE,
    &TARGET_STRIDE,
    &COMPARAND,
    &THREADS,
    &WAITING,
    &COMPARISON,
];

pub fn rules(rules: &mut Rules) {
    use Test::*;
    let among = |tests: &'static [Test]| move |test| tests.contains(&test);
    rules.only_if(&[&SEED, &PROGRAM, &LENGTH], &TEST, among(&[Random]));
    rules.only_if(&[&DATATYPE, &CTX, &MEMORY], &TEST, |test| test != Random);
    rules.only_if(&[&OP], &TEST, among(&[Single, Ordering, Contention]));
    rules.only_if(&[&COUNT], &TEST, among(&[Single, Ordering]));
    rules.only_if(&[&TARGET], &TEST, among(&[Single, Contention, Mixed]));
    rules.only_if(&[&THREADS], &TEST, among(&[Contention, Mixed]));
    rules.only_if(&[&WAITING, &COMPARISON], &TEST, among(&[Wait]));
    rules.only_if(
        &[&SYNC, &PROMISE, &MISALIGNED, &ORIGIN_STRIDE, &TARGET_STRIDE, &COMPARAND],
        &TEST,
        among(&[Single]),
    );
    rules.only_if(&[&COUNT], &OP, Routine::has_count);
    rules.only_if(&[&ORIGIN_STRIDE, &TARGET_STRIDE], &OP, Routine::is_strided);
    rules.only_if(&[&COMPARAND], &OP, |op| op == Routine::CompareSwap);

    rules.allow(&OP, &DATATYPE, |op, datatype| datatype.has(op));
    // Libraries send strided elements one by one.
    rules.allow(&OP, &COUNT, |op, count| !op.is_strided() || count.is_in_elements());
    rules.allow(&SYNC, &CTX, |sync, context| match sync {
        Sync::Quiet => true,
        Sync::Barrier => !context.is_created(),
        Sync::Destroy => context.is_created(),
    });
    rules.allow(&THREADS, &CTX, |threads, it| {
        threads == 1 || !matches!(it, Ctx::Serialized | Ctx::Private)
    });
    rules.allow(&COUNT, &MISALIGNED, |count, it| it == Misaligned::None || !count.is_huge());
    rules.allow(&COUNT, &MEMORY, |count, memory| memory == Segment::Heap || !count.is_huge());
    rules.allow(&PROMISE, &COUNT, |it, count| it != Promise::Remote || !count.is_huge());
    rules.allow(&PROMISE, &OP, |it, op| it != Promise::Remote || op.reduction() != Reduction::NoOp);
    rules.allow(&PROMISE, &MEMORY, |it, memory| it != Promise::Remote || memory == Segment::Heap);
    rules.allow(&PROMISE, &TARGET, |it, target| it != Promise::Remote || target == Target::Other);

    rules.allow(&TEST, &COUNT, |test, count| {
        test == Single || count != Count::ALL[0] && !count.is_huge()
    });
    rules.allow(&TEST, &OP, |test, op| match test {
        // A fence orders no fetch.
        Ordering => !op.fetches(),
        Contention => {
            op.reduction() == Reduction::Sum || matches!(op, Routine::Swap | Routine::CompareSwap)
        }
        _ => true,
    });
    rules.allow(&TEST, &DATATYPE, |test, it| match test {
        Single => true,
        Wait => it.has_wait(),
        _ => ["int", "long", "uint", "ulonglong"].contains(&it.word),
    });

    rules.together(&[&OP, &DATATYPE, &CTX]);
    rules.together(&[&OP, &SYNC, &PROMISE]);
    rules.together(&[&DATATYPE, &WAITING, &COMPARISON]);
}
