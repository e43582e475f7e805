//! Downloads Debian's packages and unpacks them into a folder. It installs nothing, needs no root,
//! and leaves the machine's own package lists as they are.

use crate::{files, shell};
use anyhow::{Context, Result, ensure};
use fs_err as fs;
use launch::CommandLine;
use launch::machine::{glob, which};
use std::fs::Permissions;
use std::os::unix::fs::PermissionsExt;
use std::path::Path;
use tempfile::TempDir;

/// Fills `folder` by calling `fill`, unless it exists. The folder gets its name only when it is
/// complete, so an interrupted download is never used.
pub fn provide_folder(
    title: &str,
    folder: &Path,
    no_install: bool,
    fill: impl FnOnce(&Path) -> Result<()>,
) -> Result<()> {
    if folder.is_dir() {
        return Ok(());
    }
    let place = folder.display();
    ensure!(!no_install, "{title} not found in {place}, and --no-install is given");
    ensure!(which("apt-get").is_some(), "this test bed needs Debian's packages, and apt-get");
    eprintln!("Missing: {title}. Unpacking Debian's packages in {place}.");
    let draft = folder.with_extension("partial");
    files::remove_folder(&draft)?;
    fs::create_dir_all(&draft)?;
    fill(&draft)?;
    Ok(fs::rename(&draft, folder)?)
}

/// The packages that the machine's apt sources offer for one architecture.
pub struct Archive {
    /// This holds apt's package lists and its downloads.
    state: TempDir,
    architecture: &'static str,
}

impl Archive {
    /// Fetches the package lists.
    pub fn open(architecture: &'static str) -> Result<Self> {
        let archive = Self { state: tempfile::tempdir()?, architecture };
        // As root, apt downloads under a user of its own, who must be able to enter the folder.
        fs::set_permissions(archive.state.path(), Permissions::from_mode(0o755))?;
        for folder in ["lists/partial", "archives/partial"] {
            fs::create_dir_all(archive.state.path().join(folder))?;
        }
        fs::write(archive.state.path().join("status"), "")?;
        // The update fails if any source is unreachable, even one that is not needed here. If a
        // needed one is, the download reports it.
        if let Err(error) = shell::run_quietly(&archive.apt("apt-get").arg("update")) {
            eprintln!("Warning: {error}");
        }
        Ok(archive)
    }

    /// Makes later downloads leave out the dependencies that this machine has installed.
    pub fn skip_installed_dependencies(&self) -> Result<()> {
        fs::copy("/var/lib/dpkg/status", self.state.path().join("status"))?;
        Ok(())
    }

    /// The package that the metapackage `name` stands for.
    pub fn resolve(&self, name: &str) -> Result<String> {
        let listing = shell::output(&self.apt("apt-cache").with(["depends", name]));
        let listing = listing.unwrap_or_default();
        let first = listing.lines().find_map(|line| line.trim().strip_prefix("Depends: "));
        first.map(str::to_owned).with_context(|| format!("apt has no package {name}"))
    }

    /// Unpacks these packages, without their dependencies.
    pub fn unpack(&self, packages: &[&str], folder: &Path) -> Result<()> {
        // `apt-get download` writes to the working directory.
        let folder_for_apt = self.state.path().join("archives");
        let download = CommandLine::new(["env", "-C"])
            .arg(folder_for_apt)
            .with(self.apt("apt-get").words)
            .arg("download");
        shell::run_quietly(&download.with(packages))?;
        self.unpack_downloads(folder)
    }

    pub fn unpack_with_dependencies(&self, packages: &[&str], folder: &Path) -> Result<()> {
        let options = ["--download-only", "--reinstall", "--yes", "--no-install-recommends"];
        shell::run_quietly(&self.apt("apt-get").arg("install").with(options).with(packages))?;
        self.unpack_downloads(folder)
    }

    fn unpack_downloads(&self, folder: &Path) -> Result<()> {
        fs::create_dir_all(folder)?;
        for package in glob(self.state.path(), "archives/*.deb") {
            let extract = CommandLine::new(["dpkg-deb", "--extract"]).arg(&package).arg(folder);
            shell::output(&extract).with_context(|| format!("`{extract}` failed"))?;
            fs::remove_file(package)?;
        }
        Ok(())
    }

    fn apt(&self, program: &str) -> CommandLine {
        let state = self.state.path().display();
        let settings = [
            format!("Dir::State={state}"),
            format!("Dir::State::status={state}/status"),
            format!("Dir::Cache={state}"),
            format!("APT::Architecture={}", self.architecture),
            format!("APT::Architectures={}", self.architecture),
            "Acquire::Languages=none".to_owned(),
        ];
        // `resolve` reads apt's messages, so they must not be translated.
        let line = CommandLine::new([program]).set("LC_ALL", "C");
        line.with(settings.map(|setting| format!("--option={setting}")))
    }
}
