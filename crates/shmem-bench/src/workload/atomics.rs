//! Windows of atomic operations, each on an integer of its own.

use super::Session;
use crate::backend::{Atomic, AtomicContext, Layout, Shmem};
use crate::case::Choice;
use bench_core::pattern::Stamp;
use bench_core::{Checked, Crew, Findings, Result, Timing, Work, Workload};

pub struct Atomics<'a, S: Shmem, C> {
    pub session: Session<'a, S, C>,
    pub op: Atomic,
}

impl<S: Shmem, C: AtomicContext> Atomics<'_, S, C> {
    fn adds(&self) -> bool {
        matches!(self.op, Atomic::FetchAdd | Atomic::FetchInc | Atomic::Add | Atomic::Inc)
    }

    /// Runs one burst a thread, and returns what each thread fetched.
    fn once(
        &self,
        crew: &mut Crew,
        layout: fn(&Choice, usize) -> Layout,
        operands: impl Fn(usize, usize) -> [u64; 2] + Sync,
    ) -> Result<(Work, Vec<Vec<u64>>)> {
        let (op, Layout { size, messages, .. }) = (self.op, layout(self.session.choice, 0));
        let mut lanes: Vec<_> =
            self.session.bursts(layout).into_iter().map(|b| (b, Vec::new())).collect();
        let timing = crew.time(&mut lanes, |worker, (burst, fetched)| {
            burst.atomics(op, |index| operands(worker.thread, index), |value| fetched.push(value));
            Ok(Work::new(messages as u64, size as u64))
        })?;
        let fetched = lanes.into_iter().filter(|_| op.fetches()).map(|(_, fetched)| fetched);
        Ok((timing.work(), fetched.collect()))
    }

    /// Each integer must end as a pattern, and what is fetched must be what it began as.
    fn check_slots(&self, crew: &mut Crew, round: u64) -> Result<Checked> {
        let (session, choice) = (&self.session, self.session.choice);
        let origin = if session.pair.is_first { crew.team().rank() } else { session.pair.peer };
        let (op, adds, Layout { size, messages, .. }) =
            (self.op, self.adds(), choice.check_layout(0));
        // Values are odd and positive in either width, so that adding 1 to their predecessors is exact.
        let mask = u64::MAX >> (65 - 8 * size);
        let after = move |thread, index: usize| {
            Stamp { rank: origin, thread, round }.word(index as u64) & mask | 1
        };
        let before = move |thread, index| match op {
            Atomic::Fetch => after(thread, index),
            _ if adds => after(thread, index) - 1,
            _ => after(thread, index) ^ mask,
        };
        let targets = 0..if session.pair.is_first { 0 } else { choice.threads };
        for thread in targets.clone() {
            let bytes = encode((0..messages).map(|index| before(thread, index)), size);
            session.shmem.write(&session.remote, choice.check_layout(thread).offset, &bytes)?;
        }
        let operands =
            |thread, index| [if adds { 1 } else { after(thread, index) }, before(thread, index)];
        let (work, fetched) = self.once(crew, Choice::check_layout, operands)?;

        let compare = |what: &str, thread, seen: &[u8], expected: &dyn Fn(usize, usize) -> u64| {
            let expected = encode((0..messages).map(|index| expected(thread, index)), size);
            let bad = seen.iter().zip(&expected).position(|(seen, expected)| seen != expected)?;
            Some(format!(
                "in {what}, the first bad byte is byte {} of message {} (thread {thread}, round \
                 {round}): expected {:#04x}, found {:#04x}",
                bad % size,
                bad / size,
                expected[bad],
                seen[bad]
            ))
        };
        let mut faults = Vec::new();
        for (thread, fetched) in fetched.into_iter().enumerate() {
            faults.push(compare(
                "what was fetched",
                thread,
                &encode(fetched.into_iter(), size),
                &before,
            ));
        }
        for thread in targets {
            let mut seen = vec![0; messages * size];
            session.shmem.read(&session.remote, choice.check_layout(thread).offset, &mut seen)?;
            faults.push(compare("the target's integers", thread, &seen, &after));
        }
        Ok(Checked { work, fault: faults.into_iter().flatten().next() })
    }

    /// Has every thread add to one counter, to show that no update is lost.
    fn check_counter(&self, crew: &mut Crew) -> Result<Checked> {
        let (session, size) = (&self.session, self.session.choice.size as usize);
        let layout = |choice: &Choice, _| Layout { stride: 0, ..choice.check_layout(0) };
        let total = (layout(session.choice, 0).messages * session.choice.threads) as u64;
        session.shmem.write(&session.remote, 0, &[0; 8])?;
        let (work, fetched) = self.once(crew, layout, |_, _| [1, 0])?;

        let mut counter = [0; 8];
        session.shmem.read(&session.remote, 0, &mut counter[..size])?;
        let (counter, mut fetched) = (u64::from_le_bytes(counter), fetched.concat());
        fetched.sort_unstable();
        let fault = if session.pair.is_first {
            let wrong = (0..).zip(fetched).find(|(expected, seen)| expected != seen);
            wrong.map(|(value, _)| {
                format!(
                    "of the values fetched from a counter, the first bad byte is in value {value}"
                )
            })
        } else {
            (counter != total).then(|| {
                let byte = (counter ^ total).trailing_zeros() / 8;
                format!("a counter should be {total} and is {counter} (the first bad byte is byte {byte})")
            })
        };
        Ok(Checked {
            work,
            fault: fault.map(|fault| format!("an atomic update was lost or repeated: {fault}")),
        })
    }
}

/// Integers of `size` bytes, as they lie in memory.
fn encode(values: impl Iterator<Item = u64>, size: usize) -> Vec<u8> {
    values.flat_map(|value| value.to_le_bytes().into_iter().take(size)).collect()
}

impl<S: Shmem, C: AtomicContext> Workload for Atomics<'_, S, C> {
    fn check(&mut self, crew: &mut Crew) -> Result<Checked> {
        let mut checked = Checked::default();
        for round in self.session.choice.slots().rounds() {
            checked.merge(self.check_slots(crew, round)?);
        }
        if self.adds() {
            checked.merge(self.check_counter(crew)?);
        }
        self.session.clear(crew).map(|()| checked)
    }

    fn batch(&mut self, crew: &mut Crew, iterations: u64) -> Result<Vec<Timing>> {
        let (op, choice) = (self.op, self.session.choice);
        let work = Work::new(iterations * choice.window_size, choice.size);
        // Swapping 0 for 0 in cleared memory makes every compare-and-swap succeed, as OSU's do.
        let operands = [u64::from(op != Atomic::CompareSwap), 0];
        let timing =
            crew.time(&mut self.session.bursts(Choice::timed_layout), |worker, burst| {
                let window = || {
                    burst.atomics(op, |_| operands, drop);
                    Ok(())
                };
                worker.repeat(iterations, window).map(|()| work)
            })?;
        Ok(vec![timing])
    }

    fn finish(self: Box<Self>, crew: &mut Crew) -> Result<Findings> {
        self.session.close(crew)
    }
}
