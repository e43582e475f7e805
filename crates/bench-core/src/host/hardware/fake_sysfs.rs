//! This module writes the sysfs of an imaginary host into a temporary folder, for tests.

use super::Hardware;
use itertools::Itertools;
use std::fs;
use std::os::unix::fs::symlink;
use std::path::PathBuf;
use tempfile::TempDir;

/// How many sockets, NUMA nodes, L3 caches and cores a host has in all.
#[derive(Clone, Copy, Debug)]
pub struct Shape {
    pub sockets: usize,
    pub nodes: usize,
    pub caches: usize,
    pub cores: usize,
    pub threads_per_core: usize,
}

impl Shape {
    /// The CPUs of one of `parts` equal parts of the host, namely the one that has `core`. As on x86,
    /// the first hardware threads of all cores have the lowest numbers.
    fn cpus_of_part(self, parts: usize, core: usize) -> String {
        let size = self.cores / parts;
        let first_core = core / size * size;
        let starts = (0..self.threads_per_core).map(|thread| thread * self.cores + first_core);
        starts.map(|start| format!("{start}-{}", start + size - 1)).join(",")
    }
}

pub struct FakeSysfs {
    root: TempDir,
}

impl FakeSysfs {
    pub fn new(shape: Shape) -> Self {
        let sysfs = Self { root: tempfile::tempdir().unwrap() };
        sysfs.write("devices/system/cpu/online", &shape.cpus_of_part(1, 0));
        for cpu in 0..shape.cores * shape.threads_per_core {
            let core = cpu % shape.cores;
            let siblings = shape.cpus_of_part(shape.cores, core);
            let socket = core * shape.sockets / shape.cores;
            for (file, text) in [
                ("topology/physical_package_id", socket.to_string()),
                ("topology/thread_siblings_list", siblings.clone()),
                ("cache/index2/level", "2".to_owned()),
                ("cache/index2/shared_cpu_list", siblings),
                ("cache/index3/level", "3".to_owned()),
                ("cache/index3/shared_cpu_list", shape.cpus_of_part(shape.caches, core)),
            ] {
                sysfs.write(&format!("devices/system/cpu/cpu{cpu}/{file}"), &text);
            }
            let node = core * shape.nodes / shape.cores;
            let node_cpus = shape.cpus_of_part(shape.nodes, core);
            sysfs.write(&format!("devices/system/node/node{node}/cpulist"), &node_cpus);
        }
        sysfs
    }

    pub fn path(&self, relative: &str) -> PathBuf {
        self.root.path().join(relative)
    }

    pub fn write(&self, file: &str, text: &str) {
        let path = self.path(file);
        fs::create_dir_all(path.parent().unwrap()).unwrap();
        fs::write(path, format!("{text}\n")).unwrap();
    }

    /// Adds a PCI device near `cpus`. Each of `names` is a class and a name, such as `net/hsn0`.
    pub fn add_pci_device(&self, address: &str, cpus: &str, names: &[&str]) {
        let device = format!("bus/pci/devices/{address}");
        self.write(&format!("{device}/local_cpulist"), cpus);
        for name in names {
            self.add_class_entry(name, &device);
        }
    }

    /// Lists the device in the folder `device` under `name`, such as `net/hsn0`.
    pub fn add_class_entry(&self, name: &str, device: &str) {
        fs::create_dir_all(self.path(&format!("{device}/{name}"))).unwrap();
        let entry = self.path(&format!("class/{name}"));
        fs::create_dir_all(&entry).unwrap();
        symlink(self.path(device), entry.join("device")).unwrap();
    }

    pub fn hardware(&self) -> Hardware {
        Hardware::read(self.root.path())
    }
}
