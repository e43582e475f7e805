//! This module lets a program declare which test cases are legal, and which combinations of values
//! deserve more than pairwise coverage.
//!
//! Every legality rule relates exactly two dimensions, which keeps constraint propagation cheap.
//!
//! A *dimension* is one parameter of a test case, such as the operation. *Pairwise coverage* means
//! that every legal pair of values of two dimensions occurs in at least one selected case.

use super::constraints::{Constraint, Interaction, Restriction, Space, TEST};
use super::{AnyDimension, Dimension, Region, ValueSet};
use bench_core::{AnyAxis, Params, Result};

/// Adds a program's rules to its space of test cases.
pub struct Rules<'a> {
    space: &'a mut Space,
}

impl Space {
    /// With `defaults_only`, a dimension whose option was not used has only its default value.
    pub fn new(
        base: &Params,
        dimensions: &[&dyn AnyDimension],
        declare_rules: impl FnOnce(&mut Rules),
        defaults_only: bool,
    ) -> Result<Self> {
        let mut space = Self {
            base: base.clone(),
            dimensions: dimensions.iter().map(|dimension| dimension.indexed(base)).collect(),
            constraints: vec![Vec::new(); dimensions.len()],
            preconditions: vec![Vec::new(); dimensions.len()],
            interactions: Vec::new(),
            same_code_path: Vec::new(),
            requested: Region::EMPTY,
        };
        declare_rules(&mut Rules { space: &mut space });
        space.requested = space.requested_region(defaults_only)?;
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
        self.constrain(self.index_of(&first.axis), self.index_of(&second.axis), allowed);
    }

    /// Declares that the `dependents` apply only to cases in which the value of `controller`
    /// satisfies `applies`. In other cases they have their default values.
    pub fn only_if<T: Copy + Send + Sync>(
        &mut self,
        dependents: &[&dyn AnyDimension],
        controller: &Dimension<T>,
        applies: impl Fn(T) -> bool,
    ) {
        let precondition = self.restriction(controller, applies);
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
        self.space.interactions.push(Interaction { dimensions: indices, restrictions: Vec::new() });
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

    /// Marks values that a library probably handles in the same code as the other marked values,
    /// such as a derived origin type and a derived target type. Bugs that differ only in which of
    /// the marked values triggers them are reported as one finding.
    pub fn same_code_path<T: Copy + Send + Sync>(
        &mut self,
        dimension: &Dimension<T>,
        is_marked: impl Fn(T) -> bool,
    ) {
        let restriction = self.restriction(dimension, is_marked);
        self.space.same_code_path.push(restriction);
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
