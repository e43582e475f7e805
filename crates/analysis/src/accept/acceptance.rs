//! Judges every limit of a contract, and the contract as a whole.
//!
//! A *contract* is a file of limits, and a *limit* is a minimum or maximum for a metric of some
//! cases. A limit that the results neither meet nor break is *undecided*, and does not pass.

use super::answer::{Detail, JudgedLimit};
use super::evidence::{self, EvidenceIndex};
use super::judge::Judge;
use super::judgement::Verdict;
use super::limits_file::Contract;
use crate::Dataset;
use crate::dataset::{Basis, FileChecksum};
use crate::output::text;
use bench_core::{Error, Result};
use itertools::Itertools;
use results::hosts::{fold_hosts, sorted_hosts};
use results::units::plural;
use serde::Serialize;
use std::collections::BTreeMap;

/// The whole answer. Its JSON form is a published format: fields may be added, and none may change.
#[derive(Serialize)]
pub struct Acceptance {
    schema: &'static str,
    pub verdict: Verdict,
    /// The number of limits with each verdict.
    pub summary: BTreeMap<Verdict, usize>,
    pub basis: Basis,
    pub required_hosts: Vec<String>,
    /// The hosts that a run left out because no rank could run there. Any one fails the contract.
    pub dead_hosts: Vec<String>,
    /// The hosts that are to blame for some limit that did not pass.
    pub slow_hosts: Vec<String>,
    /// The runs in which data was wrong. Any one of them fails the contract.
    pub wrong_data: Vec<String>,
    /// The other runs that did not complete, or left no file.
    pub incomplete: Vec<String>,
    /// The number of cases that no limit judged, and their names.
    pub uncovered: usize,
    pub uncovered_cases: Vec<String>,
    pub limits_file: FileChecksum,
    pub result_files: Vec<FileChecksum>,
    pub limits: Vec<JudgedLimit>,
}

impl Acceptance {
    /// Fails if a limit cannot be applied, because its metric does not exist or its unit is wrong.
    pub fn new(contract: &Contract, dataset: &Dataset, detail: Detail) -> Result<Self> {
        let unmeasured = evidence::unmeasured_cases(dataset);
        let index = EvidenceIndex::new(dataset, &unmeasured);
        let judge = Judge::new(contract, dataset, index, detail);
        let outcomes = crate::parallel::map(&contract.limits, |limit| {
            let refuse = |cause: String| Error::usage(text::one_line(&cause)).at(&limit.place);
            judge.judge_limit(limit).map_err(|cause| refuse(cause).at(&contract.checksum.file))
        });
        let limits: Vec<JudgedLimit> = outcomes.into_iter().try_collect()?;

        let messages = |is_wrong_data: bool| {
            let problems =
                dataset.problems().filter(|problem| problem.is_wrong_data == is_wrong_data);
            problems.map(|problem| problem.message.clone()).collect_vec()
        };
        let wrong_data = messages(true);
        let worst = limits.iter().map(|limit| limit.verdict).min().unwrap_or_default();
        let count =
            |verdict| (verdict, limits.iter().filter(|limit| limit.verdict == verdict).count());
        let uncovered_cases = judge.uncovered_cases();
        let dead_hosts = dataset.dead_hosts();
        let is_blocked = !wrong_data.is_empty() || !dead_hosts.is_empty();
        let slow_hosts = limits.iter().flat_map(|limit| &limit.slow_hosts);
        Ok(Self {
            schema: "farside-acceptance/1",
            verdict: if is_blocked { Verdict::Failed } else { worst },
            summary: [Verdict::Failed, Verdict::Undecided, Verdict::Passed].map(count).into(),
            basis: judge.basis(),
            required_hosts: contract.required_hosts.clone(),
            dead_hosts,
            slow_hosts: sorted_hosts(slow_hosts.map(|slow| &slow.host)),
            wrong_data,
            incomplete: messages(false),
            uncovered: uncovered_cases.len(),
            uncovered_cases,
            limits_file: contract.checksum.clone(),
            result_files: dataset.checksums.clone(),
            limits,
        })
    }

    /// The error for the exit status, unless the results are accepted.
    pub fn gate(&self) -> Result<()> {
        if let Some(first) = self.wrong_data.first() {
            return Err(Error::verdict(text::one_line(&format!("data was wrong: {first}"))));
        }
        let mut causes = Vec::new();
        match self.limits.len() - self.summary[&Verdict::Passed] {
            0 => {}
            count => causes.push(format!("{} did not pass", plural(count, "limit"))),
        }
        causes.extend(self.faulty_hosts());
        if causes.is_empty() {
            return Ok(());
        }
        Err(Error::verdict(text::one_line(&causes.join("; "))))
    }

    /// A phrase for the slow hosts and one for the dead hosts, as far as there are any.
    pub(super) fn faulty_hosts(&self) -> impl Iterator<Item = String> {
        let kinds = [(&self.slow_hosts, "slow"), (&self.dead_hosts, "dead")].into_iter();
        kinds.filter(|(hosts, _)| !hosts.is_empty()).map(|(hosts, state)| {
            let verb = if hosts.len() == 1 { "is" } else { "are" };
            format!("{} {verb} {state}", fold_hosts(hosts))
        })
    }
}
