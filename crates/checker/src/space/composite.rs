//! This module relates a test to the simpler tests that it builds on.
//!
//! A *component* of a case is a simpler case that makes some of the same calls. If a component has a
//! bug, the larger case says nothing new. A `Point` is one case, with a value for each dimension.

use super::constraints::Restriction;
use super::{Point, Region, Space, TEST, ValueSet};

/// A dimension and some of its values, by name, as in `op:put,get`. No values stands for all.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Selector {
    pub key: &'static str,
    pub values: Vec<&'static str>,
}

/// A test that states its own parameters and components, and to which a program's rules about tests
/// do not apply.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct WrittenTest {
    pub name: &'static str,
    /// The dimensions that apply to the test, with the values that they may have.
    pub parameters: Vec<Selector>,
    /// The patterns of its components.
    pub builds_on: Vec<Vec<Selector>>,
}

impl Space {
    /// # Panics
    ///
    /// It panics if the selector names a dimension or a value that does not exist.
    pub fn resolve(&self, selector: &Selector) -> Restriction {
        let key = selector.key;
        let index =
            self.find_dimension(key).unwrap_or_else(|| panic!("there is no parameter {key}"));
        let dimension = &self.dimensions[index];
        let find = |&name: &&str| {
            dimension.find_value(name).unwrap_or_else(|| panic!("{key} has no value {name}"))
        };
        let values = if selector.values.is_empty() {
            dimension.all_values()
        } else {
            selector.values.iter().map(find).collect()
        };
        Restriction { dimension: index, values }
    }

    /// Returns the components that a case's test declares. Some may be illegal.
    pub fn declared_components(&self, point: Point) -> Vec<Point> {
        let mut inherited = point;
        // Each test has its own variants.
        if let Some(variant) = self.find_dimension("variant") {
            inherited[variant] = self.dimensions[variant].default;
        }
        let mut components = Vec::new();
        for pattern in &self.builds_on[point[TEST] as usize] {
            let mut points = vec![inherited];
            for restriction in pattern {
                points = points.into_iter().flat_map(|point| vary(point, restriction)).collect();
            }
            points.retain(|component| component[TEST] != point[TEST]);
            components.extend(points.into_iter().map(|point| self.without_inapplicable(point)));
        }
        components
    }

    /// Gives each dimension that does not apply its default value.
    fn without_inapplicable(&self, mut point: Point) -> Point {
        for (index, dimension) in self.dimensions.iter().enumerate() {
            if !self.applies(index, point) {
                point[index] = dimension.default;
            }
        }
        point
    }

    /// Whether a case is legal, and the command line allows it.
    pub fn is_requested(&self, point: Point) -> bool {
        self.requested.contains(point) && self.legal_part(Region::only(point)).is_some()
    }

    /// Sorts cases so that each test comes after the tests that it builds on.
    pub fn sort_by_test(&self, points: &mut [Point]) {
        let tests = self.dimensions[TEST].all_values();
        let depths = Vec::from_iter(tests.iter().map(|test| self.depth(test)));
        points.sort_by_key(|point| (depths[point[TEST] as usize], point[TEST]));
    }

    /// Returns the length of the longest chain of tests below a test.
    fn depth(&self, test: u8) -> usize {
        let mut simpler_tests = ValueSet::EMPTY;
        for restriction in self.builds_on[test as usize].iter().flatten() {
            if restriction.dimension == TEST {
                simpler_tests = simpler_tests | restriction.values;
            }
        }
        simpler_tests.remove(test);
        simpler_tests.iter().map(|simpler| 1 + self.depth(simpler)).max().unwrap_or(0)
    }
}

fn vary(point: Point, restriction: &Restriction) -> impl Iterator<Item = Point> {
    restriction.values.iter().map(move |value| {
        let mut varied = point;
        varied[restriction.dimension] = value;
        varied
    })
}
