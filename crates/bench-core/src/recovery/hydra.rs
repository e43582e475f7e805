//! Gets a lone rank's exit status through Hydra, the launcher of MPICH, MVAPICH and Intel MPI.
//!
//! When a rank merely exits, Hydra kills the others, and may end with their signal or with 1. It
//! keeps the status only of an `abort` request in PMI's wire protocol. `MPI_Abort` sends one, but
//! is not for the watchdog's thread, nor for a library that hangs as it starts or ends.

use crate::recovery::process::{exit_now, printing};
use rustix::fs::{FileType, fstat};
use std::io::{self, Write};
use std::os::fd::{AsFd, BorrowedFd, OwnedFd};
use std::sync::OnceLock;
use std::time::{Duration, Instant};

/// How long the launcher gets to read a rank's last words.
const PATIENCE: Duration = Duration::from_secs(3);

static HYDRA: OnceLock<Option<Hydra>> = OnceLock::new();

/// Copies of descriptors, since the library closes its own and stdout may be redirected.
struct Hydra {
    socket: OwnedFd,
    output: Vec<OwnedFd>,
}

/// Notes the way to Hydra, if it started this process. The library must not have started yet.
pub fn connect() {
    HYDRA.get_or_init(|| {
        // Slurm and Flux set only the second.
        std::env::var_os("MPI_LOCALNRANKS")?;
        let number: u16 = std::env::var("PMI_FD").ok()?.parse().ok()?;
        // SAFETY: the launcher opened it for this process, and only the library closes it.
        let socket = unsafe { BorrowedFd::borrow_raw(number.into()) };
        let (stdout, stderr) = (io::stdout(), io::stderr());
        let output = [stdout.as_fd(), stderr.as_fd()].map(|it| copy_of(it, FileType::Fifo));
        let output = output.into_iter().flatten().collect();
        Some(Hydra { socket: copy_of(socket, FileType::Socket)?, output })
    });
}

fn copy_of(descriptor: BorrowedFd, kind: FileType) -> Option<OwnedFd> {
    let is_right = FileType::from_raw_mode(fstat(descriptor).ok()?.st_mode) == kind;
    descriptor.try_clone_to_owned().ok().filter(|_| is_right)
}

/// Under Hydra, ends the job with `status` and never returns. A signal handler may call this.
pub fn end_job(status: u8) {
    if let Some(Some(hydra)) = HYDRA.get() {
        printing(|| hydra.abort(status, PATIENCE));
        exit_now(status);
    }
}

impl Hydra {
    /// Hydra drops what it has not read by the time of the request. An error's message matters
    /// more than its status, so none is sent while output is unread.
    fn abort(&self, status: u8, patience: Duration) {
        let (started, is_unread) = (Instant::now(), |it| rustix::io::ioctl_fionread(it) != Ok(0));
        while self.output.iter().any(is_unread) {
            if started.elapsed() >= patience {
                return;
            }
            std::thread::sleep(Duration::from_millis(1));
        }
        let mut request = io::Cursor::new([0; 32]);
        let _ = writeln!(request, "cmd=abort exitcode={status}");
        // After the library's finalize nobody listens, and Hydra kills no rank.
        let _ = rustix::io::write(&self.socket, &request.get_ref()[..request.position() as usize]);
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use std::io::Read;
    use std::os::unix::net::UnixStream;

    #[test]
    fn the_request_never_overtakes_the_last_words() {
        let (mut launcher, socket) = UnixStream::pair().unwrap();
        let (mut forwarder, mut stderr) = io::pipe().unwrap();
        stderr.write_all(b"Error").unwrap();
        let hydra = Hydra { socket: socket.into(), output: vec![stderr.into()] };
        hydra.abort(1, Duration::from_millis(5));
        let rank = std::thread::spawn(move || hydra.abort(143, Duration::from_secs(600)));
        forwarder.read_exact(&mut [0; 5]).unwrap();
        rank.join().unwrap();
        let mut requests = String::new();
        launcher.read_to_string(&mut requests).unwrap();
        assert_eq!(requests, "cmd=abort exitcode=143\n");
    }
}
