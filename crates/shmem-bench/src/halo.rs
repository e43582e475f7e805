//! This module declares `halo`, and has its three OpenSHMEM methods.
//!
//! Successive steps use two copies of the cells in turn. A PE that has finished a step knows that its
//! neighbours have read the ghost cells of the other copy, so a put needs no further permission.

use crate::backend::OPENSHMEM;
use crate::runtime::ShmemRuntime;
use crate::signal::missing_signal;
use bench_core::{
    Axis, Benchmark, Case, Collective, Params, Ranks, Result, Team, Workers, Workload,
};
use clap::ValueEnum;
use one_sided::halo::axes::{AXES, SLOWEST};
use one_sided::halo::{self, COPIES, Exchange, Halo, HaloTransport, HaloWorkload};
use one_sided::halo::{Neighbour, Staging, Step, copy_in};
use shmem_runtime::{FlaggedPut, PreparedPuts, Shmem, SignalMethod, SymmetricWords};
use std::cell::Cell;

/// The names begin with `shmem`, because they are ranked together with MPI's methods.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, ValueEnum)]
enum Method {
    #[value(name = "shmem_barrier")]
    Barrier,
    #[value(name = "shmem_signal")]
    Signal,
    #[value(name = "shmem_flag")]
    Flag,
}

const METHOD: Axis<Method> = Axis::words(
    "method",
    "Methods: shmem_barrier (puts and a barrier), shmem_signal (puts with a signal), shmem_flag \
     (puts, a fence and atomic flags) [default: all]",
)
.main()
.unless_given(|_| Method::value_variants().to_vec());

pub const HALO: Benchmark<ShmemRuntime> = Benchmark {
    name: "halo",
    about: "Measure one step of a halo exchange",
    axes: &[&METHOD],
    own_axes: AXES,
    slowest: SLOWEST,
    help_order: &["method", "dims", "sizes", "box", "ghost", "work"],
    ranks: Ranks::AtLeast(1),
    ..Benchmark::new(|request| request.only_backend(OPENSHMEM), describe, prepare)
};

fn describe(params: Params) -> Result<Case> {
    let mut case = halo::case("shmem/halo", params, Staging::Packed, |case, bytes| {
        case.library_bytes = bytes;
        case.allocates(bytes, false, |_| true);
    })?;
    if case.params.get(&METHOD) == Method::Signal
        && let Err(error) = SignalMethod::PutSignalNbi.require_available()
    {
        case.skip = Some(error.message);
    }
    Ok(case)
}

fn prepare<'a>(
    case: &'a Case,
    runtime: &'a ShmemRuntime,
    workers: &mut Workers,
) -> Collective<Box<dyn Workload + 'a>> {
    let rank = workers.rank;
    let method = case.params.get(&METHOD);
    if method == Method::Signal {
        require_working_signals(runtime)?;
    }
    let halo = Halo::of(&case.params, Staging::Packed, rank.team.rank());
    let words = SymmetricWords::new(runtime, COPIES * halo.words())?;
    let puts = PreparedPuts::new(words, std::array::from_fn(|copy| puts_of_copy(&halo, copy)));
    Ok(Box::new(HaloWorkload::new(halo, Puts { puts, method }, rank)))
}

fn puts_of_copy(halo: &Halo, copy: usize) -> Vec<FlaggedPut> {
    let offset = copy * halo.words();
    let put_to = |&Neighbour { rank, own, remote, .. }: &Neighbour| FlaggedPut {
        pe: rank,
        source: offset + own.outgoing.start,
        destination: offset + remote.incoming.start,
        words: own.outgoing.words(),
        remote_flag: offset + remote.flag,
        own_flag: offset + own.flag,
    };
    halo.neighbours.iter().map(put_to).collect()
}

/// Sends one signal round a ring. A signal that never arrives would otherwise show only as a hang.
fn require_working_signals(shmem: &Shmem) -> Collective<()> {
    const FLAG: usize = 2;
    let team: &dyn Team = shmem;
    let pe = (team.rank() + 1) % team.size();
    let put =
        FlaggedPut { pe, source: 0, destination: 1, words: 1, remote_flag: FLAG, own_flag: FLAG };
    let puts = PreparedPuts::new(SymmetricWords::new(shmem, FLAG + 1)?, [vec![put]]);
    puts.memory()[FLAG].set(0);
    puts.words().barrier();
    puts.put_with_signal(0);
    puts.words().barrier();
    let has_arrived = puts.memory()[FLAG].get() != 0;
    puts.free();
    let sender = (team.rank() + team.size() - 1) % team.size();
    let outcome =
        if has_arrived { Ok(()) } else { Err(missing_signal(SignalMethod::PutSignalNbi, sender)) };
    Ok(team.agree(outcome)?)
}

struct Puts<'a> {
    puts: PreparedPuts<'a, COPIES>,
    method: Method,
}

impl Exchange for &Puts<'_> {
    #[inline(always)]
    fn start(&self, step: Step) -> Result<()> {
        let puts = &self.puts;
        match self.method {
            Method::Barrier => puts.put(step.copy()),
            Method::Signal => puts.put_with_signal(step.copy()),
            Method::Flag => {
                puts.put(step.copy());
                puts.words().fence();
                puts.increment_flags(step.copy());
            }
        }
        Ok(())
    }

    #[inline(always)]
    fn finish(&self, step: Step) -> Result<()> {
        let puts = &self.puts;
        if self.method == Method::Barrier {
            puts.words().barrier();
        } else {
            // A non-blocking put has finished with the boundary only after a quiet.
            puts.words().quiet();
            puts.wait_for_flags(step.copy(), step.flag_count());
        }
        Ok(())
    }
}

impl HaloTransport for Puts<'_> {
    fn memory(&self, copy: usize) -> &[Cell<u64>] {
        copy_in(self.puts.memory(), copy)
    }

    fn exchange(&self) -> Result<impl Exchange> {
        Ok(self)
    }

    fn close(self, _: Step) -> Result<()> {
        self.puts.free();
        Ok(())
    }
}
