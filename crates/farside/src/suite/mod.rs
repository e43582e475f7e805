//! `farside suite`: the benchmarks of a plan, one launch after another.
//!
//! `plan` reads what to run. `steps` makes each step's command line. `folder` finds what an earlier
//! suite left, and `planning` makes the manifest, afresh or from the earlier one. `rounds` runs the
//! launches, and `summary` prints how they ended.

mod command;
mod estimate;
mod example;
mod folder;
mod options;
pub mod plan;
mod planning;
mod rounds;
mod step_line;
mod steps;
mod summary;

pub use command::run;
pub use options::Options;
