//! `farside run` starts one benchmark under its library's launcher and the supervisor. The
//! supervisor launches it again if a case crashes or hangs.

mod command;
mod launches;
mod outputs;
mod request;
mod single;

pub use command::{Options, run};
pub use single::{has_ranks, supervise};
