//! How a process ends: its last words, and the signals that ask it to.

use crate::{Error, Result};
use signal_hook::consts::{SIGHUP, SIGINT, SIGTERM, SIGUSR1, SIGUSR2, SIGXCPU, SIGXFSZ};
use std::io::Write;
use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};

/// Ctrl-C, a closed terminal, and the ways in which schedulers warn a job or end it.
const ENDING: [i32; 6] = [SIGINT, SIGHUP, SIGTERM, SIGUSR1, SIGUSR2, SIGXCPU];

/// Those that are not ignored: `nohup` and shells' background jobs ask for some to be.
pub(crate) fn ending_signals() -> impl Iterator<Item = i32> {
    ENDING.into_iter().filter(|&signal| action_for(signal).sa_sigaction != libc::SIG_IGN)
}

/// Notes these signals, so that work can be saved or ended before the process exits.
#[derive(Clone, Debug)]
pub struct Interrupts(Arc<AtomicUsize>);

impl Interrupts {
    /// From now on they no longer end this process.
    pub fn catch() -> Result<Self> {
        let last = Arc::new(AtomicUsize::new(0));
        for signal in ending_signals() {
            signal_hook::flag::register_usize(signal, last.clone(), signal as usize)
                .map_err(|error| Error::system(format!("cannot catch signals: {error}")))?;
        }
        Ok(Self(last))
    }

    /// The last one received.
    pub(crate) fn signal(&self) -> Option<i32> {
        Some(self.0.load(Relaxed) as i32).filter(|&signal| signal != 0)
    }

    /// The exit status that stands for it.
    pub fn status(&self) -> Option<u8> {
        self.signal().map(|signal| 128 + signal as u8)
    }
}

/// Makes a write beyond `ulimit -f` fail like any other, where it would kill the process. Programs
/// that this one starts would inherit an ignored signal, but do not inherit a handler.
pub fn survive_size_limit() {
    signal_hook::flag::register(SIGXFSZ, Arc::default()).expect("SIGXFSZ may be caught");
}

pub fn signal_name(signal: i32) -> &'static str {
    signal_hook::low_level::signal_name(signal).unwrap_or("a signal")
}

pub(crate) fn action_for(signal: i32) -> libc::sigaction {
    // SAFETY: all zeros is a valid `sigaction`, and with no new action the call only reads.
    unsafe {
        let mut action: libc::sigaction = std::mem::zeroed();
        libc::sigaction(signal, std::ptr::null(), &mut action);
        action
    }
}

/// Starts a library, and takes back the signals that it took: Open MPI's OpenSHMEM installs a
/// handler for SIGTERM that does nothing.
pub(crate) fn keeping_signals<T>(start: impl FnOnce() -> T) -> T {
    let ours = ENDING.map(action_for);
    let started = start();
    for (signal, action) in ENDING.into_iter().zip(&ours) {
        // SAFETY: this action was in force a moment ago.
        unsafe { libc::sigaction(signal, action, std::ptr::null_mut()) };
    }
    started
}

/// One line to stderr, in one write so that ranks do not mix their lines. It never panics.
pub fn say(line: std::fmt::Arguments) {
    let _ = printing(|| std::io::stderr().write_all(format!("{line}\n").as_bytes()));
}

/// How many threads are writing to stdout or stderr.
static PRINTING: AtomicUsize = AtomicUsize::new(0);

/// Writes to stdout or stderr. However long their reader takes, that is no hang.
pub(crate) fn printing<T>(write: impl FnOnce() -> T) -> T {
    PRINTING.fetch_add(1, Relaxed);
    let written = write();
    PRINTING.fetch_sub(1, Relaxed);
    written
}

pub(crate) fn is_printing() -> bool {
    PRINTING.load(Relaxed) > 0
}

/// Exits without the libraries' exit handlers, which may wait for other ranks.
pub fn exit_now(status: u8) -> ! {
    signal_hook::low_level::exit(status.into())
}
