//! Turns a hang, a signal, a panic or a crash into a message and a status.
//!
//! Nothing here calls the runtime: below `MPI_THREAD_MULTIPLE` only the main thread may.

use crate::host::launcher_awaits_reader;
use crate::output::journal;
use crate::recovery::case_log::Ending;
use crate::recovery::hang_detector::{RANK_0_FIRST, Silence};
use crate::recovery::heartbeat::{Allowance, Heartbeat};
use crate::recovery::neighbours::{Neighbours, show_advances};
use crate::recovery::process::{
    Interrupts, ending_signals, exit_now, is_printing, say, signal_name,
};
use crate::{Error, Result, recovery::crash, recovery::hydra, run::Event};
use results::{Unit, units};
use signal_hook::consts::{SIGABRT, SIGBUS, SIGSEGV, SIGTERM};
use std::io::Read;
use std::os::unix::net::UnixStream;
use std::sync::Arc;
use std::sync::atomic::{AtomicU8, Ordering::Relaxed};
use std::time::{Duration, Instant};

const POLL: Duration = Duration::from_millis(100);

/// How long a process that was told to end waits for the reader of its output.
const SLOW_READER: Duration = Duration::from_secs(3);

/// How long a rank whose collective call failed waits for the others to come out of theirs.
const STRAGGLERS: Duration = Duration::from_secs(2);

/// The status that the run has already earned, or `RUNNING`.
static EARNED: AtomicU8 = AtomicU8::new(RUNNING);
const RUNNING: u8 = u8::MAX;

/// Starts a rank's watchdog, and takes over signals and panics.
pub fn start(heartbeat: &Arc<Heartbeat>, timeout: Duration) -> Result<()> {
    let failed = |error| Error::system(format!("cannot start the watchdog: {error}"));
    let interrupts = Interrupts::catch()?;
    // A signal also ends the watchdog's sleep: a launcher's SIGKILL may be close behind it.
    let (alarm, bell) = UnixStream::pair().map_err(failed)?;
    alarm.set_read_timeout(Some(POLL)).map_err(failed)?;
    for number in ending_signals() {
        let bell = bell.try_clone().map_err(failed)?;
        signal_hook::low_level::pipe::register(number, bell).map_err(failed)?;
    }
    std::panic::set_hook(Box::new(|panic| {
        let cause = panic.payload_as_str().unwrap_or("no cause given");
        let line = panic.location().map(ToString::to_string).unwrap_or_default();
        give_up(Error::system(format!("internal error, please report it: {cause} ({line})")))
    }));
    let heartbeat = heartbeat.clone();
    let watch = move || {
        // With no open bell, the alarm would never sleep.
        let _bell = bell;
        heartbeat.adopt_thread();
        watch(&heartbeat, timeout, &interrupts, &alarm)
    };
    std::thread::Builder::new().name("watchdog".to_owned()).spawn(watch).map(drop).map_err(failed)
}

/// Notes where the run loop is.
pub fn on(heartbeat: &Heartbeat, event: Event) {
    match event {
        Event::CaseBegins(_, case, _) => {
            heartbeat.activity().case = Some(case.name());
            heartbeat.enter_with("prepare", Allowance::PRINTING);
        }
        Event::Phase(phase, allowance) => heartbeat.enter_with(phase, allowance),
        Event::CaseEnded(..) | Event::CaseRecalled(..) => {
            heartbeat.enter_with("record", Allowance::PRINTING);
        }
        Event::Sampled(_) => {}
    }
}

fn watch(
    heart: &Heartbeat,
    timeout: Duration,
    interrupts: &Interrupts,
    mut alarm: &UnixStream,
) -> ! {
    let mut silence = Silence::new(timeout);
    loop {
        let asleep = Instant::now();
        let _ = alarm.read(&mut [0]);
        if let Some(signal) = crash::take() {
            crashed(heart, signal);
        }
        if let Some(signal) = interrupts.signal() {
            leave_slow_reader(interrupts.clone());
            interrupted(heart, signal);
        }
        let (signs, activity) = (heart.signs(), heart.activity().clone());
        // A job that was suspended as a whole has not hung, so a long sleep counts for little.
        let slept = asleep.elapsed().min(5 * POLL);
        let is_in_finalize = EARNED.load(Relaxed) != RUNNING;
        let awaits_reader = is_printing() || is_in_finalize && launcher_awaits_reader();
        silence.note(slept, signs, awaits_reader, &activity, || activity.neighbours.signs());
        show_advances(activity.rank, silence.advances);
        let error = match &activity.unshared_error {
            Some(error) if silence.length >= STRAGGLERS => Error::system(&error.message),
            _ if silence.is_too_long(&activity) => {
                timed_out(activity.allowance.timeout.unwrap_or(timeout), &activity.neighbours)
            }
            _ => continue,
        };
        leave_slow_reader(interrupts.clone());
        give_up(error);
    }
}

