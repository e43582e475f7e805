//! This module declares the dimensions that the checks of MPI and OpenSHMEM share.
//!
//! A *dimension* is one parameter of a test case. Its `phrase` and `label` describe failing values
//! in the title of a bug report, and its `classes` name values that are likely to fail together.
//! Its `coverage` says how thoroughly the default selection of cases tests each value.

mod count;

pub use count::{Blocks, COUNT, Count};

use crate::{Coverage, Dimension};
use bench_core::{Axis, Params, Request, parse};
use results::Value;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, clap::ValueEnum)]
pub enum Misaligned {
    None,
    Origin,
    Target,
    Both,
}

/// By how many elements an operation's addresses lie past the start of a cache line.
pub struct AlignmentOffsets {
    pub local: usize,
    pub target: usize,
}

impl Misaligned {
    pub fn offsets(self) -> AlignmentOffsets {
        match self {
            Self::None => AlignmentOffsets { local: 0, target: 0 },
            Self::Origin => AlignmentOffsets { local: 1, target: 0 },
            Self::Target => AlignmentOffsets { local: 0, target: 1 },
            Self::Both => AlignmentOffsets { local: 1, target: 3 },
        }
    }

    fn label(self) -> &'static str {
        match self {
            Self::None => "neither address",
            Self::Origin => "the origin address",
            Self::Target => "the target address",
            Self::Both => "both addresses",
        }
    }
}

pub const MISALIGNED: Dimension<Misaligned> = Dimension::words(
    "misaligned",
    "Which addresses are offset from a cache line by an odd number of elements: none, origin, \
     target, both",
    Misaligned::None,
)
.phrase("with {} misaligned")
.label(|misaligned| misaligned.label().into());

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, clap::ValueEnum)]
pub enum Target {
    Other,
    #[value(name = "self")]
    Own,
}

pub const TARGET: Dimension<Target> = Dimension::words(
    "target",
    "Target of rank 0's operations: other (the last rank), self",
    Target::Other,
)
.phrase("on {}")
.label(|target| match target {
    Target::Other => "another rank".into(),
    Target::Own => "its own rank".into(),
});

/// Which completion guarantee a case tests, at the first moment when the standard gives it.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, clap::ValueEnum)]
pub enum Guarantee {
    Local,
    Remote,
    None,
}

pub const GUARANTEE: Dimension<Guarantee> = Dimension::words(
    "promise",
    "Completion guarantee to test as soon as it applies: local (the origin reuses its buffers), \
     remote (the target's memory is read), none (data is checked only at the end)",
    Guarantee::Local,
)
.coverage(|guarantee| match guarantee {
    Guarantee::Local | Guarantee::Remote => Coverage::Full,
    Guarantee::None => Coverage::Unselected,
})
.phrase("when {}")
.label(|guarantee| match guarantee {
    Guarantee::Local => "the origin uses its buffers right after local completion".into(),
    Guarantee::Remote => "the target's memory is read right after remote completion".into(),
    Guarantee::None => "the data is checked only at the end".into(),
})
.classes(&[("the buffers are used right after completion", |guarantee| {
    guarantee != Guarantee::None
})]);

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, clap::ValueEnum)]
pub enum Comparand {
    Equal,
    Unequal,
}

pub const COMPARAND: Dimension<Comparand> = Dimension::words(
    "comparand",
    "Whether the compare value of a compare-and-swap matches the target: equal, unequal",
    Comparand::Equal,
)
.phrase("with an {} compare value");

const THREADS_AXIS: Axis<usize> = Axis::new(
    "threads",
    "Threads per rank in the contention and mixed tests: 1, 2",
    parse::threads,
    Value::from,
)
.default(1);

pub const THREADS: Dimension<usize> = Dimension::new(THREADS_AXIS, |_| vec![1, 2])
    .phrase("with {} per rank")
    .label(|threads| results::units::plural(threads, "thread"));

pub(crate) const PROGRAMS_PER_SEED: u64 = 64;

/// The number of operations in a random program, unless `--length` shortens it.
pub(crate) const MAX_PROGRAM_LENGTH: u64 = 12;

const SEED_AXIS: Axis<u64> =
    Axis::numbers("seed", "Also run 64 random programs for each of these seeds").main().default(1);

/// The most seeds that the command line may give. The dimension's other values are kept free for the
/// seeds that a run with a time budget draws.
const MAX_GIVEN_SEEDS: usize = 64;

pub const SEED: Dimension<u64> = Dimension::numbers(SEED_AXIS, seeds).phrase("of seed {}");

fn seeds(request: &Request) -> Vec<u64> {
    let given = request.given(&SEED_AXIS).unwrap_or(&[1]);
    given.iter().copied().take(MAX_GIVEN_SEEDS).collect()
}

pub const PROGRAM: Dimension<u64> = Dimension::numbers(
    Axis::numbers("program", "Which of a seed's random programs to run: 1 to 64").main().default(1),
    |_| (1..=PROGRAMS_PER_SEED).collect(),
)
.phrase("number {}");

pub const LENGTH: Dimension<u64> = Dimension::numbers(
    Axis::numbers("length", "Stop a random program after this many operations: 1 to 12")
        .default(MAX_PROGRAM_LENGTH),
    |_| (1..=MAX_PROGRAM_LENGTH).collect(),
)
.coverage(|length| if length == MAX_PROGRAM_LENGTH { Coverage::Full } else { Coverage::Unselected })
.phrase("with {} operations")
.ordered();

pub const EARLIER: Dimension<u64> = Dimension::numbers(
    Axis::numbers(
        "earlier",
        "Before the last operation of a random program, issue only the one with this number: 1 to \
         11, or 0 for none, or 12 for all",
    )
    .default(MAX_PROGRAM_LENGTH),
    |_| (0..=MAX_PROGRAM_LENGTH).collect(),
)
.coverage(|kept| if kept == MAX_PROGRAM_LENGTH { Coverage::Full } else { Coverage::Unselected })
.phrase("with earlier operation {}")
.ordered();

/// Returns the number of ranks that a script is built for. It is at least two, because `--list` may
/// run without a launcher.
pub(crate) fn rank_count(params: &Params) -> usize {
    params.request.job.ranks.max(2)
}

pub(crate) fn target_rank(params: &Params) -> usize {
    match TARGET.of(params) {
        Target::Own => 0,
        Target::Other => rank_count(params) - 1,
    }
}
