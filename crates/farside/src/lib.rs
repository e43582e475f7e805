//! This library only forwards a module that has moved to the crate `launch`.
#![doc(hidden)]

pub use launch::machine; // TEMPORARY ALIAS
