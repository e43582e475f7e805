//! Allocates a table of 64-bit words in a memory mapping of its own, on the requested kind of page.

use super::granted::GrantedPages;
use super::pages::Pages;
use bench_core::{Error, PageSizes, Result};
use results::units;
use rustix::mm::{self, Advice, MapFlags, MprotectFlags, ProtFlags};
use std::{ffi::c_void, ops::Deref, ptr, slice, sync::atomic::AtomicU64};

/// An array of atomic words. They start as zero, and take no memory until they are first touched.
pub struct Table {
    pub requested_pages: Pages,
    mapping: *mut c_void,
    mapped_bytes: usize,
    /// The first word, which lies inside the mapping.
    start: *mut c_void,
    words: usize,
}

// SAFETY: the table owns its mapping, and hands it out only as atomics.
unsafe impl Send for Table {}
// SAFETY: as for `Send`.
unsafe impl Sync for Table {}

impl Table {
    /// Maps `words` words without touching them.
    pub fn new(words: usize, pages: Pages) -> Result<Self> {
        Self::for_kernel(words, pages, PageSizes::here())
    }

    fn for_kernel(words: usize, pages: Pages, kernel: &PageSizes) -> Result<Self> {
        let bytes = words.saturating_mul(8);
        // The limit leaves room to round the size up without overflow.
        if bytes >= usize::MAX / 4 {
            let message =
                format!("a table of {words} words cannot be mapped; choose a smaller one");
            return Err(Error::usage(message));
        }
        let table = if pages.is_reserved() {
            let page = pages.reserved_size(kernel)?;
            Self::from_pool(words, pages, page).map_err(|cause| {
                Error::system(format!(
                    "the table needs {} of {} from the reserved pool ({cause}); raise \
                     /sys/kernel/mm/hugepages/hugepages-{}kB/nr_hugepages, or use --pages huge",
                    units::plural(bytes.div_ceil(page), "free page"),
                    units::size(page as u64),
                    page >> 10,
                ))
            })?
        } else {
            Self::anonymous(words, pages, kernel).map_err(|cause| {
                Error::system(format!(
                    "cannot map {bytes} bytes for the table ({cause}); choose a smaller table, \
                     or raise the job's memory limit or `ulimit -v`"
                ))
            })?
        };
        bind_to_first_touch(&table);
        Ok(table)
    }

    fn from_pool(words: usize, pages: Pages, page: usize) -> rustix::io::Result<Self> {
        let flags = MapFlags::hugetlb_with_size_log2(page.ilog2()).unwrap_or(MapFlags::HUGETLB);
        let mapped_bytes = (words * 8).next_multiple_of(page);
        let mapping = map(mapped_bytes, ProtFlags::READ | ProtFlags::WRITE, flags)?;
        Ok(Self { requested_pages: pages, mapping, mapped_bytes, start: mapping, words })
    }

    /// Maps the words between two inaccessible margins. The margins give room to align the words.
    /// They also stop the kernel from merging the mapping with a neighbour, whose pages would then
    /// be counted in `granted_pages`.
    fn anonymous(words: usize, pages: Pages, kernel: &PageSizes) -> rustix::io::Result<Self> {
        let page = pages.unreserved_size(words * 8, kernel);
        let bytes = (words * 8).next_multiple_of(page);
        let mapped_bytes = bytes + page + kernel.ordinary;
        let mapping = map(mapped_bytes, ProtFlags::empty(), MapFlags::empty())?;
        let start = mapping.map_addr(|at| (at + 1).next_multiple_of(page));
        let table = Self { requested_pages: pages, mapping, mapped_bytes, start, words };
        // SAFETY: `start` is at most `page` bytes into the mapping, so the range lies inside it,
        // and nothing refers to that memory yet.
        unsafe {
            mm::mprotect(start, bytes, MprotectFlags::READ | MprotectFlags::WRITE)?;
            if pages == Pages::Huge {
                // If the kernel refuses, `granted_pages` shows that.
                let _ = mm::madvise(start, bytes, Advice::LinuxHugepage);
            }
        }
        Ok(table)
    }

