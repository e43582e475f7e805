//! The speed targets: what is run on each side, and what the ratio must be.

use super::probe::{Probe, Reading};
use super::stage::{Mpi, Program};

/// One comparison.
pub struct Row {
    pub name: &'static str,
    /// What is compared with what.
    pub title: &'static str,
    /// `1/s`, `B`, or none for a count.
    pub unit: &'static str,
    pub ours: Probe,
    pub baseline: Probe,
    pub target: Target,
    /// A count needs one round.
    pub rounds: u32,
}

/// A bound on Farside's figure over the baseline's.
#[derive(Clone, Copy)]
pub enum Target {
    AtLeast(f64),
    AtMost(f64),
}

impl Row {
    /// The programs that it runs.
    pub fn programs(&self) -> impl Iterator<Item = Program> {
        [self.ours.program, self.baseline.program].into_iter()
    }
}

const fn probe(program: Program, args: &'static str, reading: Reading) -> Probe {
    Probe { program, args, reading }
}

const fn rate(
    name: &'static str,
    title: &'static str,
    [ours, baseline]: [Probe; 2],
    least: f64,
    rounds: u32,
) -> Row {
    Row { name, title, unit: "1/s", ours, baseline, target: Target::AtLeast(least), rounds }
}

const fn cost(
    name: &'static str,
    title: &'static str,
    unit: &'static str,
    [ours, baseline]: [Probe; 2],
) -> Row {
    Row { name, title, unit, ours, baseline, target: Target::AtMost(1.0), rounds: 1 }
}

/// The original runs its loop twice. Its table holds the second run, which is warm.
const MESSAGES: Reading = Reading::Printed { after: "Size ", skip: 2, factor: 1e6 };

const fn mpi_rate(mpi: Mpi) -> [Probe; 2] {
    [
        probe(Program::Rma(mpi), "rate --op put --threads 1", Reading::Headline),
        probe(Program::OriginalRma(mpi), "-nthreads=1", MESSAGES),
    ]
}

const fn mpi_instructions(mpi: Mpi) -> [Probe; 2] {
    let count = Reading::Instructions { send: "MPI_Put", wait: "MPI_Win_fence" };
    [
        probe(
            Program::Rma(mpi),
            "rate --op put --threads 1 --samples 10 --budget 10s --no-verify",
            count,
        ),
        probe(Program::OriginalRma(mpi), "-nthreads=1", count),
    ]
}

const SHMEM_COUNT: Reading =
    Reading::Instructions { send: "shmem_ctx_putmem_nbi", wait: "shmem_ctx_quiet" };

/// Both sides give all the updates over all the time, of ten passes.
const fn gups(ours: &'static str, original: &'static str) -> [Probe; 2] {
    let printed = Reading::Printed { after: "GUP/s Random:", skip: 0, factor: 1e9 };
    [probe(Program::Gups, ours, Reading::Overall), probe(Program::OriginalGups, original, printed)]
}

const fn memory(args: &'static str) -> [Probe; 2] {
    [
        probe(Program::Gups, args, Reading::PeakMemory),
        probe(Program::Gups, args, Reading::MemoryAllowance),
    ]
}

const fn ceiling(args: &'static str) -> [Probe; 2] {
    [probe(Program::Gups, args, Reading::Headline), probe(Program::Gups, args, Reading::Ceiling)]
}

const fn hpcc(
    program: Program,
    args: &'static str,
    after: &'static str,
    skip: usize,
) -> [Probe; 2] {
    [
        probe(program, args, Reading::Headline),
        probe(Program::Hpcc, "", Reading::Printed { after, skip, factor: 1e9 }),
    ]
}

/// The rows, in the page's order.
pub static ROWS: [Row; 17] = [
    rate(
        "put-openmpi",
        "MPI put rate on Open MPI; `mt_rma_msgrate`",
        mpi_rate(Mpi::OpenMpi),
        0.95,
        21,
    ),
    rate("put-mpich", "MPI put rate on MPICH; `mt_rma_msgrate`", mpi_rate(Mpi::Mpich), 0.95, 21),
    rate(
        "put-shmem",
        "SHMEM put rate; `put_ctx_mbw_mr`",
        [
            probe(Program::Shmem, "put-rate --threads 1 --sizes 8", Reading::Headline),
            probe(Program::OriginalShmem, "", MESSAGES),
        ],
        0.95,
        21,
    ),
    cost(
        "instructions-openmpi",
        "Instructions a put on Open MPI; `mt_rma_msgrate`",
        "",
        mpi_instructions(Mpi::OpenMpi),
    ),
    cost(
        "instructions-mpich",
        "Instructions a put on MPICH; `mt_rma_msgrate`",
        "",
        mpi_instructions(Mpi::Mpich),
    ),
    cost(
        "instructions-shmem",
        "Instructions a SHMEM put; `put_ctx_mbw_mr`",
        "",
        [
            probe(
                Program::Shmem,
                "put-rate --threads 1 --sizes 8 -M 640000 --samples 1 --no-verify",
                SHMEM_COUNT,
            ),
            probe(Program::OriginalShmem, "", SHMEM_COUNT),
        ],
    ),
    rate("gups-1", "GUPS, 1 thread; serial Kokkos", gups("--repeats 10 --threads 1", ""), 2.8, 15),
    rate(
        "gups-1-long",
        "GUPS, 1 thread, 4 Mi indices; serial Kokkos",
        gups("--repeats 10 --threads 1 --indices 4194304", "--indices 4194304"),
        2.2,
        7,
    ),
    rate(
        "gups-1-atomic",
        "GUPS, 1 thread, atomic; serial Kokkos",
        gups("--repeats 10 --threads 1 --atomics", "--atomics"),
        1.7,
        15,
    ),
    rate("gups-2", "GUPS, 2 threads; serial Kokkos", gups("--repeats 10 --threads 2", ""), 5.0, 15),
    rate(
        "gups-2-atomic",
        "GUPS, 2 threads, atomic; serial Kokkos",
        gups("--repeats 10 --threads 2 --atomics", "--atomics"),
        3.5,
        15,
    ),
    cost("memory", "GUPS peak memory; its allowance", "B", memory("--threads 2")),
    cost(
        "memory-long",
        "GUPS peak memory, 4 Mi indices; its allowance",
        "B",
        memory("--threads 2 --indices 4194304"),
    ),
    rate(
        "ceiling-256m",
        "GUPS, 2 threads, 256 MiB; bare reads",
        ceiling("--threads 2 --ceiling --data 32M"),
        0.9,
        7,
    ),
    rate(
        "ceiling-2g",
        "GUPS, 2 threads, 2 GiB; bare reads",
        ceiling("--threads 2 --ceiling --data 256M"),
        0.9,
        5,
    ),
    rate(
        "hpcc-single",
        "RandomAccess, 1 thread, 2^23 words; `hpcc`",
        hpcc(Program::Gups, "hpcc --mode single --log2-table 23 --samples 1", "Single GUP/s", 0),
        2.5,
        7,
    ),
    rate(
        "hpcc-mpi",
        "RandomAccess, 2 ranks, 2^24 words; `hpcc`",
        hpcc(
            Program::GupsRanks,
            "hpcc --mode global --log2-table 24 --samples 1",
            "Real time used",
            1,
        ),
        8.0,
        7,
    ),
];
