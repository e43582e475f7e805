//! Follows chains of links on a GPU, with one thread for each chain.
//!
//! A *link* is a word of the table that holds the index of the next word to load. A *chain* is a
//! sequence of such dependent loads, and a *step* is one of them.

use super::{cycle::Cycle, workload::Chains};
use bench_core::{Error, Observations, Result, Timing, Work, Workers};
use gpu_kernels::gups::{Gpu, Table};

/// How many cache lines are copied to the device at once.
const LINES_PER_COPY: usize = 1 << 14;

pub struct GpuChains {
    /// Its list of indices holds the position of each chain.
    table: Table,
    chains: u64,
}

impl GpuChains {
    pub fn new(gpu: &Gpu, cycle: Cycle, chains: u64, workers: &Workers) -> Result<Self> {
        let table_words = cycle.links * cycle.words_per_line;
        let mut table = Table::new(gpu, table_words, chains).map_err(Error::system)?;
        let words_per_line = cycle.words_per_line as usize;
        let mut link_of_line = vec![0; cycle.links as usize];
        let record_link = |from: u64, to| link_of_line[from as usize / words_per_line] = to;
        cycle.for_each_link(record_link, workers.rank.progress_reporter());

        let mut start = 0;
        for links in link_of_line.chunks(LINES_PER_COPY) {
            let lines = links.iter().flat_map(|&link| std::iter::repeat_n(link, words_per_line));
            let words = Vec::from_iter(lines);
            table.write(start, &words).map_err(Error::system)?;
            start += words.len() as u64;
            workers.rank.tick();
        }
        let positions = Vec::from_iter(cycle.positions(chains, 0));
        table.set_indices(0, &positions).map_err(Error::system)?;
        Ok(Self { table, chains })
    }
}

impl Chains for GpuChains {
    fn follow(&mut self, workers: &Workers, steps: u64) -> Result<Timing> {
        workers.time_device(|| {
            let seconds = self.table.chase(steps).map_err(Error::system)?;
            Ok((Work::new(steps * self.chains, 8), seconds))
        })
    }

    fn positions(&self) -> Result<Vec<u64>> {
        let mut positions = vec![0; self.chains as usize];
        self.table.read_indices(&mut positions).map_err(Error::system)?;
        Ok(positions)
    }

    fn observations(&self) -> Observations {
        Observations::default()
    }
}
