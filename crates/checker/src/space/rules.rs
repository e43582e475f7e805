//! This module lets a program declare which test cases are legal, and which combinations of values
//! deserve more than pairwise coverage.
//!
//! Every legality rule relates exactly two dimensions, which keeps constraint propagation cheap.
//!
//! A *dimension* is one parameter of a test case, such as the operation. *Pairwise coverage* means
//! that every legal pair of values of two dimensions occurs in at least one selected case.

use super::constraints::{CodePath, Constraint, Interaction, Restriction, Space, TEST};
use super::{AnyDimension, Dimension, IndexedDimension, Region, Selector, ValueSet, WrittenTest};
use bench_core::{AnyAxis, Params, Result};

/// Adds a program's rules to its space of test cases.
pub struct Rules<'a> {
    space: &'a mut Space,
    /// The tests that state their own parameters. Rules about the test leave them unrestricted.
    written_tests: ValueSet,
}

impl Space {
    /// With `defaults_only`, a dimension whose option was not used has only its default value.
    pub fn new(
        base: &Params,
        dimensions: Vec<IndexedDimension>,
        written_tests: &[&WrittenTest],
        declare_rules: impl FnOnce(&mut Rules),
        defaults_only: bool,
    ) -> Result<Self> {
        let mut space = Self {
            base: base.clone(),
            constraints: vec![Vec::new(); dimensions.len()],
            preconditions: vec![Vec::new(); dimensions.len()],
            interactions: Vec::new(),
            same_code_path: Vec::new(),
            builds_on: vec![Vec::new(); dimensions[TEST].value_count()],
            requested: Region::EMPTY,
            defaults_only,
            dimensions,
        };
        let mut rules = Rules { space: &mut space, written_tests: ValueSet::EMPTY };
        rules.add_written_tests(written_tests);
        declare_rules(&mut rules);
        space.requested = space.requested_region()?;
        Ok(space)
    }
}

