//! Writes a ranking as text for a terminal or as Markdown.
//!
//! A *contender* is one of the things that are ranked, and a *curve* ranks them over message sizes.
//! A *crossover* is a change of leader between two sizes, and a *jump* is a sudden change in one
//! contender's time.

use super::curve::{Curve, Range};
use super::ranking::{ContenderStatus, ContenderSummary, Ranking};
use crate::output::text::{self, Style};
use itertools::{Itertools, chain};
use results::Unit;
use results::units::{format_value, significant, size};

pub fn text(ranking: &Ranking, style: Style) -> String {
    let contenders = &ranking.contenders;
    let has_commands = contenders.iter().any(|contender| contender.command.is_some());
    let headings = [
        ranking.by.as_deref().unwrap_or("Set-up"),
        ">Launches",
        "Status",
        if has_commands { "Command" } else { "" },
    ];
    let mut text = style.table(headings, contenders.iter().map(contender_row));
    for contender in contenders.iter().filter(|contender| contender.status != ContenderStatus::Ok) {
        let ContenderSummary { name, status, reason, .. } = contender;
        let verb = if *status == ContenderStatus::Failed { "" } else { "is " };
        text += &style.paragraph(&format!("{name} {verb}{status}: {}", reason.iter().join("")));
    }
    for curve in &ranking.curves {
        text += &style.paragraph(&curve.name);
        if !curve.ranges.is_empty() {
            let rows = curve.ranges.iter().map(|range| range_row(range, &curve.unit));
            text += &style.table(["Sizes", "Winner", ">Lead", "Order, and how far behind"], rows);
        }
        text.extend(remarks(curve).map(|remark| style.paragraph(&remark)));
    }
    if !ranking.local_completion_only.is_empty() {
        text += &style.paragraph(&format!(
            "Not ranked against the others: {}. It waits only for local completion, so the data \
             need not have arrived when its time ends. The others give a stronger guarantee.",
            ranking.local_completion_only.join(", ")
        ));
    }
    if !ranking.left_out.is_empty() {
        text += &style.paragraph(&format!("Left out: {}.", text::abridged(&ranking.left_out, 3)));
    }
    if ranking.by.is_some() && !ranking.incomplete.is_empty() {
        text += &style.list("These runs had problems:", ranking.incomplete.iter().cloned());
    }
    text += &style.paragraph(&ranking.basis.statement);
    text + &style.paragraph(&ranking.method)
}

fn contender_row(contender: &ContenderSummary) -> [String; 4] {
    [
        contender.name.clone(),
        contender.launches.to_string(),
        contender.status.to_string(),
        contender.command.clone().unwrap_or_default(),
    ]
}

fn range_row(range: &Range, unit: &Unit) -> [String; 4] {
    let sizes = chain(range.from, range.to).dedup().map(size).join(" to ");
    let gap = |behind: f64| match unit {
        Unit::Fraction => format!("{:.1} points", behind * 100.0),
        _ => format!("{}x", significant(1.0 + behind)),
    };
    let winner = match &range.winner {
        Some(winner) => winner.clone(),
        None if range.leaders.len() == range.order.len() => "tie".to_owned(),
        None => format!("tie: {}", range.leaders.join(", ")),
    };
    let lead = if range.winner.is_some() { gap(range.order[1].behind) } else { "-".to_owned() };
    let others =
        range.order[1..].iter().map(|other| format!("{} {}", other.name, gap(other.behind)));
    let order = chain([range.order[0].name.clone()], others).join(", ");
    [if sizes.is_empty() { "-".to_owned() } else { sizes }, winner, lead, order]
}

fn remarks(curve: &Curve) -> impl Iterator<Item = String> {
    let crossovers = curve.crossovers.iter().map(|crossover| {
        format!(
            "Crossover between {}: from {} to {}.",
            crossover.between.into_iter().flatten().map(size).join(" and "),
            crossover.from.join(" or "),
            crossover.to.join(" or ")
        )
    });
    let jumps = curve.jumps.iter().map(|jump| {
        let [small, large] = jump.between.map(size);
        let [before, after] = jump.values.map(|value| format_value(value, &curve.unit));
        format!(
            "Jump in {} between {small} and {large}: from {before} to {after}, {} times the time \
             expected.",
            jump.contender,
            significant(jump.factor)
        )
    });
    crossovers.chain(jumps)
}
