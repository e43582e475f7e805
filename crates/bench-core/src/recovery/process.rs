//! This module catches the signals that ask a process to end, and lets any thread print an error
//! and exit.

use crate::{Error, Result};
use signal_hook::consts::{SIGHUP, SIGINT, SIGTERM, SIGUSR1, SIGUSR2, SIGXCPU, SIGXFSZ};
use std::io::Write;
use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};

/// These come from Ctrl-C, from a closed terminal, and from schedulers that warn a job or end it.
const TERMINATION_SIGNALS: [i32; 6] = [SIGINT, SIGHUP, SIGTERM, SIGUSR1, SIGUSR2, SIGXCPU];

/// The number of threads that are writing to stdout or stderr.
static PRINTING_THREADS: AtomicUsize = AtomicUsize::new(0);

/// Returns the termination signals that are not ignored. `nohup` and a shell's background jobs
/// ignore some of them, and that choice must be respected.
pub(crate) fn termination_signals() -> impl Iterator<Item = i32> {
    let is_ignored = |signal| current_action(signal).sa_sigaction == libc::SIG_IGN;
    TERMINATION_SIGNALS.into_iter().filter(move |&signal| !is_ignored(signal))
}

/// Records termination signals, so that work can be saved or stopped before the process exits.
#[derive(Clone, Debug)]
pub struct Interrupts {
    /// The number of the last signal received, or 0.
    last_signal: Arc<AtomicUsize>,
}

impl Interrupts {
    /// Installs the handlers. After this, the signals no longer end the process by themselves.
    pub fn catch() -> Result<Self> {
        let last_signal = Arc::new(AtomicUsize::new(0));
        for signal in termination_signals() {
            signal_hook::flag::register_usize(signal, last_signal.clone(), signal as usize)
                .map_err(|error| Error::system(format!("cannot catch signals: {error}")))?;
        }
        Ok(Self { last_signal })
    }

    /// Returns the last signal received, if there was one.
    pub(crate) fn signal(&self) -> Option<i32> {
        match self.last_signal.load(Relaxed) {
            0 => None,
            signal => Some(signal as i32),
        }
    }

    /// Returns the exit status that shells use for that signal.
    pub fn status(&self) -> Option<u8> {
        self.signal().map(|signal| 128 + signal as u8)
    }
}

/// Makes a write beyond `ulimit -f` return an error, instead of killing the process with SIGXFSZ.
/// The signal is caught rather than ignored, because child processes would inherit an ignored one.
pub fn catch_file_size_signal() {
    signal_hook::flag::register(SIGXFSZ, Arc::default()).expect("SIGXFSZ may be caught");
}

pub fn signal_name(signal: i32) -> &'static str {
    signal_hook::low_level::signal_name(signal).unwrap_or("a signal")
}

pub(crate) fn current_action(signal: i32) -> libc::sigaction {
    // SAFETY: all zeros is a valid `sigaction`, and with no new action the call only reads.
    unsafe {
        let mut action: libc::sigaction = std::mem::zeroed();
        libc::sigaction(signal, std::ptr::null(), &mut action);
        action
    }
}

/// Calls `start_library`, and then restores the handlers of the termination signals. Open MPI's
/// OpenSHMEM, for example, installs a handler for SIGTERM that does nothing.
pub(crate) fn preserving_signal_handlers<T>(start_library: impl FnOnce() -> T) -> T {
    let saved_actions = TERMINATION_SIGNALS.map(current_action);
    let library = start_library();
    for (signal, action) in TERMINATION_SIGNALS.into_iter().zip(&saved_actions) {
        // SAFETY: this action was installed before the library started.
        unsafe { libc::sigaction(signal, action, std::ptr::null_mut()) };
    }
    library
}

/// Prints a line on stderr in a single write, so that the lines of different ranks do not mix.
/// Unlike `eprintln!`, it never panics.
pub fn print_to_stderr(line: std::fmt::Arguments) {
    let _ = while_printing(|| std::io::stderr().write_all(format!("{line}\n").as_bytes()));
}

/// Calls `write`, which writes to stdout or stderr. If that blocks on a slow reader, the watchdog
/// does not treat it as a hang.
pub(crate) fn while_printing<T>(write: impl FnOnce() -> T) -> T {
    PRINTING_THREADS.fetch_add(1, Relaxed);
    let written = write();
    PRINTING_THREADS.fetch_sub(1, Relaxed);
    written
}

pub(crate) fn is_printing() -> bool {
    PRINTING_THREADS.load(Relaxed) > 0
}

/// Exits without running the libraries' exit handlers, which may wait for other ranks.
pub fn exit_now(status: u8) -> ! {
    signal_hook::low_level::exit(status.into())
}
