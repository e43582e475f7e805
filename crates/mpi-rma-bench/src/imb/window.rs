//! This module runs IMB's `Window`. Each repetition creates a window, puts one byte into it between
//! two fences, and frees it.
//!
//! A *batch* is a number of repetitions that are timed together. Each rank puts the byte into its
//! own window.

use bench_core::{Checked, Collective, Observations, Result, Timing, Work, Workers, Workload};
use mpi_runtime::{Allocation, Communicator, MemorySource, Mpi};

/// The value of the byte that is put.
const PAYLOAD: u8 = 0xa7;

pub struct WindowWorkload<'mpi> {
    group: Communicator<'mpi>,
    /// This is `None` on a rank that takes no part.
    memory: Option<Allocation<'mpi>>,
    /// This describes the first batch that did not deliver the byte.
    wrong_data: Option<String>,
}

impl<'mpi> WindowWorkload<'mpi> {
    /// Allocates the window's bytes, followed by the byte that is put.
    pub fn allocate(mpi: &'mpi Mpi, window_bytes: usize) -> Result<Allocation<'mpi>> {
        Allocation::new(MemorySource::AllocMem(mpi), window_bytes + 1)
    }

    pub fn new(memory: Option<Allocation<'mpi>>, group: Communicator<'mpi>) -> Self {
        Self { group, memory, wrong_data: None }
    }

    /// Times a batch, and records wrong data unless the payload reached the window's first byte.
    fn run_batch(&mut self, workers: &Workers, repetitions: u64) -> Result<Timing> {
        let Some(memory) = &mut self.memory else {
            return workers.time_main_thread(|_| Ok(Work::default()));
        };
        let window_bytes = memory.bytes() - 1;
        // The window starts with a wrong byte. The source of the put lies just after the window.
        memory.write(0, &[!PAYLOAD]);
        memory.write(window_bytes, &[PAYLOAD]);

        let timing = workers.time_main_thread(|worker| {
            worker.repeat(repetitions, || self.create_use_and_free(window_bytes))?;
            let bytes_put = if window_bytes > 0 { 1 } else { 0 };
            Ok(Work::new(repetitions, bytes_put))
        })?;

        let mut first_byte = [0];
        self.memory.as_mut().expect("the memory is given back").read(0, &mut first_byte);
        if first_byte != [PAYLOAD] && self.wrong_data.is_none() {
            self.wrong_data = Some(format!(
                "in its own window, the first bad byte is byte 0: expected {PAYLOAD:#04x}, found \
                 {:#04x}",
                first_byte[0]
            ));
        }
        Ok(timing)
    }

    fn create_use_and_free(&mut self, window_bytes: usize) -> Result<()> {
        let memory = self.memory.take().expect("no batch follows an error");
        let memory = self.group.with_temporary_window(memory, window_bytes, |window| {
            window.fence()?;
            if window_bytes > 0 {
                window.put_to_self(window_bytes, 1)?;
            }
            window.fence()
        })?;
        self.memory = Some(memory);
        Ok(())
    }
}

impl Workload for WindowWorkload<'_> {
    fn check(&mut self, workers: &mut Workers) -> Collective<Checked> {
        let work = self.run_batch(workers, 1)?.work();
        Ok(Checked { work, fault: self.wrong_data.take() })
    }

    fn check_after_sampling(&mut self, workers: &mut Workers) -> Collective<Checked> {
        self.check(workers)
    }

    fn batch(&mut self, workers: &mut Workers, repetitions: u64) -> Collective<Vec<Timing>> {
        Ok(vec![self.run_batch(workers, repetitions)?])
    }

    fn finish(self: Box<Self>, _: &mut Workers) -> Collective<Observations> {
        self.group.free()?;
        Ok(Observations::default())
    }
}
