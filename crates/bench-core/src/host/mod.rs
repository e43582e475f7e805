//! The machine under a rank: its CPUs, its memory, its launcher and its settings.

pub(crate) mod environment;
pub(crate) mod launcher;
pub mod memory;
mod pin;
mod site;

pub(crate) use pin::Pin;
pub use site::Site;

/// The trimmed text of a small system file.
fn read(path: impl AsRef<std::path::Path>) -> Option<String> {
    std::fs::read_to_string(path).ok().map(|text| text.trim().to_owned())
}

/// What follows `key` on the first line that starts with it, in a file such as `/proc/meminfo`.
fn field<'a>(text: &'a str, key: &str) -> Option<&'a str> {
    let rest = text.lines().filter_map(|line| line.strip_prefix(key));
    let mut values = rest.filter(|rest| rest.starts_with([' ', '\t', ':']));
    values.next().map(|rest| rest.trim_start_matches([' ', '\t', ':']).trim_end())
}
