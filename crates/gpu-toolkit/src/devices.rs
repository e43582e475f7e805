//! This module detects GPUs from the files that their kernel drivers create. It loads no library.

use std::collections::BTreeSet;
use std::fs;
use std::path::Path;

/// A GPU vendor. NVIDIA's GPUs are programmed through CUDA, and AMD's through HIP.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Vendor {
    Nvidia,
    Amd,
}

impl Vendor {
    pub fn name(self) -> &'static str {
        match self {
            Self::Nvidia => "NVIDIA",
            Self::Amd => "AMD",
        }
    }

    /// Returns the vendors whose GPUs this machine has.
    pub fn detected() -> Vec<Self> {
        [Self::Nvidia, Self::Amd].into_iter().filter(|vendor| vendor.is_detected()).collect()
    }

    /// Returns whether this machine has one of the vendor's GPUs. Opening it can still fail, for
    /// example if `CUDA_VISIBLE_DEVICES` hides it.
    pub fn is_detected(self) -> bool {
        self.has_device_node(Path::new("/dev"))
    }

    fn has_device_node(self, dev: &Path) -> bool {
        match self {
            Self::Nvidia => {
                let mut nodes = dev.read_dir().into_iter().flatten().flatten();
                nodes.any(|node| is_nvidia_gpu_node(&node.file_name().to_string_lossy()))
            }
            Self::Amd => dev.join("kfd").exists(),
        }
    }
}

/// A GPU's node is `nvidia` followed by a number. Others, such as `nvidiactl`, exist without a GPU.
fn is_nvidia_gpu_node(name: &str) -> bool {
    name.strip_prefix("nvidia").is_some_and(|number| number.parse::<u32>().is_ok())
}

/// Returns the compiler targets of this machine's AMD GPUs, such as `gfx942`.
pub fn amd_targets() -> Vec<String> {
    amd_targets_in(Path::new("/sys/class/kfd/kfd/topology/nodes"))
}

fn amd_targets_in(topology: &Path) -> Vec<String> {
    let nodes = topology.read_dir().into_iter().flatten().flatten();
    let targets: BTreeSet<String> = nodes.filter_map(|node| amd_target_of(&node.path())).collect();
    targets.into_iter().collect()
}

/// The driver writes gfx90a as 90010, and writes 0 for a node that is a CPU.
fn amd_target_of(node: &Path) -> Option<String> {
    let properties = fs::read_to_string(node.join("properties")).ok()?;
    let text = properties.lines().find_map(|line| line.strip_prefix("gfx_target_version "))?;
    let version: u32 = text.parse().ok()?;
    if version == 0 {
        return None;
    }
    let major = version / 10000;
    let minor = version / 100 % 100;
    let stepping = version % 100;
    Some(format!("gfx{major}{minor:x}{stepping:x}"))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn each_amd_target_is_listed_once_and_cpus_are_left_out() {
        let topology = tempfile::tempdir().unwrap();
        for (index, version) in [0, 90402, 90402, 90010, 110000].into_iter().enumerate() {
            let node = topology.path().join(index.to_string());
            fs::create_dir(&node).unwrap();
            let properties =
                format!("simd_count 0\ngfx_target_version {version}\nvendor_id 4098\n");
            fs::write(node.join("properties"), properties).unwrap();
        }
        assert_eq!(amd_targets_in(topology.path()), ["gfx1100", "gfx90a", "gfx942"]);
    }

    #[test]
    fn a_driver_without_a_gpu_is_not_detected() {
        let dev = tempfile::tempdir().unwrap();
        for (node, has_nvidia, has_amd) in [
            ("nvidiactl", false, false),
            ("nvidia-uvm", false, false),
            ("nvidia3", true, false),
            ("kfd", true, true),
        ] {
            fs::write(dev.path().join(node), "").unwrap();
            assert_eq!(Vendor::Nvidia.has_device_node(dev.path()), has_nvidia, "{node}");
            assert_eq!(Vendor::Amd.has_device_node(dev.path()), has_amd, "{node}");
        }
    }
}
