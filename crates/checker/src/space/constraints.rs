//! This module finds legal test cases. It treats the space as a binary constraint satisfaction
//! problem, and prunes illegal values by arc consistency (the AC-3 algorithm).
//!
//! A *dimension* is one parameter of a test case, and the *space* is the set of all cases. A
//! `Point` is one case, as the index of its value in each dimension. A `Region` is a set of cases,
//! given by a set of values for each dimension. A dimension *applies* to a case if it has a meaning
//! there, as the reduction has for an accumulate but not for a put.

use super::points::DimensionSet;
use super::{AnyDimension, Coverage, IndexedDimension, Point, Region, ValueSet};
use bench_core::{Error, Params, Result};
use itertools::Itertools;
use std::ops::Range;

/// The index of the dimension that selects the kind of test program.
pub const TEST: usize = 0;

/// The index of the dimension that selects the operation.
pub const OP: usize = 1;

/// A subset of one dimension's values.
#[derive(Clone, Copy)]
pub struct Restriction {
    pub dimension: usize,
    pub values: ValueSet,
}

/// Values of one dimension that lead into a part of the library, such as its code for derived types.
#[derive(Clone, Copy)]
pub struct CodePath {
    pub name: &'static str,
    pub restriction: Restriction,
}

/// How the value of one dimension limits the values of another.
#[derive(Clone)]
pub(super) struct Constraint {
    pub other: usize,
    /// For each value of the first dimension, the values that `other` may have.
    pub allowed: Vec<ValueSet>,
}

/// Dimensions whose combinations of values must all be covered.
pub(super) struct Interaction {
    pub dimensions: Vec<usize>,
    /// The values to cover of some of the dimensions. The others use those with full coverage.
    pub restrictions: Vec<Restriction>,
    /// Whether all other dimensions must have their default values.
    pub is_plain: bool,
}

/// All test cases of one program, and the rules that say which are legal.
pub struct Space {
    /// A case that has the run's settings, and no value for any dimension.
    pub base: Params,
    pub dimensions: Vec<IndexedDimension>,
    /// For each dimension, the constraints that it puts on other dimensions.
    pub(super) constraints: Vec<Vec<Constraint>>,
    /// For each dimension, the values that other dimensions must have for it to apply.
    pub(super) preconditions: Vec<Vec<Restriction>>,
    pub(super) interactions: Vec<Interaction>,
    /// The values that `Rules::same_code_path` marked.
    pub same_code_path: Vec<CodePath>,
    /// For each test, the patterns of the simpler cases that it builds on. Each pattern sets some
    /// dimensions, and takes the others from the test's own case.
    pub(super) builds_on: Vec<Vec<Vec<Restriction>>>,
    /// The cases that the command line allows.
    pub requested: Region,
    /// Whether a dimension whose option was not used has only its default value.
    pub defaults_only: bool,
}

impl Space {
    /// Returns the legal cases that the command line allows.
    pub(super) fn requested_region(&self) -> Result<Region> {
        let mut region = Region::only(Point::default());
        for (index, dimension) in self.dimensions.iter().enumerate() {
            region[index] = dimension.requested_values(self.defaults_only)?;
        }
        // A user who gives --op without --test means only the tests that have an operation.
        let is_given = |index: usize| self.dimensions[index].given.is_some();
        let must_apply: &[usize] = if is_given(OP) && !is_given(TEST) { &[OP] } else { &[] };
        self.legal_part_where_applicable(region, must_apply).ok_or_else(|| {
            let given = self.indices().filter(|&index| is_given(index));
            let options = given.map(|index| self.dimensions[index].option()).join(" and ");
            Error::usage(format!(
                "no legal case has these values of {options}; change or omit one of the options"
            ))
        })
    }

    pub fn find_dimension(&self, key: &str) -> Option<usize> {
        self.dimensions.iter().position(|dimension| dimension.key == key)
    }

    /// Returns the index of one of the program's dimensions.
    pub fn index_of(&self, dimension: &dyn AnyDimension) -> usize {
        self.find_dimension(dimension.axis().key()).expect("the program declares the dimension")
    }

    /// Returns the indices of all dimensions.
    pub fn indices(&self) -> Range<usize> {
        0..self.dimensions.len()
    }

    /// Whether a dimension has any meaning in a case.
    pub fn applies(&self, dimension: usize, point: Point) -> bool {
        let is_met = |needed: &Restriction| needed.values.contains(point[needed.dimension]);
        self.preconditions[dimension].iter().all(is_met)
    }

