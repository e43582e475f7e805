//! The data checks, made through the timed loop's own calls.

use super::{PAGE, Session};
use bench_core::pattern::Stamp;
use bench_core::{Checked, Crew, Result};
use mpi_runtime::{Burst, Datatype, Operation, Reduce, Shape};

/// Updates that each thread makes to the counter: as many as the smallest buffer holds.
const UPDATES: usize = PAGE as usize / 8;

pub fn check(session: &mut Session, crew: &mut Crew) -> Result<Checked> {
    let mut checked = Checked::default();
    for round in session.exchange.slots().rounds() {
        checked.merge(check_slots(session, crew, round)?);
    }
    let counting = match session.exchange.operation() {
        Operation::Put | Operation::Get => return Ok(checked),
        Operation::Accumulate(_) => Operation::Accumulate(Reduce::Sum),
        Operation::GetAccumulate(_) => Operation::GetAccumulate(Reduce::Sum),
        Operation::FetchAndOp(_) => Operation::FetchAndOp(Reduce::Sum),
        Operation::CompareAndSwap => Operation::CompareAndSwap,
    };
    checked.merge(check_counter(session, crew, counting)?);
    Ok(checked)
}

/// One epoch, after which every rank may look at its memory.
fn one_epoch(
    session: &mut Session,
    crew: &mut Crew,
    shape: impl Fn(&Session, usize) -> Shape,
) -> Result<Checked> {
    // An origin must not take its lock while the target still wants one on its own memory.
    crew.team().barrier();
    let work = session.run(crew, session.role, 1, shape)?.work();
    crew.team().barrier();
    Ok(Checked { work, fault: None })
}

/// Gives every message a slot of its own. The target's slots must end as the pattern, and an
/// operation that fetches must bring back what they began as.
fn check_slots(session: &mut Session, crew: &mut Crew, round: u64) -> Result<Checked> {
    let (exchange, rank, partner) = (session.exchange, crew.team().rank(), session.partner);
    let (operation, slots) = (exchange.operation(), exchange.slots());
    let bytes = slots.bytes() as usize;
    // The bits in which the slots begin wrong. A sum leaves the sign bits, so it never overflows.
    let flip = match operation.reduce() {
        _ if !operation.writes() => 0x00,
        Some(Reduce::Sum) => 0x55,
        _ => 0xff,
    };
    let stamp = |rank, thread| Stamp { rank, thread, round };

    for thread in 0..exchange.threads {
        let before = stamp(partner, thread).flipped(flip);
        session.with_target_memory(thread, |memory| before.fill(&mut memory[..bytes]))?;
        crew.tick();
    }
    crew.each(&mut session.lanes, |worker, lane| {
        let Some([origin, result, compare]) = lane.as_mut().map(|burst| first_bytes(burst, bytes))
        else {
            return;
        };
        let after = stamp(rank, worker.thread);
        after.flipped(if operation.writes() { 0 } else { 0xff }).fill(origin);
        if operation.reduce() == Some(Reduce::Sum) {
            subtract_flipped(origin, exchange.element().bytes(), flip);
        }
        after.flipped(flip).poison(result);
        after.flipped(flip).fill(compare);
    });

    let mut checked = one_epoch(session, crew, |session, thread| Shape {
        messages: slots.count as usize,
        local_stride: slots.size as usize,
        remote_stride: slots.size as usize,
        offset: session.offset(thread),
        ..session.timed_shape()
    })?;

    let mut faults = crew.each(&mut session.lanes, |worker, lane| {
        let [_, result, _] = first_bytes(lane.as_mut()?, bytes);
        let fault = stamp(rank, worker.thread).flipped(flip).first_fault(result, slots.size)?;
        Some(format!("in what was fetched from rank {partner}, the {fault}"))
    });
    for thread in 0..exchange.threads {
        let look =
            |memory: &mut [u8]| stamp(partner, thread).first_fault(&memory[..bytes], slots.size);
        let fault = session.with_target_memory(thread, look)?.flatten();
        faults.push(
            fault.map(|fault| format!("in the window that rank {partner} reached, the {fault}")),
        );
        crew.tick();
    }
    checked.fault = faults.into_iter().flatten().next();
    Ok(checked)
}

