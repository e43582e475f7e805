//! The one workload behind every benchmark here: windows of operations between two ranks.

mod check;
mod epoch;
mod session;

pub use session::Session;

use crate::axes::{Datatype, Level, Location, Op, Reduce, Sync, Target, WindowKind};
use bench_core::pairs::Pair;
use bench_core::parse::word_of;
use bench_core::pattern::Slots;
use bench_core::{Case, Crew, Figure, Result, Spec, Workload, limits};
use mpi_runtime::{Lock, Mpi, Operation};

pub const BACKEND: &str = "mpi";

/// Windows are whole pages, as in the original, so that threads share no cache line.
const PAGE: u64 = 4096;

/// The benchmark that an exchange belongs to.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Kind {
    Rate,
    Latency,
    Bandwidth,
    BothWays,
}

impl Kind {
    pub fn sync(self) -> Sync {
        match self {
            Self::Rate => Sync::Fence,
            Self::Latency | Self::Bandwidth => Sync::Flush,
            Self::BothWays => Sync::Pscw,
        }
    }

    pub fn window_size(self) -> u64 {
        if self == Self::Latency { 1 } else { 64 }
    }

    pub fn level(self) -> Level {
        if self == Self::Rate { Level::Multiple } else { Level::Single }
    }
}

/// Who sends.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Flow {
    /// The first rank of the pair.
    OneWay,
    /// Both, at once.
    BothWays,
    /// Both, answering each other within an iteration.
    PingPong,
    /// Both, each for a whole batch in turn.
    Turns,
}

/// One choice of every axis.
#[derive(Clone, Copy, Debug)]
pub struct Exchange {
    pub kind: Kind,
    pub op: Op,
    pub reduce: Option<Reduce>,
    pub datatype: Datatype,
    pub sync: Sync,
    pub window_kind: WindowKind,
    pub target: Target,
    pub location: Location,
    pub level: Level,
    pub size: u64,
    pub window_size: u64,
    pub threads: usize,
    pub pairs: usize,
    pub iterations: Option<u64>,
    pub warmup: Option<u64>,
}

impl Exchange {
    /// Puts, with every other axis at its default.
    pub fn new(kind: Kind, size: u64) -> Self {
        Self {
            kind,
            op: Op::Put,
            reduce: None,
            datatype: Datatype::Char,
            sync: kind.sync(),
            window_kind: WindowKind::Allocate,
            target: Target::Idle,
            location: Location::Private,
            level: kind.level(),
            size,
            window_size: kind.window_size(),
            threads: 1,
            pairs: 1,
            iterations: None,
            warmup: None,
        }
    }

    pub fn spec(&self) -> Result<Spec> {
        let (benchmark, figure) = match self.kind {
            Kind::Rate => ("mpi-rma/rate", Figure::MessageRate),
            Kind::Latency => ("mpi-rma/latency", Figure::Latency),
            Kind::Bandwidth => ("mpi-rma/bw", Figure::Bandwidth),
            Kind::BothWays => ("mpi-rma/bibw", Figure::Bandwidth),
        };
        let default = Self::new(self.kind, self.size);
        let mut spec = Spec::new(benchmark, figure, BACKEND).axis("op", word_of(&self.op));
        if let (Some(reduce), Some(default)) = (self.reduce, self.op.default_reduce()) {
            spec = spec.word("reduce", reduce, default);
        }
        if matches!(self.op, Op::Acc | Op::Gacc) {
            spec = spec.word("datatype", self.datatype, default.datatype);
        }
        spec = spec
            .axis("sync", word_of(&self.sync))
            .word("window_kind", self.window_kind, default.window_kind)
            .word("target", self.target, default.target)
            .word("location", self.location, default.location)
            .word("thread_level", self.level, default.level)
            .param("pairs", self.pairs, default.pairs);
        if self.kind != Kind::Latency {
            spec = spec.param("window_size", self.window_size, default.window_size);
        }
        spec = spec.axis("threads", self.threads).axis("size", self.size);
        spec.note =
            (self.kind == Kind::BothWays).then_some("Figures are the sum of both directions.");
        self.state_needs(spec)
    }

