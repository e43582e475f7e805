//! Starting Farside's benchmarks. It is plumbing for `farside`, xtask and the tests, and promises
//! no stable API.
#![doc(hidden)]

pub mod check;
pub mod doctor;
pub mod drop_ins;
pub mod launch;
pub mod machine;
mod programs;
pub mod run;
pub mod series;
pub mod suite;

pub use programs::{BENCHMARKS, GPU_BACKENDS, GpuBackend, Installation, install_hint};

use std::io::Write;
use std::process::ExitCode;

/// Returns from the function with a usage error, which is written as for `format!`.
#[macro_export]
macro_rules! bail_usage {
    ($($message:tt)*) => { return Err(bench_core::Error::usage(format!($($message)*)).into()) };
}

/// Writes a line to stdout. A reader that has gone, such as `head`, stops nothing.
pub fn say(text: impl std::fmt::Display) {
    let _ = writeln!(std::io::stdout(), "{text}");
}

/// Reads the command line. A mistake is an error of one line; a request for help is served here.
pub fn parse<T: clap::Parser>() -> bench_core::Result<T> {
    use clap::error::ErrorKind::DisplayHelpOnMissingArgumentOrSubcommand as Bare;
    T::try_parse().map_err(|error| match error.use_stderr() && error.kind() != Bare {
        true => bench_core::usage_error(error),
        false => error.exit(),
    })
}

/// Ends the process with a status whose cause has been printed, unless that status is 0.
pub fn exit_unless_0(status: u8) {
    if status != 0 {
        std::process::exit(status.into());
    }
}

/// Prints the error of `outcome`, if it has one, and gives its exit status.
pub fn exit_code(outcome: bench_core::Result<()>) -> ExitCode {
    let Err(error) = outcome else { return ExitCode::SUCCESS };
    let _ = writeln!(std::io::stderr(), "Error: {error}");
    ExitCode::from(error.status())
}
