//! One value of every axis, and the name that follows from them.

use super::request::{AnyValue, Request};
use itertools::Itertools;
use results::Value;
use std::sync::Arc;

/// Where a parameter is written down.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Role {
    /// Always in the name.
    Main,
    /// In the name, after the main axes, unless it is at its default.
    Optional,
    /// In the record's `params`, but not in the name.
    Recorded,
    Unrecorded,
}

/// How the default table shows a parameter.
#[derive(Clone, Copy, Debug)]
pub struct ColumnStyle {
    pub heading: &'static str,
    pub shown: Shown,
    pub is_bytes: bool,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Shown {
    /// As a column if it varies, and otherwise in the title.
    WhereItVaries,
    Never,
}

#[derive(Clone, Debug)]
pub struct Param {
    pub key: &'static str,
    pub value: Value,
    pub column: ColumnStyle,
    pub(super) role: Role,
    pub(super) typed: AnyValue,
}

impl Param {
    /// The recorded parameters of some cases of one benchmark: a list for each axis that any has.
    pub(crate) fn by_axis<'a>(cases: impl Iterator<Item = &'a Params>) -> Vec<Vec<&'a Self>> {
        let slots = cases.flat_map(|params| params.slots.iter().enumerate());
        let params = slots.filter_map(|(axis, (_, param))| Some((axis, param.as_deref()?)));
        let axes = params.filter(|(_, param)| param.role != Role::Unrecorded).into_group_map();
        axes.into_iter().sorted_by_key(|(axis, _)| *axis).map(|(_, params)| params).collect()
    }
}

/// A point in the product of a benchmark's axes. `get` and `find` read it.
#[derive(Clone, Debug)]
pub struct Params {
    pub request: Arc<Request>,
    /// In the order of the benchmark's axes. An axis that does not apply has no value.
    pub(super) slots: Vec<(&'static str, Option<Arc<Param>>)>,
}

impl Params {
    /// No value of any axis.
    pub fn blank(keys: impl Iterator<Item = &'static str>, request: Arc<Request>) -> Self {
        Self { request, slots: keys.map(|key| (key, None)).collect() }
    }

    /// The parameters that go into a record.
    pub fn recorded(&self) -> impl Iterator<Item = &Param> {
        let present = self.slots.iter().filter_map(|(_, param)| param.as_deref());
        present.filter(|param| param.role != Role::Unrecorded)
    }

    /// Those in the name: the main axes in order, then the changed ones alphabetically.
    pub fn named(&self) -> impl Iterator<Item = &Param> {
        let with_role = |role| self.recorded().filter(move |param| param.role == role);
        with_role(Role::Main).chain(with_role(Role::Optional).sorted_by_key(|param| param.key))
    }

    pub fn name(&self, benchmark: &str) -> String {
        let parts = self.named().map(|param| format!("/{}:{}", param.key, param.value));
        std::iter::once(benchmark.to_owned()).chain(parts).collect()
    }
}
