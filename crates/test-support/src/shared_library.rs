//! Builds a shared library for a test.

use std::path::{Path, PathBuf};
use std::process::Command;

/// Runs `compiler`, which names its sources, to build `library`. Tests in other processes may load
/// the file at any time, so it gets its name only once it is complete.
pub fn shared_library(library: &Path, mut compiler: Command) -> PathBuf {
    let draft = library.with_extension(std::process::id().to_string());
    let output =
        compiler.args(["-shared", "-fPIC", "-pthread", "-o"]).arg(&draft).output().unwrap();
    assert!(output.status.success(), "{}", String::from_utf8_lossy(&output.stderr));
    std::fs::rename(draft, library).unwrap();
    library.to_owned()
}
