//! Declares the options of `halo` that do not depend on the library.

use super::extents::{Extents, MAX_DIMS};
use super::grid;
use bench_core::axes::{ITERATIONS, SIZE};
use bench_core::parse::{self, List, Parsed};
use bench_core::strided::WORD_BYTES;
use bench_core::{AnyAxis, Axis, Error, Params, Result};
use results::Value;
use std::time::Duration;

pub(super) const GRID: Axis<Extents> = Axis::new(
    "grid",
    "Grids of ranks, such as 4x3 or 2x2x8 [default: as close to a cube as possible]",
    Extents::parse_list,
    Extents::record,
);

pub(super) const BOX: Axis<Extents> = Axis::new(
    "box",
    "Local boxes of 8-byte cells, in place of --sizes, such as 64x64x32; a single number or a range \
     gives cubes",
    Extents::parse_list_with_ranges,
    Extents::record,
);

pub(super) const DIMS: Axis<u64> = Axis::numbers(
    "dims",
    "Dimensions of the grid: 1, 2, 3 [default: those of --grid or --box, or else the most in which \
     no rank is its own neighbour]",
)
.list(parse_dims)
.main()
.default_by(default_dims);

pub(super) const PERIODIC: Axis<bool> = Axis::new(
    "periodic",
    "Whether the grid wraps round: yes, no [default: yes]",
    parse_flags,
    Value::Flag,
)
.default(true);

pub(super) const GHOST: Axis<u64> =
    Axis::numbers("ghost", "Widths of the ghost layer of --box, in cells [default: 1]")
        .only_for("--box", has_box)
        .default(1);

pub(super) const TOUCH: Axis<bool> = Axis::switch(
    "touch",
    "Write the boundary and read the ghost cells in every step, which is the default",
)
.default(true);

const NO_TOUCH: Axis<bool> = TOUCH
    .flag("no-touch")
    .help("Only exchange, without writing the boundary or reading the ghost cells")
    .switch_to(false);

pub(super) const WORK: Axis<Duration> = Axis::new(
    "work",
    "Times of interior work while the faces are in flight, such as 0,10us,1ms [default: 0]",
    parse_work,
    record_work,
)
.default(Duration::ZERO);

/// A program adds its axis `method` before these.
pub const AXES: &[&dyn AnyAxis] = &[
    &DIMS,
    &GRID,
    &PERIODIC,
    &BOX,
    &GHOST,
    &SIZE
        .help(
            "Bytes in each face, in whole 8-byte cells, such as 8,4k or 8:1M [default: 8,64:1M:x4]",
        )
        .unless_given(|_| {
            vec![8, 64, 256, 1 << 10, 4 << 10, 16 << 10, 64 << 10, 256 << 10, 1 << 20]
        })
        .adjust(size_of_box),
    &TOUCH,
    &NO_TOUCH,
    &WORK,
    &ITERATIONS.help("Steps in each sample [default: chosen so that timer overhead is negligible]"),
];

/// These vary more slowly than the method. The methods of one size therefore run one after another,
/// and a slow drift of the machine affects them alike.
pub const SLOWEST: &[&str] = &["grid", "box", "dims", "periodic", "ghost", "touch", "work", "size"];

pub fn has_box(params: &Params) -> bool {
    params.find(&BOX).is_some()
}

pub fn has_work(params: &Params) -> bool {
    !params.get(&WORK).is_zero()
}

/// The case's box, with a length for each dimension.
pub(super) fn local_box(params: &Params) -> Option<Extents> {
    Some(params.find(&BOX)?.repeated_to(params.get(&DIMS) as usize))
}

fn default_dims(params: &Params) -> u64 {
    let of_grid = params.find(&GRID).map(|grid| grid.dims);
    let of_box = params.find(&BOX).map(|extents| extents.dims).filter(|&dims| dims > 1);
    of_grid.or(of_box).unwrap_or(grid::most_dims(params.request.job.ranks)) as u64
}

/// The size of a case with a box is that of its largest face.
fn size_of_box(params: &Params, sizes: Vec<u64>) -> Result<Vec<u64>> {
    let Some(extents) = local_box(params) else { return Ok(sizes) };
    if params.request.given(&SIZE).is_some() {
        return Err(Error::usage("--box and --sizes both give the faces; give only one of them"));
    }
    let shortest = extents.lengths[..extents.dims].iter().min().expect("a box has a dimension");
    let layer_bytes = (extents.product() / shortest).saturating_mul(WORD_BYTES);
    Ok(vec![(layer_bytes as u64).saturating_mul(params.get(&GHOST))])
}

fn parse_dims(text: &str) -> Parsed<List<u64>> {
    let counts = parse::numbers(text)?;
    match counts.iter().find(|&&count| count > MAX_DIMS as u64) {
        Some(count) => Err(format!("a grid has 1, 2 or 3 dimensions, not {count}")),
        None => Ok(counts),
    }
}

fn parse_flags(text: &str) -> Parsed<List<bool>> {
    parse::list(text, |item| match item.to_lowercase().as_str() {
        "yes" | "true" => Ok(vec![true]),
        "no" | "false" => Ok(vec![false]),
        _ => Err(format!("'{item}' is not one of yes, no")),
    })
}

fn parse_work(text: &str) -> Parsed<List<Duration>> {
    parse::list(text, |item| {
        if item.trim_end_matches(char::is_alphabetic) == "0" {
            return Ok(vec![Duration::ZERO]);
        }
        // A bare number would count as seconds, which nobody means here.
        if parse::is_digits(item) {
            return Err(format!("'{item}' needs a unit, such as {item}us or {item}ms"));
        }
        Ok(vec![parse::time(item)?])
    })
}

fn record_work(time: Duration) -> Value {
    format!("{}us", time.as_nanos() as f64 / 1e3).into()
}
