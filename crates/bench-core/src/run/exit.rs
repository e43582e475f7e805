//! This module prints the error that ends a process.

use crate::Error;
use crate::host::Launcher;
use crate::recovery::process::print_to_stderr;
use std::time::Duration;

/// How long a process that prints nothing waits, so that the launcher does not kill the one that does.
const TIME_TO_PRINT: Duration = Duration::from_millis(500);

/// Prints an error, and returns its exit status.
pub fn report_error(error: &Error) -> u8 {
    print_to_stderr(format_args!("Error: {error}"));
    error.status()
}

/// Reports an error that every process of a launch has, when those processes cannot communicate. Only
/// the first process on each host prints it. Returns the exit status.
pub fn report_error_once_per_host(launcher: Launcher, error: &Error) -> u8 {
    if !launcher.started_several() || launcher.is_first_on_host {
        return report_error(error);
    }
    // Restore the default action, so that the launcher can end this process without a further message.
    // SAFETY: this installs no handler.
    unsafe { libc::signal(libc::SIGTERM, libc::SIG_DFL) };
    std::thread::sleep(TIME_TO_PRINT);
    error.status()
}
