//! These tests plant slow components among synthetic links, and check which of them are reported.

use super::*;

/// Returns each outlier's component and `more_links`. `host_names` has the host of each rank. Every
/// link has 10% of noise, and is `slowdown` times slower than normal.
fn outliers(host_names: &[&str], slowdown: impl Fn(Pair) -> f64) -> Vec<(Component, usize)> {
    let hosts = Hosts::new(host_names.iter().copied());
    let mut links = Vec::new();
    for [lower, higher] in (0..host_names.len()).array_combinations() {
        let noise = 1.0 + ((lower * 31 + higher * 17) % 11) as f64 / 100.0;
        let cost = slowdown([lower, higher]) * noise;
        links.push(Link { ends: [lower, higher], cost, cost_lower_bound: 0.98 * cost });
    }
    let mut found = Vec::new();
    for locality in Locality::ALL {
        found.extend(find(hosts.select(&links, locality), Vec::new(), &hosts));
    }
    found.iter().map(|outlier| (outlier.component, outlier.more_links)).collect()
}

fn slow_on_one_host(ranks: usize, slowdown: impl Fn(Pair) -> f64) -> Vec<Component> {
    outliers(&vec!["n"; ranks], slowdown).into_iter().map(|(component, _)| component).collect()
}

#[test]
fn a_healthy_machine_has_no_outlier() {
    for ranks in [2, 3, 4, 8, 64] {
        assert_eq!(slow_on_one_host(ranks, |_| 1.0), []);
    }
}

#[test]
fn a_slow_rank_is_reported_instead_of_its_links() {
    for ranks in [3, 4, 8, 64] {
        let slowdown = |ends: Pair| if ends.contains(&2) { 2.0 } else { 1.0 };
        assert_eq!(slow_on_one_host(ranks, slowdown), [Component::Rank(2)]);
    }
}

#[test]
fn a_slow_link_is_reported_instead_of_its_ranks() {
    for ranks in [3, 4, 8, 64] {
        let slowdown = |ends| if ends == [0, 2] { 3.0 } else { 1.0 };
        assert_eq!(slow_on_one_host(ranks, slowdown), [Component::Link([0, 2])]);
    }
}

/// On an oversubscribed host, healthy links differ by a factor of 16.
#[test]
fn a_rank_that_is_slower_than_all_others_is_reported_however_much_they_vary() {
    let oversubscribed = |[lower, higher]: Pair| 2f64.powi((lower * 3 + higher) as i32 % 5);
    assert_eq!(slow_on_one_host(8, oversubscribed), []);
    let slowdown = |ends: Pair| if ends.contains(&5) { 25.0 } else { oversubscribed(ends) };
    assert_eq!(slow_on_one_host(8, slowdown), [Component::Rank(5)]);
}

#[test]
fn a_link_with_a_wide_confidence_interval_is_no_outlier() {
    let link = |ends| {
        let cost = if ends == [0, 1] { 9.0 } else { 1.0 };
        Link { ends, cost, cost_lower_bound: 1.0 }
    };
    let links = (0..6).array_combinations().map(link).collect();
    assert!(find(links, Vec::new(), &Hosts::new(["n"; 6].into_iter())).is_empty());
}

#[test]
fn a_slow_host_rank_route_and_link_are_distinguished() {
    let host_names = ["a", "b", "c", "d"].map(|name| [name; 4]).concat();
    let found = |is_slow: fn(usize, usize) -> bool| {
        outliers(&host_names, |[lower, higher]| if is_slow(lower, higher) { 3.0 } else { 1.0 })
    };
    assert_eq!(found(|_, _| false), []);
    let leaves_second_host = |lower, higher| (lower / 4 == 1) != (higher / 4 == 1);
    assert_eq!(found(leaves_second_host), [(Component::Host(4), 0)]);
    let is_inside_second_host = |lower, higher| lower / 4 == 1 && higher / 4 == 1;
    assert_eq!(found(is_inside_second_host), [(Component::Host(4), 0)]);
    assert_eq!(found(|lower, higher| lower == 5 || higher == 5), [(Component::Rank(5), 0); 2]);
    assert_eq!(found(|lower, higher| lower == 1 && higher == 9), [(Component::Link([1, 9]), 0)]);
    let route = found(|lower, higher| lower / 4 == 0 && higher / 4 == 2);
    assert!(matches!(route[..], [(Component::Link([0..4, 8..12]), 15)]), "{route:?}");
}

#[test]
fn a_slow_rank_is_reported_as_its_host_only_if_it_is_alone_there() {
    let slowdown = |ends: Pair| if ends.contains(&2) { 3.0 } else { 1.0 };
    assert_eq!(outliers(&["a", "a", "b", "b", "c", "c"], slowdown)[1], (Component::Rank(2), 0));
    assert_eq!(outliers(&["a", "b", "c"], slowdown), [(Component::Host(2), 0)]);
}

#[test]
fn a_slow_route_to_a_large_host_is_not_blamed_on_a_rank() {
    let host_names = [&["a"; 2][..], &["b"; 8], &["c"; 4], &["d"; 3]].concat();
    let slowdown = |[lower, higher]: Pair| {
        if lower < 2 && (2..10).contains(&higher) { 3.0 } else { 1.0 }
    };
    let found = outliers(&host_names, slowdown);
    assert!(matches!(found[..], [(Component::Link(_), 15)]), "{found:?}");
}
