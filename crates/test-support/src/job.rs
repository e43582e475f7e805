//! Describes a job that a test runs, and builds its command line.

use crate::outcome::RESULTS;
use crate::shared_library::shared_library;
use launch::{Binary, CommandLine, LaunchContext, LaunchOptions, Launcher, find_launcher};
use libraries::{Family, LinkedLibrary};
use std::collections::BTreeMap;
use std::ffi::OsString;
use std::path::{Path, PathBuf};
use std::sync::OnceLock;
use std::time::Duration;

/// A run of one binary. It has no launcher unless [`Job::ranks`] is called.
///
/// Text arguments are split as a shell would split them.
#[derive(Clone, Debug)]
#[must_use]
pub struct Job {
    pub(crate) binary: PathBuf,
    pub(crate) deadline: Duration,
    pub(crate) exclusive: bool,
    name: Option<String>,
    substitute: Option<PathBuf>,
    launch: LaunchOptions,
    foreign: Option<LinkedLibrary>,
    launcher_options: Vec<OsString>,
    launcher_wrapper: Vec<OsString>,
    variables: Vec<(String, OsString)>,
    rank_variables: Vec<OsString>,
    wrapper: Vec<OsString>,
    args: Vec<OsString>,
    wrappers_by_rank: BTreeMap<usize, Vec<OsString>>,
    args_by_rank: BTreeMap<usize, Vec<OsString>>,
    results: bool,
}

fn split(text: &str) -> Vec<OsString> {
    shlex::split(text).expect("balanced quotes").into_iter().map(OsString::from).collect()
}

/// Builds `polite.c` beside `binary`. A rank that preloads it yields its CPU while it polls UCX.
pub fn polite_library(binary: &Path) -> PathBuf {
    let mut compiler = std::process::Command::new("cc");
    compiler.arg(concat!(env!("CARGO_MANIFEST_DIR"), "/planted/polite.c"));
    shared_library(&binary.with_file_name("polite.so"), compiler)
}

impl Job {
    /// A job that runs `binary` with no arguments, for two minutes at most.
    pub fn new(binary: impl Into<PathBuf>) -> Self {
        Self {
            binary: binary.into(),
            deadline: Duration::from_secs(120),
            exclusive: false,
            name: None,
            substitute: None,
            launch: LaunchOptions::default(),
            foreign: None,
            launcher_options: Vec::new(),
            launcher_wrapper: Vec::new(),
            variables: Vec::new(),
            rank_variables: Vec::new(),
            wrapper: Vec::new(),
            args: Vec::new(),
            wrappers_by_rank: BTreeMap::new(),
            args_by_rank: BTreeMap::new(),
            results: false,
        }
    }

    /// Starts this many ranks with the launcher of the binary's library. Implies `exclusive`.
    pub fn ranks(mut self, ranks: u32) -> Self {
        self.launch.ranks = Some(ranks);
        self.exclusive()
    }

    pub(crate) fn is_launched(&self) -> bool {
        self.launch.ranks.is_some()
    }

    /// Spreads the ranks over these hosts.
    pub fn hosts(mut self, hosts: &[&str]) -> Self {
        self.launch.hosts = hosts.iter().map(|host| host.to_string()).collect();
        self
    }

    /// Waits until no other exclusive job runs on this machine: spinning ranks starve each other.
    /// The deadline starts afterwards.
    pub fn exclusive(mut self) -> Self {
        self.exclusive = true;
        self
    }

    /// Appends arguments.
    pub fn args(mut self, text: &str) -> Self {
        self.args.extend(split(text));
        self
    }

    /// Appends one argument as it is.
    pub fn arg(mut self, argument: impl Into<OsString>) -> Self {
        self.args.push(argument.into());
        self
    }

    /// Appends arguments for one rank, after those of all ranks.
    pub fn rank_args(mut self, rank: usize, text: &str) -> Self {
        self.args_by_rank.entry(rank).or_default().extend(split(text));
        self
    }

    /// Sets a variable for the launcher and the ranks.
    pub fn env(mut self, name: &str, value: impl Into<OsString>) -> Self {
        self.variables.push((name.to_owned(), value.into()));
        self
    }

    /// Sets a variable, such as `LD_PRELOAD`, for the ranks and not the launcher.
    pub fn rank_env(mut self, name: &str, value: impl Into<OsString>) -> Self {
        let mut setting = OsString::from(format!("{name}="));
        setting.push(value.into());
        self.rank_variables.push(setting);
        self
    }

    /// Starts every rank through a command, such as `taskset -c 0` or `prlimit --as=1000000000`.
    pub fn wrapper(mut self, text: &str) -> Self {
        self.wrapper.extend(split(text));
        self
    }

    /// Starts one rank through a command, such as `env NAME=VALUE`.
    pub fn rank_wrapper(mut self, rank: usize, text: &str) -> Self {
        self.wrappers_by_rank.entry(rank).or_default().extend(split(text));
        self
    }

    /// Starts the launcher through a command.
    pub fn launcher_wrapper(mut self, text: &str) -> Self {
        self.launcher_wrapper.extend(split(text));
        self
    }

    /// Adds options to the launcher's.
    pub fn launcher_options(mut self, text: &str) -> Self {
        self.launcher_options.extend(split(text));
        self
    }

