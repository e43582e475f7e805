//! Reads from `/proc` which pages and NUMA nodes the kernel gave a mapping.

use bench_core::PageSizes;
use procfs::process::{MemoryMaps, Process};
use std::fs;

/// The pages and NUMA nodes that hold a table. A field is `None` if `/proc` does not report it.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct GrantedPages {
    /// The size in bytes of the pages that hold most of the table.
    pub page_size: Option<u64>,
    /// The fraction of the table that is on huge pages.
    pub huge_fraction: Option<f64>,
    /// The percentage of the table on each NUMA node, such as `0:50% 1:50%`.
    pub numa_nodes: Option<String>,
}

impl GrantedPages {
    /// Looks up the mapping that begins at `address`.
    pub(super) fn at(address: usize) -> Self {
        let mut granted = Self::default();
        let kernel = PageSizes::here();
        let base_page = kernel.ordinary as u64;
        let huge_page = kernel.transparent_huge.unwrap_or(kernel.ordinary) as u64;
        if let Ok(smaps) = Process::myself().and_then(|process| process.smaps())
            && let Some((page_size, huge_fraction)) = pages(&smaps, address, base_page, huge_page)
        {
            granted.page_size = Some(page_size);
            granted.huge_fraction = Some(huge_fraction);
        }
        if let Ok(numa_maps) = fs::read_to_string("/proc/self/numa_maps") {
            granted.numa_nodes = nodes(&numa_maps, address);
        }
        granted
    }
}

/// Returns the page size of most of a mapping, and the fraction of it that is on huge pages.
fn pages(smaps: &MemoryMaps, address: usize, base_page: u64, huge_page: u64) -> Option<(u64, f64)> {
    let mapping = smaps.iter().find(|mapping| {
        let (start, end) = mapping.address;
        (start..end).contains(&(address as u64))
    })?;
    let field = |name: &str| mapping.extension.map.get(name).copied();
    // Only pages from a reserved pool show in this field.
    let kernel_page = field("KernelPageSize")?;
    if kernel_page > base_page {
        return Some((kernel_page, 1.0));
    }
    let huge_bytes = field("AnonHugePages").unwrap_or(0) + field("ShmemPmdMapped").unwrap_or(0);
    let huge_fraction = huge_bytes as f64 / field("Size")? as f64;
    let page_size = if huge_fraction > 0.5 { huge_page } else { base_page };
    Some((page_size, huge_fraction))
}

/// Summarises a mapping's line of `numa_maps`, whose field `N0=300` means 300 pages on node 0.
fn nodes(numa_maps: &str, address: usize) -> Option<String> {
    let line_start = format!("{address:08x} ");
    let line = numa_maps.lines().find(|line| line.starts_with(&line_start))?;
    let counts: Vec<(&str, f64)> = line
        .split(' ')
        .filter_map(|field| field.strip_prefix('N')?.split_once('='))
        .filter_map(|(node, pages)| Some((node, pages.parse().ok()?)))
        .collect();
    let total: f64 = counts.iter().map(|(_, pages)| pages).sum();
    if total == 0.0 {
        return None;
    }
    let shares = counts.iter().map(|(node, pages)| format!("{node}:{:.0}%", 100.0 * pages / total));
    Some(Vec::from_iter(shares).join(" "))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_page_size_is_that_of_most_of_the_mapping() {
        let entry = |start: &str, page: u64, huge: u64| {
            format!(
                "{start}-{}800000 rw-p 00000000 00:00 0 \nSize:   8192 kB\n\
                 KernelPageSize:  {page} kB\nAnonHugePages:  {huge} kB\n",
                &start[..6]
            )
        };
        let smaps = entry("7f0000000000", 4, 6144)
            + &entry("7f1000000000", 4, 2048)
            + &entry("7f2000000000", 1 << 20, 0);
        let smaps = procfs::FromRead::from_read(smaps.as_bytes()).unwrap();
        let at = |address| pages(&smaps, address, 4096, 2 << 20);
        assert_eq!(at(0x7f00_0000_0000), Some((2 << 20, 0.75)));
        assert_eq!(at(0x7f10_0000_0000), Some((4096, 0.25)));
        assert_eq!(at(0x7f20_0000_0000), Some((1 << 30, 1.0)));
        assert_eq!(at(0x7f30_0000_0000), None);
    }

    #[test]
    fn nodes_are_shares_of_the_pages() {
        let maps = "7e0000000000 default anon=1 N0=1\n\
                    7f0000000000 local anon=400 dirty=400 N0=300 N2=100 kernelpagesize_kB=4\n";
        assert_eq!(nodes(maps, 0x7f00_0000_0000).as_deref(), Some("0:75% 2:25%"));
        assert_eq!(nodes(maps, 0x1000), None);
    }
}
