//! Implements two kernels of the Bale suite, histogram and index gather. Both access random words
//! of a table that is distributed over the ranks.

mod axes;
mod benchmark;
#[cfg(feature = "mpi")]
mod gather;
#[cfg(feature = "mpi")]
mod histogram;
#[cfg(feature = "mpi")]
mod indices;

pub use benchmark::{GATHER, HISTOGRAM};
