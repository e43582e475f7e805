//! Lays out a rank's cells in memory. The layout is the same on every rank, and all numbers count
//! 64-bit words.
//!
//! The memory holds a flag for each face, then the arrays, and then the buffers of packed faces. A
//! cache line of guard words lies between any two of these, so that they share no cache line and
//! the check can see a write that is too long.

use super::extents::{Extents, MAX_DIMS};
use bench_core::strided::{Repeat, Strided};

/// Successive steps alternate between two copies of the cells, as a Jacobi iteration does. A rank
/// can then write to its neighbour's ghost cells without waiting until the previous ones were read.
pub const COPIES: usize = 2;

const LINE_WORDS: usize = 8;
const PAGE_WORDS: usize = 512;

/// Each flag has two cache lines, because processors fetch lines in pairs.
const FLAG_STRIDE: usize = 2 * LINE_WORDS;

/// The flags take this many words at the start of the memory.
pub const FLAG_WORDS: usize = 2 * MAX_DIMS * FLAG_STRIDE;

/// An array of cells with its ghost layers. The first axis varies fastest.
#[derive(Clone, Copy, Debug)]
pub struct Array {
    /// The word of its first cell, which may be a ghost cell.
    pub start: usize,
    pub axes: [ArrayAxis; MAX_DIMS],
}

#[derive(Clone, Copy, Debug)]
pub struct ArrayAxis {
    /// The cells that the rank owns along this axis.
    pub length: usize,
    /// The ghost cells at each end. It is 0 if nothing is exchanged along this axis.
    pub ghost: usize,
    pub stride: usize,
    /// The dimension of the grid along which the cells are exchanged.
    pub dimension: usize,
}

/// How a face that has gaps gets to the library.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Staging {
    /// The benchmark packs it into a buffer, and the neighbour unpacks it.
    Packed,
    /// The method takes the face where it lies in the array.
    InPlace,
}

/// The cells that are exchanged across one face.
#[derive(Clone, Copy, Debug)]
pub struct Face {
    /// The index of its array in the layout.
    pub array: usize,
    pub boundary: Strided,
    pub ghost: Strided,
    /// What the library sends. It is the boundary, or else its packed copy.
    pub outgoing: Strided,
    /// Where the library delivers. It is the ghost cells, or else their packed copy.
    pub incoming: Strided,
    /// The word in which the neighbour can say that its data has arrived.
    pub flag: usize,
}

#[derive(Clone, Debug)]
pub struct Layout {
    pub arrays: Vec<Array>,
    /// Two for each dimension, in the order of the grid's faces.
    pub faces: Vec<Face>,
    /// The words of the whole memory, which is a number of pages.
    pub words: usize,
}

impl ArrayAxis {
    pub fn padded_length(self) -> usize {
        self.length + 2 * self.ghost
    }
}

impl Array {
    pub fn words(self) -> usize {
        let slowest = self.axes[MAX_DIMS - 1];
        slowest.padded_length() * slowest.stride
    }

    /// The layer that is as thick as the ghost layer of `axis`, and begins `first` cells along it.
    fn layer(self, axis: usize, first: usize) -> Strided {
        let mut firsts = self.axes.map(|other| other.ghost);
        let mut counts = self.axes.map(|other| other.length);
        firsts[axis] = first;
        counts[axis] = self.axes[axis].ghost;
        let offset: usize =
            (0..MAX_DIMS).map(|index| firsts[index] * self.axes[index].stride).sum();
        let repeat =
            |index: usize| Repeat { count: counts[index], stride: self.axes[index].stride };
        Strided::new(self.start + offset, counts[0], repeat(1), repeat(2))
    }
}

impl Layout {
    /// One array, with ghost layers in each of its dimensions.
    pub fn of_box(extents: Extents, ghost: usize, staging: Staging) -> Self {
        let mut stride = 1;
        let axes = std::array::from_fn(|dimension| {
            let ghost = if dimension < extents.dims { ghost } else { 0 };
            let axis = ArrayAxis { length: extents.lengths[dimension], ghost, stride, dimension };
            stride *= axis.padded_length();
            axis
        });
        Self::new(&[axes], staging)
    }

    /// Contiguous faces of `words` each. Each dimension has an array of its own, with four rows:
    /// the low ghost cells, the two boundaries, and the high ghost cells.
    pub fn of_faces(dims: usize, words: usize) -> Self {
        let row_stride = with_guard(words);
        let axes_for = |dimension| {
            [
                ArrayAxis { length: words, ghost: 0, stride: 1, dimension },
                ArrayAxis { length: 2, ghost: 1, stride: row_stride, dimension },
                ArrayAxis { length: 1, ghost: 0, stride: 4 * row_stride, dimension },
            ]
        };
        Self::new(&Vec::from_iter((0..dims).map(axes_for)), Staging::InPlace)
    }

    fn new(axes_of_arrays: &[[ArrayAxis; MAX_DIMS]], staging: Staging) -> Self {
        let mut layout = Self { arrays: Vec::new(), faces: Vec::new(), words: FLAG_WORDS };
        layout.reserve(0);
        for &axes in axes_of_arrays {
            let array = Array { start: layout.words, axes };
            layout.reserve(array.words());
            for (index, axis) in axes.iter().enumerate().filter(|(_, axis)| axis.ghost > 0) {
                let ArrayAxis { length, ghost, .. } = *axis;
                layout.add_face(array.layer(index, ghost), array.layer(index, 0), staging);
                layout.add_face(
                    array.layer(index, length),
                    array.layer(index, length + ghost),
                    staging,
                );
            }
            layout.arrays.push(array);
        }
        layout.words = layout.words.next_multiple_of(PAGE_WORDS);
        layout
    }

    fn add_face(&mut self, boundary: Strided, ghost: Strided, staging: Staging) {
        let mut outgoing = boundary;
        let mut incoming = ghost;
        if staging == Staging::Packed && !boundary.is_one_row() {
            outgoing = self.reserve(boundary.words());
            incoming = self.reserve(ghost.words());
        }
        let flag = self.faces.len() * FLAG_STRIDE;
        self.faces.push(Face {
            array: self.arrays.len(),
            boundary,
            ghost,
            outgoing,
            incoming,
            flag,
        });
    }

    fn reserve(&mut self, words: usize) -> Strided {
        let reserved = Strided::contiguous(self.words, words);
        self.words += with_guard(words);
        reserved
    }
}

impl Face {
    pub fn is_packed(&self) -> bool {
        self.outgoing != self.boundary
    }
}

fn with_guard(words: usize) -> usize {
    words.next_multiple_of(LINE_WORDS) + LINE_WORDS
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_faces_of_a_box_are_its_outer_layers_without_the_corners() {
        // With its ghost cells the box has 4 rows of 5 cells.
        let extents = Extents { dims: 2, lengths: [3, 2, 1] };
        let layout = Layout::of_box(extents, 1, Staging::Packed);
        let start = layout.arrays[0].start;
        let cells = |part: Strided| Vec::from_iter(part.indices().map(|index| index - start));
        let boundaries = Vec::from_iter(layout.faces.iter().map(|face| cells(face.boundary)));
        let ghosts = Vec::from_iter(layout.faces.iter().map(|face| cells(face.ghost)));
        assert_eq!(boundaries, [vec![6, 11], vec![8, 13], vec![6, 7, 8], vec![11, 12, 13]]);
        assert_eq!(ghosts, [vec![5, 10], vec![9, 14], vec![1, 2, 3], vec![16, 17, 18]]);
        assert!(layout.faces.iter().map(Face::is_packed).eq([true, true, false, false]));
    }
}
