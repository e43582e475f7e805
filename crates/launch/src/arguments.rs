//! This module finds and removes options among a benchmark's arguments.

use bench_core::OutputFile;
use std::ffi::{OsStr, OsString};
use std::os::unix::ffi::OsStrExt;
use std::path::PathBuf;

/// The values of one option, and all other arguments.
struct Split {
    values: Vec<OsString>,
    others: Vec<OsString>,
}

/// An option's value is the next word, or follows `=` in the same word.
fn split(option: &str, arguments: &[OsString]) -> Split {
    let joined_start = format!("{option}=");
    let mut values = Vec::new();
    let mut others = Vec::new();
    let mut words = arguments.iter();
    while let Some(word) = words.next() {
        if let Some(value) = word.as_bytes().strip_prefix(joined_start.as_bytes()) {
            values.push(OsStr::from_bytes(value).to_owned());
        } else if word == option
            && let Some(value) = words.next()
        {
            values.push(value.clone());
        } else {
            others.push(word.clone());
        }
    }
    Split { values, others }
}

/// The values that `option` has among `arguments`.
pub fn values_of(option: &str, arguments: &[OsString]) -> Vec<OsString> {
    split(option, arguments).values
}

pub fn last_value(option: &str, arguments: &[OsString]) -> Option<OsString> {
    values_of(option, arguments).pop()
}

/// `arguments` without `option` and its values.
pub fn without_option(option: &str, arguments: &[OsString]) -> Vec<OsString> {
    split(option, arguments).others
}

/// Whether `arguments` hold any of `options`, with or without a value.
pub fn has_any(arguments: &[OsString], options: &[&str]) -> bool {
    arguments.iter().any(|word| {
        let word = word.to_string_lossy();
        let name = word.split('=').next().unwrap_or_default();
        options.contains(&name)
    })
}

/// Whether `arguments` choose the benchmark's command `name`, which common options may precede.
pub fn is_command(name: &str, arguments: &[OsString]) -> bool {
    let without_label = without_option("--label", arguments);
    without_option("--output", &without_label).iter().any(|word| word == name)
}

/// The options with which a benchmark prints information about itself and needs no ranks.
pub const INFORMATION_OPTIONS: [&str; 5] = ["-h", "--help", "-V", "--version", "--build-info"];

/// Whether a benchmark with these arguments prints something and measures nothing.
pub fn only_prints(arguments: &[OsString]) -> bool {
    has_any(arguments, &INFORMATION_OPTIONS) || has_any(arguments, &["--list"])
}

/// Whether a benchmark with these arguments writes a JSON or CSV document to stdout.
pub fn prints_document(arguments: &[OsString]) -> bool {
    let is_document = |format: &OsString| {
        format.eq_ignore_ascii_case("json") || format.eq_ignore_ascii_case("csv")
    };
    values_of("--format", arguments).iter().any(is_document)
}

/// The files that a benchmark's `arguments` name with `--output`.
pub fn outputs(arguments: &[OsString]) -> Vec<OutputFile> {
    let paths = values_of("--output", arguments).into_iter().map(PathBuf::from);
    paths.flat_map(OutputFile::named).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn an_option_is_found_in_both_spellings_and_never_by_its_start() {
        let arguments = ["--data", "1", "--datatype=char", "--data=2", "x"].map(OsString::from);
        assert_eq!(values_of("--data", &arguments), ["1", "2"]);
        assert_eq!(without_option("--data", &arguments), ["--datatype=char", "x"]);
        assert!(has_any(&arguments, &["--datatype"]));
        assert!(!has_any(&arguments[2..3], &["--data"]));
    }
}
