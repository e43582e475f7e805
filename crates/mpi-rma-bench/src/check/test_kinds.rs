//! This module declares the parameter that chooses a case's kind of test program, and the one that
//! chooses among the forms of a test in C.

use super::c_tests::TESTS;
use checker::c_tests::{CTest, Variant, variant_dimension, variants_of};
use checker::{Coverage, Dimension};
use clap::builder::PossibleValue;
use std::sync::LazyLock;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Test {
    Single,
    Ordering,
    Contention,
    Mixed,
    Exclusion,
    Random,
    /// A test that is written in C.
    C(&'static CTest),
}

const SCRIPTED: [(Test, &str); 6] = [
    (Test::Single, "single"),
    (Test::Ordering, "ordering"),
    (Test::Contention, "contention"),
    (Test::Mixed, "mixed"),
    (Test::Exclusion, "exclusion"),
    (Test::Random, "random"),
];

impl clap::ValueEnum for Test {
    fn value_variants<'a>() -> &'a [Self] {
        static ALL: LazyLock<Vec<Test>> = LazyLock::new(|| {
            SCRIPTED.iter().map(|&(test, _)| test).chain(TESTS.iter().map(Test::C)).collect()
        });
        &ALL
    }

    fn to_possible_value(&self) -> Option<PossibleValue> {
        if let Self::C(test) = self {
            return Some(PossibleValue::new(test.name));
        }
        let (_, name) = SCRIPTED.iter().find(|(test, _)| test == self)?;
        Some(PossibleValue::new(name))
    }
}

pub const TEST: Dimension<Test> = Dimension::words(
    "test",
    "Kinds of test program: single, ordering, contention, mixed, exclusion, random, and the tests in \
     C that --list shows",
    Test::Single,
)
.main()
.coverage(|test| if test == Test::Random { Coverage::Unselected } else { Coverage::Full })
.label(|test| match test {
    // A test that has an operation continues a title that starts with the operation.
    Test::Single => "".into(),
    Test::Ordering => "in a series of accumulates".into(),
    Test::Contention => "under contention".into(),
    Test::Mixed => "Different atomic operations on one element".into(),
    Test::Exclusion => "Mutual exclusion by a lock".into(),
    Test::Random => "A random program".into(),
    Test::C(test) => test.title().into(),
});

pub const VARIANT: Dimension<Variant> =
    variant_dimension(|_| variants_of(TESTS.iter().flat_map(CTest::variants)));
