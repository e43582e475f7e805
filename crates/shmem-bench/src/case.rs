//! One case of any benchmark here, and the plan for a list of them.

use crate::backend::{
    Atomic, Backend, Layout, Memory, Pes, Shmem, Start, Started, Transfer, is_open_mpi_4,
    on_started,
};
use crate::workload::{Atomics, Overlapped, Session, Transfers};
use bench_core::parse::word_of;
use bench_core::pattern::Slots;
use bench_core::{
    Case, Crew, Error, Figure, Plan, Ranks, Request, Result, Spec, Warning, Workload, limits,
};

const CACHE_LINE: u64 = 64;

/// OSU's atomics lie 8 bytes apart, whatever their width.
const ATOMIC_STRIDE: u64 = 8;

/// The benchmark, with its operation.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Kind {
    /// Windows of non-blocking puts to one address.
    PutRate,
    Latency(Transfer),
    /// Windows of messages that walk through a buffer.
    Rate(Transfer),
    Overlap(Transfer),
    Atomics(Atomic),
}

/// One choice of every axis.
#[derive(Clone, Copy, Debug)]
pub struct Choice {
    pub kind: Kind,
    pub memory: Memory,
    pub size: u64,
    /// Messages between two completions.
    pub window_size: u64,
    pub threads: usize,
    /// Whether each thread creates a context.
    pub own_contexts: bool,
    pub iterations: Option<u64>,
    pub warmup: Option<u64>,
}

impl Choice {
    /// With every other axis at its default.
    pub fn new(kind: Kind, memory: Memory, size: u64) -> Self {
        // The originals' counts.
        let window_size = match kind {
            Kind::PutRate => 64,
            Kind::Rate(_) if size >= bench_core::osu::LARGE_SIZE => 50,
            Kind::Rate(_) | Kind::Atomics(_) => 500,
            Kind::Latency(_) | Kind::Overlap(_) => 1,
        };
        let own_contexts = kind == Kind::PutRate;
        Self {
            kind,
            memory,
            size,
            window_size,
            threads: 1,
            own_contexts,
            iterations: None,
            warmup: None,
        }
    }

    fn spec(&self, backend: Backend, pairs: usize) -> Result<Spec> {
        let (benchmark, figure, op) = match self.kind {
            Kind::PutRate => ("shmem/put-rate", Figure::MessageRate, None),
            Kind::Latency(op) => ("shmem/latency", Figure::Latency, Some(word_of(&op))),
            Kind::Rate(op) => ("shmem/rate", Figure::MessageRate, Some(word_of(&op))),
            Kind::Overlap(op) if op.is_put() => ("shmem/put-overlap", Figure::Overlap, None),
            Kind::Overlap(_) => ("shmem/get-overlap", Figure::Overlap, None),
            Kind::Atomics(op) => ("shmem/atomics", Figure::MessageRate, Some(word_of(&op))),
        };
        let default = Self::new(self.kind, self.memory, self.size);
        let context = |choice: &Self| if choice.own_contexts { "own" } else { "default" };
        let mut spec = Spec::new(benchmark, figure, backend.name());
        spec.note = backend.note();
        if let Some(op) = op {
            spec = spec.axis("op", op);
        }
        if self.kind != Kind::PutRate {
            spec = spec.axis("memory", word_of(&self.memory));
        }
        if default.window_size > 1 {
            spec = spec.param("window_size", self.window_size, default.window_size);
        }
        if figure != Figure::Overlap {
            spec = spec
                .param("context", context(self), context(&default))
                .axis("threads", self.threads);
        }
        spec = spec.axis("size", self.size).param("pairs", pairs, 1);

        if matches!(self.kind, Kind::Atomics(_)) && !matches!(self.size, 4 | 8) {
            spec.skip = Some("atomics work on 4 or 8 bytes".to_owned());
        }
        let most = self.iterations.max(self.warmup).unwrap_or(1);
        let padded = self.size.saturating_add(2 * CACHE_LINE);
        let factors = [padded, self.window_size, self.threads as u64, (pairs as u64).max(4), most];
        limits::product("the bytes in one batch", &factors)?;
        (spec.threads, spec.iterations, spec.warmup) = (self.threads, self.iterations, self.warmup);
        // The symmetric region, put-rate's private source, and one thread's copy for the check.
        let regions = if self.kind == Kind::PutRate { 2 } else { 1 };
        spec.memory = regions * self.region_bytes() + self.slots().bytes();
        Ok(spec)
    }

    fn stride(&self) -> u64 {
        match self.kind {
            Kind::Rate(_) => self.size,
            Kind::Atomics(_) => ATOMIC_STRIDE,
            _ => 0,
        }
    }

    pub fn slots(&self) -> Slots {
        Slots::new(self.size, self.window_size, self.threads)
    }

    /// One thread's part of a region, with a cache line between it and the next.
    fn lane_bytes(&self) -> u64 {
        (self.stride() * self.window_size).max(self.slots().bytes()).next_multiple_of(CACHE_LINE)
            + CACHE_LINE
    }

