//! Implements `--touch`, with which a timed loop writes its source and reads its destination.
//!
//! Untouched buffers stay in the cache of the rank that copies them, which an application's do not.
//! With `--touch`, each iteration hands new data from the rank that writes it to the rank that reads
//! it. Both must therefore take part, even under passive synchronisation.
//!
//! Every byte of an iteration's data has the same value. The reader compares all of them with it, so
//! the reading is also a check of every timed iteration.

use crate::{Burst, Traffic};
use bench_core::{Result, Timing, Work, Workers};
use itertools::Itertools;
use std::cell::Cell;
use std::ops::Range;

/// The calls of one iteration on one rank, which is an origin, a target or both.
pub trait TouchedBurst {
    /// The buffer that this rank sends from or fetches into. It is used only on an origin.
    fn local(&mut self) -> &[Cell<u8>];

    /// The memory that other ranks access. It is used only on a target.
    fn exposed(&mut self) -> &[Cell<u8>];

    /// Tells this rank's origins that it has finished with its exposed memory. No operation of a
    /// later `transfer` may reach a target before that target has made this call.
    fn open(&mut self) -> Result<()>;

    /// Moves the messages. On return they are complete, both those from and those to this rank.
    fn transfer(&mut self) -> Result<()>;
}

/// A rank that takes no part has no calls to make.
pub struct Idle;

impl TouchedBurst for Idle {
    fn local(&mut self) -> &[Cell<u8>] {
        &[]
    }

    fn exposed(&mut self) -> &[Cell<u8>] {
        &[]
    }

    fn open(&mut self) -> Result<()> {
        Ok(())
    }

    fn transfer(&mut self) -> Result<()> {
        Ok(())
    }
}

/// The bytes that one rank writes and reads in each iteration.
pub struct Touch {
    local: Vec<Range<usize>>,
    exposed: Vec<Range<usize>>,
    fetches: bool,
    /// The value of the last iteration's data, which the check after a batch expects.
    last_value: u8,
    /// The work that this rank reports for one iteration.
    work: Work,
    /// A description of the first iteration that read wrong data.
    pub(crate) error: Option<String>,
}

impl Touch {
    pub(crate) fn new(traffic: &Traffic, burst: &Burst) -> Self {
        let range =
            |start: usize, stride: usize| start..start + (burst.messages - 1) * stride + burst.size;
        let local = burst.streams.iter().map(|stream| range(stream.local, burst.local_stride));
        let target_offsets = (0..traffic.routes.origins.len()).map(traffic.timed_target_offsets());
        let exposed = target_offsets.map(|offset| range(offset, burst.remote_stride));
        Self {
            local: local.unique().collect(),
            exposed: exposed.unique().collect(),
            fetches: burst.operation.fetches,
            last_value: traffic.fill,
            work: Work::new((burst.streams.len() * burst.messages) as u64, burst.size as u64),
            error: None,
        }
    }

    /// Times a batch on the main thread. This is collective.
    pub fn time(
        &mut self,
        workers: &Workers,
        calls: &mut impl TouchedBurst,
        iterations: u64,
    ) -> Result<Timing> {
        let mut value = self.last_value.wrapping_add(iterations as u8);
        let mut wrong_iterations = 0u64;
        let timing = workers.time_main_thread(|worker| {
            worker.repeat(iterations, || {
                value = value.wrapping_sub(1);
                wrong_iterations += u64::from(!self.hand_over(calls, value)?);
                Ok(())
            })?;
            // Only origins are timed, and their time must include the targets' last read.
            workers.rank.team.barrier();
            Ok(Work {
                operations: iterations * self.work.operations,
                bytes: iterations * self.work.bytes,
            })
        })?;
        if wrong_iterations > 0 {
            self.error.get_or_insert(format!(
                "in {wrong_iterations} of {iterations} iterations the destination did not hold what had \
                 just been written to the source"
            ));
        }
        Ok(timing)
    }

    /// Runs one iteration, and returns whether the destination was right.
    #[inline(always)]
    fn hand_over(&self, calls: &mut impl TouchedBurst, value: u8) -> Result<bool> {
        if self.fetches {
            self.exposed.iter().for_each(|range| write(&calls.exposed()[range.clone()], value));
            calls.open()?;
            calls.transfer()?;
            return Ok(self.local.iter().all(|range| holds(&calls.local()[range.clone()], value)));
        }
        calls.open()?;
        self.local.iter().for_each(|range| write(&calls.local()[range.clone()], value));
        calls.transfer()?;
        Ok(self.exposed.iter().all(|range| holds(&calls.exposed()[range.clone()], value)))
    }
}

fn write(bytes: &[Cell<u8>], value: u8) {
    bytes.iter().for_each(|byte| byte.set(value));
}

/// The loop has no early exit, so that the compiler can vectorise it.
fn holds(bytes: &[Cell<u8>], value: u8) -> bool {
    bytes.iter().fold(0, |differences, byte| differences | (byte.get() ^ value)) == 0
}
