//! The library that a program's benchmarks run on.

use crate::{Backend, Collective, Plan, Request, Result, Team, ThreadTeam, Topology};
use results::Warning;
use std::collections::BTreeMap;

pub trait Runtime: Sized + 'static {
    /// Starts just enough for the ranks to talk. The plan is for the job that the launcher's
    /// variables describe. A rank that only has an error to share has none.
    fn start(plan: Option<&Plan>) -> Result<Self>;

    /// If the ranks are to be threads of this process: how many, and what each calls in place of
    /// `start`.
    fn in_process(_request: &Request) -> Option<(usize, StartThread<Self>)> {
        None
    }

    fn team(&self) -> &dyn Team;

    /// Finishes start-up, once the ranks know where they run. Returns the back end if only the
    /// ranks together could choose it; that is the same on every rank.
    fn attach(&mut self, _request: &Request, _topology: &Topology) -> Collective<Option<Backend>> {
        Ok(None)
    }

    /// Refuses a plan that exceeds a limit of the runtime, such as its heap.
    fn admit(&self, _plan: &Plan) -> Collective<()> {
        Ok(())
    }

    /// Facts for the result file. `library` must be known from `start` on.
    fn describe(&self) -> Description;

    /// Shuts the library down. Called on every rank, after the results are saved.
    fn finish(self);
}

/// Makes the runtime of a rank that is a thread.
pub type StartThread<R> = fn(ThreadTeam) -> R;

#[derive(Clone, Debug, Default)]
pub struct Description {
    /// The library that connects the ranks; `None` for a lone process.
    pub library: Option<String>,
    /// Other versions and choices.
    pub runtime: BTreeMap<String, String>,
    /// This rank's GPU.
    pub gpu: Option<String>,
    /// Its PCI address, such as `0000:3b:00.0`.
    pub gpu_address: Option<String>,
    /// Warnings about the whole run.
    pub warnings: Vec<Warning>,
}
