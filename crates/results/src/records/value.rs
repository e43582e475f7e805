//! This module defines the values that a case's parameters and details can have.

use serde::{Deserialize, Serialize};
use std::collections::BTreeMap;
use std::fmt;

/// A case's parameters, or the facts about how it ran, by name.
pub type Values = BTreeMap<String, Value>;

/// The value of a parameter or detail.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
#[serde(untagged)]
pub enum Value {
    /// True or false.
    Flag(bool),
    /// A whole number that is not negative.
    Count(u64),
    /// Any other number.
    Number(f64),
    /// A string.
    Text(String),
}

impl fmt::Display for Value {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Flag(flag) => flag.fmt(out),
            Self::Count(count) => count.fmt(out),
            Self::Number(number) => number.fmt(out),
            Self::Text(text) => text.fmt(out),
        }
    }
}

macro_rules! value_from {
    ($($source:ty => $convert:expr),*) => {$(
        impl From<$source> for Value {
            fn from(value: $source) -> Self {
                $convert(value)
            }
        }
    )*};
}

value_from!(
    bool => Self::Flag,
    u64 => Self::Count,
    u32 => |count| Self::Count(u64::from(count)),
    usize => |count| Self::Count(count as u64),
    f64 => Self::Number,
    String => Self::Text,
    &str => |text| Self::Text(String::from(text))
);
