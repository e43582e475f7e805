//! This module defines errors and their exit statuses. An error's type says whether one rank or
//! all ranks know of it, which decides whether the job can end cleanly or must be aborted.

use serde::{Deserialize, Serialize};

/// The outcome of something that one rank does by itself.
pub type Result<T, E = Error> = std::result::Result<T, E>;

/// The outcome of something that all ranks do together.
pub type Collective<T> = Result<T, JobError>;

/// The class of an error, which decides the exit status.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum ErrorKind {
    /// The runtime or the system failed.
    System,
    /// The command line or the launch is wrong, or the run exceeds a limit.
    Usage,
    /// The library cannot run this case. The case is skipped, unless it is the only one.
    Unsupported,
    /// The data check failed.
    WrongData,
    /// The run made no progress for too long.
    TimedOut,
    /// A verdict that was asked for failed.
    Verdict,
}

/// An error that only this rank knows of. Its message is one line that names the cause and the fix.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize, thiserror::Error)]
#[error("{message}")]
pub struct Error {
    pub kind: ErrorKind,
    pub message: String,
}

/// An error that every rank knows of. Only `Team::agree` makes one.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[error(transparent)]
pub struct SharedError(pub(crate) Error);

/// The error of a collective operation.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
pub enum JobError {
    /// The ranks have all made the same collective calls, so the job can continue or end cleanly.
    #[error(transparent)]
    Shared(#[from] SharedError),
    /// The other ranks may be waiting for this one, so the job is aborted.
    #[error(transparent)]
    Local(#[from] Error),
}

impl Error {
    pub fn system(message: impl Into<String>) -> Self {
        Self { kind: ErrorKind::System, message: message.into() }
    }

    pub fn usage(message: impl Into<String>) -> Self {
        Self { kind: ErrorKind::Usage, message: message.into() }
    }

    pub fn unsupported(message: impl Into<String>) -> Self {
        Self { kind: ErrorKind::Unsupported, message: message.into() }
    }

    pub fn wrong_data(message: impl Into<String>) -> Self {
        Self { kind: ErrorKind::WrongData, message: message.into() }
    }

    pub fn timed_out(message: impl Into<String>) -> Self {
        Self { kind: ErrorKind::TimedOut, message: message.into() }
    }

    pub fn verdict(message: impl Into<String>) -> Self {
        Self { kind: ErrorKind::Verdict, message: message.into() }
    }

    /// Prefixes the message with where the error happened, such as a case's name.
    #[must_use]
    pub fn at(self, location: impl std::fmt::Display) -> Self {
        Self { message: format!("{location}: {}", self.message), ..self }
    }

    /// Returns whether something crashed or hung, so that another launch might succeed.
    pub fn is_breakdown(&self) -> bool {
        matches!(self.kind, ErrorKind::System | ErrorKind::TimedOut)
    }

    /// Returns the exit status for this error.
    pub fn status(&self) -> u8 {
        match self.kind {
            ErrorKind::System => 1,
            ErrorKind::Usage | ErrorKind::Unsupported => 2,
            ErrorKind::WrongData => 3,
            ErrorKind::TimedOut => 4,
            ErrorKind::Verdict => 5,
        }
    }
}

impl JobError {
    /// Returns the error, whether it is shared or local.
    pub fn error(&self) -> &Error {
        let (Self::Shared(SharedError(error)) | Self::Local(error)) = self;
        error
    }
}

impl From<results::FileError> for Error {
    fn from(error: results::FileError) -> Self {
        match error {
            results::FileError::Read(..) => Self::usage(error.to_string()),
            results::FileError::Write(..) => Self::system(error.to_string()),
        }
    }
}
