//! The driver's warnings. Each one's text gives the remedy.

use crate::units::{figure, plural};

/// A code for scripts and a message for people.
pub type Warning = crate::results::WarningRecord;

impl Warning {
    /// A warning whose message names the cause and the remedy.
    pub fn new(code: &str, message: impl Into<String>) -> Self {
        Self { code: code.to_owned(), message: message.into() }
    }
}

pub(crate) const IMPRECISE: &str = "imprecise";

pub(crate) enum Doubt {
    Oversubscribed { threads: usize, cpus: usize },
    DebugBuild,
    Imprecise { precision: f64 },
    ShortBatch { seconds: f64, overhead: f64 },
    IndependentCopies { copies: usize },
}

impl From<Doubt> for Warning {
    fn from(doubt: Doubt) -> Self {
        match doubt {
            Doubt::Oversubscribed { threads, cpus } => Self::new(
                "oversubscribed",
                format!(
                    "threads share a CPU ({} a rank, and a rank has {} of its own), so this \
                     measures the scheduler; use fewer threads or ranks, or give each rank more \
                     CPUs (Open MPI: --bind-to none, MPICH: -bind-to none, Slurm: \
                     --cpus-per-task={threads})",
                    plural(threads, "thread"),
                    plural(cpus, "CPU"),
                ),
            ),
            Doubt::DebugBuild => Self::new(
                "debug-build",
                "this is a debug build, so its figures are too low; build with --release",
            ),
            Doubt::Imprecise { precision } => Self::new(
                IMPRECISE,
                format!(
                    "the interval is wider than the {} asked for; raise --budget, or quiet the machine",
                    figure(precision, "1")
                ),
            ),
            Doubt::ShortBatch { seconds, overhead } => Self::new(
                "short-batch",
                format!(
                    "a batch takes {}, and timing it costs {}; raise the count or --budget",
                    figure(seconds, "s"),
                    figure(overhead, "s")
                ),
            ),
            Doubt::IndependentCopies { copies } => Self::new(
                "independent-copies",
                format!(
                    "the launcher started {copies} copies that do not communicate, and each prints \
                     its own figures; start this run without a launcher"
                ),
            ),
        }
    }
}
