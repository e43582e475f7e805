//! This module finds the hosts, ranks and links that are much slower than the others.
//!
//! It looks for the largest slow component first: hosts, then ranks, then single links. The links that
//! a slow component explains are left out of the later steps.
//!
//! A *link* is the connection between two ranks, and its *cost* is its latency or the inverse of
//! its bandwidth. Its *route* is the pair of hosts at its ends, and its *locality* says whether
//! those are the same host. The *baseline* summarises the costs that a component is compared with.

mod baseline;
mod component;
#[cfg(test)]
mod tests;

pub use baseline::{MIN_BASELINE_LINKS, SLOW_ENDPOINT_RATIO, SLOW_LINK_RATIO};
pub use component::{Component, Outlier, SuspectedComponents};

use super::hosts::{Hosts, Locality};
use super::link::{Link, group_by_end, median_cost};
use super::schedule::Pair;
use baseline::Baseline;
use itertools::Itertools;
use std::collections::HashSet;

/// Finds the outliers among links that all have the same locality. Only the `unbiased` links set the
/// baseline. The `slowest` links were selected for being slow, and can only be outliers themselves.
pub fn find(mut unbiased: Vec<Link>, mut slowest: Vec<Link>, hosts: &Hosts) -> Vec<Outlier> {
    let SlowHosts { mut outliers, slow_routes } = find_slow_hosts(&unbiased, hosts);
    remove_explained_links(&mut unbiased, &outliers, hosts);
    // A slow route must not be blamed on the ranks at its ends.
    let is_on_slow_route = |link: &mut Link| slow_routes.contains(&hosts.route(link));
    slowest.extend(unbiased.extract_if(.., is_on_slow_route));

    outliers.extend(find_slow_endpoints(&unbiased, Component::Rank));
    remove_explained_links(&mut unbiased, &outliers, hosts);
    remove_explained_links(&mut slowest, &outliers, hosts);

    outliers.extend(find_slow_links(&unbiased, &slowest, hosts));
    outliers
}

fn remove_explained_links(links: &mut Vec<Link>, outliers: &[Outlier], hosts: &Hosts) {
    let suspected = SuspectedComponents::of(outliers);
    links.retain(|link| !suspected.affect(link.ends, hosts));
}

/// Returns the slow links, the slowest first. Of several between the same two hosts, only the slowest
/// is returned, unless the whole job is on one host.
fn find_slow_links(unbiased: &[Link], slowest: &[Link], hosts: &Hosts) -> Vec<Outlier> {
    let Some(baseline) = Baseline::of(unbiased) else {
        return Vec::new();
    };
    let mut slow_links =
        unbiased.iter().chain(slowest).filter(|link| baseline.is_slow_link(link)).collect_vec();
    slow_links.sort_by(|left, right| right.cost.total_cmp(&left.cost));

    let is_single_host = hosts.is_single_host();
    let group_of = |link: &Link| if is_single_host { link.ends } else { hosts.route(link) };
    let mut unreported_groups = slow_links.iter().counts_by(|link| group_of(link));
    let mut outliers = Vec::new();
    for link in slow_links {
        if let Some(group_size) = unreported_groups.remove(&group_of(link)) {
            let outlier = Outlier::new(Component::Link(link.ends), link.cost, &baseline);
            outliers.push(Outlier { more_links: group_size - 1, ..outlier });
        }
    }
    outliers
}

#[derive(Default)]
struct SlowHosts {
    outliers: Vec<Outlier>,
    /// The pairs of hosts between which several links are slow together.
    slow_routes: HashSet<Pair>,
}

/// All links between two hosts, or within one.
struct Route {
    /// A link whose ends are the hosts. Its cost is the lower median of the route's links, so that the
    /// route is slow only if most of them are.
    summary: Link,
    link_count: usize,
}

fn summarise_routes(links: &[Link], hosts: &Hosts) -> Vec<Route> {
    let mut routes = Vec::new();
    for (ends, mut links) in links.iter().into_group_map_by(|link| hosts.route(link)) {
        links.sort_by(|left, right| left.cost.total_cmp(&right.cost));
        let lower_median = links[(links.len() - 1) / 2];
        routes.push(Route { summary: Link { ends, ..*lower_median }, link_count: links.len() });
    }
    routes.sort_by_key(|route| route.summary.ends);
    routes
}

fn find_slow_hosts(links: &[Link], hosts: &Hosts) -> SlowHosts {
    let routes = summarise_routes(links, hosts);
    let summaries = routes.iter().map(|route| route.summary).collect_vec();
    let Some(baseline) = Baseline::of(&summaries) else {
        return SlowHosts::default();
    };
    let is_slow = |route: &&Route| {
        route.link_count >= MIN_BASELINE_LINKS && baseline.is_slow_link(&route.summary)
    };
    let slow_routes = routes.iter().filter(is_slow).map(|route| route.summary);
    match hosts.locality(&summaries[0]) {
        Locality::BetweenHosts => SlowHosts {
            outliers: find_slow_endpoints(&summaries, Component::Host),
            slow_routes: slow_routes.map(|route| route.ends).collect(),
        },
        // Each route is the inside of one host.
        Locality::WithinHost => {
            let to_outlier =
                |route: Link| Outlier::new(Component::Host(route.ends[0]), route.cost, &baseline);
            SlowHosts { outliers: slow_routes.map(to_outlier).collect(), ..SlowHosts::default() }
        }
    }
}

/// A rank or a host, with its links.
struct Endpoint<'a> {
    id: usize,
    links: Vec<&'a Link>,
    lowest_cost: f64,
}

/// Returns the ranks or hosts whose links are slow, the slowest first.
///
/// Each is compared with the links that touch neither itself nor a slower endpoint, so that it cannot
/// raise the baseline that it is judged by.
fn find_slow_endpoints(links: &[Link], to_component: fn(usize) -> Component) -> Vec<Outlier> {
    let Some(overall_baseline) = Baseline::of(links) else {
        return Vec::new();
    };
    let mut endpoints = Vec::new();
    for (id, links) in group_by_end(links) {
        let lowest_cost = links.iter().map(|link| link.cost).fold(f64::INFINITY, f64::min);
        endpoints.push(Endpoint { id, links, lowest_cost });
    }
    // Most of the few partners of a healthy endpoint may be slow. Its best link is then still fast,
    // so in this order it comes after those partners, which explain its slow links.
    endpoints.sort_by(|left, right| right.lowest_cost.total_cmp(&left.lowest_cost));

    let mut slow_ids = HashSet::new();
    let mut outliers = Vec::new();
    for mut endpoint in endpoints {
        let is_unexplained = |link: &&Link| !link.ends.iter().any(|end| slow_ids.contains(end));
        // One percent of the links cannot move the median, and a pass for each endpoint would be slow.
        let baseline = if 100 * endpoint.links.len() < links.len() {
            Some(overall_baseline)
        } else {
            let other_links = links.iter().filter(|link| !link.ends.contains(&endpoint.id));
            Baseline::of(other_links.filter(is_unexplained))
        };
        endpoint.links.retain(is_unexplained);
        if let Some(baseline) = baseline
            && endpoint.links.len() >= 2
            && baseline.is_slow_endpoint(&endpoint.links)
        {
            let cost = median_cost(endpoint.links).expect("there are links");
            outliers.push(Outlier::new(to_component(endpoint.id), cost, &baseline));
            slow_ids.insert(endpoint.id);
        }
    }
    outliers.sort_by(|left, right| right.cost.total_cmp(&left.cost));
    outliers
}
