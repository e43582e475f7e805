//! The space of MPI's cases, and the standard's rules about which are legal.

use super::datatypes::{self, Datatype};
use super::shape::Shape;
use crate::gpu::MemoryKind;
use bench_core::{Axis, Request as Asked, parse::word_of};
use checker::dimensions::*;
use checker::script::{Class, Reduction};
use checker::{AnyDimension, Dimension, Frequency, Rules};
use mpi_runtime::Op;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, clap::ValueEnum)]
pub enum Test {
    Single,
    Ordering,
    Contention,
    Mixed,
    Exclusion,
    Random,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, clap::ValueEnum)]
#[value(rename_all = "snake_case")]
pub enum Sync {
    Fence,
    Pscw,
    PscwTest,
    Lock,
    Exclusive,
    LockAll,
    Flush,
    FlushAll,
    FlushLocal,
    FlushLocalAll,
}

impl Sync {
    pub fn is_active(self) -> bool {
        matches!(self, Self::Fence | Self::Pscw | Self::PscwTest)
    }

    pub fn locks_all(self) -> bool {
        matches!(self, Self::LockAll | Self::FlushAll | Self::FlushLocalAll)
    }

    pub fn is_local(self) -> bool {
        matches!(self, Self::FlushLocal | Self::FlushLocalAll)
    }

    pub fn flushes(self) -> bool {
        self.is_local() || matches!(self, Self::Flush | Self::FlushAll)
    }

    fn label(self) -> String {
        match self {
            Self::Pscw => "PSCW with MPI_Win_wait".to_owned(),
            Self::PscwTest => "PSCW with MPI_Win_test".to_owned(),
            Self::Lock => "a shared MPI_Win_lock".to_owned(),
            Self::Exclusive => "an exclusive MPI_Win_lock".to_owned(),
            _ => format!("MPI_Win_{}", word_of(&self)),
        }
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, clap::ValueEnum)]
pub enum Kind {
    Allocate,
    Create,
    Dynamic,
    Shared,
}

/// How a request is completed.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, clap::ValueEnum)]
pub enum Request {
    Wait,
    Test,
    /// By the synchronisation, before `MPI_Wait` frees it.
    Sync,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, clap::ValueEnum)]
pub enum Answer {
    No,
    Yes,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, clap::ValueEnum)]
pub enum Unit {
    Element,
    Byte,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, clap::ValueEnum)]
pub enum Displacement {
    Near,
    Far,
}

pub const TEST: Dimension<Test> = Dimension::words(
    "test",
    "Kinds of program: single, ordering, contention, mixed, exclusion, random",
    Test::Single,
)
.main()
.frequency(|test| if test == Test::Random { Frequency::Unswept } else { Frequency::Usual })
.label(|test| {
    let (ordering, mixed) = ("in a series of accumulates", "Different atomic calls on one element");
    ["", ordering, "under contention", mixed, "Exclusion by a lock", "A random program"]
        [test as usize]
        .into()
});

pub const OP: Dimension<Op> = Dimension::words(
    "op",
    "Operations: put, get, acc, gacc, fop, cas, rput, rget, racc, rgacc",
    Op::Put,
)
.main()
.label(|op| op.function().into())
.classes(&[
    ("A request-based operation", Op::has_request),
    ("An operation without a request", |op| !op.has_request()),
    ("An accumulate", Op::reduces),
    ("An accumulate of several elements", |op| op.reduces() && op != Op::Fop),
]);

pub const SYNC: Dimension<Sync> = Dimension::words("sync", "Synchronisation: fence, pscw, pscw_test, lock, exclusive, lock_all, flush, flush_all, flush_local, flush_local_all", Sync::LockAll)
    .phrase("under {}")
    .label(Sync::label)
    .classes(&[
        ("post, start and complete (PSCW)", |it| matches!(it, Sync::Pscw | Sync::PscwTest)),
        ("active synchronisation", Sync::is_active),
        ("passive synchronisation", |it| !it.is_active()),
        ("MPI_Win_lock and MPI_Win_unlock", |it| matches!(it, Sync::Lock | Sync::Exclusive)),
        ("MPI_Win_lock_all", Sync::locks_all),
        ("MPI_Win_lock", |it| !it.is_active() && !it.locks_all()),
    ]);

pub const KIND: Dimension<Kind> = Dimension::words(
    "window_kind",
    "How the window is made: allocate, create, dynamic, shared",
    Kind::Allocate,
)
.phrase("on {} window")
.label(|kind| ["an allocated", "a created", "a dynamic", "a shared"][kind as usize].into());

