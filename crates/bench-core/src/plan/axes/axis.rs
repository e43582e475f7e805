//! This module declares an axis: its option, help, parser, default, key and role in a case's name.
//!
//! An *axis* is a parameter that has a list of values, and a benchmark runs every combination of
//! its axes' values. The combinations are ordered as in nested loops, where the axis of an outer
//! loop *varies more slowly*. The *key* is the axis's name in case names and result files, such as
//! `size` in `mpi-rma/bw/op:put/size:8`.

use super::params::{ColumnStyle, Params, Role, Shown};
use crate::Result;
use crate::parse::{self, List, Parsed};
use clap::{Arg, ValueEnum};
use results::Value;
use std::hash::Hash;

/// A parameter of a benchmark's cases. Declare it as a constant, list it in the benchmark, and
/// read it with [`Params::get`].
///
/// Axes that have the same key are the same parameter, so a benchmark may list a variant of a
/// shared axis. If it lists a key twice, the second entry is another option for that parameter, and
/// the two options exclude each other.
///
/// A function that is given to an axis can read the values of the axes that vary more slowly.
#[derive(Clone, Copy)]
pub struct Axis<T: 'static> {
    pub(super) key: &'static str,
    /// The name of the long option. `None` means the key, with hyphens for underscores.
    pub(super) flag: Option<&'static str>,
    pub(super) help: &'static str,
    pub(super) syntax: Syntax<T>,
    pub(super) customize: fn(Arg) -> Arg,
    pub(super) role: Role,
    pub(super) column: ColumnStyle,
    pub(super) record: fn(T) -> Value,
    pub(super) default: Option<T>,
    pub(super) default_by: Option<fn(&Params) -> T>,
    pub(super) unless_given: Option<fn(&Params) -> Vec<T>>,
    pub(super) adjust: fn(&Params, Vec<T>) -> Result<Vec<T>>,
    pub(super) applies: fn(&Params) -> bool,
    /// Says in words which cases the axis applies to.
    pub(super) scope: Option<&'static str>,
}

/// An option that takes a single value, which is not recorded among a case's parameters.
pub type Setting<T> = Axis<T>;

/// What an axis's option takes on the command line.
#[derive(Clone, Copy)]
pub(super) enum Syntax<T> {
    List(fn(&str) -> Parsed<List<T>>),
    Single {
        value_name: &'static str,
        parse: fn(&str) -> Parsed<T>,
    },
    /// The option takes no value, and stands for this one.
    Switch(T),
    NoOption,
}

impl<T: ValueEnum + Copy + Eq + Hash + Send + Sync> Axis<T> {
    /// Declares an axis whose option takes a list of an enum's values.
    pub const fn words(key: &'static str, help: &'static str) -> Self {
        Self::new(key, help, parse::words, |word| parse::word_of(&word).into())
    }
}

impl Axis<u64> {
    /// Declares an axis whose option takes a list of sizes or counts from 1.
    pub const fn numbers(key: &'static str, help: &'static str) -> Self {
        Self::new(key, help, parse::numbers, Value::Count)
    }
}

impl Axis<bool> {
    /// Declares an axis that is true if its option is given.
    pub const fn switch(key: &'static str, help: &'static str) -> Self {
        Self::fixed(key, Value::Flag).help(help).switch_to(true).default(false)
    }
}

impl<T: Copy + Send + Sync> Axis<T> {
    /// Declares an axis whose option takes a list. `record` converts a value to the form that it
    /// has in case names and result files.
    pub const fn new(
        key: &'static str,
        help: &'static str,
        parse: fn(&str) -> Parsed<List<T>>,
        record: fn(T) -> Value,
    ) -> Self {
        Self { help, syntax: Syntax::List(parse), ..Self::fixed(key, record) }
    }

    /// Declares an axis that has no option, because the benchmark or the job decides its value.
    pub const fn fixed(key: &'static str, record: fn(T) -> Value) -> Self {
        Self {
            key,
            flag: None,
            help: "",
            syntax: Syntax::NoOption,
            customize: |option| option,
            role: Role::Optional,
            column: ColumnStyle { heading: key, shown: Shown::WhereItVaries, is_bytes: false },
            record,
            default: None,
            default_by: None,
            unless_given: None,
            adjust: |_, values| Ok(values),
            applies: |_| true,
            scope: None,
        }
    }

