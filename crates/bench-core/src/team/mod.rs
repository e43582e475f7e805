//! This module gives the harness its collective operations, such as barrier and broadcast, over
//! any runtime.

mod collective;
mod local;
mod self_test;

pub use collective::Team;
pub use local::{SingleRank, ThreadTeam};
pub(crate) use self_test::test_collectives;
