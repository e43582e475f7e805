//! This module divides the cores of one machine among its ranks.

mod distance;
mod even;
mod pairs;

pub use distance::Distance;

use super::inventory::Inventory;
use crate::Result;

/// What a run needs from the placement.
#[derive(Clone, Copy, Debug, Default)]
pub struct PlacementRequest {
    /// The number of threads on each rank.
    pub threads: usize,
    /// Whether the ranks communicate in pairs, rank `i` with rank `i + size / 2`.
    pub is_paired: bool,
    /// The distance between the ranks of each pair, if `--placement` sets it.
    pub distance: Option<Distance>,
}

/// Chooses the CPUs of the ranks of one machine, in the order in which their threads take them.
/// `inventories` is in rank order, and the result has one list for each.
pub fn assign_cpus(
    inventories: &[Inventory],
    job_size: usize,
    request: PlacementRequest,
) -> Result<Vec<Vec<usize>>> {
    match request.distance {
        Some(distance) => pairs::assign_cpus(inventories, job_size, distance, request.threads),
        None => {
            let partner_offset = if request.is_paired { job_size.div_ceil(2) } else { job_size };
            Ok(even::assign_cpus(inventories, request.threads, partner_offset))
        }
    }
}

#[cfg(test)]
mod tests;
