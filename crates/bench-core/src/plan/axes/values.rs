//! This module gets the values of an axis from the command line, and reads them back from a case.
//!
//! An *axis* is a parameter that has a list of values, and each case has one of them. The values
//! come from the axis's option if it was given, or else from `unless_given`, or else from the
//! default. The axis's `adjust` function can then change or refuse them.

use super::axis::{Axis, Syntax};
use super::params::{Param, Params, Role};
use super::request::{AnyValue, Request};
use crate::Result;
use clap::parser::ValueSource;
use clap::{Arg, ArgAction, ArgMatches};
use std::sync::Arc;

type Values<'a> = Box<dyn ExactSizeIterator<Item = Arc<Param>> + 'a>;

/// An [`Axis`] whose type of value has been erased, so that a benchmark can list different axes.
pub trait AnyAxis: Sync {
    fn key(&self) -> &'static str;

    /// Returns the axis's command-line option, if it has one.
    fn arg(&self) -> Option<Arg>;

    /// Returns the list of values that the command line gave for that option.
    fn read(&self, matches: &ArgMatches) -> Option<AnyValue>;

    /// Returns the axis's values, given the values of the axes that vary more slowly. There are
    /// none if the axis does not apply.
    fn values<'a>(&'a self, params: &'a Params) -> Result<Values<'a>>;

    /// Returns the error message for an option that was given but applies to no case. `None` means
    /// that this is not an error.
    fn scope_error(&self) -> Option<String>;
}

impl<T: Copy + Send + Sync> AnyAxis for Axis<T> {
    fn key(&self) -> &'static str {
        self.key
    }

    fn arg(&self) -> Option<Arg> {
        let name = match self.flag {
            Some(flag) => flag.to_owned(),
            None => self.key.replace('_', "-"),
        };
        let option = Arg::new(&name).long(name).help(self.help);
        let option = match self.syntax {
            Syntax::List(parse) => option.value_name("LIST").value_parser(parse),
            Syntax::Single { value_name, parse } => {
                let parse_as_list = move |text: &str| parse(text).map(|value| vec![value]);
                option.value_name(value_name).value_parser(parse_as_list)
            }
            Syntax::Switch(_) => option.action(ArgAction::SetTrue),
            Syntax::NoOption => return None,
        };
        Some((self.customize)(option))
    }

    fn read(&self, matches: &ArgMatches) -> Option<AnyValue> {
        let id = self.arg()?.get_id().to_string();
        if matches.value_source(&id) != Some(ValueSource::CommandLine) {
            return None;
        }
        let values: Vec<T> = match self.syntax {
            Syntax::Switch(value) => vec![value],
            _ => matches.get_many::<Vec<T>>(&id)?.flatten().copied().collect(),
        };
        Some(Arc::new(values))
    }

    fn values<'a>(&'a self, params: &'a Params) -> Result<Values<'a>> {
        if !(self.applies)(params) {
            return Ok(Box::new(std::iter::empty()));
        }
        let values = if let Some(given) = params.request.given(self) {
            given.to_vec()
        } else if let Some(unless_given) = self.unless_given {
            unless_given(params)
        } else {
            Vec::from_iter(self.default_in(params))
        };
        let values = (self.adjust)(params, values)?;
        Ok(Box::new(values.into_iter().map(|value| self.param(value, params))))
    }

    fn scope_error(&self) -> Option<String> {
        Some(format!("--{} applies only to {}", self.arg()?.get_id(), self.scope?))
    }
}

impl<T: Copy + Send + Sync> Axis<T> {
    fn default_in(&self, params: &Params) -> Option<T> {
        match self.default_by {
            Some(default_by) => Some(default_by(params)),
            None => self.default,
        }
    }

    fn param(&self, value: T, params: &Params) -> Arc<Param> {
        let recorded = (self.record)(value);
        let mut role = self.role;
        if role == Role::Optional {
            let recorded_default = self.default_in(params).map(self.record);
            if recorded_default.as_ref() == Some(&recorded) {
                role = Role::Recorded;
            }
        }
        let typed = Arc::new(value);
        Arc::new(Param { key: self.key, value: recorded, column: self.column, role, typed })
    }
}

impl Request {
    /// Returns the values that the command line gave for the axis, if it gave any.
    pub fn given<T>(&self, axis: &Axis<T>) -> Option<&[T]> {
        let values = self.given.get(axis.key)?.downcast_ref::<Vec<T>>();
        Some(values.expect("axes with the same key have the same type"))
    }
}

impl Params {
    /// Returns the axis's value, if this case has one.
    pub fn find<T: Copy>(&self, axis: &Axis<T>) -> Option<T> {
        let slot = self.slots.iter().find(|slot| slot.key == axis.key)?;
        let value = slot.param.as_ref()?.typed.downcast_ref();
        Some(*value.expect("axes with the same key have the same type"))
    }

    /// Returns the axis's value, or its default if this case does not have the axis.
    pub fn get<T: Copy + Send + Sync>(&self, axis: &Axis<T>) -> T {
        let value = self.find(axis).or_else(|| axis.default_in(self));
        value.unwrap_or_else(|| panic!("the axis {} has no value", axis.key))
    }

    /// Returns a copy in which one of the benchmark's axes has another value, or no value.
    #[must_use]
    pub fn with<T: Copy + Send + Sync>(&self, axis: &Axis<T>, value: Option<T>) -> Self {
        let mut changed = self.clone();
        let slot = changed.slots.iter_mut().find(|slot| slot.key == axis.key);
        let slot = slot.expect("the benchmark lists this axis");
        slot.param = value.map(|value| axis.param(value, self));
        changed
    }
}
