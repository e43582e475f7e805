//! Finds the folders and the crates of the checkout.

use crate::shell;
use anyhow::{Context, Result};
use launch::CommandLine;
use std::env;
use std::path::{Path, PathBuf};

/// The folder of the workspace's manifest.
pub fn root() -> PathBuf {
    // Cargo also sets this variable at run time, and that value is right even if the checkout has moved.
    let start = env::var_os("CARGO_MANIFEST_DIR").unwrap_or(env!("CARGO_MANIFEST_DIR").into());
    let xtask = Path::new(&start).ancestors().find(|folder| folder.ends_with("xtask"));
    xtask.and_then(Path::parent).expect("xtask lies inside the workspace").to_owned()
}

/// The project-local folder for the library or toolkit `name`.
pub fn local(name: &str) -> PathBuf {
    root().join(".farside").join(name)
}

/// The Cargo that started this program.
pub fn cargo_program() -> CommandLine {
    CommandLine::new([env::var_os("CARGO").unwrap_or("cargo".into())])
}

/// A line that runs a subcommand of that Cargo on this workspace.
pub fn cargo(subcommand: &str) -> CommandLine {
    let line = cargo_program().arg(subcommand);
    let inside = env::current_dir().is_ok_and(|folder| folder.starts_with(root()));
    if inside { line } else { line.arg("--manifest-path").arg(root().join("Cargo.toml")) }
}

/// What Cargo knows of the workspace.
#[derive(serde::Deserialize)]
pub struct Metadata {
    pub target_directory: PathBuf,
    pub packages: Vec<Crate>,
}

#[derive(serde::Deserialize)]
pub struct Crate {
    pub name: String,
}

pub fn metadata() -> Result<Metadata> {
    let line = cargo("metadata").with(["--no-deps", "--format-version=1"]);
    let metadata = shell::output(&line).and_then(|json| serde_json::from_str(&json).ok());
    metadata.with_context(|| format!("`{line}` failed; run it to see why"))
}