    /// Declares an axis that has no option and is not recorded.
    pub const fn internal(key: &'static str) -> Self {
        Self::fixed(key, |_| Value::Flag(false)).unrecorded()
    }

    /// Declares a [`Setting`]. `value_name` stands for its value in the help.
    pub const fn setting(
        key: &'static str,
        value_name: &'static str,
        parse: fn(&str) -> Parsed<T>,
    ) -> Self {
        Self::internal(key).one(value_name, parse)
    }

    pub const fn help(self, help: &'static str) -> Self {
        Self { help, ..self }
    }

    /// Names the long option. By default its name is the key, with hyphens for underscores.
    pub const fn flag(self, flag: &'static str) -> Self {
        Self { flag: Some(flag), ..self }
    }

    /// Changes the option's definition for clap, for example to add a short option.
    pub const fn clap(self, customize: fn(Arg) -> Arg) -> Self {
        Self { customize, ..self }
    }

    /// Makes the option take a list, which `parse` reads.
    pub const fn list(self, parse: fn(&str) -> Parsed<List<T>>) -> Self {
        Self { syntax: Syntax::List(parse), ..self }
    }

    /// Makes the option take a single value, which the help calls `value_name`.
    pub const fn one(self, value_name: &'static str, parse: fn(&str) -> Parsed<T>) -> Self {
        Self { syntax: Syntax::Single { value_name, parse }, ..self }
    }

    /// Makes the option a switch that stands for `value`.
    pub const fn switch_to(self, value: T) -> Self {
        Self { syntax: Syntax::Switch(value), ..self }
    }

    pub const fn without_option(self) -> Self {
        Self { syntax: Syntax::NoOption, ..self }
    }

    /// Puts the axis in every case's name. Case names are stable, so a benchmark that has been
    /// released must not gain another main axis.
    pub const fn main(self) -> Self {
        Self { role: Role::Main, ..self }
    }

    /// Keeps the axis out of case names. It is still recorded among a case's parameters.
    pub const fn unnamed(self) -> Self {
        Self { role: Role::Recorded, ..self }
    }

    /// Keeps the axis out of case names and records.
    pub const fn unrecorded(self) -> Self {
        Self { role: Role::Unrecorded, ..self }
    }

    /// Sets how the default table shows the axis. A value in bytes is printed with a unit.
    pub const fn column(self, heading: &'static str, shown: Shown, is_bytes: bool) -> Self {
        Self { column: ColumnStyle { heading, shown, is_bytes }, ..self }
    }

    /// Sets the value that is used if the option is not given. A case's name leaves this value out,
    /// unless the axis is a main axis.
    pub const fn default(self, value: T) -> Self {
        Self { default: Some(value), default_by: None, ..self }
    }

    /// Sets a default that depends on the job or on other axes.
    pub const fn default_by(self, value: fn(&Params) -> T) -> Self {
        Self { default_by: Some(value), ..self }
    }

    /// Sets the values that run in place of the default if the option is not given.
    pub const fn unless_given(self, values: fn(&Params) -> Vec<T>) -> Self {
        Self { unless_given: Some(values), ..self }
    }

    /// Sets a function that can change or refuse the values, whether they were given or not.
    pub const fn adjust(self, adjust: fn(&Params, Vec<T>) -> Result<Vec<T>>) -> Self {
        Self { adjust, ..self }
    }

    /// Leaves the axis out of the cases for which `applies` is false.
    pub const fn only_if(self, applies: fn(&Params) -> bool) -> Self {
        Self { scope: None, applies, ..self }
    }

    /// Does the same as [`Self::only_if`], and also refuses the option if it applies to no case.
    /// `scope` completes the error message "--option applies only to ...".
    pub const fn only_for(self, scope: &'static str, applies: fn(&Params) -> bool) -> Self {
        Self { scope: Some(scope), applies, ..self }
    }
}