impl Rules<'_> {
    /// Allows only the pairs of values for which `is_legal` is true.
    pub fn allow<A: Copy + Send + Sync, B: Copy + Send + Sync>(
        &mut self,
        first: &Dimension<A>,
        second: &Dimension<B>,
        is_legal: impl Fn(A, B) -> bool,
    ) {
        let request = &*self.space.base.request;
        let mut allowed = Vec::new();
        for first_value in first.values(request) {
            allowed.push(second.select(request, |value| is_legal(first_value, value)));
        }
        let first = self.index_of(&first.axis);
        if first == TEST {
            for test in self.written_tests.iter() {
                allowed[test as usize] = ValueSet::ANY;
            }
        }
        self.constrain(first, self.index_of(&second.axis), allowed);
    }

    /// Declares that the `dependents` apply only to cases in which the value of `controller`
    /// satisfies `applies`. In other cases they have their default values.
    pub fn only_if<T: Copy + Send + Sync>(
        &mut self,
        dependents: &[&dyn AnyDimension],
        controller: &Dimension<T>,
        applies: impl Fn(T) -> bool,
    ) {
        let mut precondition = self.restriction(controller, applies);
        if precondition.dimension == TEST {
            precondition.values = precondition.values | self.written_tests;
        }
        let controller_values = self.space.dimensions[precondition.dimension].all_values();
        for dependent in dependents {
            let dependent = self.index_of(dependent.axis());
            let default = ValueSet::only(self.space.dimensions[dependent].default);
            let allowed = controller_values.iter().map(|value| {
                if precondition.values.contains(value) { ValueSet::ANY } else { default }
            });
            self.constrain(precondition.dimension, dependent, allowed.collect());
            self.space.preconditions[dependent].push(precondition);
        }
    }

    /// Asks the selection to cover, in each test, every legal combination of these dimensions'
    /// values that have `Coverage::Full`.
    pub fn cover_combinations(&mut self, dimensions: &[&dyn AnyDimension]) -> &mut Self {
        let mut indices = vec![TEST];
        indices.extend(dimensions.iter().map(|dimension| self.index_of(dimension.axis())));
        self.space.interactions.push(Interaction {
            dimensions: indices,
            restrictions: Vec::new(),
            is_plain: false,
        });
        self
    }

    /// Adds a dimension to the preceding `cover_combinations`, with only the values for which
    /// `is_chosen` is true.
    pub fn with_values<T: Copy + Send + Sync>(
        &mut self,
        dimension: &Dimension<T>,
        is_chosen: impl Fn(T) -> bool,
    ) -> &mut Self {
        let restriction = self.restriction(dimension, is_chosen);
        let interactions = &mut self.space.interactions;
        let interaction = interactions.last_mut().expect("`cover_combinations` is called first");
        interaction.dimensions.push(restriction.dimension);
        interaction.restrictions.push(restriction);
        self
    }

    /// Makes the preceding `cover_combinations` count only the cases in which every other dimension has
    /// its default. A library's fast path may be closed to all other cases.
    pub fn in_plain_cases(&mut self) {
        let interaction = self.space.interactions.last_mut();
        interaction.expect("`cover_combinations` is called first").is_plain = true;
    }

    /// Marks values that a library probably handles in the same code as the other values that are
    /// marked with this name, such as a derived origin type and a derived target type. Bugs that differ
    /// only in which of those values triggers them are reported as one finding.
    pub fn same_code_path<T: Copy + Send + Sync>(
        &mut self,
        name: &'static str,
        dimension: &Dimension<T>,
        is_marked: impl Fn(T) -> bool,
    ) {
        let restriction = self.restriction(dimension, is_marked);
        self.space.same_code_path.push(CodePath { name, restriction });
    }

    /// Gives each of these tests only the parameters and values that it states.
    fn add_written_tests(&mut self, tests: &[&WrittenTest]) {
        let space = &mut *self.space;
        let all_tests = space.dimensions[TEST].all_values();
        let test_count = all_tests.len();
        let mut allowed = vec![vec![ValueSet::ANY; test_count]; space.dimensions.len()];
        let mut applies_to = vec![all_tests; space.dimensions.len()];
        for test in tests {
            let index = space.dimensions[TEST].find_value(test.name).expect("the test is a value");
            self.written_tests.insert(index);
            for dimension in space.indices() {
                let default = ValueSet::only(space.dimensions[dimension].default);
                allowed[dimension][index as usize] = default;
                applies_to[dimension].remove(index);
            }
            for parameter in &test.parameters {
                let Restriction { dimension, values } = space.resolve(parameter);
                allowed[dimension][index as usize] = values;
                applies_to[dimension].insert(index);
            }
            let resolve_all = |pattern: &Vec<Selector>| {
                pattern.iter().map(|selector| space.resolve(selector)).collect()
            };
            space.builds_on[index as usize] = test.builds_on.iter().map(resolve_all).collect();
        }
        for (dimension, allowed) in allowed.into_iter().enumerate().skip(TEST + 1) {
            self.constrain(TEST, dimension, allowed);
            let precondition = Restriction { dimension: TEST, values: applies_to[dimension] };
            self.space.preconditions[dimension].push(precondition);
        }
    }

    fn index_of(&self, axis: &dyn AnyAxis) -> usize {
        self.space.find_dimension(axis.key()).expect("a rule names only declared dimensions")
    }

    fn restriction<T: Copy + Send + Sync>(
        &self,
        dimension: &Dimension<T>,
        predicate: impl Fn(T) -> bool,
    ) -> Restriction {
        Restriction {
            dimension: self.index_of(&dimension.axis),
            values: dimension.select(&self.space.base.request, predicate),
        }
    }

    /// Stores a constraint in both directions. `allowed` has, for each value of `first`, the values
    /// that `second` may then have.
    fn constrain(&mut self, first: usize, second: usize, allowed: Vec<ValueSet>) {
        let first_values = self.space.dimensions[first].all_values();
        let mut inverse = Vec::new();
        for second_value in self.space.dimensions[second].all_values().iter() {
            let allows = |&value: &u8| allowed[value as usize].contains(second_value);
            inverse.push(first_values.iter().filter(allows).collect());
        }
        self.space.constraints[second].push(Constraint { other: first, allowed: inverse });
        self.space.constraints[first].push(Constraint { other: second, allowed });
    }
}
