//! From words to parameters: a [`Request`], the [`Axis`]es that read it, and their product.

mod axis;
mod common;
mod params;
mod product;
mod request;

pub use axis::{AnyAxis, Axis, Setting};
pub use common::*;
pub use params::{ColumnStyle, Param, Params, Shown};
pub(crate) use product::product;
pub use request::{Backend, Job, Request};
