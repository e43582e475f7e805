//! Start-up, shut-down, and the `Team` over `MPI_COMM_WORLD`.

use crate::call::{allow_threads, call, fit};
use crate::{gpu, library, provider};
use bench_core::{Axis, Description, Error, Plan, Result, Runtime, Team, parse};
use bench_core::{Backend, Collective, Launcher, Request, Topology, measure::overlap::compute_for};
use mpi::environment::{Threading, Universe};
use mpi::ffi;
use mpi::traits::Communicator as _;
use std::time::Duration;
use std::{cell::Cell, ffi::c_int, mem::ManuallyDrop, ptr};

/// The seconds that a busy rank computes between two calls to MPI.
const BUSY_SLICE: f64 = 1e-3;

/// How long a rank that sits out sleeps between two.
const NAP: Duration = Duration::from_micros(200);

/// The thread support to ask for.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, clap::ValueEnum)]
pub enum ThreadLevel {
    /// Only the main thread calls MPI.
    Single,
    /// The same, while other threads compute.
    #[value(skip)]
    Funneled,
    /// Any thread may call MPI at any time.
    Multiple,
}

/// One launch has one level, so every case of a plan must have the same.
pub const THREAD_LEVEL: Axis<ThreadLevel> =
    Axis::words("thread_level", "").one("LEVEL", parse::word).default(ThreadLevel::Single);

/// A started MPI. It stays on the main thread.
pub struct Mpi {
    /// Dropping it would finalize, which hangs when only one rank unwinds.
    universe: ManuallyDrop<Universe>,
    rank: usize,
    size: usize,
    /// Among the ranks of its host, once attached.
    local_rank: usize,
    /// Whether `MPI_THREAD_MULTIPLE` was asked for and not granted.
    lacks_threads: bool,
    provider: Option<String>,
    yields: Cell<bool>,
    /// Counts barriers down; the one that finds 1 is spent in `pastime`.
    busy: Cell<u8>,
    pastime: Cell<fn()>,
}

impl Mpi {
    pub fn init(level: ThreadLevel) -> Result<Self> {
        let wanted = match level {
            ThreadLevel::Single => Threading::Single,
            ThreadLevel::Funneled => Threading::Funneled,
            ThreadLevel::Multiple => Threading::Multiple,
        };
        library::hide_foreign_launcher();
        let (started, provider) = provider::overhear(|| mpi::initialize_with_threading(wanted));
        let (universe, granted) = started.ok_or_else(|| Error::system("MPI was started twice"))?;
        let universe = ManuallyDrop::new(universe);
        let lacks_threads = level == ThreadLevel::Multiple && granted < wanted;
        allow_threads(level == ThreadLevel::Multiple && !lacks_threads);
        // SAFETY: MPI is started, and both handles are its own.
        unsafe { call!(MPI_Comm_set_errhandler(ffi::RSMPI_COMM_WORLD, ffi::RSMPI_ERRORS_RETURN)) }?;
        let (rank, size) = (universe.world().rank() as usize, universe.world().size() as usize);
        Ok(Self {
            universe,
            rank,
            size,
            local_rank: 0,
            lacks_threads,
            provider,
            yields: Cell::new(false),
            busy: Cell::new(0),
            pastime: Cell::new(|| ()),
        })
    }
}

impl Runtime for Mpi {
    fn start(plan: Option<&Plan>) -> Result<Self> {
        // Some libraries tie themselves to the GPU that is current when they start.
        if let Some((plan, local_rank)) = plan.zip(Launcher::local_rank()) {
            gpu::open(plan, local_rank);
        }
        Self::init(plan.map_or(ThreadLevel::Single, |plan| plan.cases[0].params.get(&THREAD_LEVEL)))
    }

    fn team(&self) -> &dyn Team {
        self
    }

    fn attach(&mut self, request: &Request, topology: &Topology) -> Collective<Option<Backend>> {
        self.local_rank = topology.local_index();
        let reason = "this MPI does not grant MPI_THREAD_MULTIPLE; use a build with thread support";
        let backend = Backend { no_threads: Some(reason), ..request.job.backend.clone() };
        Ok(self.team().exchange(&self.lacks_threads).contains(&true).then_some(backend))
    }

    fn admit(&self, plan: &Plan) -> Collective<()> {
        gpu::open(plan, self.local_rank);
        Ok(self.team().agree(gpu::admit(plan))?)
    }

    fn describe(&self) -> Description {
        let text = library::version_text();
        let device = library::device(&text).map(|name| ("mpi_device".to_owned(), name.to_owned()));
        let provider = self.provider.clone().map(|name| ("mpi_provider".to_owned(), name));
        let runtime = device.into_iter().chain(provider).collect();
        let gpu_address = gpu::opened().next().and_then(|gpu| gpu.pci_address());
        let gpu = gpu::opened().next().map(|gpu| gpu.name().to_owned());
        Description {
            library: Some(library::name(&text)),
            runtime,
            gpu,
            gpu_address,
            ..Description::default()
        }
    }

    fn finish(self) {
        let mut has_ended = 0;
        // SAFETY: the call is allowed at any time, and writes one int.
        unsafe { ffi::MPI_Finalized(&mut has_ended) };
        // Open MPI's OpenSHMEM ends MPI with itself.
        if has_ended == 0 {
            drop(ManuallyDrop::into_inner(self.universe));
        }
    }
}

impl Mpi {
    /// Makes this rank compute through its second barrier from now, which is the one that ends a
    /// timed batch. It then enters MPI only once a millisecond, to see whether the batch is over.
    pub fn compute_through_next_batch(&self) {
        self.busy.set(2);
        self.pastime.set(|| compute_for(BUSY_SLICE));
    }

