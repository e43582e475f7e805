//! Declares the options that give each buffer a datatype, which this crate calls its shape.
//!
//! Every shape but the contiguous one describes the same blocks and gaps. Their results therefore
//! differ only by how well the library handles each kind of description.
//!
//! A *block* is a run of contiguous bytes, and the *stride* is the distance from the start of one
//! block to the next. A buffer's `Spacing` is that pair of numbers.

use crate::Spacing;
use bench_core::axes::{SIZE, Shown};
use bench_core::measure::{Measure, WithBaseline};
use bench_core::{Axis, Case, Error, Params, Result};
use results::MetricName;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, clap::ValueEnum)]
pub enum Shape {
    Contiguous,
    Vector,
    Indexed,
    Subarray,
    Struct,
}

/// The default sizes end at this many blocks, because a library may send each block separately.
const MAX_DEFAULT_BLOCKS: u64 = 4096;

pub const ORIGIN_TYPE: Axis<Shape> = Axis::words("origin_type", "").default(Shape::Contiguous);
pub const RESULT_TYPE: Axis<Shape> = Axis::words("result_type", "").default(Shape::Contiguous);
pub const TARGET_TYPE: Axis<Shape> = Axis::words("target_type", "").default(Shape::Contiguous);

const WITH_BLOCKS: &str = "a buffer whose type is not contiguous";

pub const BLOCK: Axis<u64> =
    Axis::numbers("block", "Bytes in each block of a type that is not contiguous [default: 8]")
        .only_for(WITH_BLOCKS, has_blocks)
        .column("block", Shown::WhereItVaries, true)
        .default(8);

pub const STRIDE: Axis<u64> =
    Axis::numbers("stride", "Bytes from the start of one block to the next [default: two blocks]")
        .only_for(WITH_BLOCKS, has_blocks)
        .column("stride", Shown::WhereItVaries, true)
        .default_by(|params| params.get(&BLOCK).saturating_mul(2));

/// Whether any buffer of a case has a shape that is not contiguous.
pub fn has_blocks(params: &Params) -> bool {
    [ORIGIN_TYPE, RESULT_TYPE, TARGET_TYPE].iter().any(|axis| params.get(axis) != Shape::Contiguous)
}

/// The shapes of the origin, result and target buffers, in that order. For a get, `--origin-type`
/// describes the buffer that receives the result, as it does in `MPI_Get`.
pub fn shapes(params: &Params, is_get: bool) -> [Shape; 3] {
    let origin = params.get(&ORIGIN_TYPE);
    let result = params.get(&RESULT_TYPE);
    let target = params.get(&TARGET_TYPE);
    if is_get { [Shape::Contiguous, origin, target] } else { [origin, result, target] }
}

/// The spacing of each `Buffer`, or `None` if they are all contiguous.
pub fn spacings(params: &Params, is_get: bool) -> Option<[Spacing; 4]> {
    if !has_blocks(params) {
        return None;
    }
    let strided =
        Spacing { block: params.get(&BLOCK) as usize, stride: params.get(&STRIDE) as usize };
    let spacing_of = |shape| if shape == Shape::Contiguous { Spacing::CONTIGUOUS } else { strided };
    let [origin, result, target] = shapes(params, is_get).map(spacing_of);
    let compare = Spacing::CONTIGUOUS;
    Some([origin, result, compare, target])
}

/// For a case with blocks, replaces a default list of sizes by whole numbers of blocks. The new
/// list covers the same range, up to `MAX_DEFAULT_BLOCKS` blocks.
pub fn in_whole_blocks(params: &Params, sizes: Vec<u64>) -> Result<Vec<u64>> {
    if !has_blocks(params) || params.request.given(&SIZE).is_some() {
        return Ok(sizes);
    }
    let block = params.get(&BLOCK);
    let stride = params.get(&STRIDE);
    let Some(largest_size) = sizes.last() else {
        return Err(Error::usage("no default size suits these options; give one with --sizes"));
    };
    let max_blocks = (largest_size / block.max(stride / 2)).clamp(1, MAX_DEFAULT_BLOCKS);
    Ok((0..=max_blocks.ilog2()).map(|power| block << power).collect())
}

/// Says why a case cannot run with its blocks. Its operation has elements of `element` bytes.
pub(crate) fn skip_reason(params: &Params, element: usize) -> Option<String> {
    let size = params.get(&SIZE);
    let block = params.get(&BLOCK);
    let stride = params.get(&STRIDE);
    if stride < block {
        Some(format!("blocks of {block} bytes would overlap at a --stride of {stride} bytes"))
    } else if !size.is_multiple_of(block) {
        Some(format!("the size is not a whole number of blocks of {block} bytes; see --block"))
    } else if !block.is_multiple_of(element as u64) || !stride.is_multiple_of(element as u64) {
        Some(format!("--block and --stride count bytes, and must be multiples of {element} here"))
    } else {
        None
    }
}

/// Makes a case. If it has blocks, it also reports its main metric with manual packing.
pub fn case(name: &'static str, params: Params, main: impl Measure + 'static) -> Case {
    if !has_blocks(&params) {
        return Case::new(name, params, main);
    }
    Case::new(
        name,
        params,
        WithBaseline { main, heading: "manual pack", metric: MetricName::ByHand },
    )
}
