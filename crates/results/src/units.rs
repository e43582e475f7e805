//! This module formats values for people, with three significant digits and a unit.

use crate::vocabulary::Unit;
use std::time::{Duration, UNIX_EPOCH};

/// A unit with an SI prefix. It is chosen to suit one value, and is then used for that value's
/// confidence interval too.
#[derive(Clone, Debug, PartialEq)]
pub struct Scale {
    /// What a value in base units must be multiplied by.
    pub factor: f64,
    /// The unit's name, such as `MB/s`.
    pub unit: String,
}

struct Prefix {
    symbol: &'static str,
    factor: f64,
}

const NO_PREFIX: Prefix = Prefix { symbol: "", factor: 1.0 };
const PERCENT: Prefix = Prefix { symbol: "", factor: 100.0 };

// Each list is ordered from the largest unit to the smallest.
const RATE_PREFIXES: &[Prefix] = &[
    Prefix { symbol: "T", factor: 1e-12 },
    Prefix { symbol: "G", factor: 1e-9 },
    Prefix { symbol: "M", factor: 1e-6 },
    Prefix { symbol: "k", factor: 1e-3 },
    NO_PREFIX,
];
const TIME_PREFIXES: &[Prefix] = &[
    NO_PREFIX,
    Prefix { symbol: "m", factor: 1e3 },
    Prefix { symbol: "u", factor: 1e6 },
    Prefix { symbol: "n", factor: 1e9 },
];

impl Scale {
    /// Chooses the largest unit in which `value` rounds to at least 1.
    pub fn of(value: f64, unit: &Unit) -> Self {
        match unit {
            Unit::Fraction => Self::choose(value, &[PERCENT], "%"),
            Unit::PerSecond => Self::choose(value, RATE_PREFIXES, "/s"),
            Unit::BytesPerSecond => Self::choose(value, RATE_PREFIXES, "B/s"),
            Unit::Bytes => Self::choose(value, RATE_PREFIXES, "B"),
            Unit::Seconds => Self::choose(value, TIME_PREFIXES, "s"),
            Unit::Factor | Unit::Other(_) => Self::choose(value, &[NO_PREFIX], unit.as_str()),
        }
    }

    fn choose(value: f64, prefixes: &[Prefix], base_unit: &str) -> Self {
        const ROUNDS_TO_ONE: f64 = 0.9995;
        let smallest = &prefixes[prefixes.len() - 1];
        let suitable = prefixes.iter().find(|prefix| value.abs() * prefix.factor >= ROUNDS_TO_ONE);
        let prefix = suitable.unwrap_or(smallest);
        Self { factor: prefix.factor, unit: format!("{}{base_unit}", prefix.symbol) }
    }

    /// Formats a value in this unit, without the unit's name.
    pub fn number(&self, value: f64) -> String {
        significant(value * self.factor)
    }
}

/// Formats a value with its unit, such as `34.2 M/s`, `61.0 ns` or `3.10 %`.
pub fn format_value(value: f64, unit: &Unit) -> String {
    let scale = Scale::of(value, unit);
    format!("{} {}", scale.number(value), scale.unit)
}

/// Formats a number with three significant digits and no exponent.
pub fn significant(value: f64) -> String {
    if value == 0.0 || !value.is_finite() {
        return value.abs().to_string();
    }
    let rounded: f64 = format!("{value:.2e}").parse().unwrap_or(value);
    let decimals = (2.0 - rounded.abs().log10().floor()).clamp(0.0, 12.0) as usize;
    format!("{rounded:.decimals$}")
}

/// Formats a size exactly, in the largest binary unit that divides it, such as `4 KiB` or `1000 B`.
pub fn size(bytes: u64) -> String {
    for (shift, unit) in [(40, "TiB"), (30, "GiB"), (20, "MiB"), (10, "KiB")] {
        if bytes != 0 && bytes.trailing_zeros() >= shift {
            return format!("{} {unit}", bytes >> shift);
        }
    }
    format!("{bytes} B")
}

/// Formats seconds since 1970 as a time in UTC, such as `2026-03-31T09:00:00Z`. It returns `None`
/// after the year 9999.
pub fn date(seconds: u64) -> Option<String> {
    const START_OF_YEAR_10000: u64 = 253_402_300_800;
    if seconds >= START_OF_YEAR_10000 {
        return None;
    }
    let time = UNIX_EPOCH + Duration::from_secs(seconds);
    Some(humantime::format_rfc3339_seconds(time).to_string())
}

/// Formats a count with its noun, such as `1 rank` or `2 ranks`.
pub fn plural(count: usize, noun: &str) -> String {
    format!("{count} {noun}{}", if count == 1 { "" } else { "s" })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn values_have_three_digits_and_the_right_unit() {
        for (value, unit, text) in [
            (1_048_576.0 / 1e-3, "B/s", "1.05 GB/s"),
            (34_249_000.0, "1/s", "34.2 M/s"),
            (999_700.0, "1/s", "1.00 M/s"),
            (0.5, "1/s", "0.500 /s"),
            (6.1e-8, "s", "61.0 ns"),
            (9.996e-6, "s", "10.0 us"),
            (-0.031, "1", "-3.10 %"),
            (0.0, "1", "0 %"),
        ] {
            assert_eq!(format_value(value, &unit.to_owned().into()), text);
        }
    }

    #[test]
    fn a_date_is_in_utc_and_ends_at_the_year_9999() {
        assert_eq!([951_868_799, u64::MAX].map(date), [Some("2000-02-29T23:59:59Z".into()), None]);
    }

    #[test]
    fn sizes_are_exact() {
        assert_eq!([0, 1000, 4096, 3 << 20].map(size), ["0 B", "1000 B", "4 KiB", "3 MiB"]);
    }
}
