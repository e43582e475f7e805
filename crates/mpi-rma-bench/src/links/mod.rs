//! `links`: put latency and bandwidth between every two ranks.

mod outliers;
mod schedule;
#[cfg(test)]
mod simulation;
mod summary;

use crate::axes::WindowKind;
use crate::exchange::{BACKEND, Exchange, Flow, Kind, Session};
use bench_core::pairs::Pair;
use bench_core::parse::{self, List, given_or};
use bench_core::{
    Benchmark, Case, Crew, Figure, Plan, Ranks, Request, Result, Spec, Team, Workload, limits,
};
use mpi_runtime::Mpi;

const LATENCY_SIZE: u64 = 8;
const BANDWIDTH_SIZE: u64 = 256 << 10;
const BANDWIDTH_WINDOW: u64 = 16;

#[derive(clap::Args)]
pub struct Links {
    /// Message sizes for bandwidth; latency is at 8 bytes [default: 256k]
    #[arg(long, value_name = "LIST", value_parser = parse::numbers)]
    sizes: Option<List<u64>>,
    /// How windows are made: allocate, create or dynamic
    #[arg(long, value_name = "KIND", value_parser = parse::word::<WindowKind>, default_value = "allocate")]
    window_kind: WindowKind,
    /// Measure one pair at a time, so that pairs cannot contend
    #[arg(long)]
    serial: bool,
}

impl Benchmark for Links {
    type Runtime = Mpi;

    fn plan(&self, request: &Request) -> Result<Plan<Mpi>> {
        request.backend_among(&[BACKEND])?;
        let (sizes, ranks) = (given_or(&self.sizes, &[BANDWIDTH_SIZE]), request.ranks.max(2));
        limits::cases(&[ranks.saturating_mul(ranks - 1) / 2, 1 + sizes.len()])?;
        let latency = ("latency", Figure::Latency, Exchange::new(Kind::Latency, LATENCY_SIZE));
        let bandwidths = sizes.into_iter().map(|size| {
            let exchange =
                Exchange { window_size: BANDWIDTH_WINDOW, ..Exchange::new(Kind::Bandwidth, size) };
            ("bw", Figure::Bandwidth, exchange)
        });
        let (schedule, mut rounds) = (schedule::rounds(ranks, self.serial), Vec::new());
        for (measure, figure, exchange) in [latency].into_iter().chain(bandwidths) {
            let exchange = Exchange { window_kind: self.window_kind, ..exchange };
            for (index, pairs) in schedule.iter().enumerate() {
                let mut spec = Spec::new("mpi-rma/links", figure, BACKEND)
                    .axis("measure", measure)
                    .axis("round", index)
                    .axis("size", exchange.size)
                    .param("serial", self.serial, false)
                    .word("window_kind", self.window_kind, WindowKind::Allocate);
                spec.pairs.clone_from(pairs);
                rounds.push(Round { exchange, spec: exchange.state_needs(spec)? });
            }
        }
        let mut plan = Plan::new(Ranks::AtLeast(2), rounds);
        plan.conclude = Some(Box::new(summary::conclude));
        Ok(plan)
    }
}

/// Disjoint pairs, measured at once. The two ranks of a pair take turns as origin.
struct Round {
    exchange: Exchange,
    spec: Spec,
}

fn pair_of(rank: usize, pairs: &[[usize; 2]]) -> Option<Pair> {
    let &[a, b] = pairs.iter().find(|pair| pair.contains(&rank))?;
    Some(Pair { peer: a + b - rank, is_first: rank == a })
}

impl Case<Mpi> for Round {
    fn spec(&self) -> &Spec {
        &self.spec
    }

    fn prepare<'a>(&'a self, mpi: &'a Mpi, crew: &mut Crew) -> Result<Box<dyn Workload + 'a>> {
        let pair = pair_of(mpi.rank(), &self.spec.pairs);
        Ok(Box::new(Session::open(mpi, crew, &self.exchange, pair, Flow::Turns)?))
    }
}