    /// Uses MPICH's launcher for an Open MPI binary and the reverse. None if it is not installed.
    pub fn foreign_launcher(mut self) -> Option<Self> {
        let name = if self.is_open_mpi() { "MPICH" } else { "Open MPI" };
        let other = LinkedLibrary { name: name.into(), ..LinkedLibrary::default() };
        find_launcher(&other).ok()?;
        self.foreign = Some(other);
        Some(self)
    }

    /// Starts the binary through a link of this name.
    pub fn named(mut self, name: &str) -> Self {
        self.name = Some(name.to_owned());
        self
    }

    /// Starts another program of the same library, in the program's own folder.
    pub fn instead(self, program: PathBuf) -> Self {
        let folder = program.parent().expect("a path").to_owned();
        let mut job = Self { substitute: Some(program), results: false, ..self };
        job.wrapper.extend(["env".into(), "-C".into(), folder.into()]);
        job
    }

    /// Stops Open MPI from waiting for a second after a rank exits with a non-zero status.
    pub fn without_lingering(self) -> Self {
        self.env("OMPI_MCA_odls_base_sigkill_timeout", "0")
    }

    /// Appends `--output FILE`, for [`Outcome::results`].
    pub fn with_results(mut self) -> Self {
        self.results = true;
        self
    }

    /// Fails the test if the job runs for longer.
    pub fn deadline(mut self, deadline: Duration) -> Self {
        self.deadline = deadline;
        self
    }

    /// The library that the binary is linked to.
    pub fn library(&self) -> LinkedLibrary {
        let binary = Binary::inspect(&self.binary).unwrap_or_else(|error| panic!("{error}"));
        binary.info.library.expect("a binary that is linked to MPI or OpenSHMEM")
    }

    /// Whether that library is Open MPI or its OpenSHMEM.
    pub fn is_open_mpi(&self) -> bool {
        self.library().profile().family == Family::OpenMpi
    }

    /// The whole command. Its link and result file lie in `folder`.
    pub(crate) fn line(&self, folder: &Path) -> CommandLine {
        let mut program = self.substitute.clone().unwrap_or(self.binary.clone());
        if let Some(name) = &self.name {
            program = folder.join(name);
            std::os::unix::fs::symlink(&self.binary, &program).expect("a link to the binary");
        }
        let words = |rank| self.words(rank, &program, folder);
        let mut line = match self.launch.ranks {
            None => CommandLine::new(words(0)),
            Some(_) if self.args_by_rank.is_empty() && self.wrappers_by_rank.is_empty() => {
                self.launcher().line(words(0))
            }
            Some(ranks) => self.launcher().line_by_rank((0..ranks as usize).map(words)),
        };
        // Loading Open MPI's drivers for these networks takes half the time of a short job.
        line = line.set("OMPI_MCA_mtl", "^psm,psm2,ofi");
        for (name, value) in &self.variables {
            line = line.set(name, value);
        }
        line
    }

    fn launcher(&self) -> Launcher {
        // `srun` cannot give each rank its own command, so tests do without it.
        let mut here = LaunchContext { allocation: None, ..LaunchContext::current() };
        here.variables.extend(
            self.variables
                .iter()
                .map(|(name, value)| (name.clone(), value.to_string_lossy().into())),
        );
        let library = self.foreign.clone().unwrap_or_else(|| self.library());
        let mut launcher =
            Launcher::new(&library, &self.launch, &here).unwrap_or_else(|error| panic!("{error}"));
        launcher.prefix.words.extend_from_slice(&self.launcher_options);
        launcher.prefix.words.splice(..0, self.launcher_wrapper.clone());
        launcher
    }

    /// The variables for each rank. If ranks that never yield will share CPUs, this also preloads
    /// `polite.c`, which makes them yield. It enlarges UCX's queues too, because they fill up then,
    /// and a flush in UCX 1.13 does not complete operations that wait for a full queue.
    fn variables_of_ranks(&self) -> Vec<OsString> {
        static LIBRARY: OnceLock<PathBuf> = OnceLock::new();
        let mut variables = self.rank_variables.clone();
        let cpus = std::thread::available_parallelism().map_or(1, usize::from);
        let is_oversubscribed = self.launch.ranks.is_some_and(|ranks| ranks as usize > cpus);
        if !is_oversubscribed || self.is_open_mpi() {
            return variables;
        }
        let library = LIBRARY.get_or_init(|| polite_library(&self.binary));
        let is_preload =
            |setting: &&OsString| setting.as_encoded_bytes().starts_with(b"LD_PRELOAD=");
        let mut preload =
            variables.iter().rfind(is_preload).cloned().unwrap_or("LD_PRELOAD=".into());
        preload.extend([":".as_ref(), library.as_os_str()]);
        variables.extend([preload, "UCX_MM_FIFO_SIZE=1024".into()]);
        variables
    }

    fn words(&self, rank: usize, program: &Path, folder: &Path) -> Vec<OsString> {
        let mut words = self.wrapper.clone();
        words.extend(self.wrappers_by_rank.get(&rank).into_iter().flatten().cloned());
        let variables = self.variables_of_ranks();
        if !variables.is_empty() {
            words.push("env".into());
            words.extend(variables);
        }
        words.push(program.into());
        words.extend_from_slice(&self.args);
        words.extend(self.args_by_rank.get(&rank).into_iter().flatten().cloned());
        if self.results {
            words.extend(["--output".into(), folder.join(RESULTS).into()]);
        }
        words
    }
}
