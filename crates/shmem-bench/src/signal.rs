//! `signal`: OpenSHMEM's put with a signal, beside a put, a fence and a flag.

use crate::backend::{self, OPENSHMEM, Segment, Shmem, Signaller, Signalling};
use bench_core::{
    Axis, Benchmark, Case, Collective, Error, Params, Result, Team, Workers, Workload,
};
use libraries::Quirk;
use one_sided::signal::{self, Layout, Signalled, Signals};

const OP: Axis<Signalling> = Axis::words(
    "op",
    "How the target is told: put_signal, put_signal_nbi, put_fence_flag [default: put_signal,put_fence_flag]",
)
.main()
.unless_given(|_| vec![Signalling::PutSignal, Signalling::PutFenceFlag]);

pub const SIGNAL: Benchmark<Shmem> = Benchmark {
    name: "signal",
    about: "Latency and rate of a put with a signal, beside put, fence and a flag",
    axes: &[&OP],
    own_axes: signal::AXES,
    slowest: &["measure"],
    ..Benchmark::new(|request| request.only_backend(OPENSHMEM), case, prepare)
};

fn case(params: Params) -> Result<Case> {
    let mut case = signal::case("shmem/signal", params)?;
    let layout = Layout::of(&case.params);
    case.library_bytes = Signaller::region_bytes(layout) as u64;
    case.allocates(layout.bytes() as u64, false, |_| true);
    case.skip = case.params.get(&OP).find().err().map(|lack| lack.message);
    Ok(case)
}

fn prepare<'a>(
    case: &'a Case,
    shmem: &'a Shmem,
    workers: &mut Workers,
) -> Collective<Box<dyn Workload + 'a>> {
    let (team, how, layout) = (workers.rank.team, case.params.get(&OP), Layout::of(&case.params));
    let (bytes, peer) =
        (case.library_bytes as usize, (shmem.rank() + shmem.size() / 2) % shmem.size());
    let region = shmem.allocate(Segment::Heap, bytes)?;
    let region = region.ok_or_else(|| Error::system(format!("cannot allocate {bytes} bytes")));
    let mut signaller = Signaller::new(team.agree(region)?, peer, layout, how)?;

    // A signal that never comes would otherwise show only as a hang.
    signaller.clear()?;
    team.barrier();
    signaller.send(1, 0)?;
    team.barrier();
    let arrived = if signaller.has_signal()? { Ok(()) } else { Err(no_signal(how, peer)) };
    if let Err(error) = team.agree(arrived) {
        signaller.close()?;
        return Err(error.into());
    }
    signaller.clear()?;
    Ok(Box::new(Signalled::new(signaller, layout, team)?))
}

fn no_signal(how: Signalling, peer: usize) -> Error {
    let has_stubs = backend::library().unwrap_or_default().profile().has(Quirk::SignalsAreStubs);
    match how.function().filter(|_| has_stubs) {
        Some(name) => {
            Error::unsupported(format!("this Open MPI exports {name}, but it sends no signal"))
        }
        None => Error::wrong_data(format!("wrong data: the signal from rank {peer} never arrived")),
    }
}
