//! States what `links` found in one set-up, with tables of its suspects and of its hosts.
//!
//! A *suspect* is a host, rank or link that looked slow, and was measured again in a *retest*.

use super::retest::{is_cleared, suspects};
use crate::dataset::{CaseResults, Outcome, Setup, case_id};
use crate::grouping::grouped;
use crate::output::html::{Mark, banner, verdict_table};
use crate::output::text::{self, abridged};
use itertools::Itertools;
use maud::{Markup, html};
use results::stats::pair_count;
use results::units::{plural, significant, size};
use results::{Part, Suspect, WarningCode};
use std::collections::HashMap;

/// A table has at most this many rows, with the worst first.
const MAX_ROWS: usize = 32;
/// The banner quotes at most this many of the benchmark's warnings.
const MAX_WARNINGS: usize = 5;
/// The benchmark needs this many links of one kind to know what is typical.
const MIN_LINKS: usize = 3;

pub fn link_cases(setup: &Setup) -> impl Iterator<Item = &CaseResults> {
    setup.cases.iter().filter(|case| case.benchmark() == case_id::LINKS)
}

fn mark(suspect: &Suspect) -> Mark {
    if suspect.confirmed {
        Mark::Failed
    } else if is_cleared(suspect) {
        Mark::Passed
    } else {
        Mark::Undecided
    }
}

fn name(suspect: &Suspect) -> String {
    let hosts = suspect.hosts.join(" and ");
    let ranks = suspect.ranks.iter().join(" and ");
    match suspect.part {
        Part::Host => format!("host {hosts}"),
        Part::Rank => format!("rank {ranks} on {hosts}"),
        Part::Link => format!("the link between ranks {ranks} on {hosts}"),
    }
}

/// `measured_links` is the number of links that have a value in every metric.
pub fn verdict(setup: &Setup, measured_links: usize) -> Markup {
    let warnings = setup.warnings();
    let warnings = warnings
        .filter(|warning| matches!(warning.code, WarningCode::SlowRank | WarningCode::SlowLink));
    let mut details =
        warnings.take(MAX_WARNINGS).map(|it| format!("{}.", it.message)).collect_vec();
    let confirmed = suspects(setup).filter(|suspect| suspect.confirmed);
    let slow = abridged(confirmed.map(name).unique(), 3);
    let doubts = doubts(setup, measured_links);
    let (mark, headline) = if !slow.is_empty() {
        (Mark::Failed, format!("Found slow: {slow}."))
    } else if !details.is_empty() {
        (Mark::Failed, "A host, rank or link is slow.".to_owned())
    } else if !doubts.is_empty() {
        (Mark::Undecided, "A slow host, rank or link is not ruled out.".to_owned())
    } else if measured_links < pair_count(setup.id.ranks()) {
        (
            Mark::Passed,
            "No slow host or rank was found, but not every link was measured.".to_owned(),
        )
    } else {
        (Mark::Passed, "No slow host, rank or link was found.".to_owned())
    };
    details.extend(doubts);
    let cleared = suspects(setup).filter(|suspect| is_cleared(suspect)).map(name).unique();
    let cleared = abridged(cleared, 3);
    if !cleared.is_empty() {
        details.push(format!("These looked slow at first, but not in a retest: {cleared}."));
    }
    details.push(coverage(setup, measured_links));
    banner(mark, &headline, &details)
}

/// The reasons why the run may have missed something slow.
fn doubts(setup: &Setup, measured_links: usize) -> Vec<String> {
    let mut doubts = Vec::new();
    if link_cases(setup).any(|case| case.has_warning(&WarningCode::Oversubscribed)) {
        doubts.push("Ranks shared CPUs. Give each rank a CPU of its own.".to_owned());
    }
    let unmeasured = link_cases(setup).filter(|case| !matches!(case.outcome, Outcome::Measured(_)));
    for cases in grouped(unmeasured, |case| case.outcome.status()) {
        let count = plural(cases.len(), "case");
        doubts
            .push(format!("{count} gave no value. The first is {}.", cases[0].outcome.describe()));
    }
    if let Some(problem) = setup.problems.iter().find(|problem| problem.affects_results()) {
        doubts.push(format!("Incomplete: {}.", problem.message));
    }
    if !setup.dead_hosts.is_empty() {
        let hosts = text::hosts(&setup.dead_hosts.iter().collect_vec(), 4);
        doubts.push(format!("No rank could run on {hosts}."));
    }
    let untested = suspects(setup).filter(|suspect| mark(suspect) == Mark::Undecided);
    let untested = abridged(untested.map(name).unique(), 3);
    if !untested.is_empty() {
        doubts.push(format!("These looked slow, and were not retested: {untested}."));
    }
    let stored = setup.warnings().filter(|warning| warning.code == WarningCode::Inconclusive);
    doubts.extend(stored.map(|warning| format!("Note: {}.", warning.message)));
    if doubts.is_empty() && measured_links < MIN_LINKS {
        let doubt = "Comparing links with each other takes at least three links. This does not \
                     affect the measured values.";
        doubts.push(doubt.to_owned());
    }
    doubts
}

