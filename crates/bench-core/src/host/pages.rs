//! This module asks the kernel which page sizes it has.
//!
//! They depend on how the kernel was built. With 4 KiB pages a transparent huge page is 2 MiB. With
//! the 64 KiB pages of many Arm systems, it is 512 MiB.

use procfs::{FromRead, Meminfo};
use std::fs;
use std::path::Path;
use std::sync::OnceLock;

/// The page sizes of a kernel, in bytes.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct PageSizes {
    pub ordinary: usize,
    /// This is `None` if the kernel has no transparent huge pages.
    pub transparent_huge: Option<usize>,
    /// The sizes that an administrator can reserve in a hugetlb pool, in ascending order.
    pub reserved: Vec<usize>,
    /// The size of the default pool, which is the one that `vm.nr_hugepages` fills.
    pub default_reserved: Option<usize>,
}

impl PageSizes {
    /// Those of the running kernel.
    pub fn here() -> &'static Self {
        static SIZES: OnceLock<PageSizes> = OnceLock::new();
        SIZES.get_or_init(|| Self::read(Path::new("/"), rustix::param::page_size()))
    }

    /// Reads the sizes of huge pages from `sys` and `proc` below `root`.
    fn read(root: &Path, ordinary: usize) -> Self {
        let folder = root.join("sys/kernel/mm");
        let transparent = fs::read_to_string(folder.join("transparent_hugepage/hpage_pmd_size"));
        let transparent_huge = transparent.ok().and_then(|bytes| bytes.trim().parse().ok());

        let pools = fs::read_dir(folder.join("hugepages")).into_iter().flatten().flatten();
        let mut reserved: Vec<usize> =
            pools.filter_map(|pool| pool_page_size(pool.file_name().to_str()?)).collect();
        reserved.sort_unstable();

        let memory = Meminfo::from_file(root.join("proc/meminfo")).ok();
        let default_reserved = memory.and_then(|memory| memory.hugepagesize);
        let default_reserved = default_reserved.map(|bytes| bytes as usize);
        Self { ordinary, transparent_huge, reserved, default_reserved }
    }
}

/// The page size of a pool, from its folder's name, such as `hugepages-2048kB`.
fn pool_page_size(name: &str) -> Option<usize> {
    let kibibytes = name.strip_prefix("hugepages-")?.strip_suffix("kB")?;
    kibibytes.parse::<usize>().ok()?.checked_mul(1024)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_sizes_of_a_kernel_with_64_kib_pages_are_read() {
        let root = tempfile::tempdir().unwrap();
        let folder = root.path().join("sys/kernel/mm");
        for kibibytes in [524_288, 2048, 16_777_216] {
            fs::create_dir_all(folder.join(format!("hugepages/hugepages-{kibibytes}kB"))).unwrap();
        }
        fs::create_dir(folder.join("transparent_hugepage")).unwrap();
        fs::write(folder.join("transparent_hugepage/hpage_pmd_size"), "536870912\n").unwrap();
        let real_meminfo = fs::read_to_string("/proc/meminfo").unwrap();
        let mut meminfo: Vec<&str> = real_meminfo.lines().collect();
        meminfo.retain(|line| !line.starts_with("Hugepagesize:"));
        meminfo.push("Hugepagesize:     524288 kB");
        fs::create_dir(root.path().join("proc")).unwrap();
        fs::write(root.path().join("proc/meminfo"), meminfo.join("\n")).unwrap();

        let expected = PageSizes {
            ordinary: 64 << 10,
            transparent_huge: Some(512 << 20),
            reserved: vec![2 << 20, 512 << 20, 16 << 30],
            default_reserved: Some(512 << 20),
        };
        assert_eq!(PageSizes::read(root.path(), 64 << 10), expected);
    }

    #[test]
    fn a_kernel_without_huge_pages_has_only_the_ordinary_size() {
        let root = tempfile::tempdir().unwrap();
        let sizes = PageSizes::read(root.path(), 4096);
        assert_eq!(sizes.transparent_huge, None);
        assert_eq!(sizes.default_reserved, None);
        assert!(sizes.reserved.is_empty());
    }
}
