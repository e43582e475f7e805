//! Reads and prints the extents of a grid or a box, such as `64x64x32`.

use bench_core::parse::{self, List, Parsed};
use itertools::Itertools;
use results::Value;

pub const MAX_DIMS: usize = 3;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Extents {
    /// How many extents were written.
    pub dims: usize,
    /// The first dimension varies fastest. Those that were not written are 1.
    pub lengths: [usize; MAX_DIMS],
}

impl Extents {
    fn parse(text: &str) -> Parsed<Self> {
        let parts = text.split(['x', 'X', '*', '×']).collect_vec();
        if parts.len() > MAX_DIMS {
            return Err(format!("'{text}' has {} dimensions, and the limit is 3", parts.len()));
        }
        let mut lengths = [1; MAX_DIMS];
        for (length, part) in lengths.iter_mut().zip(&parts) {
            *length = parse::positive(part.trim())? as usize;
        }
        Ok(Self { dims: parts.len(), lengths })
    }

    pub fn parse_list(text: &str) -> Parsed<List<Self>> {
        parse::list(text, |item| Ok(vec![Self::parse(item)?]))
    }

    /// Also accepts a range of single numbers, such as `16:256`.
    pub fn parse_list_with_ranges(text: &str) -> Parsed<List<Self>> {
        parse::list(text, |item| {
            if !item.contains(':') {
                return Ok(vec![Self::parse(item)?]);
            }
            let single = |length: u64| Self { dims: 1, lengths: [length as usize, 1, 1] };
            Ok(parse::numbers(item)?.into_iter().map(single).collect())
        })
    }

    /// A single number stands for the same length in each of `dims` dimensions.
    #[must_use]
    pub fn repeated_to(mut self, dims: usize) -> Self {
        if self.dims == 1 {
            let length = self.lengths[0];
            self.lengths[..dims].fill(length);
            self.dims = dims;
        }
        self
    }

    pub fn product(self) -> usize {
        self.lengths.into_iter().fold(1, usize::saturating_mul)
    }

    pub fn record(self) -> Value {
        self.to_string().into()
    }
}

impl std::fmt::Display for Extents {
    fn fmt(&self, out: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        self.lengths[..self.dims].iter().format("x").fmt(out)
    }
}
