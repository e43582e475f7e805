//! This module measures the physical memory that this process uses.

use crate::{Error, Result};
use procfs::process::Process;

/// The proportional set size, in which a page that several processes map counts for each in equal
/// parts. Free pages of the C heap are first returned to the system, so that their reuse shows.
pub fn resident_bytes() -> Result<u64> {
    // SAFETY: the call releases only memory that is not allocated.
    unsafe { libc::malloc_trim(0) };
    let summary = Process::myself().and_then(|process| process.smaps_rollup());
    let summary = summary
        .map_err(|error| Error::system(format!("cannot read the memory in use: {error}")))?;
    Ok(summary.memory_map_rollup.iter().filter_map(|map| map.extension.map.get("Pss")).sum())
}
