//! Turns the parameters and metrics of cases into words for titles and legends.

use crate::dataset::CaseResults;
use itertools::Itertools;
use results::units::{plural, size};
use results::{MetricName, Value};

/// The parameter `data` counts the words of a GUPS table.
pub const BYTES_PER_TABLE_WORD: u64 = 8;

/// One parameter in words, such as `fence`, `2 threads` or `4 KiB`.
#[derive(Clone, PartialEq, Eq, Hash)]
pub struct Label<'a> {
    pub key: &'a str,
    words: String,
}

impl<'a> Label<'a> {
    pub fn new(key: &'a str, value: &Value) -> Self {
        let words = match (key, value) {
            ("size", &Value::Count(bytes)) => size(bytes),
            ("load_size", &Value::Count(bytes)) => format!("load of {}", size(bytes)),
            ("data", Value::Count(words)) => {
                format!("{} table", size(words.saturating_mul(BYTES_PER_TABLE_WORD)))
            }
            ("threads", &Value::Count(count)) => plural(count as usize, "thread"),
            ("ranks" | "active_ranks", &Value::Count(count)) => plural(count as usize, "rank"),
            ("" | "op" | "sync" | "backend" | "pattern" | "mode" | "memory" | "method", _) => {
                value.to_string()
            }
            _ => format!("{} {value}", key.replace('_', " ")),
        };
        Self { key, words }
    }
}

/// The labels of the parameters in a case's name, apart from those whose keys are in `except`.
pub fn labels<'a>(case: &'a CaseResults, except: &[&str]) -> Vec<Label<'a>> {
    let parameters = &case.name[case.benchmark().len()..];
    let mut labels = Vec::new();
    for part in parameters.split('/').filter(|part| !part.is_empty()) {
        let (key, text) = part.split_once(':').unwrap_or(("", part));
        if except.contains(&key) {
            continue;
        }
        let value_in_name = text.parse().map_or(text.into(), Value::Count);
        let value = case.params.get(key).unwrap_or(&value_in_name);
        labels.push(Label::new(key, value));
    }
    labels
}

pub fn describe<'a>(labels: impl IntoIterator<Item = &'a Label<'a>>) -> String {
    labels.into_iter().map(|label| &label.words).join(", ")
}

pub fn metric_title(name: &MetricName) -> String {
    name.as_str().replace('_', " ")
}

/// Divides the labels of the lines or bars of one chart. The caption states once what they have in
/// common, and the legend states only the rest.
pub struct ChartLabels {
    pub common: String,
    /// For each line or bar, the labels that not all others have.
    pub distinct: Vec<String>,
}

impl ChartLabels {
    pub fn new(lines: &[Vec<Label>]) -> Self {
        let is_common = |label: &Label| lines.iter().all(|line| line.contains(label));
        let common = describe(lines[0].iter().filter(|label| is_common(label)));
        let mut distinct = Vec::new();
        for line in lines {
            distinct.push(describe(line.iter().filter(|label| !is_common(label))));
        }
        Self { common, distinct }
    }
}
