//! Applies a stencil to one rank's cells, and compares them with a serial answer.
//!
//! The stencil is diffusion in integers that wrap round, so its result is exact. Along each axis it
//! reaches as far as the ghost layer is wide, so every ghost cell enters the result. Nothing flows
//! across the edge of a grid that is not periodic.
//!
//! The initial field is a sum of one function of each coordinate, and the stencil keeps it so. The
//! serial answer therefore needs only one *line* of cells for each axis, and no communication.

use super::Halo;
use super::extents::MAX_DIMS;
use super::layout::{Array, ArrayAxis};
use crate::pattern::split_mix;
use itertools::iproduct;

/// The weights of the lower and the higher neighbour along each axis. They are odd, so that any
/// error in a neighbour changes the result.
const WEIGHTS: [[u64; 2]; MAX_DIMS] = [[3, 5], [7, 11], [13, 17]];

/// Every step adds this to every cell, so that even a uniform field changes.
const SOURCE: u64 = 0x0123_4567_89ab_cdef;

/// One array of one rank, in private memory, with the serial answer for it.
pub struct Stencil {
    pub array: Array,
    /// The cells, at the offsets that they have from the start of `array`.
    pub cells: Vec<u64>,
    next_cells: Vec<u64>,
    /// For each axis, whether the rank has a neighbour at its low end and at its high end.
    has_neighbour: [[bool; 2]; MAX_DIMS],
    pub serial: SerialAnswer,
}

/// The right value of each cell, including the ghost cells.
#[derive(Clone)]
pub struct SerialAnswer {
    lines: [Line; MAX_DIMS],
    constant: u64,
}

/// The term of the field that depends on one coordinate. It covers the rank's own cells, and as
/// many on each side as can influence its ghost cells during the check.
#[derive(Clone)]
struct Line {
    values: Vec<u64>,
    /// The index in `values` of the rank's first own cell.
    first_own: usize,
    axis: ArrayAxis,
}

fn hash(values: &[u64]) -> u64 {
    values.iter().fold(0, |hash, value| split_mix(&mut (hash ^ value)))
}

/// What flows into a cell from its neighbour on one side.
fn flow(axis: usize, side: usize, neighbour: u64, cell: u64) -> u64 {
    WEIGHTS[axis][side].wrapping_mul(neighbour.wrapping_sub(cell))
}

impl Line {
    fn new(halo: &Halo, axis: ArrayAxis, seed: u64, steps: usize) -> Self {
        let reach = axis.ghost * (steps + 1);
        let mut own_start = 0;
        let mut total = axis.length;
        if axis.ghost > 0 {
            own_start = axis.length * halo.grid.coordinates(halo.rank)[axis.dimension];
            total = axis.length * halo.grid.extents.lengths[axis.dimension];
        }
        let mut below = reach;
        let mut above = reach;
        if !halo.grid.is_periodic {
            below = reach.min(own_start);
            above = reach.min(total - own_start - axis.length);
        }
        let first_position = own_start + total - below % total;
        let value = |index: usize| hash(&[seed, ((first_position + index) % total) as u64]);
        Self {
            values: (0..below + axis.length + above).map(value).collect(),
            first_own: below,
            axis,
        }
    }

    fn advance(&mut self, axis: usize) {
        let reach = self.axis.ghost;
        if reach == 0 {
            return;
        }
        let old = self.values.clone();
        for (index, value) in self.values.iter_mut().enumerate() {
            for (side, other) in [index.wrapping_sub(reach), index + reach].into_iter().enumerate()
            {
                if let Some(&neighbour) = old.get(other) {
                    *value = value.wrapping_add(flow(axis, side, neighbour, old[index]));
                }
            }
        }
    }

    /// `position` counts from the first ghost cell.
    fn at(&self, position: usize) -> u64 {
        self.values[self.first_own + position - self.axis.ghost]
    }
}

impl SerialAnswer {
    fn at(&self, position: [usize; MAX_DIMS]) -> u64 {
        let terms = self.lines.iter().zip(position).map(|(line, position)| line.at(position));
        terms.fold(self.constant, u64::wrapping_add)
    }

