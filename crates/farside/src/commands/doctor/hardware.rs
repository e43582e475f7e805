//! This module examines the CPUs, GPUs, network adapters and huge pages of this machine.

use super::diagnosis::Diagnosis;
use bench_core::{Hardware, PageSizes};
use gpu_toolkit::Vendor;
use itertools::Itertools;
use launch::machine::{cpu_count, glob, transparent_huge_pages};
use procfs::{Current, Meminfo};
use results::units::{plural, size};

pub fn diagnose() -> Vec<Diagnosis> {
    let gpu_names = Vendor::detected().into_iter().map(describe_gpus).collect_vec();
    let huge_page_mode = transparent_huge_pages().unwrap_or("absent".to_owned());
    let free_huge_pages = Meminfo::current().ok().and_then(|memory| memory.hugepages_free);
    vec![
        cpus(),
        topology(Hardware::here()),
        Diagnosis::ok("GPUs", list_or_none(&gpu_names)),
        Diagnosis::ok("RDMA adapters", list_or_none(&rdma_adapters())),
        huge_pages(&huge_page_mode, free_huge_pages.unwrap_or(0), PageSizes::here()),
    ]
}

pub fn rdma_adapters() -> Vec<String> {
    Hardware::here().cards.iter().map(|card| card.name.clone()).collect()
}

fn list_or_none(items: &[String]) -> String {
    if items.is_empty() { "none".to_owned() } else { items.join(", ") }
}

fn cpus() -> Diagnosis {
    let count = cpu_count();
    if count == 1 {
        let fix = "ask for more, as with `salloc -n 2`";
        return Diagnosis::problem("CPUs", "1, which two ranks would share", fix);
    }
    Diagnosis::ok("CPUs", count.to_string())
}

fn topology(hardware: &Hardware) -> Diagnosis {
    if hardware.cpus.is_empty() {
        let found = "unknown, so ranks may be placed on different sockets";
        let fix = "mount sysfs at /sys, or choose CPUs with --cpus";
        return Diagnosis::problem("Topology", found, fix);
    }
    let locations = hardware.cpus.values().map(|(location, _core)| location);
    let counts = [
        plural(locations.clone().unique_by(|location| location.socket).count(), "socket"),
        plural(locations.unique_by(|location| location.numa).count(), "NUMA node"),
        plural(hardware.cpus.values().unique().count(), "core"),
    ];
    Diagnosis::ok("Topology", counts.join(", "))
}

fn describe_gpus(vendor: Vendor) -> String {
    match vendor {
        Vendor::Nvidia => format!("NVIDIA ({})", list_or_none(&nvidia_models())),
        Vendor::Amd => "AMD".to_owned(),
    }
}

fn nvidia_models() -> Vec<String> {
    let mut models = Vec::new();
    for file in glob("/proc/driver/nvidia/gpus", "*/information") {
        let Ok(text) = std::fs::read_to_string(file) else { continue };
        if let Some(model) = text.lines().find_map(|line| line.strip_prefix("Model:")) {
            models.push(model.trim().to_owned());
        }
    }
    models
}

fn huge_pages(mode: &str, free: u64, sizes: &PageSizes) -> Diagnosis {
    let of_size = |bytes: Option<usize>| match bytes {
        Some(bytes) => format!(" ({})", size(bytes as u64)),
        None => String::new(),
    };
    let found = format!(
        "transparent{}: {mode}; reserved{} and free: {free}",
        of_size(sizes.transparent_huge),
        of_size(sizes.default_reserved)
    );
    if mode == "always" || mode == "madvise" {
        return Diagnosis::ok("Huge pages", found);
    }
    let fix = "run `echo madvise | sudo tee /sys/kernel/mm/transparent_hugepage/enabled`";
    Diagnosis::problem("Huge pages", format!("{found}; GUPS will be slower"), fix)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn disabled_huge_pages_are_a_problem() {
        let sizes = PageSizes {
            transparent_huge: Some(512 << 20),
            default_reserved: Some(2 << 20),
            ..PageSizes::here().clone()
        };
        let enabled = huge_pages("madvise", 12, &sizes);
        assert_eq!(enabled.found, "transparent (512 MiB): madvise; reserved (2 MiB) and free: 12");
        assert_eq!(enabled.fix, None);
        assert!(huge_pages("never", 0, &sizes).fix.unwrap().contains("echo madvise"));
    }
}