    pub fn region_bytes(&self) -> u64 {
        self.lane_bytes() * self.threads as u64
    }

    /// A thread's messages in the timed loop, at the original's addresses.
    pub fn timed_layout(&self, thread: usize) -> Layout {
        let spacing =
            if self.kind == Kind::PutRate { self.size + CACHE_LINE } else { self.lane_bytes() };
        Layout {
            offset: thread * spacing as usize,
            size: self.size as usize,
            stride: self.stride() as usize,
            messages: self.window_size as usize,
        }
    }

    /// A thread's messages in the check, each in a slot of its own.
    pub fn check_layout(&self, thread: usize) -> Layout {
        let (size, messages) = (self.size as usize, self.slots().count as usize);
        Layout { offset: thread * self.lane_bytes() as usize, size, stride: size, messages }
    }
}

struct ShmemCase {
    choice: Choice,
    spec: Spec,
}

impl ShmemCase {
    fn prepare_transfers<'a, S: Shmem>(
        &'a self,
        pes: &'a Pes<S>,
        crew: &mut Crew,
    ) -> Result<Box<dyn Workload + 'a>> {
        let choice = &self.choice;
        let transfer = match choice.kind {
            Kind::Latency(transfer) | Kind::Rate(transfer) => transfer,
            Kind::Overlap(transfer) => {
                return Ok(Box::new(Overlapped::new(
                    Session::on_default_context(pes, crew, choice)?,
                    transfer,
                )));
            }
            Kind::PutRate => Transfer::PutNbi,
            Kind::Atomics(_) => return Err(Error::unsupported("this back end has no atomics")),
        };
        Ok(if choice.own_contexts {
            Box::new(Transfers { session: Session::on_own_contexts(pes, crew, choice)?, transfer })
        } else {
            Box::new(Transfers {
                session: Session::on_default_context(pes, crew, choice)?,
                transfer,
            })
        })
    }
}

impl Case<Started> for ShmemCase {
    fn spec(&self) -> &Spec {
        &self.spec
    }

    fn prepare<'a>(
        &'a self,
        started: &'a Started,
        crew: &mut Crew,
    ) -> Result<Box<dyn Workload + 'a>> {
        let choice = &self.choice;
        match (started, choice.kind) {
            (Started::OpenShmem(pes), Kind::Atomics(op)) if choice.own_contexts => {
                Ok(Box::new(Atomics { session: Session::on_own_contexts(pes, crew, choice)?, op }))
            }
            (Started::OpenShmem(pes), Kind::Atomics(op)) => Ok(Box::new(Atomics {
                session: Session::on_default_context(pes, crew, choice)?,
                op,
            })),
            _ => on_started!(started, |pes| self.prepare_transfers(pes, crew)),
        }
    }
}

/// Says in advance what Open MPI 4 is known to get wrong. The cases run all the same.
fn known_faults(choices: &[Choice]) -> impl Iterator<Item = Warning> {
    let narrow_swap = |c: &Choice| (c.kind, c.size) == (Kind::Atomics(Atomic::CompareSwap), 4);
    let threaded_global = |c: &Choice| c.memory == Memory::Global && c.threads > 1;
    let faults = [
        (choices.iter().any(narrow_swap), "can crash in a 4-byte compare_swap; use --sizes 8, or"),
        (
            choices.iter().any(threaded_global),
            "can complete threads' puts to global memory too early; use the heap, or",
        ),
    ];
    let warn =
        |(_, fault)| Warning::new("known-fault", format!("Open MPI 4 {fault} a later release"));
    faults.into_iter().filter(|fault| fault.0).map(warn)
}

/// The plan for cases between the two halves of the PEs. One-thread cases must come first.
pub fn plan(choices: Vec<Choice>, ranks: Ranks, request: &Request) -> Result<Plan<Started>> {
    let suits_gpu = |c: &Choice| c.memory == Memory::Heap && !matches!(c.kind, Kind::Atomics(_));
    let (backend, mut warnings) = Backend::choose(request, choices.iter().all(suits_gpu))?;
    warnings.extend(known_faults(&choices).filter(|_| is_open_mpi_4()));
    let pairs = (request.ranks / 2).max(1);
    let [alone, several] =
        [true, false].map(|alone| choices.iter().any(|c| (c.threads == 1) == alone));
    let mut start = Start { backend, ..Start::default() };
    let mut cases = Vec::new();
    for choice in choices {
        let mut spec = choice.spec(backend, pairs)?;
        if alone && several && spec.figure == Figure::MessageRate {
            let baseline = Choice { threads: 1, ..choice }.spec(backend, pairs)?.name();
            spec.baseline = Some((baseline, choice.threads as f64));
        }
        if choice.own_contexts {
            (start.threaded, start.contexts) = (true, start.contexts.max(choice.threads));
        }
        if choice.memory == Memory::Heap && spec.skip.is_none() {
            start.heap_bytes = start.heap_bytes.max(choice.region_bytes() as usize);
        }
        cases.push(ShmemCase { choice, spec });
    }
    Ok(Plan { options: start, warnings, ..Plan::new(ranks, cases) })
}
