//! This module holds a case's parameters, one value for each axis, and derives its name from them.
//!
//! An *axis* is a parameter that has a list of values, and each case has one of them. A *main* axis
//! is in the name of every case that it applies to, even if it has its default value.

use super::request::{AnyValue, Request};
use itertools::Itertools;
use results::Value;
use std::collections::BTreeMap;
use std::sync::Arc;

/// Where a parameter is recorded.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Role {
    /// It is always in the case's name.
    Main,
    /// It is in the name, after the main axes, unless it has its default value.
    Optional,
    /// It is in the record's `params`, but not in the name.
    Recorded,
    /// It is in neither.
    Unrecorded,
}

/// How the default table shows a parameter.
#[derive(Clone, Copy, Debug)]
pub struct ColumnStyle {
    pub heading: &'static str,
    pub shown: Shown,
    /// Whether the value is a size, which is printed with a unit such as KiB.
    pub is_bytes: bool,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Shown {
    /// The parameter gets a column if it differs between cases. Otherwise it may be in the title.
    WhereItVaries,
    /// The same, but it gets no column merely because some cases have its default and others lack it.
    WhereItIsNamed,
    Never,
}

/// The value of one axis in one case.
#[derive(Clone, Debug)]
pub struct Param {
    pub key: &'static str,
    /// The value as it appears in names and result files.
    pub value: Value,
    pub column: ColumnStyle,
    pub(super) role: Role,
    /// The value in the axis's own type.
    pub(super) typed: AnyValue,
}

/// The parameters of one case. [`Params::get`] and [`Params::find`] read them.
#[derive(Clone, Debug)]
pub struct Params {
    pub request: Arc<Request>,
    /// There is a slot for each of the benchmark's axes, in their order.
    pub(super) slots: Vec<Slot>,
}

#[derive(Clone, Debug)]
pub(super) struct Slot {
    pub key: &'static str,
    /// This is `None` if the axis does not apply to the case.
    pub param: Option<Arc<Param>>,
}

impl Params {
    /// Makes parameters in which none of the axes with these keys has a value yet.
    pub fn blank(keys: impl Iterator<Item = &'static str>, request: Arc<Request>) -> Self {
        Self { request, slots: keys.map(|key| Slot { key, param: None }).collect() }
    }

    /// Returns the parameters that go into the case's record.
    pub fn recorded(&self) -> impl Iterator<Item = &Param> {
        let present = self.slots.iter().filter_map(|slot| slot.param.as_deref());
        present.filter(|param| param.role != Role::Unrecorded)
    }

    /// Returns the parameters in the case's name: the main axes in their order, and then the
    /// optional axes that are not at their defaults, alphabetically.
    pub fn named(&self) -> impl Iterator<Item = &Param> {
        let main = self.recorded().filter(|param| param.role == Role::Main);
        let changed = self.recorded().filter(|param| param.role == Role::Optional);
        main.chain(changed.sorted_by_key(|param| param.key))
    }

    /// Returns the case's name, such as `mpi-rma/bw/op:put/size:8`.
    pub fn name(&self, benchmark: &str) -> String {
        let mut name = benchmark.to_owned();
        for param in self.named() {
            name += &format!("/{}:{}", param.key, param.value);
        }
        name
    }
}

/// The values that one recorded axis has in several cases of a benchmark.
pub(crate) struct AxisValues<'a> {
    pub key: &'static str,
    pub column: ColumnStyle,
    /// The distinct values, in the order of the cases.
    pub values: Vec<&'a Value>,
    /// Whether the cases differ in the axis, or only some of them have it.
    pub varies: bool,
    /// Whether the axis is in the name of any case.
    pub is_in_name: bool,
}

impl<'a> AxisValues<'a> {
    /// Returns an entry for each axis that any of the cases records, in the order of the axes.
    pub fn of(cases: impl ExactSizeIterator<Item = &'a Params>) -> Vec<Self> {
        let case_count = cases.len();
        let mut params_by_slot: BTreeMap<usize, Vec<&Param>> = BTreeMap::new();
        for params in cases {
            for (index, slot) in params.slots.iter().enumerate() {
                if let Some(param) = &slot.param
                    && param.role != Role::Unrecorded
                {
                    params_by_slot.entry(index).or_default().push(param);
                }
            }
        }
        params_by_slot.values().map(|params| Self::summarise(params, case_count)).collect()
    }

    pub fn needs_column(&self) -> bool {
        match self.column.shown {
            Shown::WhereItVaries => self.varies,
            Shown::WhereItIsNamed => self.varies && self.is_in_name,
            Shown::Never => false,
        }
    }

    fn summarise(params: &[&'a Param], case_count: usize) -> Self {
        let all_values = params.iter().map(|&param| &param.value);
        let values: Vec<_> = all_values.unique_by(|value| value.to_string()).collect();
        Self {
            key: params[0].key,
            column: params[0].column,
            varies: values.len() > 1 || params.len() < case_count,
            is_in_name: params.iter().any(|param| param.role != Role::Recorded),
            values,
        }
    }
}
