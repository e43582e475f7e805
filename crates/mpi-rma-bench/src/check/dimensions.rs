//! This module declares the parameters of an MPI test case. `rules` says which combinations are legal.
//!
//! Each parameter is a *dimension* of the search. Its `phrase` and `label` describe failing values
//! in the title of a bug report, and its `classes` name values that are likely to fail together.
//! Its `coverage` says how thoroughly the default selection of cases tests each value.

use super::calls::reduction_name;
use super::datatypes::{self, PredefinedType};
use super::shape::Shape;
use super::sync_variant::SyncVariant;
use crate::gpu::{self, MemoryKind};
use bench_core::{Axis, Request, parse::word_of};
use checker::dimensions::{COMPARAND, COUNT, GUARANTEE, MISALIGNED, TARGET, THREADS};
use checker::script::{Class, Reduction};
use checker::{AnyDimension, Coverage, Dimension};
use mpi_runtime::{Op, WindowKind};

pub use super::test_kinds::{TEST, Test, VARIANT};

/// The order decides case names, finding ids and the cases that are selected, so it must not change.
pub const ALL: &[&dyn AnyDimension] = &[
    &TEST,
    &OP,
    &SYNC,
    &WINDOW_FLAVOR,
    &REDUCE,
    &ORIGIN_TYPE,
    &TARGET_TYPE,
    &RESULT_TYPE,
    &DATATYPE,
    &COUNT,
    &TARGET,
    &MISALIGNED,
    &GUARANTEE,
    &REQUEST_COMPLETION,
    &COMPARAND,
    &THREADS,
    &ASSERTIONS,
    &EARLY_FREE,
    &DISPLACEMENT_UNIT,
    &ONLY_TARGET_HAS_WINDOW,
    &SHIFTED_WINDOW,
    &DISPLACEMENT,
    &ORIGIN_MEMORY,
    &TARGET_MEMORY,
    &BACKLOG,
    &COMMUNICATOR,
    &VARIANT,
];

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

pub const SYNC: Dimension<SyncVariant> = Dimension::words(
    "sync",
    "Synchronisation: fence, pscw, pscw_test, lock, exclusive, lock_all, flush, flush_all, \
     flush_local, flush_local_all",
    SyncVariant::LockAll,
)
.phrase("under {}")
.label(SyncVariant::label)
.classes(&[
    ("post, start and complete (PSCW)", |sync| {
        matches!(sync, SyncVariant::Pscw | SyncVariant::PscwTest)
    }),
    ("active synchronisation", SyncVariant::is_active),
    ("passive synchronisation", |sync| !sync.is_active()),
    ("MPI_Win_lock and MPI_Win_unlock", |sync| {
        matches!(sync, SyncVariant::Lock | SyncVariant::Exclusive)
    }),
    ("MPI_Win_lock_all", SyncVariant::locks_all),
    ("MPI_Win_lock", |sync| !sync.is_active() && !sync.locks_all()),
]);

/// The function that creates the window. Unlike the benchmarks, the check also offers shared windows.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, clap::ValueEnum)]
pub enum WindowFlavor {
    Allocate,
    Create,
    Dynamic,
    Shared,
}

impl WindowFlavor {
    pub fn window_kind(self) -> WindowKind {
        match self {
            Self::Allocate => WindowKind::Allocate,
            Self::Create => WindowKind::Create,
            Self::Dynamic => WindowKind::Dynamic,
            Self::Shared => WindowKind::Shared,
        }
    }
}

pub const WINDOW_FLAVOR: Dimension<WindowFlavor> = Dimension::words(
    "window_kind",
    "How the window is created: allocate, create, dynamic, shared",
    WindowFlavor::Allocate,
)
.phrase("on {} window")
.label(|flavor| match flavor {
    WindowFlavor::Allocate => "an allocated".into(),
    WindowFlavor::Create => "a created".into(),
    WindowFlavor::Dynamic => "a dynamic".into(),
    WindowFlavor::Shared => "a shared".into(),
});

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, clap::ValueEnum)]
pub enum Communicator {
    World,
    Reversed,
    #[value(name = "self")]
    Own,
    Halves,
}

