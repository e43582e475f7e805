//! All that the cases of a run may depend on. It is the same on every rank.

use crate::{Error, Format, Options, Result};
use results::Warning;
use std::{any::Any, collections::HashMap, sync::Arc};

/// A value whose type only its axis knows.
pub type AnyValue = Arc<dyn Any + Send + Sync>;

/// A command line, and the job that is to run it.
#[derive(Clone, Debug, Default)]
pub struct Request {
    /// The original's name that the program was started under.
    pub drop_in: Option<&'static str>,
    pub options: Options,
    pub job: Job,
    /// The list that was given for each axis, by its key.
    pub(crate) given: HashMap<&'static str, AnyValue>,
}

/// The launched ranks.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Job {
    /// A benchmark must make cases for any number; its `Ranks` refuse the wrong ones.
    pub ranks: usize,
    /// How many threads every rank can run without sharing a CPU; at least 1.
    pub cpus: usize,
    /// Whether some ranks have not even one CPU of their own.
    pub is_crowded: bool,
    pub backend: Backend,
}

/// What moves the data.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Backend {
    pub name: &'static str,
    /// What every format must say about it.
    pub note: Option<&'static str>,
    /// Free bytes on its GPU, where defaults depend on that.
    pub device_memory: Option<u64>,
    /// Bytes of host memory for each rank, where the tables are sized to them.
    pub host_memory: Option<u64>,
    /// Why only a rank's main thread can use it, if that is so.
    pub no_threads: Option<&'static str>,
    /// What `auto` passed over, and why.
    pub warnings: Vec<Warning>,
}

impl Backend {
    pub fn named(name: &'static str) -> Self {
        Self { name, ..Self::default() }
    }
}

impl Request {
    pub fn format(&self) -> Format {
        let default = if self.drop_in.is_some() { Format::Classic } else { Format::Table };
        self.options.format.unwrap_or(default)
    }

    /// The back end that was named, which must be one of `known`. `None` means `auto`.
    pub fn backend_among(&self, known: &[&'static str]) -> Result<Option<&'static str>> {
        let name = self.options.backend.as_deref().unwrap_or("auto").trim().to_lowercase();
        match known.iter().copied().find(|&known| known == name) {
            None if name != "auto" => Err(Error::usage(format!(
                "--backend '{name}' is not one of auto, {}",
                known.join(", ")
            ))),
            found => Ok(found),
        }
    }

    /// For a benchmark that has only one.
    pub fn only_backend(&self, name: &'static str) -> Result<Backend> {
        self.backend_among(&[name]).map(|_| Backend::named(name))
    }
}
