//! This module collects the stdout and stderr of launches in a file.

use std::fmt::Display;
use std::fs::File;
use std::io::{self, Read, Seek, SeekFrom, Write};
use std::path::Path;
use std::process::Command;
use std::rc::Rc;

/// A file that takes the output of launches in place of the terminal. Clones share the file.
#[derive(Clone)]
pub struct Transcript(Rc<File>);

impl Transcript {
    /// A file without a name, which disappears when the last clone is dropped.
    pub fn temporary() -> io::Result<Self> {
        Ok(Self(Rc::new(tempfile::tempfile()?)))
    }

    /// Opens the file at `path` for appending, and creates it if it does not exist.
    pub fn append_to(path: &Path) -> io::Result<Self> {
        let file = File::options().read(true).append(true).create(true).open(path)?;
        Ok(Self(Rc::new(file)))
    }

    /// Adds a line. A failure to write is ignored, because the results do not depend on this file.
    pub fn write_line(&self, text: impl Display) {
        let _ = self.file().write_all(format!("{text}\n").as_bytes());
    }

    pub(super) fn file(&self) -> &File {
        &self.0
    }

    /// Sends the stdout and stderr of `command` to this file.
    pub(super) fn capture(&self, command: &mut Command) -> io::Result<()> {
        command.stdout(self.file().try_clone()?);
        command.stderr(self.file().try_clone()?);
        Ok(())
    }

    /// The offset at which the next output will start.
    pub(super) fn end_offset(&self) -> u64 {
        self.file().metadata().map_or(0, |metadata| metadata.len())
    }

    /// Everything that was written from `offset` on, as far as it can be read.
    pub(super) fn text_from(&self, offset: u64) -> String {
        let mut file = self.file();
        let mut bytes = Vec::new();
        if file.seek(SeekFrom::Start(offset)).is_ok() {
            let _ = file.read_to_end(&mut bytes);
        }
        String::from_utf8_lossy(&bytes).into_owned()
    }
}
