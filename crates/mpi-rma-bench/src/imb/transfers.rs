//! A number of repetitions as one of our bursts, at the original's addresses.

use super::benchmarks::Who;
use super::options::{MODE, Mode, RANKS, TEST};
use crate::transport::Windows;
use bench_core::{Checked, Collective, Observations, Params, Timing, Workers, Workload};
use one_sided::{Buffer, Burst, Bursts, Destination, Footprint, Stream, Traffic, Transport};

/// The operations that an origin issues in a repetition.
pub fn operations(params: &Params) -> u64 {
    match params.get(&TEST).who {
        Who::FirstToAll | Who::AllToAll => params.get(&RANKS) - 1,
        Who::Neighbours => 2,
        _ => 1,
    }
}

pub struct Transfers<'a> {
    bursts: Bursts<Windows<'a>>,
    params: &'a Params,
}

impl<'a> Transfers<'a> {
    pub fn new(mut bursts: Bursts<Windows<'a>>, params: &'a Params) -> Self {
        bursts.footprint = footprint(&bursts.traffic, params.get(&TEST).who);
        Self { bursts, params }
    }
}

/// What one repetition writes. Every message uses the start of its buffers, except that the
/// message for a rank's second neighbour follows that for the first.
fn footprint(traffic: &Traffic, who: Who) -> Footprint {
    let messages = if who == Who::Neighbours { 2 } else { 1 };
    let size = traffic.size;
    let at_start = |buffer, peer| Destination {
        buffer,
        part: 0,
        offset: 0,
        peer,
        size,
        messages,
        stride: size,
    };
    let routes = &traffic.routes;
    let written = routes.origins.iter().map(|&origin| at_start(Buffer::Target, origin));
    let fetched = routes.target_ranks().into_iter().map(|target| at_start(Buffer::Result, target));
    Footprint::new(traffic, written.chain(fetched).collect())
}

impl Workload for Transfers<'_> {
    fn check(&mut self, workers: &mut Workers) -> Collective<Checked> {
        self.bursts.check(workers)
    }

    fn check_again(&mut self, workers: &mut Workers) -> Collective<Checked> {
        self.bursts.check_again(workers)
    }

    fn batch(&mut self, workers: &mut Workers, repetitions: u64) -> Collective<Vec<Timing>> {
        let (mut burst, mut iterations) = (Burst { messages: 1, ..self.bursts.burst.clone() }, 1);
        let (who, size) = (self.params.get(&TEST).who, burst.size);
        for (index, stream) in burst.streams.iter_mut().enumerate() {
            let at = if who == Who::Neighbours { index * size } else { 0 };
            *stream = Stream { local: at, remote: at, ..*stream };
        }
        match (who, self.params.find(&MODE)) {
            (Who::FirstToAll | Who::AllToAll, _) => {
                burst.streams = burst.streams.repeat(repetitions as usize)
            }
            (_, Some(Mode::Aggregate)) => burst.messages = repetitions as usize,
            // Of two ranks, each is both of the other's neighbours.
            (Who::Neighbours, _) if burst.streams.len() == 1 => {
                (burst.messages, burst.local_stride, burst.remote_stride) = (2, size, size);
                iterations = repetitions;
            }
            _ => iterations = repetitions,
        }
        self.bursts.begin_batch(workers)?;
        let timings = self.bursts.transport.run(workers, &burst, iterations)?;
        self.bursts.confirm_batch(workers, repetitions)?;
        Ok(timings)
    }

    fn finish(self: Box<Self>, workers: &mut Workers) -> Collective<Observations> {
        Box::new(self.bursts).finish(workers)
    }
}
