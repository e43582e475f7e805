//! Implements the `halo` benchmark, apart from the library calls of each method.
//!
//! The ranks form a grid, and each has a box of cells. The cells next to a face of the box are its
//! *boundary*. In one *step*, each rank's boundary is copied to the *ghost cells* of its neighbour
//! across that face. A cell is one 64-bit word.

pub mod axes;
mod case;
mod check;
mod extents;
mod grid;
mod layout;
mod measure;
mod stencil;
mod step;
mod workload;

pub use case::{Halo, Neighbour, case};
pub use layout::{COPIES, Face, Staging};
pub use step::{Exchange, HaloTransport, Step, copy_in};
pub use workload::HaloWorkload;
