//! This module pins the calling thread to a CPU.

use crate::{Error, Result};
use itertools::Itertools;
use rustix::thread::{CpuSet, sched_getaffinity, sched_setaffinity};
use std::marker::PhantomData;

/// Keeps the calling thread on one CPU. Dropping it restores the thread's previous affinity.
pub struct Pin {
    previous: CpuSet,
    /// This makes the type `!Send`, because `drop` acts on whichever thread calls it.
    _same_thread: PhantomData<*const ()>,
}

impl Pin {
    pub fn to(cpu: usize) -> Result<Self> {
        let previous = affinity()?;
        let mut only_cpu = CpuSet::new();
        // For a number that is out of range the set stays empty, and the kernel refuses it.
        if cpu < CpuSet::MAX_CPU {
            only_cpu.set(cpu);
        }
        if sched_setaffinity(None, &only_cpu).is_err() {
            return Err(Error::usage(format!(
                "CPU {cpu} does not exist, or this job may not use it; choose --cpus from {}",
                cpus_in(&previous).iter().join(",")
            )));
        }
        Ok(Self { previous, _same_thread: PhantomData })
    }
}

impl Drop for Pin {
    fn drop(&mut self) {
        // This fails if the previous CPUs are no longer available. The thread then stays where it is.
        let _ = sched_setaffinity(None, &self.previous);
    }
}

/// The CPUs that the calling thread may run on.
pub(super) fn allowed_cpus() -> Result<Vec<usize>> {
    Ok(cpus_in(&affinity()?))
}

fn affinity() -> Result<CpuSet> {
    sched_getaffinity(None)
        .map_err(|error| Error::system(format!("cannot read this thread's CPU affinity: {error}")))
}

fn cpus_in(set: &CpuSet) -> Vec<usize> {
    (0..CpuSet::MAX_CPU).filter(|&cpu| set.is_set(cpu)).collect()
}
