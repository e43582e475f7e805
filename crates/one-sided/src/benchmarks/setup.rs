//! This module defines what a runtime supplies to get the shared benchmarks.
//!
//! A *runtime* is a communication library, such as MPI or OpenSHMEM. An *axis* is a parameter whose
//! option takes a list of values. A *drop-in* is a benchmark that runs under the name of another
//! program, such as `osu_put_bw`.

use crate::{Addressing, Burst, LoopSpec, Traffic, Transport};
use bench_core::Workers;
use bench_core::{AnyAxis, Backend, Case, Collective, Params, Plan, Request, Result, Runtime};

/// One of the shared benchmarks.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Command {
    Latency,
    Bandwidth,
    Rate,
}

impl Command {
    /// The command's usual timed loop.
    pub const fn loop_spec(self) -> LoopSpec {
        match self {
            Self::Latency => LoopSpec { completes_each_target: true, ..LoopSpec::IN_PLACE },
            Self::Bandwidth | Self::Rate => {
                LoopSpec { addressing: Addressing::Walking, ..LoopSpec::IN_PLACE }
            }
        }
    }
}

/// The start of the case names of each shared benchmark, such as `shmem/latency`.
pub struct CaseNames {
    pub latency: &'static str,
    pub bandwidth: &'static str,
    pub rate: &'static str,
}

/// Connects a runtime to the shared benchmarks.
///
/// A value of this type describes one case's timed loop, as far as the case's parameters do not.
/// The shared commands get that value from [`Self::for_command`]. A drop-in, or a benchmark of the
/// program's own, builds one itself and passes it to [`describe_case`](super::describe_case) and
/// [`prepare_workload`](super::prepare_workload).
///
/// The methods are called in two phases:
///
/// 1. While the run is planned, before the runtime starts: [`Self::backend`]; for each case
///    [`Self::traffic`], [`Self::skip_reason`] and [`Self::declare_resources`]; then
///    [`Self::review`].
/// 2. On every rank, before a case runs: [`Self::traffic`], [`Self::open`] and
///    [`Self::timed_burst`].
pub trait TransportSetup: Sized + 'static {
    type Runtime: Runtime;
    type Transport<'runtime>: Transport + 'runtime;

    const CASE_NAMES: CaseNames;

    /// The axes of the shared benchmarks, in the order of names and columns.
    /// [`with_common_axes!`](crate::with_common_axes) builds this from the runtime's own axes.
    const AXES: &'static [&'static dyn AnyAxis];

    /// The long options that `--help` shows first.
    const HELP_ORDER: &'static [&'static str] = &[];

    /// Resolves `--backend`.
    fn backend(request: &Request) -> Result<Backend>;

    /// Describes the timed loop of one case of a shared command.
    fn for_command(command: Command, params: &Params) -> Self;

    /// How the timed loop addresses and completes its messages. For a shared command this is
    /// [`Command::loop_spec`], unless the runtime has a reason to differ.
    fn loop_spec(&self) -> LoopSpec;

    /// The case's messages as `rank` sees them. The caller applies [`Self::loop_spec`] to them.
    fn traffic(&self, params: &Params, rank: usize) -> Traffic;

    /// Why the library cannot run this case. The sizes have not been checked for overflow yet.
    fn skip_reason(&self, _params: &Params, _traffic: &Traffic) -> Option<String> {
        None
    }

    /// Records the memory that a runnable case needs. It may still skip a case that needs too much.
    fn declare_resources(&self, case: &mut Case, traffic: &Traffic);

    /// Looks at all the cases together, for example to warn of a known bug in the library.
    fn review(_plan: &mut Plan) -> Result<()> {
        Ok(())
    }

    /// Allocates the case's buffers and connects the ranks. This call is collective.
    fn open<'runtime>(
        &self,
        runtime: &'runtime Self::Runtime,
        params: &Params,
        traffic: &Traffic,
        workers: &mut Workers,
    ) -> Collective<Self::Transport<'runtime>>;

    /// The messages of one iteration of the timed loop.
    fn timed_burst(&self, traffic: &Traffic) -> Burst {
        traffic.timed_burst()
    }
}
