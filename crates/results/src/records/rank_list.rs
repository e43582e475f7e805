//! This module writes a set of ranks as a short text such as `0-63,128-960:64`, and reads it back.
//! The number after a colon is the step.

use std::iter::StepBy;
use std::ops::RangeInclusive;

/// The most ranks that a result file may describe.
pub const MAX_RANKS: usize = 1 << 22;

/// `ranks` must be in ascending order.
pub fn format_ranks(mut ranks: &[usize]) -> String {
    let mut items = Vec::new();
    while let [first, rest @ ..] = ranks {
        let step = rest.first().map_or(1, |second| second - first);
        let steps = ranks.windows(2).take_while(|pair| pair[1] - pair[0] == step).count();
        let last = ranks[steps];
        items.push(match (steps, step) {
            (0, _) => first.to_string(),
            (_, 1) => format!("{first}-{last}"),
            _ => format!("{first}-{last}:{step}"),
        });
        ranks = &ranks[steps + 1..];
    }
    items.join(",")
}

pub fn parse_ranks(list: &str) -> Result<impl Iterator<Item = usize>, String> {
    let mut ranges = Vec::new();
    for item in list.split(',') {
        ranges.push(parse_range(item).ok_or_else(|| format!("'{item}' is not a range of ranks"))?);
    }
    Ok(ranges.into_iter().flatten())
}

fn parse_range(item: &str) -> Option<StepBy<RangeInclusive<usize>>> {
    let (range, step) = item.split_once(':').unwrap_or((item, "1"));
    let (first, last) = range.split_once('-').unwrap_or((range, range));
    let step: std::num::NonZeroUsize = step.parse().ok()?;
    Some((first.parse().ok()?..=last.parse().ok()?).step_by(step.get()))
}
