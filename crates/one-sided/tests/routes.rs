//! Tests each rank's routes: against a list of all pairs in small jobs, and at 10,000 ranks.

use itertools::{Itertools, iproduct};
use one_sided::{Pattern, Peers, Routes, pattern};
use std::sync::Arc;

const MANY: usize = 10_000;

fn patterns(size: usize) -> [(&'static str, Pattern); 6] {
    [
        ("pairs", Arc::new(pattern::pairs)),
        ("many-to-one", Arc::new(pattern::many_to_one)),
        ("one-to-many", Arc::new(pattern::one_to_many)),
        ("all-to-all", Arc::new(pattern::all_to_all)),
        ("ring", Arc::new(pattern::ring)),
        ("random", pattern::random(1, size)),
    ]
}

/// Every origin and target.
fn listing(pattern: &Pattern, size: usize) -> Vec<(usize, usize)> {
    let of = |origin| pattern(origin, size).ranks().map(move |target| (origin, target));
    (0..size).flat_map(of).collect()
}

#[test]
fn each_pattern_on_five_ranks() {
    let shown = patterns(5).map(|(_, pattern)| {
        listing(&pattern, 5).iter().map(|(origin, target)| format!("{origin}{target}")).join(" ")
    });
    let expected = [
        "02 13",
        "10 20 30 40",
        "01 02 03 04",
        "01 02 03 04 12 13 14 10 23 24 20 21 34 30 31 32 40 41 42 43",
        "01 12 23 34 40",
        // A stored seed must give these routes in every release.
        "03 12 20 34 41",
    ];
    assert_eq!(shown, expected);
}

#[test]
fn a_pattern_within_two_ranges_skips_the_ranks_between() {
    let within = |pattern: fn(usize, usize) -> _| {
        let routes = listing(&pattern::within(Arc::new(pattern), [1..3, 5..7]), 8);
        routes.iter().map(|(origin, target)| format!("{origin}{target}")).join(" ")
    };
    assert_eq!(within(pattern::all_to_all), "12 15 16 25 26 21 56 51 52 61 62 65");
    assert_eq!([within(pattern::pairs), within(pattern::many_to_one)], ["15 26", "21 51 61"]);
}

#[test]
fn another_seed_gives_another_ring() {
    let rings = (0..20).map(|seed| listing(&pattern::random(seed, 16), 16));
    assert_eq!(rings.unique().count(), 20);
}

fn assert_follows_listing(name: &str, pattern: &Pattern, size: usize) {
    let all = listing(pattern, size);
    assert!(all.iter().all_unique() && all.iter().all(|(a, b)| a != b), "{name} on {size}");
    let origins = |rank| {
        all.iter().filter(|(_, target)| *target == rank).map(|&(origin, _)| origin).collect_vec()
    };
    for rank in 0..size {
        let area = |target| origins(target).iter().position(|&origin| origin == rank).unwrap();
        let targets = all
            .iter()
            .filter(|(origin, _)| *origin == rank)
            .map(|&(_, target)| (target, area(target)));
        let mut group = vec![rank];
        for (_, &(a, b)) in iproduct!(0..size, &all) {
            if group.contains(&a) != group.contains(&b) {
                group.push(if group.contains(&a) { b } else { a });
            }
        }
        group.sort_unstable();
        let routes = Routes::new(pattern, rank, size);
        let peers = Peers { origins: routes.origins.len(), targets: routes.targets.len() };
        let senders = all.iter().unique_by(|(origin, _)| origin).count();
        let context = format!("{name}, rank {rank} of {size}");
        assert_eq!(routes.peers.of(rank), peers, "{context}");
        assert_eq!(routes.senders, senders, "{context}");
        assert_eq!(routes.targets, targets.collect_vec(), "{context}");
        assert_eq!(routes.origins, origins(rank), "{context}");
        assert_eq!(*routes.group, group, "{context}");
    }
}

#[test]
fn routes_agree_with_a_listing_for_any_number_of_active_ranks() {
    for (size, active) in iproduct!(2..10, 2..10).filter(|(size, active)| active <= size) {
        for (name, pattern) in patterns(active) {
            let one_way = pattern::among(pattern, active);
            assert_follows_listing(name, &one_way, size);
            let both_ways = pattern::both_ways(one_way.clone(), size);
            assert_follows_listing(name, &both_ways, size);
            let mirrored = listing(&one_way, size).into_iter().flat_map(|(a, b)| [(a, b), (b, a)]);
            assert!(mirrored.unique().sorted().eq(listing(&both_ways, size).into_iter().sorted()));
        }
    }
}

#[test]
fn routes_are_right_at_ten_thousand_ranks() {
    let last = MANY - 1;
    let half = MANY / 2;
    // The senders, the most origins and targets of any rank, and the size of a group.
    let expected = [
        [half, 1, 1, 2],
        [last, last, 1, MANY],
        [1, 1, last, MANY],
        [MANY, last, last, MANY],
        [MANY, 1, 1, MANY],
        [MANY, 1, 1, MANY],
    ];
    for ((name, pattern), expected) in patterns(MANY).into_iter().zip(expected) {
        for rank in [0, half - 1, last] {
            let Routes { senders, most, group, targets, .. } = Routes::new(&pattern, rank, MANY);
            assert_eq!([senders, most.origins, most.targets, group.len()], expected, "{name}");
            // The target must expect this rank in the area that this rank writes to.
            for &(target, area) in targets.first().into_iter().chain(targets.last()) {
                assert_eq!(Routes::new(&pattern, target, MANY).origins[area], rank, "{name}");
            }
        }
    }
}

/// Listing every route of all-to-all on these ranks would take terabytes, and many minutes.
#[test]
fn one_ranks_routes_take_linear_time_and_memory() {
    const RANKS: usize = 50 * MANY;
    let routes = Routes::new(&(Arc::new(pattern::all_to_all) as _), 7, RANKS);
    assert_eq!([routes.targets.len(), routes.origins.len()], [RANKS - 1; 2]);
    assert_eq!([routes.targets[0], routes.targets[RANKS - 2]], [(8, 7), (6, 6)]);
}
