//! The command lines of the commands that judge, rank, draw and export results.

pub mod ab;
pub mod accept;
pub mod compare;
pub mod export;
mod format;
mod launch_line;
pub mod rank;
pub mod report;
pub mod trend;
