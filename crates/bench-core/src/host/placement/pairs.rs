//! This module implements `--placement`, which puts the two ranks of each pair at a chosen distance.

use super::distance::Distance;
use crate::host::hardware::CpuLocation;
use crate::host::inventory::Inventory;
use crate::parse::word_of;
use crate::{Error, Result};
use itertools::{Itertools, iproduct};
use std::collections::HashSet;

/// A core that no earlier pair has taken.
struct FreeCore {
    location: CpuLocation,
    /// The core's first hardware thread.
    cpu: usize,
}

type TakenCpus = HashSet<usize>;

/// Gives each thread of each pair a core of its own. Rank `i` is paired with rank `i + size / 2`.
pub fn assign_cpus(
    inventories: &[Inventory],
    job_size: usize,
    distance: Distance,
    threads: usize,
) -> Result<Vec<Vec<usize>>> {
    let refuse = |cause: &str| Err(Error::unsupported(format!("{} {cause}", word_of(&distance))));
    let (origins, targets) = inventories.split_at(inventories.len() / 2);
    let is_pair = |(origin, target): (&Inventory, &Inventory)| {
        origin.rank + job_size / 2 == target.rank && origin.host == target.host
    };
    if origins.len() != targets.len() || !origins.iter().zip(targets).all(is_pair) {
        return refuse("is for pairs on one host; leave out --placement, or use one host");
    }

    let mut cpus_by_rank = vec![Vec::new(); inventories.len()];
    let mut taken = TakenCpus::new();
    for (index, (origin, target)) in origins.iter().zip(targets).enumerate() {
        if origin.cores.iter().chain(&target.cores).any(|core| core.location.is_none()) {
            return refuse(
                "needs the CPU topology, which /sys/devices/system does not show here; choose CPUs with --cpus",
            );
        }

        let origin_cores = free_cores(origin, &taken);
        let target_cores = free_cores(target, &taken);
        let try_distance = |&exact| choose_cpus(&origin_cores, &target_cores, exact, threads);
        let Some([origin_cpus, target_cpus]) =
            distance.satisfied_by().iter().find_map(try_distance)
        else {
            if origin.cores == target.cores {
                return refuse("is not possible: this host has no free cores at that distance");
            }
            return refuse(
                "is not possible on the CPUs that the ranks are bound to; launch them unbound",
            );
        };
        taken.extend(origin_cpus.iter().chain(&target_cpus));
        cpus_by_rank[index] = origin_cpus;
        cpus_by_rank[index + origins.len()] = target_cpus;
    }
    Ok(cpus_by_rank)
}

/// The rank's free cores. Those near its GPU or network card come first.
fn free_cores(inventory: &Inventory, taken: &TakenCpus) -> Vec<FreeCore> {
    let mut cores = Vec::new();
    for core in &inventory.cores {
        let Some(location) = core.location else { continue };
        let cpu = core.cpus[0];
        if !taken.contains(&cpu) {
            cores.push(FreeCore { location, cpu });
        }
    }
    cores.sort_by_key(|core| !inventory.preferred_nodes.contains(&core.location.numa));
    cores
}

/// Finds the first two locations that are exactly `distance` apart and have room for all threads.
fn choose_cpus(
    origin_cores: &[FreeCore],
    target_cores: &[FreeCore],
    distance: Distance,
    threads: usize,
) -> Option<[Vec<usize>; 2]> {
    let locations =
        |cores: &[FreeCore]| cores.iter().map(|core| core.location).unique().collect_vec();
    for (origin, target) in iproduct!(locations(origin_cores), locations(target_cores)) {
        if Distance::between(origin, target) != distance {
            continue;
        }
        let origin_cpus = cpus_near(origin_cores, origin, distance).take(threads).collect_vec();
        let target_cpus = cpus_near(target_cores, target, distance)
            .filter(|cpu| !origin_cpus.contains(cpu))
            .take(threads)
            .collect_vec();
        if origin_cpus.len() == threads && target_cpus.len() == threads {
            return Some([origin_cpus, target_cpus]);
        }
    }
    None
}

/// The CPUs that a rank at `location` can use without changing its `distance` from its partner.
fn cpus_near(
    cores: &[FreeCore],
    location: CpuLocation,
    distance: Distance,
) -> impl Iterator<Item = usize> {
    let is_near = move |core: &&FreeCore| match distance {
        Distance::SameCache | Distance::SameNuma => core.location == location,
        Distance::CrossNuma | Distance::CrossSocket => core.location.numa == location.numa,
    };
    cores.iter().filter(is_near).map(|core| core.cpu)
}
