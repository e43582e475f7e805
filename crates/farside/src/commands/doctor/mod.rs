//! `farside doctor` shows what is installed and which back ends can run, and suggests a fix for
//! each problem.

mod command;
mod diagnosis;
mod hardware;
mod job_script;
mod pbs;
mod programs;
mod smoke;
mod tools;

pub use command::{Args, run};
