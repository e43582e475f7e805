//! This module defines what a process knows about its run before the runtime starts.

use crate::host::Launcher;
use crate::output::Stdout;
use crate::{Benchmark, Plan, Result, Team};

/// One invocation of a benchmark program. If the ranks are threads, they all share it.
pub struct Invocation<'a, R: 'static> {
    pub program: &'static str,
    /// The command line, as the result file records it.
    pub command: Vec<String>,
    pub launcher: Launcher,
    pub benchmark: &'a Benchmark<R>,
    /// The plan for the job that the launcher's variables describe. An error is kept until the ranks
    /// can agree on it.
    pub expected_plan: Result<&'a Plan>,
    pub stdout: Stdout,
}

impl<R> Invocation<'_, R> {
    /// Whether `farside` supervises this launch, and will launch again if it dies.
    pub fn is_supervised(&self) -> bool {
        let plan = self.expected_plan.as_ref();
        plan.is_ok_and(|plan| plan.request.options.under_supervisor.is_some())
    }

    /// Whether an error on this rank alone can end the run normally. It cannot if other ranks would be
    /// left waiting, or if a supervisor is to continue the run.
    pub fn can_fail_without_abort(&self, team: &dyn Team) -> bool {
        team.size() == 1 && !self.is_supervised()
    }
}
