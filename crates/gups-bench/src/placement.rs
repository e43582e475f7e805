//! Reports where a table was placed: its page size, its NUMA nodes, and whether it fitted in cache.

use crate::memory::{GrantedPages, Pages, Prefetch, Table};
use bench_core::{Observations, PageSizes, Workers};
use results::{Warning, WarningCode, units};

/// The TLB covers a smaller table whatever its page size, so it needs no huge pages.
const MIN_BYTES_FOR_HUGE_PAGES: u64 = 2 << 20;

/// A table that asked for huge pages gets a warning if less than this fraction has them.
const MIN_HUGE_PAGE_FRACTION: f64 = 0.9;

/// Records the pages and NUMA nodes that the kernel gave a table.
pub fn describe_pages(table: &Table) -> Observations {
    let needs_huge_pages =
        needs_huge_pages(table.requested_pages, table.bytes(), PageSizes::here());
    describe_granted(table.granted_pages(), needs_huge_pages)
}

/// Whether to warn if a table gets no huge pages. A table that is too small for this kernel's huge
/// pages was not meant to get them.
fn needs_huge_pages(requested: Pages, table_bytes: u64, kernel: &PageSizes) -> bool {
    if requested != Pages::Huge || table_bytes < MIN_BYTES_FOR_HUGE_PAGES {
        return false;
    }
    let page = requested.unreserved_size(table_bytes as usize, kernel);
    kernel.transparent_huge.is_none_or(|huge_page| huge_page == page)
}

/// Records the same, and the prefetch that was used on the table.
pub fn describe(table: &Table, prefetch: Prefetch) -> Observations {
    let mut observed = describe_pages(table);
    observed.details.insert("prefetch_used".to_owned(), prefetch.to_string().into());
    observed
}

fn describe_granted(granted: GrantedPages, needs_huge_pages: bool) -> Observations {
    let mut observed = Observations::default();
    if let Some(page_size) = granted.page_size {
        observed.details.insert("page_size".to_owned(), page_size.into());
    }
    if let Some(fraction) = granted.huge_fraction {
        observed.details.insert("huge_page_share".to_owned(), fraction.into());
        if needs_huge_pages && fraction < MIN_HUGE_PAGE_FRACTION {
            let message = "part or all of the table got no huge pages, which slows random access; \
                           set /sys/kernel/mm/transparent_hugepage/enabled to madvise, free some \
                           memory, or use --pages reserved";
            observed.warnings.push(Warning::new(WarningCode::OrdinaryPages, message));
        }
    }
    if let Some(nodes) = granted.numa_nodes {
        observed.details.insert("numa_nodes".to_owned(), nodes.into());
    }
    observed
}

/// Returns a warning if the tables are no larger than the cache. `size_option` names what the user
/// must raise to enlarge them.
pub fn cache_warning(table_bytes: u64, cache_bytes: u64, size_option: &str) -> Option<Warning> {
    if table_bytes > cache_bytes {
        return None;
    }
    let message = format!(
        "the table fits in {} MiB of cache, so the result is not that of main memory; raise \
         {size_option} until the table is several times as large as the cache",
        units::significant(cache_bytes as f64 / f64::from(1 << 20))
    );
    Some(Warning::new(WarningCode::FitsInCache, message))
}

/// The total bytes of last-level cache of the workers' CPUs, or 0 if that is unknown.
pub fn cache_bytes(workers: &Workers) -> u64 {
    let cpus = workers.rank.topology.cpus();
    bench_core::last_level_cache(&cpus[..workers.threads().min(cpus.len())])
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::memory::kernels::{with_4_kib_pages, with_64_kib_pages};

    #[test]
    fn a_table_that_is_too_small_for_the_kernels_huge_pages_needs_none() {
        assert!(needs_huge_pages(Pages::Huge, 64 << 20, &with_4_kib_pages()));
        assert!(!needs_huge_pages(Pages::Huge, 64 << 20, &with_64_kib_pages()));
        assert!(needs_huge_pages(Pages::Huge, 256 << 20, &with_64_kib_pages()));
    }

    #[test]
    fn missing_huge_pages_are_a_warning_only_if_they_were_requested() {
        for (requested, fraction, warnings) in
            [(Pages::Huge, 0.0, 1), (Pages::Huge, 1.0, 0), (Pages::Ordinary, 0.0, 0)]
        {
            let granted = GrantedPages {
                page_size: Some(4096),
                huge_fraction: Some(fraction),
                numa_nodes: None,
            };
            let is_needed = needs_huge_pages(requested, 1 << 30, &with_4_kib_pages());
            let observed = describe_granted(granted, is_needed);
            assert_eq!(observed.warnings.len(), warnings);
            assert_eq!(observed.details["page_size"], results::Value::Count(4096));
        }
    }
}
