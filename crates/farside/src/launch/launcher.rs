//! Choosing a launcher and the options that a library needs here.
//!
//! Ranks start unbound: they divide their host's CPUs among themselves and pin each thread, which
//! a launcher's one core a rank would prevent.

use super::{CommandLine, Found, LaunchContext, LaunchOptions, Scheduler, find_launcher, slurm};
use crate::bail_usage;
use bench_core::Result;
use libraries::{Api, Family, Library, Profile, Quirk::*};
use results::variables::TUNING;
use std::ffi::OsString;

/// `mpirun`, `srun` or the like with its options, ready for a program.
#[derive(Clone, Debug)]
pub struct Launcher {
    /// Everything before the rank count.
    pub prefix: CommandLine,
    /// None if the user's launcher already says it.
    ranks: Option<usize>,
}

impl Launcher {
    /// The user's launcher, or else the scheduler's, or else the library's own.
    pub fn new(library: &Library, options: &LaunchOptions, here: &LaunchContext) -> Result<Self> {
        Self::choose(library, options, here, find_launcher)
    }

    fn choose(
        library: &Library,
        options: &LaunchOptions,
        here: &LaunchContext,
        find: impl FnOnce(&Library) -> Result<Found>,
    ) -> Result<Self> {
        options.check()?;
        if let Some(cause) = library.mismatch() {
            bail_usage!("{cause}");
        }
        let (profile, mut line) = (library.profile(), workarounds(library, options, here));
        let mut prefix = if let Some(words) = options.own_launcher()? {
            if here.is_root && profile.family == Family::OpenMpi {
                line = line.set("OMPI_ALLOW_RUN_AS_ROOT", "1");
                line = line.set("OMPI_ALLOW_RUN_AS_ROOT_CONFIRM", "1");
            }
            // The user's own words may hold anything, and people share result files.
            line.arg(&words[0]).noted_as_launcher().with(&words[1..])
        } else if let Some(own) = of_scheduler(&profile, options, here) {
            line.with(own.words).noted_as_launcher()
        } else {
            let Found { path, family } = find(library)?;
            let (line, options) = (line.arg(path), &on_allocated_hosts(options, here));
            let line = match family {
                Family::OpenMpi => open_mpi(line, options, here),
                Family::Pals => pals(line, options, here),
                Family::Mpich if !options.hosts.is_empty() => hydra(line, &profile, options, here),
                Family::Mpich if here.allocation.is_some() => {
                    line.with(["-ppn", &here.ranks_per_node(options).to_string()])
                }
                _ if options.hosts.is_empty() => line,
                _ => bail_usage!(
                    "the option that gives hosts to the launcher of {} is not known; \
                     add --launcher with {{hosts}} in it",
                    library.name
                ),
            };
            line.noted_as_launcher()
        };
        prefix = prefix.with(options.further_words()?);
        let has_count = options.launcher.iter().any(|text| text.contains("{ranks}"));
        Ok(Self { prefix, ranks: (!has_count).then(|| options.rank_count()) })
    }

    /// The line that starts `program`, a path and its arguments, on every rank.
    pub fn line(&self, program: Vec<OsString>) -> CommandLine {
        let count = self.ranks.iter().flat_map(|ranks| ["-n".to_owned(), ranks.to_string()]);
        self.prefix.clone().with(count).with(program)
    }

    /// The line that starts one rank of each program, in order.
    pub fn line_by_rank(&self, programs: impl Iterator<Item = Vec<OsString>>) -> CommandLine {
        programs.enumerate().fold(self.prefix.clone(), |line, (rank, program)| {
            line.with((rank > 0).then_some(":")).with(["-n", "1"]).with(program)
        })
    }
}

/// `None` if the library's own launcher must do it.
fn of_scheduler(
    library: &Profile,
    options: &LaunchOptions,
    here: &LaunchContext,
) -> Option<CommandLine> {
    let allocation = here.allocation.as_ref()?;
    match allocation.scheduler {
        Scheduler::Slurm => slurm::srun(library, options, here),
        Scheduler::Flux => {
            // Without --exclusive a task has one core.
            let nodes = format!("--nodes={}", here.nodes(options));
            let line = CommandLine::new([&allocation.program]).with(["run", &nodes, "--exclusive"]);
            let hosts = options
                .hosts
                .first()
                .map(|_| format!("--requires=host:{}", options.hosts.join(",")));
            let needs_pmix = library.family == Family::OpenMpi && library.major_version >= Some(5);
            let binding = here.needs_numa_binding().then_some("--setopt=cpu-affinity=per-task");
            Some(line.with(hosts).with(needs_pmix.then_some("--setopt=pmi=pmix")).with(binding))
        }
        Scheduler::Pbs | Scheduler::Lsf => None,
    }
}

