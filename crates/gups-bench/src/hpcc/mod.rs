//! HPC Challenge RandomAccess: its arguments and cases.
//!
//! A sample is one whole run by its rules. [`local`] has single and star, and `global` the table
//! that ranks share.

mod check;
mod classic;
#[cfg(feature = "mpi")]
mod exchange;
#[cfg(feature = "mpi")]
mod global;
mod kernel;
mod local;
#[cfg(feature = "mpi")]
mod partition;
mod stream;

use crate::calibrate::{self, Choice};
use crate::memory::{Granted, Pages, Prefetch};
use crate::node::{Needs, Node};
use crate::report::{self, Doubt};
use bench_core::parse::{self, List, given_or, word_of};
use bench_core::{
    Benchmark, Case, Crew, Error, Figure, Findings, Format, Plan, Ranks, Request, Result, Spec,
    Workload, limits,
};
use itertools::iproduct;

const UPDATES_PER_WORD: u64 = 4;
/// Each table has 2^this words by default, or each rank's part of the global one at most.
const LOG2_WORDS: u32 = 25;
/// With more words than this to a thread, a pass takes so long that one is the default.
const MOST_WORDS_TO_REPEAT: u64 = 1 << 22;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, clap::ValueEnum)]
enum Mode {
    /// One table on one thread, while the rest of the job waits
    Single,
    /// A table for every thread of every rank, all at once
    Star,
    /// One table across all ranks
    Global,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, clap::ValueEnum)]
enum Exchange {
    /// Messages of updates, sorted by the rank that owns them
    #[value(alias = "bucketed")]
    Buckets,
    /// A one-sided accumulate for each update
    Rma,
}

#[derive(clap::Args)]
pub struct Hpcc {
    /// A table has 2^N words of 8 bytes, such as 30 or 20:30 [default: 25 a rank]
    #[arg(long, value_name = "LIST", value_parser = exponents)]
    log2_table: Option<List<u32>>,
    /// single, star or global [default: all; global needs a build with MPI]
    #[arg(long, value_name = "LIST", value_parser = parse::words::<Mode>)]
    mode: Option<List<Mode>>,
    /// How global updates travel: buckets or rma [default: buckets]
    #[arg(long, value_name = "LIST", value_parser = parse::words::<Exchange>)]
    exchange: Option<List<Exchange>>,
    /// Star's copies on each rank [default: 1; in a lone process, one for each CPU]
    #[arg(long, value_name = "LIST", value_parser = parse::threads)]
    threads: Option<List<usize>>,
    /// huge, ordinary, reserved-2m or reserved-1g [default: huge]
    #[arg(long, value_name = "LIST", value_parser = parse::words::<Pages>)]
    pages: Option<List<Pages>>,
    /// auto, none, or a hint (l1, l2, write, stream) and a depth, such as l2:64 [default: auto]
    #[arg(long, value_name = "LIST", value_parser = calibrate::choices)]
    prefetch: Option<List<Choice>>,
}

/// A range of exponents counts up by one, so that the table doubles.
fn exponents(text: &str) -> Result<List<u32>, String> {
    let exponent = |text: &str| match parse::whole(text)? {
        exponent @ 1..=58 => Ok(exponent),
        _ => Err(format!("'{}' is not an exponent from 1 to 58", text.trim())),
    };
    parse::list(text, |item| {
        let (first, last) = item.split_once(':').unwrap_or((item, item));
        let range = parse::range(exponent(first)?, exponent(last)?, parse::Step::Plus(1))?;
        Ok(range.into_iter().map(|exponent| exponent as u32).collect())
    })
}

impl Hpcc {
    /// The modes to run. It refuses an option that none of them has a use for.
    fn modes(&self, request: &Request) -> Result<Vec<Mode>> {
        let all = [Mode::Single, Mode::Star, Mode::Global];
        let modes = given_or(&self.mode, &all[..if cfg!(feature = "mpi") { 3 } else { 2 }]);
        // Slurm sets its count of tasks in a batch script too, where one process is no mistake.
        let is_launched = request.ranks > 1 && std::env::var_os("SLURM_NTASKS").is_none();
        let needs_mpi = is_launched || self.exchange.is_some() || modes.contains(&Mode::Global);
        let refusal = if needs_mpi && !cfg!(feature = "mpi") {
            "hpcc across ranks needs MPI, and this build has none; build with --features mpi"
        } else if self.exchange.is_some() && !modes.contains(&Mode::Global) {
            "--exchange applies only to --mode global"
        } else if self.threads.is_some() && !modes.contains(&Mode::Star) {
            "--threads applies only to --mode star"
        } else {
            return Ok(modes);
        };
        Err(Error::usage(refusal))
    }
}

impl Benchmark for Hpcc {
    type Runtime = Node;

