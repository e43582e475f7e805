//! Measures the latency of memory by pointer chasing: each load gives the address of the next.

mod benchmark;
mod cpu;
mod cycle;
#[cfg(feature = "gpu")]
mod gpu;
mod workload;

pub use benchmark::CHASE;
