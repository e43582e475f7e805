//! These tests place ranks on imaginary hosts.

use super::Distance::{CrossNuma, CrossSocket, SameCache, SameNuma};
use super::*;
use crate::host::Hardware;
use crate::host::hardware::fake_sysfs::{FakeSysfs, Shape};
use itertools::Itertools;

const TWO_SOCKETS: Shape = Shape { sockets: 2, nodes: 2, caches: 2, cores: 8, threads_per_core: 1 };
const FOUR_NODES: Shape = Shape { nodes: 4, caches: 8, cores: 16, ..TWO_SOCKETS };
/// A core's second hardware thread is 8 above its first.
const SMT: Shape = Shape { threads_per_core: 2, ..TWO_SOCKETS };
const TWO_CORES: Shape = Shape { sockets: 1, nodes: 1, caches: 1, cores: 2, threads_per_core: 1 };

fn unbound(hardware: &Hardware, gpu: Option<&str>, cards: &str) -> Inventory {
    Inventory::new(hardware, &Vec::from_iter(0..hardware.cpus.len()), false, gpu, cards)
}

/// The CPUs of all ranks, with `|` between ranks, or else the reason for the refusal.
fn cpus(inventories: &[Inventory], threads: usize, distance: Option<Distance>) -> String {
    let mut inventories = inventories.to_vec();
    for (rank, inventory) in inventories.iter_mut().enumerate() {
        inventory.rank = rank;
    }
    cpus_in_job(&inventories, inventories.len(), threads, distance)
}

/// Does the same for one machine of a job of `size` ranks.
fn cpus_in_job(
    local: &[Inventory],
    size: usize,
    threads: usize,
    distance: Option<Distance>,
) -> String {
    match assign_cpus(local, size, PlacementRequest { threads, is_paired: true, distance }) {
        Ok(cpus_by_rank) => cpus_by_rank.iter().map(|cpus| cpus.iter().join(",")).join(" | "),
        Err(error) => error.message,
    }
}

#[test]
fn every_placement_gets_the_right_cpus_on_every_shape_of_host() {
    let refusal = "cross-socket is not possible: this host has no free cores at that distance";
    for (shape, ranks, threads, placement, expected) in [
        (TWO_SOCKETS, 2, 1, None, "0,1 | 2,3"),
        (TWO_SOCKETS, 2, 3, None, "0,1,2,3 | 4,5,6,7"),
        (TWO_SOCKETS, 4, 1, None, "0,1 | 4,5 | 2,3 | 6,7"),
        (TWO_SOCKETS, 3, 1, None, "0,1 | 4,5,6,7 | 2,3"),
        (TWO_SOCKETS, 1, 8, None, "0,1,2,3,4,5,6,7"),
        (TWO_SOCKETS, 2, 1, Some(SameCache), "0 | 1"),
        (TWO_SOCKETS, 2, 2, Some(SameNuma), "0,1 | 2,3"),
        (TWO_SOCKETS, 2, 1, Some(CrossNuma), "0 | 4"),
        (TWO_SOCKETS, 4, 2, Some(CrossSocket), "0,1 | 2,3 | 4,5 | 6,7"),
        (TWO_SOCKETS, 2, 5, Some(CrossSocket), refusal),
        (FOUR_NODES, 2, 1, None, "0,1 | 2,3"),
        (FOUR_NODES, 2, 4, None, "0,1,2,3 | 8,9,10,11"),
        (FOUR_NODES, 2, 1, Some(SameCache), "0 | 1"),
        (FOUR_NODES, 2, 1, Some(SameNuma), "0 | 2"),
        (FOUR_NODES, 2, 3, Some(CrossNuma), "0,1,2 | 4,5,6"),
        (FOUR_NODES, 2, 1, Some(CrossSocket), "0 | 8"),
        (SMT, 2, 1, None, "0,1,8,9 | 2,3,10,11"),
        (SMT, 2, 2, Some(SameCache), "0,1 | 2,3"),
        (SMT, 2, 1, Some(CrossSocket), "0 | 4"),
        (Shape { cores: 4, threads_per_core: 2, ..TWO_CORES }, 2, 1, None, "0,1,4,5 | 2,3,6,7"),
        (TWO_CORES, 3, 1, None, "0 | 1 | 0"),
        (TWO_CORES, 2, 1, Some(CrossSocket), refusal),
    ] {
        let hardware = FakeSysfs::new(shape).hardware();
        let inventories = vec![unbound(&hardware, None, ""); ranks];
        assert_eq!(cpus(&inventories, threads, placement), expected, "{shape:?} {placement:?}");
    }
}

