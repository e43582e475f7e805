//! This module finds the cases that do not fit in memory, before any buffer is allocated.
//!
//! Such a case is skipped on all ranks, with the reason of the lowest rank that lacks room for it.
//! The run is refused only if no case is left.

use crate::host::{MemoryDemand, MemoryLimits};
use crate::{Case, Error, Plan, Reduction, Result, Team};
use itertools::Itertools;
use std::collections::BTreeMap;

/// The reason to skip each of some cases, by the case's index in the plan.
pub type SkipReasons = BTreeMap<usize, String>;

/// The memory that one rank and the others on its host may still allocate.
pub struct HostMemory {
    limits: MemoryLimits,
    rank: usize,
    local_ranks: Vec<usize>,
}

impl HostMemory {
    /// Reads the limits of the host on which `local_ranks` run, with `rank` among them.
    pub fn read(rank: usize, local_ranks: impl IntoIterator<Item = usize>) -> Self {
        Self { limits: MemoryLimits::read(), rank, local_ranks: Vec::from_iter(local_ranks) }
    }

    /// Describes this host with `ranks` ranks, as if nothing else used its memory.
    pub fn of_idle_host(ranks: usize) -> Self {
        Self {
            limits: MemoryLimits::of_idle_host(),
            rank: 0,
            local_ranks: Vec::from_iter(0..ranks),
        }
    }

    /// Returns an error that gives both numbers and the fix, if the case does not fit.
    pub fn require_room(&self, case: &Case) -> Result<()> {
        self.limits.check(self.demand(case))
    }

    /// Adds up what a case needs of the host's memory, and of this rank's address space.
    fn demand(&self, case: &Case) -> MemoryDemand {
        let mut demand = MemoryDemand::default();
        for allocation in &case.allocations {
            let is_shared = allocation.is_shared && self.local_ranks.len() > 1;
            for &owner in &self.local_ranks {
                let bytes = u128::from((allocation.bytes_on_rank)(owner));
                demand.memory += bytes;
                if is_shared {
                    demand.shared += bytes;
                }
                if is_shared || owner == self.rank {
                    demand.address_space += bytes;
                }
            }
        }
        demand
    }
}

/// Finds the runnable cases for which `require_room` fails on any rank. All ranks get the same
/// result. This is a collective call.
pub fn cases_without_room(
    team: &dyn Team,
    plan: &Plan,
    require_room: impl Fn(&Case) -> Result<()>,
) -> SkipReasons {
    let mut own_reasons = SkipReasons::new();
    for (index, case) in plan.cases.iter().enumerate() {
        if case.skip.is_none()
            && let Err(error) = require_room(case)
        {
            let error =
                if team.rank() == 0 { error } else { error.at(format!("rank {}", team.rank())) };
            own_reasons.insert(index, error.message);
        }
    }
    if !team.any(!own_reasons.is_empty()) {
        return SkipReasons::new();
    }

    // The largest negated rank is the lowest rank.
    const NO_RANK: i64 = i64::MIN;
    let mut negated_ranks = vec![NO_RANK; plan.cases.len()];
    for &index in own_reasons.keys() {
        negated_ranks[index] = -(team.rank() as i64);
    }
    team.all_reduce(&mut negated_ranks, Reduction::Max);
    negated_ranks.retain(|&negated| negated != NO_RANK);

    // The lowest rank comes last, so that its reasons replace those of the others.
    let mut reasons = SkipReasons::new();
    for negated in negated_ranks.into_iter().sorted().dedup() {
        reasons.extend(team.broadcast_value_from(-negated as usize, Some(own_reasons.clone())));
    }
    reasons
}

/// Refuses a plan if skipping these cases would leave none to run. The error names the first.
pub fn require_case_to_run(plan: &Plan, reasons: &SkipReasons) -> Result<()> {
    match reasons.first_key_value() {
        Some((&index, reason)) if reasons.len() == plan.runnable().count() => {
            Err(Error::usage(reason).at(plan.cases[index].name()))
        }
        _ => Ok(()),
    }
}
