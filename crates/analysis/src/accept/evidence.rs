//! Lists the *evidence*, which is every result that a limit can be checked against.
//!
//! A *limit* is a pass or fail threshold, and a *set-up* is one program on given hosts and settings.
//! One item is the result of one case in one set-up. `links --compact` stores a *round* of many
//! rank pairs as one case, and then each stored pair, or *link*, is an item. An item's *reach* is
//! the hosts that took part, and whether its traffic crossed a network.

use crate::Dataset;
use crate::dataset::case_id;
use crate::dataset::{CaseResults, Located, Reach, Setup};
use crate::grouping::grouped;
use crate::output::text;
use indexmap::{IndexMap, IndexSet};
use itertools::Itertools;
use results::{Metric, MetricName};
use std::borrow::Cow;
use std::collections::{HashMap, HashSet};

/// Back ends of `gin-bench` that imitate GIN without a network adapter.
const STAND_IN_BACKENDS: [&str; 2] = ["host", "peer"];

/// One case in one set-up, or one link of a compact round of `links`.
pub struct Evidence<'a> {
    pub located: Located<'a>,
    /// For a link, its index among the links of the case's estimate.
    pub link: Option<usize>,
    /// The index of its hosts in `EvidenceIndex::reaches`.
    pub reach: usize,
    /// Whether it is a GIN case that ran on one of `STAND_IN_BACKENDS`.
    pub is_from_stand_in: bool,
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
        let mut known_reaches = HashMap::new();
        for case in cases {
            let located = Located { setup, case };
            let is_from_stand_in = case.benchmark().starts_with("gin/")
                && STAND_IN_BACKENDS.contains(&&*backend(case));
            let first_item = self.items.len();
            // A round's own value is that of its median link, which would hide a slow one.
            let links = case.estimate().map_or(&[][..], |estimate| &estimate.links);
            for (index, link) in links.iter().enumerate() {
                let (reach, _) = self.reaches.insert_full(Reach::of_link(&rank_hosts, link.ranks));
                self.items.push(Evidence { located, link: Some(index), reach, is_from_stand_in });
            }
            if links.is_empty() {
                let known = known_reaches.entry(std::sync::Arc::as_ptr(&case.reach));
                let reach =
                    *known.or_insert_with(|| self.reaches.insert_full((*case.reach).clone()).0);
                self.items.push(Evidence { located, link: None, reach, is_from_stand_in });
            }
            let of_name = self.by_name.entry(case.name.to_lowercase()).or_default();
            of_name.extend(first_item..self.items.len());
        }
    }
}

/// The back end in a case's name, or else the one in its record.
pub fn backend(case: &CaseResults) -> Cow<'_, str> {
    match case.params.get("backend") {
        Some(backend) => backend.to_string().into(),
        None => case.backend.as_str().into(),
    }
}

impl<'a> Evidence<'a> {
    /// The case's name. A link is named like the case that it would be outside the compact form.
    pub fn name(&self) -> Cow<'a, str> {
        let case = self.located.case;
        let Some((index, estimate)) = self.link.zip(case.estimate()) else {
            return Cow::Borrowed(&case.name);
        };
        let [a, b] = estimate.links[index].ranks;
        let round = format!("/round:{}", case.word("round"));
        case.name.replacen(&round, &format!("/a:{a}/b:{b}"), 1).into()
    }

    /// The value of `metric` over all launches. A link stores only the benchmark's main metric.
    pub fn metric(&self, metric: &MetricName) -> Option<&'a Metric> {
        let estimate = self.located.case.estimate()?;
        match self.link {
            None => estimate.metric(metric),
            Some(index) if *metric == estimate.headline.metric => {
                Some(&estimate.links[index].metric)
            }
            Some(_) => None,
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
                text::abridged(&examples[0].setup.id.hosts, 4)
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
