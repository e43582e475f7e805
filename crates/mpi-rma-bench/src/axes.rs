//! The options that `rate`, `latency`, `bw` and `bibw` share, and their product.

use crate::exchange::{BACKEND, Exchange, ExchangeCase, Kind};
use bench_core::parse::{self, List, given_or};
use bench_core::{Error, Plan, Ranks, Request, Result, Warning, limits};
use clap::ValueEnum;
use itertools::iproduct;
use mpi_runtime::{Mpi, ThreadLevel};

/// Declares an axis whose values are words.
macro_rules! words {
    ($($name:ident { $($word:ident),* })*) => {$(
        #[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, ValueEnum)]
        #[value(rename_all = "snake_case")]
        pub enum $name { $($word),* }
    )*};
}

words! {
    Op { Put, Get, Acc, Gacc, Fop, Cas }
    Sync { Fence, Pscw, Lock, LockAll, Flush, FlushLocal }
    WindowKind { Allocate, Create, Dynamic }
    Reduce { Replace, NoOp, Sum }
    Datatype { Char, Int32, Int64 }
    Target { Idle, Busy }
    Location { Private, Shared }
    Level { Single, Multiple }
}

#[derive(Clone, Debug, Default, clap::Args)]
pub struct Axes {
    /// Operations: put, get, acc, gacc, fop, cas [default: put]
    #[arg(long, value_name = "LIST", value_parser = parse::words::<Op>)]
    pub op: Option<List<Op>>,
    /// Synchronisation: fence, pscw, lock, lock_all, flush, flush_local [default: fence for rate, pscw for bibw, else flush]
    #[arg(long, value_name = "LIST", value_parser = parse::words::<Sync>)]
    pub sync: Option<List<Sync>>,
    /// How windows are made: allocate, create, dynamic [default: allocate]
    #[arg(long, value_name = "LIST", value_parser = parse::words::<WindowKind>)]
    pub window_kind: Option<List<WindowKind>>,
    /// What acc, gacc and fop apply: replace, no_op, sum [default: replace, no_op and sum, in that order]
    #[arg(long, value_name = "LIST", value_parser = parse::words::<Reduce>)]
    pub reduce: Option<List<Reduce>>,
    /// Elements of acc and gacc: char, int32, int64 [default: char]
    #[arg(long, value_name = "LIST", value_parser = parse::words::<Datatype>)]
    pub datatype: Option<List<Datatype>>,
    /// Message sizes, such as 8,4k or 1:1M; fop and cas take 1, 4 or 8 [default: 8 for rate, fop and cas, else 1:4M]
    #[arg(long, value_name = "LIST", value_parser = parse::numbers)]
    pub sizes: Option<List<u64>>,
    /// Threads in each rank [default: 1; for rate, as many of 4 as have a CPU]
    #[arg(long, value_name = "LIST", value_parser = parse::threads)]
    pub threads: Option<List<usize>>,
    /// What the target does meanwhile: idle in MPI, or busy computing [default: idle]
    #[arg(long, value_name = "LIST", value_parser = parse::words::<Target>)]
    pub target: Option<List<Target>>,
    /// Whether threads have a private window, or contend for one shared location [default: private]
    #[arg(long, value_name = "LIST", value_parser = parse::words::<Location>)]
    pub location: Option<List<Location>>,
    /// Epochs in each sample [default: enough to dwarf the clock]
    #[arg(long, value_name = "N", value_parser = parse::positive)]
    pub iterations: Option<u64>,
}

/// `--window-size`, which `latency` does not have.
#[derive(Clone, Debug, Default, clap::Args)]
pub struct WindowSize {
    /// Messages between two synchronisations [default: 64]
    #[arg(long, value_name = "LIST", value_parser = parse::numbers)]
    window_size: Option<List<u64>>,
}

impl WindowSize {
    pub fn values(&self, kind: Kind) -> Vec<u64> {
        given_or(&self.window_size, &[kind.window_size()])
    }
}

