//! Judges one limit against all the evidence that it matches.
//!
//! A *limit* is a minimum or maximum for the cases whose names match a pattern. Each *item* of
//! evidence is the result of one case in one set-up, or of one link between two ranks. Its *reach*
//! is the hosts that took part, and whether its traffic crossed a network. Limits are judged in
//! parallel, so the record of which items were judged uses atomics.

use super::answer::{Detail, JudgedCase, JudgedLimit, SlowHost};
use super::every_pair::describe_missing_pairs;
use super::evidence::{self, Evidence, EvidenceIndex};
use super::judgement::{self, Cause, Judgement, Reading, Verdict};
use super::limit::Limit;
use super::limits_file::Contract;
use super::slow_hosts::{HostPair, slow_hosts};
use crate::Dataset;
use crate::dataset::{Basis, Outcome};
use crate::output::text;
use itertools::Itertools;
use results::MetricName;
use results::hosts::{HostSet, sorted_hosts};
use std::collections::{BTreeMap, HashMap, HashSet};
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};

/// How many cases of each limit are kept, unless all are asked for.
const WORST_CASES_KEPT: usize = 100;

/// A judgement on one item of the evidence index.
#[derive(Clone, Copy)]
struct Judged {
    item: usize,
    judgement: Judgement,
}

pub struct Judge<'a> {
    dataset: &'a Dataset,
    index: EvidenceIndex<'a>,
    required_hosts: &'a [String],
    /// The hosts that the `links` benchmark found slow.
    known_slow_hosts: Vec<String>,
    detail: Detail,
    /// For each item of the index, whether some limit has judged it.
    is_covered: Vec<AtomicBool>,
    /// For each metric that a limit names, what every item of the index measured for it. The key
    /// `None` stands for each case's main metric.
    readings: BTreeMap<Option<&'a MetricName>, Vec<Reading<'a>>>,
}

impl<'a> Judge<'a> {
    pub fn new(
        contract: &'a Contract,
        dataset: &'a Dataset,
        index: EvidenceIndex<'a>,
        detail: Detail,
    ) -> Self {
        let is_covered = index.items.iter().map(|_| AtomicBool::new(false)).collect();
        let mut readings = BTreeMap::new();
        for metric in contract.limits.iter().map(|limit| limit.metric.as_ref()) {
            let read_all = || index.items.iter().map(|item| Reading::of(item, metric)).collect();
            readings.entry(metric).or_insert_with(read_all);
        }
        let required_hosts = &contract.required_hosts;
        let known_slow_hosts = dataset.slow_hosts();
        Self { dataset, index, required_hosts, known_slow_hosts, detail, is_covered, readings }
    }

    fn is_covered(&self, item: usize) -> bool {
        self.is_covered[item].load(Relaxed)
    }

    pub fn judge_limit(&self, limit: &Limit) -> Result<JudgedLimit, String> {
        let matched = self.matching_items(limit);
        let mut judged = self.judge_items(limit, &matched)?;
        let missing_hosts = self.missing_hosts(limit, &judged);
        let mut lacking = Vec::new();
        if judged.is_empty() {
            lacking.push(self.why_nothing_was_judged(limit, &matched.concat())?);
        }
        if !missing_hosts.is_empty() {
            let hosts = text::hosts(&missing_hosts, 8);
            lacking.push(format!("there is no result on {hosts}, which the contract requires"));
        }
        if limit.every_pair && !judged.is_empty() {
            let items = judged.iter().map(|judged| &self.index.items[judged.item]);
            lacking.extend(describe_missing_pairs(&self.hosts_to_pair(limit), items, &self.index));
        }
        lacking.extend(self.runs_that_may_lack_cases(limit));

        for Judged { item, .. } in judged.iter().filter(|judged| !self.is_covered(judged.item)) {
            self.is_covered[*item].store(true, Relaxed);
        }

        let cases_not_passed =
            judged.iter().filter(|case| case.judgement.verdict != Verdict::Passed).count();
        let worst_first = |one: &Judged, other: &Judged| {
            one.judgement.severity(&other.judgement).then(one.item.cmp(&other.item))
        };
        let blamed = self.blamed_hosts(&judged);
        if self.detail == Detail::WorstCases && !blamed.is_empty() {
            // The many cases of one slow host must not displace the other failures.
            judged.sort_unstable_by(worst_first);
            let mut shown = HashSet::new();
            judged.retain(|judged| blamed.get(&judged.item).is_none_or(|&host| shown.insert(host)));
        }
        if self.detail == Detail::WorstCases && judged.len() > WORST_CASES_KEPT {
            judged.select_nth_unstable_by(WORST_CASES_KEPT, worst_first);
            judged.truncate(WORST_CASES_KEPT);
        }
        judged.sort_unstable_by(worst_first);
        let cases = judged.iter().map(|judged| JudgedCase {
            slow_host: blamed.get(&judged.item).copied().cloned(),
            ..self.describe(limit, judged)
        });
        let cases = cases.collect_vec();
        let cases_by_host = blamed.values().copied().counts();
        let slow_hosts = sorted_hosts(cases_by_host.keys()).into_iter();
        let slow_hosts =
            slow_hosts.map(|host| SlowHost { cases_not_passed: cases_by_host[&host], host });

        let worst = cases.first();
        let mut verdict = worst.map_or(Verdict::Undecided, |case| case.verdict);
        let mut reason = worst.and_then(|case| case.reason.clone());
        if !lacking.is_empty() && cases_not_passed == 0 {
            verdict = Verdict::Undecided;
            reason = lacking.first().cloned();
        }
        Ok(JudgedLimit {
            case: limit.case.clone(),
            metric: limit.metric.clone(),
            min: limit.min.as_ref().map(|bound| bound.text.clone()),
            max: limit.max.as_ref().map(|bound| bound.text.clone()),
            network: limit.network,
            every_pair: limit.every_pair,
            verdict,
            margin: worst.and_then(|case| case.margin),
            reason,
            missing_hosts,
            slow_hosts: slow_hosts.collect(),
            lacking,
            cases_not_passed,
            cases,
        })
    }

