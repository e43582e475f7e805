//! This module parses arguments, prints lines and sets the exit status for `farside` and xtask.

use clap::error::ErrorKind;
use std::fmt::Display;
use std::io::{self, Write};
use std::process::ExitCode;

/// Returns from the function with a usage error. The arguments are those of `format!`.
#[macro_export]
macro_rules! bail_usage {
    ($($message:tt)*) => { return Err(bench_core::Error::usage(format!($($message)*)).into()) };
}

/// Writes a line to stdout. Unlike `println!`, it does not panic if the reader has exited.
pub fn print_line(text: impl Display) {
    let _ = writeln!(io::stdout(), "{text}");
}

/// Writes a line to stderr. Unlike `eprintln!`, it does not panic if the reader has exited.
pub fn print_to_stderr(text: impl Display) {
    let _ = writeln!(io::stderr(), "{text}");
}

/// Parses the command line. A mistake becomes an error of one line. A request for help or for the
/// version is answered here, and ends the process.
pub fn parse_arguments<T: clap::Parser>() -> bench_core::Result<T> {
    let error = match T::try_parse() {
        Ok(arguments) => return Ok(arguments),
        Err(error) => error,
    };
    let has_no_arguments = error.kind() == ErrorKind::DisplayHelpOnMissingArgumentOrSubcommand;
    if has_no_arguments || !error.use_stderr() {
        error.exit();
    }
    Err(bench_core::usage_error(error))
}

/// Ends the process with `status`, unless that is 0. The caller has already printed the cause.
pub fn exit_if_nonzero(status: u8) {
    if status != 0 {
        std::process::exit(status.into());
    }
}

/// Prints the error of `outcome`, if it has one, and returns the matching exit status.
pub fn exit_code(outcome: bench_core::Result<()>) -> ExitCode {
    match outcome {
        Ok(()) => ExitCode::SUCCESS,
        Err(error) => {
            print_to_stderr(format!("Error: {error}"));
            ExitCode::from(error.status())
        }
    }
}
