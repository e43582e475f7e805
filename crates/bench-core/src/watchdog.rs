//! Turns a hang, a signal, a panic or a crash in finalize into a message and a status.
//!
//! Nothing here calls the runtime: below `MPI_THREAD_MULTIPLE` only the main thread may.

use crate::crew::Padded;
use crate::output::{journal, say};
use crate::signals::{self, Interrupts};
use crate::{Error, Result, Site, limits, units};
use signal_hook::consts::{SIGABRT, SIGBUS, SIGSEGV};
use std::io::Read;
use std::os::unix::net::UnixStream;
use std::sync::atomic::{AtomicU8, AtomicU64, AtomicUsize, Ordering::Relaxed};
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};
use std::time::{Duration, Instant};

const POLL: Duration = Duration::from_millis(100);

/// How long other ranks hold back, since a launcher may kill rank 0 as soon as one of them exits.
const RANK_0_FIRST: Duration = Duration::from_secs(1);

/// The status that the run has already earned, or `RUNNING`.
static EARNED: AtomicU8 = AtomicU8::new(RUNNING);
const RUNNING: u8 = u8::MAX;

/// A rank's signs of life.
pub(crate) struct Watch {
    pulse: AtomicU64,
    /// Not zero while that thread is in a loop that changes it.
    beats: Vec<Padded<AtomicU64>>,
    threads: AtomicUsize,
    state: Mutex<State>,
}

#[derive(Clone, Default)]
struct State {
    rank: usize,
    neighbours: Vec<(usize, u32)>,
    case: Option<String>,
    phase: &'static str,
    /// How long the current batch should take, and one iteration of it.
    batch: Duration,
    iteration: Duration,
}

impl Watch {
    pub fn new(rank: usize) -> Self {
        Self {
            pulse: AtomicU64::new(0),
            beats: (0..limits::THREADS).map(|_| Padded::default()).collect(),
            threads: AtomicUsize::new(1),
            state: Mutex::new(State { rank, phase: "init", ..State::default() }),
        }
    }

