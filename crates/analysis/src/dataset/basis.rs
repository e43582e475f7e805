//! Describes the *basis* of a verdict: the hosts, libraries, back ends, transports and GPUs with
//! which its values were measured. It shows, for example, that a run on one host says nothing about
//! a network.

use super::case::DataCheck;
use super::setup::{Located, Setup};
use crate::output::text::abridged;
use results::hosts::describe_hosts;
use results::units::plural;
use serde::Serialize;
use std::collections::{BTreeSet, HashSet};

const MOST_HOSTS_NAMED: usize = 8;
const NOT_RECORDED: &str = "not recorded";

/// Its JSON form is part of the published formats: fields may be added, and none may change.
#[derive(Clone, Debug, Default, Serialize)]
pub struct Basis {
    pub hosts: BTreeSet<String>,
    /// The hosts that the runs left out because no rank could run there.
    #[serde(skip_serializing_if = "BTreeSet::is_empty")]
    pub dead_hosts: BTreeSet<String>,
    pub libraries: BTreeSet<String>,
    pub backends: BTreeSet<String>,
    pub transports: BTreeSet<String>,
    pub gpus: BTreeSet<String>,
    /// The number of results that the verdict rests on.
    pub results: usize,
    /// How many of those crossed a network.
    pub results_over_network: usize,
    /// How many of those had their data checked, but not their completion guarantee.
    pub results_without_completion_test: usize,
    /// All of the above in sentences.
    pub statement: String,
}

impl Basis {
    /// The basis of a verdict on `cases`. A case that never ran adds nothing to it.
    pub fn of<'a>(cases: impl IntoIterator<Item = Located<'a>>) -> Self {
        let mut basis = Self::default();
        let mut seen_setups = HashSet::new();
        let mut seen_reaches = HashSet::new();
        for Located { setup, case } in cases {
            if case.launches == 0 {
                continue;
            }
            if seen_setups.insert(std::ptr::from_ref(setup)) {
                basis.add_setup(setup);
            }
            if seen_reaches.insert(std::sync::Arc::as_ptr(&case.reach)) {
                basis.hosts.extend(case.reach.hosts.iter().cloned());
            }
            if case.estimate().is_some() || !case.backend.is_empty() {
                insert_or_unrecorded(&mut basis.backends, &case.backend);
            }
            let transport = match case.backend.as_str() {
                "host" => "shared memory",
                "cpu" if setup.id.ranks() <= 1 => "local memory",
                _ => case.transport.as_deref().unwrap_or_default(),
            };
            if case.estimate().is_some() || !transport.is_empty() {
                insert_or_unrecorded(&mut basis.transports, transport);
            }
            basis.results += 1;
            basis.results_over_network += usize::from(case.reach.crosses_network);
            let data_check = case.estimate().map(|estimate| estimate.data_check);
            basis.results_without_completion_test +=
                usize::from(data_check == Some(DataCheck::DataOnly));
        }
        basis.statement = basis.describe();
        basis
    }

    fn add_setup(&mut self, setup: &Setup) {
        self.dead_hosts.extend(setup.dead_hosts.iter().cloned());
        self.libraries.extend(setup.id.library.clone());
        // Launches on different hosts are in one set-up only if the user asked to pool hosts.
        if setup.id.hosts.is_empty() {
            self.hosts.extend(setup.hosts().into_iter().map(str::to_owned));
        }
        let ranks = setup.launches.iter().flat_map(|launch| &launch.results.environment.ranks);
        self.gpus.extend(ranks.filter_map(|rank| rank.gpu.clone()));
    }

    fn describe(&self) -> String {
        if self.results == 0 {
            return "No case ran, so this rests on no host, back end or transport.".to_owned();
        }
        let list = |values: &BTreeSet<String>| {
            if values.is_empty() {
                NOT_RECORDED.to_owned()
            } else {
                abridged(values, MOST_HOSTS_NAMED)
            }
        };
        let mut hosts = list(&self.hosts);
        if self.hosts.len() > MOST_HOSTS_NAMED {
            hosts = describe_hosts(&self.hosts);
        }
        if !self.dead_hosts.is_empty() {
            hosts += &format!(". Left out as dead: {}", describe_hosts(&self.dead_hosts));
        }
        let mut sentences = vec![
            format!("Hosts: {hosts}."),
            format!("Back end: {}.", list(&self.backends)),
            format!("Transport: {}.", list(&self.transports)),
        ];
        if !self.libraries.is_empty() {
            sentences.push(format!("Library: {}.", list(&self.libraries)));
        }
        // Imported text records neither its hosts nor its GPUs.
        if !self.hosts.is_empty() {
            sentences.push(self.describe_network());
            sentences.push(if self.gpus.is_empty() {
                "No GPU was used.".to_owned()
            } else {
                format!("GPU: {}.", list(&self.gpus))
            });
        }
        if self.results_without_completion_test > 0 {
            let count = plural(self.results_without_completion_test, "result");
            sentences.push(format!("For {count}, the completion test could not run."));
        }
        sentences.join(" ")
    }

    fn describe_network(&self) -> String {
        match self.results_over_network {
            0 if self.hosts.len() == 1 => {
                "Everything ran on one host, so this says nothing about a network.".to_owned()
            }
            0 => "Each case kept traffic within one host, so this says nothing about a network."
                .to_owned(),
            count if count == self.results => "Every result crossed a network.".to_owned(),
            count => format!("{count} of {} results crossed a network.", self.results),
        }
    }
}

fn insert_or_unrecorded(set: &mut BTreeSet<String>, value: &str) {
    let value = if value.is_empty() { NOT_RECORDED } else { value };
    if !set.contains(value) {
        set.insert(value.to_owned());
    }
}
