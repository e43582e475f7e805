//! This module decides from the retest whether each suspect is slow.
//!
//! A *suspect* is a host, rank or link that looked slow, and its *trials* measure it again. The
//! *controls* are the links of those trials that no suspect affects. Many suspects share the same
//! trials, so the links of each trial are sorted out only once.

use super::suspects::{PendingSuspect, SuspectGroup, Trial};
use crate::links::hosts::Hosts;
use crate::links::link::{Link, median_cost};
use crate::links::outliers::Component;
use itertools::Itertools;
use std::collections::HashMap;

#[derive(Default)]
struct TrialLinks {
    controls: Vec<Link>,
    by_suspect: HashMap<Component, Vec<Link>>,
}

/// Confirms each suspect if most of its links are again slower than the controls.
pub fn judge_group(
    mut group: SuspectGroup,
    measured: &HashMap<Trial, Vec<Link>>,
    hosts: &Hosts,
) -> Vec<PendingSuspect> {
    let sort_out = |trial: &Trial| (trial.clone(), sort_out_links(&measured[trial], &group, hosts));
    let links_of: HashMap<Trial, TrialLinks> = group.trials().map(sort_out).collect();
    let mut baselines = HashMap::new();
    for PendingSuspect { outlier, record, trials } in &mut group.suspects {
        let baseline = baselines.entry(trials.clone()).or_insert_with(|| {
            median_cost(trials.iter().flat_map(|trial| &links_of[trial].controls))
        });
        let baseline = baseline.unwrap_or(outlier.baseline_cost);

        let links_in = |trial| links_of[trial].by_suspect.get(&outlier.component);
        let mut own_links = trials.iter().filter_map(links_in).flatten().collect_vec();
        // A link to another suspect may be slow because of that one, so it counts only if there is
        // no other evidence.
        let has_one_suspect =
            |link: &&Link| group.components.used_by(link.ends, hosts).count() == 1;
        if own_links.iter().any(has_one_suspect) {
            own_links.retain(has_one_suspect);
        }

        let ratio = outlier.component.slow_ratio();
        let slow_count = own_links.iter().filter(|link| link.exceeds(baseline, ratio)).count();
        record.confirmed = 2 * slow_count > own_links.len();
        record.retest_ratio = median_cost(own_links).map(|cost| cost / baseline);
    }
    group.suspects
}

fn sort_out_links(links: &[Link], group: &SuspectGroup, hosts: &Hosts) -> TrialLinks {
    let mut sorted = TrialLinks::default();
    for link in hosts.select(links, group.locality) {
        if !group.components.affect(link.ends, hosts) {
            sorted.controls.push(link);
        }
        for component in group.components.used_by(link.ends, hosts) {
            sorted.by_suspect.entry(component).or_default().push(link);
        }
    }
    sorted
}
