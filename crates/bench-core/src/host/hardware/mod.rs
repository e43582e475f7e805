//! This module reads a host's sockets, NUMA nodes, caches, cores and network cards from the XML
//! that hwloc exports.

mod hwloc;

use quick_xml::events::{BytesStart, Event};
use serde::{Deserialize, Serialize};
use std::collections::HashMap;
use std::ffi::CStr;
use std::sync::OnceLock;

/// The `osdev_type` of an OpenFabrics (RDMA) device.
const OPENFABRICS_DEVICE: &str = "3";

/// The start of the name of a Slingshot network interface.
const SLINGSHOT_PREFIX: &str = "hsn";

/// Where a CPU is in its host.
#[derive(
    Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize,
)]
pub struct CpuLocation {
    pub socket: usize,
    /// The number of the NUMA node.
    pub numa: usize,
    /// A number that the CPUs of one last-level cache share.
    pub cache: usize,
}

/// A number that the hardware threads of one core share.
pub type CoreId = usize;

/// An RDMA or Slingshot network card.
#[derive(Debug)]
pub struct NetworkCard {
    pub name: String,
    pub nearby_cpus: Vec<usize>,
}

#[derive(Debug, Default)]
pub struct Hardware {
    /// The CPUs, by the operating system's number. There are none if hwloc 2 is missing.
    pub cpus: HashMap<usize, (CpuLocation, CoreId)>,
    pub cards: Vec<NetworkCard>,
    /// The CPUs near each PCI device, by the device's address.
    pub cpus_near_device: HashMap<String, Vec<usize>>,
}

impl Hardware {
    /// The hardware of this host.
    pub fn here() -> &'static Self {
        static HERE: OnceLock<Hardware> = OnceLock::new();
        HERE.get_or_init(|| Self::load(None).unwrap_or_default())
    }

    /// Loads this host, or a synthetic one from a description such as `pack:2 core:4 pu:2`.
    pub(super) fn load(synthetic: Option<&CStr>) -> Option<Self> {
        hwloc::export_xml(synthetic).map(|xml| Self::from_xml(&xml))
    }

    pub(super) fn from_xml(xml: &str) -> Self {
        let mut parser = Parser::default();
        let mut reader = quick_xml::Reader::from_str(xml);
        let mut open_objects = vec![Scope::default()];
        while let Some(parent) = open_objects.last_mut() {
            match reader.read_event() {
                Ok(Event::Start(tag)) => {
                    let scope = parser.add_object(&tag, parent);
                    open_objects.push(scope);
                }
                Ok(Event::Empty(tag)) => {
                    parser.add_object(&tag, parent);
                }
                Ok(Event::End(_)) => {
                    open_objects.pop();
                }
                Ok(Event::Eof) | Err(_) => break,
                Ok(_) => {}
            }
        }
        parser.hardware
    }
}

/// What the children of an XML object inherit from it.
#[derive(Clone, Copy, Default)]
struct Scope {
    location: CpuLocation,
    core: Option<CoreId>,
    is_inside_cache: bool,
    has_numa_node: bool,
    /// The index in `Parser::cpus_in_order` of the object's first CPU. A device has the index of the
    /// object that it is attached to.
    first_cpu: usize,
}

#[derive(Default)]
struct Parser {
    hardware: Hardware,
    cpus_in_order: Vec<usize>,
}

impl Parser {
    /// Adds one object, and returns the scope of its children. This relies on the order in which
    /// hwloc lists an object's children: first its memory, then its CPUs, then its devices.
    fn add_object(&mut self, tag: &BytesStart, parent: &mut Scope) -> Scope {
        let os_index = attribute(tag, "os_index").parse().unwrap_or(0);
        let next_cpu = self.cpus_in_order.len();
        let mut scope = Scope { has_numa_node: false, first_cpu: next_cpu, ..*parent };
        match attribute(tag, "type").as_str() {
            "Package" => {
                scope.location.socket = os_index;
                scope.location.cache = next_cpu;
            }
            // A second NUMA node on the same CPUs is special memory, such as HBM.
            "NUMANode" if !parent.has_numa_node => {
                parent.location.numa = os_index;
                parent.has_numa_node = true;
            }
            "L3Cache" | "L2Cache" if !parent.is_inside_cache => {
                scope.location.cache = next_cpu;
                scope.is_inside_cache = true;
            }
            "Core" => scope.core = Some(next_cpu),
            "PU" => {
                let core = scope.core.unwrap_or(next_cpu);
                self.hardware.cpus.insert(os_index, (scope.location, core));
                self.cpus_in_order.push(os_index);
            }
            "Bridge" => scope.first_cpu = parent.first_cpu,
            "PCIDev" => {
                let nearby_cpus = self.cpus_in(parent);
                self.hardware.cpus_near_device.insert(attribute(tag, "pci_busid"), nearby_cpus);
                scope.first_cpu = parent.first_cpu;
            }
            "OSDev" if is_network_card(tag) => {
                let nearby_cpus = self.cpus_in(parent);
                self.hardware.cards.push(NetworkCard { name: attribute(tag, "name"), nearby_cpus });
            }
            _ => {}
        }
        scope
    }

    fn cpus_in(&self, scope: &Scope) -> Vec<usize> {
        self.cpus_in_order[scope.first_cpu..].to_vec()
    }
}

fn is_network_card(tag: &BytesStart) -> bool {
    attribute(tag, "osdev_type") == OPENFABRICS_DEVICE
        || attribute(tag, "name").starts_with(SLINGSHOT_PREFIX)
}

/// The value of an attribute. It is empty if the tag has no such attribute.
fn attribute(tag: &BytesStart, key: &str) -> String {
    match tag.try_get_attribute(key) {
        Ok(Some(attribute)) => String::from_utf8_lossy(&attribute.value).into_owned(),
        _ => String::new(),
    }
}