    /// Returns the requested cases, limited to values with the given levels of coverage. A
    /// dimension that has no such value keeps all its requested values.
    pub fn requested_with(&self, levels: &[Coverage]) -> Region {
        let mut region = self.requested;
        for (index, dimension) in self.dimensions.iter().enumerate() {
            region[index] = region[index].preferring(dimension.values_with(levels));
        }
        region
    }

    /// Removes the values that have become illegal since the `changed` dimensions lost values.
    /// Returns `None` if a dimension has no value left.
    fn propagate(&self, mut region: Region, mut changed: DimensionSet) -> Option<Region> {
        while let Some(dimension) = changed.first() {
            changed.remove(dimension);
            let values = region[dimension as usize];
            if values.is_empty() {
                return None;
            }
            for constraint in &self.constraints[dimension as usize] {
                let mut supported = ValueSet::EMPTY;
                for value in values.iter() {
                    supported = supported | constraint.allowed[value as usize];
                }
                if !region[constraint.other].is_subset_of(supported) {
                    region[constraint.other] = region[constraint.other] & supported;
                    changed.insert(constraint.other as u8);
                }
            }
        }
        Some(region)
    }

    /// Removes from a region the values that the rules exclude.
    pub fn legal_part(&self, region: Region) -> Option<Region> {
        self.propagate(region, self.indices().map(|index| index as u8).collect())
    }

    /// Returns the legal part of a region in which all the given dimensions apply.
    pub fn legal_part_where_applicable(
        &self,
        mut region: Region,
        dimensions: &[usize],
    ) -> Option<Region> {
        for &dimension in dimensions {
            for needed in &self.preconditions[dimension] {
                region[needed.dimension] = region[needed.dimension] & needed.values;
            }
        }
        self.legal_part(region)
    }

    /// Limits one dimension of a legal region to one value.
    pub fn assign(&self, mut region: Region, dimension: usize, value: u8) -> Option<Region> {
        if region[dimension] == ValueSet::only(value) {
            return Some(region);
        }
        region[dimension] = region[dimension] & ValueSet::only(value);
        self.propagate(region, DimensionSet::only(dimension as u8))
    }

    /// Splits legal regions into one part for each value that they have in a dimension.
    pub(super) fn split(
        &self,
        regions: &[Region],
        dimension: usize,
    ) -> impl Iterator<Item = Region> {
        regions.iter().flat_map(move |&region| {
            region[dimension].iter().filter_map(move |value| self.assign(region, dimension, value))
        })
    }

    /// Finds a legal case in a region, one dimension after another. `choose` is given a dimension
    /// and the values that are still possible, and picks that dimension's value.
    pub fn solve(
        &self,
        region: Region,
        mut choose: impl FnMut(usize, &Region) -> Option<u8>,
    ) -> Option<Point> {
        let mut region = self.legal_part(region)?;
        for dimension in self.indices() {
            while region[dimension].len() > 1 {
                let value = choose(dimension, &region)?;
                if let Some(assigned) = self.assign(region, dimension, value) {
                    region = assigned;
                } else {
                    region[dimension].remove(value);
                    region = self.legal_part(region)?;
                }
            }
        }
        Some(region.first_point())
    }

    /// Returns the case in which every dimension has its default value.
    pub fn default_point(&self) -> Point {
        let mut point = Point::default();
        for (index, dimension) in self.dimensions.iter().enumerate() {
            point[index] = dimension.default;
        }
        point
    }

    /// Finds a requested, legal case that has the values of `source` in the `kept` dimensions, and
    /// the values of `background` in as many others as it can.
    pub fn nearest_legal(&self, source: Point, kept: &[usize], background: Point) -> Option<Point> {
        let mut region = self.requested;
        for &index in kept {
            region[index] = region[index] & ValueSet::only(source[index]);
        }
        self.solve(region, |index, possible| {
            let dimension = &self.dimensions[index];
            possible[index]
                .preferring(ValueSet::only(background[index]))
                .preferring(ValueSet::only(dimension.default))
                .preferring(dimension.values_with(&[Coverage::Full]))
                .first()
        })
    }

    pub fn to_params(&self, point: Point) -> Params {
        let mut params = self.base.clone();
        for (index, dimension) in self.dimensions.iter().enumerate() {
            if self.applies(index, point) {
                params = (dimension.write_value)(&params, point[index]);
            }
        }
        params
    }

    /// A dimension that does not apply gets its default value, whatever value `params` has for it.
    pub fn to_point(&self, params: &Params) -> Point {
        let mut point = self.default_point();
        for (index, dimension) in self.dimensions.iter().enumerate() {
            if self.applies(index, point) {
                point[index] = (dimension.read_value)(params);
            }
        }
        point
    }
}
