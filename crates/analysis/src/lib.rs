//! Turns result files into answers. It is internal to Farside and has no stable API.
//!
//! [`Dataset`] finds the files, drops copies, groups the launches by set-up, decides which results
//! can be trusted, and pools them. Every command is a view of it, so all show the same values.
//!
//! A *set-up* is the configuration that some launches share, such as their hosts and library. To
//! *pool* them is to take each case's median over the launches.
#![doc(hidden)]
#![forbid(unsafe_code)]

pub mod accept;
mod caveat;
mod chart;
pub mod compare;
pub mod dataset;
pub mod export;
pub mod fit;
mod grouping;
mod import;
mod message_time;
pub mod output;
pub mod overhead;
mod parallel;
pub mod rank;
pub mod ranking_page;
pub mod report;
mod statistics;
pub mod sweep;
pub mod trend;

pub use dataset::Dataset;