pub const COMMUNICATOR: Dimension<Communicator> = Dimension::words(
    "communicator",
    "The window's communicator in the tests in C: world, reversed (in order), self, halves (the \
     even and the odd ranks)",
    Communicator::World,
)
.phrase("with {}")
.label(|communicator| match communicator {
    Communicator::World => "MPI_COMM_WORLD".into(),
    Communicator::Reversed => "a communicator in reverse order".into(),
    Communicator::Own => "MPI_COMM_SELF".into(),
    Communicator::Halves => "a communicator of every other rank".into(),
});

const fn shapes(key: &'static str, help: &'static str, phrase: &'static str) -> Dimension<Shape> {
    Dimension::words(key, help, Shape::Contiguous)
        .phrase(phrase)
        .label(|shape| match shape {
            Shape::Reversed => "a reversed vector".into(),
            Shape::Indexed => "an indexed".into(),
            _ => format!("a {}", word_of(&shape)),
        })
        .classes(&[
            ("a non-contiguous", Shape::has_gaps),
            ("a contiguous", |shape| !shape.has_gaps()),
            ("a derived", |shape| shape != Shape::Contiguous),
            ("a vector", |shape| matches!(shape, Shape::Vector | Shape::Reversed)),
        ])
}

pub const ORIGIN_TYPE: Dimension<Shape> = shapes(
    "origin_type",
    "Layout of the origin datatype: contiguous, wrapped, gapless, vector, reversed, indexed, \
     subarray, struct, resized",
    "with {} origin type",
);

pub const TARGET_TYPE: Dimension<Shape> = shapes(
    "target_type",
    "Layout of the target datatype; takes the same values as --origin-type",
    "with {} target type",
);

pub const RESULT_TYPE: Dimension<Shape> = shapes(
    "result_type",
    "Layout of the result datatype; takes the same values as --origin-type",
    "with {} result type",
);

pub const REDUCE: Dimension<Reduction> = Dimension::words(
    "reduce",
    "Reductions: replace, no_op, sum, prod, min, max, band, bor, bxor, land, lor, lxor, minloc, \
     maxloc",
    Reduction::Replace,
)
.phrase("with {}")
.label(reduction_name)
.classes(&[("MPI_MINLOC or MPI_MAXLOC", |reduction| {
    matches!(reduction, Reduction::Minloc | Reduction::Maxloc)
})]);

pub const DATATYPE: Dimension<PredefinedType> = Dimension::words(
    "datatype",
    "Predefined datatypes, such as int, ulong, int8, byte, double, float_complex or 2int",
    datatypes::INT,
)
.phrase("on {}")
.label(PredefinedType::name)
.classes(&[
    ("1-byte types", |datatype| datatype.element.size() == 1),
    ("2-byte types", |datatype| datatype.element.size() == 2),
    ("4-byte types", |datatype| datatype.element.size() == 4),
    ("8-byte types", |datatype| datatype.element.size() == 8),
    ("types of 1 or 2 bytes", |datatype| datatype.element.size() <= 2),
    ("types of 4 or 8 bytes", |datatype| matches!(datatype.element.size(), 4 | 8)),
    ("integers of 4 or 8 bytes", |datatype| {
        datatype.element.is_integer() && datatype.element.width >= 4
    }),
    ("types of more than a byte", |datatype| datatype.element.size() > 1),
    ("unsigned integers", |datatype| datatype.element.class == Class::Unsigned),
    ("signed integers", |datatype| datatype.element.class == Class::Signed),
    ("integers", |datatype| datatype.element.is_integer()),
    ("floating-point types", |datatype| datatype.element.class == Class::Float),
    ("pairs with padding", PredefinedType::has_padding),
    ("pairs", |datatype| datatype.element.is_pair()),
]);

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, clap::ValueEnum)]
pub enum RequestCompletion {
    Wait,
    Test,
    /// The synchronisation call completes the operation. `MPI_Wait` then only frees the request.
    Sync,
}

