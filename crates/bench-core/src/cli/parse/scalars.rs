//! This module parses single values: whole numbers with binary suffixes, words, times and
//! percentages.

use crate::limits;
use clap::ValueEnum;
use itertools::Itertools;
use std::time::Duration;

/// A parsed value, or a message that says what is wrong with the text.
pub type Parsed<T> = Result<T, String>;

/// Why a text does not stand for a `u64`.
enum NumberError {
    Malformed,
    Negative,
    Fractional,
    TooLarge,
}

impl NumberError {
    fn message(self, text: &str) -> String {
        match self {
            Self::Malformed => format!("'{text}' is not a number such as 8, 4k, 1MiB or 1e6"),
            Self::Negative => format!("'{text}' is negative"),
            Self::Fractional => format!("'{text}' is not a whole number"),
            Self::TooLarge => format!("'{text}' is beyond the 64-bit limit of {}", u64::MAX),
        }
    }
}

/// Parses a whole number from 0, such as `4096`, `4k`, `4KiB`, `1.5M`, `1e6` or `1_000_000`.
pub fn whole(text: &str) -> Parsed<u64> {
    let text = text.trim();
    let explain = |error: NumberError| error.message(text);
    let lowercase = text.to_ascii_lowercase();
    let before_suffix = lowercase.trim_end_matches(|letter: char| letter.is_ascii_alphabetic());
    let suffix = &lowercase[before_suffix.len()..];
    let digits = before_suffix.trim_end();

    let prefix_index = ["k", "m", "g", "t"].iter().position(|prefix| suffix.starts_with(prefix));
    let power = prefix_index.map_or(0, |index| index as u32 + 1);
    let has_prefix = prefix_index.is_some();
    let unit = if has_prefix { &suffix[1..] } else { suffix };
    match unit {
        // A suffix such as MB could mean a power of 1000 or of 1024.
        "b" if has_prefix => {
            let decimal = multiply_exactly(digits, 1000u64.pow(power)).map_err(explain)?;
            let prefix = suffix[..1].to_ascii_uppercase();
            return Err(format!("'{text}' is ambiguous; write {digits}{prefix}iB or {decimal}"));
        }
        "" | "b" => {}
        "i" | "ib" if has_prefix => {}
        _ => return Err(explain(NumberError::Malformed)),
    }
    if digits.starts_with('-') {
        return Err(explain(NumberError::Negative));
    }
    multiply_exactly(digits, 1024u64.pow(power)).map_err(explain)
}

/// Multiplies a decimal such as `1.5e3` by `factor` in integer arithmetic, so nothing is rounded.
fn multiply_exactly(decimal: &str, factor: u64) -> Result<u64, NumberError> {
    let (mantissa, exponent) = decimal.split_once('e').unwrap_or((decimal, "0"));
    let exponent: i16 = exponent.parse().map_err(|_| NumberError::Malformed)?;
    let (integer, fraction) = mantissa.split_once('.').unwrap_or((mantissa, ""));
    let is_fraction_valid = fraction.is_empty() || is_digits(fraction);
    if !integer.split('_').all(is_digits) || !is_fraction_valid {
        return Err(NumberError::Malformed);
    }

    let all_digits = integer.replace('_', "") + fraction;
    let significand: u128 = all_digits.parse().map_err(|_| NumberError::TooLarge)?;
    let product = significand.checked_mul(factor.into()).ok_or(NumberError::TooLarge)?;
    if product == 0 {
        return Ok(0);
    }
    let exponent = i64::from(exponent) - fraction.len() as i64;
    let power_of_ten = 10u128.checked_pow(exponent.unsigned_abs().min(64) as u32);
    let value = if exponent >= 0 {
        power_of_ten.and_then(|power| product.checked_mul(power)).ok_or(NumberError::TooLarge)?
    } else {
        match power_of_ten {
            Some(divisor) if product.is_multiple_of(divisor) => product / divisor,
            _ => return Err(NumberError::Fractional),
        }
    };
    u64::try_from(value).map_err(|_| NumberError::TooLarge)
}

pub fn is_digits(text: &str) -> bool {
    !text.is_empty() && text.bytes().all(|byte| byte.is_ascii_digit())
}

/// Parses a size or count from 1, written as for [`whole`].
pub fn positive(text: &str) -> Parsed<u64> {
    match whole(text)? {
        0 => Err("it must be at least 1".to_owned()),
        value => Ok(value),
    }
}

/// Parses a number of samples.
pub fn samples(text: &str) -> Parsed<u64> {
    let count = positive(text)?;
    if count > limits::SAMPLES {
        return Err(format!("{count} samples is over the limit of {} per case", limits::SAMPLES));
    }
    Ok(count)
}

/// Parses the name of one of an enum's values. Case is ignored, and `-` is the same as `_`.
pub fn word<T: ValueEnum>(text: &str) -> Parsed<T> {
    let text = text.trim();
    for spelling in [text.replace('-', "_"), text.replace('_', "-")] {
        if let Ok(value) = T::from_str(&spelling, true) {
            return Ok(value);
        }
    }
    let choices = T::value_variants().iter().map(word_of).join(", ");
    Err(format!("'{text}' is not one of {choices}"))
}

/// Does what [`word`] does, for values that are not the variants of one enum. Their names have
/// underscores.
pub fn one_of<T: Copy>(text: &str, values: &[T], name_of: fn(T) -> String) -> Parsed<T> {
    let text = text.trim();
    let spelling = text.to_lowercase().replace('-', "_");
    let found = values.iter().copied().find(|&value| name_of(value) == spelling);
    found.ok_or_else(|| {
        format!("'{text}' is not one of {}", values.iter().copied().map(name_of).join(", "))
    })
}

/// Returns the name that an enum's value has on the command line.
pub fn word_of<T: ValueEnum>(value: &T) -> String {
    value.to_possible_value().map(|word| word.get_name().to_owned()).unwrap_or_default()
}

/// Parses a time above zero, such as `500ms`, `5s`, `2m` or `1h`. A bare number means seconds.
pub fn time(text: &str) -> Parsed<Duration> {
    const SECONDS_PER_YEAR: f64 = 365.0 * 86_400.0;
    let malformed = || format!("'{text}' is not a time such as 500ms, 5s or 2m");
    let lowercase = text.trim().to_lowercase();
    let digits = lowercase.trim_end_matches(char::is_alphabetic);
    let seconds_per_unit = match &lowercase[digits.len()..] {
        "us" | "µs" => 1e-6,
        "ms" => 1e-3,
        "" | "s" | "sec" => 1.0,
        "m" | "min" => 60.0,
        "h" => 3600.0,
        _ => return Err(malformed()),
    };
    let number: f64 = digits.trim().replace('_', "").parse().map_err(|_| malformed())?;
    let seconds = number * seconds_per_unit;
    if !(1e-6..=SECONDS_PER_YEAR).contains(&seconds) {
        return Err(format!("'{text}' is not between 1us and a year"));
    }
    Ok(Duration::from_secs_f64(seconds))
}

/// Parses a percentage from 0 to 100, with or without `%`, and returns it as a fraction.
pub fn percent(text: &str) -> Parsed<f64> {
    match text.trim().trim_end_matches('%').trim_end().parse::<f64>() {
        // `abs` turns -0 into 0.
        Ok(percent @ 0.0..=100.0) => Ok(percent.abs() / 100.0),
        _ => Err(format!("'{text}' is not a percentage from 0 to 100")),
    }
}
