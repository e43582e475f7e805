//! Tests the data check on a simulated transport, with every operation, pattern and injected fault.

use bench_core::axes::{SIZE, THREADS};
use bench_core::run::{StoppingRule, run_standalone};
use bench_core::*;
use one_sided::axes::WINDOW_SIZE;
use one_sided::pattern::{self, all_to_all, many_to_one};
use one_sided::{
    Buffer, Burst, BurstWorkload, CompletionGuarantee, Memory, Operation, Traffic, Transport,
};
use one_sided::{Pattern, SharingRule, TargetUpdated, Update};
use std::sync::{Arc, Mutex};

/// What goes wrong with a message, given its origin, target and number.
#[derive(Clone, Copy, PartialEq)]
enum Fault {
    None,
    Dropped([usize; 3]),
    /// It lands in the next slot.
    Displaced([usize; 3]),
    /// It also changes the byte after its slot at the target.
    Overrun([usize; 3]),
    /// It also changes the byte before its slot at the target.
    Underrun([usize; 3]),
    /// It also changes the byte after its result.
    ResultOverrun([usize; 3]),
    /// No message of the timed batch with this number arrives. The first is number 1.
    LostBatch(u64),
    /// Every message of that batch lacks its last element.
    TruncatedBatch(u64),
    /// The messages of that batch's first iteration do not arrive.
    LostIteration(u64),
    /// No message arrives once the timed batches are over.
    LostAfterSampling,
}

const SAMPLES: u64 = 3;

/// The iterations of a timed batch. The check's bursts have one.
const ITERATIONS: u64 = 2;

struct Simulated<'a> {
    rank: usize,
    /// Every rank's target buffer.
    targets: &'a [Mutex<Vec<u8>>],
    /// Each thread's other buffers.
    locals: Vec<[Vec<u8>; 3]>,
    part_bytes: usize,
    fault: Fault,
    /// The timed batches that have begun.
    batches: u64,
}

struct Locked<'a>(&'a Mutex<Vec<u8>>);

impl Memory for Locked<'_> {
    fn write(&mut self, offset: usize, bytes: &[u8]) -> Result<()> {
        (&mut self.0.lock().unwrap()[..]).write(offset, bytes)
    }

    fn read(&mut self, offset: usize, bytes: &mut [u8]) -> Result<()> {
        (&mut self.0.lock().unwrap()[..]).read(offset, bytes)
    }
}

fn integer(bytes: &[u8]) -> u64 {
    bytes.iter().rfold(0, |high, &low| high << 8 | u64::from(low))
}

fn apply(operation: Operation, target: &mut [u8], [origin, result, compare]: [&mut [u8]; 3]) {
    let width = operation.element;
    if operation.fetches {
        result[..target.len()].copy_from_slice(target);
    }
    for (index, element) in target.chunks_mut(width).enumerate() {
        let [given, expected] =
            [&origin, &compare].map(|buffer| integer(&buffer[index * width..][..width]));
        let value = match (operation.update, integer(element)) {
            (Update::Replace, _) => given,
            (Update::Add, old) => old.wrapping_add(given),
            (Update::Increment, old) => old.wrapping_add(1),
            (Update::CompareSwap, old) if old == expected => given,
            (_, old) => old,
        };
        element.copy_from_slice(&value.to_le_bytes()[..width]);
    }
}

