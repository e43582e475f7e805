//! This module prepares the environment for `MPI_Init_thread`, and finds out which network module
//! and libfabric provider a library of the MPICH family chose.
//!
//! No MPI call reports that choice. The libraries print it during start-up if an environment
//! variable asks them to, so this module sets the variable and captures their standard output.

use crate::library;
use libraries::Profile;
use rustix::fs::{MemfdFlags, memfd_create};
use std::env;
use std::fs::File;
use std::io::{Read, Seek};
use std::os::fd::OwnedFd;

/// The first of the two steps that start MPI. `Mpi::init` takes both. Take them separately if
/// something that starts threads, such as a GPU driver, must be initialised before MPI.
pub struct Startup {
    captures_stdout: bool,
}

impl Startup {
    /// Adjusts the environment variables that MPI reads when it starts.
    ///
    /// Changing the environment is safe only while no other thread reads it. So this changes nothing
    /// if the process has more threads than the caller and the harness's watchdog. MPI then still
    /// starts, but its provider is not recorded.
    pub fn prepare() -> Self {
        if !has_at_most_two_threads() {
            return Self { captures_stdout: false };
        }
        let version_text = library::version_text();
        if lacks_pmix_support() {
            // Such an MPICH aborts with an obscure message when it sees a PMIx launcher. If it sees
            // none, it starts as a single rank, and the harness then explains the mismatch.
            for variable in ["PMIX_NAMESPACE", "PMIX_RANK", "PMIX_VERSION"] {
                // SAFETY: the only other thread is the watchdog, which reads no variables.
                unsafe { env::remove_var(variable) };
            }
        }
        let Some(variable) = provider_report_variable(&version_text) else {
            return Self { captures_stdout: false };
        };
        // SAFETY: the only other thread is the watchdog, which reads no variables.
        unsafe { env::set_var(variable, "1") };
        Self { captures_stdout: true }
    }

    /// Runs `init`, which starts MPI. Returns its value and the library's provider, such as `ofi/cxi`
    /// or `ucx`. The libraries report the provider only on rank 0.
    pub(crate) fn run_and_find_provider<T>(self, init: impl FnOnce() -> T) -> (T, Option<String>) {
        let capture = if self.captures_stdout { StdoutCapture::begin() } else { None };
        let value = init();
        let Some(capture) = capture else {
            return (value, None);
        };
        let output = capture.finish();
        // The captured output is dropped, except for warnings and errors.
        for line in output.lines() {
            if ["WARN", "ERROR", "arning"].iter().any(|marker| line.contains(marker)) {
                bench_core::print_to_stderr(format_args!("{line}"));
            }
        }
        (value, parse_provider(&output))
    }
}

fn has_at_most_two_threads() -> bool {
    std::fs::read_dir("/proc/self/task").is_ok_and(|threads| threads.count() <= 2)
}

/// Returns whether this is an MPICH without PMIx that was not started by a PMI launcher either.
fn lacks_pmix_support() -> bool {
    let uses_pmix = library::library().and_then(|library| library.uses_pmix);
    uses_pmix == Some(false) && env::var_os("PMI_RANK").is_none()
}

/// Returns the variable that makes the library print its provider. If the user has set it, the user
/// wants to see that output, so it is not captured.
fn provider_report_variable(version_text: &str) -> Option<&'static str> {
    let variable = Profile::of(&library::short_name(version_text)).summary_variable?;
    let may_use_ofi = library::mpich_device(version_text).is_none_or(|name| name.contains("ofi"));
    if !may_use_ofi || env::var_os(variable).is_some() {
        return None;
    }
    Some(variable)
}

/// Redirects the process's standard output to a file in memory.
struct StdoutCapture {
    file: File,
    original_stdout: OwnedFd,
}

impl StdoutCapture {
    fn begin() -> Option<Self> {
        let file = File::from(memfd_create("mpi-start", MemfdFlags::CLOEXEC).ok()?);
        let original_stdout = rustix::io::fcntl_dupfd_cloexec(std::io::stdout(), 3).ok()?;
        rustix::stdio::dup2_stdout(&file).ok()?;
        Some(Self { file, original_stdout })
    }

    /// Restores the standard output, and returns what was written to it.
    fn finish(mut self) -> String {
        // SAFETY: a null pointer makes `fflush` flush every C stream.
        unsafe { libc::fflush(std::ptr::null_mut()) };
        let _ = rustix::stdio::dup2_stdout(self.original_stdout);
        let mut output = Vec::new();
        if self.file.rewind().is_ok() {
            let _ = self.file.read_to_end(&mut output);
        }
        String::from_utf8_lossy(&output).into_owned()
    }
}

fn parse_provider(output: &str) -> Option<String> {
    if let Some((_, rest)) = output.split_once("libfabric provider:")
        && let Some(provider) = rest.split_whitespace().next()
    {
        return Some(format!("ofi/{provider}"));
    }
    if output.contains("UCX netmod") {
        return Some("ucx".to_owned());
    }
    None
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_provider_is_read_from_the_output_of_each_library() {
        for (output, provider) in [
            (
                "provider: shm, score = 4\nlibfabric provider: sockets - 10.0.0.0/24\n",
                Some("ofi/sockets"),
            ),
            ("[0] MPI startup(): libfabric provider: tcp;ofi_rxm\n", Some("ofi/tcp;ofi_rxm")),
            ("==== UCX netmod Capability ====\n", Some("ucx")),
            ("[0] MPI startup(): library kind: release\n", None),
        ] {
            assert_eq!(parse_provider(output).as_deref(), provider);
        }
    }

    #[test]
    fn the_environment_is_left_alone_while_other_threads_run() {
        let barrier = std::sync::Barrier::new(3);
        std::thread::scope(|scope| {
            scope.spawn(|| barrier.wait());
            scope.spawn(|| barrier.wait());
            let may_change_environment = has_at_most_two_threads();
            let startup = Startup::prepare();
            barrier.wait();
            assert!(!may_change_environment);
            assert!(!startup.captures_stdout);
        });
    }
}