#[test]
fn ranks_stay_within_their_binding_and_the_users_list() {
    let hardware = FakeSysfs::new(TWO_SOCKETS).hardware();
    let bound = [&[1][..], &[6, 7]].map(|mask| Inventory::new(&hardware, mask, false, None, ""));
    assert_eq!(cpus(&bound, 1, None), "1 | 6,7");
    assert_eq!(cpus(&bound, 1, Some(CrossSocket)), "1 | 6");
    assert!(cpus(&bound, 1, Some(SameCache)).contains("launch them unbound"));
    let listed = vec![Inventory::new(&hardware, &[7, 0, 5, 1], true, None, ""); 2];
    assert_eq!(cpus(&listed, 1, None), "7,0 | 5,1");
    assert_eq!(cpus(&listed, 1, Some(SameCache)), "7 | 5");
}

/// A host with two sockets of two cores. Each socket has a PCI device with the given names.
fn with_devices(first: &[&str], second: &[&str]) -> Hardware {
    let sysfs = FakeSysfs::new(Shape { cores: 4, ..TWO_SOCKETS });
    sysfs.add_pci_device("0000:0a:00.0", "0-1", first);
    sysfs.add_pci_device("0000:1a:00.0", "2-3", second);
    sysfs.hardware()
}

#[test]
fn ranks_go_near_their_gpu_or_else_the_card() {
    let place = |hardware: &Hardware, gpus: [Option<&str>; 2], cards| {
        cpus(&gpus.map(|gpu| unbound(hardware, gpu, cards)), 1, None)
    };
    let one_card = with_devices(&["net/eth0"], &["cxi/cxi0", "net/hsi0"]);
    let two_cards = with_devices(&["infiniband/card0"], &["infiniband/card1", "net/ib1"]);
    assert_eq!(place(&one_card, [None; 2], ""), "2 | 3");
    assert_eq!(place(&two_cards, [None; 2], ""), "0 | 1");
    assert_eq!(place(&two_cards, [None; 2], "card1:1"), "2 | 3");
    assert_eq!(place(&two_cards, [None; 2], "ib1"), "2 | 3");
    assert_eq!(place(&two_cards, [Some("0000:1A:00.0"), Some("0000:0A:00.0")], ""), "2,3 | 0,1");
    assert_eq!(cpus_in_job(&[unbound(&one_card, None, "")], 2, 1, None), "2,3");
}

#[test]
fn a_machine_places_its_own_ranks_of_a_larger_job() {
    let hardware = FakeSysfs::new(TWO_SOCKETS).hardware();
    let place = |ranks: &[usize], distance| {
        let inventory = |&rank: &usize| Inventory { rank, ..unbound(&hardware, None, "") };
        cpus_in_job(&ranks.iter().map(inventory).collect_vec(), 100, 1, distance)
    };
    // Ranks 10 and 60 are a pair, and so are ranks 11 and 61.
    assert_eq!(place(&[10, 11, 60, 61], None), "0,1 | 4,5 | 2,3 | 6,7");
    assert_eq!(place(&[10, 11, 60, 61], Some(CrossSocket)), "0 | 1 | 4 | 5");
    assert_eq!(place(&[10, 11, 12, 13], None), "0,1 | 2,3 | 4,5 | 6,7");
    for ranks in [&[10][..], &[10, 11], &[10, 60, 61]] {
        assert!(place(ranks, Some(SameNuma)).contains("is for pairs on one host"));
    }
}
