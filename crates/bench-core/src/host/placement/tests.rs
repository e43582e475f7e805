//! These tests place ranks on hwloc's synthetic topologies.

use super::Distance::{CrossNuma, CrossSocket, SameCache, SameNuma};
use super::*;
use crate::host::Hardware;
use itertools::Itertools;
use std::ffi::CStr;
use std::io::Write;

const TWO_SOCKETS: &CStr = c"pack:2 [numa] l3:1 core:4 pu:1";
const FOUR_NODES: &CStr = c"pack:2 group:2 [numa] l3:2 core:2 pu:1";
/// This is numbered as Linux numbers x86 CPUs: a core's second hardware thread is 8 above its first.
const SMT: &CStr = c"pack:2 [numa] l3:1 core:4 pu:2(indexes=2*8:1*2)";

fn synthetic_host(description: &CStr) -> Option<Hardware> {
    let hardware = Hardware::load(Some(description));
    if hardware.is_none() {
        assert!(std::env::var_os("CI").is_none(), "CI needs hwloc");
        // The test harness captures `eprintln!`, but not a direct write.
        writeln!(std::io::stderr(), "SKIPPED: this test needs hwloc 2 (libhwloc.so.15)").unwrap();
    }
    hardware
}

fn unbound(hardware: &Hardware, gpu: Option<&str>, cards: &str) -> Inventory {
    Inventory::new(hardware, &Vec::from_iter(0..hardware.cpus.len()), false, gpu, cards)
}

/// The CPUs of all ranks, with `|` between ranks, or else the reason for the refusal.
fn cpus(inventories: &[Inventory], threads: usize, distance: Option<Distance>) -> String {
    match assign_cpus(inventories, PlacementRequest { threads, is_paired: true, distance }) {
        Ok(cpus_by_rank) => cpus_by_rank.iter().map(|cpus| cpus.iter().join(",")).join(" | "),
        Err(error) => error.message,
    }
}

#[test]
fn every_placement_gets_the_right_cpus_on_every_shape_of_host() {
    let refusal = "cross-socket is not possible: this host has no free cores at that distance";
    for (description, ranks, threads, placement, expected) in [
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
        (c"core:4 pu:2(indexes=2*4:1*2)", 2, 1, None, "0,1,4,5 | 2,3,6,7"),
        (c"core:2 pu:1", 3, 1, None, "0 | 1 | 0"),
        (c"core:2 pu:1", 2, 1, Some(CrossSocket), refusal),
    ] {
        let Some(hardware) = synthetic_host(description) else { return };
        let inventories = vec![unbound(&hardware, None, ""); ranks];
        assert_eq!(
            cpus(&inventories, threads, placement),
            expected,
            "{description:?} {placement:?}"
        );
    }
}

#[test]
fn ranks_stay_within_their_binding_and_the_users_list() {
    let Some(hardware) = synthetic_host(TWO_SOCKETS) else { return };
    let bound = [&[1][..], &[6, 7]].map(|mask| Inventory::new(&hardware, mask, false, None, ""));
    assert_eq!(cpus(&bound, 1, None), "1 | 6,7");
    assert_eq!(cpus(&bound, 1, Some(CrossSocket)), "1 | 6");
    assert!(cpus(&bound, 1, Some(SameCache)).contains("launch them unbound"));
    let listed = vec![Inventory::new(&hardware, &[7, 0, 5, 1], true, None, ""); 2];
    assert_eq!(cpus(&listed, 1, None), "7,0 | 5,1");
    assert_eq!(cpus(&listed, 1, Some(SameCache)), "7 | 5");
}

/// A host with two sockets of two cores. Each socket has a PCI device of the given `osdev_type`: 3 is
/// an RDMA card, and 2 is an ordinary network interface.
fn with_devices(cards: [&str; 2]) -> Hardware {
    let socket = |index: usize| {
        let cpus =
            [0, 1].map(|cpu| format!(r#"<object type="PU" os_index="{}"/>"#, 2 * index + cpu));
        format!(
            r#"<object type="Package" os_index="{index}"><object type="NUMANode" os_index="{index}"/>{}
            <object type="Bridge"><object type="PCIDev" pci_busid="0000:{index}a:00.0">
            <object type="OSDev" name="card{index}" osdev_type="{}"/></object></object></object>"#,
            cpus.concat(),
            cards[index]
        )
    };
    Hardware::from_xml(&format!(r#"<object type="Machine">{}{}</object>"#, socket(0), socket(1)))
}

#[test]
fn ranks_go_near_their_gpu_or_else_the_card() {
    let place = |hardware: &Hardware, gpus: [Option<&str>; 2], cards| {
        cpus(&gpus.map(|gpu| unbound(hardware, gpu, cards)), 1, None)
    };
    let one_card = with_devices(["2", "3"]);
    let two_cards = with_devices(["3", "3"]);
    assert_eq!(place(&one_card, [None; 2], ""), "2 | 3");
    assert_eq!(place(&two_cards, [None; 2], ""), "0 | 1");
    assert_eq!(place(&two_cards, [None; 2], "card1:1"), "2 | 3");
    assert_eq!(place(&two_cards, [Some("0000:1A:00.0"), Some("0000:0A:00.0")], ""), "2,3 | 0,1");
    let apart =
        ["a", "b"].map(|name| Inventory { boot_id: name.into(), ..unbound(&one_card, None, "") });
    assert_eq!(cpus(&apart, 1, None), "2,3 | 2,3");
    assert!(cpus(&apart, 1, Some(SameNuma)).contains("is for pairs on one host"));
}
