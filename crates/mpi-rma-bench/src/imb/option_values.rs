//! This module defines and parses the values of IMB's options.

use bench_core::parse::{self, Parsed};

/// The value of `-aggregate_mode`.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, clap::ValueEnum)]
#[value(rename_all = "snake_case")]
pub enum AggregateMode {
    /// A synchronisation follows each operation.
    NonAggregate,
    /// One synchronisation follows all the repetitions.
    Aggregate,
}

/// The value of `-iter_policy`.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, clap::ValueEnum)]
#[value(rename_all = "snake_case")]
pub enum IterationPolicy {
    /// The volume limit of `-iter` and the time limit of `-time` reduce the repetitions.
    #[value(alias = "auto")]
    Dynamic,
    /// The repetitions fall with the size, and are a multiple of the ranks.
    MultipleNp,
    /// The repetitions are never reduced.
    Off,
}

/// The value of `-multi`.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum MultiMode {
    /// One group runs, and the other ranks wait.
    OneGroup,
    /// As many groups as possible run at once, and one row summarises them.
    CombinedRow,
    /// As many groups as possible run at once, and each has its own row.
    RowPerGroup,
}

impl MultiMode {
    pub fn parse(text: &str) -> Parsed<Self> {
        match text.parse() {
            Ok(-1) => Ok(Self::OneGroup),
            Ok(0) => Ok(Self::CombinedRow),
            Ok(1) => Ok(Self::RowPerGroup),
            _ => Err("give 0 or 1".into()),
        }
    }
}

/// The value of `-map`.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct RankMap {
    pub ranks_per_host: u64,
    pub hosts: u64,
}

impl RankMap {
    pub fn parse(text: &str) -> Parsed<Self> {
        let numbers = text.split(['x', 'X']).map(parse::positive).collect::<Parsed<Vec<_>>>()?;
        match numbers[..] {
            [ranks_per_host, hosts] => Ok(Self { ranks_per_host, hosts }),
            _ => Err("give two numbers, such as 4x2".into()),
        }
    }

    pub fn covers(self, ranks: usize) -> bool {
        self.ranks_per_host.checked_mul(self.hosts) == Some(ranks as u64)
    }
}

impl std::fmt::Display for RankMap {
    fn fmt(&self, formatter: &mut std::fmt::Formatter) -> std::fmt::Result {
        write!(formatter, "{}x{}", self.ranks_per_host, self.hosts)
    }
}

/// The value of `-msglog`: the base-2 logarithms of the smallest and largest message sizes.
#[derive(Clone, Copy, Debug)]
pub struct SizeExponents {
    pub min: u64,
    pub max: u64,
}

impl SizeExponents {
    pub fn parse(text: &str) -> Parsed<Self> {
        let (min, max) = text.split_once(':').unwrap_or(("0", text));
        let min = parse::whole(min)?;
        let max = parse::whole(max)?;
        if min > max || max > 30 {
            return Err("give exponents of two from 0 to 30, the lower first".into());
        }
        Ok(Self { min, max })
    }
}

/// The value of `-iter`.
#[derive(Clone, Copy, Debug)]
pub struct RepetitionLimits {
    pub repetitions: u64,
    /// The most data that the repetitions of one size move together.
    pub mebibytes: u64,
    pub non_aggregate_repetitions: u64,
}

impl RepetitionLimits {
    pub const DEFAULT: Self =
        Self { repetitions: 1000, mebibytes: 40, non_aggregate_repetitions: 100 };

    pub fn parse(text: &str) -> Parsed<Self> {
        let numbers = text.split(',').map(parse::positive).collect::<Parsed<Vec<_>>>()?;
        match numbers[..] {
            [repetitions] => Ok(Self { repetitions, ..Self::DEFAULT }),
            [repetitions, mebibytes] => Ok(Self { repetitions, mebibytes, ..Self::DEFAULT }),
            [repetitions, mebibytes, non_aggregate_repetitions] => {
                Ok(Self { repetitions, mebibytes, non_aggregate_repetitions })
            }
            _ => Err("give one to three numbers".into()),
        }
    }
}

pub fn parse_positive_number(text: &str) -> Parsed<f64> {
    match text.parse() {
        Ok(number) if number > 0.0 => Ok(number),
        _ => Err("give a positive number".into()),
    }
}

pub fn parse_on_or_off(text: &str) -> Parsed<bool> {
    match text.to_lowercase().as_str() {
        "on" | "1" | "enable" | "yes" | "true" => Ok(true),
        "off" | "0" | "disable" | "no" | "false" => Ok(false),
        _ => Err("give on or off".into()),
    }
}

/// IMB's long options have one hyphen. This gives them the second one that clap needs.
pub fn rewrite_argument(argument: &str) -> Option<String> {
    let name = argument.strip_prefix('-')?;
    if name.len() > 1 && name.starts_with(char::is_alphabetic) {
        return Some(format!("--{name}"));
    }
    None
}