/// The watchdog's last words wait for their reader too, so another thread must answer signals.
fn leave_slow_reader(interrupts: Interrupts) {
    let _ = std::thread::Builder::new().spawn(move || {
        let mut blocked = Duration::ZERO;
        loop {
            std::thread::sleep(POLL);
            blocked = if is_printing() { blocked + POLL } else { Duration::ZERO };
            if let Some(status) = interrupts.status().filter(|_| blocked >= SLOW_READER) {
                exit_now(status);
            }
        }
    });
}

fn timed_out(timeout: Duration, neighbours: &Neighbours) -> Error {
    let suspects =
        neighbours.stopped().map(|(rank, pid)| format!("; rank {rank} (process {pid}) is stopped"));
    Error::timed_out(format!(
        "timed out: nothing advanced for {}{}; if the system is only slow, raise --timeout",
        units::figure(timeout.as_secs_f64(), &Unit::Seconds),
        suspects.take(4).collect::<String>()
    ))
}

fn interrupted(heartbeat: &Heartbeat, signal: i32) -> ! {
    let earned = EARNED.load(Relaxed);
    if earned != RUNNING {
        leave(earned);
    }
    // SIGTERM tells a supervisor nothing: launchers send it when another rank has died.
    if signal != SIGTERM {
        journal::note(Ending::Stopped(signal as u8));
    }
    if heartbeat.activity().rank == 0 {
        let message = format!("{}: ended by {}", heartbeat.place(), signal_name(signal));
        journal::rescue(&Error::system(&message), false);
        say(format_args!("Error: {message}"));
    } else {
        std::thread::sleep(RANK_0_FIRST);
    }
    leave(128 + signal as u8)
}

/// From here on, a crash leaves time to save the results, unless a supervisor will do that.
pub fn guard_cases(rank: usize, is_supervised: bool) {
    let wait = if rank == 0 { Duration::from_secs(10) } else { RANK_0_FIRST };
    crash::watch(rank, if is_supervised { Duration::ZERO } else { wait });
}

fn crashed(heartbeat: &Heartbeat, signal: i32) -> ! {
    let error = Error::system(format!("crashed with {}", signal_name(signal)));
    let error = error.at(heartbeat.place());
    journal::rescue(&error, true);
    say(format_args!("Error: {error}"));
    if heartbeat.activity().rank > 0 {
        std::thread::sleep(RANK_0_FIRST);
    }
    crash::release(signal)
}

/// Reports an error of the calling thread's rank, saves what there is, and exits.
pub fn give_up(mut error: Error) -> ! {
    if let Some(heartbeat) = Heartbeat::of_this_thread() {
        error = error.at(heartbeat.place());
    }
    say(format_args!("Error: {error}"));
    journal::rescue(&error, true);
    match EARNED.load(Relaxed) {
        0 | RUNNING => leave(error.status()),
        earned => leave(earned),
    }
}

/// Exits while other ranks may be running.
fn leave(status: u8) -> ! {
    hydra::end_job(status);
    exit_now(status)
}

/// Notes the run's status before the library shuts down, and keeps a crash there from hiding it.
pub fn guard_finalize(status: u8) {
    extern "C" fn crashed(_: i32) {
        const MESSAGE: &[u8] =
            b"Error: the library crashed in finalize, after the results were saved\n";
        let _ = rustix::io::write(rustix::stdio::stderr(), MESSAGE);
        leave(EARNED.load(Relaxed).max(1));
    }
    EARNED.store(status, Relaxed);
    for signal in [SIGSEGV, SIGBUS, SIGABRT] {
        // SAFETY: the handler neither allocates nor locks, and makes only async-signal-safe calls.
        unsafe { libc::signal(signal, crashed as extern "C" fn(i32) as libc::sighandler_t) };
    }
}
