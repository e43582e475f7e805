//! Derives a case of `halo` from its parameters: its grid, its layout in memory, and the reasons
//! why it cannot run.

use super::axes::{DIMS, GHOST, GRID, PERIODIC, TOUCH, WORK, has_work, local_box};
use super::grid::{self, Grid};
use super::layout::{COPIES, Face, Layout, Staging};
use super::measure::StepTime;
use crate::traffic::SLOWEST_BYTES_PER_SECOND;
use bench_core::axes::SIZE;
use bench_core::strided::WORD_BYTES;
use bench_core::{Case, Params, Result, limits};
use itertools::Itertools;
use std::time::Duration;

/// The check has two private copies of the cells.
const COPIES_IN_CHECK: u64 = 2;

/// The layout has fewer words than this many times those of a face or a padded box, if it is large.
const MAX_LAYOUT_FACTOR: u64 = 16;

/// One rank's part in a halo exchange.
#[derive(Clone)]
pub struct Halo {
    pub(super) rank: usize,
    pub(super) grid: Grid,
    pub(super) layout: Layout,
    pub(super) touches: bool,
    pub(super) work: Duration,
    /// One for each face that has a neighbour. A rank can occur several times, and so can this rank.
    pub neighbours: Vec<Neighbour>,
}

#[derive(Clone, Copy, Debug)]
pub struct Neighbour {
    pub rank: usize,
    /// This rank's face towards the neighbour, and its number.
    pub own: Face,
    pub own_number: usize,
    /// The neighbour's face towards this rank, and its number.
    pub remote: Face,
    pub remote_number: usize,
}

impl Halo {
    /// The case must not be skipped.
    pub fn of(params: &Params, staging: Staging, rank: usize) -> Self {
        let layout = layout_of(params, staging);
        Self::new(rank, grid_of(params), layout, params.get(&TOUCH), params.get(&WORK))
    }

    pub(super) fn new(
        rank: usize,
        grid: Grid,
        layout: Layout,
        touches: bool,
        work: Duration,
    ) -> Self {
        let mut neighbours = Vec::new();
        for (own_number, &own) in layout.faces.iter().enumerate() {
            if let Some(rank) = grid.neighbour(rank, own_number) {
                let remote_number = grid::opposite(own_number);
                let remote = layout.faces[remote_number];
                neighbours.push(Neighbour { rank, own, own_number, remote, remote_number });
            }
        }
        Self { rank, grid, layout, touches, work, neighbours }
    }

    /// The words of one copy of the cells.
    pub fn words(&self) -> usize {
        self.layout.words
    }

    /// The neighbouring ranks, each once.
    pub fn distinct_neighbours(&self) -> Vec<usize> {
        self.neighbours.iter().map(|neighbour| neighbour.rank).sorted().dedup().collect()
    }

    /// The cells that this rank sends in one step. It receives as many.
    pub(super) fn cells_per_step(&self) -> u64 {
        self.neighbours.iter().map(|neighbour| neighbour.own.boundary.words() as u64).sum()
    }
}

fn grid_of(params: &Params) -> Grid {
    let balanced = || grid::balanced(params.request.job.ranks, params.get(&DIMS) as usize);
    Grid {
        extents: params.find(&GRID).unwrap_or_else(balanced),
        is_periodic: params.get(&PERIODIC),
    }
}

fn layout_of(params: &Params, staging: Staging) -> Layout {
    match local_box(params) {
        Some(extents) => Layout::of_box(extents, params.get(&GHOST) as usize, staging),
        None => {
            Layout::of_faces(params.get(&DIMS) as usize, params.get(&SIZE) as usize / WORD_BYTES)
        }
    }
}

/// Describes a case. Unless it is skipped, `declare_memory` must record the bytes that the method
/// needs for all copies of the cells.
pub fn case(
    name: &'static str,
    params: Params,
    staging: Staging,
    declare_memory: impl FnOnce(&mut Case, u64),
) -> Result<Case> {
    let measure = StepTime { has_work: has_work(&params) };
    let mut case = Case::new(name, params, measure);
    case.skip = skip_reason(&case.params);
    if case.skip.is_some() {
        return Ok(case);
    }
    refuse_overflow(&case)?;
    let bytes = (layout_of(&case.params, staging).words * WORD_BYTES) as u64;
    case.timed_ranks = case.params.request.job.ranks;
    case.host_copy = Some(case.params.get(&SIZE) as usize);
    // A step with interior work is timed together with one without it, and with the work alone.
    let work_seconds = case.params.get(&WORK).as_secs_f64();
    case.slowest_iteration += 4.0 * work_seconds + bytes as f64 / SLOWEST_BYTES_PER_SECOND;
    case.allocates(COPIES_IN_CHECK * bytes, false, |_| true);
    declare_memory(&mut case, COPIES as u64 * bytes);
    Ok(case)
}

fn skip_reason(params: &Params) -> Option<String> {
    let dims = params.get(&DIMS) as usize;
    let ranks = params.request.job.ranks;
    if let Some(grid) = params.find(&GRID) {
        if grid.dims != dims {
            return Some(format!("--grid {grid} does not have --dims {dims}; leave --dims out"));
        }
        if grid.product() != ranks {
            let needed = grid.product();
            return Some(format!("--grid {grid} needs {needed} ranks, and the job has {ranks}"));
        }
    }
    if let Some(extents) = local_box(params) {
        if extents.dims != dims {
            return Some(format!("--box {extents} does not have the grid's {dims} dimensions"));
        }
        let ghost = params.get(&GHOST) as usize;
        if extents.lengths[..dims].iter().any(|&length| length < ghost) {
            return Some(format!(
                "--ghost {ghost} is wider than the box {extents}; use a larger box"
            ));
        }
    }
    let size = params.get(&SIZE);
    if size / WORD_BYTES as u64 > i32::MAX as u64 {
        let limit = i32::MAX;
        return Some(format!("a face has {} cells, and the limit is {limit}", size / 8));
    }
    if !size.is_multiple_of(WORD_BYTES as u64) {
        return Some("a face is a whole number of 8-byte cells; use a multiple of 8".to_owned());
    }
    None
}

fn refuse_overflow(case: &Case) -> Result<()> {
    let params = &case.params;
    let ranks = params.request.job.ranks as u64;
    let steps = case.iterations.unwrap_or(1);
    limits::product("the bytes in one batch", &[params.get(&SIZE), 6, ranks, steps])?;
    if let Some(extents) = local_box(params) {
        // The ghost layers make each dimension at most three times as long.
        let [x, y, z] = extents.lengths.map(|length| (length as u64).saturating_mul(3));
        let copies = COPIES as u64 + COPIES_IN_CHECK;
        limits::product("the bytes of the box", &[x, y, z, 8 * copies * MAX_LAYOUT_FACTOR])?;
    }
    Ok(())
}