const fn shapes(key: &'static str, help: &'static str, phrase: &'static str) -> Dimension<Shape> {
    Dimension::words(key, help, Shape::Contiguous)
        .phrase(phrase)
        .label(|shape| {
            if shape == Shape::Reversed { "a reversed vector".into() } else { a(&word_of(&shape)) }
        })
        .classes(&[
            ("a non-contiguous", Shape::has_gaps),
            ("a contiguous", |it| !it.has_gaps()),
            ("a derived", |it| it != Shape::Contiguous),
            ("a vector", |it| matches!(it, Shape::Vector | Shape::Reversed)),
        ])
}

pub const ORIGIN_TYPE: Dimension<Shape> = shapes(
    "origin_type",
    "The origin's shape: contiguous, wrapped, gapless, vector, reversed, indexed, subarray, struct, resized",
    "with {} origin type",
);
pub const TARGET_TYPE: Dimension<Shape> =
    shapes("target_type", "The target's shape", "with {} target type");
pub const RESULT_TYPE: Dimension<Shape> =
    shapes("result_type", "The result's shape", "with {} result type");

pub const REDUCE: Dimension<Reduction> = Dimension::words("reduce", "Reductions: replace, no_op, sum, prod, min, max, band, bor, bxor, land, lor, lxor, minloc, maxloc", Reduction::Replace)
    .phrase("with {}")
    .label(reduction_name);

pub fn reduction_name(reduction: Reduction) -> String {
    format!("MPI_{}", word_of(&reduction).to_uppercase())
}

pub const DATATYPE: Dimension<Datatype> = Dimension::words(
    "datatype",
    "Predefined types, such as int, ulong, int8, byte, double, float_complex or 2int",
    datatypes::INT,
)
.phrase("on {}")
.label(Datatype::name)
.classes(&[
    ("1-byte types", |it| it.element.size() == 1),
    ("2-byte types", |it| it.element.size() == 2),
    ("4-byte types", |it| it.element.size() == 4),
    ("8-byte types", |it| it.element.size() == 8),
    ("types of 1 or 2 bytes", |it| it.element.size() <= 2),
    ("types of 4 or 8 bytes", |it| matches!(it.element.size(), 4 | 8)),
    ("integers of 4 or 8 bytes", |it| it.element.is_integer() && it.element.width >= 4),
    ("types of more than a byte", |it| it.element.size() > 1),
    ("unsigned integers", |it| it.element.class == Class::Unsigned),
    ("signed integers", |it| it.element.class == Class::Signed),
    ("integers", |it| it.element.is_integer()),
    ("floating-point types", |it| it.element.class == Class::Float),
    ("pairs with padding", Datatype::has_padding),
    ("pairs", |it| it.element.is_pair()),
]);

pub const REQUEST: Dimension<Request> =
    Dimension::words("request", "What completes a request: wait, test, sync", Request::Wait)
        .phrase("completed by {}")
        .label(|it| ["MPI_Wait", "MPI_Test", "the synchronisation"][it as usize].into());

pub const ASSERTIONS: Dimension<Answer> = Dimension::words(
    "assertions",
    "Whether the synchronisation asserts what it may: no, yes",
    Answer::No,
)
.phrase("{} assertions")
.label(|it| ["without", "with"][it as usize].into());

pub const EARLY_FREE: Dimension<Answer> = Dimension::words(
    "early_free",
    "Whether derived types are freed right after the call: no, yes",
    Answer::No,
)
.phrase("with types freed {}")
.label(|it| ["at the end", "right after the call"][it as usize].into());

pub const UNIT: Dimension<Unit> =
    Dimension::words("unit", "The unit of displacement: element, byte", Unit::Element)
        .phrase("with displacements in {}s");

pub const LONE_WINDOW: Dimension<Answer> = Dimension::words(
    "lone_window",
    "Whether only the target's window has a size, and a unit: no, yes",
    Answer::No,
)
.phrase("where the other ranks' windows are {}")
.label(|it| ["like the target's", "empty"][it as usize].into());

pub const SHIFTED_WINDOW: Dimension<Answer> = Dimension::words(
    "shifted_window",
    "Whether a created or dynamic window starts one element into its memory: no, yes",
    Answer::No,
)
.phrase("where the window starts {}")
.label(|it| ["at an aligned address", "one element past an aligned address"][it as usize].into());

