//! Building a test's own shared library.

use std::path::{Path, PathBuf};
use std::process::Command;

/// Runs `compiler`, which names its sources, to build `library`. Tests may be processes of their
/// own, so the file appears whole or not at all.
pub fn shared_library(library: &Path, mut compiler: Command) -> PathBuf {
    let draft = library.with_extension(std::process::id().to_string());
    let output =
        compiler.args(["-shared", "-fPIC", "-pthread", "-o"]).arg(&draft).output().unwrap();
    assert!(output.status.success(), "{}", String::from_utf8_lossy(&output.stderr));
    std::fs::rename(draft, library).unwrap();
    library.to_owned()
}
