//! This module declares `overlap`, which computes between issuing an operation and synchronising.
//!
//! A *burst* is the operation with its synchronisation, and a *batch* is the timed work for one
//! sample. The shared `OverlapRounds` chooses how long to compute and does the timing. This module
//! gives it MPI's passive epochs, and checks the data.

use crate::axes::{EPOCHS, ONE_MESSAGE, sizes_for_op};
use crate::runtime::MpiRuntime;
use crate::timed_loop::MpiLoop;
use crate::transport::MpiTransport;
use bench_core::axes::SIZE;
use bench_core::measure::overlap::{Overlap, OverlapRounds};
use bench_core::{Benchmark, Case, Checked, Collective, Observations, Params, Ranks, Result};
use bench_core::{Timing, Work, Workers, Workload};
use one_sided::BurstWorkload;
use one_sided::axes::doubling;
use one_sided::benchmarks::{base_benchmark, describe_case, prepare_workload};

/// A batch times the transfer alone, then with computation, and then step by step.
const PASSES_WITH_TRANSFERS: u64 = 3;

pub const OVERLAP: Benchmark<MpiRuntime> = Benchmark {
    name: "overlap",
    about: "Measure how much of a put, get or accumulate overlaps with computation",
    axes: ONE_MESSAGE,
    own_axes: &[
        &SIZE
            .help("Message sizes in bytes, such as 8,4k [default: 1:1M]")
            .unless_given(|params| sizes_for_op(doubling(1 << 20), params)),
        &EPOCHS,
    ],
    ranks: Ranks::Pairs,
    ..base_benchmark::<MpiLoop>(describe, prepare)
};

fn describe(params: Params) -> Result<Case> {
    describe_case("mpi-rma/overlap", Overlap, &MpiLoop::one_way(&params), params)
}

fn prepare<'a>(
    case: &'a Case,
    mpi: &'a MpiRuntime,
    workers: &mut Workers,
) -> Collective<Box<dyn Workload + 'a>> {
    let params = &case.params;
    let bursts = prepare_workload(&MpiLoop::one_way(params), params, mpi, workers)?;
    Ok(Box::new(OverlapWorkload { bursts, rounds: OverlapRounds::new(params.get(&SIZE)) }))
}

struct OverlapWorkload<'a> {
    bursts: BurstWorkload<MpiTransport<'a>>,
    rounds: OverlapRounds,
}

impl Workload for OverlapWorkload<'_> {
    fn check(&mut self, workers: &mut Workers) -> Collective<Checked> {
        self.bursts.check(workers)
    }

    fn check_after_sampling(&mut self, workers: &mut Workers) -> Collective<Checked> {
        self.bursts.check_after_sampling(workers)
    }

    fn tune(&mut self, workers: &mut Workers) -> Collective<Work> {
        let BurstWorkload { transport, burst, .. } = &mut self.bursts;
        Ok(transport.with_passive(burst, |epochs| self.rounds.tune(workers.rank, epochs))?)
    }

    fn batch(&mut self, workers: &mut Workers, iterations: u64) -> Collective<Vec<Timing>> {
        self.bursts.begin_batch(workers)?;
        let BurstWorkload { transport, burst, .. } = &mut self.bursts;
        let timings = transport
            .with_passive(burst, |epochs| self.rounds.batch(workers, epochs, iterations))?;
        self.bursts.confirm_batch(workers, PASSES_WITH_TRANSFERS * iterations)?;
        Ok(timings)
    }

    fn finish(self: Box<Self>, workers: &mut Workers) -> Collective<Observations> {
        Box::new(self.bursts).finish(workers)
    }
}
