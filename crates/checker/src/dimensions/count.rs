//! This module declares the dimension `--count`, which sets how much data an operation moves.
//!
//! A dimension is one parameter of a test case. Each count is divided into equal blocks, between
//! which a non-contiguous datatype leaves gaps. In the largest count, a *run* of adjacent elements
//! shares one value, so that the reference model needs to store only one element for each run.

use crate::script::Element;
use crate::{Coverage, Dimension};
use clap::builder::PossibleValue;

const KIB: usize = 1 << 10;
const MIB: usize = 1 << 20;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Count {
    spelling: &'static str,
    amount: Amount,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
enum Amount {
    /// A fixed number of elements, whatever their size.
    Elements(Blocks),
    /// Exactly this many bytes.
    Bytes(usize),
    /// An odd number of elements that is somewhat more than this many bytes.
    MoreThanBytes(usize),
    /// More bytes than a 32-bit signed integer can count.
    Huge,
}

/// How an operation's elements are divided up if its datatype is not contiguous.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Blocks {
    pub count: usize,
    /// The number of elements in each block.
    pub length: usize,
}

impl Blocks {
    pub fn elements(self) -> usize {
        self.count * self.length
    }
}

impl Count {
    pub const ZERO: Self = Self::in_blocks("0", 0, 1);
    pub const ONE: Self = Self::in_blocks("1", 1, 1);
    pub const DEFAULT: Self = Self::in_blocks("7", 7, 1);
    pub const THOUSANDS: Self = Self::in_blocks("4099", 4099, 1);
    pub const OVER_64_KIB: Self = Self::new("64KiB+", Amount::MoreThanBytes(64 * KIB));

    /// Libraries switch protocols at about these sizes, less the size of their headers.
    const ALL: [Self; 16] = [
        Self::ZERO,
        Self::ONE,
        Self::in_blocks("2", 2, 1),
        Self::DEFAULT,
        Self::in_blocks("33", 11, 3),
        Self::in_blocks("255", 51, 5),
        Self::new("4KiB", Amount::Bytes(4 * KIB)),
        Self::new("8KiB", Amount::Bytes(8 * KIB)),
        Self::new("8KiB+", Amount::MoreThanBytes(8 * KIB)),
        Self::THOUSANDS,
        Self::new("32KiB+", Amount::MoreThanBytes(32 * KIB)),
        Self::new("64KiB", Amount::Bytes(64 * KIB)),
        Self::OVER_64_KIB,
        Self::new("256KiB+", Amount::MoreThanBytes(256 * KIB)),
        Self::new("1MiB+", Amount::MoreThanBytes(MIB)),
        Self::new("2GiB+", Amount::Huge),
    ];

    const fn new(spelling: &'static str, amount: Amount) -> Self {
        Self { spelling, amount }
    }

    const fn in_blocks(spelling: &'static str, count: usize, length: usize) -> Self {
        Self::new(spelling, Amount::Elements(Blocks { count, length }))
    }

    pub fn blocks(self, element: Element) -> Blocks {
        match self.amount {
            Amount::Elements(blocks) => blocks,
            Amount::Bytes(bytes) => Blocks { count: 128, length: bytes / 128 / element.size() },
            Amount::MoreThanBytes(bytes) => {
                // 257 blocks of an odd length hold an odd number of elements.
                let odd_length = (bytes / 256 / element.size()) | 1;
                Blocks { count: 257, length: odd_length }
            }
            Amount::Huge => Blocks { count: 2049, length: self.run_length(element) },
        }
    }

    pub fn elements(self, element: Element) -> usize {
        self.blocks(element).elements()
    }

    /// Returns the value for a script's `run_length`.
    pub fn run_length(self, element: Element) -> usize {
        if self.is_huge() { MIB / element.size() } else { 1 }
    }

    pub fn is_huge(self) -> bool {
        self.amount == Amount::Huge
    }

    /// Whether the count is given in elements. Such a count is a few thousand at most.
    pub fn is_in_elements(self) -> bool {
        matches!(self.amount, Amount::Elements(_))
    }

    fn coverage(self) -> Coverage {
        match self.amount {
            Amount::Elements(Blocks { count: 2..=51, .. }) => Coverage::Full,
            Amount::MoreThanBytes(MIB) | Amount::Huge => Coverage::Isolated,
            _ => Coverage::PairsOnly,
        }
    }
}

impl clap::ValueEnum for Count {
    fn value_variants<'a>() -> &'a [Self] {
        &Self::ALL
    }

    fn to_possible_value(&self) -> Option<PossibleValue> {
        Some(PossibleValue::new(self.spelling))
    }
}

pub const COUNT: Dimension<Count> = Dimension::words(
    "count",
    "Amount of data, in elements (0, 1, 2, 7, 33, 255, 4099) or in bytes (4KiB, 8KiB, 8KiB+, \
     32KiB+, 64KiB, 64KiB+, 256KiB+, 1MiB+, 2GiB+), where + means slightly more",
    Count::DEFAULT,
)
.coverage(Count::coverage)
.phrase("with a count of {}")
.ordered();
