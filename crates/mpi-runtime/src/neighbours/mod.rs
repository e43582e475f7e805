//! This module exchanges the same two-sided messages again and again, in three ways: with
//! `MPI_Isend` and `MPI_Irecv`, with persistent requests, and with a neighbourhood collective.
//!
//! Each type owns the 64-bit words that its messages use, and leaks them unless it is freed while no
//! message is in flight. The messages can therefore stay in flight between calls.

mod collective;
mod point_to_point;
mod prepared;

pub use collective::CollectiveExchange;
pub use point_to_point::{NonblockingExchange, PersistentExchange};
pub use prepared::{Message, MessageSet, PreparedMessages};

use bench_core::Result;
use std::cell::Cell;

pub trait TwoSidedExchange {
    /// The words that the messages are sent from and received into.
    fn memory(&self) -> &[Cell<u64>];

    /// Starts the messages of one `MessageSet`. Panics if others are still in flight.
    fn start(&self, set: usize) -> Result<()>;

    /// Completes the messages that `start` began for this set.
    fn wait(&self, set: usize) -> Result<()>;

    /// This is collective.
    fn free(self) -> Result<()>;
}