    /// The slow host of each item whose two hosts measured a value that did not pass, if it has one.
    fn blamed_hosts(&self, judged: &[Judged]) -> HashMap<usize, &String> {
        if judged.iter().all(|judged| judged.judgement.verdict == Verdict::Passed) {
            return HashMap::new();
        }
        let with_value = judged.iter().filter(|judged| judged.judgement.margin.is_some());
        let of_pairs = with_value.filter_map(|judged| Some((judged, self.host_pair(judged.item)?)));
        let mut has_failed = HashMap::<HostPair, bool>::new();
        for (judged, pair) in of_pairs.clone() {
            *has_failed.entry(pair).or_default() |= judged.judgement.verdict == Verdict::Failed;
        }
        let slow = slow_hosts(&has_failed, &self.known_slow_hosts);
        let mut blamed = HashMap::new();
        for (judged, pair) in of_pairs {
            let slow_host = pair.into_iter().find(|host| slow.contains(host));
            if let Some(host) = slow_host
                && judged.judgement.verdict != Verdict::Passed
            {
                blamed.insert(judged.item, host);
            }
        }
        blamed
    }

    fn host_pair(&self, item: usize) -> Option<HostPair<'_>> {
        self.index.reaches[self.index.items[item].reach].hosts.iter().collect_array()
    }

    /// The items of each case that `limit` matches.
    fn matching_items(&self, limit: &Limit) -> Vec<&[usize]> {
        let by_name = &self.index.by_name;
        // Derived limits are as many as the cases, so searching every name for each is too slow.
        if let Some(name) = limit.pattern.literal() {
            return Vec::from_iter(by_name.get(name).map(Vec::as_slice));
        }
        let matching = by_name.iter().filter(|(name, _)| limit.pattern.matches(name));
        matching.map(|(_, items)| items.as_slice()).collect()
    }

    /// Judges the evidence that counts for `limit`.
    ///
    /// Evidence of the wrong kind, such as traffic within a host where the limit requires a network,
    /// is passed over if its hosts have evidence of the right kind for the same benchmark. If they
    /// have none, it leaves the limit undecided.
    fn judge_items(&self, limit: &Limit, matched: &[&[usize]]) -> Result<Vec<Judged>, String> {
        let mut judged = Vec::with_capacity(matched.len());
        let mut unsuitable = Vec::new();
        for Judged { item, judgement } in self.judge_by_value(limit, matched)? {
            match self.why_unsuitable(limit, &self.index.items[item]) {
                None => judged.push(Judged { item, judgement }),
                Some(cause) => {
                    unsuitable.push(Judged { item, judgement: Judgement::undecided(cause) })
                }
            }
        }
        if unsuitable.is_empty() {
            return Ok(judged);
        }
        let place = |judged: &Judged| {
            let evidence = &self.index.items[judged.item];
            (evidence.located.case.benchmark(), evidence.reach)
        };
        let mut covered = HashSet::new();
        for (benchmark, reach) in judged.iter().map(place).dedup().unique() {
            covered.extend(self.index.reaches[reach].hosts.iter().map(|host| (benchmark, host)));
        }
        unsuitable.retain(|judged| {
            let (benchmark, reach) = place(judged);
            let hosts = &self.index.reaches[reach].hosts;
            hosts.is_empty() || hosts.iter().any(|host| !covered.contains(&(benchmark, host)))
        });
        judged.extend(unsuitable);
        Ok(judged)
    }

    /// Judges each matched case that has the limit's metric in some set-up, or has no value at all.
    fn judge_by_value(&self, limit: &Limit, matched: &[&[usize]]) -> Result<Vec<Judged>, String> {
        let mut judged = Vec::new();
        let mut without_metric = Vec::new();
        let readings = &self.readings[&limit.metric.as_ref()];
        for of_case in matched {
            let mut has_metric_somewhere = false;
            without_metric.clear();
            for &item in *of_case {
                if self.is_judged_by_host_pair(limit, item)
                    || matches!(readings[item], Reading::Elsewhere)
                {
                    continue;
                }
                match judgement::judge(limit, &readings[item])? {
                    Some(judgement) => {
                        has_metric_somewhere |= judgement.cause != Some(Cause::NoValue);
                        judged.push(Judged { item, judgement });
                    }
                    None => without_metric.push(item),
                }
            }
            // A pattern may also match cases that never have this metric, and those are ignored.
            // But a case that has it in one set-up must have it in all.
            if has_metric_somewhere {
                let judgement = Judgement::undecided(Cause::LacksMetric);
                judged.extend(without_metric.iter().map(|&item| Judged { item, judgement }));
            }
        }
        Ok(judged)
    }

    /// A total over pairs of hosts is judged only by a limit that does not match the single pairs.
    fn is_judged_by_host_pair(&self, limit: &Limit, item: usize) -> bool {
        let evidence = &self.index.items[item];
        let mut two_host_name = evidence.two_host_name.iter();
        evidence.is_total_of_pairs()
            && two_host_name.any(|name| limit.pattern.matches(&name.to_lowercase()))
    }

    fn why_unsuitable(&self, limit: &Limit, evidence: &Evidence) -> Option<Cause> {
        let case = evidence.located.case;
        if evidence.is_from_stand_in
            && !limit.pattern.spells_out(&format!("backend:{}", evidence::backend(case)))
        {
            return Some(Cause::UnnamedCpuOrPeerBackend);
        }
        // Nobody knows where a step would have run that left no file.
        let has_run = !evidence.located.setup.launches.is_empty();
        let crosses_network = self.index.reaches[evidence.reach].crosses_network;
        (limit.network && has_run && !crosses_network).then_some(Cause::NoNetwork)
    }

    fn missing_hosts(&self, limit: &Limit, judged: &[Judged]) -> Vec<String> {
        if self.required_hosts.is_empty() && limit.hosts.is_empty() {
            return Vec::new();
        }
        let mut present = HostSet::default();
        let reaches = judged.iter().map(|judged| self.index.items[judged.item].reach);
        for reach in reaches.dedup().unique() {
            for host in &self.index.reaches[reach].hosts {
                present.insert(host);
            }
        }
        let required = self.required_hosts.iter().chain(&limit.hosts);
        required.filter(|host| !present.contains(host)).unique().cloned().collect()
    }

    /// The required hosts, or else all hosts that have results.
    fn hosts_to_pair<'b>(&'b self, limit: &'b Limit) -> Vec<&'b String> {
        if self.required_hosts.is_empty() && limit.hosts.is_empty() {
            return self.dataset.setups.iter().flat_map(|setup| &setup.id.hosts).collect();
        }
        self.required_hosts.iter().chain(&limit.hosts).collect()
    }

    /// Names the set-ups in which a run stopped without recording which cases it left out, if the
    /// limit could match one of those.
    fn runs_that_may_lack_cases(&self, limit: &Limit) -> Vec<String> {
        let mut descriptions = Vec::new();
        for setup in self.dataset.setups.iter().filter(|setup| !setup.unknown_cases.is_empty()) {
            let mut starts = setup.unknown_cases.iter();
            if !starts.any(|start| limit.pattern.could_match_names_from(start)) {
                continue;
            }
            let has_named_case = limit.pattern.literal().is_some_and(|name| {
                let items = self.index.by_name.get(name).into_iter().flatten();
                items
                    .into_iter()
                    .any(|&item| std::ptr::eq(self.index.items[item].located.setup, setup))
            });
            if !has_named_case {
                let place = text::joined(
                    [&text::hosts(&setup.id.hosts, 4), setup.id.given_name().unwrap_or_default()],
                    ", ",
                );
                let place = if place.is_empty() { setup.title() } else { place };
                descriptions.push(format!(
                    "a run on {place} was cut short, and may lack cases that this limit covers"
                ));
            }
        }
        descriptions
    }

    /// Fails if the limit names a metric that does not exist.
    fn why_nothing_was_judged(&self, limit: &Limit, matched: &[usize]) -> Result<String, String> {
        if matched.is_empty() {
            return Ok("no case matches; a benchmark's --list prints its cases".to_owned());
        }
        let estimates =
            matched.iter().filter_map(|&item| self.index.items[item].located.case.estimate());
        let others =
            text::abridged(estimates.flat_map(|estimate| estimate.metrics.keys()).unique(), 6);
        match &limit.metric {
            None => Ok("no such case has a value".to_owned()),
            Some(name) if name.as_str().starts_with("latency_") => {
                Ok(format!("no such case has {name}; run with --tails"))
            }
            Some(MetricName::Other(name)) => {
                Err(format!("there is no metric '{name}'; its cases have {others}"))
            }
            Some(name) => Ok(format!("no such case has {name}, only {others}")),
        }
    }

    fn describe(&self, limit: &Limit, judged: &Judged) -> JudgedCase {
        let Judgement { verdict, margin, cause } = judged.judgement;
        let evidence = &self.index.items[judged.item];
        let setup = evidence.located.setup;
        let case = evidence.located.case;
        let reach = &self.index.reaches[evidence.reach];
        let mut value = None;
        let mut launches = 0;
        let reading = &self.readings[&limit.metric.as_ref()][judged.item];
        if let Reading::Value { metric, launches: pooled_launches, .. } = reading
            && matches!(cause, None | Some(Cause::LimitInsideInterval | Cause::TooFewLaunches))
        {
            value = Some(metric.clone());
            launches = *pooled_launches;
        }
        JudgedCase {
            name: evidence.name(),
            hosts: reach.hosts.clone(),
            slow_host: None,
            label: setup.id.label.clone(),
            library: setup.id.library.clone(),
            setup: setup.name.clone(),
            backend: case.backend.clone(),
            transport: case.transport.clone(),
            crosses_network: reach.crosses_network,
            verdict,
            value,
            launches,
            margin,
            reason: cause.map(|cause| explain(cause, evidence, launches)),
        }
    }

    pub fn basis(&self) -> Basis {
        let covered = (0..self.index.items.len()).filter(|&item| self.is_covered(item));
        let cases = covered.map(|item| self.index.items[item].located);
        Basis::of(cases.dedup_by(|one, other| std::ptr::eq(one.case, other.case)))
    }

    /// The names of the cases that ran or were planned, and that no limit judged in any set-up.
    pub fn uncovered_cases(&self) -> Vec<String> {
        let items = self.index.items.iter().enumerate();
        let covered = items.filter(|&(item, _)| self.is_covered(item));
        let covered = covered.map(|(_, evidence)| &evidence.located.case.name);
        let covered: HashSet<&String> = covered.dedup().collect();
        let cases = self.index.items.iter().map(|evidence| evidence.located.case);
        let measuring = cases.filter(|case| !matches!(case.outcome, Outcome::Correct));
        let names = measuring.map(|case| &case.name).dedup();
        names.filter(|name| !covered.contains(name)).unique().cloned().collect()
    }
}

