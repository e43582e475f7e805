//! This module declares a dimension of the search: a command-line axis, its possible values, how
//! thoroughly each value is tested, and the words that describe it in a finding's title.
//!
//! A *dimension* is one parameter of a test case, such as the operation. An *axis* is the harness's
//! name for an option that takes a list of values. A *finding* is a bug as it is reported.

use super::indexed::{Coverage, IndexedDimension, ValueClass};
use super::points::{MAX_VALUES, ValueSet};
use bench_core::{AnyAxis, Axis, Params, Request, parse};
use clap::ValueEnum;
use std::hash::Hash;

/// A name for several values, such as "unsigned integers", and a test for membership.
type NamedClass<T> = (&'static str, fn(T) -> bool);

/// One parameter of a test case. Declare it as a constant.
///
/// The axis's default should be the simplest value, because a failing case is minimised to the one
/// with the fewest values that are not defaults.
#[derive(Clone, Copy)]
pub struct Dimension<T: 'static> {
    pub axis: Axis<T>,
    values: fn(&Request) -> Vec<T>,
    coverage: fn(T) -> Coverage,
    phrase: &'static str,
    label: Option<fn(T) -> String>,
    classes: &'static [NamedClass<T>],
    is_ordered: bool,
}

impl<T: ValueEnum + Copy + Eq + Hash + Send + Sync> Dimension<T> {
    /// Declares a dimension whose values are the variants of an enum.
    pub const fn words(key: &'static str, help: &'static str, default: T) -> Self {
        let axis = Axis::words(key, help).default(default);
        Self::new(axis, |_| T::value_variants().to_vec())
    }
}

impl Dimension<u64> {
    pub const fn numbers(axis: Axis<u64>, values: fn(&Request) -> Vec<u64>) -> Self {
        Self::new(axis.list(parse::wholes), values)
    }
}

impl<T: Copy + Send + Sync> Dimension<T> {
    pub const fn new(axis: Axis<T>, values: fn(&Request) -> Vec<T>) -> Self {
        Self {
            // The search chooses the values, so the harness must not expand the axis into cases.
            axis: axis.only_if(|_| false),
            values,
            coverage: |_| Coverage::Full,
            phrase: "{}",
            label: None,
            classes: &[],
            is_ordered: false,
        }
    }

    /// Puts the dimension in the name of every case that it applies to, even at its default value.
    pub const fn main(self) -> Self {
        Self { axis: self.axis.main(), ..self }
    }

    pub const fn coverage(self, coverage: fn(T) -> Coverage) -> Self {
        Self { coverage, ..self }
    }

    /// Sets the dimension's part of a finding's title. The labels of the failing values replace `{}`.
    pub const fn phrase(self, phrase: &'static str) -> Self {
        Self { phrase, ..self }
    }

    /// Sets how a title spells a value. The default is the value's spelling on the command line.
    pub const fn label(self, label: fn(T) -> String) -> Self {
        Self { label: Some(label), ..self }
    }

    /// Names sets of values that are likely to fail together.
    pub const fn classes(self, classes: &'static [NamedClass<T>]) -> Self {
        Self { classes, ..self }
    }

    /// Declares that each value makes a larger test case than the value before it.
    pub const fn ordered(self) -> Self {
        Self { is_ordered: true, ..self }
    }

    /// Returns the dimension's value in a case.
    pub fn of(&self, params: &Params) -> T {
        params.get(&self.axis)
    }

    /// Returns a copy of a case in which the dimension has the given value.
    pub fn with(&self, params: &Params, value: T) -> Params {
        params.with(&self.axis, Some(value))
    }

    pub(super) fn values(&self, request: &Request) -> Vec<T> {
        (self.values)(request)
    }

    /// Returns the indices of the values that satisfy a predicate.
    pub(super) fn select(&self, request: &Request, predicate: impl Fn(T) -> bool) -> ValueSet {
        let mut selected = ValueSet::EMPTY;
        for (index, value) in self.values(request).into_iter().enumerate().take(MAX_VALUES) {
            if predicate(value) {
                selected.insert(index as u8);
            }
        }
        selected
    }

    /// Returns a value as it is spelled on the command line and in case names.
    fn spelling(&self, base: &Params, value: T) -> String {
        let params = self.with(base, value);
        let param = params.recorded().find(|param| param.key == self.axis.key());
        param.map(|param| param.value.to_string()).unwrap_or_default()
    }
}

/// A [`Dimension`] with any type of value.
pub trait AnyDimension: Sync {
    fn axis(&self) -> &dyn AnyAxis;

    /// Numbers the dimension's values. `base` is a case that has no value for any dimension.
    fn indexed(&self, base: &Params) -> IndexedDimension;
}

impl<T: Copy + PartialEq + Send + Sync> AnyDimension for Dimension<T> {
    fn axis(&self) -> &dyn AnyAxis {
        &self.axis
    }

    fn indexed(&self, base: &Params) -> IndexedDimension {
        self.indexed_with(base, &[])
    }
}

impl<T: Copy + PartialEq + Send + Sync> Dimension<T> {
    /// Numbers the dimension's own values, and then some more.
    pub(crate) fn indexed_with(&self, base: &Params, more_values: &[T]) -> IndexedDimension {
        let dimension = *self;
        let request = &*base.request;
        let mut values = self.values(request);
        values.extend(more_values);
        let spell_all = |values: &[T]| -> Vec<String> {
            values.iter().map(|&value| self.spelling(base, value)).collect()
        };
        let spellings = spell_all(&values);
        let labels = match self.label {
            Some(label) => values.iter().copied().map(label).collect(),
            None => spellings.clone(),
        };
        let mut classes = Vec::new();
        for &(name, is_member) in self.classes {
            classes.push(ValueClass { name, members: self.select(request, is_member) });
        }
        let read_value = {
            let values = values.clone();
            move |params: &Params| {
                let wanted = dimension.of(params);
                values.iter().position(|&value| value == wanted).unwrap_or(0) as u8
            }
        };
        IndexedDimension {
            key: self.axis.key(),
            spellings,
            labels,
            phrase: self.phrase,
            classes,
            is_ordered: self.is_ordered,
            default: read_value(base),
            given: request.given(&self.axis).map(spell_all),
            coverage: values.iter().copied().map(self.coverage).collect(),
            read_value: Box::new(read_value),
            write_value: Box::new(move |params, index| {
                dimension.with(params, values[index as usize])
            }),
        }
    }
}
