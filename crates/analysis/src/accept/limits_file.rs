//! Reads a file of limits. The TOML form is read here, and the CSV form in `limits_csv`.

use super::limit::{self, COMMENT_FIELDS, Cells, FIELDS, Limit};
use super::limits_csv;
use crate::dataset::FileChecksum;
use crate::output::text;
use bench_core::Error;
use itertools::Itertools;
use results::hosts::parse_hosts;
use std::path::Path;

/// Everything that a file of limits demands.
pub struct Contract {
    pub(super) limits: Vec<Limit>,
    /// The hosts that must each have a result for every limit.
    pub required_hosts: Vec<String>,
    pub checksum: FileChecksum,
}

/// The limits of a file, and the hosts that all of them require.
#[derive(Default)]
struct Demands {
    limits: Vec<Limit>,
    hosts: Vec<String>,
}

impl Contract {
    pub fn read(file: &Path) -> bench_core::Result<Self> {
        let bytes = results::read_bytes(file)?;
        let Demands { limits, hosts } = parse(&results::decode(&bytes), file)
            .map_err(|cause| Error::usage(text::one_line(&cause)).at(file.display()))?;
        Ok(Self { limits, required_hosts: hosts, checksum: FileChecksum::new(file, &bytes) })
    }
}

fn parse(text: &str, file: &Path) -> Result<Demands, String> {
    if results::FileFormat::of(text).is_some() {
        return Err("holds results; name the limits first".to_owned());
    }
    let has_tables = text.lines().any(|line| line.trim_start().starts_with("[["));
    let demands = if has_tables || text::ending(file) == "toml" {
        parse_toml(text)?
    } else {
        Demands { limits: limits_csv::parse(text)?, hosts: Vec::new() }
    };
    if demands.limits.is_empty() {
        return Err("holds no limit; `farside accept --derive RESULTS` prints some".to_owned());
    }
    Ok(demands)
}

fn parse_toml(text: &str) -> Result<Demands, String> {
    let file: toml::Table = text.parse().map_err(|error| text::toml_error(text, &error))?;
    let mut demands = Demands::default();
    let mut switched_on = Vec::new();
    let mut limit_tables = Vec::new();
    for (key, value) in &file {
        let field = limit::field(key);
        match (field.as_str(), value) {
            ("limit" | "limits", toml::Value::Array(tables)) => limit_tables.extend(tables),
            ("hosts", _) => {
                let hosts = parse_hosts(&cell(value)).map_err(|cause| format!("{key}: {cause}"))?;
                demands.hosts.extend(hosts);
            }
            ("network" | "every_pair", _) => {
                let is_on = limit::parse_switch(&cell(value));
                if is_on.map_err(|cause| format!("{key} {cause}"))? {
                    switched_on.push(field);
                }
            }
            (field, _) if FIELDS.contains(&field) || value.is_array() || value.is_table() => {
                return Err(format!("has '{key}', where each limit begins with [[limit]]"));
            }
            // This may be a misspelt `network`, which must not be lost in silence.
            (_, toml::Value::Boolean(_)) => {
                text::warn(&format!("the limits' key '{key}' is not read"))
            }
            // A title or a date may stand at the top.
            _ => {}
        }
    }
    for (index, table) in limit_tables.into_iter().enumerate() {
        let place = format!("limit {}", index + 1);
        demands.limits.push(parse_toml_limit(place, table, &switched_on)?);
    }
    Ok(demands)
}

/// `switched_on` lists the fields that the top of the file sets to true. A limit may set them itself.
fn parse_toml_limit(
    place: String,
    table: &toml::Value,
    switched_on: &[String],
) -> Result<Limit, String> {
    let mut cells = Cells::new();
    for (key, value) in table.as_table().into_iter().flatten() {
        let field = limit::field(key);
        if !FIELDS.contains(&&*field) && !COMMENT_FIELDS.contains(&&*field) {
            return Err(format!("{place}: '{key}' is not one of {}", FIELDS.join(", ")));
        }
        if value.is_array() && field != "hosts" && FIELDS.contains(&&*field) {
            return Err(format!("{place}: {key} takes one value; write a [[limit]] for each"));
        }
        if cells.insert(field.clone(), cell(value)).is_some() {
            return Err(format!("{place} gives {field} twice"));
        }
    }
    for field in switched_on {
        cells.entry(field.clone()).or_insert_with(|| "true".to_owned());
    }
    Limit::new(place, &cells, false)
}

/// A TOML value as the text that a cell of a CSV file would hold.
fn cell(value: &toml::Value) -> String {
    match value {
        toml::Value::String(text) => text.clone(),
        toml::Value::Array(items) => items.iter().map(cell).join(","),
        other => other.to_string(),
    }
}
