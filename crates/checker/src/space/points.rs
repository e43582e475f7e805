//! This module represents test cases, and sets of test cases, by the indices of their values.

use std::ops::{BitAnd, BitOr, Index, IndexMut, Sub};

const MAX_DIMENSIONS: usize = 32;

/// A dimension has at most this many values, so that a set of them fits in one integer.
pub const MAX_VALUES: usize = 128;

/// A test case, as the index of its value in each dimension. A dimension that does not apply to the
/// case has its default value.
pub type Point = [u8; MAX_DIMENSIONS];

/// A bit set of value indices of one dimension.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct ValueSet(u128);

/// A bit set of dimension indices.
pub type DimensionSet = ValueSet;

impl ValueSet {
    pub const EMPTY: Self = Self(0);

    /// The set that puts no restriction on a dimension, however many values that has.
    pub const ANY: Self = Self(u128::MAX);

    pub fn only(value: u8) -> Self {
        Self(1 << value)
    }

    pub fn contains(self, value: u8) -> bool {
        self.intersects(Self::only(value))
    }

    pub fn insert(&mut self, value: u8) {
        *self = *self | Self::only(value);
    }

    pub fn remove(&mut self, value: u8) {
        *self = *self - Self::only(value);
    }

    pub fn is_empty(self) -> bool {
        self == Self::EMPTY
    }

    pub fn is_subset_of(self, other: Self) -> bool {
        (self - other).is_empty()
    }

    pub fn intersects(self, other: Self) -> bool {
        !(self & other).is_empty()
    }

    pub fn len(self) -> usize {
        self.0.count_ones() as usize
    }

    pub fn first(self) -> Option<u8> {
        if self.is_empty() { None } else { Some(self.0.trailing_zeros() as u8) }
    }

    /// Returns the values in ascending order.
    pub fn iter(mut self) -> impl Iterator<Item = u8> + Clone {
        std::iter::from_fn(move || {
            let value = self.first()?;
            self.remove(value);
            Some(value)
        })
    }

    /// Returns the values that are also in `preferred`, or all values if none of them is.
    pub fn preferring(self, preferred: Self) -> Self {
        if self.intersects(preferred) { self & preferred } else { self }
    }
}

impl FromIterator<u8> for ValueSet {
    fn from_iter<I: IntoIterator<Item = u8>>(values: I) -> Self {
        let mut set = Self::EMPTY;
        for value in values {
            set.insert(value);
        }
        set
    }
}

impl BitAnd for ValueSet {
    type Output = Self;

    fn bitand(self, other: Self) -> Self {
        Self(self.0 & other.0)
    }
}

impl BitOr for ValueSet {
    type Output = Self;

    fn bitor(self, other: Self) -> Self {
        Self(self.0 | other.0)
    }
}

impl Sub for ValueSet {
    type Output = Self;

    fn sub(self, other: Self) -> Self {
        Self(self.0 & !other.0)
    }
}

/// A set of test cases: the Cartesian product of one set of values for each dimension.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Region([ValueSet; MAX_DIMENSIONS]);

impl Region {
    pub const EMPTY: Self = Self([ValueSet::EMPTY; MAX_DIMENSIONS]);
    pub const EVERYTHING: Self = Self([ValueSet::ANY; MAX_DIMENSIONS]);

    pub fn only(point: Point) -> Self {
        Self(point.map(ValueSet::only))
    }

    pub fn contains(&self, point: Point) -> bool {
        self.0.iter().zip(point).all(|(values, value)| values.contains(value))
    }

    /// Grows the region until it contains the point.
    pub fn extend_to(&mut self, point: Point) {
        for (values, value) in self.0.iter_mut().zip(point) {
            values.insert(value);
        }
    }

    /// Returns the point that has the lowest value in each dimension.
    pub fn first_point(&self) -> Point {
        self.0.map(|values| values.first().unwrap_or(0))
    }
}

impl Index<usize> for Region {
    type Output = ValueSet;

    fn index(&self, dimension: usize) -> &ValueSet {
        &self.0[dimension]
    }
}

impl IndexMut<usize> for Region {
    fn index_mut(&mut self, dimension: usize) -> &mut ValueSet {
        &mut self.0[dimension]
    }
}
