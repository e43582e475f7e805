//! This module maps the fixed strings of the result file, such as metric names and warning codes,
//! to enums.

use serde::{Deserialize, Serialize};
use std::{cmp::Ordering, fmt};

/// Declares an enum of strings that a later release may add to. An unknown string is kept in the
/// variant `Other`, so that it survives reading and writing.
macro_rules! open_enum {
    ($(#[$doc:meta])* $name:ident { $($(#[$variant_doc:meta])* $variant:ident = $text:literal,)* }) => {
        $(#[$doc])*
        #[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
        #[cfg_attr(test, derive(schemars::JsonSchema), schemars(inline, description = ""))]
        #[serde(from = "String", into = "String")]
        pub enum $name {
            $($(#[$variant_doc])* $variant,)*
            Other(String),
        }

        impl $name {
            pub fn as_str(&self) -> &str {
                match self {
                    $(Self::$variant => $text,)*
                    Self::Other(text) => text,
                }
            }
        }

        impl From<String> for $name {
            fn from(text: String) -> Self {
                match text.as_str() {
                    $($text => Self::$variant,)*
                    _ => Self::Other(text),
                }
            }
        }

        impl From<$name> for String {
            fn from(text: $name) -> Self {
                text.to_string()
            }
        }

        impl fmt::Display for $name {
            fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
                out.pad(self.as_str())
            }
        }
    };
}

open_enum! {
    /// The key of a metric in a case's `metrics`.
    MetricName {
        MessageRate = "message_rate",
        UpdateRate = "update_rate",
        Bandwidth = "bandwidth",
        Latency = "latency",
        RoundTrip = "round_trip",
        Overlap = "overlap",
        Efficiency = "efficiency",
        Fairness = "fairness",
        /// The baseline of a datatype case, which packs the data manually.
        ByHand = "by_hand",
        LatencyP50 = "latency_p50",
        LatencyP90 = "latency_p90",
        LatencyP99 = "latency_p99",
        LatencyP999 = "latency_p999",
        LatencyMax = "latency_max",
        FastestRank = "fastest_rank",
        SlowestRank = "slowest_rank",
        MeanOfRanks = "mean_of_ranks",
        DispatchLatency = "dispatch_latency",
        DispatchBandwidth = "dispatch_bandwidth",
        CombineLatency = "combine_latency",
        CombineBandwidth = "combine_bandwidth",
        Imbalance = "imbalance",
        TargetIdle = "target_idle",
        CongestionFactor = "congestion_factor",
        CongestionFactorP99 = "congestion_factor_p99",
        Alone = "alone",
        AloneP99 = "alone_p99",
        Loaded = "loaded",
        LoadedP99 = "loaded_p99",
        Load = "load",
        LostUpdates = "lost_updates",
        Ceiling = "ceiling",
        PutTime = "put_time",
        WorkTime = "work_time",
        BothTime = "both_time",
        IssueTime = "issue_time",
        ComputeTime = "compute_time",
        WaitTime = "wait_time",
        /// One step of a halo exchange, on the slowest rank.
        StepTime = "step_time",
        /// The same step without its interior work.
        ExchangeTime = "exchange_time",
        CreateTime = "create_time",
        AttachTime = "attach_time",
        FirstAccessTime = "first_access_time",
        SecondAccessTime = "second_access_time",
        DetachTime = "detach_time",
        FreeTime = "free_time",
        RegisterTime = "register_time",
        DeregisterTime = "deregister_time",
        /// The memory that a window takes on one rank, besides the bytes that it exposes.
        MemoryOverhead = "memory_overhead",
    }
}

/// A case that has no main metric stores an empty name.
impl Default for MetricName {
    fn default() -> Self {
        Self::Other(String::new())
    }
}

/// Files list metrics alphabetically.
impl Ord for MetricName {
    fn cmp(&self, other: &Self) -> Ordering {
        self.as_str().cmp(other.as_str())
    }
}

impl PartialOrd for MetricName {
    fn partial_cmp(&self, other: &Self) -> Option<Ordering> {
        Some(self.cmp(other))
    }
}

open_enum! {
    /// The unit of a metric.
    Unit {
        PerSecond = "1/s",
        BytesPerSecond = "B/s",
        Seconds = "s",
        Bytes = "B",
        Fraction = "1",
        Factor = "x",
    }
}

open_enum! {
    /// The kind of a warning. `docs/guides/troubleshooting.md` explains each one.
    WarningCode {
        CompletionUntested = "completion-untested",
        DebugBuild = "debug-build",
        Disturbed = "disturbed",
        FitsInCache = "fits-in-cache",
        Implausible = "implausible",
        Imported = "imported",
        Imprecise = "imprecise",
        /// `links` measured too few links to judge some host.
        Inconclusive = "inconclusive",
        IndependentCopies = "independent-copies",
        /// The case is affected by a known bug in the library.
        KnownFault = "known-fault",
        LostUpdates = "lost-updates",
        TimeBound = "time-bound",
        NoAsyncProgress = "no_async_progress",
        NoEffect = "no-effect",
        OneChannel = "one-channel",
        OrdinaryPages = "ordinary-pages",
        /// A check used up its time before it had run all the selected cases.
        OutOfTime = "out-of-time",
        Oversubscribed = "oversubscribed",
        PassedOver = "passed-over",
        Rounded = "rounded",
        SharedGpu = "shared-gpu",
        ShortBatch = "short-batch",
        ShortKernel = "short-kernel",
        Skipped = "skipped",
        SlowLink = "slow-link",
        SlowRank = "slow-rank",
    }
}

/// How a case ended.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
#[serde(rename_all = "lowercase")]
pub enum CaseStatus {
    /// The case ran to its end.
    #[default]
    Ok,
    /// The library or back end does not support the case.
    Skipped,
    /// The case had wrong data, timed out, or met an error.
    Failed,
}

/// The outcome of a data check.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
#[serde(rename_all = "lowercase")]
pub enum Verified {
    /// The data was correct.
    Passed,
    /// The data was wrong.
    Failed,
    /// The check was turned off or did not finish.
    #[default]
    Unchecked,
}

/// The direction in which a metric improves.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
#[serde(rename_all = "lowercase")]
pub enum Better {
    /// A higher value is better.
    Higher,
    /// A lower value is better.
    Lower,
}

/// Implements `Display` for enums, with the strings that they have in the file.
macro_rules! display_as_serialized {
    ($($name:ty),*) => {$(
        impl fmt::Display for $name {
            fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
                self.serialize(out)
            }
        }
    )*};
}

display_as_serialized!(CaseStatus, Verified, Better);
