//! Places a table in an MPI shared-memory window, on huge pages where the kernel allows that.
//!
//! A page of shared memory can be huge only if both its address and its offset in the backing file
//! are aligned. MPI guarantees neither, so an aligned part of the window is mapped a second time.

use super::{pages::Pages, table::Table};
use bench_core::{Error, PageSizes, Result};
use mpi_runtime::SharedWindow;
use procfs::process::Process;
use std::ops::{Deref, Range};
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};

/// The page size, in bytes, to which a table of `words` is aligned and rounded up.
fn page_size(words: usize, pages: Pages) -> usize {
    pages.unreserved_size(8 * words, PageSizes::here())
}

/// A table in rank 0's segment of a window. It owns the window, so that the second mapping cannot
/// be used after MPI has given the memory to something else.
pub struct SharedTable<'mpi> {
    /// This field comes first so that it is dropped first.
    table: Table,
    window: SharedWindow<'mpi>,
}

impl<'mpi> SharedTable<'mpi> {
    /// How many words rank 0's segment needs for a table of `words`, with room for the alignment.
    pub fn segment_words(words: usize, pages: Pages) -> usize {
        let page_words = page_size(words, pages) / 8;
        words.next_multiple_of(page_words) + page_words
    }

    pub fn new(window: SharedWindow<'mpi>, words: usize, pages: Pages) -> Result<Self> {
        let segment = window.segment(0);
        assert!(words <= segment.len() && Self::segment_words(words, pages) <= segment.len());
        let page = page_size(words, pages);
        let table = offset_in_file(segment).and_then(|offset| {
            let padding = offset.next_multiple_of(page) - offset;
            let source = segment.as_ptr().wrapping_byte_add(padding);
            // SAFETY: the segment lies in one shared mapping, and it has room for the padding and
            // the rounded table. The window lends it only as atomics, and outlives the table.
            Ok(unsafe { Table::second_view(source, words, pages, page) }?)
        });
        match table {
            Ok(table) => Ok(Self { table, window }),
            Err(cause) => Err(Error::system(format!(
                "cannot map the shared window ({cause}); use --exchange shared-buckets"
            ))),
        }
    }

    /// Touches each huge page that begins among `own_words`, and asks the kernel to back it with
    /// a real huge page. From Linux 6.1 this works even if shared memory gets none by default.
    /// If the kernel refuses, `granted_pages` shows that.
    pub fn collapse_into_huge_pages(&self, own_words: Range<usize>, tick: impl Fn()) {
        const MADV_COLLAPSE: libc::c_int = 25;
        let page = page_size(self.table.len(), self.table.requested_pages);
        if page == PageSizes::here().ordinary {
            return;
        }
        let page_words = page / 8;
        let first_page = own_words.start.next_multiple_of(page_words);
        for index in (first_page..own_words.end).step_by(page_words) {
            let first_word = &self.table[index];
            first_word.store(0, Relaxed);
            // SAFETY: the call does not change the contents of any memory.
            unsafe { libc::madvise(first_word.as_ptr().cast(), page, MADV_COLLAPSE) };
            tick();
        }
    }

    /// Collective. Unmaps the table, and then frees the window.
    pub fn free(self) -> Result<()> {
        drop(self.table);
        self.window.free()
    }
}

impl Deref for SharedTable<'_> {
    type Target = Table;

    fn deref(&self) -> &Table {
        &self.table
    }
}

/// The offset of `segment` in the file that backs it. It fails unless one shared mapping holds the
/// whole segment.
fn offset_in_file(segment: &[AtomicU64]) -> std::io::Result<usize> {
    let segment_start = segment.as_ptr().addr() as u64;
    let segment_end = segment_start + size_of_val(segment) as u64;
    let mappings = Process::myself().and_then(|process| process.maps());
    for mapping in mappings.map_err(std::io::Error::other)? {
        let (start, end) = mapping.address;
        let is_shared = mapping.perms.contains(procfs::process::MMPermissions::SHARED);
        if is_shared && start <= segment_start && segment_end <= end {
            return Ok((segment_start - start + mapping.offset) as usize);
        }
    }
    Err(std::io::Error::other("it does not lie in one shared mapping"))
}
