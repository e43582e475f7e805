//! This module starts a job, and ends it so that none of its processes is left running.
//!
//! Launchers put ranks in their own process groups and sessions, and a hung launcher ignores
//! SIGTERM. So every process of a job inherits an environment variable that is unique to the job,
//! and is found by that variable. Ranks on other hosts end when they lose their launcher.

use crate::CommandLine;
use bench_core::Result;
use procfs::process::{Process, all_processes};
use rustix::process::{Pid, Signal};
use rustix::process::{kill_process, kill_process_group, set_parent_process_death_signal};
use std::ffi::OsStr;
use std::os::unix::process::{CommandExt, ExitStatusExt};
use std::process::{Child, Command, ExitStatus, Stdio};
use std::sync::atomic::{AtomicUsize, Ordering};
use std::time::{Duration, Instant, SystemTime};

/// The time between SIGTERM and SIGKILL, in which ranks save their results and launchers clean up.
const GRACE_PERIOD: Duration = Duration::from_secs(5);
const POLL_INTERVAL: Duration = Duration::from_millis(5);

/// A process and all its descendants. Dropping the tree ends them.
#[derive(Debug)]
pub struct ProcessTree {
    child: Child,
    /// The name of the environment variable that each of the processes inherits.
    marker: String,
}

impl ProcessTree {
    /// Starts `command` in a new process group, so that Ctrl-C reaches it only once, through this
    /// process. A second signal would make a launcher quit without cleaning up.
    ///
    /// The command gets SIGTERM if the calling thread ends first.
    pub fn start(command: &mut Command) -> Result<Self> {
        let marker = unique_variable_name();
        command.env(&marker, "1").stdin(Stdio::null()).process_group(0);
        // SAFETY: the closure makes one system call, and neither allocates nor locks.
        unsafe { command.pre_exec(|| Ok(set_parent_process_death_signal(Some(Signal::TERM))?)) };
        match command.spawn() {
            Ok(child) => Ok(Self { child, marker }),
            Err(error) => Err(CommandLine::new([command.get_program()]).start_error(&error)),
        }
    }

    /// The id of the process that was started. That is the launcher, if there is one.
    pub fn pid(&self) -> u32 {
        self.child.id()
    }

    /// The processes of the job that are running on this host.
    pub fn processes(&self) -> Vec<Pid> {
        let Ok(all) = all_processes() else { return Vec::new() };
        let marker = OsStr::new(&self.marker);
        let has_marker = |process: &Process| {
            process.environ().is_ok_and(|variables| variables.contains_key(marker))
        };
        all.flatten().filter(has_marker).filter_map(|process| Pid::from_raw(process.pid)).collect()
    }

    /// Waits until the started process exits. Returns `None` if `should_stop` returns true first.
    pub fn wait_until(&mut self, mut should_stop: impl FnMut() -> bool) -> Option<ExitStatus> {
        loop {
            if let Some(status) = self.child.try_wait().ok()? {
                return Some(status);
            }
            if should_stop() {
                return None;
            }
            std::thread::sleep(POLL_INTERVAL);
        }
    }

    /// Sends SIGTERM to the whole process group, and waits for the job to end.
    /// A shell forwards no signals, so this is how a launcher under a shell gets to clean up.
    pub(super) fn terminate_process_group(&mut self) {
        let _ = kill_process_group(Pid::from_child(&self.child), Signal::TERM);
        let signalled = Instant::now();
        while !self.processes().is_empty() && signalled.elapsed() < GRACE_PERIOD {
            std::thread::sleep(POLL_INTERVAL);
        }
    }

    /// Asks the job to end if it is still running, and then kills whatever is left of it.
    pub fn end(&mut self) {
        let has_exited = matches!(self.child.try_wait(), Ok(Some(_)));
        if !has_exited {
            let _ = kill_process(Pid::from_child(&self.child), Signal::TERM);
            let signalled = Instant::now();
            self.wait_until(|| signalled.elapsed() > GRACE_PERIOD);
        }
        let _ = self.child.kill();
        let _ = self.child.wait();

        // A process that is stuck in a driver may never exit, so this wait has a limit too.
        let killed = Instant::now();
        while killed.elapsed() < GRACE_PERIOD {
            let survivors = self.processes();
            if survivors.is_empty() {
                break;
            }
            for pid in survivors {
                // This fails if the process has exited in the meantime.
                let _ = kill_process(pid, Signal::KILL);
            }
            std::thread::sleep(POLL_INTERVAL);
        }
    }
}

impl Drop for ProcessTree {
    fn drop(&mut self) {
        self.end();
    }
}

fn unique_variable_name() -> String {
    static JOBS_STARTED: AtomicUsize = AtomicUsize::new(0);
    let serial = JOBS_STARTED.fetch_add(1, Ordering::Relaxed);
    let now = SystemTime::UNIX_EPOCH.elapsed().unwrap_or_default().as_nanos();
    format!("_FARSIDE_JOB_{}_{serial}_{now}", std::process::id())
}

/// An exit status as a shell reports it. A death by signal N becomes 128 + N.
pub fn status_number(status: ExitStatus) -> i32 {
    status.code().or(status.signal().map(|signal| 128 + signal)).unwrap_or(1)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_process_that_left_its_session_still_ends_with_the_job() {
        let mut job =
            ProcessTree::start(Command::new("sh").args(["-c", "setsid sleep 600 & exit 3"]))
                .unwrap();
        assert_eq!(job.wait_until(|| false).map(status_number), Some(3));
        let started = Instant::now();
        let is_asleep = |pid: &Pid| {
            let stat = Process::new(pid.as_raw_pid()).and_then(|process| process.stat());
            stat.is_ok_and(|stat| stat.comm == "sleep" && stat.state == 'S')
        };
        while !job.processes().iter().any(is_asleep) {
            assert!(started.elapsed() < Duration::from_secs(60), "the orphan was never found");
        }
        job.end();
        assert!(job.processes().is_empty());
    }
}
