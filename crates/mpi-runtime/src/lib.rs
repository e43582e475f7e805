//! MPI for Farside's benchmarks: start-up, the `Team`, and one-sided windows.
//! It is plumbing between Farside's own crates and promises no stable API.
//!
//! Nothing here makes a collective call from `Drop`: after an error it would wait for ever.
//! What needs one has a `free` method, and is leaked if that is never called.
//!
//! A binary that links this crate needs a build script that passes `DEP_FARSIDE_MPI_RPATH` on to
//! the linker, as `mpi-rma-bench`'s does.
#![doc(hidden)]

mod burst;
mod call;
mod communicator;
mod library;
mod updates;
mod window;
mod world;

pub use burst::{Burst, Datatype, Operation, Reduce, Shape};
pub use communicator::Communicator;
pub use library::library;
pub use updates::{Accumulator, Mailbox};
pub use window::{Lock, SharedWindow, Window, WindowKind};
pub use world::{Mpi, ThreadLevel};
