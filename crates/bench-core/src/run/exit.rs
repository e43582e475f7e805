//! This module prints the error that ends a process.

use crate::Error;
use crate::host::Launcher;
use crate::recovery::process::print_to_stderr;
use crate::recovery::turn;
use std::time::Duration;

/// How long a process that prints nothing waits, so that the launcher does not kill the one that does.
const TIME_TO_PRINT: Duration = Duration::from_millis(500);

/// Prints an error, and returns its exit status.
pub fn report_error(error: &Error) -> u8 {
    print_to_stderr(format_args!("Error: {error}"));
    error.status()
}

/// Reports an error that any number of processes may have, when they cannot communicate. Returns the
/// exit status.
pub fn report_error_in_turn(error: &Error) -> u8 {
    if turn::wait_for_turn() {
        report_error(error);
    }
    error.status()
}

/// Does the same for an error that all processes of a host have. Only the first of them may print it.
pub fn report_error_of_host(launcher: Launcher, error: &Error) -> u8 {
    if !launcher.started_several() || launcher.is_first_on_host {
        return report_error_in_turn(error);
    }
    wait_for_report(turn::place().longest_delay());
    error.status()
}

/// Does the same for an error that every process of the launch has. Only a few of them print it.
pub fn report_error_of_launch(launcher: Launcher, error: &Error) -> u8 {
    let is_first_on_host = !launcher.started_several() || launcher.is_first_on_host;
    if is_first_on_host && turn::place().is_in_first_group() {
        return report_error(error);
    }
    wait_for_report(Duration::ZERO);
    error.status()
}

/// Waits for another process, which prints the error after at most `delay`.
fn wait_for_report(delay: Duration) {
    // Restore the default action, so that the launcher can end this process without a further message.
    // SAFETY: this installs no handler.
    unsafe { libc::signal(libc::SIGTERM, libc::SIG_DFL) };
    std::thread::sleep(delay + TIME_TO_PRINT);
}
