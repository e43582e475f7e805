//! The two narrow traits that a back end stands behind.

use crate::team::AnyTeam;
use bench_core::{Collective, Description, Error, Observations, Rank, Result};
use bench_core::{Team, Timing, Workers};
use gpu_kernels::gin::{Awaited, BlockReport, BufferRole, Launch, LinkConfig, LoopArgs};
use results::{Unit, units};

pub type Messages<'a> = &'a (dyn Fn(u32) -> u64 + Sync);

/// A way to connect the ranks. All make the same calls in the same order.
pub trait Connector {
    /// Refuses buffers that will not fit. Not collective.
    fn admit(&self, _config: &LinkConfig) -> Result<()> {
        Ok(())
    }

    /// Buffers and contexts for one case, with every signal and counter at zero.
    fn link<'a>(
        &'a self,
        ranks: &'a AnyTeam,
        config: &LinkConfig,
        rank: &Rank,
    ) -> Collective<Box<dyn Link + 'a>>;

    /// Adds facts for the result file.
    fn describe(&self, _description: &mut Description) {}

    fn close(self: Box<Self>, _team: &dyn Team) {}
}

/// One rank's end of a connection. When a launch has flushed, its sources have been read and its
/// gets have landed. Its puts are known to have arrived only once their signals have.
pub trait Link {
    /// Copies into one of this rank's buffers; complete on return.
    fn write(&self, role: BufferRole, offset: u64, data: &[u8]) -> Result<()>;

    /// Copies out of one of this rank's buffers.
    fn read(&self, role: BufferRole, offset: u64, data: &mut [u8]) -> Result<()>;

    /// Runs a launch, or only waits if there is none, between two barriers. `messages` gives those
    /// that each block answers for.
    fn time(
        &self,
        launch: Option<Launch>,
        messages: Messages,
        workers: &mut Workers,
    ) -> Result<Timing>;

    /// Runs `Loop::Settle`, or another kernel that posts nothing. Not collective.
    fn settle(&self, launch: Launch) -> Result<()>;

    /// Whether this is a network that has yet to show that it delivers.
    fn is_untried(&self) -> bool {
        false
    }

    /// Whether the next case may get the same buffers, as this one left them.
    fn outlasts_case(&self) -> bool {
        false
    }

    /// Names the back end, and says what to try when something never arrives.
    fn advice(&self) -> String;

    /// Collective. Returns facts for the case's record.
    fn close(self: Box<Self>) -> Result<Observations>;
}

/// Shares the outcome of a wait, so that an error prints once and names its rank and phase.
pub fn agree(team: &dyn Team, phase: &str, outcome: Result<()>) -> Collective<()> {
    let own = if team.rank() == 0 { "rank 0: " } else { "" };
    Ok(team.agree(outcome.map_err(|error| error.at(format_args!("{own}phase {phase}"))))?)
}

/// The error for a wait that failed.
pub fn wait_error(report: BlockReport, args: &LoopArgs, link: &dyn Link) -> Error {
    let BlockReport { awaited, context, iteration, expected, seen, .. } = report;
    let what = match awaited {
        Awaited::Nothing => unreachable!("only a failed wait is reported"),
        Awaited::Flush => "a flush",
        Awaited::Signal => "the signal",
        Awaited::Counter => "the counter",
        Awaited::Marker => "a put's last word",
    };
    if matches!(awaited, Awaited::Signal | Awaited::Counter) && seen > expected {
        let cause = format!("wrong data: {what} of context {context} went up too often");
        return Error::wrong_data(format!("{cause}: expected {expected}, seen {seen}"));
    }
    let when = if iteration < args.iterations {
        format!("in iteration {} of {}", iteration + 1, args.iterations)
    } else {
        "after the loop".into()
    };
    let values = if awaited == Awaited::Flush {
        String::new()
    } else {
        format!(": expected {expected}, seen {seen}")
    };
    let waited = units::figure(args.timeout as f64 / 1e9, &Unit::Seconds);
    let advice = link.advice();
    Error::timed_out(format!(
        "timed out: waited {waited} for {what} on context {context} {when}{values}; {advice}"
    ))
}
