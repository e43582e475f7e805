//! This module builds the command line of a step: its launcher, its program and its arguments.
//!
//! A *step* is one benchmark command of a plan, and a *set-up* is a configuration in which it runs.
//! In a step's `full` and `quick` options, `{ranks}` and `{threads}` become lists of counts that
//! double, such as `2,4,8`.

use super::Options;
use super::plan::{Ranks, SetUp, ShortLaunches, Step};
use crate::arguments::{has_any, last_value, without_option};
use crate::machine::cpu_count;
use crate::series::StepLine;
use crate::{Binary, CommandLine, LaunchContext, LaunchOptions, Launcher};
use bench_core::run::StoppingRule;
use bench_core::{Error, Result, parse};
use gpu_toolkit::Vendor;
use itertools::Itertools;
use libraries::LinkedLibrary;
use std::ffi::OsString;

/// The options with which a user decides how long a case is sampled.
const SAMPLING_OPTIONS: [&str; 3] = ["--budget", "--samples", "--precision"];

/// The largest thread count that `{threads}` gives.
const MAX_THREADS: usize = 16;

/// The largest values of `{ranks}` and `{threads}` in a step's options.
#[derive(Clone, Copy)]
struct Counts {
    ranks: usize,
    /// Each thread has a CPU of its own, because a case whose threads share CPUs is not trusted.
    threads: usize,
}

/// Builds the command lines of one set-up.
pub struct LineBuilder<'a> {
    pub options: &'a Options,
    pub setup: &'a SetUp,
    pub context: &'a LaunchContext,
    /// A program with no library uses this library's launcher to reach another host.
    pub any_library: Option<&'a LinkedLibrary>,
    /// `None` unless the sampling time is divided among several launches.
    pub short_launches: Option<&'a ShortLaunches>,
}

