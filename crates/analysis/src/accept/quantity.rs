//! A number with its unit, as people type it or a spreadsheet saves it.

use itertools::Itertools;
use results::Unit;

/// A value in base units.
#[derive(Clone, Debug, PartialEq)]
pub struct Quantity {
    pub value: f64,
    /// None for a bare number.
    pub unit: Option<Unit>,
}

impl Quantity {
    /// Where `may_group_by_points`, as in a file with semicolons, 1.500 may mean 1500.
    pub fn parse(text: &str, may_group_by_points: bool) -> Result<Self, String> {
        let text = text.trim().replace('\u{2212}', "-");
        let is_numeric =
            |c: char| c.is_ascii_digit() || c.is_whitespace() || ".,'’_+-eE".contains(c);
        let plain = text.replace(" 1/s", "/s");
        let (digits, unit) = plain.split_at(plain.find(|c| !is_numeric(c)).unwrap_or(plain.len()));
        let parse = || {
            let (value, (factor, unit)) =
                (number(digits.trim(), may_group_by_points)?, scale(unit)?);
            // Through decimal digits, so that 5 us is the 5e-6 of a result file to the last bit.
            let value =
                format!("{:.14e}", value * factor).parse().ok().filter(|it: &f64| it.is_finite());
            Ok(Self { value: value.ok_or("is too large")?, unit })
        };
        parse().map_err(|cause: String| format!("'{text}' {cause}"))
    }

    /// Its value for a metric in `unit`, if it can be one.
    pub fn in_unit(&self, unit: &Unit) -> Result<f64, String> {
        let is_ratio = |unit: &Unit| matches!(unit, Unit::Fraction | Unit::Factor | Unit::Other(_));
        let fits = match &self.unit {
            // A bare 80 may be meant as a percentage.
            None => is_ratio(unit) && (*unit != Unit::Fraction || self.value.abs() <= 1.0),
            Some(own) => own == unit || is_ratio(own) && is_ratio(unit),
        };
        if fits {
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

fn number(text: &str, may_group_by_points: bool) -> Result<f64, String> {
    let unreadable = || "does not begin with a number, as 20 GB/s does".to_owned();
    let (text, exponent) = text.split_at(text.find(['e', 'E']).unwrap_or(text.len()));
    let marks = text.matches([',', '.']).collect_vec();
    let decimal = marks.last().filter(|last| marks.iter().counts()[last] == 1);
    let (whole, fraction) = decimal.and_then(|mark| text.rsplit_once(mark)).unwrap_or((text, ""));
    let groups = whole.split(|c: char| !c.is_ascii_digit() && c != '-' && c != '+').collect_vec();
    if groups[1..].iter().any(|group| group.len() != 3) {
        return Err(unreadable());
    }
    let may_group = decimal.is_some_and(|mark| *mark == "," || may_group_by_points);
    if may_group
        && exponent.is_empty()
        && fraction.len() == 3
        && (1..=3).contains(&whole.len())
        && whole != "0"
    {
        let decimal = format!("{whole}.{fraction}0");
        return Err(format!(
            "may have a decimal mark or a mark for thousands; write {decimal} or {whole}{fraction}"
        ));
    }
    format!("{}.{fraction}{exponent}", groups.concat()).parse().map_err(|_| unreadable())
}

/// What a unit multiplies by, and its base unit.
fn scale(text: &str) -> Result<(f64, Option<Unit>), String> {
    let text = text.replace(char::is_whitespace, "");
    let lower = text.to_lowercase().replace(['µ', 'μ'], "u").replace("sec", "s");
    let large = |prefix: &str| {
        let decimal = ["", "k", "m", "g", "t"].iter().position(|it| *it == prefix);
        let binary = ["", "ki", "mi", "gi", "ti"].iter().position(|it| *it == prefix);
        decimal
            .map(|power| 1e3_f64.powi(power as i32))
            .or(binary.map(|power| 1024_f64.powi(power as i32)))
    };
    let multiple = |endings: &[&str]| endings.iter().find_map(|it| large(lower.strip_suffix(it)?));
    let rates =
        ["/s", "op/s", "ops/s", "ops", "msg/s", "msgs/s", "messages/s", "up/s", "ups", "updates/s"];
    // Only its letter case tells a bit from a byte, and people and spreadsheets change that.
    let is_doubtful = text.contains('b') && lower.ends_with("b/s") && !lower.ends_with("ib/s")
        || text.contains('B') && lower.ends_with("bps");
    let (factor, unit) = if lower.is_empty() {
        return Ok((1.0, None));
    } else if is_doubtful {
        return Err(
            "may be bits or bytes; write GB/s or MB/s for bytes, Gbit/s or Mbit/s for bits".into(),
        );
    } else if let Some(power) = ["s", "ms", "us", "ns"].iter().position(|it| *it == lower) {
        (1e-3_f64.powi(power as i32), Unit::Seconds)
    } else if let Some(factor) = multiple(&["b/s", "byte/s", "bytes/s"]) {
        (factor, Unit::BytesPerSecond)
    } else if let Some(factor) = multiple(&["bit/s", "bits/s", "bps"]) {
        (factor / 8.0, Unit::BytesPerSecond)
    } else if let Some(factor) = multiple(&rates) {
        (factor, Unit::PerSecond)
    } else if lower == "%" {
        (0.01, Unit::Fraction)
    } else if lower == "x" || lower == "×" {
        (1.0, Unit::Factor)
    } else if lower.contains(char::REPLACEMENT_CHARACTER) {
        return Err(
            "has a letter that is not UTF-8; save the file as UTF-8, or write us for microseconds"
                .into(),
        );
    } else {
        return Err(
            "has no unit that is known, such as ns, us, ms, MB/s, GiB/s, Gbit/s, M/s, % or x"
                .into(),
        );
    };
    Ok((factor, Some(unit)))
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
                    Quantity::parse(text, false).and_then(|it| it.in_unit(&unit)),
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
            let error =
                Quantity::parse(text, true).and_then(|it| it.in_unit(&Unit::BytesPerSecond));
            assert!(error.as_ref().is_err_and(|it| it.contains(cause)), "{text}: {error:?}");
        }
    }
}
