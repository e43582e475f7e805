//! This module holds the command line of a step, which is one benchmark command of a series.

use crate::{Binary, CommandLine, LaunchContext, LaunchOptions};

#[derive(Clone)]
pub struct StepLine {
    /// The launcher, the program and its arguments, but not the result file.
    pub whole: CommandLine,
    /// The program and its arguments, without the launcher.
    pub program: CommandLine,
    pub binary: Binary,
    /// The ranks, hosts and launcher that `whole` was made for.
    pub options: LaunchOptions,
    /// The variables and the scheduler's job that `whole` was made for.
    pub context: LaunchContext,
}

impl StepLine {
    /// Whether all ranks are certain to run on this host.
    pub fn is_local(&self) -> bool {
        self.context.is_local(&self.options)
    }
}