/// The first `bytes` of each buffer that the operation uses.
fn first_bytes(burst: &mut Burst, bytes: usize) -> [&mut [u8]; 3] {
    burst.buffers().map(|buffer| buffer.get_mut(..bytes).unwrap_or_default())
}

/// Replaces each element `x` with `x - (x ^ flip)`: what must be added to a flipped `x` to get `x`.
fn subtract_flipped(buffer: &mut [u8], width: usize, flip: u8) {
    for element in buffer.chunks_exact_mut(width) {
        let mut bytes = [0; 8];
        bytes[..width].copy_from_slice(element);
        let value = u64::from_le_bytes(bytes);
        let difference = value.wrapping_sub(value ^ u64::from_le_bytes([flip; 8]));
        element.copy_from_slice(&difference.to_le_bytes()[..width]);
    }
}

/// Has every thread that shares a window raise one 64-bit counter, to show that no update is lost.
///
/// With a sum, each update adds 1. With compare-and-swap, each thread tries 0 to 1, 1 to 2 and so
/// on, which MPI keeps in order, and exactly one thread succeeds in each step. Either way, the
/// updates that took effect must have fetched every value below the final one, once each.
fn check_counter(session: &mut Session, crew: &mut Crew, operation: Operation) -> Result<Checked> {
    let (sharers, swaps) = (session.sharers(), operation == Operation::CompareAndSwap);
    let total = (if swaps { UPDATES } else { UPDATES * sharers }) as u64;
    let owners = (0..session.exchange.threads).step_by(sharers);
    for thread in owners.clone() {
        session.with_target_memory(thread, |memory| memory[..8].fill(0))?;
    }
    for burst in session.lanes.iter_mut().flatten() {
        let [origin, result, compare] = first_bytes(burst, 8 * UPDATES);
        write_words(origin, |step| if swaps { step + 1 } else { 1 });
        write_words(result, |_| u64::MAX);
        write_words(compare, |step| step);
    }

    let shape = Shape {
        operation,
        datatype: Datatype::Int64,
        size: 8,
        messages: UPDATES,
        local_stride: 8,
        remote_stride: 0,
        offset: 0,
    };
    let mut checked = one_epoch(session, crew, |_, _| shape)?;

    let mut faults = Vec::new();
    for thread in owners {
        let counter = session.with_target_memory(thread, |memory| read_words(&memory[..8])[0])?;
        faults.extend(counter.filter(|&counter| counter != total).map(|counter| {
            format!(
                "an atomic update was lost or repeated: thread {thread}'s counter should be {total} and \
                 is {counter} (the first bad byte is byte {})",
                (counter ^ total).trailing_zeros() / 8
            )
        }));
    }
    let sends = session.role.sends && operation.fetches();
    for lanes in session.lanes.chunks_mut(sharers).filter(|_| sends) {
        let mut fetched = Vec::new();
        for burst in lanes.iter_mut().flatten() {
            let results = (0..).zip(read_words(first_bytes(burst, 8 * UPDATES)[1]));
            fetched.extend(
                results.filter(|&(step, value)| !swaps || step == value).map(|(_, value)| value),
            );
        }
        fetched.sort_unstable();
        let wrong = (0..=total)
            .find(|&value| fetched.get(value as usize) != (value < total).then_some(&value));
        faults.extend(wrong.map(|value| {
            format!(
                "an atomic update was lost or repeated: of the values fetched from a counter, the \
                 first bad byte is in value {value} of {total}"
            )
        }));
    }
    checked.fault = faults.into_iter().next();
    Ok(checked)
}

fn write_words(buffer: &mut [u8], word: impl Fn(u64) -> u64) {
    (0..)
        .zip(buffer.as_chunks_mut().0)
        .for_each(|(index, bytes)| *bytes = word(index).to_ne_bytes());
}

fn read_words(buffer: &[u8]) -> Vec<u64> {
    buffer.as_chunks().0.iter().map(|&bytes| u64::from_ne_bytes(bytes)).collect()
}
