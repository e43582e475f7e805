//! This module measures each suspect again, so that a brief disturbance is not reported as a slow
//! component.
//!
//! A host or a rank repeats some of its rounds, because a weak network adapter may be slow only under
//! load. A link is measured alone, which rules out contention. A few typical links are then measured
//! alone too, as controls. A large job measures several links at once, on a small share of its hosts.
//!
//! A *suspect* is a host, rank or link that looked slow. A *link* is the connection between two
//! ranks, and a *round* measures many disjoint pairs at once. A *matrix* holds all links for one
//! metric and message size. A link's *locality* says whether it lies within a host or between
//! hosts.

mod judging;
mod planning;
mod suspects;

pub use suspects::Trial;

use super::hosts::{Hosts, Locality};
use super::link::Link;
use super::matrix::LinkMatrix;
use super::outliers::SuspectedComponents;
use itertools::Itertools;
use planning::Planner;
use results::{Results, Suspect};
use std::collections::HashMap;
use suspects::SuspectGroup;

pub struct Retest {
    hosts: Hosts,
    groups: Vec<SuspectGroup>,
}

impl Retest {
    /// Finds the suspects in a finished run, and chooses the trials for each.
    pub fn plan(results: &Results, is_serial: bool) -> Self {
        let hosts = Hosts::of_run(results);
        let mut groups = Vec::new();
        for matrix in LinkMatrix::all_in(results) {
            let planner = Planner { matrix: &matrix, hosts: &hosts, is_serial };
            let between = planner.plan_group(Locality::BetweenHosts, &SuspectedComponents::of(&[]));
            // A run that keeps only some rounds has too few links within a host to reveal a slow
            // host or rank. So those are found between hosts first, and their links within the host
            // are then not reported as separate problems.
            let within = planner.plan_group(Locality::WithinHost, &between.components);
            groups.extend([within, between]);
        }
        Self { hosts, groups }
    }

    pub fn trials(&self) -> Vec<Trial> {
        self.groups.iter().flat_map(SuspectGroup::trials).unique().cloned().collect()
    }

    /// Returns the suspects with the outcomes of their retests. `measured` has the links of each trial.
    pub fn judge(self, measured: &HashMap<Trial, Vec<Link>>) -> Vec<Suspect> {
        let mut judged = Vec::new();
        for group in self.groups {
            judged.extend(judging::judge_group(group, measured, &self.hosts));
        }
        // A host that is slow in one metric may slow only some of its links in another. Reporting
        // those links would name their healthy other ends too.
        let confirmed = judged.iter().filter(|suspect| suspect.record.confirmed);
        let slow = SuspectedComponents::of(&confirmed.map(|suspect| suspect.outlier).collect_vec());
        judged.retain(|suspect| !slow.explain(suspect.outlier.component, &self.hosts));
        judged.into_iter().map(|suspect| suspect.record).collect()
    }
}
