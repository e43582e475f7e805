//! Chooses the addresses at which other hosts may send datagrams to this one.
//!
//! A cluster's hosts usually have a high-speed network and a management network. The latter is used
//! only if the user names it, or if the host has no IP address on a high-speed network.

use bench_core::Hardware;
use std::cmp::Reverse;
use std::net::{IpAddr, Ipv4Addr};

pub const MAX_ADDRESSES: usize = 4;

/// The variables that name interfaces or cards: Farside's own, and then those of the libraries.
const INTERFACE_VARIABLES: [&str; 5] = [
    "FARSIDE_UDP_INTERFACE",
    "UCX_NET_DEVICES",
    "FI_VERBS_IFACE",
    "FI_TCP_IFACE",
    "OMPI_MCA_btl_tcp_if_include",
];

struct Interface {
    name: String,
    address: Ipv4Addr,
    /// The name of its card, if that is a high-speed network card.
    card: Option<String>,
    /// In Mbit/s, or 0 if it is unknown.
    speed: u32,
}

impl Interface {
    /// `list` is in the syntax of `UCX_NET_DEVICES`, such as `mlx5_0:1,eth2`.
    fn is_in(&self, list: &str) -> bool {
        list.split([',', ':']).any(|name| name == self.name || Some(name) == self.card.as_deref())
    }
}

/// This host's addresses, in the order in which a peer should try them.
pub fn offered() -> Vec<Ipv4Addr> {
    let lists = INTERFACE_VARIABLES.map(|variable| std::env::var(variable).unwrap_or_default());
    choose(&external_interfaces(), &lists)
}

fn external_interfaces() -> Vec<Interface> {
    let mut interfaces = Vec::new();
    for interface in if_addrs::get_if_addrs().unwrap_or_default() {
        let IpAddr::V4(address) = interface.ip() else { continue };
        if address.is_loopback() {
            continue;
        }
        let name = interface.name;
        let card = Hardware::here().cards.iter().find(|card| card.has_name(&name));
        let speed = std::fs::read_to_string(format!("/sys/class/net/{name}/speed"));
        interfaces.push(Interface {
            name,
            address,
            card: card.map(|card| card.name.clone()),
            speed: speed.unwrap_or_default().trim().parse().unwrap_or(0),
        });
    }
    interfaces
}

/// Takes the interfaces of the first list that names any, or else those of high-speed cards, or
/// else all. The fastest come first.
fn choose(interfaces: &[Interface], lists: &[String]) -> Vec<Ipv4Addr> {
    let matching = |is_wanted: &dyn Fn(&Interface) -> bool| {
        Vec::from_iter(interfaces.iter().filter(|interface| is_wanted(interface)))
    };
    let mut choices = Vec::new();
    for list in lists {
        choices.push(matching(&|interface| interface.is_in(list)));
    }
    choices.push(matching(&|interface| interface.card.is_some()));
    choices.push(matching(&|_| true));

    let mut chosen = choices.into_iter().find(|choice| !choice.is_empty()).unwrap_or_default();
    chosen.sort_by_key(|interface| Reverse(interface.speed));
    chosen.iter().take(MAX_ADDRESSES).map(|interface| interface.address).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    const INTERFACES: [(&str, Option<&str>, u32); 5] = [
        ("docker0", None, 0),
        ("eno1", None, 1000),
        ("eth2", None, 25_000),
        ("ib0", Some("mlx5_0"), 100_000),
        ("ib1", Some("mlx5_1"), 200_000),
    ];

    /// The names of the interfaces that are chosen from the first `count`.
    fn chosen(count: usize, lists: &[&str]) -> Vec<&'static str> {
        let mut interfaces = Vec::new();
        for (index, &(name, card, speed)) in INTERFACES[..count].iter().enumerate() {
            let address = Ipv4Addr::from_bits(index as u32);
            interfaces.push(Interface {
                name: name.into(),
                address,
                card: card.map(Into::into),
                speed,
            });
        }
        let lists = Vec::from_iter(lists.iter().map(|list| list.to_string()));
        let addresses = choose(&interfaces, &lists);
        addresses.iter().map(|address| INTERFACES[address.to_bits() as usize].0).collect()
    }

    #[test]
    fn a_host_with_a_high_speed_network_offers_no_other() {
        assert_eq!(chosen(5, &[""]), ["ib1", "ib0"]);
    }

    #[test]
    fn without_one_the_fastest_interface_comes_first() {
        assert_eq!(chosen(3, &[""]), ["eth2", "eno1", "docker0"]);
    }

    #[test]
    fn the_first_variable_that_names_an_interface_or_its_card_decides() {
        assert_eq!(chosen(5, &["eno1", "mlx5_0:1"]), ["eno1"]);
        assert_eq!(chosen(5, &["eth9", "mlx5_0:1"]), ["ib0"]);
    }
}
