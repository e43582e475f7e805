//! This module keeps a private copy of stdout, so that what libraries print cannot corrupt JSON or
//! CSV output.

use crate::recovery::process::while_printing;
use crate::{Error, Format, Result};
use std::fs::File;
use std::io::{self, BufWriter, Write};
use std::sync::Arc;

#[derive(Clone)]
pub struct Stdout {
    /// This is `None` once the reader has closed the pipe or a write has failed.
    file: Option<Arc<File>>,
}

impl Stdout {
    /// Duplicates stdout. For JSON and CSV, anything that libraries print then goes to stderr.
    pub fn take(format: Format) -> Result<Self> {
        const FIRST_NONSTANDARD_DESCRIPTOR: i32 = 3;
        let failed = |error| Error::system(format!("cannot use stdout: {error}"));
        let copy = rustix::io::fcntl_dupfd_cloexec(io::stdout(), FIRST_NONSTANDARD_DESCRIPTOR)
            .map_err(failed)?;
        if matches!(format, Format::Json | Format::Csv) {
            rustix::stdio::dup2_stdout(io::stderr()).map_err(failed)?;
        }
        Ok(Self { file: Some(Arc::new(copy.into())) })
    }

    pub fn has_reader(&self) -> bool {
        self.file.is_some()
    }

    /// Writes and flushes. It is not an error if a reader such as `head` has closed the pipe. Any
    /// other failure is reported once, and later writes do nothing.
    pub fn write(&mut self, write: impl FnOnce(&mut dyn Write) -> io::Result<()>) -> Result<()> {
        let Some(file) = self.file.take() else { return Ok(()) };
        let mut out = BufWriter::new(&*file);
        let written = while_printing(|| {
            write(&mut out)?;
            out.flush()
        });
        match written {
            Ok(()) => self.file = Some(file.clone()),
            Err(error) if error.kind() == io::ErrorKind::BrokenPipe => {}
            Err(error) => return Err(Error::system(format!("cannot write to stdout: {error}"))),
        }
        Ok(())
    }
}
