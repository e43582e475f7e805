//! What the kernel really gave a mapping, as `/proc` tells it.

use super::table::huge_page_size;
use std::fs;

/// The pages and NUMA nodes behind a table. What `/proc` does not tell is absent.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Granted {
    /// The size in bytes of the pages that hold most of the table.
    pub page_size: Option<u64>,
    /// The share of the table that is on huge pages.
    pub huge_share: Option<f64>,
    /// Each NUMA node's share of the table, such as `0:50% 1:50%`.
    pub nodes: Option<String>,
}

impl Granted {
    /// Looks up the mapping that begins at `address`.
    pub(super) fn at(address: usize) -> Self {
        let read = |name| fs::read_to_string(format!("/proc/self/{name}")).unwrap_or_default();
        let base = rustix::param::page_size() as u64;
        let huge = huge_page_size().map_or(base, |size| size as u64);
        let (page_size, huge_share) = pages(&read("smaps"), address, base, huge).unzip();
        Self { page_size, huge_share, nodes: nodes(&read("numa_maps"), address) }
    }
}

fn pages(smaps: &str, address: usize, base: u64, huge: u64) -> Option<(u64, f64)> {
    let heading = format!("{address:08x}-");
    let entry = smaps.lines().skip_while(|line| !line.starts_with(&heading));
    let bytes = |field: &str| {
        let value = entry.clone().find_map(|line| line.strip_prefix(field))?;
        Some(value.trim().strip_suffix(" kB")?.parse::<u64>().ok()? << 10)
    };
    let kernel_page = bytes("KernelPageSize:")?;
    if kernel_page > base {
        return Some((kernel_page, 1.0));
    }
    let share = bytes("AnonHugePages:").unwrap_or(0) as f64 / bytes("Size:")? as f64;
    Some((if share > 0.5 { huge } else { base }, share))
}

fn nodes(numa_maps: &str, address: usize) -> Option<String> {
    let heading = format!("{address:08x} ");
    let entry = numa_maps.lines().find(|line| line.starts_with(&heading))?;
    let counts: Vec<(&str, f64)> = entry
        .split(' ')
        .filter_map(|field| field.strip_prefix('N')?.split_once('='))
        .filter_map(|(node, pages)| Some((node, pages.parse().ok()?)))
        .collect();
    let total: f64 = counts.iter().map(|(_, pages)| pages).sum();
    let shares = counts.iter().map(|(node, pages)| format!("{node}:{:.0}%", 100.0 * pages / total));
    (total > 0.0).then(|| shares.collect::<Vec<_>>().join(" "))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_page_size_is_that_of_most_of_the_mapping() {
        let entry = |start: &str, page: u64, huge: u64| {
            format!(
                "{start}-7fff00000000 rw-p 00000000 00:00 0\nSize:   8192 kB\n\
                 KernelPageSize:  {page} kB\nAnonHugePages:  {huge} kB\n"
            )
        };
        let smaps = entry("7f0000000000", 4, 6144)
            + &entry("7f1000000000", 4, 2048)
            + &entry("7f2000000000", 1 << 20, 0);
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