    /// The same, but it sleeps. That makes the barrier late, so it must not be timed.
    pub fn sleep_through_next_batch(&self) {
        self.busy.set(2);
        self.pastime.set(|| std::thread::sleep(NAP));
    }

    /// The team's barrier, with `meanwhile` called between looks at it.
    pub fn barrier_while(&self, mut meanwhile: impl FnMut()) {
        self.complete(
            start_barrier,
            Some(&mut || {
                meanwhile();
                std::thread::yield_now();
            }),
        );
    }

    /// Starts a non-blocking collective and waits for it. They are all non-blocking so that each
    /// rank can choose how to wait: a blocking call would not match another rank's non-blocking one.
    fn complete(
        &self,
        start: impl FnOnce(&mut ffi::MPI_Request) -> Result<()>,
        mut meanwhile: Option<&mut dyn FnMut()>,
    ) {
        // SAFETY: `start` leaves an active request, whose buffers the caller keeps until we return.
        let outcome = (|| unsafe {
            let (mut request, mut done) = (ffi::RSMPI_REQUEST_NULL, 0);
            start(&mut request)?;
            if meanwhile.is_none() && !self.yields.get() {
                return call!(MPI_Wait(&mut request, ffi::RSMPI_STATUS_IGNORE));
            }
            loop {
                meanwhile.iter_mut().for_each(|work| work());
                call!(MPI_Test(&mut request, &mut done, ffi::RSMPI_STATUS_IGNORE))?;
                if done != 0 {
                    return Ok(());
                } else if meanwhile.is_none() {
                    std::thread::yield_now();
                }
            }
        })();
        outcome.unwrap_or_else(|error| bench_core::give_up(error));
    }

    fn broadcast_exactly(&self, bytes: &mut [u8]) {
        let (data, length) = (bytes.as_mut_ptr().cast(), bytes.len());
        // SAFETY: every rank passes the same length, and `bytes` outlives the wait.
        let start = |request: &mut _| unsafe {
            let (byte, world) = (ffi::RSMPI_UINT8_T, ffi::RSMPI_COMM_WORLD);
            call!(MPI_Ibcast(data, fit(length)?, byte, 0, world, request))
        };
        self.complete(start, None);
    }

    /// On rank 0, `lengths` holds every rank's length and the result all their bytes.
    fn gather_exactly(&self, bytes: &[u8], lengths: &[usize]) -> Vec<u8> {
        let mut all = vec![0u8; lengths.iter().sum()];
        let (mut counts, mut offsets) = (Vec::<c_int>::new(), Vec::<c_int>::new());
        let start = |request: &mut _| {
            let mut offset = 0;
            for &length in lengths {
                counts.push(fit(length)?);
                offsets.push(fit(offset)?);
                offset += length;
            }
            // SAFETY: rank 0's counts and offsets lie within `all`; all buffers outlive the wait.
            unsafe {
                let (byte, world) = (ffi::RSMPI_UINT8_T, ffi::RSMPI_COMM_WORLD);
                // An empty slice's address is 1, which Open MPI would read as `MPI_IN_PLACE`.
                let ours = if bytes.is_empty() { ptr::null() } else { bytes.as_ptr().cast() };
                let theirs = if all.is_empty() { ptr::null_mut() } else { all.as_mut_ptr().cast() };
                let (count, counts, offsets) =
                    (fit(bytes.len())?, counts.as_ptr(), offsets.as_ptr());
                call!(MPI_Igatherv(
                    ours, count, byte, theirs, counts, offsets, byte, 0, world, request
                ))
            }
        };
        self.complete(start, None);
        all
    }
}

fn start_barrier(request: &mut ffi::MPI_Request) -> Result<()> {
    // SAFETY: a barrier has no buffers.
    unsafe { call!(MPI_Ibarrier(ffi::RSMPI_COMM_WORLD, request)) }
}

impl Team for Mpi {
    fn rank(&self) -> usize {
        self.rank
    }

    fn size(&self) -> usize {
        self.size
    }

    fn barrier(&self) {
        let barriers_to_go = self.busy.get();
        self.busy.set(barriers_to_go.saturating_sub(1));
        let pastime: &mut dyn FnMut() = &mut self.pastime.get();
        self.complete(start_barrier, (barriers_to_go == 1).then_some(pastime));
    }

    fn broadcast(&self, bytes: &mut Vec<u8>) {
        let mut length = (bytes.len() as u64).to_le_bytes();
        self.broadcast_exactly(&mut length);
        bytes.resize(u64::from_le_bytes(length) as usize, 0);
        if !bytes.is_empty() {
            self.broadcast_exactly(bytes);
        }
    }

    fn gather(&self, bytes: &[u8]) -> Vec<Vec<u8>> {
        let ranks = if self.rank == 0 { self.size } else { 0 };
        let lengths = self.gather_exactly(&(bytes.len() as u64).to_le_bytes(), &vec![8; ranks]);
        let lengths =
            lengths.as_chunks().0.iter().map(|&length| u64::from_le_bytes(length) as usize);
        let lengths: Vec<_> = lengths.collect();
        let all = self.gather_exactly(bytes, &lengths);
        let mut rest = &all[..];
        lengths
            .iter()
            .map(|&length| rest.split_off(..length).unwrap_or_default().to_vec())
            .collect()
    }

    fn abort(&self, status: u8) -> ! {
        self.universe.world().abort(status.into())
    }

    fn share_cpus(&self) {
        self.yields.set(true);
    }
}
