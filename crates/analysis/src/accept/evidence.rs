//! Lists the *evidence*, which is every result that a limit can be checked against.
//!
//! A *limit* is a pass or fail threshold, and a *set-up* is one program on given hosts and settings.
//! One item is the result of one case in one set-up. `links --compact` stores a *round* of many
//! rank pairs as one case, and then each stored pair, or *link*, is an item. If a case ran as
//! pairs on more than two hosts, each pair of hosts is an item too. An item's *reach* is the hosts
//! that took part, and whether its traffic crossed a network.

use crate::Dataset;
use crate::dataset::case_id;
use crate::dataset::{CaseResults, Located, PairEstimate, PairLayout, Reach, Setup, is_rate};
use crate::grouping::grouped;
use crate::output::text;
use indexmap::{IndexMap, IndexSet};
use itertools::Itertools;
use results::{Metric, MetricName};
use std::borrow::Cow;
use std::collections::{HashMap, HashSet};
use std::sync::Arc;

/// Back ends of `gin-bench` that imitate GIN without a network adapter.
const STAND_IN_BACKENDS: [&str; 2] = ["host", "peer"];

/// One case in one set-up, or a part of it.
#[derive(Clone)]
pub struct Evidence<'a> {
    pub located: Located<'a>,
    pub scope: Scope<'a>,
    /// For pairs on more than two hosts: the name that the case would have on two of them.
    pub two_host_name: Option<Arc<str>>,
    /// The index of its hosts in `EvidenceIndex::reaches`.
    pub reach: usize,
    /// Whether it is a GIN case that ran on one of `STAND_IN_BACKENDS`.
    pub is_from_stand_in: bool,
}

/// How much of a case an item stands for.
#[derive(Clone, Copy)]
pub enum Scope<'a> {
    WholeCase,
    /// The link with this index among the links of the case's estimate.
    Link(usize),
    HostPair(&'a PairEstimate),
    /// What a case of many pairs of hosts has only for all of them together, such as a percentile
    /// or a failure.
    AllHostPairs,
}

/// All evidence, arranged for matching many limits against it.
pub struct EvidenceIndex<'a> {
    pub items: Vec<Evidence<'a>>,
    /// Each case name in lower case, with the indices of its items.
    pub by_name: IndexMap<String, Vec<usize>>,
    pub reaches: IndexSet<Reach>,
}

/// The cases that one set-up lacks, although the same program ran them on other hosts like its own.
pub struct UnmeasuredCases<'a> {
    setup: &'a Setup,
    cases: Vec<CaseResults>,
}

impl<'a> EvidenceIndex<'a> {
    pub fn new(dataset: &'a Dataset, unmeasured: &'a [UnmeasuredCases<'a>]) -> Self {
        let mut index =
            Self { items: Vec::new(), by_name: IndexMap::new(), reaches: IndexSet::new() };
        for setup in &dataset.setups {
            index.add_cases(setup, &setup.cases);
        }
        for UnmeasuredCases { setup, cases } in unmeasured {
            index.add_cases(setup, cases);
        }
        index
    }

    fn add_cases(&mut self, setup: &'a Setup, cases: &'a [CaseResults]) {
        let rank_hosts = setup.rank_hosts();
        let layout = PairLayout::new(&setup.id.placement);
        let mut known_reaches = HashMap::new();
        for case in cases {
            let known = known_reaches.entry(Arc::as_ptr(&case.reach));
            let whole = Evidence {
                located: Located { setup, case },
                scope: Scope::WholeCase,
                two_host_name: two_host_name(setup, layout.as_ref(), case).map(Into::into),
                reach: *known.or_insert_with(|| self.reaches.insert_full((*case.reach).clone()).0),
                is_from_stand_in: case.benchmark().starts_with("gin/")
                    && STAND_IN_BACKENDS.contains(&&*backend(case)),
            };
            self.add_case(whole, &rank_hosts);
        }
    }

    fn add_case(&mut self, whole: Evidence<'a>, rank_hosts: &[String]) {
        let case = whole.located.case;
        let mut part = |scope, ranks: Option<[usize; 2]>| {
            let own_reach = ranks.map(|ranks| Reach::of_link(rank_hosts, ranks));
            let reach = own_reach.map_or(whole.reach, |reach| self.reaches.insert_full(reach).0);
            Evidence { scope, reach, ..whole.clone() }
        };
        let mut items = Vec::new();
        // A round's own value is that of its median link, which would hide a slow one.
        for (index, link) in case.estimate().iter().flat_map(|estimate| &estimate.links).enumerate()
        {
            items.push(part(Scope::Link(index), Some(link.ranks)));
        }
        if items.is_empty() {
            items.push(whole.clone());
        }
        if whole.two_host_name.is_some() {
            items.push(part(Scope::AllHostPairs, None));
            for pair in case.estimate().into_iter().flat_map(|estimate| &estimate.host_pairs) {
                items.push(part(Scope::HostPair(pair), pair.ranks));
            }
        }
        for item in items {
            self.by_name.entry(item.case_name().to_lowercase()).or_default().push(self.items.len());
            self.items.push(item);
        }
    }
}

fn two_host_name(setup: &Setup, layout: Option<&PairLayout>, case: &CaseResults) -> Option<String> {
    // A step that left no file has no known placement. By default it has one rank on each host.
    if setup.launches.is_empty() && case.count("pairs").is_some() {
        return Some(case_id::without(&case.name, "pairs"));
    }
    layout?.name_on_two_hosts(&case.name)
}

/// The back end in a case's name, or else the one in its record.
pub fn backend(case: &CaseResults) -> Cow<'_, str> {
    match case.params.get("backend") {
        Some(backend) => backend.to_string().into(),
        None => case.backend.as_str().into(),
    }
}

