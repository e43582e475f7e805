//! Which network module and libfabric provider an MPI of MPICH's family chose.
//!
//! No call tells. The libraries print it while they start, if a variable asks them to.

use crate::library;
use libraries::Profile;
use rustix::fs::{MemfdFlags, memfd_create};
use std::io::{Read, Seek};
use std::{env, fs::File};

/// Runs `start`, which starts MPI, and gives what it chose, such as `ofi/cxi` or `ucx`. Only rank 0
/// is told.
pub(crate) fn overhear<T>(start: impl FnOnce() -> T) -> (T, Option<String>) {
    let text = library::version_text();
    let has_ofi = library::device(&text).is_none_or(|device| device.contains("ofi"));
    let variable = Profile::of(&library::name(&text)).summary_variable;
    // What the user asked to see is left alone.
    let Some(variable) = variable.filter(|name| has_ofi && env::var_os(name).is_none()) else {
        return (start(), None);
    };
    // SAFETY: no library has started. The only other thread is the watchdog, which reads no variables.
    unsafe { env::set_var(variable, "1") };
    let redirect = || {
        let heard = File::from(memfd_create("mpi-start", MemfdFlags::CLOEXEC).ok()?);
        let stdout = rustix::io::fcntl_dupfd_cloexec(std::io::stdout(), 3).ok()?;
        rustix::stdio::dup2_stdout(&heard).ok().map(|()| (heard, stdout))
    };
    let Some((mut heard, stdout)) = redirect() else {
        return (start(), None);
    };
    let (started, mut bytes) = (start(), Vec::new());
    // SAFETY: a null stream stands for all of them.
    unsafe { libc::fflush(std::ptr::null_mut()) };
    _ = rustix::stdio::dup2_stdout(stdout);
    _ = heard.rewind().and_then(|()| heard.read_to_end(&mut bytes));
    let said = String::from_utf8_lossy(&bytes);
    let is_trouble = |line: &&str| ["WARN", "ERROR", "arning"].iter().any(|it| line.contains(it));
    said.lines().filter(is_trouble).for_each(|line| bench_core::say(format_args!("{line}")));
    (started, chosen(&said))
}

fn chosen(said: &str) -> Option<String> {
    let provider =
        said.split_once("libfabric provider:").and_then(|it| it.1.split_whitespace().next());
    provider.map(|it| format!("ofi/{it}")).or(said.contains("UCX netmod").then(|| "ucx".to_owned()))
}

#[cfg(test)]
mod tests {
    #[test]
    fn the_provider_is_read_from_each_librarys_words() {
        for (said, chosen) in [
            (
                "provider: shm, score = 4\nlibfabric provider: sockets - 10.0.0.0/24\n",
                Some("ofi/sockets"),
            ),
            ("[0] MPI startup(): libfabric provider: tcp;ofi_rxm\n", Some("ofi/tcp;ofi_rxm")),
            ("==== UCX netmod Capability ====\n", Some("ucx")),
            ("[0] MPI startup(): library kind: release\n", None),
        ] {
            assert_eq!(super::chosen(said).as_deref(), chosen);
        }
    }
}