fn explain(cause: Cause, evidence: &Evidence, launches: usize) -> String {
    let case = evidence.located.case;
    match cause {
        Cause::NoValue => match &case.outcome {
            Outcome::Untrusted(reason) => reason.clone(),
            Outcome::Missing(reason) => format!("the case is missing: {reason}"),
            outcome => format!("the case {}", outcome.describe()),
        },
        Cause::Unchecked => "its data was unchecked".to_owned(),
        Cause::LacksMetric => "other set-ups measured this metric, and this one did not".to_owned(),
        Cause::NotKeptForLinks => {
            "in compact form, a link has only its latency or its bandwidth; limit that metric"
                .to_owned()
        }
        Cause::OnlyTotal => {
            "the file has this rate only for all pairs together; to limit that, spell out pairs:N"
                .to_owned()
        }
        Cause::NotListed => {
            "the file of so large a job lists only slower pairs, and those do not decide the \
             limit; repair or leave out those hosts and measure again, or use at most 256 ranks"
                .to_owned()
        }
        Cause::LimitInsideInterval => {
            "the limit lies within its interval; launch more often".to_owned()
        }
        Cause::TooFewLaunches => {
            let count = if launches == 1 {
                "one launch".to_owned()
            } else {
                format!("{launches} launches")
            };
            format!("the limit is too close to decide from {count}; launch it 5 times")
        }
        Cause::UnnamedCpuOrPeerBackend => {
            let backend = evidence::backend(case);
            format!(
                "the {backend} back end is not GIN; run on NCCL, or name backend:{backend} in the limit"
            )
        }
        Cause::NoNetwork => "the limit requires a network, and this did not cross one".to_owned(),
    }
}
