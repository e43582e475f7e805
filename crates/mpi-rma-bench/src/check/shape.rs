//! The shapes of a buffer, as MPI is told of them and as the model is.

use crate::check::interpreter::Operand;
use checker::script::Place;
use mpi_runtime::Block;
use mpi_runtime::TypeLayout as Layout;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, clap::ValueEnum)]
pub enum Shape {
    /// So many of the predefined type.
    Contiguous,
    /// One of a type from `MPI_Type_contiguous`.
    Wrapped,
    /// An indexed type whose blocks touch.
    Gapless,
    Vector,
    /// A vector with a negative stride.
    Reversed,
    /// Its first block lies past the buffer's address, as does a subarray's.
    Indexed,
    Subarray,
    Struct,
    /// Several of a type whose extent has a gap.
    Resized,
}

impl Shape {
    pub fn has_gaps(self) -> bool {
        !matches!(self, Self::Contiguous | Self::Wrapped | Self::Gapless)
    }

    /// `blocks` blocks, `gap` elements apart, that lie at `start` or above in an array. For none, the
    /// type has one block and the count is 0.
    pub fn lay_out(
        self,
        (array, start): (usize, usize),
        (blocks, block): (usize, usize),
        gap: usize,
    ) -> (Operand, Place) {
        let gap = if self.has_gaps() { gap } else { 0 };
        let (instances, count, stride) = (blocks.min(1), blocks.max(1), block + gap);
        let list = |first| {
            (0..count).map(|it| Block { start: first + it * stride, length: block }).collect()
        };
        let vector = |stride| Layout::Vector { count, block, stride };
        let spaced = Place { array, start, block, stride: stride as isize };
        let (adjacent, all) = (Place::adjacent(array, start), blocks * block);
        let (layout, instances, place) = match self {
            // MPI's counts are ints.
            _ if all > i32::MAX as usize => (vector(block as isize), 1, adjacent),
            Self::Contiguous => (Layout::Element, all, adjacent),
            Self::Wrapped => (Layout::Contiguous { count: count * block }, instances, adjacent),
            Self::Gapless => (Layout::Indexed(list(0)), instances, adjacent),
            Self::Vector => (vector(spaced.stride), instances, spaced),
            Self::Reversed => {
                let place =
                    Place { start: start + (count - 1) * stride, stride: -spaced.stride, ..spaced };
                (vector(place.stride), instances, place)
            }
            Self::Indexed => {
                (Layout::Indexed(list(1)), instances, Place { start: start + 1, ..spaced })
            }
            Self::Subarray => {
                let layout = Layout::Subarray {
                    sizes: [count + 1, stride],
                    subsizes: [count, block],
                    starts: [1, 1],
                };
                (layout, instances, Place { start: start + stride + 1, ..spaced })
            }
            Self::Struct => (Layout::Struct(list(0)), instances, spaced),
            Self::Resized => (Layout::Resized { block, extent: stride }, blocks, spaced),
        };
        let start = if self == Self::Reversed { place.start } else { start };
        (Operand { array, start, moves: false, count: instances, layout }, place)
    }
}
