//! Defines what makes two launches belong to the same *set-up*. Only the launches of one set-up are
//! pooled into one value. A *plan* is the TOML file of `farside suite`, which may give its set-ups
//! names.

use super::launch::Launch;
use super::plans::MissingLaunch;
use itertools::Itertools;
use std::collections::{BTreeMap, HashMap};

/// What all launches of a set-up have in common.
///
/// The back end and the transport also tell set-ups apart. They are not here, because they belong
/// to each case, and a case that failed does not record its transport.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
pub struct SetupId {
    /// A name that keeps apart results which the user gave separately. See `Origin::source`.
    pub source: String,
    pub program: String,
    /// The name of the plan's set-up, if the label does not say it already.
    pub plan_setup: Option<String>,
    pub label: Option<String>,
    /// The host names in alphabetical order. It is empty if hosts are pooled or unknown.
    pub hosts: Vec<String>,
    /// For each rank, the number of its host.
    pub placement: Vec<usize>,
    pub library: Option<String>,
    /// The tuning variables.
    pub variables: BTreeMap<String, String>,
}

impl SetupId {
    /// With `pool_hosts`, launches that differ only in their host names get the same identity.
    pub fn of(launch: &Launch, pool_hosts: bool) -> Self {
        let environment = &launch.results.environment;
        let rank_hosts = || environment.ranks.iter().map(|rank| &rank.host);
        let mut hosts = rank_hosts().unique().collect_vec();
        if !pool_hosts {
            hosts.sort();
        }
        let number_of: HashMap<&String, usize> = hosts.iter().copied().zip(0..).collect();
        let label = launch.results.label.clone();
        Self {
            source: launch.origin.source.clone(),
            program: launch.results.program.clone(),
            plan_setup: launch
                .origin
                .plan_setup
                .clone()
                .filter(|name| Some(name) != label.as_ref()),
            label,
            hosts: if pool_hosts { Vec::new() } else { hosts.into_iter().cloned().collect() },
            placement: rank_hosts().map(|host| number_of[host]).collect(),
            library: environment.library.clone(),
            variables: environment.variables.clone(),
        }
    }

    /// As much as a manifest says about a step that left no file.
    pub fn of_missing(launch: &MissingLaunch) -> Self {
        Self {
            source: launch.origin.source.clone(),
            program: launch.step.program.clone(),
            plan_setup: launch.step.setup.clone(),
            hosts: launch.step.hosts.iter().cloned().sorted().collect(),
            ..Self::default()
        }
    }

    pub fn ranks(&self) -> usize {
        self.placement.len()
    }

    pub fn host_count(&self) -> usize {
        self.placement.iter().max().map_or(self.hosts.len(), |highest| highest + 1)
    }

    /// The name that the user gave the set-up, in a plan or with `--label`.
    pub fn given_name(&self) -> Option<&str> {
        let name = self.plan_setup.as_deref().or(self.label.as_deref());
        name.filter(|name| !name.trim().is_empty())
    }
}

/// A respect in which set-ups can differ.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub enum Fact {
    GivenName,
    Label,
    HostCount,
    Ranks,
    Hosts,
    Library,
    Backend,
    Transport,
    Placement,
    Variables,
    Program,
    Source,
}

impl Fact {
    /// In the order in which they are tried when set-ups must be told apart.
    pub const ALL: [Self; 12] = [
        Self::GivenName,
        Self::Label,
        Self::HostCount,
        Self::Ranks,
        Self::Hosts,
        Self::Library,
        Self::Backend,
        Self::Transport,
        Self::Placement,
        Self::Variables,
        Self::Program,
        Self::Source,
    ];
}
