//! Implements Kokkos's GUPS benchmark, which XORs a value into a table at random indices. The
//! indices are generated before the timing starts.
//!
//! A *pass* updates the table once at each index of one list, and each sample times one pass.
//!
//! The [`workload`] decides the order of passes, and [`check`] verifies them. Both leave the memory
//! and the kernels to an [`engine`], which is [`cpu`] or `gpu`.

mod axes;
mod benchmark;
mod ceiling;
mod check;
mod cpu;
mod drop_in;
mod engine;
mod expected;
#[cfg(any(test, feature = "gpu"))]
mod gpu;
mod kokkos_output;
mod spec;
#[cfg(test)]
mod tests;
mod workload;

pub use benchmark::UPDATES;
pub use drop_in::DROP_IN;
