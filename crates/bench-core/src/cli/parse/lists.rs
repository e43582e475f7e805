//! This module parses comma-separated lists, whose items can be ranges.

use super::scalars::{Parsed, is_digits, positive, whole, word};
use crate::limits;
use clap::ValueEnum;
use std::collections::HashSet;
use std::hash::Hash;

/// The values of a list, in the order given and without repeats. The alias also keeps clap's derive
/// macro from treating a field of this type as an option that can be repeated.
pub type List<T> = Vec<T>;

/// Parses a comma-separated list. `expand` turns each item into one or more values.
pub fn list<T: Clone + Eq + Hash>(
    text: &str,
    expand: impl Fn(&str) -> Parsed<Vec<T>>,
) -> Parsed<List<T>> {
    let mut seen = HashSet::new();
    let mut values = Vec::new();
    for item in text.split(',').map(str::trim) {
        if item.is_empty() {
            return Err("the list has an empty item".to_owned());
        }
        for value in expand(item)? {
            if seen.insert(value.clone()) {
                values.push(value);
            }
        }
        check_value_count(values.len() as u128)?;
    }
    Ok(values)
}

fn check_value_count(count: u128) -> Parsed<()> {
    let limit = limits::CASES;
    if count > limit as u128 {
        return Err(format!("that is {count} values, and a run has at most {limit} cases"));
    }
    Ok(())
}

/// Parses a list of the names of an enum's values.
pub fn words<T: ValueEnum + Eq + Hash>(text: &str) -> Parsed<List<T>> {
    list(text, |item| Ok(vec![word(item)?]))
}

/// Parses sizes or counts from 1, such as `8,24,4k`, `1:1M` (doubling), `1:1M:x4` or `64M:70M:+2M`.
pub fn numbers(text: &str) -> Parsed<List<u64>> {
    list(text, |item| number_or_range(item, positive))
}

/// Parses the same lists as [`numbers`], but allows 0. In a range that multiplies, 1 follows 0.
pub fn wholes(text: &str) -> Parsed<List<u64>> {
    list(text, |item| number_or_range(item, whole))
}

fn number_or_range(item: &str, number: fn(&str) -> Parsed<u64>) -> Parsed<Vec<u64>> {
    // Someone who writes `1,024` means one number, and must not get the two values 1 and 24.
    if item.len() == 3 && item.starts_with('0') && is_digits(item) {
        return Err("a comma separates values; group digits with _ or not at all".to_owned());
    }
    let parts: Vec<_> = item.split(':').map(str::trim).collect();
    match parts[..] {
        [value] => Ok(vec![number(value)?]),
        [first, last] => range(number(first)?, number(last)?, Step::Times(2)),
        [first, last, step] => range(number(first)?, number(last)?, Step::parse(step)?),
        _ => Err(format!("'{item}' is not a range such as 1:1M or 64M:70M:+2M")),
    }
}

/// How a range gets from one value to the next.
#[derive(Clone, Copy, Debug)]
pub enum Step {
    /// It multiplies by this factor, which is at least 2.
    Times(u64),
    /// It adds this amount, which is at least 1.
    Plus(u64),
}

impl Step {
    fn parse(text: &str) -> Parsed<Self> {
        if let Some(amount) = text.strip_prefix('+') {
            return Ok(Self::Plus(positive(amount)?));
        }
        if let Some(factor) = text.strip_prefix(['x', 'X', '*']) {
            let factor = positive(factor)?;
            if factor >= 2 {
                return Ok(Self::Times(factor));
            }
        }
        Err(format!("the step '{text}' must be +N, or xN where N is at least 2"))
    }

    /// Returns the value after `value`, or `None` if that overflows.
    fn apply(self, value: u64) -> Option<u64> {
        match self {
            Self::Times(factor) => Some(value.checked_mul(factor)?.max(1)),
            Self::Plus(amount) => value.checked_add(amount),
        }
    }
}

/// Returns the values from `first` that do not exceed `last`.
pub fn range(first: u64, last: u64, step: Step) -> Parsed<Vec<u64>> {
    if first > last {
        return Err(format!("the range starts at {first}, above its end at {last}"));
    }
    if let Step::Plus(amount) = step {
        check_value_count(u128::from((last - first) / amount.max(1)) + 1)?;
    }
    let mut values = vec![first];
    let mut value = first;
    while let Some(next) = step.apply(value)
        && next > value
        && next <= last
    {
        values.push(next);
        value = next;
    }
    Ok(values)
}

/// Parses thread counts, written as for [`numbers`].
pub fn threads(text: &str) -> Parsed<List<usize>> {
    let limit = limits::THREADS;
    let mut counts = Vec::new();
    for count in numbers(text)? {
        if count > limit as u64 {
            return Err(format!("{count} threads is over the limit of {limit} per rank"));
        }
        counts.push(count as usize);
    }
    Ok(counts)
}

/// Parses CPU numbers in the list format of Linux, such as `0,2,8-11`.
pub fn cpus(text: &str) -> Parsed<List<usize>> {
    list(text, |item| {
        let (first, last) = item.split_once(['-', ':']).unwrap_or((item, item));
        let cpus = range(cpu(first)?, cpu(last)?, Step::Plus(1))?;
        Ok(cpus.into_iter().map(|cpu| cpu as usize).collect())
    })
}

fn cpu(text: &str) -> Parsed<u64> {
    match text.trim().parse::<u16>() {
        Ok(number) => Ok(number.into()),
        Err(_) => Err(format!("'{text}' is not a CPU number such as 3")),
    }
}
