//! This module defines the events that the run loop sends to the watchdog, the result file and the
//! console.

use crate::recovery::heartbeat::Allowance;
use crate::{Case, Result};
use results::CaseRecord;

/// A step in a run. The lists of records are empty on every rank but rank 0.
#[derive(Clone, Copy)]
pub enum Event<'a> {
    /// The case at this index in the plan begins, and will fill these blank records.
    CaseBegins(usize, &'a Case, &'a [CaseRecord]),
    /// The named phase begins, or a further batch of it does. The watchdog allows it this extra time.
    Phase(&'static str, Allowance),
    /// The case now has this many samples, and no batch is running. Only rank 0 gets this event.
    Sampled(usize),
    /// The case has ended with these records.
    CaseEnded(&'a Case, &'a [CaseRecord]),
    /// The case at this index does not run, because an earlier launch left these records for it.
    CaseRecalled(usize, &'a Case, &'a [CaseRecord]),
}

/// Receives a rank's events, and returns whether the run should continue.
pub type Listener<'a> = dyn FnMut(Event) -> Result<bool> + 'a;
