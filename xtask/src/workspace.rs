//! The checkout: its folders and its crates.

use crate::shell;
use bench_core::{Error, Result};
use farside::launch::Line;
use serde_json::Value;
use std::path::{Path, PathBuf};

/// The folder of the workspace's manifest.
pub fn root() -> PathBuf {
    // Cargo sets the variable when it runs us too, which stays true if the checkout has moved.
    let xtask = std::env::var_os("CARGO_MANIFEST_DIR").unwrap_or(env!("CARGO_MANIFEST_DIR").into());
    Path::new(&xtask).parent().expect("xtask lies inside the workspace").to_owned()
}

/// The project-local folder for the library or toolkit `name`.
pub fn local(name: &str) -> PathBuf {
    root().join(".farside").join(name)
}

/// The Cargo that started us.
pub fn cargo_program() -> std::ffi::OsString {
    std::env::var_os("CARGO").unwrap_or("cargo".into())
}

/// A line that runs a subcommand of that Cargo on this workspace.
pub fn cargo(subcommand: &str) -> Line {
    let line = Line::new([cargo_program()]).with([subcommand]);
    let inside = std::env::current_dir().is_ok_and(|folder| folder.starts_with(root()));
    if inside { line } else { line.with(["--manifest-path".into(), root().join("Cargo.toml")]) }
}

/// What Cargo knows of the workspace.
pub struct Metadata {
    /// The target folder, wherever the user's settings put it.
    pub target: PathBuf,
    /// Every crate's name.
    pub crates: Vec<String>,
}

impl Metadata {
    /// Asks Cargo.
    pub fn read() -> Result<Self> {
        let line = cargo("metadata").with(["--no-deps", "--format-version=1"]);
        let parse = |json: String| {
            let json: Value = serde_json::from_str(&json).ok()?;
            let names = json["packages"].as_array()?.iter().filter_map(|it| it["name"].as_str());
            let crates = names.map(str::to_owned).collect();
            Some(Self { target: json["target_directory"].as_str()?.into(), crates })
        };
        let metadata = shell::output(&line).and_then(parse);
        metadata.ok_or_else(|| Error::system(format!("`{line}` failed; run it to see why")))
    }
}
