//! This module turns options into the parameters of cases. An [`Axis`] is one parameter with its
//! list of values. Each axis reads its values from the [`Request`], and the Cartesian product of
//! the axes gives the [`Params`] of each case.

mod axis;
mod common;
mod params;
mod product;
mod request;
mod values;

pub use axis::{Axis, Setting};
pub use common::*;
pub(crate) use params::AxisValues;
pub use params::{ColumnStyle, Param, Params, Shown};
pub(crate) use product::product;
pub use request::{Backend, Job, Request};
pub use values::AnyAxis;
