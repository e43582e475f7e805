//! Choosing a launcher and the options that a library needs here.
//!
//! Ranks start unbound: they divide their host's CPUs among themselves and pin each thread, which
//! a launcher's one core a rank would prevent.

use super::{Allocation, Family, Line, Placement, find_launcher};
use bench_core::build_info::Library;
use bench_core::{Error, Result, TUNING_VARIABLES};
use std::collections::BTreeSet;
use std::ffi::OsString;
use std::path::PathBuf;

/// Open MPI hands other hosts only its own variables, unless it is told of more.
fn is_forwarded(name: &str) -> bool {
    name == "LD_LIBRARY_PATH" || TUNING_VARIABLES.iter().any(|prefix| name.starts_with(prefix))
}

/// What a launch depends on, apart from the binary and the user's options.
#[derive(Clone, Debug, Default)]
pub struct Site {
    /// Whether the user is root.
    pub root: bool,
    /// The names of the variables that are set. The user's settings always win over ours.
    pub variables: BTreeSet<String>,
    /// The Slurm job around us.
    pub allocation: Option<Allocation>,
}

impl Site {
    /// This process's circumstances.
    pub fn current() -> Self {
        Self {
            root: crate::machine::is_root(),
            variables: std::env::vars_os()
                .filter_map(|(name, _)| name.into_string().ok())
                .collect(),
            allocation: Allocation::current(),
        }
    }

    /// Whether the ranks of `placement` are known to lie on several hosts.
    pub fn spans_hosts(&self, placement: &Placement) -> bool {
        let nodes = self.allocation.as_ref().map_or(1, |allocation| allocation.nodes);
        match placement.hosts.len() {
            0 => nodes.min(placement.rank_count()) > 1,
            hosts => hosts > 1,
        }
    }
}

/// A launcher with its options, ready for a program.
#[derive(Clone, Debug)]
pub struct Starter {
    /// Everything before the rank count.
    pub launcher: Line,
    /// None if the user's launcher already says it.
    ranks: Option<usize>,
}

impl Starter {
    /// The user's launcher, or else `srun` in an allocation, or else the library's own.
    pub fn new(library: &Library, placement: &Placement, site: &Site) -> Result<Self> {
        Self::choose(library, placement, site, find_launcher)
    }

    fn choose(
        library: &Library,
        placement: &Placement,
        site: &Site,
        find: impl FnOnce(&Library) -> Result<PathBuf>,
    ) -> Result<Self> {
        placement.check()?;
        let family = Family::of(&library.name);
        let mut line = Line::default();
        if let Some((name, value)) = workaround(library, placement, site)
            && !site.variables.contains(name)
        {
            line = line.set(name, value);
        }
        let mut ranks = Some(placement.rank_count());
        let launcher = if let Some(words) = placement.own_launcher()? {
            ranks =
                ranks.filter(|_| !placement.launcher.iter().any(|text| text.contains("{ranks}")));
            if site.root && matches!(family, Family::OpenMpi(_)) {
                line = line
                    .set("OMPI_ALLOW_RUN_AS_ROOT", "1")
                    .set("OMPI_ALLOW_RUN_AS_ROOT_CONFIRM", "1");
            }
            line.with(words)
        } else if let Some(words) = srun(library, placement, site) {
            line.with(words)
        } else {
            let line = line.with([find(library)?]);
            match family {
                Family::OpenMpi(_) => open_mpi(line, placement, site),
                _ if placement.hosts.is_empty() => line,
                Family::Mpich => line.with(["-hosts", &placement.blocks()]),
                Family::Other => {
                    return Err(Error::usage(format!(
                        "the option that gives hosts to the launcher of {} is not known; \
                         add --launcher with {{hosts}} in it",
                        library.name
                    )));
                }
            }
        };
        Ok(Self { launcher, ranks })
    }

    /// The line that starts `program`, a path and its arguments, on every rank.
    pub fn line(&self, program: impl IntoIterator<Item = impl Into<OsString>>) -> Line {
        let count = self.ranks.iter().flat_map(|ranks| ["-n".to_owned(), ranks.to_string()]);
        self.launcher.clone().with(count).with(program)
    }
}

/// None if Slurm lacks the library's PMI; its own launcher then reads the allocation instead.
fn srun(library: &Library, placement: &Placement, site: &Site) -> Option<Vec<OsString>> {
    let allocation = site.allocation.as_ref()?;
    let mut words = vec![allocation.srun.clone().into_os_string()];
    if !site.variables.contains("SLURM_MPI_TYPE") {
        words.push(format!("--mpi={}", allocation.plugin_for(&library.name)?).into());
    }
    words.extend(allocation.options(placement).into_iter().map(OsString::from));
    Some(words)
}

fn open_mpi(mut line: Line, placement: &Placement, site: &Site) -> Line {
    line = line.with(site.root.then_some("--allow-run-as-root"));
    line = line.with(["--oversubscribe", "--bind-to", "none"]);
    if !placement.hosts.is_empty() {
        line = line.with(["--host", &placement.blocks()]);
    } else if site.spans_hosts(placement) {
        let nodes = site.allocation.as_ref().map_or(1, |allocation| allocation.nodes);
        let block = placement.rank_count().div_ceil(nodes);
        line = line.with(["--map-by", &format!("ppr:{block}:node")]);
    } else {
        return line;
    }
    let ours = line.variables.iter().map(|(name, _)| name);
    let forwarded = |name: &&String| is_forwarded(name);
    let names: Vec<String> = site.variables.iter().chain(ours).filter(forwarded).cloned().collect();
    line.with(names.iter().flat_map(|name| ["-x", name]))
}

/// The setting that avoids a library's known fault. As a variable it arrives under any launcher.
fn workaround(
    library: &Library,
    placement: &Placement,
    site: &Site,
) -> Option<(&'static str, &'static str)> {
    let Family::OpenMpi(major) = Family::of(&library.name) else { return None };
    let modern = major.is_some_and(|major| major >= 5);
    let packaged = library.path.iter().any(|path| path.contains("-linux-gnu/"));
    let spread = site.spans_hosts(placement);
    match (library.api.as_str(), modern) {
        // Its memory hooks crash at exit.
        ("openshmem", false) => Some(("OMPI_MCA_memory", "^patcher")),
        // UCX prints warnings about its pools on stdout once contexts have been used.
        ("openshmem", true) => Some(("UCX_LOG_LEVEL", "error")),
        // Debian's settings exclude the only components that make a window over TCP.
        (_, false) if packaged && spread => Some(("OMPI_MCA_osc", "^monitoring")),
        // On one host osc/ucx is not chosen, yet prints an error about its priority.
        (_, true) if !spread && placement.launcher.is_none() => Some(("OMPI_MCA_osc", "^ucx")),
        _ => None,
    }
}

#[cfg(test)]
mod tests;
