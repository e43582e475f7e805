//! `overlap`: one operation, with work between its issue and its synchronisation.

use crate::axes::{EPOCHS, ONE_MESSAGE, suiting_the_op};
use crate::case::{between_ranks, case, pattern, prepare};
use crate::transport::Windows;
use bench_core::measure::overlap::{Overlap, Rounds};
use bench_core::{Benchmark, Checked, Collective, Observations, Ranks, axes::SIZE};
use bench_core::{Timing, Work, Workers, Workload};
use mpi_runtime::Mpi;
use one_sided::{Bursts, axes::doubling};

pub const OVERLAP: Benchmark<Mpi> = Benchmark {
    name: "overlap",
    about: "How much of a put, get or accumulate is hidden behind computation",
    axes: ONE_MESSAGE,
    own_axes: &[
        &SIZE
            .help("Message sizes, such as 8,4k [default: 1:1M]")
            .unless_given(|params| suiting_the_op(doubling(1 << 20), params)),
        &EPOCHS,
    ],
    prepare: |case, mpi, workers| {
        let bursts = prepare(&case.params, pattern(&case.params), mpi, workers)?;
        Ok(Box::new(Overlapped { bursts, rounds: Rounds::new(case.params.get(&SIZE)) }))
    },
    ranks: Ranks::Pairs,
    classic: None,
    ..between_ranks(|params| case("mpi-rma/overlap", Overlap, pattern(&params), params))
};

/// A batch times the transfer alone, then with work, and then with the clock read between the steps.
const PASSES_WITH_TRANSFERS: u64 = 3;

struct Overlapped<'a> {
    bursts: Bursts<Windows<'a>>,
    rounds: Rounds,
}

impl Workload for Overlapped<'_> {
    fn check(&mut self, workers: &mut Workers) -> Collective<Checked> {
        self.bursts.check(workers)
    }

    fn check_again(&mut self, workers: &mut Workers) -> Collective<Checked> {
        self.bursts.check_again(workers)
    }

    fn tune(&mut self, workers: &mut Workers) -> Collective<Work> {
        let Bursts { transport, burst, .. } = &mut self.bursts;
        Ok(transport.with_passive(burst, |epochs| self.rounds.tune(workers.rank, epochs))?)
    }

    fn batch(&mut self, workers: &mut Workers, iterations: u64) -> Collective<Vec<Timing>> {
        self.bursts.begin_batch(workers)?;
        let Bursts { transport, burst, .. } = &mut self.bursts;
        let timings = transport
            .with_passive(burst, |epochs| self.rounds.batch(workers, epochs, iterations))?;
        self.bursts.confirm_batch(workers, PASSES_WITH_TRANSFERS * iterations)?;
        Ok(timings)
    }

    fn finish(self: Box<Self>, workers: &mut Workers) -> Collective<Observations> {
        Box::new(self.bursts).finish(workers)
    }
}
