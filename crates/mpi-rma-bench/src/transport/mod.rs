//! This module implements the `Transport` over MPI windows. It makes every MPI call of the timed
//! loops and of their data check.
//!
//! `Transport` is the interface through which the shared benchmarks of `one_sided` send messages
//! and reach memory, whatever the library.

mod group;
mod loops;
mod memory;
mod messages;
mod role;
mod touched;
mod window_layout;
mod windows;

pub use group::{create_group_windows, record_transport, require_one_host};
pub use memory::LocalMemory;
pub use window_layout::{PAGE_BYTES, WindowLayout};
pub use windows::MpiTransport;
