//! This module lays out an operation's buffer in one of several shapes. It describes each layout twice:
//! as a datatype for MPI, and as a location for the model.
//!
//! The *model* holds the contents that each array of a test should have. It does not interpret MPI
//! datatypes, so a `Location` gives it the same elements as a start, a block length and a stride.

use super::calls::Operand;
use checker::dimensions::Blocks;
use checker::script::Location;
use mpi_runtime::{Block, TypeLayout};

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, clap::ValueEnum)]
pub enum Shape {
    /// A count of the predefined type, with no derived type.
    Contiguous,
    /// One instance of a type from `MPI_Type_contiguous`.
    Wrapped,
    /// An indexed type whose blocks touch each other.
    Gapless,
    Vector,
    /// A vector with a negative stride.
    Reversed,
    /// An indexed type whose first block starts after the buffer's address.
    Indexed,
    /// A subarray that starts in the second row and column.
    Subarray,
    Struct,
    /// Several instances of a type whose extent includes a gap.
    Resized,
}

/// One buffer of an operation.
pub struct Buffer {
    /// What MPI is told.
    pub operand: Operand,
    /// Where the elements are, for the model.
    pub location: Location,
}

impl Shape {
    pub fn has_gaps(self) -> bool {
        !matches!(self, Self::Contiguous | Self::Wrapped | Self::Gapless)
    }

    /// Lays out blocks in an array, at position `start` or above. In a shape that has gaps, `gap`
    /// elements separate the blocks.
    pub fn lay_out(self, array: usize, start: usize, blocks: Blocks, gap: usize) -> Buffer {
        let block = blocks.length;
        let stride = if self.has_gaps() { block + gap } else { block };
        // An empty buffer is described as zero instances of a type with one block.
        let count = blocks.count.max(1);
        let instances = blocks.count.min(1);

        let contiguous = Location::contiguous(array, start);
        let strided_from =
            |start| Location { array, start, block_length: block, stride: stride as isize };
        let block_list = |first_start: usize| -> Vec<Block> {
            let starts = (0..count).map(|index| first_start + index * stride);
            starts.map(|start| Block { start, length: block }).collect()
        };
        let vector = |stride| TypeLayout::Vector { count, block, stride };
        let buffer = |count, layout, location| Buffer {
            operand: Operand { array, start, per_slot: false, count, layout },
            location,
        };

        // A count in MPI is an `int`, so a larger buffer needs a derived type.
        if blocks.elements() > i32::MAX as usize {
            return buffer(1, vector(block as isize), contiguous);
        }
        match self {
            Self::Contiguous => buffer(blocks.elements(), TypeLayout::Element, contiguous),
            Self::Wrapped => {
                buffer(instances, TypeLayout::Contiguous { count: count * block }, contiguous)
            }
            Self::Gapless => buffer(instances, TypeLayout::Indexed(block_list(0)), contiguous),
            Self::Vector => buffer(instances, vector(stride as isize), strided_from(start)),
            Self::Reversed => {
                // The buffer's address is that of the first block, which is the highest.
                let highest = start + (count - 1) * stride;
                let location = Location { stride: -(stride as isize), ..strided_from(highest) };
                let mut reversed = buffer(instances, vector(location.stride), location);
                reversed.operand.start = highest;
                reversed
            }
            Self::Indexed => {
                buffer(instances, TypeLayout::Indexed(block_list(1)), strided_from(start + 1))
            }
            Self::Subarray => {
                let layout = TypeLayout::Subarray {
                    sizes: [count + 1, stride],
                    subsizes: [count, block],
                    starts: [1, 1],
                };
                buffer(instances, layout, strided_from(start + stride + 1))
            }
            Self::Struct => {
                buffer(instances, TypeLayout::Struct(block_list(0)), strided_from(start))
            }
            Self::Resized => {
                let layout = TypeLayout::Resized { block, extent: stride };
                buffer(blocks.count, layout, strided_from(start))
            }
        }
    }
}
