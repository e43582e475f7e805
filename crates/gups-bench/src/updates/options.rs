//! The arguments of the Kokkos-style benchmark, and the cases that they make.

use super::case::{Shape, UpdateCase};
use super::{Kernel, Op, classic::Kokkos, draw::Pattern};
use crate::calibrate::{self, Choice};
use crate::memory::Pages;
use crate::node::{self, GPU_BACKENDS, Needs, Node};
use crate::report::{Doubt, no_effect};
use bench_core::parse::{self, List, given_or};
use bench_core::{Benchmark, Error, Format, Plan, Ranks, Request, Result, Warning, limits};
use itertools::iproduct;

/// The Kokkos program's defaults.
const WORDS: u64 = 1 << 25;
const INDICES: u64 = 8192;
const REPEATS: u64 = 10;
/// Enough to dwarf a GPU's cache and the launch of a kernel.
const GPU_WORDS: u64 = 1 << 29;
const GPU_INDICES: u64 = 1 << 24;

#[derive(clap::Args)]
pub struct Updates {
    /// Words of 8 bytes in the table, such as 32M or 1k:1G [default: 32M; on a GPU 512M]
    #[arg(long, value_name = "LIST", value_parser = parse::numbers)]
    data: Option<List<u64>>,
    /// Updates in a pass, which is one sample [default: 8192; on a GPU 16M]
    #[arg(long, value_name = "LIST", value_parser = parse::numbers)]
    indices: Option<List<u64>>,
    /// Another name for --samples [default in classic output: 10]
    #[arg(long, value_name = "N", value_parser = parse::samples)]
    repeats: Option<u64>,
    /// The same as --op atomic
    #[arg(long, conflicts_with = "op")]
    atomics: bool,
    /// xor (load, XOR, store) or atomic [default: xor]
    #[arg(long, value_name = "LIST", value_parser = parse::words::<Op>)]
    op: Option<List<Op>>,
    /// The same as --pattern permutation
    #[arg(long, conflicts_with = "pattern")]
    pattern_permutation: bool,
    /// random, or permutation: distinct until the table is used up [default: random]
    #[arg(long, value_name = "LIST", value_parser = parse::words::<Pattern>)]
    pattern: Option<List<Pattern>>,
    /// tuned, or plain: the Kokkos program's loop [default: tuned; as `gups`, plain]
    #[arg(long, value_name = "LIST", value_parser = parse::words::<Kernel>)]
    kernel: Option<List<Kernel>>,
    /// Threads that update the one table [default: one for each CPU]
    #[arg(long, value_name = "LIST", value_parser = parse::threads)]
    #[arg(visible_alias = "kokkos-num-threads", alias = "kokkos-threads")]
    threads: Option<List<usize>>,
    /// Also measure bare reads (on a GPU, bare updates); efficiency is the share of their rate
    #[arg(long)]
    ceiling: bool,
    /// huge, ordinary, reserved-2m or reserved-1g [default: huge; for plain, ordinary]
    #[arg(long, value_name = "LIST", value_parser = parse::words::<Pages>)]
    pages: Option<List<Pages>>,
    /// auto, none, or a hint (l1, l2, write, stream) and a depth, such as l2:64 [default: auto]
    #[arg(long, value_name = "LIST", value_parser = calibrate::choices)]
    prefetch: Option<List<Choice>>,
}

impl Benchmark for Updates {
    type Runtime = Node;

    fn plan(&self, request: &Request) -> Result<Plan<Node>> {
        let is_classic = request.format == Format::Classic;
        if self.repeats.is_some() && request.samples.is_some() {
            return Err(Error::usage("--repeats is another name for --samples; give only one"));
        } else if self.ceiling && is_classic {
            return Err(Error::usage("--ceiling has no classic format; use --format table"));
        }
        let mut warnings = Vec::new();
        let backend = choose_backend(request, &mut warnings)?;
        let cases = self.cases(request, backend, &mut warnings)?;
        Ok(Plan {
            options: Needs {
                alone: request.ranks == 1,
                gpu: (backend != "cpu").then_some(backend),
            },
            samples: self.repeats.or(is_classic.then_some(REPEATS)),
            warnings,
            classic: Some(Box::new(Kokkos)),
            ..Plan::new(Ranks::Exactly(1), cases)
        })
    }
}

