//! This module runs IMB's transfer benchmarks. It turns a number of repetitions into a burst of
//! messages at the addresses that IMB uses.
//!
//! A *burst* is a number of messages followed by one synchronisation, and a *stream* is those of
//! them that go to one target. A *batch* is all the repetitions, timed as a whole. The *footprint*
//! is the bytes that a batch writes, which the data check looks at before and after it.

use super::catalogue::{GroupPattern, ImbBenchmark};
use super::option_values::AggregateMode;
use super::options::{BENCHMARK, MODE, RANKS};
use crate::transport::MpiTransport;
use bench_core::{Checked, Collective, Observations, Params, Timing, Workers, Workload};
use one_sided::{Buffer, Burst, BurstWorkload, Destination, Footprint, Traffic, Transport};

/// Returns how many operations an origin issues in one repetition.
pub fn operations_per_repetition(params: &Params) -> u64 {
    match params.get(&BENCHMARK).pattern {
        GroupPattern::FirstToAll | GroupPattern::AllToAll => params.get(&RANKS) - 1,
        GroupPattern::Neighbours => 2,
        _ => 1,
    }
}

pub struct TransferWorkload<'a> {
    bursts: BurstWorkload<MpiTransport<'a>>,
    benchmark: ImbBenchmark,
    is_aggregate: bool,
}

impl<'a> TransferWorkload<'a> {
    pub fn new(mut bursts: BurstWorkload<MpiTransport<'a>>, params: &Params) -> Self {
        let benchmark = params.get(&BENCHMARK);
        bursts.footprint = footprint(&bursts.traffic, benchmark.pattern);
        let is_aggregate = params.find(&MODE) == Some(AggregateMode::Aggregate);
        Self { bursts, benchmark, is_aggregate }
    }

    /// Returns the messages of one repetition. Every message uses the start of its buffers, except
    /// that the message for a rank's second neighbour follows the one for its first.
    fn one_repetition(&self) -> Burst {
        let mut burst = Burst { messages: 1, ..self.bursts.burst.clone() };
        let has_neighbours = self.benchmark.pattern == GroupPattern::Neighbours;
        for (index, stream) in burst.streams.iter_mut().enumerate() {
            let offset = if has_neighbours { index * burst.size } else { 0 };
            stream.local = offset;
            stream.remote = offset;
        }
        // In a group of two, the other rank is both neighbours.
        if has_neighbours && burst.streams.len() == 1 {
            burst.messages = 2;
            burst.local_stride = burst.size;
            burst.remote_stride = burst.size;
        }
        burst
    }
}

/// Describes the bytes that the messages of `one_repetition` write.
fn footprint(traffic: &Traffic, pattern: GroupPattern) -> Footprint {
    let messages = if pattern == GroupPattern::Neighbours { 2 } else { 1 };
    let size = traffic.size;
    let start_of = |buffer, peer| Destination {
        buffer,
        part: 0,
        offset: 0,
        peer,
        size,
        messages,
        stride: size,
    };
    let routes = &traffic.routes;
    let written = routes.origins.iter().map(|&origin| start_of(Buffer::Target, origin));
    let fetched = routes.target_ranks().into_iter().map(|target| start_of(Buffer::Result, target));
    Footprint::new(traffic, written.chain(fetched).collect())
}

impl Workload for TransferWorkload<'_> {
    fn check(&mut self, workers: &mut Workers) -> Collective<Checked> {
        self.bursts.check(workers)
    }

    fn check_after_sampling(&mut self, workers: &mut Workers) -> Collective<Checked> {
        self.bursts.check_after_sampling(workers)
    }

    fn batch(&mut self, workers: &mut Workers, repetitions: u64) -> Collective<Vec<Timing>> {
        let mut burst = self.one_repetition();
        let mut synchronisations = 1;
        if self.benchmark.sends_to_all() {
            // IMB goes round all the targets in each repetition, and flushes once at the end.
            burst.streams = burst.streams.repeat(repetitions as usize);
        } else if self.is_aggregate {
            burst.messages = repetitions as usize;
        } else {
            synchronisations = repetitions;
        }
        self.bursts.begin_batch(workers)?;
        let timings = self.bursts.transport.run(workers, &burst, synchronisations)?;
        self.bursts.confirm_batch(workers, repetitions)?;
        Ok(timings)
    }

    fn finish(self: Box<Self>, workers: &mut Workers) -> Collective<Observations> {
        Box::new(self.bursts).finish(workers)
    }
}
