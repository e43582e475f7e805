//! Arranges the ranks in a grid, and finds their neighbours.
//!
//! The faces of a rank are numbered so that `2 * dimension` is the low side and the next number is
//! the high side.

use super::extents::{Extents, MAX_DIMS};

#[derive(Clone, Copy, Debug)]
pub struct Grid {
    pub extents: Extents,
    pub is_periodic: bool,
}

/// The face of the neighbour that touches `face`.
pub fn opposite(face: usize) -> usize {
    face ^ 1
}

/// Names a face, such as `-x`.
pub fn face_name(face: usize) -> String {
    format!("{}{}", ['-', '+'][face % 2], ['x', 'y', 'z'][face / 2])
}

/// The extents of a grid of `ranks` that is close to a cube, with the longest first.
pub fn balanced(ranks: usize, dims: usize) -> Extents {
    let mut lengths = [1; MAX_DIMS];
    for factor in prime_factors(ranks).into_iter().rev() {
        lengths[dims - 1] *= factor;
        lengths.sort_by_key(|&length| std::cmp::Reverse(length));
    }
    Extents { dims, lengths }
}

/// The most dimensions in which no rank is its own neighbour.
pub fn most_dims(ranks: usize) -> usize {
    prime_factors(ranks).len().clamp(1, MAX_DIMS)
}

fn prime_factors(mut number: usize) -> Vec<usize> {
    let mut factors = Vec::new();
    let mut candidate = 2;
    while candidate * candidate <= number {
        if number.is_multiple_of(candidate) {
            factors.push(candidate);
            number /= candidate;
        } else {
            candidate += 1;
        }
    }
    if number > 1 {
        factors.push(number);
    }
    factors
}

impl Grid {
    pub fn coordinates(self, rank: usize) -> [usize; MAX_DIMS] {
        let [width, height, _] = self.extents.lengths;
        [rank % width, rank / width % height, rank / width / height]
    }

    /// Returns `None` at the edge of a grid that is not periodic.
    pub fn neighbour(self, rank: usize, face: usize) -> Option<usize> {
        let dimension = face / 2;
        let length = self.extents.lengths[dimension];
        let mut coordinates = self.coordinates(rank);
        let is_high_side = face % 2 == 1;
        let edge = if is_high_side { length - 1 } else { 0 };
        if coordinates[dimension] == edge && !self.is_periodic {
            return None;
        }
        let distance = if is_high_side { 1 } else { length - 1 };
        coordinates[dimension] = (coordinates[dimension] + distance) % length;
        let [x, y, z] = coordinates;
        let [width, height, _] = self.extents.lengths;
        Some(x + width * (y + height * z))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_grid_is_close_to_a_cube() {
        for (ranks, dims, extents) in [
            (1, 3, "1x1x1"),
            (7, 2, "7x1"),
            (12, 2, "4x3"),
            (12, 3, "3x2x2"),
            (4096, 3, "16x16x16"),
        ] {
            assert_eq!(balanced(ranks, dims).to_string(), extents);
        }
        assert_eq!([1, 2, 5, 6, 8, 48].map(most_dims), [1, 1, 1, 2, 3, 3]);
    }

    #[test]
    fn only_a_periodic_grid_wraps_round() {
        let neighbours = |is_periodic| {
            let grid = Grid { extents: balanced(12, 2), is_periodic };
            [0, 1, 2, 3].map(|face| grid.neighbour(3, face))
        };
        assert_eq!(neighbours(true), [Some(2), Some(0), Some(11), Some(7)]);
        assert_eq!(neighbours(false), [Some(2), None, None, Some(7)]);
    }
}
