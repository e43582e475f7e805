//! `farside check` runs the correctness checks of each library, and reports the bugs that they
//! find, which are called *findings*. The supervisor launches a check again after a crash or a
//! hang.

mod args;
mod command;
mod outputs;
mod own_launches;
mod programs;
mod transports;

pub use args::Args;
pub use command::run;
