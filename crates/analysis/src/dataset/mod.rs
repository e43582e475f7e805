//! Finds, reads, groups and pools result files, and decides which results can be trusted.
//!
//! | Step | Module |
//! |---|---|
//! | Find the result files and manifests that the arguments name | `files` |
//! | Read each file into launches | `launch` |
//! | Add the launches that a manifest planned and that left no file | `inputs`, `plans` |
//! | Drop copies of a launch | `copies` |
//! | Group the launches by set-up | `identity`, `setup` |
//! | Give each planned case an outcome, and pool its trusted launches | `pooling` |
//! | Split the pairs of a job on many hosts by their hosts | `host_pairs` |
//!
//! `align` then matches the cases of several datasets, and `basis` says what a verdict rests on.
//!
//! - A *set-up* is a program with its hosts, ranks, library, tuning variables, back end, transport
//!   and label.
//! - To *pool* the launches of a set-up is to give each case one value: the median over them.
//! - A *manifest* is a file that lists the launches that `farside suite` or `farside run
//!   --launches` planned.

mod across_launches;
mod align;
mod basis;
mod case;
pub mod case_id;
mod collection;
mod copies;
mod files;
mod host_pairs;
mod identity;
mod inputs;
mod launch;
mod plans;
mod pooling;
mod problem;
mod reach;
mod settings;
mod setup;

pub use align::{Cell, Row, align};
pub use basis::Basis;
pub use case::{CaseResults, DataCheck, Estimate, Failure, LaunchValue, LinkEstimate, Outcome};
pub use case_id::CaseId;
pub use collection::Dataset;
pub use files::short_name;
pub use host_pairs::{PairEstimate, PairLayout, is_rate};
pub use identity::{Fact, SetupId};
pub use inputs::{Inputs, ReadOptions};
pub use launch::{FileChecksum, Launch, Origin};
pub use problem::{Problem, ProblemKind};
pub use reach::Reach;
pub use settings::{Difference, Settings};
pub use setup::{Located, Measured, Setup};
