//! This module defines scripts, and runs them against a reference model.
//!
//! A script is a small test program stored as data: some arrays, and a list of steps that each rank
//! takes. Because it is data, the same script can be run on the library and printed as C.

mod action;
mod builder;
mod counter;
mod element;
mod execute;
mod model;
mod reduction;
mod scalar;
mod values;
mod verify;

pub use action::{Action, AtomicityCheck, Contents, Effect, Location, Ranks, Step};
pub use builder::{Array, GUARD, Script, WINDOW};
pub use counter::{COUNTER, CounterTest, CounterUpdate, LoopBody, prepare_counter};
pub use element::{Class, Element};
pub(crate) use execute::ACKNOWLEDGEMENT_TIMEOUT;
pub use execute::{Executor, execute};
pub use reduction::Reduction;
pub(crate) use values::HASH_MULTIPLIERS;
