//! This module runs cases without a command line, a watchdog or any output. Tests use it to drive a
//! benchmark inside their own process, on a clock of their choice.

use super::cases::run_cases;
use super::{Event, PrepareCase, StoppingRule};
use crate::clock::{Clock, ClockLimits};
use crate::host::PlacementRequest;
use crate::recovery::heartbeat::Heartbeat;
use crate::{Case, Collective, Rank, Result, Team, Topology};
use results::CaseRecord;

pub struct StandaloneRun {
    /// The records of the cases that ended. Only rank 0 has any.
    pub records: Vec<CaseRecord>,
    pub outcome: Result<()>,
}

/// Runs `cases` in order. This is a collective call.
pub fn run_standalone<'a>(
    team: &dyn Team,
    clock: &dyn Clock,
    cases: &'a [Case],
    prepare: &PrepareCase<'a>,
    rule: StoppingRule,
) -> StandaloneRun {
    let mut records = Vec::new();
    let mut keep_records = |event: Event| {
        if let Event::CaseEnded(_, ended) = event {
            records.extend_from_slice(ended);
        }
        // Returning true lets the run go on to the next case.
        Ok(true)
    };
    let mut run = || -> Collective<()> {
        let topology = &Topology::discover(team, None, None, PlacementRequest::default())?;
        let heartbeat = &Heartbeat::start(team.rank());
        let clock_limits = team.agree(ClockLimits::of(clock))?;
        let verify = !cases[0].params.request.options.no_verify;
        let rank = Rank { team, topology, clock, clock_limits, verify, heartbeat };
        let no_earlier_records = &[];
        run_cases(&rank, cases, no_earlier_records, prepare, rule, &mut keep_records)?;
        Ok(())
    };
    let outcome = run().map_err(|failure| failure.error().clone());
    StandaloneRun { records, outcome }
}
