//! Makes the rows of a ranking's tables, for the terminal and for the report.
//!
//! A *contender* is one of the things that are ranked, and a *curve* ranks them over message sizes.
//! The *baseline* is the contender that the others are also compared with.

use super::baseline::{AgainstBaseline, Speedup, Verdict};
use super::curve::{Curve, Range};
use itertools::{Itertools, chain};
use results::Unit;
use results::units::{significant, size};

pub const ORDER_HEADINGS: [&str; 4] = ["Sizes", "Winner", ">Lead", "Order, and how far behind"];

fn sizes(from: Option<u64>, to: Option<u64>) -> String {
    let text = chain(from, to).dedup().map(size).join(" to ");
    if text.is_empty() { "-".to_owned() } else { text }
}

pub fn between(ends: [Option<u64>; 2]) -> String {
    ends.into_iter().flatten().map(size).join(" and ")
}

fn winner(range: &Range) -> String {
    match &range.winner {
        Some(winner) => winner.clone(),
        None if range.leaders.len() == range.order.len() => "tie".to_owned(),
        None => format!("tie: {}", range.leaders.join(", ")),
    }
}

fn factors(least: f64, most: f64) -> String {
    [least, most].map(|factor| format!("{}x", significant(factor))).iter().dedup().join(" to ")
}

pub fn order_row(range: &Range, unit: &Unit) -> [String; 4] {
    let gap = |behind: f64| match unit {
        Unit::Fraction => format!("{:.1} points", behind * 100.0),
        _ => format!("{}x", significant(1.0 + behind)),
    };
    let lead = if range.winner.is_some() { gap(range.order[1].behind) } else { "-".to_owned() };
    let others =
        range.order[1..].iter().map(|other| format!("{} {}", other.name, gap(other.behind)));
    let order = chain([range.order[0].name.clone()], others).join(", ");
    [sizes(range.from, range.to), winner(range), lead, order]
}

/// A table whose headings depend on the baseline's name.
pub struct Table<const N: usize> {
    headings: [String; N],
    pub rows: Vec<[String; N]>,
}

impl<const N: usize> Table<N> {
    pub fn headings(&self) -> [&str; N] {
        self.headings.each_ref().map(String::as_str)
    }
}

/// The fastest contender for each range of sizes, and its lead over the baseline.
pub fn fastest(curve: &Curve, baseline: &str) -> Table<3> {
    let row = |range: &Range| {
        let lead = match range.over_baseline {
            Some(Speedup { least, most }) if !range.leaders.iter().any(|name| name == baseline) => {
                factors(least, most)
            }
            _ => "-".to_owned(),
        };
        [sizes(range.from, range.to), winner(range), lead]
    };
    Table {
        headings: ["Sizes".to_owned(), "Fastest".to_owned(), format!("Lead over {baseline}")],
        rows: curve.ranges.iter().map(row).collect(),
    }
}

/// The sizes at which each contender is faster than the baseline, and those at which it is slower.
pub fn against_baseline(curve: &Curve, baseline: &str) -> Table<4> {
    let row = |against: &AgainstBaseline| {
        let crossings = against.crossings.iter().copied().map(between).join("; ");
        let mut faster = stretches(against, Verdict::Faster);
        let slower = stretches(against, Verdict::Slower);
        if faster.is_empty() && slower.is_empty() {
            faster = undecided(against);
        }
        [against.contender.clone(), faster, slower, crossings]
            .map(|cell| if cell.is_empty() { "-".to_owned() } else { cell })
    };
    let title = format!("Against {baseline}");
    Table {
        headings: [&title, "Faster at", "Slower at", "Crosses between"].map(str::to_owned),
        rows: curve.against_baseline.iter().map(row).collect(),
    }
}

/// A row of dashes would suggest equal speed, but the launches may only have varied too much.
fn undecided(against: &AgainstBaseline) -> String {
    let speedups = against.stretches.iter().map(|stretch| &stretch.speedup);
    let bounds = speedups.flat_map(|speedup| [speedup.least, speedup.most]);
    let Some((least, most)) = bounds.minmax().into_option() else { return String::new() };
    format!("no clear difference (speed {})", factors(least, most))
}

/// Such as `8 B to 4 KiB (1.20x to 2.40x)`. The factors are above 1 for a slower contender too.
fn stretches(against: &AgainstBaseline, verdict: Verdict) -> String {
    let own = against.stretches.iter().filter(|stretch| stretch.verdict == verdict).collect_vec();
    let bounds = own.iter().flat_map(|stretch| [stretch.speedup.least, stretch.speedup.most]);
    let above_one =
        bounds.map(|factor| if verdict == Verdict::Slower { factor.recip() } else { factor });
    let Some((least, most)) = above_one.minmax().into_option() else { return String::new() };
    let all_sizes = own.iter().map(|stretch| sizes(stretch.from, stretch.to)).join(", ");
    format!("{all_sizes} ({})", factors(least, most))
}
