//! A running job, and ending it so that no process outlives it.
//!
//! Launchers put ranks in process groups and sessions of their own, and a hung one ignores
//! SIGTERM. So every process of a job inherits a variable that is unique to the job, and is found
//! by that. Ranks on other hosts end when they lose their launcher.

use super::Line;
use bench_core::Result;
use rustix::process::{Pid, Signal, kill_process, set_parent_process_death_signal};
use std::os::unix::process::{CommandExt, ExitStatusExt};
use std::process::{Child, Command, ExitStatus, Stdio};
use std::sync::atomic::{AtomicUsize, Ordering};
use std::time::{Duration, Instant, SystemTime};

/// How long ranks have to save their results, and a launcher to clean up, before SIGKILL.
const GRACE: Duration = Duration::from_secs(5);
const POLL: Duration = Duration::from_millis(5);

/// A command and all that it started. Dropping it ends them.
#[derive(Debug)]
pub struct Job {
    child: Child,
    /// The entry, `NAME=1`, that the environment of each process holds.
    mark: String,
}

impl Job {
    /// Starts `command` in a process group of its own, so that Ctrl-C reaches it once, through
    /// us: a second signal makes a launcher quit without cleaning up. The job gets SIGTERM if the
    /// calling thread ends first.
    pub fn start(command: &mut Command) -> Result<Self> {
        let now = SystemTime::UNIX_EPOCH.elapsed().unwrap_or_default().as_nanos();
        static STARTED: AtomicUsize = AtomicUsize::new(0);
        let serial = STARTED.fetch_add(1, Ordering::Relaxed);
        let name = format!("_FARSIDE_JOB_{}_{serial}_{now}", std::process::id());
        command.env(&name, "1").stdin(Stdio::null()).process_group(0);
        // SAFETY: the closure makes one system call, and neither allocates nor locks.
        unsafe { command.pre_exec(|| Ok(set_parent_process_death_signal(Some(Signal::TERM))?)) };
        let child = command
            .spawn()
            .map_err(|error| Line::new([command.get_program()]).unstarted(&error))?;
        Ok(Self { child, mark: format!("{name}=1") })
    }

    /// The process that was started: the launcher, if there is one.
    pub fn pid(&self) -> u32 {
        self.child.id()
    }

    /// The job's living processes on this host, each with its environment.
    pub fn processes(&self) -> Vec<(u32, Vec<String>)> {
        let entries = std::fs::read_dir("/proc").into_iter().flatten().flatten();
        let member = |entry: std::fs::DirEntry| {
            let pid = entry.file_name().to_str()?.parse().ok()?;
            let bytes = std::fs::read(entry.path().join("environ")).ok()?;
            let text = String::from_utf8_lossy(&bytes);
            let marked = text.split('\0').any(|variable| variable == self.mark);
            marked.then(|| (pid, text.split('\0').map(str::to_owned).collect()))
        };
        entries.filter_map(member).collect()
    }

    /// Waits until the started process ends, or until `give_up` says so.
    pub fn wait_until(&mut self, mut give_up: impl FnMut() -> bool) -> Option<ExitStatus> {
        loop {
            match self.child.try_wait() {
                Ok(None) if !give_up() => std::thread::sleep(POLL),
                ended => return ended.ok().flatten(),
            }
        }
    }

    /// Asks the job to end if it has not, and then kills whatever is left of it.
    pub fn end(&mut self) {
        if self.wait_until(|| true).is_none() {
            send(self.pid(), Signal::TERM);
            let asked = Instant::now();
            self.wait_until(|| asked.elapsed() > GRACE);
        }
        let _ = self.child.kill();
        let _ = self.child.wait();
        // A process that is stuck in a driver may never go, so this too has an end.
        let killed = Instant::now();
        loop {
            let left = self.processes();
            if left.is_empty() || killed.elapsed() > GRACE {
                break;
            }
            left.into_iter().for_each(|(pid, _)| send(pid, Signal::KILL));
            std::thread::sleep(POLL);
        }
    }
}

impl Drop for Job {
    fn drop(&mut self) {
        self.end();
    }
}

fn send(pid: u32, signal: Signal) {
    if let Some(pid) = i32::try_from(pid).ok().and_then(Pid::from_raw) {
        // It may have ended meanwhile.
        let _ = kill_process(pid, signal);
    }
}

/// An exit status as a shell gives it: 128 and the number for a signal.
pub fn status_number(status: ExitStatus) -> i32 {
    status.code().or(status.signal().map(|signal| 128 + signal)).unwrap_or(1)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_process_that_left_its_session_still_ends_with_the_job() {
        let mut job =
            Job::start(Command::new("sh").args(["-c", "setsid sleep 600 & exit 3"])).unwrap();
        assert_eq!(job.wait_until(|| false).map(status_number), Some(3));
        let started = Instant::now();
        let is_asleep = |(pid, _): &(u32, _)| {
            std::fs::read_to_string(format!("/proc/{pid}/stat"))
                .is_ok_and(|s| s.contains("(sleep) S"))
        };
        while !job.processes().iter().any(is_asleep) {
            assert!(started.elapsed() < Duration::from_secs(60), "the orphan was never found");
        }
        job.end();
        assert!(job.processes().is_empty());
    }
}
