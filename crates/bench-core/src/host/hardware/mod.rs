//! This module reads a host's sockets, NUMA nodes, caches, cores and network cards from the kernel's
//! sysfs. It needs no library, so it does not matter which hwloc the MPI library uses.

mod cpus;
mod devices;
#[cfg(test)]
pub(super) mod fake_sysfs;
mod files;
#[cfg(test)]
mod tests;

pub use cpus::{CoreId, CpuLocation};
pub use devices::NetworkCard;

use std::collections::HashMap;
use std::path::Path;
use std::sync::OnceLock;

#[derive(Debug, Default)]
pub struct Hardware {
    /// The CPUs, by the operating system's number. There are none if sysfs does not describe them.
    pub cpus: HashMap<usize, (CpuLocation, CoreId)>,
    pub cards: Vec<NetworkCard>,
    /// The CPUs near each PCI device, by the device's address.
    pub cpus_near_device: HashMap<String, Vec<usize>>,
}

impl Hardware {
    /// The hardware of this host.
    pub fn here() -> &'static Self {
        static HERE: OnceLock<Hardware> = OnceLock::new();
        HERE.get_or_init(|| Self::read(Path::new("/sys")))
    }

    /// `sysfs` is the folder at which sysfs is mounted.
    fn read(sysfs: &Path) -> Self {
        Self {
            cpus: cpus::locate_all(sysfs).unwrap_or_default(),
            cards: devices::network_cards(sysfs),
            cpus_near_device: devices::cpus_near_pci_devices(sysfs),
        }
    }
}
