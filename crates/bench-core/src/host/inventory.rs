//! This module lists the cores that one rank may use, and finds the NUMA nodes that are near its
//! GPU or network card. The ranks of one host exchange these lists, and each then works out the
//! same placement from them.

use super::hardware::{CpuLocation, Hardware};
use super::pin::{self, Pin};
use crate::Result;
use serde::{Deserialize, Serialize};
use std::collections::{BTreeMap, BTreeSet};
use std::ffi::CStr;

/// The environment variables that select network cards by name.
const CARD_VARIABLES: [&str; 7] = [
    "UCX_NET_DEVICES",
    "FI_VERBS_DEVICE_NAME",
    "FI_VERBS_IFACE",
    "FI_CXI_DEVICE_NAME",
    "FI_EFA_IFACE",
    "PSM3_NIC",
    "NCCL_IB_HCA",
];

#[derive(Clone, Debug, PartialEq, Eq, Hash, PartialOrd, Ord, Serialize, Deserialize)]
pub struct Core {
    /// This is `None` if sysfs does not describe the CPUs.
    pub location: Option<CpuLocation>,
    /// The core's hardware threads that the rank may use.
    pub cpus: Vec<usize>,
}

/// What is available to one rank.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Inventory {
    pub rank: usize,
    pub host: String,
    /// Identifies the running kernel. Containers that have different host names but the same kernel
    /// share their CPUs.
    pub boot_id: String,
    pub pid: u32,
    pub cores: Vec<Core>,
    /// Whether the user listed the CPUs with `--cpus`. Their order must then be kept.
    pub is_user_list: bool,
    /// The NUMA nodes of the rank's GPU, or else of the host's network cards.
    pub preferred_nodes: BTreeSet<usize>,
    pub has_gpu: bool,
}

impl Inventory {
    /// `user_cpus` is the value of `--cpus`, and `gpu_address` is a PCI address.
    pub fn of_this_process(
        rank: usize,
        user_cpus: Option<&[usize]>,
        gpu_address: Option<&str>,
    ) -> Result<Self> {
        let cpus = match user_cpus {
            Some(cpus) => {
                for &cpu in cpus {
                    // Pinning fails if this process may not use the CPU.
                    Pin::to(cpu)?;
                }
                cpus.to_vec()
            }
            None => pin::allowed_cpus()?,
        };
        let card_names = CARD_VARIABLES.map(|name| std::env::var(name).unwrap_or_default());
        let host = host_name();
        let boot_id = procfs::sys::kernel::random::boot_id().unwrap_or_else(|_| host.clone());
        let is_user_list = user_cpus.is_some();
        let inventory =
            Self::new(Hardware::here(), &cpus, is_user_list, gpu_address, &card_names.join(","));
        Ok(Self { rank, host, boot_id, pid: std::process::id(), ..inventory })
    }

    /// `selected_cards` is a list of card names, in the syntax of `UCX_NET_DEVICES`.
    pub fn new(
        hardware: &Hardware,
        cpus: &[usize],
        is_user_list: bool,
        gpu_address: Option<&str>,
        selected_cards: &str,
    ) -> Self {
        let cpus_near_gpu =
            gpu_address.and_then(|address| hardware.cpus_near_device.get(&address.to_lowercase()));
        let preferred_cpus = match cpus_near_gpu {
            Some(cpus) => cpus.clone(),
            None => cpus_near_cards(hardware, selected_cards),
        };
        let locations = preferred_cpus.iter().filter_map(|&cpu| location_of(hardware, cpu));
        Self {
            cores: group_into_cores(hardware, cpus, is_user_list),
            is_user_list,
            preferred_nodes: locations.map(|location| location.numa).collect(),
            has_gpu: cpus_near_gpu.is_some(),
            ..Self::default()
        }
    }
}

fn location_of(hardware: &Hardware, cpu: usize) -> Option<CpuLocation> {
    hardware.cpus.get(&cpu).map(|&(location, _core)| location)
}

/// Groups CPUs by core, and sorts the cores by location. Each CPU that the user listed counts as a
/// core of its own, and keeps its place in the list.
fn group_into_cores(hardware: &Hardware, cpus: &[usize], is_user_list: bool) -> Vec<Core> {
    let mut cpus_by_core = BTreeMap::<_, Vec<usize>>::new();
    for (index, &cpu) in cpus.iter().enumerate() {
        let sort_key = if is_user_list {
            (None, index)
        } else if let Some(&(location, core)) = hardware.cpus.get(&cpu) {
            (Some(location), core)
        } else {
            (None, cpu)
        };
        cpus_by_core.entry(sort_key).or_default().push(cpu);
    }
    let to_core = |cpus: Vec<usize>| Core { location: location_of(hardware, cpus[0]), cpus };
    cpus_by_core.into_values().map(to_core).collect()
}

/// The CPUs near the selected network cards, or near any card if none is selected.
fn cpus_near_cards(hardware: &Hardware, selected_cards: &str) -> Vec<usize> {
    let selected_names: Vec<&str> = selected_cards.split([',', ':', '=']).collect();
    let mut cards: Vec<_> = hardware.cards.iter().collect();
    cards.retain(|card| selected_names.iter().any(|name| card.has_name(name)));
    if cards.is_empty() {
        cards = hardware.cards.iter().collect();
    }
    cards.iter().flat_map(|card| &card.nearby_cpus).copied().collect()
}

/// This calls the C library, as MPI libraries do, so that both see the same name if the call is
/// interposed.
fn host_name() -> String {
    let mut name = [0u8; 256];
    // SAFETY: the call writes no more than the length that it is given.
    unsafe { libc::gethostname(name.as_mut_ptr().cast(), name.len() - 1) };
    CStr::from_bytes_until_nul(&name).unwrap_or_default().to_string_lossy().into_owned()
}
