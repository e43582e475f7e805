//! This module writes host names as a host list, in which ranges replace consecutive numbers.

/// A description names this many groups of hosts, such as `n[01-16]`, and counts the other hosts.
const MOST_GROUPS_DESCRIBED: usize = 12;

/// Any number with this many digits fits in 64 bits.
const MOST_DIGITS: usize = 18;

/// Consecutive names that differ in only one number.
struct Group {
    text: String,
    host_count: usize,
}

/// The text before and after one number in a name.
#[derive(Clone, Copy)]
struct NamePattern<'a> {
    prefix: &'a str,
    suffix: &'a str,
}

impl NamePattern<'_> {
    /// The digits of `name`, if it is this pattern with a number in it.
    fn digits_in<'n>(&self, name: &'n str) -> Option<&'n str> {
        let digits = name.strip_prefix(self.prefix)?.strip_suffix(self.suffix)?;
        let is_number = (1..=MOST_DIGITS).contains(&digits.len())
            && digits.bytes().all(|byte| byte.is_ascii_digit());
        is_number.then_some(digits)
    }
}

/// The host list that expands to `names`, in the same order.
pub fn fold_hosts(names: &[impl AsRef<str>]) -> String {
    let texts: Vec<String> = groups(names).into_iter().map(|group| group.text).collect();
    texts.join(",")
}

/// A sorted host list for a message. If it would be very long, it ends with the number of hosts
/// that it leaves out.
pub fn describe_hosts(names: impl IntoIterator<Item = impl AsRef<str>>) -> String {
    let groups = groups(&sorted_hosts(names));
    let (shown, others) = groups.split_at(groups.len().min(MOST_GROUPS_DESCRIBED));
    let texts: Vec<&str> = shown.iter().map(|group| group.text.as_str()).collect();
    match others.iter().map(|group| group.host_count).sum::<usize>() {
        0 => texts.join(","),
        more => format!("{} and {more} more", texts.join(",")),
    }
}

/// The distinct names, in an order in which `n9` comes before `n10`.
pub fn sorted_hosts(names: impl IntoIterator<Item = impl AsRef<str>>) -> Vec<String> {
    let mut names: Vec<String> = names.into_iter().map(|name| name.as_ref().to_owned()).collect();
    names.sort_by_cached_key(|name| {
        let mut padded = Vec::new();
        for part in parts(name) {
            if part[0].is_ascii_digit() {
                padded.resize(padded.len() + MOST_DIGITS.saturating_sub(part.len()), b'0');
            }
            padded.extend(part);
        }
        (padded, name.clone())
    });
    names.dedup();
    names
}

/// Splits a name into its numbers and the text between them.
fn parts(name: &str) -> impl Iterator<Item = &[u8]> {
    name.as_bytes().chunk_by(|one, next| one.is_ascii_digit() == next.is_ascii_digit())
}

fn groups(names: &[impl AsRef<str>]) -> Vec<Group> {
    let mut groups = Vec::new();
    let mut remaining = names;
    while !remaining.is_empty() {
        let group = first_group(remaining);
        remaining = &remaining[group.host_count..];
        groups.push(group);
    }
    groups
}

fn first_group(names: &[impl AsRef<str>]) -> Group {
    let first = names[0].as_ref();
    let pattern = names.get(1).and_then(|second| common_pattern(first, second.as_ref()));
    let Some(pattern) = pattern else { return Group { text: first.to_owned(), host_count: 1 } };
    let numbers: Vec<&str> =
        names.iter().map_while(|name| pattern.digits_in(name.as_ref())).collect();
    let text = format!("{}[{}]{}", pattern.prefix, ranges(&numbers), pattern.suffix);
    Group { text, host_count: numbers.len() }
}

/// Returns `None` unless the two names differ in only one number.
fn common_pattern<'a>(first: &'a str, second: &str) -> Option<NamePattern<'a>> {
    let mut start = 0;
    for part in parts(first) {
        let end = start + part.len();
        let pattern = NamePattern { prefix: &first[..start], suffix: &first[end..] };
        if pattern.digits_in(first).is_some() && pattern.digits_in(second).is_some() {
            return Some(pattern);
        }
        start = end;
    }
    None
}

/// Writes numbers as `01-04,07`. The first number of a range gives the width of all of them.
fn ranges(numbers: &[&str]) -> String {
    let mut ranges = Vec::new();
    let mut remaining = numbers;
    while let Some(first) = remaining.first() {
        let width = first.len();
        let first_value: u64 = first.parse().expect("the digits fit in 64 bits");
        let in_sequence = remaining.iter().zip(first_value..);
        let length = in_sequence
            .take_while(|(digits, value)| **digits == format!("{value:0width$}"))
            .count();
        match length {
            1 => ranges.push(first.to_string()),
            _ => ranges.push(format!("{first}-{}", remaining[length - 1])),
        }
        remaining = &remaining[length..];
    }
    ranges.join(",")
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::hosts::parse_hosts;

    #[test]
    fn the_number_that_varies_becomes_ranges() {
        for list in
            ["n[8-11,13]", "login,n[098-101]", "x1c[0-3]b0n0,x2c0b0n0", "n[9,010,2]-ib", "n1"]
        {
            assert_eq!(fold_hosts(&parse_hosts(list).unwrap()), list);
        }
    }

    #[test]
    fn a_description_is_sorted_and_bounded() {
        assert_eq!(describe_hosts(["n10", "n9", "a", "n9"]), "a,n[9-10]");
        let racks = parse_hosts("r[1-20]n[1-8]").unwrap();
        assert!(describe_hosts(&racks).ends_with(",r12n[1-8] and 64 more"));
    }

    proptest::proptest! {
        #[test]
        fn a_list_expands_to_the_same_names(
            names in proptest::collection::vec("[né][019]{0,3}(c[01])?", 1..12)
        ) {
            assert_eq!(parse_hosts(&fold_hosts(&names)).unwrap(), names);
        }
    }
}
