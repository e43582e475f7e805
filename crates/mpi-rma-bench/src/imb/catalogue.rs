//! This module lists IMB's benchmarks, each as an operation, a pattern and a synchronisation mode.
//!
//! IMB is the Intel MPI Benchmarks. It runs each benchmark in *groups* of ranks, and the *pattern*
//! says which ranks of a group send to which. In *aggregate* mode, one synchronisation follows all
//! repetitions of an operation. In non-aggregate mode, one follows each.

use crate::sync_mode::SyncMode::{self, Fence, Flush, FlushLocal};
use GroupPattern::{AllToAll, AllToFirst, BothWays, FirstToAll};
use GroupPattern::{FirstToSecond, Neighbours, SecondToFirst};
use bench_core::Request;
use mpi_runtime::Op::{self, Acc, Cas, Fop, Gacc, Get, Put};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum ImbProgram {
    /// The MPI-3 benchmarks, which use passive synchronisation.
    Rma,
    /// The MPI-2 benchmarks, which use fences.
    Ext,
}

impl ImbProgram {
    /// Returns the program whose name the binary was started under.
    pub fn of(request: &Request) -> Self {
        if request.drop_in == Some(Self::Ext.name()) { Self::Ext } else { Self::Rma }
    }

    pub const fn name(self) -> &'static str {
        match self {
            Self::Rma => "IMB-RMA",
            Self::Ext => "IMB-EXT",
        }
    }

    pub fn benchmarks(self) -> &'static [ImbBenchmark] {
        match self {
            Self::Rma => RMA_BENCHMARKS,
            Self::Ext => EXT_BENCHMARKS,
        }
    }
}

#[derive(Clone, Copy, Debug)]
pub struct ImbBenchmark {
    pub name: &'static str,
    pub op: Op,
    pub pattern: GroupPattern,
    pub sync: SyncMode,
    pub kind: BenchmarkKind,
    /// Whether it runs when the command line names no benchmark.
    pub is_default: bool,
}

/// Says which ranks of a group issue operations to which.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum GroupPattern {
    FirstToSecond,
    SecondToFirst,
    BothWays,
    FirstToAll,
    AllToAll,
    /// Each rank sends to the ranks before and after it in a ring.
    Neighbours,
    /// The first rank also sends to itself.
    AllToFirst,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum BenchmarkKind {
    /// It times operations and their synchronisation.
    Transfers,
    /// It times a put with an idle target, and again with a target that computes.
    PassivePut,
    /// It times the creation of a window.
    Window,
}

const fn transfers(
    name: &'static str,
    op: Op,
    pattern: GroupPattern,
    sync: SyncMode,
) -> ImbBenchmark {
    ImbBenchmark { name, op, pattern, sync, kind: BenchmarkKind::Transfers, is_default: true }
}

const RMA_BENCHMARKS: &[ImbBenchmark] = &[
    transfers("Unidir_put", Put, FirstToSecond, Flush),
    transfers("Bidir_put", Put, BothWays, Flush),
    transfers("Unidir_get", Get, FirstToSecond, Flush),
    transfers("Bidir_get", Get, BothWays, Flush),
    transfers("Put_local", Put, FirstToSecond, FlushLocal),
    transfers("Get_local", Get, FirstToSecond, FlushLocal).only_when_named(),
    transfers("Put_all_local", Put, FirstToAll, FlushLocal),
    transfers("Get_all_local", Get, FirstToAll, FlushLocal).only_when_named(),
    transfers("One_put_all", Put, FirstToAll, Flush),
    transfers("All_put_all", Put, AllToAll, Flush),
    transfers("One_get_all", Get, FirstToAll, Flush),
    transfers("All_get_all", Get, AllToAll, Flush),
    transfers("Exchange_put", Put, Neighbours, Flush),
    transfers("Exchange_get", Get, Neighbours, Flush),
    transfers("Accumulate", Acc, FirstToSecond, Flush),
    transfers("Get_accumulate", Gacc, FirstToSecond, Flush),
    transfers("Fetch_and_op", Fop, FirstToSecond, Flush),
    transfers("Compare_and_swap", Cas, FirstToSecond, Flush),
    transfers("Truly_passive_put", Put, FirstToSecond, Flush).of_kind(BenchmarkKind::PassivePut),
];

const EXT_BENCHMARKS: &[ImbBenchmark] = &[
    transfers("Window", Put, AllToFirst, Fence).of_kind(BenchmarkKind::Window),
    transfers("Unidir_Get", Get, SecondToFirst, Fence),
    transfers("Unidir_Put", Put, FirstToSecond, Fence),
    transfers("Bidir_Get", Get, BothWays, Fence),
    transfers("Bidir_Put", Put, BothWays, Fence),
    transfers("Accumulate", Acc, AllToFirst, Fence),
];

impl ImbBenchmark {
    const fn only_when_named(self) -> Self {
        Self { is_default: false, ..self }
    }

    const fn of_kind(self, kind: BenchmarkKind) -> Self {
        Self { kind, ..self }
    }

    pub fn is_for_a_pair(self) -> bool {
        matches!(self.pattern, FirstToSecond | SecondToFirst | BothWays)
    }

    /// Returns whether an origin sends to every other rank of its group.
    pub fn sends_to_all(self) -> bool {
        matches!(self.pattern, FirstToAll | AllToAll)
    }

    /// Returns whether it has an aggregate and a non-aggregate mode.
    pub fn has_modes(self) -> bool {
        self.kind == BenchmarkKind::Transfers
            && (self.is_for_a_pair() || self.pattern == AllToFirst)
    }

    pub fn reports_bandwidth(self) -> bool {
        self.kind == BenchmarkKind::Transfers
            && (self.is_for_a_pair() || self.pattern == FirstToAll)
    }
}
