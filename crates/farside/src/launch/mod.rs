//! From a binary and a wish for ranks to a running job.
//!
//! [`Binary`] says which library a program is linked to, [`Starter`] chooses the launcher and its
//! options, [`Line`] is the whole command, and [`Job`] is that command running.

mod binary;
mod job;
mod launcher;
mod line;
mod placement;
mod slurm;
mod starter;

pub use binary::Binary;
pub use job::{Job, status_number};
pub use launcher::{Family, find_launcher};
pub use line::Line;
pub use placement::Placement;
pub use slurm::Allocation;
pub use starter::{Site, Starter};
