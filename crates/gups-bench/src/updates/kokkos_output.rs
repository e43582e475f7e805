//! Prints results in the format of the Kokkos program.

use super::axes::{INDICES, OP};
use super::engine::Update;
use crate::axes::WORDS;
use bench_core::{Classic, Params};
use results::CaseRecord;

const RULE: &str = "-------------------------------------------------------------";

pub struct KokkosOutput;

impl Classic for KokkosOutput {
    fn header(&mut self) -> String {
        format!("{RULE}\nKokkos GUPS Benchmark\n{RULE}\n")
    }

    /// The first line says "fastest timing". Like the Kokkos program, this nevertheless prints the
    /// total updates divided by the total time.
    fn row(&mut self, params: &Params, case: &CaseRecord) -> String {
        let size = |count: u64| format!("{count:15} ({:12.4} MB)", 8e-6 * count as f64);
        let elements = size(params.get(&WORDS));
        let indices = size(params.get(&INDICES));
        let atomics = if params.get(&OP) == Update::Atomic { "Yes" } else { "No" };
        let repeats = case.samples.len();
        let rate = crate::report::overall_gups(case);
        [
            "Reports fastest timing per kernel",
            "Creating Views...",
            "Memory Sizes:",
            &format!("- Elements:      {elements}"),
            &format!("- Indices:       {indices}"),
            &format!(" - Atomics:      {atomics:>15}"),
            &format!("Benchmark kernels will be performed for {repeats} iterations."),
            RULE,
            "Initializing Views...",
            "Starting benchmarking...",
            RULE,
            &format!("GUP/s Random:      {rate:18.6}"),
            RULE,
            "",
        ]
        .join("\n")
    }
}
