//! An axis, declared once: its option, help, parser, default, key and role in a case's name.

use super::params::{ColumnStyle, Param, Params, Role, Shown};
use super::request::{AnyValue, Request};
use crate::Result;
use crate::parse::{self, List, Parsed};
use clap::{Arg, ArgAction, ArgMatches, ValueEnum, parser::ValueSource};
use results::Value;
use std::{hash::Hash, sync::Arc};

/// A parameter of a benchmark's cases. Declare it as a constant, list it in the benchmark, and
/// read it with [`Params::get`].
///
/// Axes with the same key are the same parameter, so a benchmark may list a variant of a shared
/// one. A second entry in one list is another spelling of the option, and excludes the first.
/// A function given to an axis sees the values of the axes that vary more slowly.
#[derive(Clone, Copy)]
pub struct Axis<T: 'static> {
    key: &'static str,
    flag: &'static str,
    help: &'static str,
    syntax: Syntax<T>,
    customize: fn(Arg) -> Arg,
    role: Role,
    column: ColumnStyle,
    record: fn(T) -> Value,
    default: Option<T>,
    default_by: Option<fn(&Params) -> T>,
    unless_given: Option<fn(&Params) -> Vec<T>>,
    adjust: fn(&Params, Vec<T>) -> Result<Vec<T>>,
    applies: fn(&Params) -> bool,
    scope: Option<&'static str>,
}

/// An option that has one value, which no case records.
pub type Setting<T> = Axis<T>;

#[derive(Clone, Copy)]
enum Syntax<T> {
    List(fn(&str) -> Parsed<List<T>>),
    /// With the value's name in the help.
    One(&'static str, fn(&str) -> Parsed<T>),
    Switch(T),
    NoOption,
}

impl<T: ValueEnum + Copy + Eq + Hash + Send + Sync> Axis<T> {
    pub const fn words(key: &'static str, help: &'static str) -> Self {
        Self::new(key, help, parse::words, |word| parse::word_of(&word).into())
    }
}

impl Axis<u64> {
    /// Sizes or counts from 1.
    pub const fn numbers(key: &'static str, help: &'static str) -> Self {
        Self::new(key, help, parse::numbers, Value::Count)
    }
}

impl Axis<bool> {
    pub const fn switch(key: &'static str, help: &'static str) -> Self {
        Self::fixed(key, Value::Flag).help(help).switch_to(true).default(false)
    }
}

impl<T: Copy + Send + Sync> Axis<T> {
    /// An option that takes a list. `record` gives a value's form in names and files.
    pub const fn new(
        key: &'static str,
        help: &'static str,
        parse: fn(&str) -> Parsed<List<T>>,
        record: fn(T) -> Value,
    ) -> Self {
        Self { help, syntax: Syntax::List(parse), ..Self::fixed(key, record) }
    }

