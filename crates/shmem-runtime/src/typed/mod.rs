//! This module makes OpenSHMEM's typed calls, such as `shmem_int_atomic_add`, one at a time.
//!
//! The functions are looked up by name at run time, so a library that lacks one still links. A
//! [`FunctionTable`] finds them for one [`ElementType`], and a [`Session`] owns the arrays and
//! contexts that they are called with.

mod arrays;
mod element_type;
mod functions;
mod routine;
mod scalar;
mod session;

pub use arrays::{Elements, SYMMETRIC_ARRAY};
pub use element_type::{ElementType, TypeClass};
pub use functions::{Comparison, ContextKind, Function, FunctionTable};
pub use routine::Routine;
pub use session::Session;
