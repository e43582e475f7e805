//! Makes the program a drop-in replacement for the Kokkos program when it is started as `gups`.
//! Only the defaults differ from those of `gups-bench`.

use super::axes::{INDICES, KERNEL, KOKKOS_INDICES, KOKKOS_WORDS, Kernel};
use super::axes::{UPDATE_THREADS, one_thread_per_cpu};
use super::benchmark::UPDATES;
use crate::{axes::WORDS, runtime::GupsRuntime};
use bench_core::{Benchmark, Error, Params, Result, parse};

pub const DROP_IN: Benchmark<GupsRuntime> = Benchmark {
    name: "gups",
    own_axes: &[
        &KERNEL
            .help(
                "The update loop: plain as in the Kokkos program, or tuned for this machine \
                 [default: plain]",
            )
            .default(Kernel::Plain),
        &UPDATE_THREADS
            .help(
                "Threads that update the table together \
                 [default: KOKKOS_NUM_THREADS, OMP_NUM_THREADS, or one for each CPU]",
            )
            .adjust(threads_from_environment),
        &WORDS
            .help("8-byte words in the table, such as 32M or 1k:1G [default: 32M]")
            .default(KOKKOS_WORDS),
        &INDICES
            .help("Updates in a pass; each sample times one pass [default: 8192]")
            .default(KOKKOS_INDICES),
    ],
    ..UPDATES
};

/// Takes the number of threads from Kokkos's or OpenMP's variable, unless an option gives it.
fn threads_from_environment(params: &Params, requested: Vec<usize>) -> Result<Vec<usize>> {
    if params.request.given(&UPDATE_THREADS).is_some() {
        return Ok(requested);
    }
    for variable in ["KOKKOS_NUM_THREADS", "OMP_NUM_THREADS"] {
        let text = std::env::var(variable).unwrap_or_default();
        if text.trim().is_empty() {
            continue;
        }
        let counts = parse::threads(&text)
            .map_err(|cause| Error::usage(format!("{variable} is '{text}': {cause}")))?;
        // Any further counts in OpenMP's list are for nested parallel regions.
        return Ok(vec![counts[0]]);
    }
    Ok(vec![one_thread_per_cpu(&params.request)])
}