impl Updates {
    pub(super) fn cases(
        &self,
        request: &Request,
        backend: &'static str,
        warnings: &mut Vec<Warning>,
    ) -> Result<Vec<UpdateCase>> {
        let (is_cpu, is_drop_in) = (backend == "cpu", request.drop_in.is_some());
        let (words, indices) =
            if is_cpu || is_drop_in { (WORDS, INDICES) } else { (gpu_words(backend), GPU_INDICES) };
        let (words, indices) =
            (given_or(&self.data, &[words]), given_or(&self.indices, &[indices]));
        let ops = given_or(&self.op, &[if self.atomics { Op::Atomic } else { Op::Xor }]);
        let pattern = if self.pattern_permutation { Pattern::Permutation } else { Pattern::Random };
        let patterns = given_or(&self.pattern, &[pattern]);
        let kernels =
            given_or(&self.kernel, &[if is_drop_in { Kernel::Plain } else { Kernel::Tuned }]);

        let (mut threads, mut pages, mut prefetches) = (vec![1], vec![None], vec![None]);
        if is_cpu {
            threads = self
                .threads
                .as_deref()
                .map_or_else(|| default_threads(request), |it| Ok(it.to_vec()))?;
            if let Some(given) = &self.pages {
                pages = given.iter().copied().map(Some).collect();
            }
            prefetches = given_or(&self.prefetch, &[None]);
            let is_unused = self.prefetch.is_some() && !kernels.contains(&Kernel::Tuned);
            warnings.extend(no_effect(&[("--prefetch", is_unused)], "the plain kernel"));
        } else {
            let given = [
                ("--threads", self.threads.is_some()),
                ("--pages", self.pages.is_some()),
                ("--prefetch", self.prefetch.is_some()),
            ];
            warnings.extend(no_effect(&given, "a GPU"));
        }
        let tables = [words.len(), threads.len(), kernels.len(), pages.len()];
        limits::cases(
            &[tables, [indices.len(), patterns.len(), ops.len(), prefetches.len()]].concat(),
        )?;

        // What decides the table varies slowest, so that neighbouring cases can share one.
        let mut cases = Vec::new();
        for (&words, &threads, &kernel, &pages, &indices, &pattern) in
            iproduct!(&words, &threads, &kernels, &pages, &indices, &patterns)
        {
            let (pages, op, prefetch) = (pages.unwrap_or(kernel.pages()), Op::Xor, None);
            let shape =
                Shape { backend, kernel, op, pattern, words, indices, threads, pages, prefetch };
            let ceiling = self.ceiling.then_some(cases.len());
            if self.ceiling {
                cases.push(UpdateCase::new(shape.ceiling(), None, request.verify)?);
            }
            for (&op, &prefetch) in iproduct!(&ops, &prefetches) {
                let prefetch = prefetch.filter(|_| kernel == Kernel::Tuned);
                let ceiling = ceiling.map(|index| &cases[index]);
                cases.push(UpdateCase::new(
                    Shape { op, prefetch, ..shape },
                    ceiling,
                    request.verify,
                )?);
            }
        }
        Ok(cases)
    }
}

/// One thread for each CPU. As `gups`, Kokkos's and OpenMP's variables come first.
fn default_threads(request: &Request) -> Result<Vec<usize>> {
    for name in ["KOKKOS_NUM_THREADS", "OMP_NUM_THREADS"] {
        let text = std::env::var(name).unwrap_or_default();
        if request.drop_in.is_some() && !text.trim().is_empty() {
            // OpenMP's list goes on with counts for nested regions.
            let counts = parse::threads(&text).map(|counts| counts[..1].to_vec());
            return counts.map_err(|cause| Error::usage(format!("{name} is '{text}': {cause}")));
        }
    }
    Ok(vec![request.cpus.min(limits::THREADS)])
}

/// 4 GiB, or the largest power of two that leaves half of a smaller GPU free.
fn gpu_words(backend: &str) -> u64 {
    let fitting = |free: u64| 1 << (free / 16).max(1).ilog2();
    node::gpu_memory(backend).map_or(GPU_WORDS, |free| GPU_WORDS.min(fitting(free)))
}

fn choose_backend(request: &Request, warnings: &mut Vec<Warning>) -> Result<&'static str> {
    if let Some(named) = request.backend_among(&["cpu", "cuda", "hip"])? {
        if !node::backends().contains(&named) {
            return Err(Error::usage(format!(
                "this build has no {named} back end; run `cargo xtask setup {named}`, and build \
                 with --features {named}"
            )));
        }
        return Ok(named);
    }
    for (backend, _) in GPU_BACKENDS.into_iter().filter(|(_, built)| *built) {
        match node::gpu_memory(backend) {
            Ok(_) => return Ok(backend),
            Err(cause) => warnings.push(Doubt::PassedOver { backend, cause }.into()),
        }
    }
    Ok("cpu")
}