fn coverage(setup: &Setup, measured_links: usize) -> String {
    let ranks = setup.id.ranks();
    let hosts = setup.hosts().into_iter().collect_vec();
    let mut text = format!("{} ran on {}.", plural(ranks, "rank"), text::hosts(&hosts, 8));
    if hosts.len() == 1 {
        text += " No network was tested.";
    }
    let total = pair_count(ranks);
    if measured_links < total {
        text += &format!(" Only {measured_links} of {} have a value.", plural(total, "link"));
    }
    text
}

pub fn suspect_table(setup: &Setup) -> Markup {
    let suspects = suspects(setup).sorted_by_key(|suspect| mark(suspect)).collect_vec();
    let row = |suspect: &&Suspect| {
        let factor = |ratio: f64| format!("{}x", significant(ratio));
        let verdict = match mark(suspect) {
            Mark::Failed => "slow",
            Mark::Undecided => "not retested",
            Mark::Passed => "cleared",
        };
        let cells = [
            name(suspect),
            format!("{} at {}", suspect.metric, size(suspect.size)),
            factor(suspect.ratio),
            suspect.retest_ratio.map_or("-".to_owned(), factor),
            verdict.to_owned(),
        ];
        (mark(suspect), cells)
    };
    let headings = ["Suspect", "Metric", ">Worse at first", ">In the retest", "Verdict"];
    html! {
        @if !suspects.is_empty() {
            (verdict_table("", headings, suspects.iter().take(MAX_ROWS).map(row)))
            (left_out(suspects.len(), "suspect"))
        }
    }
}

/// Says which ranks of the heat maps are on which host. Hosts with a slow component come first.
pub fn host_table(setup: &Setup) -> Markup {
    let mut worst_of_host = HashMap::<&String, &Suspect>::new();
    let open_suspects = suspects(setup).filter(|suspect| !is_cleared(suspect));
    for suspect in open_suspects.sorted_by_key(|it| (mark(it), it.part != Part::Host)) {
        for host in &suspect.hosts {
            worst_of_host.entry(host).or_insert(suspect);
        }
    }
    let rank_hosts = setup.rank_hosts();
    let hosts = grouped(rank_hosts.iter().enumerate(), |(_, host)| *host);
    let rows = hosts.map(|ranks| {
        let (_, host) = ranks[0];
        let suspect = worst_of_host.get(host);
        let finding = match suspect {
            None => "-".to_owned(),
            Some(suspect) if suspect.confirmed => format!("{} is slow", name(suspect)),
            Some(suspect) => format!("{} was not retested", name(suspect)),
        };
        let ranks = rank_ranges(&ranks.iter().map(|(rank, _)| *rank).collect_vec());
        (suspect.map_or(Mark::Passed, |suspect| mark(suspect)), [host.clone(), ranks, finding])
    });
    let rows = rows.sorted_by_key(|(mark, _)| *mark).collect_vec();
    let host_count = rows.len();
    html! {
        @if host_count > 1 {
            (verdict_table("", ["Host", "Ranks", "Finding"], rows.into_iter().take(MAX_ROWS)))
            (left_out(host_count, "host"))
        }
    }
}

/// Sorted ranks in a form such as `0 to 3, 8`.
fn rank_ranges(ranks: &[usize]) -> String {
    let runs = ranks.chunk_by(|rank, next| rank + 1 == *next);
    abridged(runs.map(|run| [run[0], run[run.len() - 1]].iter().dedup().join(" to ")), 8)
}

fn left_out(rows: usize, noun: &str) -> Markup {
    html! {
        @if rows > MAX_ROWS {
            p.small { "The table leaves out " (plural(rows - MAX_ROWS, noun)) "." }
        }
    }
}
