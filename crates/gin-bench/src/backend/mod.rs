//! What moves the data, behind two narrow traits, and how `auto` chooses.

#[cfg(feature = "cuda")]
mod gpu;
mod host;

#[cfg(test)]
pub use host::time_blocks;

use crate::runtime::Ranks;
use bench_core::results::Values;
use bench_core::{
    Crew, Description, Error, Request, Result, Site, Team, Timing, Warning, Work, units,
};
use gpu_kernels::gin::{Awaited, Plan, Shape, Side, Stall};
use std::path::Path;

/// A way to connect the two ranks. Both make the same calls in the same order.
pub trait Backend {
    /// Refuses buffers that will not fit. Not collective.
    fn admit(&self, _shape: &Shape) -> Result<()> {
        Ok(())
    }

    /// Buffers and contexts for one case, with every signal and counter at zero.
    fn link<'a>(&'a self, ranks: &'a Ranks, shape: &Shape) -> Result<Box<dyn Link + 'a>>;

    /// Adds facts for the result file.
    fn describe(&self, _description: &mut Description) {}

    fn close(self: Box<Self>, _team: &dyn Team) {}
}

/// One rank's end of a connection. When a launch has ended, its sources have been read and its
/// gets have landed. Its puts are known to have arrived only once their signals have.
pub trait Link {
    /// Copies into one of this rank's buffers; complete on return.
    fn write(&self, side: Side, offset: u64, data: &[u8]) -> Result<()>;

    /// Copies out of one of this rank's buffers.
    fn read(&self, side: Side, offset: u64, data: &mut [u8]) -> Result<()>;

    /// Runs `plan`, or only waits if there is none, between two barriers. Each block does `work`.
    fn time(&self, plan: Option<&Plan>, work: Work, crew: &mut Crew) -> Result<Timing>;

    /// Runs a plan of `Loop::Settle`. Not collective.
    fn settle(&self, plan: &Plan) -> Result<Option<Stall>>;

    /// Whether this is a network that has yet to show that it delivers.
    fn is_untried(&self) -> bool {
        false
    }

    /// Names the back end, and says what to try when something never arrives.
    fn advice(&self) -> String;

    /// Facts for the case's record.
    fn details(&self) -> Values {
        Values::new()
    }

    /// Collective.
    fn close(self: Box<Self>) -> Result<()> {
        Ok(())
    }
}

/// The error for a wait that failed.
pub fn stalled(stall: Stall, plan: &Plan, link: &dyn Link) -> Error {
    let Stall { awaited, context, iteration, expected, seen } = stall;
    let what = match awaited {
        Awaited::Flush => "a flush",
        Awaited::Signal => "the signal",
        Awaited::Counter => "the counter",
        Awaited::Marker => "a put's last word",
    };
    if matches!(awaited, Awaited::Signal | Awaited::Counter) && seen > expected {
        let cause = format!("wrong data: {what} of context {context} went up too often");
        return Error::wrong_data(format!("{cause}: expected {expected}, seen {seen}"));
    }
    let when = if iteration < plan.iterations {
        format!("in iteration {} of {}", iteration + 1, plan.iterations)
    } else {
        "after the loop".into()
    };
    let values = if awaited == Awaited::Flush {
        String::new()
    } else {
        format!(": expected {expected}, seen {seen}")
    };
    let waited = units::figure(plan.patience as f64 / 1e9, "s");
    let advice = link.advice();
    Error::timed_out(format!(
        "timed out: waited {waited} for {what} on context {context} {when}{values}; {advice}"
    ))
}

/// The back ends, in the order that `auto` prefers them.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Kind {
    Nccl,
    Peer,
    Host,
}

const ALL: [Kind; 3] = [Kind::Nccl, Kind::Peer, Kind::Host];