pub const BACKLOG: Dimension<Answer> = Dimension::words(
    "backlog",
    "Whether the operation follows many messages that a pausing target has yet to take: no, yes",
    Answer::No,
)
.phrase("{}")
.label(|it| ["with no backlog", "behind a backlog of messages"][it as usize].into());

pub const DISPLACEMENT: Dimension<Displacement> = Dimension::words(
    "displacement",
    "Where the target lies in its window: near, or far (past 2^32 bytes)",
    Displacement::Near,
)
.frequency(|it| if it == Displacement::Far { Frequency::Rare } else { Frequency::Usual })
.phrase("{} 2^32 bytes into the window")
.label(|it| ["less than", "more than"][it as usize].into());

/// The host's, and any that the command line names.
fn memories(request: &Asked, axis: &Axis<MemoryKind>) -> Vec<MemoryKind> {
    let given = request.given(axis).unwrap_or_default().iter().copied();
    [MemoryKind::Host].into_iter().chain(given.filter(|&it| it != MemoryKind::Host)).collect()
}

pub const ORIGIN_MEMORY: Dimension<MemoryKind> =
    Dimension::new(crate::gpu::ORIGIN_MEMORY, |it| memories(it, &crate::gpu::ORIGIN_MEMORY))
        .phrase("from {} memory");

pub const TARGET_MEMORY: Dimension<MemoryKind> =
    Dimension::new(crate::gpu::TARGET_MEMORY, |it| memories(it, &crate::gpu::TARGET_MEMORY))
        .phrase("with the window in {} memory");

pub const ALL: &[&dyn AnyDimension] = &[
    &TEST,
    &OP,
    &SYNC,
    &KIND,
    &REDUCE,
    &ORIGIN_TYPE,
    &TARGET_TYPE,
    &RESULT_TYPE,
    &DATATYPE,
    &COUNT,
    &TARGET,
    &MISALIGNED,
    &PROMISE,
    &REQUEST,
    &COMPARAND,
    &THREADS,
    &ASSERTIONS,
    &EARLY_FREE,
    &UNIT,
    &LONE_WINDOW,
    &SHIFTED_WINDOW,
    &DISPLACEMENT,
    &ORIGIN_MEMORY,
    &TARGET_MEMORY,
    &BACKLOG,
];

pub fn allows_sync(op: Op, sync: Sync) -> bool {
    !(op.has_request() && sync.is_active())
}

pub fn allows_datatype(op: Op, datatype: Datatype) -> bool {
    op != Op::Cas || datatype.has_compare_and_swap()
}

pub fn allows_reduction(op: Op, reduction: Reduction) -> bool {
    reduction != Reduction::NoOp || op.buffers()[1]
}

pub fn suits(reduction: Reduction, datatype: Datatype) -> bool {
    let is_logical = matches!(reduction, Reduction::Land | Reduction::Lor | Reduction::Lxor);
    reduction.suits(datatype.element) && !(is_logical && datatype.is_address())
}

