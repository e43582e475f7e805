//! The SHMEM libraries, behind one interface. All of this crate's `unsafe` is below this module.
#![allow(unsafe_code)]

mod burst;
mod interface;
mod openshmem;
mod rocshmem;
mod team;

pub use burst::{Burst, Layout, Transfer};
pub use interface::{Atomic, AtomicContext, Context, Memory, Region, Shmem};
pub use openshmem::{OpenShmem, is_open_mpi_4, library};
pub use rocshmem::RocShmem;
pub use team::Pes;

use bench_core::{Description, Request, Result, Runtime, Site, Team, Warning};

/// A library to run on.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Backend {
    #[default]
    OpenShmem,
    RocShmem,
}

impl Backend {
    /// The back ends compiled in.
    pub fn built() -> Vec<&'static str> {
        [openshmem::NAME]
            .into_iter()
            .chain(cfg!(feature = "rocshmem").then_some(rocshmem::NAME))
            .collect()
    }

    /// Resolves `--backend`, with any warning about the choice. `suits_gpu` says whether every case
    /// is a transfer on the heap, which is all that rocSHMEM is offered for.
    pub fn choose(request: &Request, suits_gpu: bool) -> Result<(Self, Vec<Warning>)> {
        match request.backend_among(&[openshmem::NAME, rocshmem::NAME])? {
            Some(rocshmem::NAME) => rocshmem::require_shim().map(|()| (Self::RocShmem, Vec::new())),
            None if Self::built().contains(&rocshmem::NAME) => {
                Ok(match rocshmem::passed_over(suits_gpu) {
                    Some(warning) => (Self::OpenShmem, vec![warning]),
                    None => (Self::RocShmem, Vec::new()),
                })
            }
            _ => Ok((Self::OpenShmem, Vec::new())),
        }
    }

    /// What every format must say about it.
    pub fn note(self) -> Option<&'static str> {
        (self == Self::RocShmem).then_some(rocshmem::NOTE)
    }

    pub fn name(self) -> &'static str {
        match self {
            Self::OpenShmem => openshmem::NAME,
            Self::RocShmem => rocshmem::NAME,
        }
    }
}

/// What a plan asks of start-up.
#[derive(Clone, Debug, Default)]
pub struct Start {
    pub backend: Backend,
    /// Whether threads other than the main one, or contexts, are used.
    pub threaded: bool,
    /// The most contexts that a case creates.
    pub contexts: usize,
    /// The most heap that a case takes.
    pub heap_bytes: usize,
}

/// The library that was started.
pub enum Started {
    OpenShmem(Pes<OpenShmem>),
    RocShmem(Pes<RocShmem>),
}

/// Evaluates an expression that is generic over [`Shmem`] on whichever library was started.
macro_rules! on_started {
    ($started:expr, |$pes:ident| $body:expr) => {
        match $started {
            $crate::backend::Started::OpenShmem($pes) => $body,
            $crate::backend::Started::RocShmem($pes) => $body,
        }
    };
}
pub(crate) use on_started;

impl Runtime for Started {
    type Options = Start;

    fn start(start: &Start) -> Result<Self> {
        match start.backend {
            Backend::OpenShmem => Pes::new(OpenShmem::start(start)?).map(Self::OpenShmem),
            Backend::RocShmem => Pes::new(RocShmem::start(start)?).map(Self::RocShmem),
        }
    }

    fn team(&self) -> &dyn Team {
        on_started!(self, |pes| pes)
    }

    fn attach(&mut self, start: &Start, _: &Site) -> Result<()> {
        on_started!(self, |pes| pes.admit(start.heap_bytes))
    }

    fn describe(&self) -> Description {
        on_started!(self, |pes| pes.shmem.describe())
    }

    fn finish(self) {
        on_started!(self, |pes| pes.finalize())
    }
}
