//! This module parses the values of OSU's options.

use crate::gpu::MemoryKind;
use bench_core::parse::{self, List, Parsed};
use mpi_runtime::Datatype;

/// The value of `-i` or `-x`: iteration counts that depend on the message size.
#[derive(Clone, Copy, Debug)]
pub struct CountsBySize(&'static [CountRange]);

#[derive(Clone, Copy, Debug)]
struct CountRange {
    largest_size: u64,
    count: u64,
}

impl CountsBySize {
    /// Parses `N`, `SIZE:N:M`, or a list of `SIZE:N`.
    pub fn parse(text: &str, parse_count: fn(&str) -> Parsed<u64>) -> Parsed<Self> {
        let mut ranges = Vec::new();
        let mut add = |largest_size, count| ranges.push(CountRange { largest_size, count });
        for item in text.split(',') {
            // A count with no size gets the size 0, and relies on `for_size` falling back on the
            // last range.
            match item.split(':').collect::<Vec<_>>()[..] {
                [count] if count == text => add(0, parse_count(count)?),
                [size, count] => add(parse::whole(size)?, parse_count(count)?),
                [size, count, count_above] if item == text => {
                    add(parse::whole(size)?, parse_count(count)?);
                    add(0, parse_count(count_above)?);
                }
                _ => return Err(format!("'{text}' is not N, SIZE:N:M or a list of SIZE:N")),
            }
        }
        // The value of an axis must be `Copy`, and this one is needed until the process ends.
        Ok(Self(ranges.leak()))
    }

    /// Returns the count of the first range that includes `size`, or else that of the last range.
    pub fn for_size(self, size: u64) -> Option<u64> {
        let matching = self.0.iter().find(|range| size <= range.largest_size);
        matching.or(self.0.last()).map(|range| range.count)
    }
}

/// Parses the value of `-z`.
pub fn percentiles(text: &str) -> Parsed<&'static [u64]> {
    let percentile = |item: &str| match parse::whole(item)? {
        percent @ 1..=100 => Ok(vec![percent]),
        _ => Err(format!("'{item}' is not a percentile from 1 to 100")),
    };
    Ok(parse::list(text, percentile)?.leak())
}

/// Parses the value of `-T`.
pub fn datatypes(text: &str) -> Parsed<List<Datatype>> {
    parse::list(text, |item| match item.trim().to_lowercase().as_str() {
        "mpi_char" => Ok(vec![Datatype::Char]),
        "mpi_int" => Ok(vec![Datatype::Int32]),
        "mpi_float" => Ok(vec![Datatype::Float]),
        "all" => Ok(vec![Datatype::Char, Datatype::Int32, Datatype::Float]),
        _ => Err(format!(
            "OSU's -T {item} is not supported; use mpi_char, mpi_int, mpi_float or all"
        )),
    })
}

/// Parses the value of `-d`.
pub fn accelerator(text: &str) -> Parsed<MemoryKind> {
    match parse::word(text) {
        Ok(kind) if kind != MemoryKind::Host => Ok(kind),
        _ => Err(format!("OSU's -d {text} is not supported; use cuda, managed or rocm")),
    }
}

/// One of the two letters at the end of OSU's command line.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum BufferLocation {
    Host,
    /// The memory that `-d` names.
    Device,
    Managed,
}

pub fn buffer_location(text: &str) -> Parsed<BufferLocation> {
    match text.to_uppercase().as_str() {
        "H" => Ok(BufferLocation::Host),
        "D" => Ok(BufferLocation::Device),
        "M" | "MH" | "MD" => Ok(BufferLocation::Managed),
        _ => Err(format!("'{text}' is neither an option nor a buffer location (H, D or M)")),
    }
}

/// Rewrites the arguments that clap cannot read. The values of `-z` and `-c` are optional, so OSU
/// takes them only when they are attached to the option, as in `-z50,95`.
pub fn rewrite_argument(argument: &str) -> Option<String> {
    if let Some(list) = argument.strip_prefix("-z")
        && list.starts_with(char::is_numeric)
    {
        return Some(format!("--tail-lat={list}"));
    }
    let log = argument.strip_prefix("-clog").or(argument.strip_prefix("--validation=log"))?;
    Some(format!("--log-of-validation={log}"))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_count_above_a_size_is_refused_inside_a_list_where_it_would_be_ignored() {
        let counts = CountsBySize::parse("8:100:10", parse::whole).unwrap();
        assert_eq!([counts.for_size(8), counts.for_size(16)], [Some(100), Some(10)]);
        assert!(CountsBySize::parse("8:100:10,64:50", parse::whole).is_err());
    }
}
