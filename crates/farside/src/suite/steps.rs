//! What the suite runs.

use super::Options;
use crate::launch::{Binary, Line, Placement, Site, Starter};
use crate::machine::{Gpu, gpus};
use bench_core::{Error, Result};

/// One launch of one program. Its name is also its result file's, so it never changes.
pub struct Step {
    pub name: &'static str,
    pub program: &'static str,
    /// The arguments of both modes, then those of the full and of the quick suite.
    args: [&'static str; 3],
    ranks: Ranks,
    /// Whether the summary shows the last case, the largest, rather than the first.
    pub shows_last: bool,
}

#[derive(Clone, Copy)]
enum Ranks {
    /// As many as the user wants.
    Pairs,
    /// Two, which share memory unless NCCL joins them.
    Gin,
    /// One process.
    Alone,
}

const fn step(name: &'static str, program: &'static str, args: [&'static str; 3]) -> Step {
    Step { name, program, args, ranks: Ranks::Pairs, shows_last: false }
}

const fn gin(name: &'static str, args: [&'static str; 3]) -> Step {
    Step { ranks: Ranks::Gin, ..step(name, "gin-bench", args) }
}

const fn gups(name: &'static str, args: [&'static str; 3]) -> Step {
    Step { ranks: Ranks::Alone, ..step(name, "gups-bench", args) }
}

const fn largest(step: Step) -> Step {
    Step { shows_last: true, ..step }
}

const SWEEP: &str = "--sizes 8:1M";
const FEW_SIZES: &str = "--sizes 8,4k,1M --budget 50ms";

/// The steps, in the order in which they run.
pub static STEPS: [Step; 10] = [
    step("shmem-put-rate", "shmem-bench", ["put-rate", "", "--budget 100ms"]),
    largest(step("shmem-put-overlap", "shmem-bench", ["put-overlap", "", FEW_SIZES])),
    step("rma-rate", "mpi-rma-bench", ["rate --op put,get,acc,gacc", "", "--budget 50ms"]),
    step("rma-latency", "mpi-rma-bench", ["latency --op put,get", SWEEP, FEW_SIZES]),
    largest(step("rma-bw", "mpi-rma-bench", ["bw --op put,get", SWEEP, FEW_SIZES])),
    gin("gin-ping", ["ping", SWEEP, FEW_SIZES]),
    gin("gin-ping-pong", ["ping-pong", SWEEP, FEW_SIZES]),
    largest(gin("gin-bw", ["bw", SWEEP, FEW_SIZES])),
    gups("gups", ["", "", "--budget 100ms"]),
    gups("gups-atomic", ["--atomics", "", "--budget 100ms"]),
];

impl Step {
    /// The command that runs this step with `binary`, but for its result file.
    ///
    /// A program with no library borrows a launcher from one of `others` to reach another host.
    pub fn line(
        &self,
        binary: &Binary,
        others: &[&Binary],
        options: &Options,
        site: &Site,
    ) -> Result<Line> {
        let [common, full, quick] = self.args;
        let given =
            |flag: &str| options.extra.iter().any(|word| word.to_string_lossy().starts_with(flag));
        let mode: Vec<_> = if options.quick { quick } else { full }.split_whitespace().collect();
        // The user's options take the place of the mode's.
        let mode = mode.chunks(2).filter(|option| !given(option[0])).flatten();
        let program = Line::new([&binary.path])
            .with(common.split_whitespace())
            .with(mode)
            .with(&options.extra);
        let wish = &options.placement;
        let (placement, site) = match self.ranks {
            Ranks::Pairs => (wish.clone(), site.clone()),
            Ranks::Gin if binary.has_backend("nccl") && gpus().contains(&Gpu::Nvidia) => {
                narrowed(wish, site, 2, 2)
            }
            Ranks::Gin => narrowed(wish, site, 2, 1),
            Ranks::Alone if wish.hosts.is_empty() && site.allocation.is_none() => {
                return Ok(program);
            }
            Ranks::Alone => narrowed(wish, site, 1, 1),
        };
        let borrowed = || others.iter().find_map(|other| other.info.library.as_ref());
        match (binary.info.library.as_ref(), self.ranks) {
            (Some(library), _) => Ok(Starter::new(library, &placement, &site)?.line(program.words)),
            (None, Ranks::Alone) => match borrowed() {
                Some(library) => Ok(Starter::new(library, &placement, &site)?.line(program.words)),
                None if wish.hosts.is_empty() => Ok(program),
                None => Err(Error::usage("no program here has a launcher to reach --hosts with")),
            },
            (None, Ranks::Gin) => Ok(program.with(["--in-process"])),
            (None, Ranks::Pairs) => Err(Error::system(format!("{} has no library", self.program))),
        }
    }
}

/// The user's placement, cut down to `ranks` ranks on its first `hosts` hosts.
fn narrowed(wish: &Placement, site: &Site, ranks: u32, hosts: usize) -> (Placement, Site) {
    let (mut placement, mut site) = (wish.clone(), site.clone());
    placement.ranks = Some(ranks);
    placement.hosts.truncate(hosts);
    if let Some(allocation) = &mut site.allocation {
        allocation.nodes = allocation.nodes.min(hosts);
    }
    (placement, site)
}