impl Transport for Simulated<'_> {
    fn memory(&mut self, buffer: Buffer, thread: usize) -> Option<(Box<dyn Memory + '_>, usize)> {
        Some(match buffer {
            Buffer::Target => {
                (Box::new(Locked(&self.targets[self.rank])), thread * self.part_bytes)
            }
            _ if self.locals[thread][buffer as usize].is_empty() => return None,
            _ => (Box::new(&mut self.locals[thread][buffer as usize][..]), 0),
        })
    }

    fn threads_per_memory(&self, buffer: Buffer) -> usize {
        if buffer == Buffer::Target { self.locals.len() } else { 1 }
    }

    fn guarantee(&self) -> CompletionGuarantee {
        CompletionGuarantee {
            call: "the burst",
            target: Some(TargetUpdated::AtTarget("the burst")),
            shares_library_with_harness: false,
        }
    }

    fn run(
        &mut self,
        workers: &mut Workers,
        burst: &Burst,
        iterations: u64,
    ) -> Collective<Vec<Timing>> {
        let Self { rank, targets, fault, .. } = *self;
        let is_timed = iterations == ITERATIONS;
        self.batches += u64::from(is_timed);
        let batch = self.batches;
        let is_lost = |id, iteration| match fault {
            Fault::Dropped(dropped) => dropped == id,
            Fault::LostBatch(lost) => is_timed && lost == batch,
            Fault::LostIteration(lost) => is_timed && lost == batch && iteration == 0,
            Fault::LostAfterSampling => !is_timed && batch == SAMPLES,
            _ => false,
        };
        let is_truncated = is_timed && fault == Fault::TruncatedBatch(batch);
        let size = burst.size - if is_truncated { burst.operation.element } else { 0 };
        Ok(vec![workers.time(&mut self.locals, |worker, locals| {
            let messages = itertools::iproduct!(0..iterations, &burst.streams, 0..burst.messages);
            for (iteration, stream, message) in messages {
                let id = [rank, stream.target, message];
                let slot = message + usize::from(fault == Fault::Displaced(id));
                let at = worker.thread * burst.thread_stride
                    + stream.remote
                    + slot * burst.remote_stride;
                let here = stream.local + message * burst.local_stride;
                let mut target = targets[stream.target].lock().unwrap();
                if fault == Fault::Overrun(id) {
                    target[at + size] = 0;
                } else if fault == Fault::Underrun(id) {
                    target[at - 1] = 0;
                } else if fault == Fault::ResultOverrun(id) {
                    locals[Buffer::Result as usize][here + size] = 0;
                }
                let locals =
                    locals.each_mut().map(|buffer| buffer.get_mut(here..).unwrap_or_default());
                if !is_lost(id, iteration) {
                    apply(burst.operation, &mut target[at..][..size], locals);
                }
            }
            let messages = iterations * (burst.streams.len() * burst.messages) as u64;
            Ok(Work::new(messages, burst.size as u64))
        })?])
    }

    fn issue(&mut self, workers: &mut Workers, burst: &Burst) -> Collective<Work> {
        Ok(self.run(workers, burst, 1)?[0].work())
    }

    fn complete(&mut self, _: &mut Workers, _: &Burst) -> Collective<()> {
        Ok(())
    }

    fn close(self: Box<Self>, _: &Workers) -> Collective<Observations> {
        Ok(Observations::default())
    }
}

fn outcome(pattern: Pattern, ranks: usize, operation: Operation, fault: Fault) -> Result<()> {
    outcome_with(SharingRule::Never, pattern, ranks, operation, fault)
}

/// Runs one case of 24-byte messages, or single elements for compare-and-swap, on two threads.
fn outcome_with(
    sharing: SharingRule,
    pattern: Pattern,
    ranks: usize,
    operation: Operation,
    fault: Fault,
) -> Result<()> {
    let root = Benchmark {
        axes: const { &[&WINDOW_SIZE.default(5), &THREADS.default(2), &SIZE] },
        ..Benchmark::<Unstarted>::new(
            |request| request.only_backend("simulated"),
            |params| Ok(Case::new("test/check", params, measure::MESSAGE_RATE)),
            |_, _, _| Err(Error::system("the test makes its own").into()),
        )
    };
    let program = Program::new(root);
    let is_swap = operation.update == Update::CompareSwap;
    let size = if is_swap { operation.element } else { 24 }.to_string();
    // The time-out shortens the wait for a message that was dropped.
    let mut cases =
        program.plan(&["test", "--sizes", &size, "--timeout", "100ms"], ranks, 1)?.1.cases;
    cases[0].iterations = Some(ITERATIONS);
    cases[0].warmup = Some(0);
    let targets = Vec::from_iter((0..ranks).map(|_| Mutex::default()));
    let mut outcomes = ThreadTeam::run(ranks, |team| {
        let rank = team.rank();
        let prepare = &|case: &Case, workers: &mut Workers| {
            let mut traffic =
                Traffic::new(&case.params, rank, pattern.clone(), operation, |bytes| {
                    bytes.next_multiple_of(512)
                });
            traffic.sharing = sharing;
            let counts = is_swap || matches!(operation.update, Update::Add | Update::Increment);
            if counts {
                traffic.counter = Some((operation, 2));
            }
            let part_bytes = traffic.part_bytes();
            *targets[rank].lock().unwrap() = vec![0; 2 * part_bytes];
            let used = [true, operation.fetches, true]
                .map(|used| vec![0; usize::from(used) * traffic.own_bytes(Buffer::Origin)]);
            let transport = Simulated {
                rank,
                targets: &targets,
                locals: vec![used; 2],
                part_bytes,
                fault,
                batches: 0,
            };
            let burst = traffic.timed_burst();
            Ok(Box::new(BurstWorkload::new(transport, traffic, burst, workers)?)
                as Box<dyn Workload>)
        };
        let rule = StoppingRule { samples: Some(SAMPLES), ..StoppingRule::DEFAULT };
        run_standalone(&team, &clock::Monotonic, &cases, prepare, rule).outcome
    });
    outcomes.remove(0)
}

