//! Finds the GPU toolkits for Farside's build scripts, and promises no stable API.
//!
//! A user's own toolkit comes first, then the one that `cargo xtask setup` put in `.farside/`.
#![doc(hidden)]

mod architectures;
mod search;

pub use architectures::{cuda_architectures, hip_architectures};
pub use search::{Cuda, Nccl, Search};

use std::process::Command;

/// A result whose error is one line that names its remedy.
pub type Result<T> = std::result::Result<T, String>;

/// Fails the build with the one line of `result`'s error, rather than a panic's text.
pub fn report(result: Result<()>) {
    if let Err(message) = result {
        for line in message.lines() {
            println!("cargo::error={line}");
        }
    }
}

/// A variable that steers the build; an empty one counts as unset.
pub fn variable(name: &str) -> Option<String> {
    // Only a build script has this variable, and only its output is read by Cargo.
    if std::env::var_os("CARGO_CFG_TARGET_ARCH").is_some() {
        println!("cargo::rerun-if-env-changed={name}");
    }
    std::env::var(name).ok().filter(|value| !value.is_empty())
}

/// Runs a compiler and returns all that it printed.
pub fn run(command: &mut Command) -> Result<String> {
    let program = command.get_program().display().to_string();
    let output = command.output().map_err(|error| format!("cannot run {program}: {error}"))?;
    let printed = String::from_utf8_lossy(&[output.stdout, output.stderr].concat()).into_owned();
    if output.status.success() { Ok(printed) } else { Err(format!("{program} failed:\n{printed}")) }
}
