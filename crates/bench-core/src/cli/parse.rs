//! One reading of sizes, counts, lists and times, for use as clap value parsers.
//!
//! Errors do not repeat the whole argument, because clap quotes it.

use crate::limits;
use clap::ValueEnum;
use itertools::Itertools;
use std::{collections::HashSet, hash::Hash, time::Duration};

/// The values of a comma list, in the order given and without repeats.
pub type List<T> = Vec<T>;

pub type Parsed<T> = Result<T, String>;

/// A whole number from 0: `4096`, `4k`, `4KiB`, `1.5M`, `1e6`, `1_000_000`.
pub fn whole(text: &str) -> Parsed<u64> {
    let text = text.trim();
    let lower = text.to_ascii_lowercase();
    let digits = lower.trim_end_matches(|c: char| c.is_ascii_alphabetic());
    let (digits, suffix) = (digits.trim_end(), &lower[digits.len()..]);
    let malformed = || format!("'{text}' is not a number such as 8, 4k, 1MiB or 1e6");
    let prefix = ["k", "m", "g", "t"].iter().position(|prefix| suffix.starts_with(prefix));
    let power = prefix.map_or(0, |index| index as u32 + 1);
    match &suffix[usize::from(prefix.is_some())..] {
        "b" if prefix.is_some() => {
            let decimal = scaled(digits, 1000u64.pow(power)).ok_or_else(malformed)?;
            let decimal = decimal.map_err(|cause| format!("'{text}' {cause}"))?;
            let prefix = suffix[..1].to_ascii_uppercase();
            return Err(format!("'{text}' is ambiguous; write {digits}{prefix}iB or {decimal}"));
        }
        "" | "b" => {}
        "i" | "ib" if prefix.is_some() => {}
        _ => return Err(malformed()),
    }
    if digits.starts_with('-') {
        return Err(format!("'{text}' is negative"));
    }
    let value = scaled(digits, 1024u64.pow(power)).ok_or_else(malformed)?;
    value.map_err(|cause| format!("'{text}' {cause}"))
}

/// Multiplies a decimal such as `1.5e3` by `factor`, exactly. `None` if it is not a decimal.
fn scaled(decimal: &str, factor: u64) -> Option<Result<u64, &'static str>> {
    const TOO_LARGE: &str = "is beyond the 64-bit limit of 18446744073709551615";
    let (mantissa, exponent) = decimal.split_once('e').unwrap_or((decimal, "0"));
    let exponent: i16 = exponent.parse().ok()?;
    let (integer, fraction) = mantissa.split_once('.').unwrap_or((mantissa, ""));
    let is_digits = |group: &str| !group.is_empty() && group.bytes().all(|b| b.is_ascii_digit());
    if !integer.split('_').all(is_digits) || !(fraction.is_empty() || is_digits(fraction)) {
        return None;
    }
    let shift = i64::from(exponent) - fraction.len() as i64;
    let exact = || {
        let digits: u128 = (integer.replace('_', "") + fraction).parse().map_err(|_| TOO_LARGE)?;
        let value = digits.checked_mul(factor.into()).ok_or(TOO_LARGE)?;
        let ten_to_shift = 10u128.checked_pow(shift.unsigned_abs().min(64) as u32);
        let value = match ten_to_shift {
            _ if value == 0 => 0,
            _ if shift >= 0 => ten_to_shift.and_then(|p| value.checked_mul(p)).ok_or(TOO_LARGE)?,
            Some(divisor) if value.is_multiple_of(divisor) => value / divisor,
            _ => return Err("is not a whole number"),
        };
        u64::try_from(value).map_err(|_| TOO_LARGE)
    };
    Some(exact())
}

/// A size or count from 1, spelt as for [`whole`].
pub fn positive(text: &str) -> Parsed<u64> {
    match whole(text)? {
        0 => Err("it must be at least 1".to_owned()),
        value => Ok(value),
    }
}

/// Sizes or counts from 1: `8,24,4k`, `1:1M` (doubling), `1:1M:x4`, `64M:70M:+2M`.
pub fn numbers(text: &str) -> Parsed<List<u64>> {
    numbers_by(text, positive)
}

/// The same from 0, which doubles to 1.
pub fn wholes(text: &str) -> Parsed<List<u64>> {
    numbers_by(text, whole)
}

fn numbers_by(text: &str, number: fn(&str) -> Parsed<u64>) -> Parsed<List<u64>> {
    list(text, |item| {
        // In `1,024` the comma was meant to group digits.
        if item.len() == 3 && item.starts_with('0') && item.bytes().all(|b| b.is_ascii_digit()) {
            return Err("a comma separates values; group digits with _ or not at all".to_owned());
        }
        match item.split(':').map(str::trim).collect::<Vec<_>>()[..] {
            [one] => Ok(vec![number(one)?]),
            [first, last] => range(number(first)?, number(last)?, Step::Times(2)),
            [first, last, step] => range(number(first)?, number(last)?, Step::parse(step)?),
            _ => Err(format!("'{item}' is not a range such as 1:1M or 64M:70M:+2M")),
        }
    })
}

/// How a range advances.
#[derive(Clone, Copy, Debug)]
pub enum Step {
    /// By multiplying; the factor is at least 2.
    Times(u64),
    /// By adding; the amount is at least 1.
    Plus(u64),
}

