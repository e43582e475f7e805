//! This module generates man pages and shell completions from a command's definition.

use crate::{Error, Result};
use clap_complete::Shell;
use std::path::Path;

/// Writes `NAME.1`, a page for each subcommand, `NAME.bash`, `_NAME` and `NAME.fish` into `folder`.
pub fn write_manual(command: clap::Command, folder: &Path) -> Result<()> {
    generate(command, folder)
        .map_err(|error| Error::system(format!("cannot write into {}: {error}", folder.display())))
}

fn generate(mut command: clap::Command, folder: &Path) -> std::io::Result<()> {
    let name = command.get_name().to_owned();
    std::fs::create_dir_all(folder)?;
    clap_mangen::generate_to(command.clone(), folder)?;
    for shell in [Shell::Bash, Shell::Zsh, Shell::Fish] {
        clap_complete::generate_to(shell, &mut command, &name, folder)?;
    }
    Ok(())
}
