//! This module passes one rank's exit status through Hydra, which is the launcher of MPICH, MVAPICH
//! and Intel MPI.
//!
//! When a rank simply exits, Hydra kills the others, and may then report their signal or status 1.
//! It keeps a status only if that comes in an `abort` request of the PMI wire protocol. `MPI_Abort`
//! sends such a request, but the watchdog thread must not call it, and it does not work while the
//! library hangs in its start-up or finalize. So this module sends the request itself.

use super::process::{exit_now, while_printing};
use rustix::fs::{FileType, fstat};
use std::io::{self, Write};
use std::os::fd::{AsFd, BorrowedFd, OwnedFd};
use std::sync::OnceLock;
use std::time::{Duration, Instant};

/// How long the launcher gets to read the rank's remaining output.
const DRAIN_TIMEOUT: Duration = Duration::from_secs(3);

static HYDRA: OnceLock<Option<Hydra>> = OnceLock::new();

/// Duplicates of the descriptors that lead to Hydra. The originals cannot be relied on, because the
/// library closes its socket and stdout may be redirected.
struct Hydra {
    socket: OwnedFd,
    output_pipes: Vec<OwnedFd>,
}

/// Saves the connection to Hydra, if Hydra started this process. It must be called before the
/// library starts.
pub fn connect() {
    HYDRA.get_or_init(Hydra::from_environment);
}

/// Under Hydra, this ends the job with `status` and never returns. Otherwise it does nothing. A
/// signal handler may call it.
pub fn end_job(status: u8) {
    if let Some(Some(hydra)) = HYDRA.get() {
        while_printing(|| hydra.abort(status, DRAIN_TIMEOUT));
        exit_now(status);
    }
}

impl Hydra {
    fn from_environment() -> Option<Self> {
        // Slurm and Flux set `PMI_FD` too, but only Hydra sets this variable.
        std::env::var_os("MPI_LOCALNRANKS")?;
        let descriptor: u16 = std::env::var("PMI_FD").ok()?.parse().ok()?;
        // SAFETY: the launcher opened it for this process, and only the library closes it.
        let socket = unsafe { BorrowedFd::borrow_raw(descriptor.into()) };
        let socket = duplicate_if_type(socket, FileType::Socket)?;
        let mut output_pipes = Vec::new();
        output_pipes.extend(duplicate_if_type(io::stdout().as_fd(), FileType::Fifo));
        output_pipes.extend(duplicate_if_type(io::stderr().as_fd(), FileType::Fifo));
        Some(Self { socket, output_pipes })
    }

    /// Hydra discards any output that it has not read when the request arrives. An error message
    /// matters more than an exit status, so no request is sent while output is unread.
    fn abort(&self, status: u8, drain_timeout: Duration) {
        let started = Instant::now();
        while self.has_unread_output() {
            if started.elapsed() >= drain_timeout {
                return;
            }
            std::thread::sleep(Duration::from_millis(1));
        }
        // The request is formatted on the stack, because a signal handler must not allocate.
        let mut request = io::Cursor::new([0; 32]);
        let _ = writeln!(request, "cmd=abort exitcode={status}");
        let length = request.position() as usize;
        // After the library's finalize the write fails, but by then Hydra no longer kills any rank.
        let _ = rustix::io::write(&self.socket, &request.get_ref()[..length]);
    }

    fn has_unread_output(&self) -> bool {
        self.output_pipes.iter().any(|pipe| rustix::io::ioctl_fionread(pipe) != Ok(0))
    }
}

fn duplicate_if_type(descriptor: BorrowedFd, expected_type: FileType) -> Option<OwnedFd> {
    let file_type = FileType::from_raw_mode(fstat(descriptor).ok()?.st_mode);
    if file_type != expected_type {
        return None;
    }
    descriptor.try_clone_to_owned().ok()
}

#[cfg(test)]
mod tests {
    use super::*;
    use std::io::Read;
    use std::os::unix::net::UnixStream;

    #[test]
    fn the_abort_request_is_sent_only_after_the_output_has_been_read() {
        let (mut launcher, socket) = UnixStream::pair().unwrap();
        let (mut forwarder, mut stderr) = io::pipe().unwrap();
        stderr.write_all(b"Error").unwrap();
        let hydra = Hydra { socket: socket.into(), output_pipes: vec![stderr.into()] };
        hydra.abort(1, Duration::from_millis(5));
        let rank = std::thread::spawn(move || hydra.abort(143, Duration::from_secs(600)));
        forwarder.read_exact(&mut [0; 5]).unwrap();
        rank.join().unwrap();
        let mut requests = String::new();
        launcher.read_to_string(&mut requests).unwrap();
        assert_eq!(requests, "cmd=abort exitcode=143\n");
    }
}