impl Step {
    fn parse(text: &str) -> Parsed<Self> {
        if let Some(amount) = text.strip_prefix('+') {
            return positive(amount).map(Self::Plus);
        }
        match text.strip_prefix(['x', 'X', '*']).map(positive).transpose()? {
            Some(factor @ 2..) => Ok(Self::Times(factor)),
            _ => Err(format!("the step '{text}' must be +N, or xN with N from 2")),
        }
    }
}

/// The values from `first` that do not pass `last`.
pub fn range(first: u64, last: u64, step: Step) -> Parsed<Vec<u64>> {
    if first > last {
        return Err(format!("the range starts at {first}, above its end at {last}"));
    }
    if let Step::Plus(amount) = step {
        within_case_limit(u128::from((last - first) / amount.max(1)) + 1)?;
    }
    let next = |&value: &u64| {
        let next = match step {
            Step::Times(factor) => value.checked_mul(factor).map(|next| next.max(1)),
            Step::Plus(amount) => value.checked_add(amount),
        };
        next.filter(|&next| next > value && next <= last)
    };
    Ok(std::iter::successors(Some(first), next).collect())
}

fn within_case_limit(values: u128) -> Parsed<()> {
    if values > limits::CASES as u128 {
        return Err(format!(
            "that is {values} values, and a run has at most {} cases",
            limits::CASES
        ));
    }
    Ok(())
}

/// A comma list, each of whose items `expand` turns into values.
pub fn list<T: Clone + Eq + Hash>(
    text: &str,
    expand: impl Fn(&str) -> Parsed<Vec<T>>,
) -> Parsed<List<T>> {
    let (mut seen, mut values) = (HashSet::new(), Vec::new());
    for item in text.split(',').map(str::trim) {
        if item.is_empty() {
            return Err("the list has an empty item".to_owned());
        }
        values.extend(expand(item)?.into_iter().filter(|value| seen.insert(value.clone())));
        within_case_limit(values.len() as u128)?;
    }
    Ok(values)
}

/// Thread counts, spelt as for [`numbers`].
pub fn threads(text: &str) -> Parsed<List<usize>> {
    let within_limit = |&count: &u64| match usize::try_from(count) {
        Ok(count @ ..=limits::THREADS) => Ok(count),
        _ => Err(format!("{count} threads is over the limit of {} a rank", limits::THREADS)),
    };
    numbers(text)?.iter().map(within_limit).collect()
}

pub fn samples(text: &str) -> Parsed<u64> {
    match positive(text)? {
        count @ ..=limits::SAMPLES => Ok(count),
        count => Err(format!("{count} samples is over the limit of {} a case", limits::SAMPLES)),
    }
}

/// CPU numbers as Linux lists them: `0,2,8-11`.
pub fn cpus(text: &str) -> Parsed<List<usize>> {
    let cpu = |text: &str| {
        text.trim().parse::<u16>().map_err(|_| format!("'{text}' is not a CPU number such as 3"))
    };
    list(text, |item| {
        let (first, last) = item.split_once(['-', ':']).unwrap_or((item, item));
        let cpus = range(cpu(first)?.into(), cpu(last)?.into(), Step::Plus(1))?;
        Ok(cpus.into_iter().map(|cpu| cpu as usize).collect())
    })
}

/// One of an enum's words, in either case, with `-` or `_`.
pub fn word<T: ValueEnum>(text: &str) -> Parsed<T> {
    let text = text.trim();
    let spellings = [text.replace('-', "_"), text.replace('_', "-")];
    spellings.iter().find_map(|text| T::from_str(text, true).ok()).ok_or_else(|| {
        format!("'{text}' is not one of {}", T::value_variants().iter().map(word_of).join(", "))
    })
}

/// A comma list of an enum's words.
pub fn words<T: ValueEnum + Eq + Hash>(text: &str) -> Parsed<List<T>> {
    list(text, |item| Ok(vec![word(item)?]))
}

pub fn word_of<T: ValueEnum>(value: &T) -> String {
    value.to_possible_value().map(|word| word.get_name().to_owned()).unwrap_or_default()
}

/// A time above zero: `500ms`, `5s`, `2m`, `1h`. A bare number is seconds.
pub fn time(text: &str) -> Parsed<Duration> {
    const YEAR: f64 = 365.0 * 86_400.0;
    let malformed = || format!("'{text}' is not a time such as 500ms, 5s or 2m");
    let lower = text.trim().to_lowercase();
    let number = lower.trim_end_matches(char::is_alphabetic);
    let unit = match &lower[number.len()..] {
        "us" | "µs" => 1e-6,
        "ms" => 1e-3,
        "" | "s" | "sec" => 1.0,
        "m" | "min" => 60.0,
        "h" => 3600.0,
        _ => return Err(malformed()),
    };
    let seconds = unit * number.trim().replace('_', "").parse::<f64>().map_err(|_| malformed())?;
    if !(1e-6..=YEAR).contains(&seconds) {
        return Err(format!("'{text}' is not between 1us and a year"));
    }
    Ok(Duration::from_secs_f64(seconds))
}

/// A percentage from 0 to 100, with or without `%`, as a fraction.
pub fn percent(text: &str) -> Parsed<f64> {
    match text.trim().trim_end_matches('%').trim_end().parse::<f64>() {
        Ok(percent @ 0.0..=100.0) => Ok(percent.abs() / 100.0),
        _ => Err(format!("'{text}' is not a percentage from 0 to 100")),
    }
}
