//! This module defines the space of test cases, and chooses which of them to run.
//!
//! A test case has one value for each [`Dimension`]. [`Rules`] exclude the combinations that the
//! library's standard forbids. The space is far too large to run whole, so the usual selection is a
//! pairwise covering array.

mod composite;
mod constraints;
mod covering;
mod dimension;
mod indexed;
mod points;
mod product;
mod rules;

pub(crate) use composite::{Selector, WrittenTest};
pub(crate) use constraints::{CodePath, OP, Space, TEST};
pub(crate) use covering::pairwise_covering;
pub use dimension::{AnyDimension, Dimension};
pub use indexed::Coverage;
pub(crate) use indexed::IndexedDimension;
pub(crate) use points::{MAX_VALUES, Point, Region, ValueSet};
pub(crate) use product::{cartesian_product, isolated_cases};
pub use rules::Rules;
