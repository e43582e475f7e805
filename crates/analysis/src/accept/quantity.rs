//! Reads a number with its unit, as people type it or as a spreadsheet saves it.

use itertools::Itertools;
use results::Unit;

/// A value in base units.
#[derive(Clone, Debug, PartialEq)]
pub struct Quantity {
    pub value: f64,
    /// It is `None` for a number without a unit.
    pub unit: Option<Unit>,
}

impl Quantity {
    /// If `point_may_group_thousands`, as in a CSV file with semicolons, then 1.500 may mean 1500.
    pub fn parse(text: &str, point_may_group_thousands: bool) -> Result<Self, String> {
        const MINUS_SIGN: char = '\u{2212}';
        let text = text.trim().replace(MINUS_SIGN, "-");
        let quantity = Self::parse_trimmed(&text, point_may_group_thousands);
        quantity.map_err(|cause| format!("'{text}' {cause}"))
    }

    fn parse_trimmed(text: &str, point_may_group_thousands: bool) -> Result<Self, String> {
        let text = text.replace(" 1/s", "/s");
        let is_part_of_number = |character: char| {
            character.is_ascii_digit()
                || character.is_whitespace()
                || ".,'’_+-eE".contains(character)
        };
        let unit_start = text.find(|character| !is_part_of_number(character));
        let (number, unit) = text.split_at(unit_start.unwrap_or(text.len()));
        let number = parse_number(number.trim(), point_may_group_thousands)?;
        let Multiple { factor, unit } = parse_unit(unit)?;
        // Rounding to 15 digits makes 5 us exactly equal to the 5e-6 in a result file.
        match format!("{:.14e}", number * factor).parse::<f64>() {
            Ok(value) if value.is_finite() => Ok(Self { value, unit }),
            _ => Err("is too large".to_owned()),
        }
    }

    /// The value as a bound on a metric in `unit`. It is an error if the units do not match.
    pub fn in_unit(&self, unit: &Unit) -> Result<f64, String> {
        let is_ratio = |unit: &Unit| matches!(unit, Unit::Fraction | Unit::Factor | Unit::Other(_));
        let matches = match &self.unit {
            // An 80 without a unit may be meant as a percentage, so it is refused.
            None if *unit == Unit::Fraction => self.value.abs() <= 1.0,
            None => is_ratio(unit),
            Some(own) => own == unit || (is_ratio(own) && is_ratio(unit)),
        };
        if matches {
            return Ok(self.value);
        }
        let example = match unit {
            Unit::Seconds => "5 us",
            Unit::BytesPerSecond => "20 GB/s",
            Unit::PerSecond => "30 M/s",
            Unit::Fraction => "80%",
            _ => "1.5x",
        };
        Err(format!("needs a unit as in {example}"))
    }
}

/// Reads a number with a decimal point or comma, and with any separator between its thousands.
fn parse_number(text: &str, point_may_group_thousands: bool) -> Result<f64, String> {
    let not_a_number = || "does not begin with a number, as 20 GB/s does".to_owned();
    let (mantissa, exponent) = text.split_at(text.find(['e', 'E']).unwrap_or(text.len()));
    let decimal_mark = decimal_mark(mantissa);
    let parts = decimal_mark.and_then(|mark| mantissa.rsplit_once(mark));
    let (whole, fraction) = parts.unwrap_or((mantissa, ""));
    let is_separator = |character: char| !character.is_ascii_digit() && !"+-".contains(character);
    let groups = whole.split(is_separator).collect_vec();
    if groups[1..].iter().any(|group| group.len() != 3) {
        return Err(not_a_number());
    }

    let mark_may_group = decimal_mark.is_some_and(|mark| mark == ',' || point_may_group_thousands);
    let looks_like_thousands =
        fraction.len() == 3 && (1..=3).contains(&whole.len()) && whole != "0";
    if mark_may_group && looks_like_thousands && exponent.is_empty() {
        return Err(format!(
            "may have a decimal mark or a mark for thousands; write {whole}.{fraction}0 or \
             {whole}{fraction}"
        ));
    }
    format!("{}.{fraction}{exponent}", groups.concat()).parse().map_err(|_| not_a_number())
}

/// The last point or comma, if it occurs only once. One that occurs again separates thousands.
fn decimal_mark(mantissa: &str) -> Option<char> {
    let last = mantissa.chars().rfind(|character| matches!(character, ',' | '.'))?;
    if mantissa.matches(last).count() == 1 { Some(last) } else { None }
}

/// A unit as a multiple of a base unit. For example, `us` is 1e-6 seconds.
struct Multiple {
    factor: f64,
    unit: Option<Unit>,
}

const SECONDS: [(&str, f64); 4] = [("s", 1.0), ("ms", 1e-3), ("us", 1e-6), ("ns", 1e-9)];
const BYTE_RATES: [&str; 3] = ["b/s", "byte/s", "bytes/s"];
const BIT_RATES: [&str; 3] = ["bit/s", "bits/s", "bps"];
const OPERATION_RATES: [&str; 10] =
    ["/s", "op/s", "ops/s", "ops", "msg/s", "msgs/s", "messages/s", "up/s", "ups", "updates/s"];