    fn state(&self) -> MutexGuard<'_, State> {
        self.state.lock().unwrap_or_else(PoisonError::into_inner)
    }

    pub fn tick(&self) {
        self.pulse.fetch_add(1, Relaxed);
    }

    pub fn beat(&self, thread: usize) -> &AtomicU64 {
        &self.beats[thread].0
    }

    pub fn use_threads(&self, threads: usize) {
        self.threads.store(threads, Relaxed);
    }

    pub fn set_rank(&self, rank: usize) {
        self.state().rank = rank;
    }

    pub fn set_site(&self, site: &Site) {
        self.state().neighbours = site.neighbours();
    }

    pub fn set_case(&self, case: Option<String>) {
        self.state().case = case;
    }

    pub fn enter(&self, phase: &'static str) {
        self.enter_batch(phase, Duration::ZERO, 1);
    }

    /// A rank that only waits sees no sign of a healthy batch, so it is told how long one may take.
    pub fn enter_batch(&self, phase: &'static str, allowed: Duration, iterations: u64) {
        self.tick();
        let mut state = self.state();
        state.phase = phase;
        (state.batch, state.iteration) = (allowed, allowed.div_f64(iterations.max(1) as f64));
    }

    /// Where this rank is, for a message.
    pub fn place(&self) -> String {
        let state = self.state();
        let case = state.case.as_ref().map(|case| format!(", case {case}")).unwrap_or_default();
        format!("rank {}{case}, phase {}", state.rank, state.phase)
    }

    /// Starts the watchdog's thread, and takes over signals and panics.
    pub fn guard(self: &Arc<Self>, timeout: Duration) -> Result<()> {
        let failed = |error| Error::system(format!("cannot start the watchdog: {error}"));
        let interrupts = Interrupts::catch()?;
        // A signal also ends the watchdog's sleep: a launcher's SIGKILL may be close behind it.
        let (alarm, bell) = UnixStream::pair().map_err(failed)?;
        alarm.set_read_timeout(Some(POLL)).map_err(failed)?;
        for number in signals::ending() {
            let bell = bell.try_clone().map_err(failed)?;
            signal_hook::low_level::pipe::register(number, bell).map_err(failed)?;
        }
        let watch = self.clone();
        std::panic::set_hook(Box::new(move |panic| {
            let cause = panic.payload_as_str().unwrap_or("no cause given");
            let line = panic.location().map(ToString::to_string).unwrap_or_default();
            let message = format!("internal error, please report it: {cause} ({line})");
            give_up(&Error::system(message).at(watch.place()))
        }));
        let watch = self.clone();
        let thread = std::thread::Builder::new().name("watchdog".to_owned());
        let patrol = move || {
            // With no open bell, the alarm would never sleep.
            let _bell = bell;
            watch.patrol(timeout, &interrupts, &alarm)
        };
        thread.spawn(patrol).map(drop).map_err(failed)
    }

    fn patrol(&self, timeout: Duration, interrupts: &Interrupts, mut alarm: &UnixStream) -> ! {
        let (mut last_signs, mut still) = ((0, 0), Duration::ZERO);
        loop {
            let asleep = Instant::now();
            let _ = alarm.read(&mut [0]);
            if let Some(signal) = interrupts.signal() {
                self.interrupted(signal);
            }
            let beats = self.beats[..self.threads.load(Relaxed)].iter();
            let beats = beats.fold(0, |sum: u64, beat| sum.rotate_left(7) ^ beat.0.load(Relaxed));
            let signs = (self.pulse.load(Relaxed), beats);
            // A job that was suspended as a whole has not hung, so a long sleep counts for little.
            let slept = asleep.elapsed().min(5 * POLL);
            still = if signs == last_signs { still + slept } else { Duration::ZERO };
            last_signs = signs;
            let state = self.state();
            let grace = if beats == 0 { state.batch } else { state.iteration };
            let deference = if state.rank == 0 { Duration::ZERO } else { RANK_0_FIRST };
            drop(state);
            if still >= timeout.saturating_add(grace).saturating_add(deference) {
                give_up(&self.timed_out(timeout));
            }
        }
    }

    fn timed_out(&self, timeout: Duration) -> Error {
        let neighbours = self.state().neighbours.clone();
        let suspects = neighbours.iter().filter_map(|&(rank, pid)| {
            let stat = std::fs::read_to_string(format!("/proc/{pid}/stat")).ok()?;
            let stopped = stat.rsplit_once(") ")?.1.starts_with(['T', 't']);
            stopped.then(|| format!("; rank {rank} (process {pid}) is stopped"))
        });
        Error::timed_out(format!(
            "timed out: nothing advanced for {}{}; if the system is only slow, raise --timeout",
            units::figure(timeout.as_secs_f64(), "s"),
            suspects.take(4).collect::<String>()
        ))
        .at(self.place())
    }

    fn interrupted(&self, signal: i32) -> ! {
        let earned = EARNED.load(Relaxed);
        if earned != RUNNING {
            exit_now(earned);
        }
        if self.state().rank == 0 {
            let name = signal_hook::low_level::signal_name(signal).unwrap_or("a signal");
            let message = format!("{}: ended by {name}", self.place());
            journal::rescue(&message, false);
            say(format_args!("Error: {message}"));
        } else {
            std::thread::sleep(RANK_0_FIRST);
        }
        exit_now(128 + signal as u8)
    }
}

/// Reports, saves what there is, and exits.
pub fn give_up(error: &Error) -> ! {
    say(format_args!("Error: {error}"));
    journal::rescue(&error.message, true);
    match EARNED.load(Relaxed) {
        0 | RUNNING => exit_now(error.status()),
        earned => exit_now(earned),
    }
}

/// Notes the run's status before the library shuts down, and keeps a crash there from hiding it.
pub(crate) fn guard_finalize(status: u8) {
    extern "C" fn crashed(_: i32) {
        const MESSAGE: &[u8] =
            b"Error: the library crashed in finalize, after the results were saved\n";
        let _ = rustix::io::write(rustix::stdio::stderr(), MESSAGE);
        exit_now(EARNED.load(Relaxed).max(1));
    }
    EARNED.store(status, Relaxed);
    for signal in [SIGSEGV, SIGBUS, SIGABRT] {
        // SAFETY: the handler makes only the async-signal-safe calls `write` and `_exit`.
        unsafe { libc::signal(signal, crashed as extern "C" fn(i32) as libc::sighandler_t) };
    }
}

/// Exits without the libraries' exit handlers, which may wait for other ranks.
pub fn exit_now(status: u8) -> ! {
    signal_hook::low_level::exit(status.into())
}
