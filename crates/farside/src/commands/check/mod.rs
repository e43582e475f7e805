//! `farside check` runs the correctness checks of each library under the supervisor, and reports
//! their findings.

mod args;
mod command;
mod outputs;
mod programs;

pub use args::Args;
pub use command::run;