    fn plan(&self, request: &Request) -> Result<Plan<Node>> {
        request.backend_among(&["cpu"])?;
        let (modes, ranks) = (self.modes(request)?, request.ranks);
        let copies = if ranks > 1 { 1 } else { request.cpus.min(limits::THREADS) };
        let threads = given_or(&self.threads, &[copies]);
        let exchanges = given_or(&self.exchange, &[Exchange::Buckets]);
        let (pages, prefetches) =
            (given_or(&self.pages, &[Pages::Huge]), given_or(&self.prefetch, &[None]));
        let sizes = self.log2_table.as_ref().map_or(1, |list| list.len());
        limits::cases(&[
            sizes,
            threads.len() + exchanges.len() + 1,
            pages.len(),
            prefetches.len(),
        ])?;

        let mut cases = Vec::new();
        for mode in modes {
            let sharers = if mode == Mode::Global { ranks } else { 1 };
            let exponents = given_or(&self.log2_table, &[LOG2_WORDS + sharers.ilog2()]);
            let threads = if mode == Mode::Star { &threads[..] } else { &[1] };
            let exchanges =
                if mode == Mode::Global { &exchanges[..] } else { &[Exchange::Buckets] };
            for (exponent, &threads, &exchange, &pages, &prefetch) in
                iproduct!(exponents, threads, exchanges, &pages, &prefetches)
            {
                let shape =
                    Shape { mode, exchange, words: 1 << exponent, threads, pages, prefetch };
                cases.push(HpccCase { spec: shape.spec(ranks)?, shape });
            }
        }
        let is_long = cases.iter().any(|case| case.shape.own_words(ranks) > MOST_WORDS_TO_REPEAT);
        let mut warnings = Vec::new();
        if cases.iter().all(|case| case.shape.exchange == Exchange::Rma) {
            let given =
                [("--pages", self.pages.is_some()), ("--prefetch", self.prefetch.is_some())];
            warnings = report::no_effect(&given, "--exchange rma");
        }
        Ok(Plan {
            options: Needs {
                alone: ranks == 1 && cases.iter().all(|case| case.shape.mode != Mode::Global),
                gpu: None,
            },
            samples: (is_long || request.format == Format::Classic).then_some(1),
            warnings,
            classic: Some(Box::new(classic::Summary::default())),
            ..Plan::new(Ranks::AtLeast(1), cases)
        })
    }
}

/// The parameters of a case.
#[derive(Clone, Copy, Debug)]
struct Shape {
    mode: Mode,
    exchange: Exchange,
    /// The length of a table.
    words: u64,
    threads: usize,
    pages: Pages,
    prefetch: Choice,
}

impl Shape {
    /// The most words that one thread holds.
    fn own_words(&self, ranks: usize) -> u64 {
        self.words.div_ceil(if self.mode == Mode::Global { ranks as u64 } else { 1 })
    }

    fn spec(&self, ranks: usize) -> Result<Spec> {
        let mut spec = Spec::new("gups/hpcc", Figure::UpdateRate, "cpu")
            .axis("backend", "cpu")
            .axis("mode", word_of(&self.mode));
        if self.mode == Mode::Global {
            spec = spec.axis("exchange", word_of(&self.exchange));
        }
        spec = spec.axis("threads", self.threads).axis("data", self.words);
        if self.exchange != Exchange::Rma {
            spec = spec.param("pages", word_of(&self.pages), word_of(&Pages::Huge)).param(
                "prefetch",
                calibrate::spelt(self.prefetch),
                calibrate::spelt(None),
            );
        }
        let own_words = self.own_words(ranks);
        let bytes = limits::product("the tables' bytes", &[own_words, 8, self.threads as u64])?;
        if self.exchange == Exchange::Rma {
            (spec.memory, spec.shared_memory) = (bytes, bytes);
        } else if self.pages.pool().is_none() {
            spec.memory = bytes;
        }
        if self.mode == Mode::Global && self.words < ranks as u64 {
            spec.skip = Some(format!("{ranks} ranks need as many words; raise --log2-table"));
        }
        // A batch is always one pass. The count only tells the watchdog how long that may take.
        let iterations = (UPDATES_PER_WORD * own_words).div_ceil(4096);
        (spec.threads, spec.iterations, spec.warmup) = (self.threads, Some(iterations), Some(0));
        spec.shown = &["page_size", "prefetch_used"];
        Ok(spec)
    }

    /// Adds details and warnings about a thread's `own_words`, which MPI allocated if nothing is
    /// known of what was `granted`.
    fn describe(
        &self,
        crew: &Crew,
        own_words: u64,
        granted: Option<Granted>,
        prefetch: Prefetch,
        findings: &mut Findings,
    ) {
        if let Some(granted) = granted {
            findings.details.insert("prefetch_used".to_owned(), prefetch.to_string().into());
            report::placement(findings, granted, self.pages, own_words * 8);
        }
        // Other ranks of the host may share this cache, and bring their own tables to it.
        let sharers = if self.mode == Mode::Single { 1 } else { crew.site().local_ranks().count() };
        let bytes = (own_words * 8).saturating_mul((self.threads * sharers) as u64);
        let cache = report::cache_of(crew);
        if bytes <= cache {
            findings.warnings.push(Doubt::FitsInCache { cache, option: "--log2-table" }.into());
        }
    }
}

struct HpccCase {
    spec: Spec,
    shape: Shape,
}

impl Case<Node> for HpccCase {
    fn spec(&self) -> &Spec {
        &self.spec
    }

    #[cfg_attr(not(feature = "mpi"), allow(unused_variables))]
    fn prepare<'a>(&'a self, node: &'a Node, crew: &mut Crew) -> Result<Box<dyn Workload + 'a>> {
        #[cfg(feature = "mpi")]
        if self.shape.mode == Mode::Global {
            let mpi = node.mpi.as_ref().expect("a plan with a global case starts MPI");
            return Ok(Box::new(global::Global::new(self.shape, mpi, crew)?));
        }
        Ok(Box::new(local::Local::new(self.shape, crew)?))
    }
}