    /// Fills in what the exchange asks of the driver.
    pub fn state_needs(&self, mut spec: Spec) -> Result<Spec> {
        (spec.threads, spec.iterations, spec.warmup) = (self.threads, self.iterations, self.warmup);
        spec.skip = self.obstacle();
        if spec.skip.is_none() {
            let (threads, senders) = (self.threads as u64, 2 * self.pairs as u64);
            let most = self.iterations.max(self.warmup).unwrap_or(1);
            // The factor of 4 covers a window and three buffers, in `memory` below.
            let factors = [self.size, self.window_size, threads, senders.max(4), most];
            limits::product("the bytes in one batch", &factors)?;
            let windows = threads * self.bytes_per_thread();
            spec.memory = windows * (1 + self.operation().buffers());
            spec.shared_memory = if self.window_kind == WindowKind::Allocate { windows } else { 0 };
        }
        Ok(spec)
    }

    /// Why MPI cannot do this.
    fn obstacle(&self) -> Option<String> {
        let element = self.element().bytes() as u64;
        let reason = if self.size > i32::MAX as u64 {
            return Some(format!(
                "a message of {} bytes is over the limit of {}, the most that MPI's int counts hold",
                self.size,
                i32::MAX
            ));
        } else if self.op.moves_one_element() && self.size != element {
            "fop and cas move one element; use --sizes 1, 4 or 8"
        } else if !self.size.is_multiple_of(element) {
            "the size is not a whole number of elements of this --datatype"
        } else if (self.op, self.reduce) == (Op::Acc, Some(Reduce::NoOp)) {
            "MPI allows no_op only in gacc and fop"
        } else if self.target == Target::Busy
            && (self.sync.is_active() || self.kind == Kind::BothWays)
        {
            "a busy target makes no MPI calls, so it needs one direction and a passive --sync"
        } else if self.location == Location::Shared && !self.sync.holds_lock() {
            "threads share a window only under the main thread's lock_all; use --sync flush or flush_local"
        } else {
            return None;
        };
        Some(reason.to_owned())
    }

    fn operation(&self) -> Operation {
        let reduce = match self.reduce {
            Some(Reduce::Sum) => mpi_runtime::Reduce::Sum,
            Some(Reduce::NoOp) => mpi_runtime::Reduce::NoOp,
            _ => mpi_runtime::Reduce::Replace,
        };
        match self.op {
            Op::Put => Operation::Put,
            Op::Get => Operation::Get,
            Op::Acc => Operation::Accumulate(reduce),
            Op::Gacc => Operation::GetAccumulate(reduce),
            Op::Fop => Operation::FetchAndOp(reduce),
            Op::Cas => Operation::CompareAndSwap,
        }
    }

    fn element(&self) -> mpi_runtime::Datatype {
        let datatype = match self.size {
            _ if !self.op.moves_one_element() => self.datatype,
            1 => Datatype::Char,
            4 => Datatype::Int32,
            _ => Datatype::Int64,
        };
        datatype.runtime()
    }

    /// As in OSU, latency under active synchronisation is half of a ping-pong.
    fn flow(&self) -> Flow {
        match self.kind {
            Kind::BothWays => Flow::BothWays,
            Kind::Latency if self.sync.is_active() => Flow::PingPong,
            _ => Flow::OneWay,
        }
    }

    /// OSU's latency programs for the fetching atomics take these locks exclusively.
    fn lock(&self) -> Lock {
        let exclusive =
            self.op == Op::Gacc || self.op.moves_one_element() && self.sync == Sync::Lock;
        if self.kind == Kind::Latency && exclusive { Lock::Exclusive } else { Lock::Shared }
    }

    /// The originals' addresses: bandwidth walks through a buffer, and the others stay in place.
    fn stride(&self) -> u64 {
        if matches!(self.kind, Kind::Bandwidth | Kind::BothWays) { self.size } else { 0 }
    }

    fn slots(&self) -> Slots {
        Slots::new(self.size, self.window_size, self.threads)
    }

    /// The size of one thread's part of a window, and of each of its buffers.
    fn bytes_per_thread(&self) -> u64 {
        (self.stride() * self.window_size).max(self.slots().bytes()).next_multiple_of(PAGE)
    }
}

/// An exchange between the two halves of the ranks.
pub struct ExchangeCase {
    pub exchange: Exchange,
    pub spec: Spec,
}

impl Case<Mpi> for ExchangeCase {
    fn spec(&self) -> &Spec {
        &self.spec
    }

    fn prepare<'a>(&'a self, mpi: &'a Mpi, crew: &mut Crew) -> Result<Box<dyn Workload + 'a>> {
        let pair = Some(Pair::of_halves(mpi));
        Ok(Box::new(Session::open(mpi, crew, &self.exchange, pair, self.exchange.flow())?))
    }
}
