//! The matrices and the verdict that end a run of `links`.

mod doubts;

use super::axes::FAIL_ON_SLOW;
use super::link::{Hosts, Matrix};
use super::table::table;
use bench_core::{Conclusion, Error, Request};
use doubts::{Doubt, doubts, link_count};
use itertools::Itertools;
use results::units::{self, plural, significant};
use results::{CaseStatus, Part, Results, Suspect, Warning, WarningCode};

const UNTRUSTED: &str = "so this verdict cannot be trusted";

pub fn conclude(request: &Request, results: &Results) -> Conclusion {
    let hosts = Hosts::of_run(results);
    let matrices = Matrix::all_in(results).collect_vec();
    let tables = matrices.iter().map(|it| table(it, &results.environment.ranks, &hosts)).join("");
    let slow = results.suspects.iter().filter(|suspect| suspect.confirmed);
    let mut warnings = slow.clone().map(warning).collect_vec();
    let mut lines = warnings.iter().map(|warning| warning.message.clone()).collect_vec();
    match results.cases.iter().filter(|case| case.status == CaseStatus::Failed).count() {
        0 if lines.is_empty() => lines.push("No rank or link stands out.".to_owned()),
        0 => {}
        failed => lines.push(format!("No figure for {} that FAILED.", plural(failed, "case"))),
    }
    lines.extend(reservations(results, &matrices));
    lines.push(hosts_line(results));

    let is_gate = request.given(&FAIL_ON_SLOW).is_some();
    let doubts = doubts(results, &matrices, &hosts);
    for &doubt in &doubts {
        let message = format!("{}, {UNTRUSTED}; {}", doubt.cause(), doubt.remedy());
        lines.push(format!("Note: {message}."));
        // A run that only measures a few links has nothing to be warned of.
        if is_gate || doubt == Doubt::SharedCpus {
            warnings.push(Warning::new(doubt.code(), message));
        }
    }
    let slow_names = slow.map(subject).unique().collect_vec();
    let failure = if is_gate { failure(&slow_names, &doubts) } else { None };
    Conclusion { text: format!("{tables}\n{}\n", lines.join("\n")), warnings, failure }
}

/// `--fail-on-slow` passes only if nothing is slow and nothing is in doubt.
fn failure(slow_names: &[String], doubts: &[Doubt]) -> Option<Error> {
    const MOST_NAMED: usize = 3;
    let causes = doubts.iter().map(|doubt| doubt.cause()).join(", and ");
    if slow_names.is_empty() {
        let remedy = doubts.first()?.remedy();
        return Some(Error::verdict(format!("--fail-on-slow could not judge: {causes}; {remedy}")));
    }
    let mut message = format!("found slow: {}", slow_names.iter().take(MOST_NAMED).join(", "));
    if slow_names.len() > MOST_NAMED {
        message += &format!(", {} more", slow_names.len() - MOST_NAMED);
    }
    if !doubts.is_empty() {
        message += &format!("; but {causes}, {UNTRUSTED}");
    }
    Some(Error::verdict(message))
}

/// What a sample left out, and what the retest cleared.
fn reservations(results: &Results, matrices: &[Matrix]) -> Vec<String> {
    let all = link_count(results);
    let measured = matrices.iter().map(|matrix| matrix.measured).max().unwrap_or(0);
    let is_cleared = |suspect: &&Suspect| !suspect.confirmed && suspect.retest_ratio.is_some();
    let cleared = results.suspects.iter().filter(is_cleared).count();
    let mut lines = Vec::new();
    if measured < all {
        lines
            .push(format!("Measured {measured} of {all} links; a slow one may be among the rest."));
    }
    if cleared > 0 {
        let suspects = plural(cleared, "suspect");
        lines.push(format!("The retest cleared {suspects}: a passing disturbance, or contention."));
    }
    lines
}

fn hosts_line(results: &Results) -> String {
    let names = results.environment.ranks.iter().map(|rank| &rank.host).unique().collect_vec();
    match names[..] {
        [host] => {
            format!("This verdict rests on one host, {host}, so it says nothing about a network.")
        }
        [_, _] => "This verdict rests on 2 hosts, whose route has no other to compare with.".into(),
        _ => format!("This verdict rests on {} hosts.", names.len()),
    }
}

fn subject(Suspect { part, ranks, hosts, .. }: &Suspect) -> String {
    let (first, last) = (&hosts[0], &hosts[hosts.len() - 1]);
    match (part, &ranks[..]) {
        (Part::Link, [a, b]) => format!("the link from rank {a} on {first} to rank {b} on {last}"),
        (Part::Host, [rank]) => format!("host {first} (rank {rank})"),
        (Part::Host, _) => format!("host {first} ({})", plural(ranks.len(), "rank")),
        _ => format!("rank {} on {first}", ranks[0]),
    }
}

fn warning(suspect: &Suspect) -> Warning {
    let (code, remedy) = match (suspect.part, suspect.more_links) {
        (Part::Host, _) => (WarningCode::SlowRank, "check its load, adapter and cable".to_owned()),
        (Part::Rank, _) => (WarningCode::SlowRank, "check its binding and its CPU's load".into()),
        (Part::Link, 0) => (WarningCode::SlowLink, "check that route".into()),
        (Part::Link, more) => {
            let links = plural(more, "more link");
            (WarningCode::SlowLink, format!("check that route, which slows {links} too"))
        }
    };
    let class = if suspect.within_host { "within a host" } else { "between hosts" };
    let message = format!(
        "{} stands out: {} at {} is {} times worse than usual {class}, and {} in a retest; {remedy}",
        subject(suspect),
        suspect.metric,
        units::size(suspect.size),
        significant(suspect.ratio),
        significant(suspect.retest_ratio.unwrap_or_default()),
    );
    Warning::new(code, message)
}
