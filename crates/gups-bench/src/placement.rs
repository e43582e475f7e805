//! Reports where a table was placed: its page size, its NUMA nodes, and whether it fitted in cache.

use crate::memory::{GrantedPages, Pages, Prefetch, Table};
use bench_core::{Observations, Workers};
use results::{Warning, WarningCode, units};

/// The TLB covers a smaller table whatever its page size, so it needs no huge pages.
const MIN_BYTES_FOR_HUGE_PAGES: u64 = 2 << 20;

/// A table that asked for huge pages gets a warning if less than this fraction has them.
const MIN_HUGE_PAGE_FRACTION: f64 = 0.9;

/// Records the pages and NUMA nodes that the kernel gave a table.
pub fn describe_pages(table: &Table) -> Observations {
    describe_granted(table.granted_pages(), table.requested_pages, table.bytes())
}

/// Records the same, and the prefetch that was used on the table.
pub fn describe(table: &Table, prefetch: Prefetch) -> Observations {
    let mut observed = describe_pages(table);
    observed.details.insert("prefetch_used".to_owned(), prefetch.to_string().into());
    observed
}

fn describe_granted(granted: GrantedPages, requested: Pages, table_bytes: u64) -> Observations {
    let mut observed = Observations::default();
    if let Some(page_size) = granted.page_size {
        observed.details.insert("page_size".to_owned(), page_size.into());
    }
    if let Some(fraction) = granted.huge_fraction {
        observed.details.insert("huge_page_share".to_owned(), fraction.into());
        let needs_huge_pages = requested == Pages::Huge && table_bytes >= MIN_BYTES_FOR_HUGE_PAGES;
        if needs_huge_pages && fraction < MIN_HUGE_PAGE_FRACTION {
            let message = "part or all of the table got no huge pages, which slows random access; \
                           set /sys/kernel/mm/transparent_hugepage/enabled to madvise, free some \
                           memory, or use --pages reserved-2m";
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
            let observed = describe_granted(granted, requested, 1 << 30);
            assert_eq!(observed.warnings.len(), warnings);
            assert_eq!(observed.details["page_size"], results::Value::Count(4096));
        }
    }
}