    /// The value of the cell at `offset` from the start of the array.
    pub fn at_offset(&self, mut offset: usize) -> u64 {
        let mut position = [0; MAX_DIMS];
        for (position, line) in position.iter_mut().zip(&self.lines).rev() {
            *position = offset / line.axis.stride;
            offset %= line.axis.stride;
        }
        self.at(position)
    }
}

impl Stencil {
    /// Makes the initial field for a check of at most `steps` steps. All ranks pass the same `seed`.
    pub fn new(halo: &Halo, array: Array, seed: u64, steps: usize, tick: impl Fn()) -> Self {
        let mut has_neighbour = [[false; 2]; MAX_DIMS];
        // The ranks that this array is never exchanged with get other constants.
        let mut other_coordinates = halo.grid.coordinates(halo.rank).map(|value| value as u64);
        for (index, axis) in array.axes.iter().enumerate().filter(|(_, axis)| axis.ghost > 0) {
            let faces = [2 * axis.dimension, 2 * axis.dimension + 1];
            has_neighbour[index] = faces.map(|face| halo.grid.neighbour(halo.rank, face).is_some());
            other_coordinates[axis.dimension] = 0;
        }
        let seed = hash(&[seed, array.start as u64]);
        let line =
            |index: usize| Line::new(halo, array.axes[index], hash(&[seed, index as u64]), steps);
        let serial =
            SerialAnswer { lines: std::array::from_fn(line), constant: hash(&other_coordinates) };

        let mut cells = vec![0; array.words()];
        for_each_own_cell(array, tick, |position, offset| cells[offset] = serial.at(position));
        Self { array, next_cells: vec![0; cells.len()], cells, has_neighbour, serial }
    }

    /// Takes one step from `cells`, and returns whether the result is the serial answer. The next
    /// step begins with the serial answer in any case, so that an error does not spread to other ranks.
    pub fn advance(&mut self, tick: impl Fn()) -> bool {
        for (axis, line) in self.serial.lines.iter_mut().enumerate() {
            line.advance(axis);
        }
        self.serial.constant = self.serial.constant.wrapping_add(SOURCE);
        let mut next_cells = std::mem::take(&mut self.next_cells);
        let mut is_right = true;
        for_each_own_cell(self.array, tick, |position, offset| {
            next_cells[offset] = self.serial.at(position);
            is_right &= self.next_value(position, offset) == next_cells[offset];
        });
        self.next_cells = std::mem::replace(&mut self.cells, next_cells);
        is_right
    }

    /// The cell at `offset` as it was before the last `advance`.
    pub fn previous_cell(&self, offset: usize) -> u64 {
        self.next_cells[offset]
    }

    fn next_value(&self, position: [usize; MAX_DIMS], offset: usize) -> u64 {
        let cell = self.cells[offset];
        let mut value = cell.wrapping_add(SOURCE);
        for (index, axis) in self.array.axes.iter().enumerate().filter(|(_, axis)| axis.ghost > 0) {
            let distance = axis.ghost * axis.stride;
            let [has_low, has_high] = self.has_neighbour[index];
            if has_low || position[index] >= 2 * axis.ghost {
                value = value.wrapping_add(flow(index, 0, self.cells[offset - distance], cell));
            }
            if has_high || position[index] < axis.length {
                value = value.wrapping_add(flow(index, 1, self.cells[offset + distance], cell));
            }
        }
        value
    }
}

/// Calls `visit` with the position and the offset of each cell that is not a ghost cell.
fn for_each_own_cell(
    array: Array,
    tick: impl Fn(),
    mut visit: impl FnMut([usize; MAX_DIMS], usize),
) {
    let [xs, ys, zs] = array.axes.map(|axis| axis.ghost..axis.ghost + axis.length);
    for (z, y) in iproduct!(zs, ys) {
        let row = y * array.axes[1].stride + z * array.axes[2].stride;
        for x in xs.clone() {
            visit([x, y, z], row + x);
        }
        tick();
    }
}