/// `options` with the allocation's hosts, unless it names its own.
fn on_allocated_hosts(options: &LaunchOptions, here: &LaunchContext) -> LaunchOptions {
    let allocated = here.allocation.iter().flat_map(|it| &it.hosts).take(here.nodes(options));
    let hosts =
        if options.hosts.is_empty() { allocated.cloned().collect() } else { options.hosts.clone() };
    LaunchOptions { hosts, ranks: Some(options.rank_count() as u32), ..options.clone() }
}

fn hydra(
    line: CommandLine,
    library: &Profile,
    options: &LaunchOptions,
    here: &LaunchContext,
) -> CommandLine {
    if library.has(HostsTakeNoCounts) {
        let each = here.ranks_per_node(options).to_string();
        return line.with(["-hosts", &options.hosts.join(","), "-ppn", &each]);
    }
    line.with(["-hosts", &options.blocks()])
}

/// It would otherwise run a copy of the binary, which has lost its link's name.
fn pals(line: CommandLine, options: &LaunchOptions, here: &LaunchContext) -> CommandLine {
    let binding = if here.needs_numa_binding() { "numa" } else { "none" };
    let binding = (!here.has_any(&["PALS_CPU_BIND"])).then_some(["--cpu-bind", binding]);
    let hosts = options.hosts.first().map(|_| ["--hosts".to_owned(), options.hosts.join(",")]);
    let line = line.with(["--no-transfer", "--ppn", &here.ranks_per_node(options).to_string()]);
    line.with(binding.into_iter().flatten()).with(hosts.into_iter().flatten())
}

fn open_mpi(mut line: CommandLine, options: &LaunchOptions, here: &LaunchContext) -> CommandLine {
    line = line.with(here.is_root.then_some("--allow-run-as-root")).arg("--oversubscribe");
    let is_bound = here.has_any(Profile::of("Open MPI").bindings)
        || options.launcher_options.iter().any(|words| words.contains("-bind-to"));
    line = line.with(["--bind-to", "none"].into_iter().filter(|_| !is_bound));
    if !options.hosts.is_empty() {
        line = line.with(["--host", &options.blocks()]);
    } else if here.nodes(options) > 1 {
        line = line.with(["--map-by", &format!("ppr:{}:node", here.ranks_per_node(options))]);
    } else {
        return line;
    }
    // Open MPI hands other hosts only its own variables, unless it is told of more.
    let ours = line.variables.iter().map(|(name, _)| name);
    let mut names: Vec<_> = here.variables.keys().chain(ours).cloned().collect();
    names.retain(|name| name == "LD_LIBRARY_PATH" || TUNING.iter().any(|it| name.starts_with(it)));
    line.with(names.iter().flat_map(|name| ["-x", name]))
}

/// The settings that avoid a library's known faults. As variables they arrive under any launcher.
fn workarounds(library: &Library, options: &LaunchOptions, here: &LaunchContext) -> CommandLine {
    let (shmem, spread) = (library.api == Api::OpenShmem, here.nodes(options) > 1);
    let packaged = library.path.iter().any(|path| path.contains("-linux-gnu/"));
    let mut line = CommandLine::default();
    for (quirk, matters, name, value) in [
        (MemoryHooksCrash, shmem, "OMPI_MCA_memory", "^patcher"),
        (UcxWarnsOnStdout, shmem, "UCX_LOG_LEVEL", "error"),
        (PackageExcludesTcpWindows, !shmem && packaged && spread, "OMPI_MCA_osc", "^monitoring"),
    ] {
        if library.profile().has(quirk) && matters && !here.variables.contains_key(name) {
            line = line.set(name, value);
        }
    }
    let Profile { unbind, bindings, .. } = library.profile();
    let unbind = unbind.iter().filter(|_| !here.has_any(bindings));
    unbind.fold(line, |line, (name, value)| line.set(name, value))
}

#[cfg(test)]
mod tests;
