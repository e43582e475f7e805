//! Parameters and metrics as people say them.

use crate::dataset::CaseResults;
use itertools::Itertools;
use results::units::{plural, size};
use results::{MetricName, Value};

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
            ("data", Value::Count(words)) => format!("{} table", size(words.saturating_mul(8))),
            ("threads", &Value::Count(count)) => plural(count as usize, "thread"),
            ("ranks" | "active_ranks", &Value::Count(count)) => plural(count as usize, "rank"),
            ("" | "op" | "sync" | "backend" | "pattern" | "mode" | "memory", _) => {
                value.to_string()
            }
            _ => format!("{} {value}", key.replace('_', " ")),
        };
        Self { key, words }
    }
}

/// The parameters that tell a case from others, but for `except`. Its name says which they are.
pub fn labels<'a>(case: &'a CaseResults, except: &[&str]) -> Vec<Label<'a>> {
    let parts = case.name[case.benchmark().len()..].split('/').filter(|part| !part.is_empty());
    let labels = parts.map(|part| {
        let (key, text) = part.split_once(':').unwrap_or(("", part));
        Label::new(
            key,
            case.params.get(key).unwrap_or(&text.parse().map_or(text.into(), Value::Count)),
        )
    });
    labels.filter(|label| !except.contains(&label.key)).collect()
}

pub fn describe<'a>(labels: impl IntoIterator<Item = &'a Label<'a>>) -> String {
    labels.into_iter().map(|label| &label.words).join(", ")
}

pub fn metric_title(name: &MetricName) -> String {
    name.as_str().replace('_', " ")
}
