//! Man pages and shell completions, made from a command's definition.

use crate::{Error, Result};
use clap_complete::Shell;
use std::path::Path;

/// Writes `NAME.1`, a page for each subcommand, `NAME.bash`, `_NAME` and `NAME.fish` into `folder`.
pub fn write_manual(mut command: clap::Command, folder: &Path) -> Result<()> {
    let name = command.get_name().to_owned();
    let mut write = || {
        std::fs::create_dir_all(folder)?;
        clap_mangen::generate_to(command.clone(), folder)?;
        for shell in [Shell::Bash, Shell::Zsh, Shell::Fish] {
            clap_complete::generate_to(shell, &mut command, &name, folder)?;
        }
        std::io::Result::Ok(())
    };
    write()
        .map_err(|error| Error::system(format!("cannot write into {}: {error}", folder.display())))
}