impl Axes {
    /// The product of the lists. `threads` has its baseline first.
    pub fn product(
        &self,
        kind: Kind,
        threads: &[usize],
        window_sizes: &[u64],
        level: Level,
        request: &Request,
    ) -> Result<Vec<Exchange>> {
        let ops = given_or(&self.op, &[Op::Put]);
        for (option, given, users) in [
            ("--reduce", self.reduce.is_some(), &[Op::Acc, Op::Gacc, Op::Fop][..]),
            ("--datatype", self.datatype.is_some(), &[Op::Acc, Op::Gacc]),
        ] {
            if given && !ops.iter().any(|op| users.contains(op)) {
                let users: Vec<_> = users.iter().map(parse::word_of).collect();
                return Err(Error::usage(format!(
                    "{option} applies only to --op {}",
                    users.join(",")
                )));
            }
        }
        let kinds = given_or(&self.window_kind, &[WindowKind::Allocate]);
        let targets = given_or(&self.target, &[Target::Idle]);
        let locations = given_or(&self.location, &[Location::Private]);
        let needs_passive =
            targets.contains(&Target::Busy) || locations.contains(&Location::Shared);
        let syncs = given_or(&self.sync, &[if needs_passive { Sync::Flush } else { kind.sync() }]);

        let mut calls = Vec::new();
        for op in ops {
            let reduces = match op.default_reduce() {
                Some(default) => given_or(&self.reduce, &[default]).into_iter().map(Some).collect(),
                None => vec![None],
            };
            let typed = self.datatype.clone().filter(|_| matches!(op, Op::Acc | Op::Gacc));
            for (reduce, datatype) in iproduct!(reduces, given_or(&typed, &[Datatype::Char])) {
                let smallest = datatype.runtime().bytes() as u64;
                let sweep: Vec<_> =
                    (0..=22).map(|power| 1 << power).filter(|&s| s >= smallest).collect();
                let one_size = kind == Kind::Rate || op.moves_one_element();
                calls.push((
                    op,
                    reduce,
                    datatype,
                    given_or(&self.sizes, if one_size { &[8] } else { &sweep }),
                ));
            }
        }
        let sized_calls = calls.iter().map(|call| call.3.len()).sum();
        let others = [syncs.len(), kinds.len(), targets.len(), locations.len(), window_sizes.len()];
        limits::cases(&[&others[..], &[threads.len(), sized_calls]].concat())?;

        let mut exchanges = Vec::new();
        for (
            &(op, reduce, datatype, ref sizes),
            &sync,
            &window_kind,
            &target,
            &location,
            &window_size,
            &threads,
        ) in iproduct!(&calls, &syncs, &kinds, &targets, &locations, window_sizes, threads)
        {
            exchanges.extend(sizes.iter().map(|&size| Exchange {
                op,
                reduce,
                datatype,
                sync,
                window_kind,
                target,
                location,
                window_size,
                threads,
                level,
                iterations: self.iterations,
                pairs: (request.ranks / 2).max(1),
                ..Exchange::new(kind, size)
            }));
        }
        Ok(exchanges)
    }
}

/// The plan for exchanges between the two halves of the ranks.
pub fn plan(exchanges: Vec<Exchange>, request: &Request) -> Result<Plan<Mpi>> {
    request.backend_among(&[BACKEND])?;
    let multiple = exchanges.iter().any(|exchange| exchange.level == Level::Multiple);
    let scales =
        exchanges.first().is_some_and(|first| first.threads == 1 && first.kind != Kind::Latency)
            && exchanges.iter().any(|exchange| exchange.threads > 1 || exchange.kind == Kind::Rate);
    let warning = known_fault(&exchanges);
    let cases = exchanges.into_iter().map(|exchange| {
        let mut spec = exchange.spec()?;
        if scales {
            let baseline = Exchange { threads: 1, ..exchange }.spec()?.name();
            spec.baseline = Some((baseline, exchange.threads as f64));
        }
        Ok(ExchangeCase { exchange, spec })
    });
    let ranks = if request.drop_in.is_some() { Ranks::Exactly(2) } else { Ranks::Pairs };
    let mut plan = Plan::new(ranks, cases.collect::<Result<Vec<_>>>()?);
    plan.warnings.extend(warning);
    plan.options = if multiple { ThreadLevel::Multiple } else { ThreadLevel::Single };
    Ok(plan)
}

/// Says in advance what Open MPI 4 is known to get wrong. The cases run all the same.
fn known_fault(exchanges: &[Exchange]) -> Option<Warning> {
    const CURE: &str = "osc_rdma_priority";
    let affected =
        exchanges.iter().any(|e| e.op == Op::Cas && e.window_kind == WindowKind::Allocate)
            && mpi_runtime::library()?.name.starts_with("Open MPI v4.")
            && std::env::var_os(format!("OMPI_MCA_{CURE}")).is_none();
    affected.then(|| {
        let message = format!(
            "Open MPI 4 can crash in cas on an allocated window within one host; use --window-kind \
             create, or launch with --mca {CURE} 50"
        );
        Warning::new("known-fault", message)
    })
}

impl Op {
    /// As in the originals; `None` for an operation that has no choice.
    pub fn default_reduce(self) -> Option<Reduce> {
        match self {
            Self::Acc => Some(Reduce::Replace),
            Self::Gacc => Some(Reduce::NoOp),
            Self::Fop => Some(Reduce::Sum),
            _ => None,
        }
    }

    pub fn moves_one_element(self) -> bool {
        matches!(self, Self::Fop | Self::Cas)
    }
}

impl Sync {
    /// Whether the target takes part.
    pub fn is_active(self) -> bool {
        matches!(self, Self::Fence | Self::Pscw)
    }

    /// Whether one lock is held around the whole batch.
    pub fn holds_lock(self) -> bool {
        matches!(self, Self::Flush | Self::FlushLocal)
    }
}

impl Datatype {
    pub fn runtime(self) -> mpi_runtime::Datatype {
        match self {
            Self::Char => mpi_runtime::Datatype::Char,
            Self::Int32 => mpi_runtime::Datatype::Int32,
            Self::Int64 => mpi_runtime::Datatype::Int64,
        }
    }
}