    /// A parameter that has no option: the benchmark or the job decides it.
    pub const fn fixed(key: &'static str, record: fn(T) -> Value) -> Self {
        Self {
            key,
            flag: "",
            help: "",
            syntax: Syntax::NoOption,
            customize: |arg| arg,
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

    /// A parameter that has no option and is in no record.
    pub const fn internal(key: &'static str) -> Self {
        Self::fixed(key, |_| Value::Flag(false)).unrecorded()
    }

    /// A [`Setting`]. `name` stands for its value in the help.
    pub const fn setting(
        key: &'static str,
        name: &'static str,
        parse: fn(&str) -> Parsed<T>,
    ) -> Self {
        Self::internal(key).one(name, parse)
    }

    pub const fn help(self, help: &'static str) -> Self {
        Self { help, ..self }
    }

    /// The long option, where that is not the key with hyphens.
    pub const fn flag(self, flag: &'static str) -> Self {
        Self { flag, ..self }
    }

    /// Adds what else clap must know, such as a short option.
    pub const fn clap(self, customize: fn(Arg) -> Arg) -> Self {
        Self { customize, ..self }
    }

    /// Reads the option's list in another way.
    pub const fn list(self, parse: fn(&str) -> Parsed<List<T>>) -> Self {
        Self { syntax: Syntax::List(parse), ..self }
    }

    /// Makes the option take one value, which the help calls `name`.
    pub const fn one(self, name: &'static str, parse: fn(&str) -> Parsed<T>) -> Self {
        Self { syntax: Syntax::One(name, parse), ..self }
    }

    /// Makes the option a switch that stands for `value`.
    pub const fn switch_to(self, value: T) -> Self {
        Self { syntax: Syntax::Switch(value), ..self }
    }

    pub const fn without_option(self) -> Self {
        Self { syntax: Syntax::NoOption, ..self }
    }

    /// Puts it in every name. A released benchmark gains no more of these.
    pub const fn main(self) -> Self {
        Self { role: Role::Main, ..self }
    }

    /// Keeps it out of names, though not out of records.
    pub const fn unnamed(self) -> Self {
        Self { role: Role::Recorded, ..self }
    }

    pub const fn unrecorded(self) -> Self {
        Self { role: Role::Unrecorded, ..self }
    }

    pub const fn column(self, heading: &'static str, shown: Shown, is_bytes: bool) -> Self {
        Self { column: ColumnStyle { heading, shown, is_bytes }, ..self }
    }

    /// The value that a name leaves out, and that is used if nothing else decides.
    pub const fn default(self, value: T) -> Self {
        Self { default: Some(value), default_by: None, ..self }
    }

    pub const fn default_by(self, value: fn(&Params) -> T) -> Self {
        Self { default_by: Some(value), ..self }
    }

    /// The values to run if the option is not given, where that is not just the default.
    pub const fn unless_given(self, values: fn(&Params) -> Vec<T>) -> Self {
        Self { unless_given: Some(values), ..self }
    }

    /// Has the last word on the values, given or not.
    pub const fn adjust(self, adjust: fn(&Params, Vec<T>) -> Result<Vec<T>>) -> Self {
        Self { adjust, ..self }
    }

    /// Leaves the axis out of the cases to which it does not apply.
    pub const fn only_if(self, applies: fn(&Params) -> bool) -> Self {
        Self { scope: None, applies, ..self }
    }

    /// Also refuses the option if it applies to no case. `scope` says in words where it does.
    pub const fn only_for(self, scope: &'static str, applies: fn(&Params) -> bool) -> Self {
        Self { scope: Some(scope), applies, ..self }
    }

    fn default_in(&self, params: &Params) -> Option<T> {
        self.default_by.map(|default| default(params)).or(self.default)
    }

    fn param(&self, value: T, params: &Params) -> Arc<Param> {
        let (typed, value) = (Arc::new(value), (self.record)(value));
        let is_default = || self.default_in(params).map(self.record).as_ref() == Some(&value);
        let role = match self.role {
            Role::Optional if is_default() => Role::Recorded,
            role => role,
        };
        Arc::new(Param { key: self.key, value, column: self.column, role, typed })
    }
}

impl Request {
    /// The list that the command line gave.
    pub fn given<T>(&self, axis: &Axis<T>) -> Option<&[T]> {
        let list = self.given.get(axis.key)?.downcast_ref::<Vec<T>>();
        Some(list.expect("axes with one key have one type"))
    }
}

impl Params {
    /// The axis's value, if this case has one.
    pub fn find<T: Copy>(&self, axis: &Axis<T>) -> Option<T> {
        let param = self.slots.iter().find(|(key, _)| *key == axis.key)?.1.as_ref()?;
        Some(*param.typed.downcast_ref().expect("axes with one key have one type"))
    }

    /// The axis's value; its default in a case that lacks the axis.
    pub fn get<T: Copy + Send + Sync>(&self, axis: &Axis<T>) -> T {
        let value = self.find(axis).or_else(|| axis.default_in(self));
        value.unwrap_or_else(|| panic!("the axis {} has no value", axis.key))
    }

    /// These parameters with another value, or none, for one of the benchmark's axes.
    #[must_use]
    pub fn with<T: Copy + Send + Sync>(&self, axis: &Axis<T>, value: Option<T>) -> Self {
        let (mut params, param) = (self.clone(), value.map(|value| axis.param(value, self)));
        let slot = params.slots.iter_mut().find(|(key, _)| *key == axis.key);
        slot.expect("the benchmark lists this axis").1 = param;
        params
    }
}

type Values<'a> = Box<dyn ExactSizeIterator<Item = Arc<Param>> + 'a>;

/// An axis of any type, as the harness sees it.
pub trait AnyAxis: Sync {
    fn key(&self) -> &'static str;

    /// Its option, if it has one.
    fn arg(&self) -> Option<Arg>;

    /// The list that the command line gave for that option.
    fn read(&self, matches: &ArgMatches) -> Option<AnyValue>;

    /// Its values, given those of the slower axes; none if it does not apply.
    fn values<'a>(&'a self, params: &'a Params) -> Result<Values<'a>>;

    /// Why the option must not be given if no case has the axis.
    fn misplaced(&self) -> Option<String>;
}

impl<T: Copy + Send + Sync> AnyAxis for Axis<T> {
    fn key(&self) -> &'static str {
        self.key
    }

    fn arg(&self) -> Option<Arg> {
        let flag = if self.flag.is_empty() { self.key.replace('_', "-") } else { self.flag.into() };
        let arg = Arg::new(&flag).long(flag).help(self.help);
        Some((self.customize)(match self.syntax {
            Syntax::List(parse) => arg.value_name("LIST").value_parser(parse),
            Syntax::One(name, parse) => {
                arg.value_name(name).value_parser(move |text: &str| parse(text).map(|it| vec![it]))
            }
            Syntax::Switch(_) => arg.action(ArgAction::SetTrue),
            Syntax::NoOption => return None,
        }))
    }

    fn read(&self, matches: &ArgMatches) -> Option<AnyValue> {
        let id = self.arg()?.get_id().to_string();
        matches.value_source(&id).filter(|&source| source == ValueSource::CommandLine)?;
        Some(Arc::new(match self.syntax {
            Syntax::Switch(value) => vec![value],
            _ => matches.get_many::<Vec<T>>(&id)?.flatten().copied().collect(),
        }))
    }

    fn values<'a>(&'a self, params: &'a Params) -> Result<Values<'a>> {
        if !(self.applies)(params) {
            return Ok(Box::new(std::iter::empty()));
        }
        let values = match (params.request.given(self), self.unless_given) {
            (Some(given), _) => given.to_vec(),
            (None, Some(values)) => values(params),
            (None, None) => Vec::from_iter(self.default_in(params)),
        };
        let values = (self.adjust)(params, values)?;
        Ok(Box::new(values.into_iter().map(|value| self.param(value, params))))
    }

    fn misplaced(&self) -> Option<String> {
        Some(format!("--{} applies only to {}", self.arg()?.get_id(), self.scope?))
    }
}
