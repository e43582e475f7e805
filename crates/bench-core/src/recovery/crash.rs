//! Holds a crashing process until the log says why it died and its results are saved.
//!
//! The handler does little, as it must. Saving is the watchdog's work, which the crash may have
//! made impossible, so the wait has an end.

use crate::Error;
use crate::recovery::case_log::{self, Ending, Entry};
use crate::recovery::process::{action_for, signal_name};
use libc::{SIGABRT, SIGBUS, SIGFPE, SIGILL, SIGSEGV};
use std::sync::OnceLock;
use std::sync::atomic::{AtomicBool, AtomicI32, Ordering::SeqCst};
use std::time::Duration;

const POLL: Duration = Duration::from_millis(10);

struct Watched {
    signal: i32,
    /// For the log.
    line: Vec<u8>,
    /// The library's own handler, which prints a backtrace.
    earlier: libc::sigaction,
    wait: Duration,
}

static WATCHED: OnceLock<[Watched; 5]> = OnceLock::new();

/// The signal that the watchdog has yet to see, or 0.
static PENDING: AtomicI32 = AtomicI32::new(0);
static IS_HELD: AtomicBool = AtomicBool::new(false);
static IS_SAVED: AtomicBool = AtomicBool::new(false);

/// From here on, a crash waits up to `wait` for [`release`].
pub fn watch(rank: usize, wait: Duration) {
    let prepare = |signal| {
        let error = Error::system(format!("rank {rank} crashed with {}", signal_name(signal)));
        let line = Entry::LaunchEnds(Ending::Died(error)).line();
        Watched { signal, line, earlier: action_for(signal), wait }
    };
    for watched in WATCHED.get_or_init(|| [SIGSEGV, SIGBUS, SIGABRT, SIGILL, SIGFPE].map(prepare)) {
        let mut action = watched.earlier;
        action.sa_sigaction = hold as extern "C" fn(_, _, _) as libc::sighandler_t;
        action.sa_flags = libc::SA_SIGINFO | libc::SA_ONSTACK | libc::SA_NODEFER | libc::SA_RESTART;
        // SAFETY: `hold` neither allocates nor locks, and makes only async-signal-safe calls.
        unsafe { libc::sigaction(watched.signal, &action, std::ptr::null_mut()) };
    }
}

extern "C" fn hold(signal: i32, info: *const libc::siginfo_t, _: *const libc::c_void) {
    let Some(watched) = WATCHED.get().into_iter().flatten().find(|it| it.signal == signal) else {
        return;
    };
    // SAFETY: the kernel passes a valid `info`, which names the sender of a signal that was sent.
    let sender = unsafe { ((*info).si_code <= 0).then(|| (*info).si_pid()) };
    if sender.is_some_and(|pid| pid as u32 != std::process::id()) {
        // This thread is sound, and may hold a lock that saving needs.
        return PENDING.store(signal, SeqCst);
    }
    case_log::note(&watched.line);
    IS_HELD.store(true, SeqCst);
    PENDING.store(signal, SeqCst);
    let mut waited = Duration::ZERO;
    while waited < watched.wait && !IS_SAVED.load(SeqCst) {
        std::thread::sleep(POLL);
        waited += POLL;
    }
    // SAFETY: this action was in force before ours. A fault comes again by itself on return.
    unsafe { libc::sigaction(signal, &watched.earlier, std::ptr::null_mut()) };
    if sender.is_some() {
        let _ = signal_hook::low_level::raise(signal);
        let _ = signal_hook::low_level::emulate_default_handler(signal);
    }
}

/// The signal of a crash, once.
pub fn take() -> Option<i32> {
    Some(PENDING.swap(0, SeqCst)).filter(|&signal| signal != 0)
}

/// Lets the process die of `signal`.
pub fn release(signal: i32) -> ! {
    IS_SAVED.store(true, SeqCst);
    if IS_HELD.load(SeqCst) {
        // The library's handler should end it sooner, but may be stuck.
        std::thread::sleep(Duration::from_secs(10));
    }
    let _ = signal_hook::low_level::emulate_default_handler(signal);
    crate::exit_now(128 + signal as u8)
}
