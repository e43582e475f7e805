//! This module divides the cores of each host among its ranks.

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

/// Chooses the CPUs of every rank, in the order in which its threads take them. `inventories` has
/// one entry for each rank.
pub fn assign_cpus(
    inventories: &[Inventory],
    request: PlacementRequest,
) -> Result<Vec<Vec<usize>>> {
    match request.distance {
        Some(distance) => pairs::assign_cpus(inventories, distance, request.threads),
        None => Ok(even::assign_cpus(inventories, request.threads, request.is_paired)),
    }
}

#[cfg(test)]
mod tests;