impl<'a> Evidence<'a> {
    /// The name by which limits match the item.
    pub fn case_name(&self) -> &str {
        match (&self.two_host_name, self.scope) {
            (Some(name), Scope::HostPair(_) | Scope::AllHostPairs) => name,
            _ => &self.located.case.name,
        }
    }

    /// The name to show. A link is named like the case that it would be outside the compact form.
    pub fn name(&self) -> String {
        let case = self.located.case;
        let (Scope::Link(index), Some(estimate)) = (self.scope, case.estimate()) else {
            return self.case_name().to_owned();
        };
        let [a, b] = estimate.links[index].ranks;
        let round = format!("/round:{}", case.word("round"));
        case.name.replacen(&round, &format!("/a:{a}/b:{b}"), 1)
    }

    /// Whether this is the total over many pairs of hosts, which also have items of their own.
    pub fn is_total_of_pairs(&self) -> bool {
        matches!(self.scope, Scope::WholeCase) && self.two_host_name.is_some()
    }

    /// Whether the pairs of hosts of this item's case have their own values of `metric`.
    pub fn is_split_by_host_pair(&self, metric: &MetricName) -> bool {
        let first = self.located.case.estimate().and_then(|estimate| estimate.host_pairs.first());
        first.is_some_and(|pair| pair.metrics.iter().any(|(name, _)| name == metric))
    }

    /// The value of `metric` over all launches. A link stores only the benchmark's main metric.
    pub fn metric(&self, metric: &MetricName) -> Option<&'a Metric> {
        let estimate = self.located.case.estimate()?;
        match self.scope {
            Scope::WholeCase => estimate.metric(metric),
            Scope::Link(index) if *metric == estimate.headline.metric => {
                Some(&estimate.links[index].metric)
            }
            Scope::Link(_) => None,
            Scope::HostPair(pair) => {
                pair.metrics.iter().find(|(name, _)| name == metric).map(|(_, value)| value)
            }
            Scope::AllHostPairs if self.is_split_by_host_pair(metric) => None,
            // A total rate must not pass for the rate of one pair.
            Scope::AllHostPairs => estimate.metric(metric).filter(|value| !is_rate(value)),
        }
    }
}

/// Finds the cases that some hosts lack, although the same program ran them on other hosts in jobs
/// of the same size.
///
/// A script that measures a cluster pair by pair leaves no manifest. If one pair dies before it
/// writes a file, then only the other pairs show what it should have measured.
pub fn unmeasured_cases(dataset: &Dataset) -> Vec<UnmeasuredCases<'_>> {
    // The default number of threads depends on the host, so it does not make another case here.
    let key = |case: &CaseResults| case_id::without(&case.id.name, "threads");
    let with_hosts = dataset.setups.iter().filter(|setup| !setup.launches.is_empty());
    let job_shape =
        |setup: &&Setup| (setup.id.program.clone(), setup.id.ranks(), setup.id.host_count());
    let mut peer_groups = grouped(with_hosts, job_shape).collect_vec();
    peer_groups.retain(|peers| !peers.iter().map(|setup| &setup.id.hosts).all_equal());
    if peer_groups.is_empty() {
        return Vec::new();
    }

    let mut setups_by_case = HashMap::<String, Vec<usize>>::new();
    for (index, setup) in dataset.setups.iter().enumerate() {
        for case in &setup.cases {
            setups_by_case.entry(key(case)).or_default().push(index);
        }
    }
    let mut unmeasured = Vec::new();
    for peers in peer_groups {
        let one_per_case =
            peers.iter().flat_map(|setup| setup.located()).unique_by(|located| key(located.case));
        // Most cases ran in the same set-ups, so the hosts are examined once for each such list.
        for examples in grouped(one_per_case, |example| &setups_by_case[&key(example.case)]) {
            let setups =
                setups_by_case[&key(examples[0].case)].iter().map(|&index| &dataset.setups[index]);
            let covered: HashSet<&String> = setups.flat_map(|setup| &setup.id.hosts).collect();
            let names = examples.iter().map(|example| example.case.id.name.as_str()).collect_vec();
            let reason = format!(
                "it ran on other hosts, such as {}, and not on these",
                text::hosts(&examples[0].setup.id.hosts, 4)
            );
            for &setup in peers.iter().unique_by(|setup| &setup.id.hosts) {
                if setup.id.hosts.iter().any(|host| !covered.contains(host)) {
                    unmeasured.push(UnmeasuredCases {
                        setup,
                        cases: setup.missing_cases(&names, &reason),
                    });
                }
            }
        }
    }
    unmeasured
}
