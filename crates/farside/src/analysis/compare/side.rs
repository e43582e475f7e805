//! One side of a comparison: of each launch, only the headline figures and the set-up are kept.

use crate::analysis::setup::Setup;
use crate::analysis::{input, text};
use bench_core::Result;
use bench_core::results::{Better, CaseRecord, CaseStatus, Results, Value};
use indexmap::IndexMap;
use std::collections::{BTreeMap, HashMap};
use std::hash::{DefaultHasher, Hash, Hasher};
use std::path::Path;

/// The launches of one set-up.
pub struct Side {
    /// `old`, `new`, `A` or `B`.
    pub title: &'static str,
    /// The path or the command that the launches came from.
    pub source: String,
    pub setup: Setup,
    /// For each program, the most launches of one case. Its files may hold different benchmarks.
    pub launches: BTreeMap<String, usize>,
    pub cases: IndexMap<String, Figures>,
}

/// What a case's headline figure is.
#[derive(Clone, PartialEq)]
pub struct Measure {
    pub metric: String,
    pub unit: String,
    pub better: Better,
}

impl Measure {
    /// Overlap may be zero or negative, so fractions are compared by difference, not by ratio.
    pub fn is_fraction(&self) -> bool {
        self.unit == "1"
    }

    /// The figure on the scale where a change adds.
    fn scaled(&self, value: f64) -> Option<f64> {
        // No sum of squares overflows within this range, and no real figure is outside it.
        Some(if self.is_fraction() { value } else { value.ln() })
            .filter(|value| value.abs() < 300.0)
    }

    /// The inverse of `scaled`.
    pub fn unscaled(&self, value: f64) -> f64 {
        if self.is_fraction() { value } else { value.exp() }
    }
}

/// One case over a side's launches.
#[derive(Default)]
pub struct Figures {
    pub benchmark: String,
    /// A list takes a third of a map's memory.
    pub params: Vec<(String, Value)>,
    pub measure: Option<Measure>,
    /// The scaled figure from each launch that has one.
    pub values: Vec<f64>,
    /// Why a launch has none. A failure outranks other reasons.
    pub gap: Option<String>,
    pub failed: bool,
    launches: usize,
}

impl Figures {
    fn add(&mut self, case: CaseRecord) {
        let figure = case.headline_metric().filter(|_| case.status == CaseStatus::Ok);
        let value = figure.and_then(|metric| {
            let measure = Measure {
                metric: case.headline.clone(),
                unit: metric.unit.clone(),
                better: metric.better,
            };
            let first = self.measure.get_or_insert_with(|| measure.clone());
            first.scaled(metric.value).filter(|_| *first == measure)
        });
        self.values.extend(value);
        self.launches += 1;
        if value.is_none() && !self.failed {
            self.failed = case.status == CaseStatus::Failed;
            self.gap = Some(match (case.status, &case.reason) {
                (CaseStatus::Ok, _) => "no usable figure".to_owned(),
                (status, Some(reason)) => format!("{}: {reason}", status.as_str()),
                (status, None) => status.as_str().to_owned(),
            });
        }
        if self.benchmark.is_empty() {
            self.benchmark = case.benchmark().to_owned();
            self.params = case.params.into_iter().collect();
        }
    }
}

impl Side {
    /// A side with no launches yet.
    pub fn new(title: &'static str, source: String) -> Self {
        let (setup, launches, cases) = Default::default();
        Self { title, source, setup, launches, cases }
    }

    /// Reads a file, or a folder's files one at a time.
    pub fn read(title: &'static str, path: &Path) -> Result<Self> {
        let mut side = Self::new(title, path.display().to_string());
        let mut seen = HashMap::new();
        for file in input::Source::find(path)?.files {
            let launch = input::read(&file)?;
            let name = file.display().to_string();
            if let Some(twin) = fingerprint(&launch).and_then(|key| seen.insert(key, name.clone()))
            {
                text::warn(&format!("{name} is a copy of {twin}, and counts as the same launch"));
                continue;
            }
            if !launch.complete {
                let cause = launch.error.as_deref().unwrap_or("it was cut short");
                text::warn(&format!("{name} is from a run that did not complete: {cause}"));
            }
            side.add(launch);
        }
        for (program, libraries) in side.setup.mixed_libraries() {
            text::warn(&format!(
                "{} mixes launches of {program} on {}; keep one set-up in a folder",
                side.source,
                text::abridged(libraries, 3)
            ));
        }
        Ok(side)
    }

    /// Takes in one more launch.
    pub fn add(&mut self, launch: Results) {
        self.setup.add(&launch);
        let launches = self.launches.entry(launch.program).or_default();
        for case in launch.cases {
            let figures = self.cases.entry(case.name.clone()).or_default();
            figures.add(case);
            *launches = figures.launches.max(*launches);
        }
    }
}

/// Equal for copies of one launch, which would pass for launches that agree perfectly.
fn fingerprint(launch: &Results) -> Option<u64> {
    let mut hasher = DefaultHasher::new();
    (launch.started, &launch.command).hash(&mut hasher);
    let figures =
        launch.cases.iter().filter_map(|case| Some((&case.name, case.headline_metric()?)));
    let count =
        figures.map(|(name, metric)| (name, metric.value.to_bits()).hash(&mut hasher)).count();
    (count > 0).then(|| hasher.finish())
}
