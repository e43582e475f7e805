//! This module gives the harness its collective operations, such as barrier and broadcast, over
//! any runtime.

mod collective;
mod local;

pub use collective::*;
pub use local::{Solo, ThreadTeam};
