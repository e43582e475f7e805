//! This module finds a host's high-speed network cards, and the CPUs that are near a device.

use super::files::{cpu_list, entries};
use std::collections::HashMap;
use std::path::Path;

/// The device classes of high-speed network cards. The kernel puts every RDMA card in `infiniband`,
/// including RoCE, iWARP, Omni-Path and EFA. `cxi` is Slingshot, and `bxi` is Bull's interconnect.
const CARD_CLASSES: [&str; 3] = ["infiniband", "cxi", "bxi"];

/// Slingshot's interfaces are named `hsn0` or `hsi0`. A container may show them without their card.
const SLINGSHOT_INTERFACE_PREFIXES: [&str; 2] = ["hsn", "hsi"];

/// A high-speed network card.
#[derive(Debug)]
pub struct NetworkCard {
    /// The name of the device, such as `mlx5_0` or `cxi0`.
    pub name: String,
    /// The names of its IP interfaces, such as `ib0` or `hsn0`.
    pub interfaces: Vec<String>,
    /// This is empty for a card that is only software, such as Soft-RoCE.
    pub nearby_cpus: Vec<usize>,
}

impl NetworkCard {
    /// Whether `name` is that of the device or of one of its interfaces.
    pub fn has_name(&self, name: &str) -> bool {
        self.name == name || self.interfaces.iter().any(|interface| interface == name)
    }

    fn read(name: String, class_entry: &Path) -> Self {
        let device = class_entry.join("device");
        let interfaces = entries(&device.join("net")).into_iter().map(|(name, _folder)| name);
        Self { name, interfaces: interfaces.collect(), nearby_cpus: cpus_near(&device) }
    }
}

pub fn network_cards(sysfs: &Path) -> Vec<NetworkCard> {
    let mut cards = Vec::new();
    for class in CARD_CLASSES {
        for (name, entry) in entries(&sysfs.join("class").join(class)) {
            cards.push(NetworkCard::read(name, &entry));
        }
    }
    for (name, entry) in entries(&sysfs.join("class/net")) {
        let is_slingshot = SLINGSHOT_INTERFACE_PREFIXES.iter().any(|start| name.starts_with(start));
        if is_slingshot && !cards.iter().any(|card| card.has_name(&name)) {
            cards.push(NetworkCard::read(name, &entry));
        }
    }
    cards
}

/// The CPUs near each PCI device, by the device's address.
pub fn cpus_near_pci_devices(sysfs: &Path) -> HashMap<String, Vec<usize>> {
    let mut cpus_by_address = HashMap::new();
    for (address, device) in entries(&sysfs.join("bus/pci/devices")) {
        if let Some(cpus) = cpu_list(&device.join("local_cpulist")) {
            cpus_by_address.insert(address, cpus);
        }
    }
    cpus_by_address
}

/// Only a PCI device lists its CPUs. A part of one, such as a sub-function, lies in a subfolder.
fn cpus_near(device: &Path) -> Vec<usize> {
    let Ok(device) = device.canonicalize() else { return Vec::new() };
    let mut folders = device.ancestors();
    folders.find_map(|folder| cpu_list(&folder.join("local_cpulist"))).unwrap_or_default()
}