impl LineBuilder<'_> {
    pub fn build(&self, step: &Step, binary: &Binary) -> Result<StepLine> {
        let variables = self.setup.variables();
        let mut context = self.context.clone();
        context.variables.extend(variables.clone());
        let mut options = self.launch_options(step);
        let requested_ranks = options.rank_count();

        // Unless the plan gives their ranks, GIN has two ranks and GUPS is one process.
        let is_gin = step.program == "gin-bench";
        let is_alone =
            step.program == "gups-bench" && (step.ranks.is_none() || options.ranks == Some(1));
        let ranks = if is_alone {
            1
        } else if is_gin && step.ranks.is_none() {
            2
        } else {
            options.rank_count()
        };
        // GIN's ranks need shared memory, unless NCCL connects them.
        let has_nccl = binary.has_backend("nccl") && Vendor::Nvidia.is_detected();
        let is_on_one_host = is_alone || self.setup.is_on_one_host || is_gin && !has_nccl;
        let max_hosts = if is_on_one_host { 1 } else { ranks };
        options.ranks = Some(ranks as u32);
        options.hosts = options.hosts.iter().take(max_hosts).cloned().collect();
        if let Some(allocation) = &mut context.allocation {
            allocation.nodes = allocation.nodes.min(max_hosts);
        }
        let cpus_per_rank = cpu_count() / context.ranks_per_node(&options);
        let counts =
            Counts { ranks: requested_ranks, threads: cpus_per_rank.clamp(1, MAX_THREADS) };
        let mut program = self.program(step, binary, counts);

        let mut library = binary.info.library.as_ref();
        if is_alone {
            library = library.or(self.any_library);
        }
        let is_local = options.hosts.is_empty() && context.allocation.is_none();
        let mut whole = match library {
            _ if is_alone && is_local => program.clone(),
            Some(library) => {
                Launcher::new(library, &options, &context)?.line(program.words.clone())
            }
            None if is_alone && options.hosts.is_empty() => program.clone(),
            None if is_alone => {
                return Err(Error::usage(
                    "--hosts needs a launcher, but no installed program is linked to MPI or OpenSHMEM; \
                     install mpi-rma-bench, or leave out --hosts",
                ));
            }
            None if is_gin => program.clone().arg("--in-process"),
            None => return Err(Error::system(format!("{} has no library", step.program))),
        };
        for (name, value) in &variables {
            whole = whole.set(name, value);
            program = program.set(name, value);
        }
        Ok(StepLine { whole, program, binary: binary.clone(), options, context })
    }

    /// The user's options, overridden by those of the set-up and the step.
    fn launch_options(&self, step: &Step) -> LaunchOptions {
        let given = self.options.launch.clone();
        let setup = self.setup.clone();
        let mut options = LaunchOptions {
            hosts: setup.hosts.map_or(given.hosts, FromIterator::from_iter),
            launcher: setup.launcher.or(given.launcher),
            launcher_options: setup.launcher_options.or(given.launcher_options),
            ..given
        };
        let is_local = options.hosts.is_empty() && self.context.allocation.is_none();
        match step.ranks {
            Some(Ranks::Count(count)) => options.ranks = Some(count),
            Some(Ranks::Many) if is_local && options.ranks.is_none() => {
                options.ranks = Some(cpu_count().clamp(2, 8) as u32);
            }
            _ => {}
        }
        options
    }

    /// The program and its arguments.
    fn program(&self, step: &Step, binary: &Binary, counts: Counts) -> CommandLine {
        let overrides = CommandLine::new(&self.setup.args.0).with(&self.options.extra).words;
        let fixed = CommandLine::new(&step.args.0).with(&overrides).words;
        let mut mode_options = self.mode_options(step, counts, &overrides);
        if let Some(short) = self.short_launches
            && !has_any(&fixed, &SAMPLING_OPTIONS)
        {
            mode_options = with_short_sampling(mode_options, short);
        }
        let mut line = CommandLine::new([&binary.path]).with(&step.args.0).with(mode_options);
        if !self.setup.name.is_empty() && !has_any(&fixed, &["--label"]) {
            line = line.arg(format!("--label={}", self.setup.name));
        }
        line.with(overrides)
    }

    /// The step's `full` or `quick` options, apart from those that `overrides` give as well.
    fn mode_options(&self, step: &Step, counts: Counts, overrides: &[OsString]) -> Vec<OsString> {
        let mode_options = match &step.quick {
            Some(quick) if self.options.quick => quick,
            _ => &step.full,
        };
        let mut words = Vec::new();
        for option in &mode_options.0 {
            if has_any(overrides, &[option.name()]) {
                continue;
            }
            for word in &option.0 {
                let word = word.replace("{ranks}", &doubling(2, counts.ranks));
                let word = word.replace("{threads}", &doubling(1, counts.threads));
                words.push(word.into());
            }
        }
        words
    }
}

/// Gives `words` the precision and the budget of a short launch. It never raises a budget.
fn with_short_sampling(mut words: Vec<OsString>, short: &ShortLaunches) -> Vec<OsString> {
    if has_any(&words, &["--samples", "--precision"]) {
        return words;
    }
    if let Some(precision) = &short.precision {
        words.extend(["--precision".into(), precision.0.clone().into()]);
    }
    let own_seconds = match last_value("--budget", &words) {
        None => StoppingRule::DEFAULT.budget,
        Some(text) => match parse::time(&text.to_string_lossy()) {
            Ok(time) => time.as_secs_f64(),
            // The program explains the mistake.
            Err(_) => return words,
        },
    };
    if own_seconds <= short.budget.seconds {
        return words;
    }
    let mut words = without_option("--budget", &words);
    words.extend(["--budget".into(), short.budget.text.clone().into()]);
    words
}

/// A list of counts that double from `first`, and end in `last`.
fn doubling(first: usize, last: usize) -> String {
    let counts = std::iter::successors(Some(first), |count| Some(2 * count));
    counts.take_while(|&count| count < last).chain([last]).join(",")
}
