//! A case as data: its name, its parameters, and what it asks of the driver.

use crate::Warning;
use crate::parse::word_of;
use crate::results::{CaseRecord, Value};

/// What a case's samples mean.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Figure {
    /// Operations a second; bandwidth too, if bytes moved.
    MessageRate,
    /// Bytes a second; the message rate too.
    Bandwidth,
    /// The time one worker takes for one operation; the message rate too.
    Latency,
    /// The time for two operations, one each way; half of it is `latency`.
    RoundTrip,
    /// Updates a second.
    UpdateRate,
    /// See [`crate::overlap`].
    Overlap,
}

impl Figure {
    /// The name of the main metric.
    pub fn headline(self) -> &'static str {
        match self {
            Self::MessageRate => "message_rate",
            Self::Bandwidth => "bandwidth",
            Self::Latency => "latency",
            Self::RoundTrip => "round_trip",
            Self::UpdateRate => "update_rate",
            Self::Overlap => "overlap",
        }
    }
}

#[derive(Clone, Debug)]
struct Parameter {
    key: &'static str,
    value: Value,
    role: Role,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
enum Role {
    Axis,
    Changed,
    AtDefault,
}

/// The description of one case. Parameters are added by method; the rest is set directly.
#[derive(Clone, Debug)]
pub struct Spec {
    /// The start of the name, such as `mpi-rma/rate`.
    pub benchmark: &'static str,
    /// What the samples mean.
    pub figure: Figure,
    /// What moves the data.
    pub backend: &'static str,
    /// What every format must say about the back end.
    pub note: Option<&'static str>,
    /// Pinned CPU threads on each rank, the main thread included.
    pub threads: usize,
    /// Iterations in a batch; `None` lets the driver choose.
    pub iterations: Option<u64>,
    /// Iterations of warm-up; `None` lets the driver choose.
    pub warmup: Option<u64>,
    /// Seconds that one iteration may take in the first batch, before any has been timed.
    pub slowest_iteration: f64,
    /// Bytes of host memory that one rank allocates.
    pub memory: u64,
    /// How much of `memory` lies in shared memory that the host's other ranks map too.
    pub shared_memory: u64,
    /// Why the case cannot run, where that is known in advance.
    pub skip: Option<String>,
    /// An earlier case's name and a factor: `efficiency` is this case's headline rate over that
    /// case's times the factor.
    pub baseline: Option<(String, f64)>,
    /// Pairs of ranks that are measured at once but recorded apart, each as a case whose `round`
    /// axis gives way to `a` and `b`. A pair's sample adds up all timings of its two ranks.
    pub pairs: Vec<[usize; 2]>,
    /// Metrics or details from the workload's findings that the default table shows as well.
    pub shown: &'static [&'static str],
    /// Warnings known in advance.
    pub warnings: Vec<Warning>,
    parameters: Vec<Parameter>,
}

impl Spec {
    /// A one-thread case with no parameters yet.
    pub fn new(benchmark: &'static str, figure: Figure, backend: &'static str) -> Self {
        Self {
            benchmark,
            figure,
            backend,
            note: None,
            threads: 1,
            iterations: None,
            warmup: None,
            slowest_iteration: 1e-3,
            memory: 0,
            shared_memory: 0,
            skip: None,
            baseline: None,
            pairs: Vec::new(),
            shown: &[],
            warnings: Vec::new(),
            parameters: Vec::new(),
        }
    }

    /// Adds a main axis, which is always in the name. A released benchmark gains no more of these.
    #[must_use]
    pub fn axis(mut self, key: &'static str, value: impl Into<Value>) -> Self {
        self.parameters.push(Parameter { key, value: value.into(), role: Role::Axis });
        self
    }

    /// Adds a parameter that is in the name only when it differs from its default.
    #[must_use]
    pub fn param<V: Into<Value>>(mut self, key: &'static str, value: V, default: V) -> Self {
        let value = value.into();
        let role = if value == default.into() { Role::AtDefault } else { Role::Changed };
        self.parameters.push(Parameter { key, value, role });
        self
    }

    /// [`Self::param`] for one of an option's words.
    #[must_use]
    pub fn word<T: clap::ValueEnum>(self, key: &'static str, value: T, default: T) -> Self {
        self.param(key, word_of(&value), word_of(&default))
    }

    /// The axes in order, then the changed parameters alphabetically.
    pub fn name(&self) -> String {
        let with_role = |role| self.parameters.iter().filter(move |p| p.role == role);
        let mut changed: Vec<_> = with_role(Role::Changed).collect();
        changed.sort_by_key(|parameter| parameter.key);
        let parts = with_role(Role::Axis).chain(changed).map(|p| format!("/{}:{}", p.key, p.value));
        std::iter::once(self.benchmark.to_owned()).chain(parts).collect()
    }

    /// Every parameter, in the order it was added.
    pub(crate) fn parameters(&self) -> impl Iterator<Item = (&'static str, &Value)> {
        self.parameters.iter().map(|parameter| (parameter.key, &parameter.value))
    }

    /// The records that this case will fill: one, or one for each pair.
    pub fn blank_records(&self) -> Vec<CaseRecord> {
        if self.pairs.is_empty() {
            return vec![self.blank_record()];
        }
        let mut shared = Self { pairs: Vec::new(), ..self.clone() };
        let round = shared.parameters.iter().position(|parameter| parameter.key == "round");
        let after = shared.parameters.split_off(round.unwrap_or(shared.parameters.len()));
        let record = |&[a, b]: &[usize; 2]| {
            let mut spec = shared.clone().axis("a", a).axis("b", b);
            spec.parameters.extend(after.iter().skip(1).cloned());
            spec.blank_record()
        };
        self.pairs.iter().map(record).collect()
    }

    fn blank_record(&self) -> CaseRecord {
        CaseRecord {
            name: self.name(),
            params: self.parameters().map(|(key, value)| (key.to_owned(), value.clone())).collect(),
            backend: self.backend.to_owned(),
            note: self.note.map(str::to_owned),
            headline: self.figure.headline().to_owned(),
            warnings: self.warnings.clone(),
            ..CaseRecord::default()
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_name_has_the_axes_then_the_changed_parameters_alphabetically() {
        let spec = Spec::new("x/rate", Figure::MessageRate, "mpi")
            .axis("op", "put")
            .param("window_size", 8u64, 64)
            .param("target", "idle", "idle")
            .param("pairs", 2u64, 1)
            .axis("size", 8u64);
        assert_eq!(spec.name(), "x/rate/op:put/size:8/pairs:2/window_size:8");
        let record = &spec.blank_records()[0];
        assert_eq!((record.benchmark(), record.params.len()), ("x/rate", 5));
    }

    #[test]
    fn pairs_replace_the_round() {
        let mut spec =
            Spec::new("x/links", Figure::Latency, "mpi").axis("round", 3u64).axis("size", 8u64);
        spec.pairs = vec![[0, 3], [1, 2]];
        let names: Vec<_> = spec.blank_records().into_iter().map(|record| record.name).collect();
        assert_eq!(names, ["x/links/a:0/b:3/size:8", "x/links/a:1/b:2/size:8"]);
    }
}