pub const REQUEST_COMPLETION: Dimension<RequestCompletion> = Dimension::words(
    "request",
    "What completes a request-based operation: wait, test, sync (the synchronisation call)",
    RequestCompletion::Wait,
)
.phrase("completed by {}")
.label(|completion| match completion {
    RequestCompletion::Wait => "MPI_Wait".into(),
    RequestCompletion::Test => "MPI_Test".into(),
    RequestCompletion::Sync => "the synchronisation call".into(),
});

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, clap::ValueEnum)]
pub enum YesNo {
    No,
    Yes,
}

pub const ASSERTIONS: Dimension<YesNo> = Dimension::words(
    "assertions",
    "Pass assertions such as MPI_MODE_NOCHECK to the synchronisation calls: no, yes",
    YesNo::No,
)
.phrase("{} assertions")
.label(|asserts| match asserts {
    YesNo::No => "without".into(),
    YesNo::Yes => "with".into(),
});

pub const EARLY_FREE: Dimension<YesNo> = Dimension::words(
    "early_free",
    "Free derived datatypes right after the call, before the operation completes: no, yes",
    YesNo::No,
)
.phrase("with types freed {}")
.label(|is_early| match is_early {
    YesNo::No => "at the end".into(),
    YesNo::Yes => "right after the call".into(),
});

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, clap::ValueEnum)]
pub enum DisplacementUnit {
    Element,
    Byte,
}

pub const DISPLACEMENT_UNIT: Dimension<DisplacementUnit> = Dimension::words(
    "unit",
    "The window's displacement unit: element, byte",
    DisplacementUnit::Element,
)
.phrase("with displacements in {}s");

pub const ONLY_TARGET_HAS_WINDOW: Dimension<YesNo> = Dimension::words(
    "lone_window",
    "Give all ranks except the target a window of size 0 and displacement unit 1: no, yes",
    YesNo::No,
)
.phrase("where the other ranks' windows are {}")
.label(|are_empty| match are_empty {
    YesNo::No => "like the target's".into(),
    YesNo::Yes => "empty".into(),
});

pub const SHIFTED_WINDOW: Dimension<YesNo> = Dimension::words(
    "shifted_window",
    "Start the window one element past an aligned address, or give each rank's part of an \
     allocated window one element more than an aligned size: no, yes",
    YesNo::No,
)
.phrase("where {}")
.label(|is_shifted| match is_shifted {
    YesNo::No => "the window is aligned".into(),
    YesNo::Yes => "the window's start or size is one element past an aligned one".into(),
});

pub const BACKLOG: Dimension<YesNo> = Dimension::words(
    "backlog",
    "Send many messages to a sleeping target first, so that the library must queue the operation: \
     no, yes",
    YesNo::No,
)
.label(|has_backlog| match has_backlog {
    YesNo::No => "with no backlog".into(),
    YesNo::Yes => "behind a backlog of messages".into(),
});

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, clap::ValueEnum)]
pub enum Displacement {
    Near,
    Far,
}

pub const DISPLACEMENT: Dimension<Displacement> = Dimension::words(
    "displacement",
    "The target displacement: near (the start of the window), far (past 2^32 bytes)",
    Displacement::Near,
)
.coverage(|displacement| match displacement {
    Displacement::Near => Coverage::Full,
    Displacement::Far => Coverage::Isolated,
})
.phrase("{} 2^32 bytes into the window")
.label(|displacement| match displacement {
    Displacement::Near => "less than".into(),
    Displacement::Far => "more than".into(),
});

/// Returns host memory, and any other kinds of memory that the command line names.
fn memory_kinds(request: &Request, axis: &Axis<MemoryKind>) -> Vec<MemoryKind> {
    let given = request.given(axis).unwrap_or_default();
    let mut kinds = vec![MemoryKind::Host];
    kinds.extend(given.iter().filter(|&&kind| kind != MemoryKind::Host));
    kinds
}

pub const ORIGIN_MEMORY: Dimension<MemoryKind> =
    Dimension::new(gpu::ORIGIN_MEMORY, |request| memory_kinds(request, &gpu::ORIGIN_MEMORY))
        .phrase("from {} memory");

pub const TARGET_MEMORY: Dimension<MemoryKind> =
    Dimension::new(gpu::TARGET_MEMORY, |request| memory_kinds(request, &gpu::TARGET_MEMORY))
        .phrase("with the window in {} memory");
