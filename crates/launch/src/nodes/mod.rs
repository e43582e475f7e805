//! This module spreads a command over the nodes of a job, finds the nodes that are dead, and says
//! which nodes a command uses.
//!
//! A node is *dead* if no rank can run on it. The launcher may be unable to reach it, the program
//! or its library may be missing there, or the library may be unable to use its network adapter.

mod probe;
mod search;
mod spread;
mod usage;

pub(crate) use probe::Probe;
pub(crate) use spread::on_every_node;
pub use usage::announce_launch;
pub use usage::{dead_hosts_error, describe_job_usage};
pub(crate) use usage::{dead_hosts_option, describe_usage};
