//! Our own stdout, kept apart from what libraries print.

use crate::{Error, Format, Result, recovery::process::printing};
use std::fs::File;
use std::io::{self, BufWriter, Write};
use std::sync::Arc;

/// `None` once the reader has left or a write has failed.
#[derive(Clone)]
pub struct Stdout(Option<Arc<File>>);

impl Stdout {
    /// Under JSON and CSV, whatever libraries print from now on goes to stderr.
    pub fn take(format: Format) -> Result<Self> {
        let take = || {
            let ours = rustix::io::fcntl_dupfd_cloexec(io::stdout(), 3)?;
            if matches!(format, Format::Json | Format::Csv) {
                rustix::stdio::dup2_stdout(io::stderr())?;
            }
            rustix::io::Result::Ok(Self(Some(Arc::new(ours.into()))))
        };
        take().map_err(|error| Error::system(format!("cannot use stdout: {error}")))
    }

    pub fn has_reader(&self) -> bool {
        self.0.is_some()
    }

    /// A reader such as `head` may leave; that is no error. Any other failure is reported once.
    pub fn write(&mut self, write: impl FnOnce(&mut dyn Write) -> io::Result<()>) -> Result<()> {
        let Some(file) = self.0.take() else { return Ok(()) };
        let mut out = BufWriter::new(&*file);
        match printing(|| write(&mut out).and_then(|()| out.flush())) {
            Ok(()) => self.0 = Some(file.clone()),
            Err(error) if error.kind() == io::ErrorKind::BrokenPipe => {}
            Err(error) => return Err(Error::system(format!("cannot write to stdout: {error}"))),
        }
        Ok(())
    }
}
