//! This module exchanges messages with `MPI_Neighbor_alltoallw` on a distributed graph.
//!
//! Libraries disagree on how to match several edges between the same two ranks, both in graphs and
//! in Cartesian topologies. So no graph here has such edges. The second message to a rank goes over a
//! second graph, and so on. A grid needs that only if a periodic dimension has one or two ranks.

use super::TwoSidedExchange;
use super::prepared::{PreparedMessage, PreparedMessages, Requests};
use crate::call::{call, constants, to_c};
use bench_core::{Result, Runtime};
use mpi::ffi;
use std::cell::Cell;
use std::ffi::c_int;

/// Every set must have its messages between the same ranks, with the same tags, in the same order.
pub struct CollectiveExchange<'mpi> {
    messages: PreparedMessages<'mpi>,
    graphs: Vec<ffi::MPI_Comm>,
    /// For each set, the arguments for each graph. MPI may read them until the call has completed, so
    /// they are leaked unless the exchange is freed.
    arguments: std::mem::ManuallyDrop<Vec<Vec<Arguments>>>,
    /// There is one for each graph. It is `None` if the blocking call is used.
    requests: Option<Requests>,
}

struct Arguments {
    sends: Edges,
    receives: Edges,
}

/// The messages of one graph in one direction. Displacements count from `base`.
struct Edges {
    base: *mut std::ffi::c_void,
    ranks: Vec<c_int>,
    counts: Vec<c_int>,
    displacements: Vec<ffi::MPI_Aint>,
    types: Vec<ffi::MPI_Datatype>,
}

/// The graph of a message is the number of messages with the same rank and a lower tag.
fn graph_of(message: &PreparedMessage, all: &[PreparedMessage]) -> usize {
    all.iter().filter(|other| other.rank == message.rank && other.tag < message.tag).count()
}

impl Edges {
    fn new(all: &[PreparedMessage], graph: usize) -> Self {
        let own = Vec::from_iter(all.iter().filter(|message| graph_of(message, all) == graph));
        let base = own.iter().map(|message| message.address).min().unwrap_or(std::ptr::null_mut());
        let displacement = |message: &&PreparedMessage| (message.address.addr() - base.addr()) as _;
        Self {
            base,
            ranks: own.iter().map(|message| message.rank).collect(),
            counts: own.iter().map(|message| message.count).collect(),
            displacements: own.iter().map(displacement).collect(),
            types: own.iter().map(|message| message.datatype.raw).collect(),
        }
    }
}

impl Arguments {
    /// This is collective.
    fn create_graph(&self) -> Result<ffi::MPI_Comm> {
        let sources = &self.receives.ranks;
        let destinations = &self.sends.ranks;
        // SAFETY: each list has the length given, and the call writes only to its last argument.
        unsafe {
            let mut graph = ffi::RSMPI_COMM_NULL;
            let unweighted = constants::farside_mpi_unweighted();
            call!(MPI_Dist_graph_create_adjacent(
                ffi::RSMPI_COMM_WORLD,
                to_c(sources.len())?,
                sources.as_ptr(),
                unweighted,
                to_c(destinations.len())?,
                destinations.as_ptr(),
                unweighted,
                ffi::RSMPI_INFO_NULL,
                0,
                &mut graph
            ))?;
            Ok(graph)
        }
    }
}

/// Calls a form of `MPI_Neighbor_alltoallw`. `$rest` is the communicator, and the request if any.
macro_rules! all_to_all {
    ($function:ident, $arguments:expr, $($rest:expr),*) => {{
        let Arguments { sends, receives } = $arguments;
        // SAFETY: each list has an entry for each edge, and the messages lie in memory that is kept
        // for as long as they are in flight.
        unsafe {
            call!($function(
                sends.base,
                sends.counts.as_ptr(),
                sends.displacements.as_ptr(),
                sends.types.as_ptr(),
                receives.base,
                receives.counts.as_ptr(),
                receives.displacements.as_ptr(),
                receives.types.as_ptr(),
                $($rest),*
            ))
        }
    }};
}

impl<'mpi> CollectiveExchange<'mpi> {
    /// This is collective. With `is_blocking`, `start` makes the blocking call and `wait` does nothing.
    pub fn new(messages: PreparedMessages<'mpi>, is_blocking: bool) -> Result<Self> {
        let sends = &messages.sets[0].sends;
        let last_graph = sends.iter().map(|message| graph_of(message, sends)).max().unwrap_or(0);
        let graph_count = 1 + messages.mpi.team().max(last_graph);
        let mut arguments: Vec<Vec<Arguments>> = Vec::new();
        for set in &messages.sets {
            let for_graph = |graph| Arguments {
                sends: Edges::new(&set.sends, graph),
                receives: Edges::new(&set.receives, graph),
            };
            arguments.push((0..graph_count).map(for_graph).collect());
        }
        for (own, first) in arguments.iter().flat_map(|of_set| of_set.iter().zip(&arguments[0])) {
            let is_alike =
                own.sends.ranks == first.sends.ranks && own.receives.ranks == first.receives.ranks;
            assert!(is_alike, "the sets of messages have different neighbours");
        }
        Ok(Self {
            graphs: arguments[0].iter().map(Arguments::create_graph).collect::<Result<_>>()?,
            arguments: std::mem::ManuallyDrop::new(arguments),
            requests: if is_blocking { None } else { Some(Requests::null(graph_count)) },
            messages,
        })
    }
}

impl TwoSidedExchange for CollectiveExchange<'_> {
    fn memory(&self) -> &[Cell<u64>] {
        self.messages.memory()
    }

    #[inline(always)]
    fn start(&self, set: usize) -> Result<()> {
        self.messages.begin(set);
        let calls = self.arguments[set].iter().zip(&self.graphs);
        let Some(requests) = &self.requests else {
            for (arguments, &graph) in calls {
                all_to_all!(MPI_Neighbor_alltoallw, arguments, graph)?;
            }
            self.messages.end();
            return Ok(());
        };
        for ((arguments, &graph), request) in calls.zip(&requests.0) {
            all_to_all!(MPI_Ineighbor_alltoallw, arguments, graph, request.as_ptr())?;
        }
        Ok(())
    }

    #[inline(always)]
    fn wait(&self, set: usize) -> Result<()> {
        match &self.requests {
            Some(requests) => self.messages.complete(set, requests),
            None => Ok(()),
        }
    }

    fn free(self) -> Result<()> {
        self.messages.free();
        drop(std::mem::ManuallyDrop::into_inner(self.arguments));
        for mut graph in self.graphs {
            // SAFETY: the handle is not used again.
            unsafe { call!(MPI_Comm_free(&mut graph)) }?;
        }
        Ok(())
    }
}