pub fn rules(rules: &mut Rules) {
    use Test::*;
    let among = |tests: &'static [Test]| move |test| tests.contains(&test);
    rules.only_if(&[&SEED, &PROGRAM, &LENGTH], &TEST, among(&[Random]));
    rules.only_if(&[&SYNC, &KIND, &DATATYPE, &TARGET], &TEST, |test| test != Random);
    rules.only_if(&[&OP], &TEST, among(&[Single, Ordering, Contention]));
    rules.only_if(&[&REDUCE], &TEST, among(&[Single, Contention]));
    rules.only_if(&[&COUNT, &TARGET_TYPE], &TEST, among(&[Single, Ordering]));
    rules.only_if(&[&THREADS], &TEST, among(&[Contention, Mixed]));
    rules.only_if(
        &[&ORIGIN_TYPE, &RESULT_TYPE, &MISALIGNED, &PROMISE, &REQUEST, &SHIFTED_WINDOW, &BACKLOG],
        &TEST,
        among(&[Single]),
    );
    rules.only_if(
        &[&COMPARAND, &ASSERTIONS, &EARLY_FREE, &UNIT, &LONE_WINDOW, &DISPLACEMENT],
        &TEST,
        among(&[Single]),
    );

    rules.only_if(&[&REDUCE], &OP, Op::reduces);
    rules.only_if(&[&COUNT, &ORIGIN_TYPE, &TARGET_TYPE, &EARLY_FREE], &OP, |op| {
        !op.moves_one_element()
    });
    rules.only_if(&[&RESULT_TYPE], &OP, |op| op.plain() == Op::Gacc);
    rules.only_if(&[&REQUEST], &OP, Op::has_request);
    rules.only_if(&[&COMPARAND], &OP, |op| op == Op::Cas);
    rules.only_if(&[&ORIGIN_TYPE], &REDUCE, |reduction| reduction != Reduction::NoOp);
    rules.only_if(&[&UNIT], &KIND, |kind| kind != Kind::Dynamic);
    rules.only_if(&[&SHIFTED_WINDOW], &KIND, |kind| matches!(kind, Kind::Create | Kind::Dynamic));
    rules.only_if(&[&SHIFTED_WINDOW], &TARGET_MEMORY, |memory| memory == MemoryKind::Host);

    // Each backlog costs a pause, so it is left out where it would show nothing new.
    rules.only_if(&[&BACKLOG], &TARGET, |target| target == Target::Other);
    rules.only_if(&[&BACKLOG], &PROMISE, |promise| promise != Promise::Remote);
    rules.only_if(&[&BACKLOG], &DATATYPE, |datatype| datatype == datatypes::INT);

    rules.allow(&ORIGIN_MEMORY, &TARGET_MEMORY, crate::gpu::can_be_combined);
    rules.allow(&TARGET_MEMORY, &KIND, |memory, kind| {
        memory == MemoryKind::Host || matches!(kind, Kind::Create | Kind::Dynamic)
    });
    rules.allow(&OP, &SYNC, allows_sync);
    rules.allow(&OP, &REDUCE, allows_reduction);
    rules.allow(&OP, &DATATYPE, allows_datatype);
    rules.allow(&REDUCE, &DATATYPE, suits);
    for shape in [&ORIGIN_TYPE, &TARGET_TYPE, &RESULT_TYPE] {
        // The standard leaves open whether a type that is made of pairs may be accumulated.
        rules.allow(shape, &DATATYPE, |shape, it| {
            shape == Shape::Contiguous || !it.element.is_pair()
        });
        rules.allow(shape, &COUNT, |shape, count| shape == Shape::Contiguous || !count.is_huge());
        rules.alike(shape, |shape| shape != Shape::Contiguous);
    }
    rules.alike(&DATATYPE, Datatype::has_padding);
    rules.allow(&COUNT, &MISALIGNED, |count, it| it == Misaligned::None || !count.is_huge());
    rules.allow(&PROMISE, &OP, |it, op| it != Promise::Remote || op.plain() != Op::Get);
    rules.allow(&PROMISE, &SYNC, |it, sync| it != Promise::Remote || !sync.is_local());
    rules.allow(&PROMISE, &TARGET, |it, target| it != Promise::Remote || target == Target::Other);

    rules.allow(&TEST, &DATATYPE, |test, datatype| test == Single || datatype.counts());
    rules.allow(&TEST, &COUNT, |test, count| {
        test == Single || count != Count::ALL[0] && !count.is_huge()
    });
    rules.allow(&TEST, &REDUCE, |test, it| {
        test != Contention || matches!(it, Reduction::Replace | Reduction::Sum)
    });
    rules.allow(&TEST, &OP, |test, op| match test {
        Ordering => op.reduces(),
        Contention => op.reduces() || op == Op::Cas,
        _ => true,
    });
    rules.allow(&TEST, &SYNC, |test, sync| match test {
        Contention | Mixed => !matches!(sync, Sync::Exclusive | Sync::PscwTest),
        Exclusion => matches!(sync, Sync::Exclusive | Sync::Lock | Sync::LockAll),
        _ => true,
    });

    rules.together(&[&OP, &ORIGIN_TYPE, &TARGET_TYPE, &RESULT_TYPE]);
    rules.together(&[&OP, &ORIGIN_TYPE, &TARGET_TYPE]);
    rules.together(&[&OP, &REDUCE, &DATATYPE]);
    rules.together(&[&OP, &KIND, &DATATYPE]);
    rules.together(&[&OP, &SYNC, &PROMISE, &KIND]);
    rules.together(&[&OP, &SYNC, &BACKLOG]);
    // Padded pairs are predefined and yet have gaps, which the protocols for long messages may miss.
    let is_long = |count| ["4099", "64KiB+"].contains(&&*word_of(&count));
    rules.together(&[&OP, &KIND]).and(&DATATYPE, Datatype::has_padding).and(&COUNT, is_long);
}
