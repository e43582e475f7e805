//! This module decides between the user's launcher, the scheduler's and the library's.

use super::{FoundLauncher, LaunchContext, LaunchOptions, find_launcher};
use super::{host_arguments, mpirun, schedulers, workarounds};
use crate::{CommandLine, bail_usage};
use bench_core::Result;
use libraries::{Family, LinkedLibrary};
use std::ffi::OsString;

/// A launcher such as `mpirun` or `srun` with its options, ready to start a program.
#[derive(Clone, Debug)]
pub struct Launcher {
    /// Everything that comes before the number of ranks.
    pub prefix: CommandLine,
    /// The value for `-n`. It is `None` if the user's launcher already gives the number.
    ranks: Option<usize>,
}

impl Launcher {
    /// Chooses the user's launcher, or else the scheduler's, or else the library's own.
    pub fn new(
        library: &LinkedLibrary,
        options: &LaunchOptions,
        context: &LaunchContext,
    ) -> Result<Self> {
        Self::choose(library, options, context, find_launcher)
    }

    /// `search` finds the library's own launcher. It is called only if that launcher is needed.
    pub(super) fn choose(
        library: &LinkedLibrary,
        options: &LaunchOptions,
        context: &LaunchContext,
        search: impl FnOnce(&LinkedLibrary) -> Result<FoundLauncher>,
    ) -> Result<Self> {
        options.check()?;
        if let Some(cause) = library.mismatch() {
            bail_usage!("{cause}");
        }
        let profile = library.profile();
        let mut line = workarounds::variables(library, options, context);
        if let Some(words) = options.user_launcher()? {
            if context.is_root && profile.family == Family::OpenMpi {
                line = line.set("OMPI_ALLOW_RUN_AS_ROOT", "1");
                line = line.set("OMPI_ALLOW_RUN_AS_ROOT_CONFIRM", "1");
            }
            // People share result files, and the user's options may hold a secret. So only the
            // name of the program is recorded.
            line = line.arg(&words[0]).record_as_launcher().with(&words[1..]);
        } else if let Some(command) = schedulers::launcher(library, options, context) {
            line = line.with(command.words);
            line = host_arguments::append_for_scheduler(line, options, context)?;
            line = line.record_as_launcher();
        } else {
            let launcher = search(library)?;
            line = mpirun::append(line, &launcher, library, options, context)?;
            line = line.record_as_launcher();
        }
        let prefix = line.with(options.extra_launcher_words()?);

        let gives_rank_count = options.launcher.iter().any(|text| text.contains("{ranks}"));
        let ranks = if gives_rank_count { None } else { Some(options.rank_count()) };
        Ok(Self { prefix, ranks })
    }

    /// The line that starts `program`, which is a path and its arguments, on every rank.
    pub fn line(&self, program: Vec<OsString>) -> CommandLine {
        let mut line = self.prefix.clone();
        if let Some(ranks) = self.ranks {
            line = line.with(["-n", &ranks.to_string()]);
        }
        line.with(program)
    }

    /// The MPMD line that starts one rank of each program, in order.
    pub fn line_by_rank(&self, programs: impl Iterator<Item = Vec<OsString>>) -> CommandLine {
        let mut line = self.prefix.clone();
        for (rank, program) in programs.enumerate() {
            if rank > 0 {
                line = line.arg(":");
            }
            line = line.with(["-n", "1"]).with(program);
        }
        line
    }
}
