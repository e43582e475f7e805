//! Chooses the size of the pages for a table, among those that the kernel has.

use bench_core::{Error, PageSizes, Result};
use results::units;

/// Rounding a table up to this size is never too wasteful.
const NEGLIGIBLE_BYTES: usize = 2 << 20;

/// The pages to ask for. [`super::Table::granted_pages`] reports what the kernel gave.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, clap::ValueEnum)]
pub enum Pages {
    /// Transparent huge pages
    Huge,
    /// The system's default pages
    Ordinary,
    /// 2 MiB pages from the pool that an administrator has reserved
    #[value(name = "reserved-2m")]
    Reserved2M,
    /// 1 GiB pages from the pool that an administrator has reserved
    #[value(name = "reserved-1g")]
    Reserved1G,
    /// Pages of the kernel's default size from the pool that an administrator has reserved
    Reserved,
}

impl Pages {
    /// Whether these pages come from a reserved (hugetlb) pool.
    pub fn is_reserved(self) -> bool {
        !matches!(self, Self::Huge | Self::Ordinary)
    }

    /// The size of these reserved pages. It fails if the kernel has no pool of that size.
    pub(super) fn reserved_size(self, kernel: &PageSizes) -> Result<usize> {
        let wanted = match self {
            Self::Reserved2M => Some(2 << 20),
            Self::Reserved1G => Some(1 << 30),
            _ => kernel.default_reserved,
        };
        let sizes = Vec::from_iter(kernel.reserved.iter().map(|&size| units::size(size as u64)));
        match wanted {
            Some(size) if kernel.reserved.contains(&size) => Ok(size),
            Some(size) if !sizes.is_empty() => Err(Error::system(format!(
                "this kernel has no reserved pages of {}, only of {}; use --pages reserved or huge",
                units::size(size as u64),
                sizes.join(", ")
            ))),
            _ => Err(Error::system("this kernel has no reserved pool of pages; use --pages huge")),
        }
    }

    /// The page size to which a table of `bytes` is aligned and rounded up, outside a reserved pool.
    ///
    /// A table that would leave most of a very large huge page unused stays on ordinary pages.
    /// Otherwise every small table would take 512 MiB on a kernel with 64 KiB pages.
    pub fn unreserved_size(self, bytes: usize, kernel: &PageSizes) -> usize {
        let largest_useful = bytes.saturating_mul(2).max(NEGLIGIBLE_BYTES);
        match kernel.transparent_huge {
            Some(huge) if self == Self::Huge && huge <= largest_useful => huge,
            _ => kernel.ordinary,
        }
    }

    /// How much of the host's available memory a table of `bytes` takes. A reserved pool is not
    /// counted as available, so a table in it takes none.
    pub fn unreserved_bytes(self, bytes: u64) -> u64 {
        self.unreserved_bytes_on(bytes, PageSizes::here())
    }

    fn unreserved_bytes_on(self, bytes: u64, kernel: &PageSizes) -> u64 {
        if self.is_reserved() {
            return 0;
        }
        let page = self.unreserved_size(bytes as usize, kernel);
        bytes.checked_next_multiple_of(page as u64).unwrap_or(u64::MAX)
    }
}

/// The page sizes of the two common kinds of kernel, for tests.
#[cfg(test)]
pub mod kernels {
    use bench_core::PageSizes;

    pub fn with_4_kib_pages() -> PageSizes {
        PageSizes {
            ordinary: 4 << 10,
            transparent_huge: Some(2 << 20),
            reserved: vec![2 << 20, 1 << 30],
            default_reserved: Some(2 << 20),
        }
    }

    pub fn with_64_kib_pages() -> PageSizes {
        PageSizes {
            ordinary: 64 << 10,
            transparent_huge: Some(512 << 20),
            reserved: vec![2 << 20, 512 << 20, 16 << 30],
            default_reserved: Some(512 << 20),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::kernels::{with_4_kib_pages, with_64_kib_pages};
    use super::*;

    const MIB: u64 = 1 << 20;

    #[test]
    fn a_table_takes_whole_huge_pages_unless_it_would_leave_most_of_a_large_one_unused() {
        let x86 = with_4_kib_pages();
        assert_eq!(Pages::Huge.unreserved_bytes_on(8, &x86), 2 * MIB);
        assert_eq!(Pages::Huge.unreserved_bytes_on(255 * MIB, &x86), 256 * MIB);

        let arm = with_64_kib_pages();
        assert_eq!(Pages::Huge.unreserved_bytes_on(8, &arm), 64 << 10);
        assert_eq!(Pages::Huge.unreserved_bytes_on(255 * MIB, &arm), 255 * MIB);
        assert_eq!(Pages::Huge.unreserved_bytes_on(256 * MIB, &arm), 512 * MIB);
        assert_eq!(Pages::Huge.unreserved_bytes_on(768 * MIB, &arm), 1024 * MIB);
        assert_eq!(Pages::Ordinary.unreserved_bytes_on(768 * MIB, &arm), 768 * MIB);
        assert_eq!(Pages::Reserved.unreserved_bytes_on(768 * MIB, &arm), 0);
    }

    #[test]
    fn reserved_pages_have_a_size_that_the_kernel_offers() {
        assert_eq!(Pages::Reserved.reserved_size(&with_4_kib_pages()).unwrap(), 2 << 20);
        let arm = with_64_kib_pages();
        assert_eq!(Pages::Reserved.reserved_size(&arm).unwrap(), 512 << 20);
        assert_eq!(Pages::Reserved2M.reserved_size(&arm).unwrap(), 2 << 20);
        let refusal = Pages::Reserved1G.reserved_size(&arm).unwrap_err().message;
        assert!(refusal.contains("of 1 GiB, only of 2 MiB, 512 MiB, 16 GiB"), "{refusal}");
    }
}
