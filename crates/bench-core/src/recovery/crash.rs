//! This module handles signals such as SIGSEGV. It delays the death of a crashing process until the
//! log says why it died and its results are saved.
//!
//! A signal handler can do very little, so the watchdog thread does the saving. The crash may have
//! made that impossible, so the handler waits only for a limited time.

use super::case_log::{self, Ending, Entry};
use super::process::{current_action, exit_now, signal_name};
use super::turn::wait_for_turn;
use crate::Error;
use libc::{SIGABRT, SIGBUS, SIGFPE, SIGILL, SIGSEGV};
use std::sync::OnceLock;
use std::sync::atomic::{AtomicBool, AtomicI32, Ordering::SeqCst};
use std::time::Duration;

const CRASH_SIGNALS: [i32; 5] = [SIGSEGV, SIGBUS, SIGABRT, SIGILL, SIGFPE];
const POLL_INTERVAL: Duration = Duration::from_millis(10);

/// How long the library's own handler gets to print a backtrace and end the process.
const LIBRARY_HANDLER_TIMEOUT: Duration = Duration::from_secs(10);

/// What the handler needs for one signal. It is prepared in advance, since a handler must not
/// allocate.
struct HandlerData {
    signal: i32,
    log_line: Vec<u8>,
    /// The action that was installed before. It is usually the library's, which prints a backtrace.
    previous_action: libc::sigaction,
    max_delay: Duration,
}

static HANDLER_DATA: OnceLock<[HandlerData; CRASH_SIGNALS.len()]> = OnceLock::new();

/// The signal that the watchdog has not seen yet, or 0.
static PENDING_SIGNAL: AtomicI32 = AtomicI32::new(0);
static IS_THREAD_WAITING: AtomicBool = AtomicBool::new(false);
static ARE_RESULTS_SAVED: AtomicBool = AtomicBool::new(false);

/// Installs handlers that make a crashing thread wait up to `max_delay` for a call of [`die`].
pub fn install_handlers(rank: usize, max_delay: Duration) {
    let prepare = |signal| {
        let error = Error::system(format!("rank {rank} crashed with {}", signal_name(signal)));
        let log_line = Entry::LaunchEnds(Ending::Died(error)).line();
        HandlerData { signal, log_line, previous_action: current_action(signal), max_delay }
    };
    for data in HANDLER_DATA.get_or_init(|| CRASH_SIGNALS.map(prepare)) {
        let mut action = data.previous_action;
        action.sa_sigaction = handler as extern "C" fn(_, _, _) as libc::sighandler_t;
        action.sa_flags = libc::SA_SIGINFO | libc::SA_ONSTACK | libc::SA_NODEFER | libc::SA_RESTART;
        // SAFETY: `handler` neither allocates nor locks, and makes only async-signal-safe calls.
        unsafe { libc::sigaction(data.signal, &action, std::ptr::null_mut()) };
    }
}

extern "C" fn handler(signal: i32, info: *const libc::siginfo_t, _context: *const libc::c_void) {
    let Some(all_data) = HANDLER_DATA.get() else { return };
    let Some(data) = all_data.iter().find(|data| data.signal == signal) else { return };
    // SAFETY: with `SA_SIGINFO`, the kernel passes a valid `info`.
    let info = unsafe { &*info };
    // A signal was either sent, by `kill` or `abort`, or raised by a faulting instruction.
    let was_sent = info.si_code <= 0;
    // SAFETY: the information about a signal that was sent includes its sender.
    if was_sent && unsafe { info.si_pid() } as u32 != std::process::id() {
        // Another process sent it, so this thread is healthy. It must go on, because it may hold a
        // lock that the watchdog needs for saving.
        PENDING_SIGNAL.store(signal, SeqCst);
        return;
    }

    if !wait_for_turn() {
        // The library's handler is skipped too, because it would print a backtrace on every rank.
        let _ = signal_hook::low_level::emulate_default_handler(signal);
    }
    case_log::append_to_own_log(&data.log_line);
    IS_THREAD_WAITING.store(true, SeqCst);
    PENDING_SIGNAL.store(signal, SeqCst);
    let mut waited = Duration::ZERO;
    while waited < data.max_delay && !ARE_RESULTS_SAVED.load(SeqCst) {
        std::thread::sleep(POLL_INTERVAL);
        waited += POLL_INTERVAL;
    }

    // SAFETY: this action was installed before ours.
    unsafe { libc::sigaction(signal, &data.previous_action, std::ptr::null_mut()) };
    // A faulting instruction runs again when this handler returns, and so raises its signal again.
    if was_sent {
        let _ = signal_hook::low_level::raise(signal);
        let _ = signal_hook::low_level::emulate_default_handler(signal);
    }
}

/// Returns the signal of a crash that has not been handled yet.
pub fn take_pending() -> Option<i32> {
    match PENDING_SIGNAL.swap(0, SeqCst) {
        0 => None,
        signal => Some(signal),
    }
}

/// Lets the process die of `signal`. The watchdog calls this once the results are saved.
pub fn die(signal: i32) -> ! {
    ARE_RESULTS_SAVED.store(true, SeqCst);
    if IS_THREAD_WAITING.load(SeqCst) {
        // That thread now goes on to the library's handler, which may itself hang.
        std::thread::sleep(LIBRARY_HANDLER_TIMEOUT);
    }
    let _ = signal_hook::low_level::emulate_default_handler(signal);
    exit_now(128 + signal as u8)
}