struct Unstarted;

impl Runtime for Unstarted {
    fn start(_: Option<&Plan>) -> Result<Self> {
        Err(Error::system("the test makes its own ranks"))
    }

    fn team(&self) -> &dyn Team {
        &SingleRank
    }

    fn describe(&self) -> Description {
        Description::default()
    }

    fn finish(self) {}
}

fn operations() -> impl Iterator<Item = Operation> {
    let updates =
        [Update::None, Update::Replace, Update::Add, Update::Increment, Update::CompareSwap];
    itertools::iproduct!(updates, [false, true], [1, 4, 8])
        .filter(|&(update, fetches, _)| fetches || update != Update::None)
        .map(|(update, fetches, element)| Operation { update, fetches, element })
}

#[test]
fn every_operation_passes_in_every_pattern() {
    let patterns: [(Pattern, usize); 6] = [
        (Arc::new(pattern::pairs), 4),
        (Arc::new(pattern::pairs_both_ways), 2),
        (Arc::new(many_to_one), 4),
        (Arc::new(all_to_all), 3),
        (Arc::new(pattern::one_to_many), 3),
        (pattern::among(pattern::random(7, 3), 3), 4),
    ];
    for ((pattern, ranks), operation) in
        itertools::iproduct!(patterns, Vec::from_iter(operations()))
    {
        assert_eq!(outcome(pattern, ranks, operation, Fault::None), Ok(()), "{operation:?}");
    }
}

#[test]
fn one_dropped_message_is_named_with_its_origin_and_target() {
    for operation in operations() {
        let error =
            outcome(Arc::new(all_to_all), 3, operation, Fault::Dropped([2, 1, 3])).unwrap_err();
        let place = match operation.update {
            Update::None => "on rank 2: in what was fetched from rank 1, ",
            _ => "on rank 1: in the memory that rank 2 reached, ",
        };
        let byte = "the first bad byte is byte 0 of message 3 (thread 0, round 0)";
        assert!(error.message.contains(&format!("{place}{byte}")), "{operation:?}: {error}");
        assert!(error.status() == 3 && error.message.ends_with("as if it never arrived"));
    }
}

#[test]
fn a_message_in_the_wrong_slot_is_wrong_data() {
    for operation in operations() {
        let error = outcome(Arc::new(many_to_one), 3, operation, Fault::Displaced([2, 0, 1]));
        assert!(error.unwrap_err().message.contains(" of message 1 "), "{operation:?}");
    }
}

/// The error of a case in which two ranks send to a third.
fn error_of(operation: Operation, fault: Fault) -> String {
    let error = outcome(Arc::new(many_to_one), 3, operation, fault).unwrap_err();
    assert_eq!(error.status(), 3, "{operation:?}: {error}");
    error.message
}

