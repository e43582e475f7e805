//! This module words the errors that the supervisor reports when a benchmark could not.

use bench_core::{Error, signal_name};

/// A shell reports a death by signal N as this number plus N.
pub const SIGNAL_STATUS_BASE: u8 = 128;

/// The exit status with which a benchmark's watchdog reports a hang.
const TIMED_OUT_STATUS: u8 = 4;

pub(super) fn finalize_error(status: u8) -> Error {
    let message = |verb: &str| {
        format!(
            "measured, then the library {verb} while it was shutting down (status {status}); the \
             results are valid"
        )
    };
    if status == TIMED_OUT_STATUS {
        Error::timed_out(message("hung"))
    } else {
        Error::system(message("crashed"))
    }
}

pub(super) fn no_progress_error(status: u8, launches: usize, consequence: &str) -> Error {
    let message = format!(
        "did not finish (status {status}): {launches} launches in a row died \
         outside any case, and {consequence}; look for the cause in their output"
    );
    if status == TIMED_OUT_STATUS { Error::timed_out(message) } else { Error::system(message) }
}

/// Explains a launcher's exit status. MPICH's launcher exits with the number of the signal itself.
pub(super) fn describe_death(status: u8) -> Error {
    let message = match status {
        TIMED_OUT_STATUS => return Error::timed_out("a rank timed out"),
        9 | 137 => "a rank was killed by SIGKILL, as happens when memory runs out".to_owned(),
        129..160 => {
            format!("a rank was ended by {}", signal_name((status - SIGNAL_STATUS_BASE).into()))
        }
        _ => format!("the launcher ended with status {status}"),
    };
    Error::system(message)
}
