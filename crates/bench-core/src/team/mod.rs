//! This module gives the harness its collective operations, such as barrier, broadcast and reduction,
//! over any runtime.

mod agreement;
mod interface;
mod local;
mod reductions;
mod self_test;
mod values;

pub use interface::{Reduction, Team};
pub use local::{SingleRank, ThreadTeam};
pub use reductions::{Difference, OrderedWord};
pub(crate) use self_test::test_collectives;
pub use values::{with_length, without_length};

#[cfg(test)]
mod tests;
