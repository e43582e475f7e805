//! This module creates the windows of each group of ranks that a pattern connects. Every group has
//! its own communicator, so that its fences involve no other ranks.
//!
//! A *pattern* says which ranks send to which, and `Routes` is the pattern as one rank sees it. A
//! *group* is a connected component of the pattern, such as one pair.

use bench_core::{
    Collective, Error, JobError, Observations, Rank, Result, print_to_stderr, terminal,
};
use libraries::Family;
use mpi_runtime::{Communicator, Mpi, Window, WindowKind, WindowMemory};
use one_sided::Routes;
use std::sync::LazyLock;

static IS_MPICH: LazyLock<bool> =
    LazyLock::new(|| mpi_runtime::library().unwrap_or_default().profile().family == Family::Mpich);

/// Converts a rank in `MPI_COMM_WORLD` to a rank in this process's group.
pub fn rank_in_group(routes: &Routes, world_rank: usize) -> usize {
    routes.group.partition_point(|&member| member < world_rank)
}

/// Creates one window over each of `memories`, and returns them with their communicator. This is
/// collective over all ranks. A rank that takes no part in the pattern passes no memories.
pub fn create_group_windows<'mpi>(
    mpi: &'mpi Mpi,
    rank: &Rank,
    routes: &Routes,
    mut memories: Vec<WindowMemory<'mpi>>,
) -> Collective<(Communicator<'mpi>, Vec<Window<'mpi>>)> {
    let team = rank.team;
    let kind = memories.first().map(WindowMemory::kind);
    team.agree(
        kind.map_or(Ok(()), |kind| require_one_host(kind, rank, routes.group.iter().copied())),
    )?;
    let communicator = team.agree_after_collective(Communicator::split(mpi, routes.group[0]))?;
    let own_turn = turn_of_group(rank, &routes.group);
    let last_turn = team.max(own_turn.unwrap_or(0));
    let mut windows = Vec::new();
    for turn in 0..=last_turn {
        let mut outcome = Ok(Vec::new());
        if own_turn == Some(turn) {
            outcome = create_windows(&communicator, rank, routes, std::mem::take(&mut memories));
        }
        match team.agree_after_collective(outcome).map_err(JobError::from) {
            Ok(created) => windows.extend(created),
            Err(error) => {
                print_advice_once(rank, error.error());
                return Err(error);
            }
        }
    }
    Ok((communicator, windows))
}

/// Returns an `Unsupported` error if the window is shared and `members` are on several hosts.
pub fn require_one_host(
    kind: WindowKind,
    rank: &Rank,
    mut members: impl Iterator<Item = usize>,
) -> Result<()> {
    let own_rank = rank.team.rank();
    if kind == WindowKind::Shared
        && members.any(|member| !rank.topology.same_host(member, own_rank))
    {
        return Err(Error::unsupported("a shared window needs all its ranks on one host"));
    }
    Ok(())
}

/// Stores the value of `Window::component` in a case's results. The table's heading shows it.
pub fn record_transport(observations: &mut Observations, component: Option<String>) {
    if let Some(component) = component {
        observations.details.insert("transport".to_owned(), component.into());
    }
}

/// Open MPI 4 gives the windows of disjoint communicators on one host the same backing file, so
/// groups that create windows at the same moment can end up sharing memory. They therefore take
/// turns, unless the library derives from MPICH. Returns `None` for a rank that is alone in its
/// group, and so creates no window.
fn turn_of_group(rank: &Rank, group: &[usize]) -> Option<usize> {
    if group.len() < 2 {
        return None;
    }
    let leader = group[0];
    let is_on_one_host = group.iter().all(|&member| rank.topology.same_host(member, leader));
    if !is_on_one_host || *IS_MPICH {
        return Some(0);
    }
    Some(rank.topology.local_ranks().position(|local| local == leader).unwrap_or(0))
}

fn create_windows<'mpi>(
    communicator: &Communicator<'mpi>,
    rank: &Rank,
    routes: &Routes,
    memories: Vec<WindowMemory<'mpi>>,
) -> Result<Vec<Window<'mpi>>> {
    let in_group =
        |peers: &[usize]| peers.iter().map(|&peer| rank_in_group(routes, peer)).collect();
    let origins: Vec<_> = in_group(&routes.origins);
    let targets: Vec<_> = in_group(&routes.target_ranks());
    let mut windows = Vec::new();
    for memory in memories {
        windows.push(Window::new(communicator, memory, [&origins, &targets])?);
        rank.tick();
    }
    Ok(windows)
}

/// If the library refuses windows, every case is skipped for that one cause. This prints the remedy
/// before the first of those cases.
fn print_advice_once(rank: &Rank, error: &Error) {
    static PRINTED: std::sync::Once = std::sync::Once::new();
    if rank.team.rank() != 0 || !error.message.contains("MPI_ERR_WIN") {
        return;
    }
    if let Some(advice) = mpi_runtime::library().and_then(|library| library.profile().window_advice)
    {
        let line = terminal::message(&format!("Warning: {advice} [skipped]"));
        PRINTED.call_once(|| print_to_stderr(format_args!("{line}")));
    }
}