impl Kind {
    pub fn name(self) -> &'static str {
        match self {
            Self::Nccl => "nccl",
            Self::Peer => "peer",
            Self::Host => "host",
        }
    }

    /// What every format says, so that no figure passes for GIN's.
    pub fn note(self, in_process: bool) -> Option<&'static str> {
        match self {
            Self::Nccl => None,
            Self::Peer if in_process => {
                Some("GPU-initiated loads and stores within one GPU: not GIN, and not a network")
            }
            Self::Peer => Some("GPU-initiated loads and stores between two GPUs: not GIN"),
            Self::Host => Some("CPU-initiated copies through shared memory: not GIN, and no GPU"),
        }
    }

    /// Those that are compiled in.
    pub fn built() -> impl Iterator<Item = Self> {
        ALL.into_iter().filter(|&kind| cfg!(feature = "cuda") || kind == Self::Host)
    }

    /// The back end that the user named, or that an original's name implies.
    pub fn named(request: &Request) -> Result<Option<Self>> {
        let name = request.backend_among(&ALL.map(Self::name))?;
        let implied = request.drop_in.is_some() && request.backend.is_none();
        Ok(ALL.into_iter().find(|kind| Some(kind.name()) == name).or(implied.then_some(Self::Nccl)))
    }

    /// A guess at what `auto` will choose, for `--list` and the first plan.
    pub fn likely(in_process: bool) -> Self {
        candidates(in_process).find(|_| has_nvidia_gpu()).unwrap_or(Self::Host)
    }

    /// Whether this build and this machine have what the back end needs. Not collective.
    pub fn is_present(self) -> Result<()> {
        #[cfg(feature = "cuda")]
        let found = if self == Self::Host { Ok(()) } else { gpu::is_present(self) };
        #[cfg(not(feature = "cuda"))]
        let found = (self == Self::Host).then_some(()).ok_or(
            "this build has no GPU code (build with --features cuda); --backend host needs none",
        );
        found.map_err(|cause| Error::system(format!("{} cannot run: {cause}", self.name())))
    }

    /// Collective, and both ranks get the same outcome.
    pub fn open(self, ranks: &Ranks, site: &Site) -> Result<Box<dyn Backend>> {
        let team = ranks.team();
        team.agree(self.is_present())?;
        if self != Self::Nccl && !site.same_host(0, 1) {
            return Err(Error::usage(format!(
                "the {} back end needs both ranks on one host; only nccl crosses a network",
                self.name()
            )));
        }
        #[cfg(feature = "cuda")]
        if self != Self::Host {
            return gpu::open(self, ranks, site);
        }
        Ok(Box::new(host::SharedMemory))
    }
}

/// Two threads share one GPU, which NCCL allows only as an experiment.
fn candidates(in_process: bool) -> impl Iterator<Item = Kind> {
    Kind::built().filter(move |&kind| !(in_process && kind == Kind::Nccl))
}

fn has_nvidia_gpu() -> bool {
    Path::new("/dev/nvidiactl").exists()
}

/// Opens the best back end that works, with a warning if that is not the first. Collective.
pub fn choose(ranks: &Ranks, site: &Site) -> Result<(Kind, Box<dyn Backend>, Vec<Warning>)> {
    let mut reasons = Vec::new();
    if cfg!(not(feature = "cuda")) && (has_nvidia_gpu() || !site.same_host(0, 1)) {
        reasons.extend(Kind::Nccl.is_present().err().map(|error| error.message));
    }
    for kind in candidates(matches!(ranks, Ranks::Threads(_))) {
        match kind.open(ranks, site) {
            Ok(backend) => {
                let message =
                    format!("auto chose {}, because {}", kind.name(), reasons.join("; and "));
                let warning = (!reasons.is_empty()).then(|| Warning::new("passed-over", message));
                return Ok((kind, backend, warning.into_iter().collect()));
            }
            Err(error) if kind == Kind::Host => reasons.insert(0, error.message),
            Err(error) => reasons.push(error.message),
        }
    }
    Err(Error::usage(reasons.join("; and ")))
}
