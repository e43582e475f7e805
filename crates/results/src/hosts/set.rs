//! This module matches host names that may differ in their letter case or their domain.

use std::collections::HashSet;
use std::net::IpAddr;

/// A set of hosts. Letter case does not matter, and a name without a domain matches
/// the same name with any domain.
#[derive(Default)]
pub struct HostSet {
    names: HashSet<String>,
    names_without_domain: HashSet<String>,
}

impl HostSet {
    pub fn insert(&mut self, host: &str) {
        let name = host.to_lowercase();
        self.names_without_domain.insert(without_domain(&name).to_owned());
        self.names.insert(name);
    }

    pub fn contains(&self, host: &str) -> bool {
        let name = host.to_lowercase();
        self.names.contains(&name)
            || self.names.contains(without_domain(&name))
            || self.names_without_domain.contains(&name)
    }
}

impl<S: AsRef<str>> FromIterator<S> for HostSet {
    fn from_iter<I: IntoIterator<Item = S>>(hosts: I) -> Self {
        let mut set = Self::default();
        for host in hosts {
            set.insert(host.as_ref());
        }
        set
    }
}

/// The part of a host's name before its domain. An IP address stays whole.
pub fn without_domain(name: &str) -> &str {
    if name.parse::<IpAddr>().is_ok() {
        return name;
    }
    name.split_once('.').map_or(name, |(short, _)| short)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_domain_matters_only_if_both_names_have_one() {
        let hosts = HostSet::from_iter(["N1", "n2.east", "10.0.0.1"]);
        for present in ["n1", "n1.east", "n2", "N2.EAST", "10.0.0.1"] {
            assert!(hosts.contains(present), "{present}");
        }
        for absent in ["n", "n11", "n2.west", "10", "10.0.0.2"] {
            assert!(!hosts.contains(absent), "{absent}");
        }
    }
}
