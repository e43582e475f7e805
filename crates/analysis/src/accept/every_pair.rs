//! Finds the pairs of hosts that have no result, for a limit that applies to every pair.

use super::evidence::{Evidence, EvidenceIndex, Scope};
use crate::dataset::{Setup, case_id};
use crate::grouping::grouped;
use itertools::Itertools;
use results::hosts::{HostSet, without_domain};
use results::stats::pair_count;
use std::collections::{HashMap, HashSet};

/// The description names this many of the missing pairs.
const PAIRS_NAMED: usize = 3;

/// Describes the pairs of `hosts` for which `judged` has no result, if there are any.
pub fn describe_missing_pairs<'a>(
    hosts: &[&String],
    judged: impl Iterator<Item = &'a Evidence<'a>> + Clone,
    index: &EvidenceIndex,
) -> Option<String> {
    let hosts = NumberedHosts::new(hosts);
    for setup in setups_with_all_links(judged.clone()) {
        let measured = HostSet::from_iter(&setup.id.hosts);
        if hosts.names.iter().all(|name| measured.contains(name)) {
            return None;
        }
    }

    let mut measured_pairs = HashSet::new();
    for reach in judged.map(|item| item.reach).unique() {
        let reach = &index.reaches[reach];
        if reach.crosses_network
            && let Some([one, other]) = reach.hosts.iter().collect_array()
            && let Some(one) = hosts.number_of(one)
            && let Some(other) = hosts.number_of(other)
            && one != other
        {
            measured_pairs.insert((one.min(other), one.max(other)));
        }
    }
    let total = pair_count(hosts.names.len());
    if total == 0 {
        return Some("the limit is for every pair of hosts, and there is only one host".to_owned());
    }
    let missing = total - measured_pairs.len();
    if missing == 0 {
        return None;
    }
    let all_pairs = (0..hosts.names.len()).tuple_combinations();
    let examples = all_pairs.filter(|pair| !measured_pairs.contains(pair)).take(PAIRS_NAMED);
    let mut examples =
        examples.map(|(one, other)| format!("{} with {}", hosts.names[one], hosts.names[other]));
    Some(format!(
        "there is no result for {missing} of the {total} pairs of hosts, such as {}; run links \
         with --rounds all",
        examples.join(", ")
    ))
}

/// The set-ups in which `links` measured every link, although their files list only some.
///
/// In a large job, most rounds list only their slowest links. The other links are at least as fast.
fn setups_with_all_links<'a>(judged: impl Iterator<Item = &'a Evidence<'a>>) -> Vec<&'a Setup> {
    let links = judged.filter(|item| matches!(item.scope, Scope::Link(_)));
    let rounds = links.map(|item| item.located).unique_by(|round| std::ptr::from_ref(round.case));
    let matrices = grouped(rounds, |round| {
        (std::ptr::from_ref(round.setup), case_id::without(&round.case.name, "round"))
    });
    let mut setups = Vec::new();
    for rounds in matrices {
        let setup = rounds[0].setup;
        let estimates = rounds.iter().filter_map(|round| round.case.estimate());
        let listed: usize = estimates.clone().map(|estimate| estimate.links.len()).sum();
        let measured =
            estimates.map(|estimate| estimate.measured_links).fold(0, usize::saturating_add);
        // A short sample of rounds may repeat a link, but such rounds list all of their links.
        if listed < measured && measured >= pair_count(setup.id.ranks()) {
            setups.push(setup);
        }
    }
    setups
}

/// Distinct hosts, which can be looked up in any letter case, and with or without their domain.
struct NumberedHosts<'a> {
    names: Vec<&'a String>,
    numbers_by_short_name: HashMap<String, Vec<usize>>,
}

impl<'a> NumberedHosts<'a> {
    fn new(names: &[&'a String]) -> Self {
        let mut hosts = Self { names: Vec::new(), numbers_by_short_name: HashMap::new() };
        for &name in names {
            if hosts.number_of(name).is_none() {
                let numbers = hosts.numbers_by_short_name.entry(short_name(name)).or_default();
                numbers.push(hosts.names.len());
                hosts.names.push(name);
            }
        }
        hosts
    }

    fn number_of(&self, name: &str) -> Option<usize> {
        let wanted = HostSet::from_iter([name]);
        let candidates = self.numbers_by_short_name.get(&short_name(name))?;
        candidates.iter().copied().find(|&number| wanted.contains(self.names[number]))
    }
}

fn short_name(name: &str) -> String {
    without_domain(name).to_lowercase()
}
