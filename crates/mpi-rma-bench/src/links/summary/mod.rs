//! This module prints the tables and the verdict at the end of a run of `links`, and decides whether
//! `--fail-on-slow` fails the run.
//!
//! A *suspect* is a host, a rank, or a link between two ranks that looked slow. It was then
//! measured again, and is *confirmed* if it was still slow, or else *cleared*. A *matrix* holds all
//! links for one metric and message size.

mod distrust;
mod table;

use super::axes::FAIL_ON_SLOW;
use super::hosts::Hosts;
use super::matrix::LinkMatrix;
use bench_core::{Conclusion, Error, Request};
use distrust::{DistrustReason, count_cases, distrust_reasons, total_link_count};
use itertools::Itertools;
use results::units::{self, plural, significant};
use results::{CaseStatus, Part, Results, Suspect, Warning, WarningCode};

const UNTRUSTED: &str = "so this verdict cannot be trusted";

/// The error of `--fail-on-slow` names at most this many slow components.
const MAX_NAMED_IN_ERROR: usize = 3;

pub fn conclude(request: &Request, results: &Results) -> Conclusion {
    let hosts = Hosts::of_run(results);
    let matrices = LinkMatrix::all_in(results).collect_vec();
    let confirmed = results.suspects.iter().filter(|suspect| suspect.confirmed).collect_vec();
    let mut warnings = confirmed.iter().map(|suspect| slow_warning(suspect)).collect_vec();

    let mut lines = warnings.iter().map(|warning| warning.message.clone()).collect_vec();
    let failed_cases = count_cases(results, CaseStatus::Failed);
    if failed_cases > 0 {
        lines.push(format!("{} FAILED and gave no result.", plural(failed_cases, "case")));
    } else if confirmed.is_empty() {
        lines.push("No slow host, rank or link was found.".to_owned());
    }
    lines.push(coverage_note(&matrices, &hosts));
    lines.extend(cleared_suspects_note(results));
    lines.push(hosts_note(&hosts));

    let fails_on_slow = request.given(&FAIL_ON_SLOW).is_some();
    let reasons = distrust_reasons(results, &matrices, &hosts);
    for &reason in &reasons {
        let message = format!("{}, {UNTRUSTED}; {}", reason.cause(), reason.remedy());
        lines.push(format!("Note: {message}."));
        // Without `--fail-on-slow`, these two still matter: shared CPUs spoil the measurements, and a
        // report cannot work out from the file which hosts had no partner.
        let always_warns =
            matches!(reason, DistrustReason::SharedCpus | DistrustReason::UntestedHosts { .. });
        if fails_on_slow || always_warns {
            warnings.push(Warning::new(reason.code(), message));
        }
    }

    let mut text = String::new();
    for matrix in &matrices {
        text += &table::format_matrix(matrix, &hosts);
    }
    text += &format!("\n{}\n", lines.join("\n"));
    let failure = if fails_on_slow { verdict_error(&confirmed, &reasons) } else { None };
    Conclusion { text, warnings, failure }
}

/// `--fail-on-slow` passes only if nothing is slow and the verdict can be trusted.
fn verdict_error(confirmed: &[&Suspect], reasons: &[DistrustReason]) -> Option<Error> {
    let causes = reasons.iter().map(|reason| reason.cause()).join(", and ");
    if confirmed.is_empty() {
        let remedy = reasons.first()?.remedy();
        return Some(Error::verdict(format!("--fail-on-slow could not judge: {causes}; {remedy}")));
    }
    let names = confirmed.iter().map(|suspect| component_name(suspect)).unique().collect_vec();
    let mut message = format!("found slow: {}", names.iter().take(MAX_NAMED_IN_ERROR).join(", "));
    if names.len() > MAX_NAMED_IN_ERROR {
        message += &format!(", and {} more", names.len() - MAX_NAMED_IN_ERROR);
    }
    if !reasons.is_empty() {
        message += &format!("; but {causes}, {UNTRUSTED}");
    }
    Some(Error::verdict(message))
}

fn coverage_note(matrices: &[LinkMatrix], hosts: &Hosts) -> String {
    let total = total_link_count(hosts);
    let measured = matrices.iter().map(LinkMatrix::distinct_count).min().unwrap_or(0);
    let note = format!("Measured {measured} of {}", plural(total, "link"));
    if measured >= total {
        return format!("{note}.");
    }
    format!("{note}; one of the others may be slow. Raise --rounds to measure more.")
}

fn cleared_suspects_note(results: &Results) -> Option<String> {
    let is_cleared = |suspect: &&Suspect| !suspect.confirmed && suspect.retest_ratio.is_some();
    let cleared = results.suspects.iter().filter(is_cleared).count();
    if cleared == 0 {
        return None;
    }
    let suspects = plural(cleared, "suspect");
    Some(format!(
        "The retest cleared {suspects}; the first measurement probably met a brief disturbance or \
         contention."
    ))
}

fn hosts_note(hosts: &Hosts) -> String {
    match hosts.count() {
        1 => format!("All ranks ran on one host, {}, so no network was tested.", hosts.name_of(0)),
        2 => "The ranks ran on 2 hosts. Finding a slow connection between hosts takes 3 or more."
            .to_owned(),
        count => format!("The ranks ran on {count} hosts."),
    }
}

fn component_name(suspect: &Suspect) -> String {
    let first_host = &suspect.hosts[0];
    let last_host = &suspect.hosts[suspect.hosts.len() - 1];
    match (suspect.part, &suspect.ranks[..]) {
        (Part::Link, [lower, higher]) => {
            format!("the link from rank {lower} on {first_host} to rank {higher} on {last_host}")
        }
        (Part::Host, [rank]) => format!("host {first_host} (rank {rank})"),
        (Part::Host, ranks) => format!("host {first_host} ({})", plural(ranks.len(), "rank")),
        (_, ranks) => format!("rank {} on {first_host}", ranks[0]),
    }
}

fn slow_warning(suspect: &Suspect) -> Warning {
    let remedy = match suspect.part {
        Part::Host => "check the host's load, network adapter and cable".to_owned(),
        Part::Rank => "check the rank's CPU binding and the load on its CPU".to_owned(),
        Part::Link if suspect.more_links == 0 => "check the route between the two".to_owned(),
        Part::Link => {
            let links = plural(suspect.more_links, "other link");
            format!("check the route between the two, which also slows {links}")
        }
    };
    let name = component_name(suspect);
    let metric = &suspect.metric;
    let size = units::size(suspect.size);
    let ratio = significant(suspect.ratio);
    let retest_ratio = significant(suspect.retest_ratio.unwrap_or_default());
    let locality = if suspect.within_host { "within a host" } else { "between hosts" };
    let message = format!(
        "{name} is slow: its {metric} at {size} is {ratio} times worse than the median {locality}, \
         and {retest_ratio} times worse in a retest; {remedy}"
    );
    let is_link = suspect.part == Part::Link;
    Warning::new(if is_link { WarningCode::SlowLink } else { WarningCode::SlowRank }, message)
}
