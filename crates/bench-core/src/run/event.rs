//! What the run loop tells the watchdog, the result file and the printers.

use crate::{Case, Result, recovery::heartbeat::Allowance};
use results::CaseRecord;

#[derive(Clone, Copy)]
pub enum Event<'a> {
    /// With its place in the plan, and on rank 0 the records that it will fill.
    CaseBegins(usize, &'a Case, &'a [CaseRecord]),
    /// A phase of the case begins, or one of its batches.
    Phase(&'static str, Allowance),
    /// On rank 0: the case has this many samples, and no batch is running.
    Sampled(usize),
    CaseEnded(&'a Case, &'a [CaseRecord]),
    /// An earlier launch ended this case, so it is passed over.
    CaseRecalled(usize, &'a Case, &'a [CaseRecord]),
}

/// Receives a rank's events, and returns whether the run should go on.
pub type Listener<'a> = dyn FnMut(Event) -> Result<bool> + 'a;
