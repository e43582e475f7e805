//! Starts a job, lets a test watch and signal it, and waits for its end.

use crate::outcome::RESULTS;
use crate::{Job, Outcome, Signal};
use launch::{ProcessTree, status_number};
use procfs::process::{MMapPath, Process};
use rustix::process::{Pid, getuid, kill_process};
use std::collections::BTreeSet;
use std::ffi::OsStr;
use std::fs::{self, File};
use std::os::unix::process::CommandExt;
use std::path::PathBuf;
use std::time::{Duration, Instant};
use tempfile::TempDir;

/// Launchers tell a process its rank in one of these.
const RANK_VARIABLES: [&str; 2] = ["OMPI_COMM_WORLD_RANK", "PMI_RANK"];

/// How long a process may outlive the launcher before it counts as left behind.
const EXIT_GRACE: Duration = Duration::from_secs(10);

/// A running job. Dropping it ends all its processes.
#[derive(Debug)]
pub struct Running {
    // Fields are dropped in this order, so the processes end before the next job may start.
    process: ProcessTree,
    machine_lock: Option<File>,
    folder: TempDir,
    job: Job,
    line: String,
    started: Instant,
}

/// Waits until no other exclusive job runs. It locks a file, because tests run in several processes.
fn lock_machine() -> File {
    let path = std::env::temp_dir().join(format!("farside-tests-{}.lock", getuid().as_raw()));
    let file = File::options().create(true).append(true).open(path).expect("a lock file");
    file.lock().expect("the lock");
    file
}

impl Job {
    /// Runs the job to its end.
    pub fn run(self) -> Outcome {
        self.spawn().wait()
    }

    pub fn spawn(self) -> Running {
        Running::start(self)
    }
}

impl Running {
    fn start(job: Job) -> Self {
        let folder = tempfile::tempdir().expect("a folder for the job");
        let line = job.line(folder.path());
        // Files, unlike pipes, never fill up and need no reader.
        let stream = |name| File::create(folder.path().join(name)).expect("a file for output");
        let mut command = line.command();
        command.stdout(stream("stdout")).stderr(stream("stderr"));
        // A shell's background job inherits an ignored SIGINT, and tests send that signal.
        let restore_sigint = || {
            // SAFETY: this installs no handler.
            unsafe { libc::signal(libc::SIGINT, libc::SIG_DFL) };
            Ok(())
        };
        // SAFETY: `signal` is async-signal-safe.
        unsafe { command.pre_exec(restore_sigint) };
        let machine_lock = job.exclusive.then(lock_machine);
        let started = Instant::now();
        let process = ProcessTree::start(&mut command).unwrap_or_else(|error| panic!("{error}"));
        Self { process, machine_lock, folder, job, line: line.to_string(), started }
    }

    /// The launcher's process, or the binary's if there is no launcher.
    pub fn pid(&self) -> u32 {
        self.process.pid()
    }

    /// The processes that run the binary now, in rank order.
    fn ranks(&self) -> Vec<Process> {
        let binary = fs::canonicalize(&self.job.binary).expect("the binary");
        let rank = |process: &Process| {
            let variables = process.environ().ok()?;
            let rank = RANK_VARIABLES.iter().find_map(|name| variables.get(OsStr::new(name)))?;
            rank.to_str()?.parse::<u32>().ok()
        };
        let all =
            self.process.processes().into_iter().flat_map(|pid| Process::new(pid.as_raw_pid()));
        let mut ranks: Vec<_> =
            all.filter(|process| process.exe().is_ok_and(|exe| exe == binary)).collect();
        ranks.sort_by_cached_key(rank);
        ranks
    }

    /// The ranks' process ids now, in rank order.
    pub fn rank_pids(&self) -> Vec<u32> {
        self.ranks().iter().map(|process| process.pid as u32).collect()
    }

    /// The files in `/dev/shm` that the ranks have mapped now.
    pub fn shared_files(&self) -> BTreeSet<PathBuf> {
        let maps = self.ranks().into_iter().flat_map(|process| process.maps()).flatten();
        let shared = maps.filter_map(|map| match map.pathname {
            MMapPath::Path(path) if path.starts_with("/dev/shm") => Some(path),
            _ => None,
        });
        shared.collect()
    }

    /// Signals the process of [`Running::pid`], as Ctrl-C would.
    pub fn signal(&self, signal: Signal) {
        send(self.pid(), signal);
    }

    /// Signals one rank. All ranks must have started: see [`Running::wait_for`].
    pub fn signal_rank(&self, rank: usize, signal: Signal) {
        send(self.rank_pids()[rank], signal);
    }

    /// What the job has written to stdout so far.
    pub fn stdout(&self) -> String {
        self.read("stdout")
    }

    /// What the job has written to stderr so far.
    pub fn stderr(&self) -> String {
        self.read("stderr")
    }

    /// The file that [`Job::with_results`] asked for.
    pub fn results_path(&self) -> PathBuf {
        self.folder.path().join(RESULTS)
    }

    /// Waits until `ready` holds. Fails the test if the job ends or passes its deadline first.
    #[track_caller]
    pub fn wait_for(&mut self, ready: impl Fn(&Self) -> bool) {
        loop {
            let over = self.process.wait_until(|| true).is_some();
            if ready(self) {
                return;
            }
            if over || self.started.elapsed() > self.job.deadline {
                self.fail("never reached the state that the test waits for");
            }
            std::thread::sleep(Duration::from_millis(10));
        }
    }

    /// Waits until stdout holds `text`.
    #[track_caller]
    pub fn wait_for_stdout(&mut self, text: &str) {
        self.wait_for(|job| job.stdout().contains(text));
    }

    /// Waits for the end. Fails the test at the deadline.
    #[track_caller]
    pub fn wait(mut self) -> Outcome {
        let started = self.started;
        let deadline = self.job.deadline;
        // A launcher takes seconds to end a job that has failed, but uses no CPU meanwhile. So the
        // next job may start as soon as an error is printed.
        let stderr = self.folder.path().join("stderr");
        let has_failed = || fs::read_to_string(&stderr).is_ok_and(|text| text.contains("Error: "));
        if self.job.is_launched() {
            self.process.wait_until(|| started.elapsed() > deadline || has_failed());
            self.machine_lock = None;
        }
        let Some(status) = self.process.wait_until(|| started.elapsed() > deadline) else {
            self.fail(&format!("did not end within {deadline:?}"));
        };
        let elapsed = started.elapsed();
        let mut left_behind = self.process.processes().len();
        while left_behind > 0 && started.elapsed() < elapsed + EXIT_GRACE {
            std::thread::sleep(Duration::from_millis(10));
            left_behind = self.process.processes().len();
        }
        Outcome {
            status: status_number(status),
            stdout: self.stdout(),
            stderr: self.stderr(),
            elapsed,
            left_behind,
            line: self.line,
            folder: self.folder,
        }
    }

    fn read(&self, name: &str) -> String {
        let bytes = fs::read(self.folder.path().join(name)).expect("the job's output");
        String::from_utf8_lossy(&bytes).into_owned()
    }

    #[track_caller]
    fn fail(&self, what: &str) -> ! {
        panic!("{}\n{what}\n--- stdout\n{}--- stderr\n{}", self.line, self.stdout(), self.stderr());
    }
}

fn send(pid: u32, signal: Signal) {
    let pid = Pid::from_raw(pid as i32).expect("a process id");
    kill_process(pid, signal).expect("a process of the job to signal");
}