#[test]
fn a_byte_next_to_any_slot_is_guarded() {
    for operation in operations() {
        let mut faults = vec![
            (Fault::Overrun([2, 0, 1]), "guard byte 0 after message 1"),
            (Fault::Overrun([2, 0, 4]), "guard byte 0 after message 4"),
            (Fault::Underrun([2, 0, 0]), "a guard byte, 1 before the start of message 0"),
            (Fault::Underrun([2, 0, 3]), "guard byte 63 after message 2"),
        ];
        if operation.fetches {
            faults.push((Fault::ResultOverrun([2, 0, 1]), "guard byte 0 after message 1"));
        }
        for (fault, words) in faults {
            let error = error_of(operation, fault);
            assert!(error.contains(words), "{operation:?}: {error}");
        }
    }
}

/// A compare-and-swap that fetches nothing and stores the same value leaves nothing to confirm.
fn confirmable_operations() -> impl Iterator<Item = Operation> {
    operations().filter(|operation| operation.fetches || operation.update != Update::CompareSwap)
}

#[test]
fn a_batch_that_loses_or_truncates_its_messages_is_named() {
    for operation in confirmable_operations() {
        for fault in [Fault::LostBatch(2), Fault::TruncatedBatch(2)] {
            let error = error_of(operation, fault);
            assert!(error.contains("after timed batch 2, "), "{operation:?}: {error}");
        }
    }
}

#[test]
fn a_sum_must_have_every_term() {
    for operation in operations().filter(|warning| warning.update == Update::Increment) {
        let error = error_of(operation, Fault::LostIteration(3));
        assert!(error.contains("expected 0x0a, found 0x05"), "{operation:?}: {error}");
    }
    for operation in operations().filter(|warning| warning.update == Update::Add) {
        let error = error_of(operation, Fault::LostIteration(3));
        assert!(error.contains("after timed batch 3, "), "{operation:?}: {error}");
    }
}

#[test]
fn the_check_runs_again_after_sampling() {
    for operation in operations() {
        let error = error_of(operation, Fault::LostAfterSampling);
        assert!(error.contains("failed later: in "), "{operation:?}: {error}");
    }
}

const TWO_AREAS: SharingRule = SharingRule::AtMost { areas: 2 };

#[test]
fn every_operation_passes_if_peers_share_areas() {
    let patterns: [(Pattern, usize); 4] = [
        (Arc::new(many_to_one), 6),
        (Arc::new(pattern::one_to_many), 4),
        (pattern::within(Arc::new(all_to_all), [1..3, 4..6]), 6),
        (pattern::both_ways(Arc::new(many_to_one), 4), 4),
    ];
    for (pattern, ranks) in patterns {
        for operation in operations().filter(|operation| operation.element == 4) {
            let outcome = outcome_with(TWO_AREAS, pattern.clone(), ranks, operation, Fault::None);
            assert_eq!(outcome, Ok(()), "{operation:?} on {ranks} ranks");
        }
    }
}

const PUT: Operation = Operation { update: Update::Replace, fetches: false, element: 1 };

fn error_with_shared_areas(operation: Operation, fault: Fault) -> String {
    outcome_with(TWO_AREAS, Arc::new(all_to_all), 4, operation, fault).unwrap_err().message
}

/// Another origin writes the same bytes in the timed loop, which must not hide the loss.
#[test]
fn a_dropped_message_is_named_on_every_route_if_peers_share_areas() {
    for (origin, target) in itertools::iproduct!(0..4, 0..4).filter(|(from, to)| from != to) {
        let error = error_with_shared_areas(PUT, Fault::Dropped([origin, target, 3]));
        let place = format!("on rank {target}: in the memory that rank {origin} reached, ");
        assert!(error.contains(&place) && error.contains("of message 3 "), "{error}");
    }
}

#[test]
fn timed_batches_are_confirmed_if_peers_share_areas() {
    let error = error_with_shared_areas(PUT, Fault::LostBatch(2));
    assert!(error.contains("batch 2, in the memory that rank 1 and others reached"), "{error}");

    // Two origins with five messages each use the first area.
    let increment = Operation { update: Update::Increment, fetches: false, element: 8 };
    let error = error_with_shared_areas(increment, Fault::LostIteration(3));
    assert!(error.contains("expected 0x14, found 0x0a"), "{error}");
}
