//! This module finds out where a rank's output ends up. A launcher connects each rank to a pipe and
//! forwards what it reads, so the rank must look at the launcher's file descriptors in `/proc`.

use procfs::process::{FDTarget, Process};
use std::fs::File;
use std::os::fd::AsRawFd;
use std::os::unix::fs::{FileTypeExt, OpenOptionsExt};
use std::path::Path;

/// The name prefixes of the processes that forward the output of their children.
const FORWARDERS: [&str; 7] =
    ["mpirun", "mpiexec", "oshrun", "orterun", "prterun", "hydra_pmi_proxy", "prte"];

/// This process, followed by each ancestor on this host that forwards its output.
fn forwarding_chain() -> impl Iterator<Item = Process> {
    std::iter::successors(Process::myself().ok(), forwarding_parent)
}

fn forwarding_parent(process: &Process) -> Option<Process> {
    let parent = Process::new(process.stat().ok()?.ppid).ok()?;
    let name = parent.stat().ok()?.comm;
    if FORWARDERS.iter().any(|prefix| name.starts_with(prefix)) { Some(parent) } else { None }
}

/// Whether the launcher is blocked because its stdout or stderr is a full pipe. MPICH's launcher then
/// answers no rank until the pipe's reader continues.
pub fn launcher_awaits_reader() -> bool {
    let Some(launcher) = forwarding_chain().skip(1).last() else { return false };
    [libc::STDOUT_FILENO, libc::STDERR_FILENO].iter().any(|descriptor| {
        is_full_pipe(Path::new(&format!("/proc/{}/fd/{descriptor}", launcher.pid)))
    })
}

fn is_full_pipe(path: &Path) -> bool {
    if !path.metadata().is_ok_and(|metadata| metadata.file_type().is_fifo()) {
        return false;
    }
    let Ok(pipe) = File::options().write(true).custom_flags(libc::O_NONBLOCK).open(path) else {
        return false;
    };
    let mut request = libc::pollfd { fd: pipe.as_raw_fd(), events: libc::POLLOUT, revents: 0 };
    // SAFETY: `request` is one `pollfd`, and outlives the call.
    let writable_count = unsafe { libc::poll(&mut request, 1, 0) };
    writable_count == 0
}

/// Whether a file descriptor leads to a terminal, directly or through the launcher.
pub fn reaches_terminal(descriptor: i32) -> bool {
    let Some(outermost) = forwarding_chain().last() else { return false };
    let Ok(info) = outermost.fd_from_fd(descriptor) else { return false };
    let FDTarget::Path(path) = info.target else { return false };
    path.starts_with("/dev/pts") || path.to_string_lossy().starts_with("/dev/tty")
}
