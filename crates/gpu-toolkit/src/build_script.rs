//! This module holds the helpers that Farside's build scripts share.

use std::path::PathBuf;
use std::process::Command;

/// The error is a message for the user that names the cause and the fix.
pub type Result<T> = std::result::Result<T, String>;

/// Fails the build if `result` is an error. Cargo then shows the message without a backtrace.
pub fn report(result: Result<()>) {
    if let Err(message) = result {
        for line in message.lines() {
            println!("cargo::error={line}");
        }
    }
}

/// Reads an environment variable that configures the build. An empty value counts as unset.
pub fn variable(name: &str) -> Option<String> {
    let is_in_build_script = std::env::var_os("CARGO_CFG_TARGET_ARCH").is_some();
    if is_in_build_script {
        println!("cargo::rerun-if-env-changed={name}");
    }
    std::env::var(name).ok().filter(|value| !value.is_empty())
}

pub fn out_dir() -> PathBuf {
    std::env::var_os("OUT_DIR").expect("cargo sets OUT_DIR").into()
}

/// Runs a compiler, and returns its standard output followed by its standard error.
pub fn run(command: &mut Command) -> Result<String> {
    let program = command.get_program().display().to_string();
    let output = command.output().map_err(|error| format!("cannot run {program}: {error}"))?;
    let printed = String::from_utf8_lossy(&[output.stdout, output.stderr].concat()).into_owned();
    if !output.status.success() {
        return Err(format!("{program} failed:\n{printed}"));
    }
    Ok(printed)
}
