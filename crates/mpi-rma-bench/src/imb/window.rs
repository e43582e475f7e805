//! `Window`: creating a window, using it for one byte, and freeing it.

use bench_core::{Checked, Collective, Observations, Result, Timing, Work, Workers, Workload};
use mpi_runtime::{Allocation, Communicator};
use one_sided::Memory;

/// The byte that is put.
const SENT: u8 = 0xa7;

pub struct WindowCycles<'a> {
    group: Communicator<'a>,
    /// The window's bytes and the one that is put; none on a rank that sits out.
    memory: Option<Allocation>,
    /// What was wrong after the first batch that did not deliver the byte.
    fault: Option<String>,
}

impl<'a> WindowCycles<'a> {
    pub fn new(memory: Option<Allocation>, group: Communicator<'a>) -> Self {
        Self { group, memory, fault: None }
    }

    /// Times a batch, and records a fault unless it changed the window's first byte.
    fn time(&mut self, workers: &Workers, repetitions: u64) -> Result<Timing> {
        if let Some(mut memory) = self.memory.as_mut() {
            let last = memory.bytes() - 1;
            Memory::write(&mut memory, 0, &[!SENT])?;
            Memory::write(&mut memory, last, &[SENT])?;
        }
        let timing = workers.time_main_thread(|worker| {
            let Some(memory) = &mut self.memory else { return Ok(Work::default()) };
            worker.repeat(repetitions, || self.group.use_window_once(memory))?;
            Ok(Work::new(repetitions, u64::from(memory.bytes() > 1)))
        })?;
        let mut found = [SENT];
        if let Some(mut memory) = self.memory.as_mut() {
            Memory::read(&mut memory, 0, &mut found)?;
        }
        if found != [SENT] && self.fault.is_none() {
            self.fault = Some(format!(
                "in its own window, the first bad byte is byte 0: expected {SENT:#04x}, found {:#04x}",
                found[0]
            ));
        }
        Ok(timing)
    }
}

impl Workload for WindowCycles<'_> {
    fn check(&mut self, workers: &mut Workers) -> Collective<Checked> {
        let work = self.time(workers, 1)?.work();
        Ok(Checked { work, fault: self.fault.take() })
    }

    fn check_again(&mut self, workers: &mut Workers) -> Collective<Checked> {
        self.check(workers)
    }

    fn batch(&mut self, workers: &mut Workers, repetitions: u64) -> Collective<Vec<Timing>> {
        Ok(vec![self.time(workers, repetitions)?])
    }

    fn finish(self: Box<Self>, _: &mut Workers) -> Collective<Observations> {
        Ok(self.group.free().map(|()| Observations::default())?)
    }
}
