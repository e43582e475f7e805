//! These tests read the sysfs of imaginary hosts, and of this one.

use super::fake_sysfs::{FakeSysfs, Shape};
use super::{CpuLocation, Hardware};
use std::fs;

const SHAPE: Shape = Shape { sockets: 2, nodes: 4, caches: 2, cores: 8, threads_per_core: 2 };

#[test]
fn each_cpu_has_its_socket_node_cache_and_core() {
    let sysfs = FakeSysfs::new(SHAPE);
    sysfs.write("devices/system/cpu/online", "0-14");
    sysfs.write("devices/system/node/node4/cpulist", "");
    let cpus = sysfs.hardware().cpus;
    assert_eq!(cpus.len(), 15);
    assert_eq!(cpus[&3], (CpuLocation { socket: 0, numa: 1, cache: 0 }, 3));
    assert_eq!(cpus[&14], (CpuLocation { socket: 1, numa: 3, cache: 4 }, 6));
}

#[test]
fn a_kernel_that_describes_less_still_gives_what_it_knows() {
    let sysfs = FakeSysfs::new(SHAPE);
    let remove = |path: &str| fs::remove_dir_all(sysfs.path(path)).unwrap();
    let location_of_last = || sysfs.hardware().cpus[&15].0;

    remove("devices/system/node");
    for cpu in 0..16 {
        remove(&format!("devices/system/cpu/cpu{cpu}/cache/index3"));
    }
    assert_eq!(location_of_last(), CpuLocation { socket: 1, numa: 0, cache: 7 });

    for cpu in 0..16 {
        remove(&format!("devices/system/cpu/cpu{cpu}/cache"));
        sysfs.write(&format!("devices/system/cpu/cpu{cpu}/topology/physical_package_id"), "-1");
    }
    assert_eq!(location_of_last(), CpuLocation::default());

    remove("devices/system/cpu/cpu15/topology");
    assert!(sysfs.hardware().cpus.is_empty());
}

#[test]
fn the_cards_of_every_fabric_are_found_and_plain_ethernet_is_not() {
    for (names, expected) in [
        (&["infiniband/mlx5_0", "net/ib0"][..], Some("mlx5_0")),
        (&["infiniband/hfi1_0"], Some("hfi1_0")),
        (&["infiniband/rdmap16s27"], Some("rdmap16s27")),
        (&["cxi/cxi0", "net/hsn0"], Some("cxi0")),
        (&["cxi/cxi0", "net/hsi0"], Some("cxi0")),
        (&["cxi/cxi0", "net/renamed"], Some("cxi0")),
        (&["net/hsi0"], Some("hsi0")),
        (&["bxi/bxi0"], Some("bxi0")),
        (&["net/eth0"], None),
    ] {
        let sysfs = FakeSysfs::new(SHAPE);
        sysfs.add_pci_device("0000:41:00.0", "4-5", names);
        let cards = sysfs.hardware().cards;
        let found = Vec::from_iter(cards.iter().map(|card| card.name.as_str()));
        assert_eq!(found, expected.as_slice());
        for card in cards {
            assert_eq!(card.nearby_cpus, [4, 5]);
            assert!(names.iter().all(|name| card.has_name(name.split_once('/').unwrap().1)));
        }
    }
}

#[test]
fn a_sub_function_is_near_its_pci_device_and_a_software_card_is_near_no_cpu() {
    let sysfs = FakeSysfs::new(SHAPE);
    sysfs.add_pci_device("0000:41:00.0", "6", &[]);
    sysfs.add_class_entry("infiniband/mlx5_2", "bus/pci/devices/0000:41:00.0/mlx5_core.sf.2");
    sysfs.write("class/infiniband/rxe0/node_type", "1: CA");
    let cpus = Vec::from_iter(sysfs.hardware().cards.into_iter().map(|card| card.nearby_cpus));
    assert_eq!(cpus, [vec![6], vec![]]);
}

#[test]
fn every_cpu_that_this_process_may_use_is_located() {
    let hardware = Hardware::here();
    for cpu in crate::host::pin::allowed_cpus().unwrap() {
        assert!(hardware.cpus.contains_key(&cpu), "CPU {cpu} is missing from {hardware:?}");
    }
}