    /// Maps a second view of `words` words of a shared mapping, at an address that is aligned to
    /// `page` bytes.
    ///
    /// # Safety
    /// `source` must point to `words` initialised words, rounded up to `page` bytes, of one
    /// shared, writable mapping. They must be accessed only as atomics until the table is dropped.
    #[cfg(feature = "mpi")]
    pub(super) unsafe fn second_view(
        source: *const AtomicU64,
        words: usize,
        pages: Pages,
        page: usize,
    ) -> rustix::io::Result<Self> {
        let bytes = (8 * words).next_multiple_of(page);
        let mapped_bytes = bytes + page;
        let mapping = map(mapped_bytes, ProtFlags::empty(), MapFlags::empty())?;
        let start = mapping.map_addr(|at| at.next_multiple_of(page));
        let table = Self { requested_pages: pages, mapping, mapped_bytes, start, words };
        // SAFETY: with an old size of 0, `mremap` leaves the source mapped. The new view replaces
        // only part of the mapping that was made above.
        unsafe {
            mm::mremap_fixed(source.cast_mut().cast(), 0, bytes, mm::MremapFlags::MAYMOVE, start)?;
        }
        Ok(table)
    }

    pub fn bytes(&self) -> u64 {
        8 * self.words as u64
    }

    /// Reports the pages and NUMA nodes that hold the words. Call it after all have been touched.
    pub fn granted_pages(&self) -> GrantedPages {
        GrantedPages::at(self.start.addr())
    }
}

impl Deref for Table {
    type Target = [AtomicU64];

    fn deref(&self) -> &[AtomicU64] {
        // SAFETY: `start` is aligned, and points to `words` readable, writable and initialised
        // words that stay mapped until `self` is dropped.
        unsafe { slice::from_raw_parts(self.start.cast(), self.words) }
    }
}

impl Drop for Table {
    fn drop(&mut self) {
        // SAFETY: this is the whole mapping, and no borrow of it outlives `self`.
        let _ = unsafe { mm::munmap(self.mapping, self.mapped_bytes) };
    }
}

fn map(bytes: usize, access: ProtFlags, flags: MapFlags) -> rustix::io::Result<*mut c_void> {
    // SAFETY: the kernel chooses the address, so no existing memory is affected.
    unsafe { mm::mmap_anonymous(ptr::null_mut(), bytes, access, flags | MapFlags::PRIVATE) }
}

/// Puts each page on the node of the thread that first touches it, and keeps it there.
///
/// The default policy places pages in the same way, but it lets automatic NUMA balancing unmap and
/// migrate them during the run. That cannot help a table that all threads access at random. If the
/// user has set a policy, for example with `numactl`, it is left alone.
fn bind_to_first_touch(&Table { mapping, mapped_bytes, .. }: &Table) {
    const MPOL_DEFAULT: libc::c_int = 0;
    const MPOL_LOCAL: libc::c_long = 4;
    const NONE: libc::c_long = 0;
    let mut policy: libc::c_int = -1;
    // SAFETY: the first call writes one `int` and is given no node mask. The second changes no
    // contents, only where the pages of our own mapping will go. Either may fail harmlessly.
    unsafe {
        libc::syscall(libc::SYS_get_mempolicy, &raw mut policy, NONE, NONE, NONE, NONE);
        if policy == MPOL_DEFAULT {
            libc::syscall(libc::SYS_mbind, mapping, mapped_bytes, MPOL_LOCAL, NONE, NONE, NONE);
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::memory::kernels::with_64_kib_pages;
    use std::sync::atomic::Ordering::Relaxed;

    #[test]
    fn every_word_of_any_size_is_usable_and_starts_at_zero() {
        for pages in [Pages::Huge, Pages::Ordinary] {
            for words in [1, 511, 512, 513, (1 << 18) + 1] {
                let table = Table::new(words, pages).unwrap();
                assert_eq!(table.len(), words);
                assert!(table.iter().all(|word| word.swap(1, Relaxed) == 0));
                assert!(table.granted_pages().page_size >= Some(rustix::param::page_size() as u64));
            }
        }
    }

    #[test]
    fn a_table_spans_whole_huge_pages_of_512_mib() {
        const HUGE_PAGE: u64 = 512 << 20;
        let table = Table::for_kernel(32 << 20, Pages::Huge, &with_64_kib_pages()).unwrap();
        let start = table.start.addr() as u64;
        assert!(start.is_multiple_of(HUGE_PAGE));
        let mappings = procfs::process::Process::myself().unwrap().maps().unwrap();
        assert!(mappings.iter().any(|mapping| mapping.address == (start, start + HUGE_PAGE)));
    }

    #[test]
    fn an_impossible_size_is_an_error() {
        assert!(Table::new(usize::MAX / 2, Pages::Huge).is_err());
        assert!(Table::new(1 << 58, Pages::Ordinary).is_err());
    }
}