fn parse_unit(text: &str) -> Result<Multiple, String> {
    let text = text.replace(char::is_whitespace, "");
    let name = text.to_lowercase().replace(['µ', 'μ'], "u").replace("sec", "s");
    if name.is_empty() {
        return Ok(Multiple { factor: 1.0, unit: None });
    }
    // Only the letter case tells a bit from a byte, and both people and spreadsheets change it.
    let may_mean_bytes = text.contains('b') && name.ends_with("b/s") && !name.ends_with("ib/s");
    let may_mean_bits = text.contains('B') && name.ends_with("bps");
    if may_mean_bytes || may_mean_bits {
        let cause = "may be bits or bytes; write GB/s or MB/s for bytes, Gbit/s or Mbit/s for bits";
        return Err(cause.to_owned());
    }
    if let Some((factor, unit)) = known_unit(&name) {
        return Ok(Multiple { factor, unit: Some(unit) });
    }
    let cause = if name.contains(char::REPLACEMENT_CHARACTER) {
        "has a letter that is not UTF-8; save the file as UTF-8, or write us for microseconds"
    } else {
        "has no unit that is known, such as ns, us, ms, MB/s, GiB/s, Gbit/s, M/s, % or x"
    };
    Err(cause.to_owned())
}

/// The factor and the base unit of a unit's name in lower case.
fn known_unit(name: &str) -> Option<(f64, Unit)> {
    let factor_before = |suffixes: &[&str]| {
        suffixes.iter().find_map(|suffix| prefix_factor(name.strip_suffix(suffix)?))
    };
    if let Some((_, factor)) = SECONDS.iter().find(|(unit, _)| *unit == name) {
        Some((*factor, Unit::Seconds))
    } else if let Some(factor) = factor_before(&BYTE_RATES) {
        Some((factor, Unit::BytesPerSecond))
    } else if let Some(factor) = factor_before(&BIT_RATES) {
        Some((factor / 8.0, Unit::BytesPerSecond))
    } else if let Some(factor) = factor_before(&OPERATION_RATES) {
        Some((factor, Unit::PerSecond))
    } else if name == "%" {
        Some((0.01, Unit::Fraction))
    } else if name == "x" || name == "×" {
        Some((1.0, Unit::Factor))
    } else {
        None
    }
}

/// The factor of a decimal or binary prefix in lower case, such as `m` for mega or `gi` for gibi.
fn prefix_factor(prefix: &str) -> Option<f64> {
    if let Some(power) = ["", "k", "m", "g", "t"].iter().position(|known| *known == prefix) {
        return Some(1e3_f64.powi(power as i32));
    }
    let power = ["", "ki", "mi", "gi", "ti"].iter().position(|known| *known == prefix)?;
    Some(1024_f64.powi(power as i32))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_spelling_has_its_value() {
        for (texts, value, unit) in [
            (
                "5 us|5us|5 µs|5 μs|5 US|5 ΜS|5 usec|0,005 ms|5000 ns|5 000 NS|5e-6 s|5,0E-06 s",
                5e-6,
                Unit::Seconds,
            ),
            (
                "2.5 GB/s|2,5 GB/S|2,500.0 MB/s|2.500,0 MB/s|2'500 MB/sec|20 Gbit/s|20Gbps|2,500,000 kB/s",
                2.5e9,
                Unit::BytesPerSecond,
            ),
            ("1 GiB/s|1024 mib/s", 1_073_741_824.0, Unit::BytesPerSecond),
            ("30 M/s|30 Mops/s|30 M msg/s|0.03 GUPS|3e7 1/s|30_000_000/s", 3e7, Unit::PerSecond),
            ("80%|80 %|0.8|0,8", 0.8, Unit::Fraction),
            ("1.5x|1.500|150%", 1.5, Unit::Factor),
        ] {
            for text in texts.split('|') {
                assert_eq!(
                    Quantity::parse(text, false).and_then(|quantity| quantity.in_unit(&unit)),
                    Ok(value),
                    "{text}"
                );
            }
        }
    }

    #[test]
    fn what_could_be_read_in_two_ways_is_refused_with_the_cause() {
        for (text, cause) in [
            ("1,500 MB/s", "write 1.5000 or 1500"),
            ("1.500 MB/s", "write 1.5000 or 1500"),
            ("20 gb/s", "bits or bytes"),
            ("20 GBps", "bits or bytes"),
            ("5 \u{fffd}s", "not UTF-8"),
            ("20 GB", "no unit that is known"),
            ("1 5 GB/s", "does not begin with a number"),
            ("fast", "does not begin with a number"),
            ("1e999 GB/s", "too large"),
            ("20", "needs a unit as in 20 GB/s"),
            ("20 us", "needs a unit as in 20 GB/s"),
        ] {
            let error = Quantity::parse(text, true)
                .and_then(|quantity| quantity.in_unit(&Unit::BytesPerSecond));
            assert!(error.as_ref().is_err_and(|error| error.contains(cause)), "{text}: {error:?}");
        }
    }
}
