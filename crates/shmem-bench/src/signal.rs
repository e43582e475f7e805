//! This module declares `signal`, which compares OpenSHMEM's put with a signal against a put, a
//! fence and an atomic flag.
//!
//! The ranks form pairs. A signal is an increment of a counter in the peer's memory, a *slot* is
//! the memory of one message, and a *guard* is bytes that no put may change.

use crate::backend::OPENSHMEM;
use crate::runtime::ShmemRuntime;
use bench_core::{
    Axis, Benchmark, Case, Collective, Error, Params, Result, Team, Workers, Workload,
};
use libraries::Quirk;
use one_sided::signal::{self, Counter, SignalLayout, SignalTransport, SignalWorkload};
use one_sided::{GUARD_BYTES, Memory};
use shmem_runtime::{BurstShape, SignalMethod, SignalOffsets, Signaller};

const CACHE_LINE: usize = 64;

const METHOD: Axis<SignalMethod> = Axis::words(
    "op",
    "How the target is notified: put_signal, put_signal_nbi, put_fence_flag [default: put_signal,put_fence_flag]",
)
.main()
.unless_given(|_| vec![SignalMethod::PutSignal, SignalMethod::PutFenceFlag]);

pub const SIGNAL: Benchmark<ShmemRuntime> = Benchmark {
    name: "signal",
    about: "Measure the latency and rate of puts that notify their target",
    axes: &[&METHOD],
    own_axes: signal::AXES,
    slowest: &["measure"],
    ..Benchmark::new(|request| request.only_backend(OPENSHMEM), describe, prepare)
};

/// The room for the slots of one direction and the guard that follows them.
fn slots_bytes(layout: SignalLayout) -> usize {
    (layout.bytes() + GUARD_BYTES).next_multiple_of(CACHE_LINE)
}

/// The symmetric region holds the counters, then the slots that a PE receives into, and then the
/// slots that it sends from.
fn region_bytes(layout: SignalLayout) -> usize {
    Counter::BYTES + 2 * slots_bytes(layout)
}

fn describe(params: Params) -> Result<Case> {
    let mut case = signal::case("shmem/signal", params)?;
    let layout = SignalLayout::of(&case.params);
    case.library_bytes = region_bytes(layout) as u64;
    case.allocates(layout.bytes() as u64, false, |_| true);
    if let Err(error) = case.params.get(&METHOD).require_available() {
        case.skip = Some(error.message);
    }
    Ok(case)
}

fn prepare<'a>(
    case: &'a Case,
    runtime: &'a ShmemRuntime,
    workers: &mut Workers,
) -> Collective<Box<dyn Workload + 'a>> {
    let team = workers.rank.team;
    let method = case.params.get(&METHOD);
    let layout = SignalLayout::of(&case.params);
    let peer = (team.rank() + team.size() / 2) % team.size();
    let signaller = Signaller::new(runtime.openshmem()?, region_bytes(layout), peer, method)?;
    let source_offset = Counter::BYTES + slots_bytes(layout);
    let mut endpoint = Endpoint { signaller, layout, source_offset };

    // A signal that never arrives would otherwise show only as a hang.
    let arrived = endpoint.test_signal_arrives(team)?;
    let outcome = if arrived { Ok(()) } else { Err(missing_signal(method, peer)) };
    if let Err(error) = team.agree(outcome) {
        endpoint.close()?;
        return Err(error.into());
    }
    endpoint.reset()?;
    Ok(Box::new(SignalWorkload::new(endpoint, layout, team)?))
}

pub fn missing_signal(method: SignalMethod, peer: usize) -> Error {
    let has_stubs = shmem_runtime::linked_openshmem().profile().has(Quirk::SignalsAreStubs);
    if has_stubs && let Some(name) = method.function_name() {
        return Error::unsupported(format!("this Open MPI exports {name}, but it sends no signal"));
    }
    Error::wrong_data(format!("wrong data: the signal from rank {peer} never arrived"))
}

/// One PE's end of a pair.
struct Endpoint<'a> {
    signaller: Signaller<'a>,
    layout: SignalLayout,
    /// Where the slots that this PE sends from begin.
    source_offset: usize,
}

impl Endpoint<'_> {
    /// Clears the counters and the slots that the peer writes.
    fn reset(&mut self) -> Result<()> {
        self.signaller.memory().write(0, &self.layout.initial_contents())
    }

    /// Sends one message each way, and returns whether the peer's signal arrived. This is collective.
    fn test_signal_arrives(&mut self, team: &dyn Team) -> Result<bool> {
        self.reset()?;
        team.barrier();
        self.send(1, 0)?;
        // This barrier completes the peer's operations.
        team.barrier();
        let mut count = [0; 8];
        self.signaller.memory().read(Counter::Messages.offset(), &mut count)?;
        Ok(count != [0; 8])
    }
}

impl SignalTransport for Endpoint<'_> {
    fn slots(&mut self) -> impl Memory {
        self
    }

    fn send(&mut self, messages: usize, stride: usize) -> Result<()> {
        let shape = BurstShape { size: self.layout.size, stride, messages };
        let offsets = SignalOffsets {
            source: self.source_offset,
            destination: Counter::BYTES,
            counter: Counter::Messages.offset(),
        };
        self.signaller.send(shape, offsets);
        Ok(())
    }

    fn acknowledge(&mut self) -> Result<()> {
        self.signaller.increment_remote(Counter::Acknowledgements.offset());
        Ok(())
    }

    fn wait(&mut self, counter: Counter, count: u64) -> Result<()> {
        self.signaller.wait_for(counter.offset(), count);
        Ok(())
    }

    fn close(self) -> Result<()> {
        self.signaller.free();
        Ok(())
    }
}

/// Writes go to the slots that this PE sends from, and reads come from what its peer can write.
impl Memory for &mut Endpoint<'_> {
    fn write(&mut self, offset: usize, bytes: &[u8]) -> Result<()> {
        self.signaller.memory().write(self.source_offset + offset, bytes)
    }

    fn read(&mut self, offset: usize, bytes: &mut [u8]) -> Result<()> {
        self.signaller.memory().read(offset, bytes)
    }
}
